"""Quotas on tests, in a fit: they are set aside while the policy is learnt, and enforced while it is measured."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from minrisk.assess.quota_checks import with_peaks
from minrisk.basics.errors import InputError
from minrisk.data.names import matches
from minrisk.decision.decider import Decider
from minrisk.decision.quota import cap_of
from minrisk.decision.rationing import Queue
from minrisk.decision.scored import Scored
from minrisk.evidence.sequential.learnt import LearntTest
from minrisk.learn.inputs import Task
from minrisk.limits.limit import Limit
from minrisk.summary.record import Summary

Fold = tuple[Decider, Scored]


def check_quotas(task: Task, tests: Sequence[LearntTest]) -> None:
    for quota in (limit for limit in task.goal.limits if limit.is_quota):
        task.rows.require(quota.columns)
        if any(matches(name, test.columns) for name in quota.columns for test in tests):
            raise InputError(
                f"The limit {quota.text} reads a test's result. Use columns that are known from the start."
            )


def under_quotas(
    task: Task, quotas: Sequence[Limit], folds: Sequence[Fold], complete: float, summary: Summary
) -> tuple[list[Fold], Summary]:
    """A period's rows are spread over the folds, which therefore queue together, for their share of the places."""
    positions = np.concatenate([cases.positions for _, cases in folds if cases.positions is not None])
    rows, share = task.rows.take(positions), complete * task.sampled * len(task.cases) / len(task.rows)
    blocks = [(decider, cases.rows) for decider, cases in folds]
    queue = Queue(blocks, [cap_of(quota, rows, share) for quota in quotas], positions.astype(float))
    decided = queue.replayed()
    parts = np.split(decided, np.cumsum([len(cases) for _, cases in folds])[:-1])
    summary = (
        with_peaks(summary, queue.peaks(decided))
        .replace(fixed_risk=None, fixed_tests=None)
        .with_notes("That comparison was made without the quotas. The policy's own figures are with them.")
    )
    return [(decider, replace(cases, decided=own)) for (decider, cases), own in zip(folds, parts, strict=True)], summary
