"""A refit, set against the policy that it would replace. That one flatters itself on the rows that it learnt from."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from minrisk.assess.decided_batch import DecidedBatch
from minrisk.assess.fingerprint import run_of, shows_no_overlap
from minrisk.basics.arrays import Bools
from minrisk.basics.messages import option
from minrisk.data.names import matches
from minrisk.learn.inputs import Task
from minrisk.policy.policy import Policy
from minrisk.summary.profile import Profile
from minrisk.summary.record import Summary


def fairly_compared(
    summary: Summary, task: Task, batches: Sequence[DecidedBatch], measure: Callable[[list[DecidedBatch]], Summary]
) -> Summary:
    """`summary`, whose comparison with an old policy now covers only the measured rows that are new to it."""
    if not isinstance(old := task.roles.against, Policy) or (is_new := _new_to(old, task)) is True:
        return summary
    is_new_row = np.zeros(len(task.rows), bool)
    is_new_row[task.lines.positions] = is_new
    chosen = [np.flatnonzero(is_new_row[batch.cases.positions]) for batch in batches]
    fair = [batch.take(rows) for batch, rows in zip(batches, chosen, strict=True) if len(rows)]
    if sum(map(len, chosen)) == sum(len(batch.cases) for batch in batches):
        return summary
    summary = summary.replace(against=None, periods=tuple(one.replace(against_risk=None) for one in summary.periods))
    if fair and (measured := measure(fair)).against is not None:
        return summary.replace(against=measured.against.replace(rows=measured.rows))
    return summary.with_warnings(
        "There is no comparison with the old policy: it may have learnt from these rows, which would flatter it. "
        f"Add the new rows after the old ones, unchanged; or fit both with {option('time', ...)}; or evaluate "
        f"with {option('against_policy', ...)} on rows that neither has seen."
    )


def _new_to(old: Policy, task: Task) -> Bools | bool:
    """Which of the task's lines the old policy is known not to have learnt from."""
    profile, lines = old.summary.aggregates, task.lines
    if (fitted_on := profile.fingerprint) is None:
        return old.summary.measured_on in ("exact", "simulation", "model")
    if bool(old.classes) != bool(task.goal.loss.classes):
        # Its rows are known by their outcomes, which were of another kind, so only their times can tell.
        return _is_later(profile, task)
    positions = [np.argmax([bool(matches(label, [one])) for one in old.classes]) for label in task.goal.loss.classes]
    lines = replace(lines, labels=np.array(positions)[lines.labels]) if positions else lines
    if (learnt := run_of(fitted_on, lines)) is not None:
        return ~learnt
    is_later = _is_later(profile, task)
    return shows_no_overlap(fitted_on, lines) if is_later is False else is_later


def _is_later(profile: Profile, task: Task) -> Bools | bool:
    """Which lines come after the old policy's last; False if their times cannot be compared."""
    times, remembered = task.lines.times, profile.roles.times
    is_same_clock = remembered and isinstance(task.roles.time, str) and matches(task.roles.time, [remembered.column])
    if times and remembered and is_same_clock and times.are_dates == remembered.are_dates:
        return times.values > remembered.last
    return False
