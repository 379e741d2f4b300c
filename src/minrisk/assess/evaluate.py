"""A policy, measured on labelled rows."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from minrisk.assess.accumulator import Accumulator
from minrisk.assess.decided_batch import DecidedBatch
from minrisk.assess.summarise import summarise
from minrisk.basics.errors import InputError, warn
from minrisk.basics.parallel import map_blocks
from minrisk.data.cases import Cases
from minrisk.data.frames import as_array, categories_of
from minrisk.data.labels import class_index, read_labels, read_weights
from minrisk.data.rows import Categories, Rows
from minrisk.decision.batches import read_rows
from minrisk.decision.decider import Decider
from minrisk.policy.policy import Policy, checked_policy
from minrisk.summary.figures import without_figures
from minrisk.summary.record import Summary
from minrisk.theory.prior import prior_vector

_BLOCKS_AT_ONCE = 16


def evaluate(
    policy: Policy,
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    by: Any = None,
    reweight: Mapping[Any, float] | None = None,
) -> Summary:
    """Measure a policy on rows whose classes are known, and check that its limits held.

    Parameters
    ----------
    policy : Policy
        The rule is never changed. To change it too, evaluate `policy.with_prior(...)`.
    X : table, dict of columns or array
        The rows.
    y : array or str
        Each row's class, or the name of its column.
    sample_weight : array or str, optional
        How much each row counts, or the name of the column that says so.
    by : array or str, optional
        Adds the figures for each of these values.
    reweight : dict, optional
        Count the rows as these class shares. The default is the prior that the policy was given, if any.

    Returns
    -------
    Summary

    Raises
    ------
    InputError
        If there are no rows, a column is absent, or a label is not one of the policy's classes.

    Examples
    --------
    >>> import minrisk as mr
    >>> loss = mr.Loss({"pass": {"ok": 0, "bad": 9}, "block": {"ok": 1, "bad": 0}})
    >>> policy = mr.fit(mr.MinRisk(loss), {"p": [0.02, 0.3]}, model=mr.Scores(proba={"bad": "p"}))
    >>> mr.evaluate(policy, {"p": [0.05, 0.2, 0.3, 0.6]}, ["ok", "ok", "bad", "bad"]).risk
    0.25
    """
    return evaluate_batches(
        policy, [read_rows(checked_policy(policy).decider, X)], y, weight=sample_weight, by=by, reweight=reweight
    )


def evaluate_batches(
    policy: Policy,
    batches: Iterable[Rows],
    target: Any,
    *,
    weight: Any = None,
    by: Any = None,
    reweight: Mapping[Any, float] | None = None,
) -> Summary:
    """`evaluate`, on one batch at a time."""
    if reweight is not None:
        prior_vector(reweight, policy.classes, "the reweighting")
    return evaluate_accumulated(policy, accumulate(policy, batches, target, weight=weight, by=by), reweight=reweight)


def accumulate(
    policy: Policy, batches: Iterable[Rows], target: Any, *, weight: Any = None, by: Any = None, seed: int = 0
) -> Accumulator:
    accumulator = Accumulator(policy.summary, seed)
    for rows in batches:
        if len(rows):
            _add_rows(accumulator, policy.decider, rows, target, weight, by)
    return accumulator


def evaluate_accumulated(
    policy: Policy, accumulator: Accumulator, *, reweight: Mapping[Any, float] | None = None
) -> Summary:
    """The summary of a finished accumulator. Its warnings are issued."""
    fitted, vector = policy.summary, None
    if reweight is not None:
        vector = prior_vector(reweight, policy.classes, "the reweighting")
    elif fitted.prior_given and fitted.prior is not None:
        vector = np.array([fitted.prior[label] for label in policy.classes])
    problem = without_figures(fitted).replace(prior_given=vector is not None, profile=None)
    summary = summarise(problem, accumulator, "held-out", prior=vector, fitted_rows=fitted.rows)
    if summary.class_rows == fitted.class_rows:
        note = "These look like the rows that the policy was fitted on. If they are, the figures may flatter it."
        summary = summary.replace(notes=(*summary.notes, note))
    for message in summary.warnings:
        warn(message)
    return summary


def _add_rows(accumulator: Accumulator, decider: Decider, rows: Rows, target: Any, weight: Any, by: Any) -> None:
    labels = class_index(read_labels(target, rows), decider.classes, rows)
    cases, groups = Cases(rows, len(decider.classes), labels, read_weights(weight, rows)), _read_groups(by, rows)
    # Scoring runs on every core, a few blocks at a time so that memory stays bounded.
    at_once = _BLOCKS_AT_ONCE * decider.block_size
    for first in range(0, len(rows), at_once):

        def decided(start: int, stop: int, first: int = first) -> tuple[DecidedBatch, Categories | None]:
            span = slice(first + start, first + stop)
            return DecidedBatch.of(decider, cases.take(span)), groups and groups.take(span)

        for batch, its_groups in map_blocks(decided, min(at_once, len(rows) - first), decider.block_size):
            accumulator.add(batch, its_groups)


def _read_groups(by: Any, rows: Rows) -> Categories | None:
    if by is None or isinstance(by, str):
        return None if by is None else rows.categories(by)
    values = as_array(by)
    if values.shape not in ((len(rows),), (len(rows), 1)):
        raise InputError(
            f"by must name a column, or hold one value for each of the {len(rows):,} rows; its shape is {values.shape}."
        )
    return categories_of(values.reshape(-1))
