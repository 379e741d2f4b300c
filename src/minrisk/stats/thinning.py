"""A few weighted rows that stand for many."""

import numpy as np

from minrisk.basics.arrays import Floats, Ints


def thinned(strata: Ints, weights: Floats, order: Ints, most: int) -> tuple[Ints, Floats]:
    """The positions of about `most` rows, evenly spaced by weight in this `order`, and their new weights.

    Half of them are shared out evenly among the strata, so that a small one keeps its detail.
    """
    mass = np.bincount(strata, weights)
    chance = weights * (1 / mass.sum() + 1 / mass[strata] / np.count_nonzero(mass)) / 2
    points = np.searchsorted(np.cumsum(chance[order]), (np.arange(most) + 0.5) / most)
    kept, times = np.unique(order[np.minimum(points, len(order) - 1)], return_counts=True)
    return kept, times * weights[kept] / chance[kept] / most
