"""From a task's cases to calibrated scores: by fitting a model, or by reading another model's columns."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.basics.errors import InputError, warn
from minrisk.basics.messages import option
from minrisk.data.names import Label
from minrisk.data.splits import Split, measuring
from minrisk.evidence.base import Training
from minrisk.evidence.calibration.maps import Uncalibrated
from minrisk.evidence.calibration.select import check_method
from minrisk.evidence.models.registry import has_densities
from minrisk.evidence.scores import Scores
from minrisk.learn.crossfit import CrossFit, calibration_on, cross_calibrate, cross_fit
from minrisk.learn.inputs import Task
from minrisk.theory.posterior import log_posterior
from minrisk.theory.prior import prior_shift, prior_vector


def score_labelled(task: Task, model: Any, calibrate: str, splits: list[Split], all_shares: Floats) -> CrossFit:
    """The calibrated scores are posteriors under the cases' own shares. `all_shares` count held-out rows too."""
    cases, classes = task.cases, task.goal.loss.classes
    training = cases.viewed_as(Training, features=task.features, seed=task.seed)
    if not isinstance(model, Scores):
        if task.novel is not None and not (has_densities(model) and splits):
            raise _novel_needs(
                f"cross-validation: leave out {option('folds', 0)}" if has_densities(model) else _DENSITIES
            )
        return cross_fit(model, training, splits, calibrate, need_densities=task.novel is not None)
    check_method(calibrate)
    if model.scale == "score" and calibrate in ("auto", "none"):
        # A score of unknown scale is no probability until it is calibrated. Its thresholds are set on the raw values.
        calibrate = "isotonic"
    trained = _trained_prior(task, model)

    def offset(own: Floats, whole: Floats) -> Floats:
        """What moves the scores to posteriors under `own`. They are taken to be made under `whole` unless stated."""
        if model.scale == "loglik":
            return np.log(own)
        return (
            np.zeros(len(classes))
            if model.scale == "score"
            else prior_shift(whole if trained is None else trained, own)
        )

    read = _read(task, model, offset(cases.shares, all_shares))
    assert read.scores is not None
    _warn_if_backwards(read.scores, training.labels, classes)
    fitted = cross_calibrate(read.evidence, read.scores, training, [] if cases.times else splits, calibrate)
    if cases.times is not None and splits:
        # Each period knows only the class shares of its own past.
        given = _read(task, model, np.zeros(len(classes))).scores
        assert given is not None
        for split in measuring(splits):
            shares = cases.take(split.train).prior
            scores = given + offset(shares, shares)
            fitted.by_fold.append((scores, calibration_on(calibrate, scores, training, split.train)))
    return replace(fitted, log_likelihood=read.log_likelihood)


def score_unlabelled(task: Task, model: Scores, calibrate: str) -> tuple[CrossFit, Floats | None]:
    """The scores as they are, and the prior that they were made under, if that is known."""
    check_method(calibrate)
    if model.scale == "score" or calibrate not in ("auto", "none"):
        what = "A score of unknown scale" if model.scale == "score" else "Calibration"
        raise InputError(f"{what} needs labels. Give {option('y', ...)}.")
    if model.scale == "loglik":
        if task.given_prior is None:
            raise InputError(
                f"Log-likelihoods need priors. Give {option('prior', ...)}, or labels with {option('y', ...)}."
            )
        return _read(task, model, np.log(task.given_prior)), task.given_prior
    trained = _trained_prior(task, model)
    if trained is None and task.given_prior is not None:
        raise InputError(
            "A prior moves the scores from the prior that they were made under, which is unknown here. Give "
            f"{option('trained_prior', ...)}, or labels with {option('y', ...)}."
        )
    return _read(task, model, np.zeros(len(task.goal.correct))), trained


def _read(task: Task, model: Scores, offset: Floats) -> CrossFit:
    rows = task.cases.rows
    evidence = model.bind(rows, task.goal.loss.classes, offset)
    if task.novel is not None and not evidence.has_densities:
        raise _novel_needs(_DENSITIES)
    densities = None if task.novel is None else evidence.in_blocks(evidence.log_likelihood, rows)
    scores = evidence.in_blocks(evidence.log_scores, rows)
    return CrossFit(evidence, Uncalibrated(), scores, log_likelihood=densities)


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


def _trained_prior(task: Task, model: Scores) -> Floats | None:
    given = model.trained_prior
    return None if given is None else prior_vector(given, task.goal.loss.classes, "the trained prior")


_DENSITIES = "class densities: use a model such as 'gaussian', 'naive-bayes' or 'kernel', or a loglik column per class"


def _novel_needs(what: str) -> InputError:
    return InputError(f"Telling novel rows apart needs {what}.")
