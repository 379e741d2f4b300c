"""The ways of finding a rule on rows and measuring it: without labels, across splits, and with a guarantee."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from minrisk.assess.decided_batch import DecidedBatch
from minrisk.basics.arrays import Ints
from minrisk.basics.errors import InfeasibleError, InputError, held_warnings
from minrisk.basics.messages import option
from minrisk.data.splits import Split, measuring, scored_alike
from minrisk.decision.belief import Belief
from minrisk.decision.decider import Decider
from minrisk.decision.forecast_belief import ForecastBelief
from minrisk.decision.scored import Scored
from minrisk.evidence.numbers.given import Forecast, given_forecast
from minrisk.evidence.scores import Scores
from minrisk.learn.assemble import decider_of
from minrisk.learn.crossfit import CrossFit
from minrisk.learn.forecasting import belief_of, cross_forecasted, for_shares, judged
from minrisk.learn.inputs import Task
from minrisk.learn.quotas import UnderQuotas
from minrisk.learn.score_rows import score_labelled, score_unlabelled
from minrisk.learn.unlabelled import held_with, joined, scored_unlabelled, unexplained
from minrisk.solver.dispatch import is_constant, takes_thresholds
from minrisk.solver.dual import plain_solution
from minrisk.solver.goal import Dual, Goal, Solution
from minrisk.solver.sample import Sample
from minrisk.summary.record import MeasuredOn
from minrisk.theory.posterior import posterior
from minrisk.theory.prior import weights_for_prior

# Beyond this, scoring the rows again would take longer than fitting to them did.
_MOST_ROWS_RESCORED = 50_000


@dataclass(frozen=True, eq=False)
class FittedRule:
    """A rule, with the batches that are to measure it."""

    fitted: CrossFit
    solution: Solution
    decider: Decider
    measured_on: MeasuredOn | None = None
    batches: Sequence[DecidedBatch] = ()
    notes: Sequence[str] = ()
    sample: Sample | None = None
    """The rows that the rule was found on."""
    figures: Mapping[str, Any] = field(default_factory=dict)
    """The summary's keys that only this way of finding a rule can give."""
    unlabelled: Sequence[DecidedBatch] = ()
    """The rows without a label that stand beside the `batches`. They count towards the limits."""
    goal: Goal | None = None
    """If the task's was changed, as by a price on a quota."""
    pasts: Sequence[tuple[Decider, Scored]] = ()
    """For a short rule: the full policy and the rows to learn it from; and then each batch's, where it has its own."""
    rivals: Sequence[Mapping[int | None, DecidedBatch]] = ()
    """Each batch of a short rule, as trees of other sizes decide it, and as the full policy (None) does."""
    earlier: Sequence[DecidedBatch] = ()
    """A backtest whose figures are not this rule's, and which only checks the guarantee."""


def without_labels(task: Task, model: Any, calibrate: str) -> FittedRule:
    if task.tests is not None:
        raise InputError(f"What a test is worth is learnt from labels. Give {option('y', ...)}.")
    if task.goal.confidence is not None:
        raise InputError(
            f"A guarantee is checked on labels, and there are none. Give {option('y', ...)}, or take the scores on "
            f"trust with {option('confidence', None)}."
        )
    if task.goal.states is not None:
        return _as_forecast(task, model)
    fitted, source_prior = score_unlabelled(task, model, calibrate)
    scored, prior = own_scores(task, fitted), source_prior if task.given_prior is None else task.given_prior
    # A capacity alone counts the rows as they come, unless another prior is asked for.
    counts_rows = (
        task.given_prior is None and task.goal.constraints and not any(one.is_error_limit for one in task.goal.limits)
    )
    if prior is not None and source_prior is not None and not counts_rows:
        scored = replace(scored, weights=weights_for_prior(posterior(scored.raw), source_prior, prior, scored.weights))
    belief = Belief(fitted.evidence, fitted.calibration, source_prior, prior).with_novelty(task.novel, scored)
    quotas = UnderQuotas.of(task, belief, scored)
    goal, solution = quotas.goal, quotas.aimed_rule(scored)
    decider = decider_of(belief, task.criterion, goal, solution, overflows_safely=quotas.overflows_safely)
    note = (
        "The policy decides under the trained prior. If deployment has other class shares, give them with "
        f"{option('prior')}."
    )
    notes = [note] if source_prior is not None and task.given_prior is None else []
    batches = [DecidedBatch(decider, scored)]
    return FittedRule(
        fitted,
        solution,
        decider,
        "model",
        batches,
        notes,
        belief.sample(scored, goal),
        goal=goal,
        pasts=[(decider, scored)],
    )


def _as_forecast(task: Task, model: Any) -> FittedRule:
    if not isinstance(model, Forecast):
        raise InputError(f"A forecast is learnt from the true values. Give {option('y', ...)}.")
    belief = belief_of(task, given_forecast(model, task.cases.rows), task.cases)
    scored = judged(task, belief, task.cases)
    quotas = UnderQuotas.of(task, belief, scored)
    goal, solution = quotas.goal, quotas.aimed_rule(scored)
    decider = decider_of(belief, task.criterion, goal, solution, overflows_safely=quotas.overflows_safely)
    fitted, sample = CrossFit(belief.evidence, belief.calibration), belief.sample(scored, goal)
    batches, pasts = [DecidedBatch(decider, scored)], [(decider, scored)]
    return FittedRule(fitted, solution, decider, "model", batches, sample=sample, goal=goal, pasts=pasts)


def across_splits(task: Task, model: Any, calibrate: str, splits: list[Split]) -> FittedRule:
    """Cross-validation or a backtest. Each split's calibration and rule are found without its test rows' labels."""
    goal = task.goal
    fitted, belief = learn_posteriors(task, task, model, calibrate, splits)
    is_unscored = fitted.scores is None and fitted.scored is None
    if is_unscored and goal.is_plain and task.leaves is None and len(task.cases) > _MOST_ROWS_RESCORED:
        note = f"With no folds and over {_MOST_ROWS_RESCORED:,} rows, nothing is measured. Run evaluate for figures."
        solution = plain_solution(goal, task.cases.shares)
        return FittedRule(fitted, solution, decider_of(belief, task.criterion, goal, solution), notes=[note])
    scored = own_scores(task, fitted)
    belief = belief.with_novelty(task.novel, scored)

    others = scored_unlabelled(task, unexplained(task), belief)

    def for_rule(cases: Scored, train: Ints, own: Belief = belief) -> Scored:
        some = cases if len(train) == len(cases) else cases.take(train)
        if (own_view := for_shares(task, own, some)) is not some:
            return own_view
        if cases.times is not None and not isinstance(model, Scores):
            alike = cases.take(scored_alike(cases, splits, train))
            some = alike if len(alike) and alike.shares.all() else some
        return joined(task, some, others and others.where(held_with(task, some)))

    whole = for_rule(scored, np.arange(len(scored)))
    quotas = UnderQuotas.of(task, belief, whole)
    goal, solution = quotas.goal, quotas.aimed_rule(whole)
    decider = decider_of(belief, task.criterion, goal, solution, overflows_safely=quotas.overflows_safely)
    found = FittedRule(
        fitted, solution, decider, sample=belief.sample(whole, goal), goal=goal, pasts=[(decider, whole)]
    )
    if others is not None:
        found = replace(found, unlabelled=[DecidedBatch(decider, others)])
    if not splits:
        return replace(found, measured_on="training", batches=[DecidedBatch(decider, scored)])
    is_backtest, batches, notes = scored.times is not None, [], []
    for number, (split, (raw, calibration)) in enumerate(zip(measuring(splits), fitted.by_fold, strict=True)):
        cases, own, rule = replace(scored, raw=raw), replace(belief, calibration=calibration), None
        if fitted.fold_beliefs:
            own = fitted.fold_beliefs[number]
        elif is_backtest:
            shares = cases.take(split.train).prior
            own = replace(own, source_prior=shares, prior=shares if task.given_prior is None else task.given_prior)
        # One action for every row has nothing to flatter it, and a fold's own rule would describe another policy.
        is_settled = not is_backtest and goal.is_firm.any() and is_constant(solution.outcome)
        if not is_settled and (task.novel is not None or not goal.is_plain or takes_thresholds(goal, own.ranks_only)):
            rest = for_rule(cases, split.train, own)
            own = own.with_novelty(task.novel, rest)
            # Even the starting point of a period's search must not come from later labels.
            rule = _fold_rule(replace(quotas, belief=own), rest, None if is_backtest else solution.start)
            if rule is None and is_backtest:
                notes = ["The backtest leaves out the periods that came before there were enough labels for a rule."]
                continue
            if rule is None:
                notes = [
                    "Some folds had too few rows for a rule of their own, so the figures may be a little optimistic."
                ]
        fold = decider_of(own, task.criterion, goal, rule or solution, overflows_safely=quotas.overflows_safely)
        batches.append(DecidedBatch(fold, cases.take(split.test)))
        if task.leaves is not None:
            past = for_rule(cases, split.train)
            if isinstance(own, ForecastBelief):
                past = judged(task, own, replace(task.cases, propensity=scored.propensity).take(split.train))
            elif fitted.fold_models:
                # The other folds' models learnt from this fold's labels, and would pass them on to its tree.
                fold = replace(fold, belief=replace(fold.belief, evidence=fitted.fold_models[number]))
                past = past.scored_by(fold.evidence, with_densities=False)
            found = replace(found, pasts=[*found.pasts, (fold, past)])
    if not is_backtest:
        return replace(found, measured_on="cross-validation", batches=batches, notes=notes)
    notes.append("Each period was decided by a fit to the labels known before it. The policy itself uses all the rows.")
    if batches and others is not None and others.times is not None and (first := batches[0].cases.times) is not None:
        later = others.where(others.times.values >= first.values.min())
        found = replace(found, unlabelled=[DecidedBatch(decider, later)] if len(later) else [])
    return replace(found, measured_on="backtest" if batches else None, batches=batches, notes=notes)


def _fold_rule(quotas: UnderQuotas, rest: Scored, start: Dual | None) -> Solution | None:
    """The rule that would have been found without one fold's labels, if the `rest` are enough for one."""
    if rest.labels is not None and not all(np.any(rest.labels == j) for j in range(rest.class_count)):
        return None
    try:
        with held_warnings():
            return quotas.aimed_rule(rest, start, is_final=False)
    except InfeasibleError:
        return None


def learn_posteriors(
    part: Task, whole: Task, model: Any, calibrate: str, splits: list[Split]
) -> tuple[CrossFit, Belief]:
    if part.goal.states is not None:
        return cross_forecasted(part, model, calibrate, splits)
    shares = whole.cases.shares
    fitted = part.fitted_once(splits, lambda: score_labelled(part, model, calibrate, splits, shares), *shares)
    prior = shares if whole.given_prior is None else whole.given_prior
    return fitted, Belief(fitted.evidence, fitted.calibration, part.cases.shares, prior)


def own_scores(task: Task, fitted: CrossFit) -> Scored:
    """Out of fold where there were folds."""
    if fitted.scored is not None:
        return fitted.scored
    if fitted.scores is None:
        return task.cases.scored_by(fitted.evidence, with_densities=False)
    return task.cases.viewed_as(Scored, raw=fitted.scores, log_likelihood=fitted.log_likelihood)
