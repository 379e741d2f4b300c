"""A policy that orders tests, in words: as a tree, or as "test while P(bad) is between…"."""

from itertools import pairwise

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.decision.decider import Decider
from minrisk.decision.sequential.known import inductions_of, known_tests_of
from minrisk.exact.sequential.induction import Induction
from minrisk.explain.rule_text import describe
from minrisk.explain.sequential.bands import MOST_PARTS, Bands
from minrisk.explain.sequential.tree import LOOK, Node, is_whole, tree_of
from minrisk.explain.wording import Wording
from minrisk.summary.text.sequential import price_line, probability
from minrisk.theory.posterior import posterior, two_class_scores

MOST_NODES = 24
_LATER_STEPS = "after each result, a further test is ordered if it is expected to save more than its price"


def rule_lines(decider: Decider, bands: list[Bands | None], wording: Wording) -> tuple[str, ...]:
    return (*_drawn_lines(decider, bands, wording), price_line(decider.tests, known_tests_of(decider).costs.tolist()))


def _drawn_lines(decider: Decider, bands: list[Bands | None], wording: Wording) -> list[str]:
    policies, shares = inductions_of(decider), decider.rule.shares
    if len(policies) > MOST_PARTS:
        others = f"but with probability {1 - shares.max():.4g}, a row draws other cut-offs"
        return [*_part_lines(decider, policies[shares.argmax()], None, wording), others]
    parts = [_part_lines(decider, policy, own, wording) for policy, own in zip(policies, bands, strict=True)]
    if len(parts) == 1:
        return parts[0]
    if all(own == parts[0] for own in parts):
        return [*parts[0], "rows right at a threshold draw their side at random"]
    lines = []
    for share, own in zip(shares, parts, strict=True):
        lines += [f"with probability {share:.4g}:", *(f"│ {line}" for line in own)]
    return lines


def step_words(decider: Decider, step: int) -> str:
    return str(decider.steps[step]) if step < len(decider.actions) else f"order {decider.steps[step]}"


def second_posterior(decider: Decider, ratios: Floats) -> Floats:
    """P(second class) at these log likelihood ratios."""
    return posterior(two_class_scores(ratios) + np.log(decider.class_prior))[:, 1]


def _part_lines(decider: Decider, policy: Induction, bands: Bands | None, wording: Wording) -> list[str]:
    root, first = tree_of(policy, known_tests_of(decider), MOST_NODES), policy.design.first
    fits = is_whole(root, len(decider.actions))
    if fits and not root.branches:
        return [f"always {step_words(decider, root.step)}, with no test"]
    if bands is not None and (np.isinf(first).all() or not fits):
        return _band_lines(decider, first, *bands, wording)
    if fits:
        return _tree_lines(decider, root)
    lines = _tree_lines(decider, tree_of(policy, known_tests_of(decider), MOST_NODES // 2))
    return [*lines, _LATER_STEPS, _ending(decider, wording)]


def _tree_lines(decider: Decider, root: Node) -> list[str]:
    lines = []
    for depth, node in root.walk(-1 if root.step == LOOK else 0):
        if node.step != LOOK:
            goes_on = node.step >= len(decider.actions) and not node.branches
            words = step_words(decider, node.step) + (", …" if goes_on else "")
            lines.append("│ " * depth + (f"{node.when}: {words}" if node.when else words))
    return lines


def _band_lines(decider: Decider, first: Floats, cuts: Floats, steps: Ints, wording: Wording) -> list[str]:
    belief = wording.chance(decider.classes[1])
    edges = ["", *map(probability, second_posterior(decider, cuts).tolist()), ""]
    never_changes, lines = bool(np.isinf(first).all()), dict[int, str]()
    for step, (low, high) in zip(steps.tolist(), pairwise(edges), strict=True):
        where = wording.between(low, high) if low and high else wording.beyond("≥" if low else "≤", low or high or "1")
        when = "while" if never_changes and step >= len(decider.actions) else "when"
        opening = f"{lines[step]} or" if step in lines else f"{step_words(decider, step)} {when} {belief}"
        lines[step] = f"{opening} {where}"
    ordered = [lines[step] for step in sorted(lines, key=lambda step: step < len(decider.actions))]
    if first[-1] == 1:
        return [*ordered, _ending(decider, wording)]
    if never_changes:
        return ordered
    return ["before any test:", *(f"│ {line}" for line in ordered), _LATER_STEPS, _ending(decider, wording)]


def _ending(decider: Decider, wording: Wording) -> str:
    return f"after the last test: {'; '.join(describe(decider, wording))}"
