"""Two classes: every row, counted by its smaller posterior rounded to four significant digits.

A decimal grid keeps scores that were themselves rounded, such as 0.2, exactly on the thresholds that they tie with.
"""

import numpy as np

from minrisk.assess.decided_batch import DecidedBatch
from minrisk.basics.arrays import Floats, Ints

_FINE_DECADES, _DECADES = 4, 300
_GRID = np.concatenate(
    [
        [0.0],
        (np.arange(1, 10) / 10.0 ** np.arange(_DECADES, 16, -1)[:, None]).ravel(),
        (np.arange(100, 1_000) / 10.0 ** np.arange(18, _FINE_DECADES + 2, -1)[:, None]).ravel(),
        (np.arange(1_000, 10_000) / 10.0 ** np.arange(_FINE_DECADES + 3, 3, -1)[:, None]).ravel()[:-4_999],
    ]
)
"""From 0 to 0.5. Far tails, where no threshold is likely to fall, have fewer digits."""
_STEPS = np.array([1_000] * _FINE_DECADES + [100] * (16 - _FINE_DECADES) + [1] * (_DECADES - 16))
_STARTS = np.searchsorted(_GRID, 10.0 ** -np.arange(1, _DECADES + 1) * (1 - 1e-9))
_SCALES = _STEPS * 10.0 ** np.arange(1, _DECADES + 1)


class Histogram:
    def __init__(self) -> None:
        self._mass = np.zeros((2, 2 * len(_GRID) - 1))
        self._rows = np.zeros(self._mass.shape[1], dtype=np.intp)

    def add(self, block: DecidedBatch) -> None:
        first, second = block.posteriors
        smaller = np.minimum(first, second)
        decade = np.minimum(-np.log10(np.maximum(smaller, 1e-305)), _DECADES - 1).astype(np.intp)
        step = np.rint(smaller * _SCALES[decade]).astype(np.intp) - _STEPS[decade]
        place = np.maximum(_STARTS[decade] + step, 0)
        place = np.where(second > first, self._mass.shape[1] - 1 - place, place)
        np.add.at(self._rows, place, 1)
        if block.cases.labels is None:
            for mass, membership in zip(self._mass, block.posteriors, strict=True):
                np.add.at(mass, place, block.cases.row_weights * membership)
        else:
            np.add.at(self._mass.reshape(-1), block.cases.labels * self._mass.shape[1] + place, block.cases.row_weights)

    def merge(self, other: "Histogram") -> None:
        self._mass += other._mass
        self._rows += other._rows

    def filled(self) -> tuple[Floats, Floats, Ints]:
        """The posteriors and each class's weight, both 2 × bins, and the rows; for the bins that have any."""
        second, used = np.concatenate([_GRID, 1 - _GRID[-2::-1]]), np.flatnonzero(self._mass.sum(axis=0))
        return np.array([second[-1 - used], second[used]]), self._mass[:, used], self._rows[used]
