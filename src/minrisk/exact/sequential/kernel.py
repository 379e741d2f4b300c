"""Two classes: how a result moves the log likelihood ratio along an even grid."""

from typing import Any

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.theory.posterior import safe_log


def ratios_of(masses: Floats) -> Floats:
    """log P(result|second) / P(result|first)."""
    return safe_log(masses[:, 1]) - safe_log(masses[:, 0])


def binned(masses: Floats, spacing: float, first: int, count: int, *, sharpen: bool = False) -> Floats:
    """Results shared between their two neighbours among the ratios (first + i) × spacing; 2 × count.

    Sharing alike under both classes adds noise, so a policy on the bins could really be followed, and bounds the least
    regret from above. `sharpen` gives each bin exactly its own ratio, which tells more, and so bounds it from below.
    The two end bins take all that lies beyond them.
    """
    place = (ratios_of(masses) / spacing - first).clip(0, count - 1)
    below = np.minimum(place.astype(np.intp), count - 2)
    upper = np.tile(place - below, (2, 1))
    if sharpen:
        upper[0] = np.expm1(upper[0] * spacing) / np.expm1(spacing)
        upper[1] = upper[0] * np.exp((1 - upper[1]) * spacing)
    shares = zip(masses.T * (1 - upper), masses.T * upper, strict=True)
    return np.array([np.bincount(below, low, count) + np.bincount(below + 1, high, count) for low, high in shares])


class Kernel:
    """The chance, under each class, of each move along a grid of `size` points. Masses are 2 × size."""

    def __init__(self, masses: Floats, spacing: float, size: int, *, sharpen: bool = False) -> None:
        self._size = size
        self._chances = binned(masses, spacing, -size - 1, 2 * size + 3, sharpen=sharpen)
        self.below = np.cumsum(self._chances, axis=1)[:, size:0:-1]
        """From each point, the chance of leaving the grid at its lower end."""
        self.above = np.cumsum(self._chances[:, ::-1], axis=1)[:, 1 : size + 1]
        self.moves = np.flatnonzero(self._chances.any(axis=0))
        self._spectrum = np.fft.rfft(np.roll(self._chances[:, 1:-2] * (np.arange(2 * size) > 0), size, axis=1))

    def expected(self, values: Floats) -> Floats:
        """From each point and under each class, the mean of `values` at the next point, counting 0 off the grid."""
        return np.fft.irfft(self._spectrum.conj() * np.fft.rfft(values, 2 * self._size))[:, : self._size]

    def moved(self, masses: Floats) -> Floats:
        """The masses that are still on the grid after the result."""
        return np.fft.irfft(self._spectrum * np.fft.rfft(masses, 2 * self._size))[:, : self._size]

    def among(self, points: Ints, weights: Floats) -> Any:
        """Sparse, points × points: the chance of each move from and to `points`, the classes mixed by `weights`."""
        from scipy.sparse import csr_array

        place = np.full(3 * self._size + 3, -1)
        place[self._size + 1 + points] = np.arange(len(points))
        targets = place[points[:, None] + self.moves]
        chances, kept = weights.T @ self._chances[:, self.moves], targets >= 0
        starts = np.append(0, np.cumsum(kept.sum(axis=1)))
        return csr_array((chances[kept], targets[kept], starts), shape=(len(points),) * 2)
