"""Fitting a calibration to labelled scores, and choosing whether one is needed."""

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.basics.errors import InputError
from minrisk.data.cases import Cases
from minrisk.data.names import suggestion
from minrisk.evidence.calibration.affine import fit_affine
from minrisk.evidence.calibration.isotonic import fit_isotonic
from minrisk.evidence.calibration.maps import Affine, Calibration, Uncalibrated
from minrisk.evidence.thinning import capped_by_class, counting_rows
from minrisk.theory.posterior import log_posterior

METHODS = ("auto", "none", "affine", "temperature", "isotonic")

FLAT = 1e-9
"""A scale that keeps the order of the scores, and nothing else of them."""

_MARGIN = 3.0
"""The log-likelihood that calibrating must gain beyond its parameters' worth. Chance does so about once in 100."""
_LUCK_OF_GROUPS = 1.5
"""The same, for scores against none. Chance does so about once in 25."""


def check_method(method: str) -> None:
    if method not in METHODS:
        raise InputError(f"Unknown calibration {method!r}. {suggestion(method, METHODS)}")


def fit_calibration(method: str, log_scores: Floats, cases: Cases, rows: Ints | slice, seed: int) -> Calibration:
    """Fit on those `rows` of the scores and the cases. The scores come from models that had not seen their rows."""
    labels, c = cases.known_labels[rows], cases.class_count
    if method == "none" or not len(labels):
        return Uncalibrated()
    weights = None if cases.weights is None else counting_rows(cases.weights[rows])
    kept, weights = capped_by_class(labels, weights, min(max(1_000_000 // c**2, 100), 100_000), seed)
    log_scores, labels = np.asfortranarray(log_scores[rows][kept]), labels[kept]
    groups = None if cases.groups is None else cases.groups[rows][kept]
    if method == "isotonic":
        return fit_isotonic(log_scores, labels, weights)
    if method == "auto":
        best, rarer = _best(log_scores, labels, weights, groups), np.sort(np.bincount(labels, minlength=2))[-2]
        # In a backtest, that fits to a few early cases had no skill says little of a later fit.
        says_little = rarer < 10 or (rarer < 100 and getattr(best, "scale", 1.0) < 0.1)
        return Uncalibrated() if cases.times is not None and says_little else best
    return fit_affine("affine" if method == "affine" else "temperature", log_scores, labels, weights)


def log_losses(log_scores: Floats, labels: Ints) -> Floats:
    """−log P(label|x), for each row."""
    shifted = log_scores - log_scores.max(axis=1, keepdims=True)
    own = shifted[np.arange(len(labels)), labels]
    return np.asarray(np.log(np.exp(shifted, out=shifted).sum(axis=1)) - own)


def design_effect(log_scores: Floats, labels: Ints, weights: Floats, groups: Ints | None) -> float:
    """How many rows tell as much as one independent row would, given that a group's rows err together."""
    if groups is None:
        return 1.0
    residuals = (np.exp(log_posterior(log_scores)) - (labels[:, None] == np.arange(log_scores.shape[1]))).T * weights
    group = np.unique(groups, return_inverse=True)[1]
    together = sum(float((np.bincount(group, residual) ** 2).sum()) for residual in residuals)
    return max(together / max(float((residuals**2).sum()), 1e-300), 1.0)


def _best(log_scores: Floats, labels: Ints, weights: Floats, groups: Ints | None) -> Calibration:
    """Akaike's criterion: the least log loss, after charging each map for its parameters."""
    c = log_scores.shape[1]
    charged: list[tuple[Calibration, float]] = [(Uncalibrated(), 0.0)]
    affine = fit_affine("affine", log_scores, labels, weights)
    for fitted, parameters in ((fit_affine("temperature", log_scores, labels, weights), 1), (affine, c)):
        charged.append((fitted, _MARGIN + (parameters + 1 if fitted.floor else parameters)))
    if c == 2:
        isotonic = fit_isotonic(log_scores, labels, weights)
        # A pool chooses its edges as well as its level.
        charged.append((isotonic, 2 * _MARGIN + 1.5 * len(isotonic.curves[0].knots)))
    # Takeuchi's correction: heavy rows make a chance gain larger, in proportion to their weight.
    noise = weights * (np.expm1(-log_losses(affine.apply(log_scores), labels)) ** 2 + 1e-12)
    unit = float(weights @ noise / noise.sum()) * design_effect(affine.apply(log_scores), labels, weights, groups)
    with np.errstate(over="ignore"):
        losses = np.array([weights @ log_losses(one.apply(log_scores), labels) for one, _ in charged])
    best = int(np.argmin(losses + unit * np.array([charge for _, charge in charged])))
    if groups is None:
        return charged[best][0]
    # A few groups can show a pattern by luck, so the scores must also beat the class shares alone.
    shares = np.bincount(labels, weights, c) + unit
    flat = Affine(scale=FLAT, bias=np.log(shares / shares.sum()))
    by_shares, at_best = (weights @ log_losses(one.apply(log_scores), labels) for one in (flat, affine))
    if at_best > by_shares - _LUCK_OF_GROUPS * unit:
        return flat
    return charged[best][0] if losses[best] < by_shares else affine
