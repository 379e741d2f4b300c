"""What is believed of an unknown, as some values and their chances."""

from dataclasses import dataclass

import numpy as np

from minrisk.basics.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Predictive:
    """Each array is m × n, or m × 1 if every row has the same. A class's value is its position."""

    values: Floats
    """Ascending in each row's column."""
    chances: Floats

    def __len__(self) -> int:
        return max(self.values.shape[1], self.chances.shape[1])

    def take(self, index: Ints | slice) -> "Predictive":
        return Predictive(*(part if part.shape[1] == 1 else part[:, index] for part in (self.values, self.chances)))

    def mean_of(self, results: Floats | float) -> Floats:
        """The expectation of something that was worked out at each of the `values`."""
        return np.einsum("mn,mn->n", *np.broadcast_arrays(results, self.chances))
