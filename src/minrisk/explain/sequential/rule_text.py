"""A policy that orders tests, in words: as a tree, or as "test while P(bad) is between…"."""

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.decision.decider import Decider
from minrisk.evidence.sequential.known import KnownTests
from minrisk.exact.sequential.induction import Induction
from minrisk.explain.sequential.tree import LOOK, Node, is_whole, tree_of
from minrisk.summary.text.sequential import probability
from minrisk.theory.posterior import posterior, two_class_scores

Bands = tuple[Floats, Ints]

MOST_NODES = 24
_MOST_PARTS = 3
_LOOKAHEAD = "is the action or the test of least expected loss, counting what may follow it"
_LATER_STEPS = f"each later step {_LOOKAHEAD}"


def rule_lines(decider: Decider, policies: list[Induction], bands: list[Bands | None]) -> tuple[str, ...]:
    if len(policies) > _MOST_PARTS:
        return (f"draw one of {len(policies)} close rules at random; each takes the step of least adjusted loss",)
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
    return [*lines, _LATER_STEPS] if lines else [f"each step {_LOOKAHEAD}"]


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
        return [*ordered, "after the test, take the action of least expected loss"]
    return ordered if never_changes else ["before any test:", *(f"│ {line}" for line in ordered), _LATER_STEPS]
