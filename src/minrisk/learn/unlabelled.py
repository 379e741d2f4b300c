"""Rows that have no label, in a fit under limits. The data cannot show why a label is missing, so they still count."""

from dataclasses import replace

import numpy as np

from minrisk.assess.decided_batch import DecidedBatch
from minrisk.basics.arrays import Bools
from minrisk.basics.errors import InfeasibleError
from minrisk.basics.messages import option
from minrisk.data.cases import Cases, positions_of
from minrisk.data.rows import Rows
from minrisk.decision.belief import Belief
from minrisk.decision.decider import Decider
from minrisk.decision.forecast_belief import ForecastBelief
from minrisk.decision.scored import CostedCases, Scored, with_groups
from minrisk.learn.forecasting import judged
from minrisk.learn.inputs import Task
from minrisk.theory.loss_values import LossValues


def is_too_recent(task: Task, cases: Cases) -> Bools:
    """Where some labels are still to come, those that came early are no fair sample of their period."""
    if cases.times is None or task.skipped.times is None or task.lines.times is None or not len(task.skipped):
        return np.zeros(len(cases), dtype=bool)
    start = max(task.skipped.times.values.max(), task.lines.times.values.max()) - task.delay
    return np.logical_and(cases.times.values > start, task.skipped.times.values.max() > start)


def is_during(cases: Cases, period: Cases) -> Bools:
    assert cases.times is not None
    assert period.times is not None
    return (cases.times.values >= period.times.values.min()) & (cases.times.values <= period.times.values.max())


def unexplained(task: Task) -> Cases:
    """The rows whose want of a label is due neither to the delay nor, by the user's word, to pure chance."""
    skipped = task.skipped
    if task.roles.unlabelled == "random" or not task.goal.limits or not len(skipped):
        return skipped.take(slice(0, 0))
    counts = np.ones(len(skipped)) if skipped.counts is None else skipped.counts
    some = skipped.where(~is_too_recent(task, skipped) & (skipped.row_weights * counts > 0))
    return some if some.counts is None else replace(some, weights=some.row_weights * some.counts, counts=None)


def scored_unlabelled(task: Task, cases: Cases, belief: Belief) -> Scored | None:
    return scored_by(task, cases, belief) if len(cases) else None


def scored_by(task: Task, cases: Cases, belief: Belief) -> Scored:
    """Cases that the belief has not learnt from."""
    if isinstance(belief, ForecastBelief):
        return judged(task, belief, cases)
    if not isinstance(cases, CostedCases):
        cases = cases.viewed_as(CostedCases, losses=_losses(task, cases.rows))
    return cases.scored_by(belief.evidence, task.novel is not None)


def batches_of(task: Task, cases: Cases, decider: Decider) -> list[DecidedBatch]:
    """Cases that the decider has not learnt from, as one batch; or as none, if there are no cases."""
    return [DecidedBatch(decider, scored_by(task, cases, decider.belief))] if len(cases) else []


def joined(task: Task, first: Scored, second: Scored | None) -> Scored:
    """Both, as a rule is found on them. Rows without a label get −1. A forecast's rule is found on the first."""
    if second is None or not len(second) or task.goal.states is not None:
        return first
    parts, positions = (first, second), positions_of(first, second)
    rows, groups, densities = task.rows.take(positions), None, None
    if first.groups is not None:
        groups = np.append(first.groups, -1 - np.arange(len(second)) if second.groups is None else second.groups)
    if first.log_likelihood is not None and second.log_likelihood is not None:
        densities = np.vstack([first.log_likelihood, second.log_likelihood])
    return Scored(
        rows,
        first.class_count,
        labels=np.concatenate([np.full(len(one), -1) if one.labels is None else one.labels for one in parts]),
        weights=None if first.weights is second.weights is None else np.append(first.row_weights, second.row_weights),
        groups=groups,
        positions=positions,
        losses=_losses(task, rows),
        raw=np.asfortranarray(np.vstack([first.raw, second.raw])),
        log_likelihood=densities,
    )


def _losses(task: Task, rows: Rows) -> LossValues:
    return with_groups(task.goal.loss.values(rows), task.goal.grouping, rows)


def held_with(task: Task, held: Cases) -> Bools:
    """Which `unexplained` rows go with the `held` cases: each has the chance that a labelled row had."""
    cases, others = task.cases, unexplained(task)
    is_alongside = np.ones(len(others), dtype=bool)
    if held.times is not None:
        cases, is_alongside = cases.where(is_during(cases, held)), is_during(others, held)
    random = np.random.default_rng([task.seed, 2])
    if others.groups is None or held.groups is None or task.cases.groups is None:
        return is_alongside & (random.random(len(others)) < len(held) / len(cases))
    _, group = np.unique(others.groups, return_inverse=True)
    by_lot = random.random(len(others))[group] < len(held) / len(cases)
    return is_alongside & np.where(
        np.isin(others.groups, task.cases.groups), np.isin(others.groups, held.groups), by_lot
    )


def cannot_certify(task: Task) -> InfeasibleError:
    count, texts = len(unexplained(task)), dict.fromkeys(one.limit.text for one in task.goal.certified.values())
    return InfeasibleError(
        f"{count:,} of the {len(task.rows):,} rows have no label, and no useful rule could be proved to meet "
        f"{' and '.join(texts)} whatever those labels are. The data cannot show why a label is missing. If it is by "
        f"pure chance, say so with {option('at_random')}; if they are only too recent, give {option('time')} and "
        f"{option('delay')}. Otherwise give up the guarantee with {option('confidence', None)}."
    )
