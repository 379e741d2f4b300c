"""What is believed of an unknown, as some values and their chances."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from minrisk.basics.arrays import Floats, Ints

_FAR_WIDTHS = np.array([[0.1], [0.3], [1.0], [3.0], [15.0]])
_FAR_SHARES = np.array([[7e-3], [2e-3], [6e-4], [1e-4], [2e-5]])


@dataclass(frozen=True, eq=False)
class Predictive:
    """Each array is m × n, or m × 1 if every row has the same. A class's value is its position."""

    values: Floats
    """Ascending in each row's column."""
    chances: Floats

    def __len__(self) -> int:
        return max(self.values.shape[1], self.chances.shape[1])

    @classmethod
    def joined(cls, parts: Sequence["Predictive"]) -> "Predictive":
        """The rows of several. One with fewer values repeats its last, with no chance."""
        most = max(len(part.values) for part in parts)

        def filled(part: Predictive, array: Floats, mode: Literal["edge", "constant"]) -> Floats:
            return np.broadcast_to(np.pad(array, ((0, most - len(array)), (0, 0)), mode), (most, len(part)))

        values = np.hstack([filled(part, part.values, "edge") for part in parts])
        return cls(values, np.hstack([filled(part, part.chances, "constant") for part in parts]))

    def take(self, index: Ints | slice) -> "Predictive":
        return Predictive(*(part if part.shape[1] == 1 else part[:, index] for part in (self.values, self.chances)))

    def pooled(self, weights: Floats, slices: int) -> "Predictive":
        """One distribution for all the rows: the means of so many slices of equal chance."""
        values, chances = (part.ravel() for part in np.broadcast_arrays(self.values, self.chances * weights))
        order = np.argsort(values)
        below, totals = (np.append(0, np.cumsum(one[order])) / chances.sum() for one in (chances, chances * values))
        means = np.diff(np.interp(np.linspace(0, 1, slices + 1), below, totals)) * slices
        return Predictive(np.maximum.accumulate(means)[:, None], np.full((slices, 1), 1 / slices))

    def with_far_tails(self) -> "Predictive":
        """A hundredth of each end's chance moves far out, so that a price on an event still tells beyond the ends."""
        if len(self.values) == 1:
            return self
        first, last, chances = self.values[:1], self.values[-1:], self.chances.copy()
        below, above = first - _FAR_WIDTHS[::-1] * (last - first), last + _FAR_WIDTHS * (last - first)
        chances[[0, -1]] *= 1 - _FAR_SHARES.sum()
        return Predictive(
            np.vstack([np.where(first >= 0, np.maximum(below, 0), below), self.values, above]),
            np.vstack([_FAR_SHARES[::-1] * self.chances[0], chances, _FAR_SHARES * self.chances[-1]]),
        )

    def mean_of(self, results: Floats | float) -> Floats:
        """The expectation of something that was worked out at each of the `values`."""
        return np.einsum("mn,mn->n", *np.broadcast_arrays(results, self.chances))


def sure_of(values: Floats) -> Predictive:
    return Predictive(values[None], np.ones((1, 1)))
