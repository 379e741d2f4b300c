"""The ways of finding a rule on rows and measuring it: without labels, across splits, and with a guarantee."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from minrisk.assess.decided_batch import DecidedBatch
from minrisk.basics.arrays import Ints
from minrisk.basics.errors import InfeasibleError, InputError, held_warnings
from minrisk.basics.messages import option
from minrisk.data.cases import Cases
from minrisk.data.splits import Split, scored_alike
from minrisk.decision.belief import Belief
from minrisk.decision.decider import Decider
from minrisk.decision.forecast_belief import ForecastBelief
from minrisk.decision.scored import Scored
from minrisk.evidence.scores import Scores
from minrisk.learn.assemble import decider_of
from minrisk.learn.forecasting import cross_forecasted, for_shares, judged
from minrisk.learn.inputs import Task
from minrisk.learn.learnt import Learnt
from minrisk.learn.quotas import UnderQuotas
from minrisk.learn.score_rows import learnt_from_labels, learnt_from_scores
from minrisk.learn.unlabelled import held_with, joined, scored_unlabelled, unexplained
from minrisk.solver.dispatch import is_constant, takes_thresholds
from minrisk.solver.dual import plain_solution
from minrisk.solver.goal import Dual, Goal, Solution
from minrisk.solver.sample import Sample
from minrisk.summary.record import MeasuredOn

# Beyond this, scoring the rows again would take longer than fitting to them did.
_MOST_ROWS_RESCORED = 50_000


@dataclass(frozen=True, eq=False)
class FittedRule:
    """A rule, with the batches that are to measure it."""

    learnt: Learnt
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


def without_labels(task: Task) -> FittedRule:
    if task.tests is not None:
        raise InputError(f"What a test is worth is learnt from labels. Give {option('y', ...)}.")
    if task.goal.confidence is not None:
        raise InputError(
            f"A guarantee is checked on labels, and there are none. Give {option('y', ...)}, or take the scores on "
            f"trust with {option('confidence', None)}."
        )
    return across_splits(task, [])


def across_splits(task: Task, splits: list[Split]) -> FittedRule:
    """Cross-validation or a backtest. Each split's calibration and rule are found without its test rows' labels."""
    goal, learnt = task.goal, learn_belief(task, splits, task.cases)
    belief, is_unscored = learnt.belief, not isinstance(learnt.cases, Scored)
    if is_unscored and goal.is_plain and task.leaves is None and len(task.cases) > _MOST_ROWS_RESCORED:
        note = f"With no folds and over {_MOST_ROWS_RESCORED:,} rows, nothing is measured. Run evaluate for figures."
        solution = plain_solution(goal, task.cases.shares)
        return FittedRule(learnt, solution, decider_of(belief, task.criterion, goal, solution), notes=[note])
    scored, others = learnt.scored, scored_unlabelled(task, unexplained(task), belief)

    def for_rule(cases: Scored, train: Ints, own: Belief = belief) -> Scored:
        some = cases if len(train) == len(cases) else cases.take(train)
        if (own_view := for_shares(task, own, some)) is not some:
            return own_view
        if splits and cases.times is not None and not isinstance(task.model, Scores):
            alike = cases.take(scored_alike(cases, splits, train))
            some = alike if len(alike) and alike.shares.all() else some
        return joined(task, some, others and others.where(held_with(task, some)))

    whole = for_rule(scored, np.arange(len(scored)))
    quotas = UnderQuotas.of(task, belief, whole)
    goal, solution = quotas.goal, quotas.aimed_rule(whole)
    decider, sample = quotas.decider(solution), belief.sample(whole, goal)
    found = FittedRule(learnt, solution, decider, sample=sample, goal=goal, pasts=[(decider, whole)])
    if others is not None:
        found = replace(found, unlabelled=[DecidedBatch(decider, others)])
    if not splits:
        measured_on: MeasuredOn = "model" if scored.labels is None else "training"
        return replace(found, measured_on=measured_on, batches=[DecidedBatch(decider, scored)])
    is_backtest, batches, notes = scored.times is not None, [], []
    for split, own, cases in learnt.folds:
        rule = None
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
        fold = replace(quotas, belief=own).decider(rule or solution)
        batches.append(DecidedBatch(fold, cases.take(split.test)))
        if task.leaves is not None:
            past = for_rule(cases, split.train)
            if isinstance(own, ForecastBelief):
                past = judged(task, own, replace(task.cases, propensity=scored.propensity).take(split.train))
            elif not isinstance(task.model, Scores):
                # The other folds' models learnt from this fold's labels, and would pass them on to its tree.
                past = past.scored_by(own.evidence, with_densities=False)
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


def learn_belief(task: Task, splits: list[Split], whole: Cases) -> Learnt:
    """`whole` are the task's cases, together with any that were held out."""
    if task.goal.states is not None:
        return cross_forecasted(task, splits)
    return learnt_from_scores(task) if whole.labels is None else learnt_from_labels(task, splits, whole.shares)
