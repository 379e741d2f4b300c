"""A guarantee over time is backtested too: each period is decided by a rule that was certified on its past alone."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from minrisk.assess.accumulator import Accumulator
from minrisk.assess.chances import with_chances
from minrisk.assess.decided_batch import DecidedBatch
from minrisk.assess.intervals import Weighting
from minrisk.assess.limit_checks import check_limits
from minrisk.basics.errors import InfeasibleError, InputError, held_warnings
from minrisk.basics.messages import option
from minrisk.data.cases import Cases
from minrisk.data.splits import measuring
from minrisk.data.times import shown_time
from minrisk.learn.guarantee import with_guarantee
from minrisk.learn.inputs import Task
from minrisk.learn.procedures import FittedRule
from minrisk.learn.unlabelled import batches_of, is_during, is_too_recent, unexplained
from minrisk.limits.verdict import FALSE_ALARM
from minrisk.solver.dispatch import is_constant
from minrisk.summary.record import Summary
from minrisk.summary.text.limit_words import rate_words

_UNLIKE = 0.15


def backtested(found: FittedRule, task: Task) -> FittedRule:
    batches, unlabelled, unknown, others = [], [], [], unexplained(task)
    rivals = []
    for split in measuring(task.splitter(task.cases)):
        past, period = task.cases.take(split.train), task.cases.take(split.test)
        if not len(period := period.where(~is_too_recent(task, period))):
            continue
        earlier = replace(task, cases=past, skipped=others.where(is_during(others, past)), delay=0.0)
        if (own := _certified(earlier)) is None:
            unknown.append(period)
            continue
        period = with_chances(period, task.features, task.goal.loss.actions)
        batches += batches_of(task, period, own.decider)
        unlabelled += batches_of(task, others.where(is_during(others, period)), own.decider)
        if own.rivals:
            rivals.append({key: batches_of(task, period, one.decider)[0] for key, one in own.rivals[0].items()})
    notes = list(found.notes)
    if is_constant(found.solution.outcome):
        # The earlier rules' figures are not its own, but may show why nothing better could be proved.
        return replace(found, earlier=[*batches, *unlabelled])
    if unknown:
        notes.append(
            f"The backtest's verdict is unknown for {', '.join(_dates([period]) for period in unknown)}: the rows "
            "before were too few to certify a rule."
        )
    if not batches:
        return replace(found, notes=notes)
    (expected, latest), (_, theirs) = _caution(found.batches), _caution(batches)
    if abs(theirs - latest) > _UNLIKE * abs(expected):
        notes.append(
            "The figures are for the latest rows, which certified this policy. The backtest only checks the guarantee: "
            f"its rules were proved on other rows, and are much {'more' if theirs > latest else 'less'} cautious."
        )
        return replace(found, notes=notes, earlier=[*batches, *unlabelled])
    notes.append("Each period was decided by a rule that was certified on the labels known before it.")
    return replace(found, measured_on="backtest", batches=batches, notes=notes, unlabelled=unlabelled, rivals=rivals)


def _caution(batches: Sequence[DecidedBatch]) -> tuple[float, float]:
    """The loss per row that the rules expect, and how much of it they accept for their limits. No outcome has a say."""
    totals = np.zeros(3)
    for batch in batches:
        cases, is_number = batch.cases, batch.decider.loss.choice is not None
        every = batch.decider.judged(Cases(cases.rows, 1)).losses if is_number else cases.losses
        least = every.conditional_risk(batch.posteriors.T).min(axis=1)
        expected = batch.expected_losses()
        totals += np.array([np.ones(len(cases)), expected, expected - least]) @ cases.row_weights
    return totals[1] / totals[0], totals[2] / totals[0]


def refuse_if_broken(summary: Summary, task: Task, batches: Sequence[DecidedBatch]) -> None:
    """In all the periods together, or in any one, allowing for their number."""
    periods = [batch.cases for batch in batches if batch.cases.labels is not None]
    for some in [periods, *([period] for period in reversed(periods))]:
        accumulator = Accumulator(summary, task.seed, unlabelled=task.roles.unlabelled)
        for batch in batches:
            if any(is_during(batch.cases, period).all() for period in some):
                accumulator.add(batch)
        measured = accumulator.measured(None if task.given_prior is None else Weighting(task.given_prior, True))
        for check in check_limits(summary, measured, alpha=FALSE_ALARM / (len(periods) + 1)):
            if check.promise == "certified" and check.verdict == "broken":
                raise InfeasibleError(
                    f"The guarantee of {check.text} fails its backtest. Certified on earlier rows, it was "
                    f"{rate_words(check)} in {_dates(some)}, which is more than sampling error explains. So new "
                    "rows are not like past ones, and no promise can be made for them. Fit on a stretch of time that "
                    f"is steady, or give up the guarantee with {option('confidence', None)}."
                )


def _certified(past: Task) -> FittedRule | None:
    if not past.cases.shares.all():
        return None
    try:
        with held_warnings():
            found = with_guarantee(past)
    except (InfeasibleError, InputError):
        return None
    return None if is_constant(found.solution.outcome) else found


def _dates(periods: Sequence[Cases]) -> str:
    first, last = periods[0].times, periods[-1].times
    assert first is not None
    assert last is not None
    ends = (shown_time(float(time), first.are_dates) for time in (first.values.min(), last.values.max()))
    return " to ".join(map(str, dict.fromkeys(ends)))
