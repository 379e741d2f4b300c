"""Finding a rule whose limits are guaranteed: which rows propose it, which prove it, and what that assumes."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace

import numpy as np

from minrisk.assess.decided_batch import DecidedBatch
from minrisk.basics.arrays import Floats
from minrisk.basics.errors import InfeasibleError, held_warnings, warn
from minrisk.data.splits import Split
from minrisk.data.times import shown_time
from minrisk.decision.belief import Belief
from minrisk.decision.scored import Scored
from minrisk.evidence.calibration.maps import Uncalibrated
from minrisk.evidence.scores import Scores
from minrisk.learn.forecasting import for_shares
from minrisk.learn.holdout import (
    FEWEST_EXPECTED,
    SHARE_BESIDE_CALIBRATION,
    certifying_split,
    first_share,
    is_by_class,
    share_needed,
)
from minrisk.learn.inputs import Task
from minrisk.learn.learnt import Learnt
from minrisk.learn.leaves import shortened
from minrisk.learn.procedures import FittedRule, learn_belief
from minrisk.learn.quotas import UnderQuotas
from minrisk.learn.sequential.fit import SequenceLearner
from minrisk.learn.sequential.population import WayFinder
from minrisk.learn.unlabelled import cannot_certify, held_with, joined, scored_by, scored_unlabelled, unexplained
from minrisk.solver.dispatch import find_certified_rule, is_constant, takes_thresholds
from minrisk.solver.goal import Solution
from minrisk.solver.guarantee.certify import refuse_unequal_weights
from minrisk.solver.guarantee.confidence import Certifier
from minrisk.solver.guarantee.path import free_margin
from minrisk.solver.sample import Sample
from minrisk.solver.trials import blended
from minrisk.summary.record import MeasuredOn
from minrisk.theory.posterior import posterior
from minrisk.theory.prior import weights_for_prior

_WORTH_REFITTING = 0.1
"""The least share of the rows for which the model is fitted again."""
_FEWEST_MEASURED = 0.25
"""A smaller share of the rows gives rough figures, so the folds of the others are measured too."""


def with_guarantee(task: Task, held: Split | None = None) -> FittedRule:
    cases, from_outside = task.cases, isinstance(task.model, Scores) and held is None
    refuse_unequal_weights(task.goal, task.training.labels, cases.weights)
    learnt, held = _learnt_to_certify(task) if held is None else (learn(task, held), held)
    belief, others = learnt.belief, scored_unlabelled(task, unexplained(task), learnt.belief)
    certifying = learnt.scored if held is None else scored_by(task, cases.take(held.test), belief)
    is_held = held_with(task, certifying)
    held_others, other_others = (others and others.where(side) for side in (is_held, ~is_held))
    proving, rest = joined(task, certifying, held_others), joined(task, learnt.scored, other_others)
    quotas = UnderQuotas.of(task, belief, rest)
    goal, under_quotas = quotas.goal, quotas.actions_on([proving, rest]) if quotas.can_hurt else None
    tuned_on = _to_tune_on(task, belief, proving, None if held is None else rest, from_outside)
    tuning = belief.sample(for_shares(task, belief, tuned_on), goal)
    certifier = Certifier(goal, belief.sample(proving, goal), _known_prior(task), under_quotas)
    lacks_labels = others is not None and any(one.limit.reads_classes for one in goal.certified.values())
    needs_class_shares = goal.mixes_classes and task.given_prior is not None
    if others is not None and (others.weights is not None or goal.states is not None or needs_class_shares):
        raise cannot_certify(task)
    try:
        if isinstance(learnt, WayFinder):
            solution, lookahead = learnt.certified(certifier, proving)
            goal = replace(goal, constraints=learnt.goal.constraints)
        else:
            with nullcontext() if task.leaves is None else held_warnings():
                solution, lookahead = find_certified_rule(tuning, certifier, task.seed), None
    except InfeasibleError as error:
        if lacks_labels:
            raise cannot_certify(task) from None
        if under_quotas is not None:
            raise InfeasibleError(f"{error.message.marked} That is with {goal.quotas[0].text} enforced.") from None
        raise
    if lacks_labels and is_constant(solution.outcome):
        raise cannot_certify(task)
    figures, notes = {}, [_assumptions(task, from_outside, under_quotas is not None)]
    if held is not None:
        notes.append(f"{len(certifying):,} of the {len(cases):,} rows were held out to certify it.")
    if (times := certifying.times) is not None and lookahead is None:
        # Many tuning rows are old, and were scored by earlier fits. Only the latest show what this policy does.
        tuning, latest, rule = certifier.sample, certifier.sample.under_labels(), solution.rule
        solution = replace(solution, outcome=blended([latest.outcome(part) for part in rule.parts], rule.shares))
    if times is not None:
        figures["certified_on"] = [shown_time(end(times.values.tolist()), times.are_dates) for end in (min, max)]
    if goal.randomize and not solution.rule.is_random:
        notes.append("The rule is deterministic: no random rule that the guarantee covers was better.")
    decider = replace(quotas, goal=goal).decider(solution, lookahead=lookahead)
    batches = [DecidedBatch(decider, certifying)]
    measured_on: MeasuredOn = "training" if held is None else "held-out"
    if learnt.folds and times is None and task.leaves is None and len(certifying) < _FEWEST_MEASURED * len(cases):
        measured_on, held_others = "cross-validation", others
        for split, fold, scored in learnt.folds:
            own = replace(decider, belief=replace(decider.belief, calibration=fold.calibration))
            batches.append(DecidedBatch(own, scored.take(split.test)))
    unlabelled = [DecidedBatch(decider, held_others)] if held_others else []
    sample = None if decider.tests else tuning
    found = FittedRule(learnt, solution, decider, measured_on, batches, notes, sample, figures, unlabelled, goal)

    def certified(sample_of: Callable[[Scored], Sample]) -> Solution:
        return find_certified_rule(sample_of(rest), Certifier(goal, sample_of(proving), _known_prior(task)), task.seed)

    return found if task.leaves is None else shortened(task, replace(found, pasts=[(decider, rest)]), certified)


def learn(task: Task, held: Split | None) -> Learnt:
    """From the rows that are not `held` out. With None, all the rows certify, and nothing may be fitted to them."""
    rest = task if held is None else task.on(held.train)
    if task.tests is not None:
        return SequenceLearner(replace(rest, given_prior=task.prior_or(task.cases.shares))).whole()
    return learn_belief(rest, [] if held is None else task.splitter(rest.cases), task.cases)


def smaller_share(task: Task, learnt: Learnt, held: Split, share: float) -> float | None:
    """If a smaller share of the rows had better certify. No held-out label has a say, so the guarantee stands."""
    goal, needed = task.goal, share
    if goal.explore and (barred := learnt.scored.losses.barred) is not None and barred.any():
        # The margin would take the model's word for untried actions, and the proof does not.
        return None
    if learnt.is_out_of_fold and not (len(unexplained(task)) and any(one.reads_classes for one in goal.limits)):
        needed = share_needed(task, held, free_margin(goal, learnt.belief.sample(learnt.scored, goal)))
    # With two classes and two actions, any calibration leads to the same few thresholds.
    if not isinstance(learnt.belief.calibration, Uncalibrated) and (goal.correct.size > 4 or goal.loss.columns):
        needed = min(needed, SHARE_BESIDE_CALIBRATION)
    if goal.loss.classes and not is_by_class(task):
        needed = max(needed, FEWEST_EXPECTED / task.cases.independent_draws.min())
    return needed if needed < share - _WORTH_REFITTING else None


def _learnt_to_certify(task: Task) -> tuple[Learnt, Split | None]:
    if _all_may_certify(task):
        return learn(task, None), None
    share = first_share(task)
    while True:
        held = certifying_split(task, share)
        with held_warnings() as warnings:
            learnt = learn(task, held)
        if (smaller := smaller_share(task, learnt, held, share)) is None:
            break
        share = smaller
    warn(*warnings)
    return learnt, held


def _all_may_certify(task: Task) -> bool:
    """Whether the rules come in an order that no label has a say in."""
    goal, cases, model = task.goal, task.cases, task.model
    if not isinstance(model, Scores) or task.novel is not None or cases.times is not None or len(unexplained(task)):
        return False
    if task.tests is not None or task.leaves is not None or goal.quotas:
        return False
    if cases.groups is None and takes_thresholds(goal, False):
        return True
    # One limit's rules are nested. Several would each be tuned to the luck of these very rows.
    is_as_given = task.calibrate == "none" and model.scale in ("proba", "logit") and cases.weights is None
    return is_as_given and len(goal.certified) == 1 and (model.trained_prior is None or task.given_prior is not None)


def _to_tune_on(task: Task, belief: Belief, proving: Scored, rest: Scored | None, from_outside: bool) -> Scored:
    """The certifying rows' scores, without their labels, fill in between the few rows that checked outside scores."""
    unlabelled = replace(proving, labels=None)
    if rest is not None:
        return joined(task, rest, unlabelled) if from_outside and len(rest) < 0.9 * len(proving) else rest
    if (prior := task.given_prior) is None or belief.source_prior is None:
        return unlabelled
    return replace(unlabelled, weights=weights_for_prior(posterior(proving.raw), belief.source_prior, prior, None))


def _known_prior(task: Task) -> Floats | None:
    """The class shares to come, where the rows' own are not a sample of them."""
    if task.given_prior is not None:
        return task.given_prior
    weights = task.cases.weights
    return task.cases.shares if weights is not None and np.ptp(weights) else None


def _assumptions(task: Task, from_outside: bool, is_under_quotas: bool) -> str:
    words = "The guarantee is for new rows like those that certified it"
    if task.goal.mixes_classes and task.goal.states is None:
        words += ", with the same class shares" if _known_prior(task) is None else ", with the class shares as given"
    if is_under_quotas:
        words += ", and no more of them to a period"
    words += ", and for scores from a model that was not trained on these rows." if from_outside else "."
    if task.cases.groups is not None:
        words += " It is on the rate over rows, by a large-sample bound in which the groups are the independent draws."
    if len(unexplained(task)):
        words += " It holds whatever the missing labels are."
    return words
