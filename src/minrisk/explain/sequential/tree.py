"""A policy as a tree: each step, and what follows each result."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.evidence.known.classes import KnownClasses
from minrisk.evidence.sequential.known import KnownTests
from minrisk.exact.populations.points import enumerated
from minrisk.exact.sequential.experiment import relative_logs
from minrisk.exact.sequential.induction import Induction
from minrisk.exact.sequential.results import slices_of
from minrisk.exact.sequential.stages import after
from minrisk.explain.region_text import among, between, spelt_outcomes

LOOK = -1
"""The step at the root, where something is seen for free."""

_MOST_VALUES = 4_096
_RARE = 1e-13


@dataclass(eq=False)
class Node:
    """`step` is taken `when` the last result was so. An order without `branches` goes on in ways that are not shown."""

    when: str
    result: str
    """The same, without the test's name where that can be left out."""
    step: int
    stage: Floats
    masses: Floats
    """For each result that leads here, the chance of it and of the way to it, under each class: results × c."""
    branches: list["Node"] = field(default_factory=list)

    def walk(self, depth: int = 0) -> Iterator[tuple[int, "Node"]]:
        yield depth, self
        for branch in self.branches:
            yield from branch.walk(depth + 1)


@dataclass(frozen=True, eq=False)
class _Outcomes:
    """Each result's masses, results × c, with either its words or its place on a line."""

    masses: Floats
    words: list[str] | None = None
    values: Floats | None = None
    is_continuous: bool = False


def tree_of(policy: Induction, evidence: KnownTests, most_nodes: int) -> Node:
    """Breadth first, for as long as there is room."""
    actions, first, ones = len(policy.stakes.regrets), policy.design.first, np.ones(evidence.class_count)
    step = LOOK if evidence.columns else int(policy.steps(first, relative_logs(ones[None]))[0])
    root, room = Node("", "", step, first, ones[None]), most_nodes - 1
    waiting, outcomes = deque([root]), dict[int, _Outcomes | None]()
    while waiting:
        node = waiting.popleft()
        if len(node.masses) > 1 or 0 <= node.step < actions:
            continue
        test = None if node.step == LOOK else evidence.tests[node.step - actions]
        if node.step not in outcomes:
            outcomes[node.step] = _outcomes_of(evidence.free if test is None else test.known)
        if (own := outcomes[node.step]) is not None:
            stage = node.stage if test is None else after(node.stage, node.step - actions)
            name = test.name if test is not None else ", ".join(evidence.columns)
            if len(branches := _branches(policy, name, own, stage, node.masses * own.masses)) > room:
                break
            node.branches, room = branches, room - len(branches)
            waiting += branches
    return root


def rolled_back(node: Node, policy: Induction, losses: Floats, is_plain: bool) -> float:
    """The chance of coming to a node, times the loss and prices expected from there on; NaN if that is not known.

    `losses` has a row for each action and then each test, times the priors. Where the tree is cut short, only a plain
    policy's own values are in that loss.
    """
    mass, actions = node.masses.sum(axis=0), len(policy.stakes.regrets)
    if node.branches or 0 <= node.step < actions:
        own = 0.0 if node.step == LOOK else float(losses[node.step] @ mass)
        return own + sum(rolled_back(branch, policy, losses, is_plain) for branch in node.branches)
    if node.step == LOOK or not is_plain:
        return np.nan
    regrets = policy.regrets_of_tests(np.tile(node.stage, (len(node.masses), 1)), relative_logs(node.masses))
    return float(node.masses.sum(axis=1) @ regrets[:, node.step - actions] + losses[:actions].min(axis=0) @ mass)


def is_whole(root: Node, actions: int) -> bool:
    return all(node.branches or 0 <= node.step < actions for _, node in root.walk())


def _outcomes_of(known: KnownClasses) -> _Outcomes | None:
    if known.line_landmarks is not None:
        values, masses = slices_of(known)
        return _Outcomes(masses, values=values, is_continuous=True)
    if (every := enumerated(known, _MOST_VALUES)) is None:
        return None
    if len(known.axes) == 1 and not known.words[0]:
        return _Outcomes(every.masses.T, values=every.values[:, 0])
    words = spelt_outcomes(known, every.values)
    return _Outcomes(every.masses.T[list(words)], words=list(words.values()))


def _branches(policy: Induction, name: str, outcomes: _Outcomes, stage: Floats, masses: Floats) -> list[Node]:
    """Results that end in one action share a branch. Each that leads to a test has its own, unless they are many."""
    possible = np.flatnonzero(masses.max(axis=1) > _RARE * masses.sum(axis=0).max())
    steps = policy.steps(stage, relative_logs(masses[possible]))
    goes_on = steps >= len(policy.stakes.regrets)
    is_alone = goes_on & (goes_on.sum() <= 8 and not outcomes.is_continuous)
    if outcomes.words is not None:
        groups = np.where(is_alone, -1 - np.arange(len(steps)), steps)
    else:
        groups = np.cumsum(np.append(True, (steps[1:] != steps[:-1]) | is_alone[1:]))
    members = [np.flatnonzero(groups == group) for group in dict.fromkeys(groups.tolist())]
    return [
        Node(*_words(name, outcomes, possible, own), int(steps[own[0]]), stage, masses[possible[own]])
        for own in members
    ]


def _words(name: str, outcomes: _Outcomes, possible: Ints, members: Ints) -> tuple[str, str]:
    """A node's `when` and `result`, for these `members` of the `possible` outcomes."""
    if outcomes.words is not None:
        result = " or ".join(outcomes.words[i] for i in possible[members])
        return f"{name} = {result}", result
    assert outcomes.values is not None
    values, start, stop = outcomes.values[possible], members[0], members[-1] + 1
    if outcomes.is_continuous:
        when = between(name, _cut(values, start), _cut(values, stop), "<")
        return when, when
    when = among(name, values, start, stop)
    return when, f"{values[start]:.12g}" if len(members) == 1 else when


def _cut(values: Floats, place: int) -> str:
    """The edge below a slice, to the digits that the slices' width can vouch for."""
    if not 0 < place < len(values):
        return ""
    below, above = values[place - 1 : place + 1].tolist()
    return f"{round(below / 2 + above / 2, -int(np.ceil(np.log10(above - below)))) + 0:.12g}"
