"""Affine and temperature calibration by maximum likelihood, with Newton's method."""

from typing import Literal

import numpy as np

from minrisk.basics.arrays import Bools, Floats, Ints
from minrisk.evidence.calibration.maps import Affine, floored

_FLOORS = (1e-12, 1e-8, 1e-5, 1e-3, 1e-2, 1e-1)
_RULED_OUT = -100.0
_MOST_STEPS = 100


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


class _Likelihood:
    """−Σ w log softmax(a·s + b)_label + ½ log(1 + a) + ½ Σ log(1 + b²/4), for scores s in units of their spread.

    The last two terms weigh less than one row. They keep a and b finite when the classes separate or one is absent.
    """

    def __init__(self, log_scores: Floats, labels: Ints, weights: Floats) -> None:
        scores = np.ascontiguousarray(log_scores.T)
        scores = scores - scores.max(axis=0)
        self._possible = scores > -1e100
        self._spread = _typical_margin(scores, self._possible & (scores < 0), weights)
        self._scores = np.where(self._possible, scores, 0.0) / self._spread
        self._own = self._scores[labels, np.arange(len(labels))]
        self._weights = weights
        self._class_weight = np.bincount(labels, weights, len(scores))
        self._mask = None if self._possible.all() else np.where(self._possible, 0.0, -np.inf)

    def maximum(self, biased: bool) -> tuple[float, float, Floats]:
        """The least cost, and its scale and biases."""
        c = len(self._scores)
        scales = {self._spread, 1.0, 1 / max(1.0, -float(self._own.min()))}
        starts = [np.concatenate([[scale], np.zeros(c)]) for scale in sorted(scales)]
        cost, proba, point = min(((*self._at(start), start) for start in starts), key=lambda tried: tried[0])
        least_scale = 1e-6 * min(scales)
        for _ in range(_MOST_STEPS):
            step, promised = self._newton_step(point, proba, biased, least_scale)
            if promised < 1e-9 + 1e-13 * cost:
                break
            for _ in range(40):
                new_cost, new_proba = self._at(point + step)
                if new_cost < cost:
                    break
                step /= 2
            else:
                break
            cost, proba, point = new_cost, new_proba, point + step
        return cost, float(point[0]) / self._spread, point[1:]

    def _at(self, point: Floats) -> tuple[float, Floats]:
        a, b = point[0], point[1:]
        odds = a * self._scores + b[:, None]
        if self._mask is not None:
            odds += self._mask
        top = odds.max(axis=0)
        odds -= top
        total = np.exp(odds, out=odds).sum(axis=0)
        odds /= total
        cost = self._weights @ (np.log(total) + top - a * self._own) - self._class_weight @ b
        return float(cost + 0.5 * np.log1p(a) + 0.5 * np.log1p(b**2 / 4).sum()), odds

    def _newton_step(self, point: Floats, proba: Floats, biased: bool, least_scale: float) -> tuple[Floats, float]:
        a, b = point[0], point[1:]
        expected = np.einsum("jn,jn->n", proba, self._scores)
        weighted, deviations = proba * self._weights, self._scores - expected
        pulls = weighted * deviations
        slope = float(self._weights @ (expected - self._own)) + 0.5 / (1 + a)
        curve = float(np.vdot(pulls, deviations))
        # For any change of scale, the best change of the biases is `free + change * tied`.
        free, tied, bias_slope = np.zeros((3, len(b)))
        cross = pulls.sum(axis=1)
        if biased:
            mass = weighted.sum(axis=1)
            bias_slope = mass - self._class_weight + b / (4 + b**2)
            # BLAS multiplies a matrix by its own transpose in half the time.
            rooted = np.multiply(proba, np.sqrt(self._weights), out=deviations)
            hessian = np.diag(mass * (1 + 1e-13) + 1 / (4 + b**2)) - rooted @ rooted.T
            free, tied = -np.linalg.solve(hessian, np.column_stack([bias_slope, cross])).T
        change = -(slope + cross @ free) / max(curve + cross @ tied, 1e-14 * curve, 1e-100)
        change = min(max(change, -0.9 * a, least_scale - a), 100 * a + 1)
        step = np.concatenate([[change], free + change * tied])
        return step, -float(slope * change + bias_slope @ step[1:])
