"""The levels at which a distribution is held, and a sample's quantiles there, smoothed so that they show no row."""

import numpy as np

from minrisk.basics.arrays import Floats
from minrisk.basics.privacy import pools_of_enough

_TAIL = np.array([1, 2, 5, 10, 20, 35, 50, 75, 100, 150, 200, 250, 300, 350, 400, 450]) / 10_000
LEVELS = np.concatenate([_TAIL, np.arange(5, 96) / 100, 1 - _TAIL[::-1]])
"""Each stands for the slice of chance around it. The service levels that people ask for are among them."""


def edges_around(levels: Floats) -> Floats:
    return np.concatenate([[0.0], (levels[1:] + levels[:-1]) / 2, [1.0]])


EDGES = edges_around(LEVELS)
CHANCES = np.diff(EDGES)


def interpolation(known: Floats, wanted: Floats) -> Floats:
    """The matrix that takes values at `known` to the straight lines through them, carried on beyond the ends."""
    below = (known.searchsorted(wanted) - 1).clip(0, len(known) - 2)
    share = ((wanted - known[below]) / np.diff(known)[below])[:, None]
    unit = np.eye(len(known))
    return (1 - share) * unit[below] + share * unit[below + 1]


def smooth_quantiles(sample: Floats, weights: Floats) -> Floats:
    """The mean of each slice, from means of ten rows or more. Beyond the outermost of those, tails are exponential."""
    order = np.argsort(sample)
    sample, shares = sample[order], weights[order] / weights.sum()
    slices = EDGES[1:-1].searchsorted(np.cumsum(shares) - shares / 2)
    pool = pools_of_enough(np.bincount(slices))[slices]
    mass = np.bincount(pool, shares)
    means = np.bincount(pool, shares * sample) / mass
    if len(means) == 1:
        # A logistic distribution's mean absolute deviation is log 4.
        return means + shares @ np.abs(sample - means) / np.log(4) * _mean_logits(EDGES)
    mass = np.maximum(mass, 1e-9)
    known = _mean_logits(np.append(0.0, np.cumsum(mass)) / mass.sum())
    return np.maximum.accumulate(interpolation(known, _mean_logits(EDGES)) @ means)


def _mean_logits(edges: Floats) -> Floats:
    """Between each two edges. ∫ logit(u) du = u log u + (1 − u) log(1 − u)."""
    u = edges.clip(1e-15, 1 - 1e-15)
    return np.diff(u * np.log(u) + (1 - u) * np.log1p(-u)) / np.diff(edges)
