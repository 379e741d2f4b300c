"""Finding a rule whose limits are guaranteed: which rows propose it, which prove it, and what that assumes."""

from dataclasses import replace
from typing import Any

import numpy as np

from minrisk.assess.decided_batch import DecidedBatch
from minrisk.basics.arrays import Floats
from minrisk.basics.messages import option
from minrisk.data.splits import Split, Splitter
from minrisk.evidence.scores import Scores
from minrisk.learn.assemble import decider_of
from minrisk.learn.holdout import certifying_split
from minrisk.learn.inputs import Task
from minrisk.learn.procedures import FittedRule, learn_posteriors, own_scores
from minrisk.solver.dispatch import find_certified_rule, takes_thresholds
from minrisk.solver.guarantee.certify import refuse_unequal_weights
from minrisk.solver.trials import blended
from minrisk.summary.record import MeasuredOn
from minrisk.theory.posterior import posterior
from minrisk.theory.prior import weights_for_prior

_MOST_ROWS_ON_TRUST = 20_000
"""With more, half of the rows certify nearly as well as all, and the other half can calibrate."""


def with_guarantee(task: Task, model: Any, calibrate: str, splitter: Splitter, held: Split | None) -> FittedRule:
    goal, cases = task.goal, task.cases
    assert cases.labels is not None
    refuse_unequal_weights(goal, cases.labels, cases.weights)
    from_outside = isinstance(model, Scores) and held is None
    all_may_certify = from_outside and task.novel is None and cases.times is None
    notes = [_assumptions(task, from_outside)]
    measured_on: MeasuredOn = "training"
    if all_may_certify and takes_thresholds(goal, False, cases.groups is not None):
        fitted, posteriors = learn_posteriors(task, task, model, calibrate, [])
        certifying = own_scores(task, fitted)
        tuning = posteriors.sample(certifying, goal)
    elif all_may_certify and _needs_no_labels_to_order(task, model, calibrate):
        fitted, posteriors = learn_posteriors(task, task, model, "none", [])
        certifying = own_scores(task, fitted)
        weights = None
        if (prior := task.given_prior) is not None and posteriors.source_prior is not None:
            weights = weights_for_prior(posterior(certifying.raw), posteriors.source_prior, prior, None)
        tuning = posteriors.sample(replace(certifying, labels=None, weights=weights), goal)
        notes.append(
            "Every row certifies it, so the probabilities were not calibrated. If they are far off, "
            f"{option('calibrate', 'affine')} may find a better rule, with half of the rows."
        )
    else:
        held = held or certifying_split(task)
        rest = task.on(held.train)
        fitted, posteriors = learn_posteriors(rest, task, model, calibrate, splitter(rest.cases))
        scored = own_scores(rest, fitted)
        posteriors = posteriors.with_novelty(task.novel, scored)
        certifying, measured_on = cases.take(held.test).scored_by(fitted.evidence, task.novel is not None), "held-out"
        tuning = posteriors.sample(scored, goal)
        which = f"{len(certifying):,}" if cases.times is None else f"The latest {len(certifying):,}"
        notes.append(f"{which} of the {len(cases):,} rows were held out to certify it, and nothing was refitted.")
    proving = posteriors.sample(certifying, goal)
    solution = find_certified_rule(goal, tuning, proving, task.seed, _known_prior(task))
    typical = tuning
    if cases.times is not None:
        # The tuning rows are old, and were scored by earlier fits. Only the latest show what this policy does.
        typical, latest, rule = proving, proving.under_labels(), solution.rule
        solution = replace(solution, outcome=blended([latest.outcome(part) for part in rule.parts], rule.shares))
    if goal.randomize and not solution.rule.is_random:
        notes.append("The rule is deterministic: no random rule that the guarantee covers was better.")
    decider = decider_of(posteriors, task.criterion, goal, solution)
    return FittedRule(fitted, solution, decider, measured_on, [DecidedBatch(decider, certifying)], notes, typical)


def _needs_no_labels_to_order(task: Task, model: Scores, calibrate: str) -> bool:
    """Whether probabilities alone can put the rules in order, which leaves every label to certify one.

    That holds for one limit, whose rules are nested. Several would each be tuned to the luck of these very rows.
    """
    if len(task.goal.certified) > 1 or model.scale not in ("proba", "logit") or task.cases.weights is not None:
        return False
    if model.trained_prior is not None and task.given_prior is None:
        return False
    return calibrate == "none" or (calibrate == "auto" and len(task.cases) <= _MOST_ROWS_ON_TRUST)


def _known_prior(task: Task) -> Floats | None:
    """The class shares to come, where the rows' own are not a sample of them."""
    if task.given_prior is not None:
        return task.given_prior
    weights = task.cases.weights
    return task.cases.shares if weights is not None and np.ptp(weights) else None


def _assumptions(task: Task, from_outside: bool) -> str:
    cases = task.cases
    mixes_classes = any(one.limit.label is None for one in task.goal.certified.values())
    if cases.groups is not None:
        words = (
            "The guarantee is on the mean, over groups, of each group's own rate: a group counts once, however many "
            "rows it has. It assumes that the certifying groups and future ones are independent draws from one "
            "distribution"
        )
    elif mixes_classes and _known_prior(task) is None:
        words = (
            "The guarantee assumes that the certifying rows and future ones are independent draws from one "
            "distribution, with the same class shares"
        )
    else:
        words = (
            "The guarantee assumes that each class's certifying rows and its future rows are independent draws from "
            "one distribution"
        )
        if mixes_classes:
            words += ", that the class shares will be as given"
    if cases.times is not None:
        words += "; so it lasts only while the rows stay like the latest ones"
    return words + (", and that the scores' model was not trained on these rows." if from_outside else ".")
