"""Fitting a model and its calibration so that every row is scored by a fit that has not seen it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.basics.blocks import block_rows, map_blocks
from minrisk.basics.progress import progress
from minrisk.basics.rows import Rows
from minrisk.evidence.base import Evidence, Training
from minrisk.evidence.calibrate import check_method, counting_rows, fit_calibration
from minrisk.evidence.calibration import Calibration, Uncalibrated
from minrisk.evidence.gaussian import Gaussian
from minrisk.evidence.models import Fitter, fitter_of
from minrisk.learn.screen import screened


@dataclass(frozen=True, eq=False)
class CrossFit:
    evidence: Evidence
    """Fitted on all the rows. It may read fewer columns than it was offered."""
    calibration: Calibration
    scores: Floats | None = None
    """n × c raw log scores, out of fold. None without folds."""
    by_fold: list[tuple[Floats, Calibration]] = field(default_factory=list)
    """For each fold, the n × c scores and the calibration that would have been chosen without its labels."""
    log_likelihood: Floats | None = None
    """n × c, out of fold, if densities were asked for."""
    comparison: list[tuple[str, float, bool]] = field(default_factory=list)
    """For 'auto': each candidate's name, its out-of-fold log loss, and whether it was chosen."""
    notes: list[str] = field(default_factory=list)


def cross_fit(
    model: str | Fitter, training: Training, folds: Sequence[Ints], calibrate: str, *, need_densities: bool = False
) -> CrossFit:
    """`folds` hold the positions of each fold's held-out rows, and partition the rows; or there are none."""
    check_method(calibrate)
    notes: list[str] = []
    if isinstance(model, str | Gaussian):
        training, notes = screened(replace(training, weights=counting_rows(training.weights)))
    fitter = fitter_of("naive-bayes" if model == "auto" else model)
    if not len(folds):
        evidence = fitter(training)
        if calibrate in ("auto", "none"):
            return CrossFit(evidence, Uncalibrated(), notes=notes)
        scores = in_blocks(evidence.log_scores, training.rows, evidence)
        notes.append("The calibration was fitted on the model's own training rows, so it may be overconfident.")
        return replace(cross_calibrate(evidence, scores, training, folds, calibrate), scores=None, notes=notes)
    scores = np.empty((training.class_count, len(training.labels))).T
    densities = np.empty_like(scores) if need_densities else None
    with progress("Fitting", len(folds) + 1) as advance:
        evidence = fitter(training)
        advance(1)
        for fold in folds:
            fitted, held_out = fitter(training.take(outside(fold, len(scores)))), training.rows.take(fold)
            scores[fold] = in_blocks(fitted.log_scores, held_out, fitted)
            if densities is not None:
                densities[fold] = in_blocks(fitted.log_likelihood, held_out, fitted)
            advance(1)
    return replace(cross_calibrate(evidence, scores, training, folds, calibrate), log_likelihood=densities, notes=notes)


def cross_calibrate(
    evidence: Evidence, scores: Floats, training: Training, folds: Sequence[Ints], calibrate: str
) -> CrossFit:
    """Calibrate `scores`, which `evidence` or its like gave to rows it had not seen: once per fold, and once on all."""
    check_method(calibrate)
    if calibrate == "none":
        return CrossFit(evidence, Uncalibrated(), scores, [(scores, Uncalibrated()) for _ in folds])

    def fitted_on(rows: Ints | slice) -> Calibration:
        weights = None if training.weights is None else training.weights[rows]
        return fit_calibration(calibrate, scores[rows], training.labels[rows], weights, training.seed)

    by_fold = [(scores, fitted_on(outside(fold, len(scores)))) for fold in folds]
    return CrossFit(evidence, fitted_on(slice(None)), scores, by_fold)


def outside(fold: Ints, rows: int) -> Ints:
    return np.delete(np.arange(rows), fold)


def in_blocks(score: Callable[[Rows], Floats], rows: Rows, evidence: Evidence) -> Floats:
    size = block_rows(len(evidence.columns) + evidence.class_count)
    return np.concatenate(map_blocks(lambda start, stop: score(rows.block(start, stop)), len(rows), size))
