"""Centred isotonic calibration: pool adjacent violators, then join the pools' centres."""

import numpy as np

from minrisk.basics.arrays import Bools, Floats, Ints
from minrisk.basics.privacy import blurred, pools_of_enough
from minrisk.evidence.calibration.maps import Curve, Isotonic
from minrisk.theory.posterior import log_odds, log_posterior

_TAIL = 0.5
"""How far the log-odds may move beyond the last pool, where no rows say more."""


def fit_isotonic(log_scores: Floats, labels: Ints, weights: Floats) -> Isotonic:
    if log_scores.shape[1] == 2:
        return Isotonic(curves=(_curve(log_odds(log_scores), labels == 1, weights),))
    columns = log_posterior(log_scores).T
    return Isotonic(curves=tuple(_curve(scores, labels == j, weights) for j, scores in enumerate(columns)))


def _curve(scores: Floats, hit: Bools, weights: Floats) -> Curve:
    scores = np.where(np.abs(scores) > 1e300, np.copysign(np.inf, scores), scores)
    distinct, group = np.unique(scores, return_inverse=True)
    hits, misses = (np.bincount(group, np.where(side, weights, 0.0)).astype(float) for side in (hit, ~hit))
    starts, odds = _pools(hits, misses, np.bincount(group))
    centres = _medians(distinct, hits + misses, starts)
    for i, own in enumerate(np.split(np.sort(scores), np.cumsum(np.bincount(group))[starts[1:] - 1])):
        if np.isfinite(centres[i]):
            centres[i] = blurred(own[np.isfinite(own)], centres[i : i + 1])[0]
    finite, seen = np.isfinite(centres), distinct[np.isfinite(distinct)]
    reach = float(np.subtract(*np.quantile(seen, [0.75, 0.25]))) / 4 if len(seen) > 1 else 1.0
    if finite.any():
        knots, values = centres[finite], odds[finite]
    else:
        knots, values = np.array([np.median(seen) if len(seen) else 0.0]), odds.mean(keepdims=True)
    # A pool of probabilities of exactly 0 or 1 is the curve's limit.
    below = _TAIL if centres[0] > -np.inf else max(values[0] - odds[0], 1e-6)
    above = _TAIL if centres[-1] < np.inf else max(odds[-1] - values[-1], 1e-6)
    return Curve(knots=knots, values=values, below=below, above=above, reach=max(reach, 1e-300))


def _pools(hits: Floats, misses: Floats, rows: Ints) -> tuple[Ints, Floats]:
    """Where each pool starts, and its log-odds, strictly increasing.

    The lowest pool gets half a hit and the highest half a miss, so that none is certain. Small pools are joined.
    """
    from scipy.optimize import isotonic_regression

    def pooled(hits: Floats, misses: Floats) -> tuple[Ints, Floats, Floats]:
        starts = isotonic_regression(hits / (hits + misses), weights=hits + misses).blocks[:-1]
        return starts, np.add.reduceat(hits, starts), np.add.reduceat(misses, starts)

    starts, hits, misses = pooled(hits, misses)
    joined = np.unique(pools_of_enough(np.add.reduceat(rows, starts)), return_index=True)[1]
    starts, hits, misses = starts[joined], np.add.reduceat(hits, joined), np.add.reduceat(misses, joined)
    hits[0] += 0.5
    misses[-1] += 0.5
    kept, hits, misses = pooled(hits, misses)
    odds = np.log(hits) - np.log(misses)
    rises = np.diff(odds, prepend=-np.inf) > 1e-9
    return starts[kept][rises], odds[rises]


def _medians(distinct: Floats, mass: Floats, starts: Ints) -> Floats:
    """Each pool's weighted median score. Unlike the mean, it is not carried off by one extreme score."""
    reached = np.cumsum(mass)
    ends = np.append(starts[1:], len(mass)) - 1
    halfway = (reached[starts] - mass[starts] + reached[ends]) / 2
    return distinct[np.clip(np.searchsorted(reached, halfway), starts, ends)]
