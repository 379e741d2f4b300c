"""Quotas on tests, in a fit: they are set aside while the policy is learnt, and enforced while it is measured."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from minrisk.basics.errors import InputError
from minrisk.criteria.limit_text import QUOTAS, parse_limit
from minrisk.data.names import matches
from minrisk.decision.quota import Quota, read_quotas
from minrisk.decision.scored import Scored
from minrisk.decision.sequential.decider import SequentialDecider, rationed_test
from minrisk.decision.sequential.rationing import Queue
from minrisk.evidence.sequential.learnt import LearntTest
from minrisk.learn.inputs import Task
from minrisk.summary.record import LimitCheck, Summary

Fold = tuple[SequentialDecider, Scored]


def parted_quotas(task: Task, tests: Sequence[LearntTest]) -> tuple[Task, tuple[Quota, ...]]:
    """The task without its quotas, and those."""
    limits, loss = task.criterion.limits, task.goal.loss
    texts = [text for text in limits if parse_limit(text).kind in QUOTAS]
    quotas = read_quotas(texts, loss.classes, [*loss.actions, *(test.name for test in tests)])
    if quotas and task.lines.counts is not None:
        raise InputError("A quota gives out its places row by row. Give each case its own row, or leave out the quota.")
    for quota in quotas:
        rationed_test(quota, len(loss.actions))
        task.rows.require(quota.columns)
        if any(matches(name, test.columns) for name in quota.columns for test in tests):
            raise InputError(
                f"The limit {quota.text} reads a test's result. Use columns that are known from the start."
            )
    others = [text for text in limits if text not in texts]
    return replace(task, criterion=replace(task.criterion, limits=others)), quotas


def under_quotas(
    task: Task, quotas: Sequence[Quota], folds: Sequence[Fold], complete: float, summary: Summary
) -> tuple[list[Fold], Summary]:
    """A period's rows are spread over the folds, which therefore queue together, for their share of the places."""
    positions = np.concatenate([cases.positions for _, cases in folds if cases.positions is not None])
    rows, share = task.rows.take(positions), complete * task.sampled * len(task.cases) / len(task.rows)
    blocks = [(decider, cases.rows) for decider, cases in folds]
    queue = Queue(blocks, [quota.cap(rows, share) for quota in quotas], positions.astype(float))
    decided = queue.replayed()
    parts = np.split(decided, np.cumsum([len(cases) for _, cases in folds])[:-1])
    checks = tuple(
        LimitCheck(
            text=one.text, kind=parse_limit(one.text).kind, limit=one.bound, per=one.per, rate=peak, verdict="held"
        )
        for one, peak in zip(quotas, queue.peaks(decided), strict=True)
    )
    summary = summary.replace(limit_checks=checks, fixed_risk=None, fixed_tests=None).with_notes(
        "That comparison was made without the quotas. The policy's own figures are with them."
    )
    return [(decider, replace(cases, decided=own)) for (decider, cases), own in zip(folds, parts, strict=True)], summary
