"""A policy, measured on labelled rows."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from minrisk.assess.accumulator import Tally
from minrisk.assess.decided_batch import judge
from minrisk.assess.summarise import measure_tally
from minrisk.basics.errors import InputError, warn
from minrisk.basics.parallel import map_blocks
from minrisk.data.frames import as_array, categories_of
from minrisk.data.labels import class_index, read_labels, read_weights
from minrisk.data.rows import Categories, Rows
from minrisk.policy.policy import Policy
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
    """What `policy` does on rows whose classes are known, and whether its limits held.

    `y`, `sample_weight` and `by` each hold one value per row, or name a column of `X`. `by` adds figures per group.
    Rows count as the class shares in `reweight`, else as the prior that the policy was given, if any. The rule is
    never changed: to change it too, evaluate `policy.with_prior(...)`.
    """
    return evaluate_batches(
        policy, [checked_policy(policy)._rows(X)], y, weight=sample_weight, by=by, reweight=reweight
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
    return evaluate_tally(policy, tally_batches(policy, batches, target, weight=weight, by=by), reweight=reweight)


def tally_batches(
    policy: Policy, batches: Iterable[Rows], target: Any, *, weight: Any = None, by: Any = None, seed: int = 0
) -> Tally:
    tally = Tally(policy.summary, seed)
    for rows in batches:
        if len(rows):
            _add_rows(tally, policy, rows, target, weight, by)
    return tally


def evaluate_tally(policy: Policy, tally: Tally, *, reweight: Mapping[Any, float] | None = None) -> Summary:
    """The summary of a finished tally. Its warnings are issued."""
    fitted, vector = policy.summary, None
    if reweight is not None:
        vector = prior_vector(reweight, policy.classes, "the reweighting")
    elif fitted.prior_given and fitted.prior is not None:
        vector = np.array([fitted.prior[label] for label in policy.classes])
    problem = without_figures(fitted).replace(prior_given=vector is not None, profile=None)
    summary = measure_tally(problem, tally, "held-out", prior=vector, fitted_rows=fitted.rows)
    if summary.class_rows == fitted.class_rows:
        note = "These look like the rows that the policy was fitted on. If they are, the figures may flatter it."
        summary = summary.replace(notes=(*summary.notes, note))
    for message in summary.warnings:
        warn(message)
    return summary


def checked_policy(policy: object) -> Policy:
    if not isinstance(policy, Policy):
        raise InputError(
            f"The first argument must be a policy from fit, solve or load; not {type(policy).__name__}. "
            "A DecisionClassifier's is `.policy_`, and it reads `.policy_input(X)`."
        )
    return policy


def _add_rows(tally: Tally, policy: Policy, rows: Rows, target: Any, weight: Any, by: Any) -> None:
    labels = class_index(read_labels(target, rows), policy.classes, rows)
    weights, groups, size = read_weights(weight, rows), _read_groups(by, rows), policy._block_rows
    # Scoring runs on every core, a few blocks at a time so that memory stays bounded.
    for first in range(0, len(rows), _BLOCKS_AT_ONCE * size):

        def score(start: int, stop: int, first: int = first) -> tuple[Any, Categories | None]:
            span = slice(first + start, first + stop)
            block = rows.block(span.start, span.stop)
            judged = judge(policy._decider, block, labels[span], None if weights is None else weights[span])
            return judged, groups and Categories(groups.codes[span], groups.values)

        for judged, its_groups in map_blocks(score, min(_BLOCKS_AT_ONCE * size, len(rows) - first), size):
            tally.add(judged, its_groups)


def _read_groups(by: Any, rows: Rows) -> Categories | None:
    if by is None or isinstance(by, str):
        return None if by is None else rows.categories(by)
    values = as_array(by)
    if values.shape not in ((len(rows),), (len(rows), 1)):
        raise InputError(
            f"by must name a column, or hold one value for each of the {len(rows):,} rows; its shape is {values.shape}."
        )
    return categories_of(values.reshape(-1))
