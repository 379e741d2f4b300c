"""A policy, measured on labelled rows."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from minrisk.assess.accumulator import Accumulator, Block
from minrisk.assess.chances import require_taken, with_live_chances
from minrisk.assess.copies import INDEPENDENT, copies_of, firsts_of, originals_of
from minrisk.assess.decided_batch import DecidedBatch
from minrisk.assess.fingerprint import digest
from minrisk.assess.maturity import Immature
from minrisk.assess.quota_checks import with_peaks, with_quotas_enforced
from minrisk.assess.remembered import roles_for, usable_in
from minrisk.assess.roles import Roles
from minrisk.assess.summarise import summarise
from minrisk.assess.watch import Watch
from minrisk.basics.arrays import Floats, Ints
from minrisk.basics.errors import InputError, held_warnings, warn
from minrisk.basics.messages import Message, option
from minrisk.basics.parallel import map_blocks
from minrisk.data.cases import Cases
from minrisk.data.counts import spread_out
from minrisk.data.rows import Rows
from minrisk.decision.batches import read_rows
from minrisk.decision.decider import Decider
from minrisk.decision.input_check import InputCheck
from minrisk.evidence.scores import AnswerColumns, ScoreColumns
from minrisk.policy.policy import Policy, checked_policy
from minrisk.summary.figures import without_figures
from minrisk.summary.record import Summary
from minrisk.theory.loss import Loss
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
    counts: Any = None,
    groups: Any = None,
    time: Any = None,
    unlabelled: str = "error",
    against: Any = None,
    realised_loss: Loss | None = None,
    taken: Any = None,
    propensity: Any = None,
) -> Summary:
    """Measure a policy on rows whose classes are known, and check that its limits held.

    Parameters
    ----------
    policy : Policy
        The rule is never changed. To change it too, evaluate `policy.with_prior(...)`.
    X : table, dict of columns or array
        The rows.
    y : array or str
        Each row's class or number, or the name of its column.
    sample_weight : array or str, optional
        How much each row counts, or the name of the column that says so.
    by : array or str, optional
        Adds the figures for each of these values.
    reweight : dict, optional
        Count the rows as these class shares. The default is the prior that the policy was given, if any.
    counts : array or str, optional
        How many independent cases each line stands for.
    groups : array, str or False, optional
        Which rows belong together, such as those of one patient. Intervals then resample whole groups. The default
        is the column that the policy was fitted with, if it is present, as for `time`. False: they are independent.
    time : array or str, optional
        Each row's date, timestamp or period number. It adds the figures of each period.
    unlabelled : "error", "skip" or "random"
        What to do with rows that have no label yet. Both "skip" and "random" leave them out of the loss. Under "skip"
        a limit must hold whatever their labels are; "random" says that labels are missing by pure chance.
    against : array, str or Policy, optional
        The rule in use today, to compare with: its logged actions, or another policy. A name that is no column's
        may be an action's, which then stands for every row.
    realised_loss : Loss, optional
        What each action really cost. It may read columns that are known only afterwards, and serves only to measure.
    taken : array or str, optional
        The action that each row got, where that changes its outcome. `against` is then the log's own rule by default.
    propensity : array or str, optional
        The chance that the log gave to that action. Without it, the chance is estimated from the features.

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
    rows = read_rows(checked_policy(policy).decider, X)
    roles = roles_for(
        policy,
        y=y,
        sample_weight=sample_weight,
        counts=counts,
        groups=groups,
        time=time,
        against=against,
        by=by,
        unlabelled=unlabelled,
        realised_loss=realised_loss,
        taken=taken,
        propensity=propensity,
    )
    return evaluate_batches(policy, lambda: [rows], roles, reweight)


def evaluate_batches(
    policy: Policy, read: Callable[[], Iterable[Rows]], roles: Roles, reweight: Mapping[Any, float] | None = None
) -> Summary:
    """`evaluate`, on one batch at a time. Under a quota, each batch must hold whole periods."""
    if roles.y is None:
        raise InputError("Evaluating needs labels. Give each row's class, or the name of their column, as y.")

    def one_pass(roles: Roles) -> Accumulator:
        return accumulate(policy, read(), roles, finds_copies=True)

    return evaluate_passes(policy, one_pass, roles, figures_prior(policy, reweight))


def evaluate_passes(
    policy: Policy, one_pass: Callable[[Roles], Accumulator], roles: Roles, prior: Floats | None
) -> Summary:
    """It takes a second pass where the first shows that the latest periods are immature."""
    accumulator = one_pass(roles)
    if roles.unlabelled != "skip" or (immature := Immature(accumulator.timeline)).start is None:
        return evaluate_accumulated(policy, accumulator, prior)
    return immature.described(evaluate_accumulated(policy, one_pass(replace(roles, before=immature.start)), prior))


def figures_prior(policy: Policy, reweight: Mapping[Any, float] | None) -> Floats | None:
    """The class shares that the rows are to count as, if not their own."""
    if reweight is not None:
        policy.decider.refuse_forecasts("Reweighting", f"Give each row a weight with {option('sample_weight')}.")
        return prior_vector(reweight, policy.classes, "the reweighting")
    if policy.summary.prior_given and policy.summary.prior is not None:
        return np.array([policy.summary.prior[label] for label in policy.classes])
    return None


def accumulate(
    policy: Policy,
    batches: Iterable[Rows],
    roles: Roles,
    seed: int = 0,
    watch: Watch | None = None,
    finds_copies: bool = False,
) -> Accumulator:
    """The one pass over the rows, for `evaluate` and, with a `watch`, for `monitor`.

    With `finds_copies`, copies are sought within each batch, if the first has any.
    """
    decider, accumulator = policy.decider, Accumulator(policy.summary, seed, None, watch, roles.unlabelled)
    realised, fitted_on = roles.realised_for(decider.loss), policy.summary.aggregates.fingerprint
    seen, passed, check = 0, 0, InputCheck(decider)
    for batch in filter(len, batches):
        rows = decider.evidence.completed(read_rows(decider, batch))
        roles = usable_in(policy, roles, rows, accumulator.timeline)
        cases, skipped = roles.read(rows, decider.loss)
        require_taken(decider, cases)
        is_sought = finds_copies and roles.groups is None and roles.counts is None
        copies = _copies(decider, cases) if is_sought else None
        if finds_copies := copies is not None or accumulator.copies > 0:
            codes = np.arange(len(cases)) if copies is None else copies
            accumulator.copies += len(cases) - len(np.unique(codes))
            cases = replace(cases, groups=passed + codes)
            skipped = replace(skipped, groups=passed + len(cases) + np.arange(len(skipped)))
            passed += len(rows)
        if decider.quotas:
            originals = None
            if copies is not None:
                originals = originals_of(rows, decider.columns, [cases.take(firsts_of(copies))])
            cases, skipped = with_quotas_enforced(accumulator, decider, rows, (cases, skipped), originals)
        cases, skipped = cases.before(roles.before), skipped.before(roles.before)
        cases = cases if roles.y is None else with_live_chances(decider, cases, roles.drivers)
        if watch is None and not decider.tests:
            accumulator.experiment.add(cases, decider.columns, decider.loss, roles.is_against_log(rows), seed)
        accumulator.unlabelled.add(decider, skipped)
        accumulator.timeline.add_unlabelled(skipped)
        if fitted_on is not None and roles.y is not None and (seen := seen + len(cases)) <= fitted_on.rows:
            accumulator.digest += digest(fitted_on.columns, cases)
        elif len(cases):
            # More rows than were fitted on are other rows, and need no hashing.
            accumulator.digest += 1
        _add_cases(accumulator, decider, cases, realised)
        if accumulator.takes_every_row:
            _add_cases(accumulator, decider, skipped, None)
        check.add(rows)
    with held_warnings() as accumulator.input_warnings:
        check.warn()
    return accumulator


def evaluate_accumulated(policy: Policy, accumulator: Accumulator, prior: Floats | None) -> Summary:
    """The summary of a finished accumulator. Its warnings are issued."""
    problem = without_figures(policy.summary).replace(prior_given=prior is not None, profile=None)
    problem = problem.replace(warnings=tuple(accumulator.input_warnings))
    if policy.summary.observations:
        problem = problem.replace(observations=policy.summary.observations, test_cost=policy.summary.test_cost)
    summary = summarise(problem, accumulator, "held-out", prior=prior, fitted_rows=policy.summary.rows)
    summary = accumulator.unlabelled.described(summary, accumulator.totals, accumulator.totals.rows)
    summary = accumulator.experiment.described(with_peaks(summary, accumulator.quota_peaks))
    if accumulator.copies:
        quota = ", and exact ones use up no quota" if policy.decider.quotas else ""
        summary = summary.with_notes(
            f"{accumulator.copies:,} rows are copies of others. They add no certainty to intervals and verdicts"
            f"{quota}. If they are separate cases, give {INDEPENDENT}."
        )
    if accumulator.timeline.passed_over:
        summary = summary.with_notes(accumulator.timeline.passed_over)
    if (fitted_on := policy.summary.aggregates.fingerprint) and fitted_on.digest == accumulator.digest % 2**48:
        words = "These are the rows that the policy was fitted on, so the figures may flatter it."
        summary = summary.with_notes(Message(words, "flattery"))
    warn(*summary.warnings)
    return summary


def _copies(decider: Decider, cases: Cases) -> Ints | None:
    if decider.tests:
        return None
    columns, are_scores = decider.evidence.columns, isinstance(decider.evidence, ScoreColumns | AnswerColumns)
    return copies_of(cases, (), columns) if are_scores else copies_of(cases, columns)


def _add_cases(accumulator: Accumulator, decider: Decider, cases: Cases, realised_loss: Loss | None) -> None:
    def decided(some: Cases, start: int, stop: int) -> list[Block]:
        return list(accumulator.blocks(DecidedBatch.of(decider, some.take(slice(start, stop)), realised_loss)))

    if cases.counts is not None and len(cases):
        cases = spread_out(cases)
    # Scoring runs on every core, a few blocks at a time so that memory stays bounded.
    at_once = _BLOCKS_AT_ONCE * decider.block_size
    for first in range(0, len(cases), at_once):
        some = cases.take(slice(first, first + at_once))
        for block in chain.from_iterable(map_blocks(partial(decided, some), len(some), decider.block_size)):
            accumulator.add_block(block)
