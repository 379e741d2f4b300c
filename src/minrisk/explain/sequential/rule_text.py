"""A policy that orders tests, in words: as a tree, or as "test while P(bad) is between…"."""

from collections.abc import Sequence

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.decision.decider import Decider
from minrisk.evidence.sequential.known import KnownTests
from minrisk.exact.sequential.induction import Induction
from minrisk.explain.rule_text import describe
from minrisk.explain.sequential.tree import LOOK, Node, is_whole, tree_of
from minrisk.summary.text.phrases import short
from minrisk.summary.text.sequential import probability
from minrisk.theory.posterior import posterior, two_class_scores

Bands = tuple[Floats, Ints]

MOST_NODES = 24
_MOST_PARTS = 3
_LATER_STEPS = "after each result, a further test is ordered if it is expected to save more than its price"


def rule_lines(decider: Decider, policies: list[Induction], bands: list[Bands | None]) -> tuple[str, ...]:
    assert isinstance(decider.evidence, KnownTests)
    return (*_drawn_lines(decider, policies, bands), price_line(decider.tests, decider.evidence.costs.tolist()))


def price_line(tests: Sequence[str], costs: Sequence[Sequence[float | str]]) -> str:
    """`costs` has each test's price under each class."""
    texts = [dict.fromkeys(cost if isinstance(cost, str) else short(cost, 12) for cost in own) for own in costs]
    prices = [" or ".join(own) + (" by class" if len(own) > 1 else "") for own in texts]
    return "prices: " + ", ".join(f"{test} {price}" for test, price in zip(tests, prices, strict=True))


def _drawn_lines(decider: Decider, policies: list[Induction], bands: list[Bands | None]) -> tuple[str, ...]:
    if len(policies) > _MOST_PARTS:
        likeliest, share = int(decider.rule.shares.argmax()), decider.rule.shares.max()
        others = f"but with probability {1 - share:.4g}, a row draws other cut-offs"
        return (*_part_lines(decider, policies[likeliest], bands[likeliest]), others)
    parts = [_part_lines(decider, policy, own) for policy, own in zip(policies, bands, strict=True)]
    if len(parts) == 1:
        return tuple(parts[0])
    lines = []
    for share, own in zip(decider.rule.shares, parts, strict=True):
        lines += [f"with probability {share:.4g}:", *(f"│ {line}" for line in own)]
    if all(own == parts[0] for own in parts):
        return (*parts[0], "rows right at a threshold draw their side at random")
    return tuple(lines)


def step_words(decider: Decider, step: int) -> str:
    return str(decider.steps[step]) if step < len(decider.actions) else f"order {decider.steps[step]}"


def second_posterior(decider: Decider, ratios: Floats) -> Floats:
    """P(second class) at these log likelihood ratios."""
    assert decider.prior is not None
    return posterior(two_class_scores(ratios) + np.log(decider.prior))[:, 1]


def _part_lines(decider: Decider, policy: Induction, bands: Bands | None) -> list[str]:
    assert isinstance(decider.evidence, KnownTests)
    root = tree_of(policy, decider.evidence, MOST_NODES)
    if bands is not None and root.branches and np.isinf(policy.design.first).all():
        return _band_lines(decider, policy.design.first, *bands)
    if is_whole(root, len(decider.actions)):
        if root.branches:
            return _tree_lines(decider, root)
        return [f"always {step_words(decider, root.step)}, with no test"]
    if bands is not None:
        return _band_lines(decider, policy.design.first, *bands)
    lines = _tree_lines(decider, tree_of(policy, decider.evidence, MOST_NODES // 2))
    return [*lines, _LATER_STEPS, _ending(decider)]


def _tree_lines(decider: Decider, root: Node) -> list[str]:
    lines = []
    for depth, node in root.walk(-1 if root.step == LOOK else 0):
        if node.step != LOOK:
            goes_on = node.step >= len(decider.actions) and not node.branches
            words = step_words(decider, node.step) + (", …" if goes_on else "")
            lines.append("│ " * depth + (f"{node.when}: {words}" if node.when else words))
    return lines


def _band_lines(decider: Decider, first: Floats, cuts: Floats, steps: Ints) -> list[str]:
    belief, edges = f"P({decider.classes[1]})", ["", *map(probability, second_posterior(decider, cuts).tolist()), ""]
    never_changes, lines = bool(np.isinf(first).all()), dict[int, str]()
    for place, step in enumerate(steps.tolist()):
        low, high = edges[place : place + 2]
        where = f"is between {low} and {high}" if low and high else f"≥ {low}" if low else f"≤ {high}"
        when = "while" if never_changes and step >= len(decider.actions) else "when"
        opening = f"{lines[step]} or" if step in lines else f"{step_words(decider, step)} {when} {belief}"
        lines[step] = f"{opening} {where}"
    ordered = [lines[step] for step in sorted(lines, key=lambda step: step < len(decider.actions))]
    if first[-1] == 1:
        return [*ordered, _ending(decider)]
    if never_changes:
        return ordered
    return ["before any test:", *(f"│ {line}" for line in ordered), _LATER_STEPS, _ending(decider)]


def _ending(decider: Decider) -> str:
    return f"after the last test: {'; '.join(describe(decider))}"
