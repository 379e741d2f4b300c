"""Affine and temperature calibration by maximum likelihood, with Newton's method."""

from typing import Literal

import numpy as np

from minrisk.basics.arrays import Bools, Floats, Ints
from minrisk.evidence.calibration.log_loss import LogLoss
from minrisk.evidence.calibration.maps import Affine, floored

_FLOORS = (1e-12, 1e-8, 1e-5, 1e-3, 1e-2, 1e-1)
_RULED_OUT = -100.0
_ENOUGH_TO_HOLD = 20


def fit_affine(method: Literal["affine", "temperature"], log_scores: Floats, labels: Ints, weights: Floats) -> Affine:
    """The plain map, unless the scores all but rule out some row's own class: then the best floor is fitted too."""
    relative = log_scores - log_scores.max(axis=1, keepdims=True)
    worst = relative[np.arange(len(labels)), labels].min()
    floors = [0.0] if worst > -1e100 else []
    if worst < _RULED_OUT:
        floors += _FLOORS
    fits = []
    for floor in floors:
        scores = floored(log_scores, floor) if floor else relative
        cost, scale, bias = _Likelihood(scores, labels, weights).maximum(biased=method == "affine")
        # A floor is one more parameter, and has to earn its place.
        fits.append((cost + 1 if floor else cost, Affine(method=method, scale=scale, bias=bias, floor=floor)))
    return min(fits, key=lambda fit: fit[0])[1]


def _typical_margin(scores: Floats, counted: Bools, weights: Floats) -> float:
    """The weighted median distance below the best score."""
    if not counted.any():
        return 1.0
    uneven = np.broadcast_to(weights, scores.shape)[counted] if np.ptp(weights) else None
    return max(float(np.quantile(-scores[counted], 0.5, method="inverted_cdf", weights=uneven)), 1e-100)


class _Likelihood(LogLoss):
    """−Σ w log softmax(a·s + b)_label + ½ log(1 + a) + ½ Σ log(1 + b²/4), for scores s in units of their spread.

    The last two terms weigh less than one row. They keep a and b finite when the classes separate or one is absent.
    """

    def __init__(self, log_scores: Floats, labels: Ints, weights: Floats) -> None:
        scores = np.ascontiguousarray(log_scores.T)
        scores = scores - scores.max(axis=0)
        possible = scores > -1e100
        self._spread = _typical_margin(scores, possible & (scores < 0), weights)
        mask = None if possible.all() else np.where(possible, 0.0, -np.inf)
        super().__init__(np.where(possible, scores, 0.0)[None] / self._spread, labels, weights, mask)
        self._first_scales = sorted({self._spread, 1.0, 1 / max(1.0, -float(self.own.min()))})

    def maximum(self, biased: bool) -> tuple[float, float, Floats]:
        """The least cost, and its scale and biases."""
        starts = (np.append(scale, np.zeros(len(self.class_weight))) for scale in self._first_scales)
        cost, point = self.least(starts, 1e-9, biased)
        return cost, float(point[0]) / self._spread, point[1:]

    def penalty(self, a: Floats, b: Floats) -> tuple[float, Floats, Floats]:
        value = 0.5 * np.log1p(a[0]) + 0.5 * np.log1p(b**2 / 4).sum()
        curves = 1 / (4 + b**2)
        # That overstates the curvature, and so slows the last steps. Small biases alone can hold the level of all.
        if np.count_nonzero(np.abs(b) < 1) >= _ENOUGH_TO_HOLD:
            curves *= np.maximum((4 - b**2) / (4 + b**2), 0.1)
        return value, np.concatenate([0.5 / (1 + a), b / (4 + b**2)]), np.concatenate([[0.0], curves])

    def allowed(self, a: Floats, change: Floats) -> Floats:
        """The scale stays positive, so that calibration keeps the scores' order."""
        return change.clip(np.maximum(-0.9 * a, 1e-6 * self._first_scales[0] - a), 100 * a + 1)
