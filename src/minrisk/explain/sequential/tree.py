"""A policy as a tree: each step, and what follows each result."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.evidence.known.classes import KnownClasses
from minrisk.evidence.sequential.known import KnownTests
from minrisk.exact.sequential.experiment import relative_logs
from minrisk.exact.sequential.induction import Induction
from minrisk.exact.sequential.results import results_of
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


def tree_of(policy: Induction, evidence: KnownTests, most_nodes: int) -> Node:
    """Breadth first, for as long as there is room."""
    actions, first, ones = len(policy.stakes.regrets), policy.design.first, np.ones(evidence.class_count)
    step = LOOK if evidence.columns else int(policy.steps(first, relative_logs(ones[None]))[0])
    root, room = Node("", "", step, first, ones[None]), most_nodes - 1
    waiting, outcomes = deque([root]), dict[int, tuple[Floats, Floats] | None]()
    while waiting:
        node = waiting.popleft()
        if len(node.masses) > 1 or 0 <= node.step < actions:
            continue
        test = None if node.step == LOOK else evidence.tests[node.step - actions]
        name, known = (", ".join(evidence.columns), evidence.free) if test is None else (test.name, test.known)
        if node.step not in outcomes:
            outcomes[node.step] = _outcomes_of(known)
        if (own := outcomes[node.step]) is not None:
            values, masses = own
            stage = node.stage if test is None else after(node.stage, node.step - actions)
            if len(branches := _branches(policy, name, known, values, stage, node.masses * masses)) > room:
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


def _outcomes_of(known: KnownClasses) -> tuple[Floats, Floats] | None:
    """The results and their masses (results × c), with words in the order given; None if they are too many."""
    if (listed := results_of(known, _MOST_VALUES)) is None:
        return None
    values, masses = listed
    order = slice(None) if known.is_one_number else list(spelt_outcomes(known, values))
    return values[order], masses.T[order]


def _branches(
    policy: Induction, name: str, known: KnownClasses, values: Floats, stage: Floats, masses: Floats
) -> list[Node]:
    """Results that end in one action share a branch. Each that leads to a test has its own, unless they are many."""
    is_possible = masses.max(axis=1) > _RARE * masses.sum(axis=0).max()
    values, masses = values[is_possible], masses[is_possible]
    steps = policy.steps(stage, relative_logs(masses))
    goes_on = steps >= len(policy.stakes.regrets)
    is_alone = goes_on & (goes_on.sum() <= 8 and known.line_landmarks is None)
    if not known.is_one_number:
        groups = np.where(is_alone, -1 - np.arange(len(steps)), steps)
    else:
        groups = np.cumsum(np.append(True, (steps[1:] != steps[:-1]) | is_alone[1:]))
    members = [np.flatnonzero(groups == group) for group in dict.fromkeys(groups.tolist())]
    return [Node(*_words(name, known, values, own), int(steps[own[0]]), stage, masses[own]) for own in members]


def _words(name: str, known: KnownClasses, values: Floats, members: Ints) -> tuple[str, str]:
    """A node's `when` and `result`, for these `members` of the possible `values`."""
    if not known.is_one_number:
        result = " or ".join(map(known.spelt, values[members].tolist()))
        return f"{name} = {result}", result
    line, start, stop = values[:, 0], members[0], members[-1] + 1
    if known.line_landmarks is not None:
        when = between(name, _cut(line, start), _cut(line, stop), "<")
        return when, when
    when = among(name, line, start, stop)
    return when, f"{line[start]:.12g}" if len(members) == 1 else when


def _cut(values: Floats, place: int) -> str:
    """The edge below a slice, to the digits that the slices' width can vouch for."""
    if not 0 < place < len(values):
        return ""
    below, above = values[place - 1 : place + 1].tolist()
    return f"{round(below / 2 + above / 2, -int(np.ceil(np.log10(above - below)))) + 0:.12g}"
