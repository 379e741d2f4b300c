"""From a task's cases to calibrated scores: by fitting a model, or by reading another model's columns."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.basics.errors import InputError, warn
from minrisk.basics.messages import option
from minrisk.data.names import Label
from minrisk.data.splits import Split, measuring
from minrisk.decision.belief import Belief
from minrisk.decision.scored import Scored
from minrisk.evidence.base import Evidence
from minrisk.evidence.calibration.maps import Uncalibrated
from minrisk.evidence.calibration.select import fit_calibration
from minrisk.evidence.models.registry import has_densities
from minrisk.evidence.scores import Scores
from minrisk.learn.crossfit import CrossFit, cross_fit
from minrisk.learn.inputs import Task
from minrisk.learn.learnt import Learnt
from minrisk.theory.posterior import log_posterior, posterior
from minrisk.theory.prior import prior_shift, prior_vector, weights_for_prior


def learnt_from_labels(task: Task, splits: list[Split], all_shares: Floats) -> Learnt:
    """`all_shares` count held-out rows too."""
    cases, fitted = task.cases, task.fitted_once(splits, lambda: score_labelled(task, splits, all_shares), *all_shares)
    belief = Belief(fitted.evidence, fitted.calibration, cases.shares, task.prior_or(all_shares))
    if fitted.scores is None:
        return Learnt(belief, cases, fitted.notes, fitted.candidates)
    scored = cases.viewed_as(Scored, raw=fitted.scores, log_likelihood=fitted.log_likelihood)
    belief, folds = belief.with_novelty(task.novel, scored), []
    for split, fold in zip(measuring(splits), fitted.folds, strict=True):
        own = replace(belief, evidence=fold.evidence, calibration=fold.calibration)
        if cases.times is not None:
            shares = cases.take(split.train).prior
            own = replace(own, source_prior=shares, prior=task.prior_or(shares))
        folds.append((split, own, cases.viewed_as(Scored, raw=fold.scores, log_likelihood=fitted.log_likelihood)))
    return Learnt(belief, scored, fitted.notes, fitted.candidates, folds, is_out_of_fold=True)


def score_labelled(task: Task, splits: list[Split], all_shares: Floats) -> CrossFit:
    """The calibrated scores are posteriors under the cases' own shares."""
    model, training, classes = task.model, task.training, task.goal.loss.classes
    if not isinstance(model, Scores):
        if task.novel is not None and not (has_densities(model) and splits):
            raise _novel_needs(
                f"cross-validation: leave out {option('folds', 0)}" if has_densities(model) else _DENSITIES
            )
        return cross_fit(model, training, splits, task.calibrate, need_densities=task.novel is not None)
    offset, method = offset_of(model, classes, task.cases.shares, all_shares), calibration_for(model, task.calibrate)
    (evidence, scored), folds = _read(task, offset), []
    _warn_if_backwards(scored.raw, training.labels, classes)
    for split in measuring(splits):
        scores = scored.raw
        if training.times is not None:
            # Each period knows only the class shares of its own past.
            shares = training.take(split.train).prior
            scores = scores + (offset_of(model, classes, shares, shares) - offset)
        folds.append(CrossFit(evidence, fit_calibration(method, scores, training, split.train, task.seed), scores))
    calibration = fit_calibration(method, scored.raw, training, slice(None), task.seed)
    return CrossFit(evidence, calibration, scored.raw, scored.log_likelihood, folds)


def offset_of(scores: Scores, classes: Sequence[Label], own: Floats, usual: Floats) -> Floats:
    """What moves the scores to posteriors under `own`. They are taken to be made under `usual` unless stated."""
    if scores.scale == "loglik":
        return np.log(own)
    if scores.scale == "score":
        return np.zeros(len(classes))
    trained = _trained_prior(scores, classes)
    return prior_shift(usual if trained is None else trained, own)


def calibration_for(scores: Scores, asked: str) -> str:
    """A score of unknown scale is no probability until it is calibrated. Its thresholds are set on the raw values."""
    return "isotonic" if scores.scale == "score" and asked in ("auto", "none") else asked


def learnt_from_scores(task: Task) -> Learnt:
    """With no labels, the scores are taken as they are, and the prior that they were made under may be unknown."""
    model, given, goal = task.model, task.given_prior, task.goal
    if model.scale == "score" or task.calibrate not in ("auto", "none"):
        what = "A score of unknown scale" if model.scale == "score" else "Calibration"
        raise InputError(f"{what} needs labels. Give {option('y', ...)}.")
    source, offset = _trained_prior(model, goal.loss.classes), np.zeros(len(goal.correct))
    if model.scale == "loglik":
        if given is None:
            raise InputError(
                f"Log-likelihoods need priors. Give {option('prior', ...)}, or labels with {option('y', ...)}."
            )
        source, offset = given, np.log(given)
    elif source is None and given is not None:
        raise InputError(
            "A prior moves the scores from the prior that they were made under, which is unknown here. Give "
            f"{option('trained_prior', ...)}, or labels with {option('y', ...)}."
        )
    (evidence, scored), prior = _read(task, offset), source if given is None else given
    # A capacity alone counts the rows as they come, unless another prior is asked for.
    counts_rows = given is None and goal.constraints and not any(one.is_error_limit for one in goal.limits)
    if prior is not None and source is not None and not counts_rows:
        scored = replace(scored, weights=weights_for_prior(posterior(scored.raw), source, prior, scored.weights))
    belief = Belief(evidence, Uncalibrated(), source, prior).with_novelty(task.novel, scored)
    note = (
        "The policy decides under the trained prior. If deployment has other class shares, give them with "
        f"{option('prior')}."
    )
    return Learnt(belief, scored, [note] if source is not None and given is None else [], is_out_of_fold=True)


def _read(task: Task, offset: Floats) -> tuple[Evidence, Scored]:
    evidence = task.model.bind(task.cases.rows, task.goal.loss.classes, offset)
    if task.novel is not None and not evidence.has_densities:
        raise _novel_needs(_DENSITIES)
    return evidence, task.cases.scored_by(evidence, with_densities=task.novel is not None)


def _warn_if_backwards(scores: Floats, labels: Ints, classes: Sequence[Label]) -> None:
    """A rank-sum test, on at most 20,000 rows: a class's own rows should not have its lowest scores."""
    rows = np.random.default_rng(0).choice(len(labels), min(len(labels), 20_000), replace=False)
    for j, own in enumerate(log_posterior(scores[rows]).T):
        members, ranked = own[labels[rows] == j], np.sort(own)
        if not 0 < len(members) < len(own):
            continue
        rank = np.mean(np.searchsorted(ranked, members, "left") + np.searchsorted(ranked, members, "right")) / 2
        if rank - len(own) / 2 < -3.5 * np.sqrt(len(own) * (len(own) - len(members)) / (12 * len(members))):
            warn(
                f"The scores run backwards: rows of class {str(classes[j])!r} score lower for that class than other "
                "rows do. Check that each column is given under the class that it speaks for."
            )
            return


def _trained_prior(scores: Scores, classes: Sequence[Label]) -> Floats | None:
    return None if scores.trained_prior is None else prior_vector(scores.trained_prior, classes, "the trained prior")


_DENSITIES = "class densities: use a model such as 'gaussian', 'naive-bayes' or 'kernel', or a loglik column per class"


def _novel_needs(what: str) -> InputError:
    return InputError(f"Telling novel rows apart needs {what}.")
