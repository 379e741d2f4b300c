"""`leaves=N`: a short rule in the place of the full policy and of each fold's, and what its shortness costs."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TypeAlias

import numpy as np

from minrisk.assess.decided_batch import DecidedBatch
from minrisk.basics.errors import InfeasibleError, amended, held_warnings
from minrisk.basics.messages import option
from minrisk.decision.decider import Decider
from minrisk.decision.scored import Scored
from minrisk.learn.assemble import decider_of
from minrisk.learn.inputs import Task
from minrisk.learn.procedures import FittedRule
from minrisk.learn.short_rules import ShortRules
from minrisk.solver.dispatch import find_rule
from minrisk.solver.goal import Solution
from minrisk.solver.sample import Sample
from minrisk.summary.record import Summary
from minrisk.summary.text.phrases import percent

_STRAY_ROWS = 0.001
"""The trees are grown on a sample, and a round cut may pass the edge of what was tried by so few of the others."""
Solver: TypeAlias = Callable[[Callable[[Scored], Sample]], Solution]
"""Finds a rule, given the way to turn cases into a sample."""


def shortened(task: Task, full: FittedRule, certified: Solver | None = None) -> FittedRule:
    """Each fold's trees are grown on its own past. Under limits, only some of the smaller sizes are tried."""
    goal, most = task.goal, task.leaves
    assert most is not None

    def solved(trees: ShortRules, past: Scored, size: int) -> Solution:
        if certified is not None:
            return certified(partial(trees.sample, size))
        if goal.is_plain and not full.decider.belief.ranks_only:
            return full.solution
        return find_rule(goal, trees.sample(size, past), task.seed)

    def decider(trees: ShortRules, size: int, solution: Solution) -> Decider:
        return decider_of(trees.belief(size, solution.rule.parts[0]), task.criterion, goal, solution)

    (_, whole), *pasts = full.pasts
    final = ShortRules(full.decider, goal, whole, most, task.seed)
    with amended(InfeasibleError, f"With {option('leaves', most)}: ", " More leaves may also do."):
        solution = replace(solved(final, whole, most), gap=None, determinism_cost=None)
    notes, rivals = list(full.notes), []
    for batch, (teacher, past) in zip(full.batches, pasts or full.pasts, strict=True):
        trees = final if past is whole else ShortRules(teacher, goal, past, most, task.seed)
        solutions = {most: solution} if trees is final else {}
        for size in range(1, most + 1):
            if size not in solutions and (goal.is_plain or size in (2, 4, 8, 16, most)):
                with held_warnings(), suppress(InfeasibleError):
                    solutions[size] = solved(trees, past, size)
        if most not in solutions:
            solutions[most] = solution
            notes.append("Some folds found no short rule within the limits, and took the policy's prices on them.")
        own: dict[int | None, DecidedBatch] = {None: batch}
        for size, one in sorted(solutions.items()):
            own[size] = _decided(decider(trees, size, one), batch)
        rivals.append(own)
    short = decider(final, most, solution)
    _refuse_if_unsupported(short, full.decider, task)
    return replace(
        full,
        solution=solution,
        decider=short,
        batches=[own[most] for own in rivals],
        rivals=rivals,
        notes=list(dict.fromkeys(notes)),
        sample=final.sample(most, whole) if goal.constraints else None,
        unlabelled=[_as_read_by(short, one.cases) for one in full.unlabelled],
    )


def _refuse_if_unsupported(short: Decider, full: Decider, task: Task) -> None:
    if full.forecast is None or (supported := full.forecast.evidence.supported(task.cases.rows)) is None:
        return
    is_barred = ~supported[short.choose(task.cases.rows), np.arange(len(task.cases))] & supported.any(axis=0)
    if is_barred.mean() > _STRAY_ROWS:
        raise InfeasibleError(
            f"With {option('leaves', task.leaves)}, no tree keeps to what the log tried: {percent(is_barred.mean())} "
            "of the rows would get an action that such rows hardly ever got. Allow more leaves, or none."
        )


def _as_read_by(short: Decider, cases: Scored) -> DecidedBatch:
    """The full forecast makes the doubly robust scores surer than a leaf's own would."""
    return DecidedBatch(short, cases if short.forecast else cases.scored_by(short.evidence, with_densities=False))


def _decided(short: Decider, full: DecidedBatch) -> DecidedBatch:
    if full.cases.labels is not None:
        return _as_read_by(short, full.cases)
    # With no labels, the full posteriors are the best guide to what the tree's actions cost.
    return DecidedBatch(full.decider, full.cases, replace(full.replay, actions=short.choose(full.cases.rows)[None]))


def with_cost_of_shortness(summary: Summary, found: FittedRule) -> Summary:
    """The rivals' risks, on the same rows and at the same class shares as the policy's own."""
    if not found.rivals or (summary.prior is None and not summary.is_forecast):
        return summary

    def risk(size: int | None) -> float:
        paid, mass = np.sum([_by_class(own[size]) for own in found.rivals], axis=0)
        return float(np.divide(paid, mass, out=np.zeros_like(paid), where=mass > 0) @ shares)

    shares = np.array(list(summary.prior.values()) if summary.prior else [1.0])
    sizes = [size for size in found.rivals[0] if size and all(size in own for own in found.rivals)]
    # The conditions themselves say which way each feature pushes.
    return summary.replace(
        feature_direction=None, full_risk=risk(None), risk_by_leaves={size: risk(size) for size in sizes}
    )


def _by_class(batch: DecidedBatch) -> np.ndarray:
    """The loss paid on each class, and its weight."""
    cases = batch.cases
    members = batch.posteriors if cases.labels is None else cases.labels == np.arange(cases.class_count)[:, None]
    return np.array([batch.own_losses(cases.paid) * members, members]) @ cases.row_weights
