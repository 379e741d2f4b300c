"""Contributions for any densities that take gaps: show the columns one at a time, and see what each changes."""

from collections.abc import Callable, Sequence

import numpy as np

from minrisk.basics.arrays import Floats
from minrisk.data.rows import Categories, Rows, Subset

_RULED_OUT = 745.0
"""How far below the best class a class that is ruled out is put. Its posterior is still 0, and differences exist."""


def unveiled(log_likelihood: Callable[[Rows], Floats], rows: Rows, columns: Sequence[str]) -> Floats:
    """What each column adds to log p(x|j), columns × c × n, on average over their order and its reverse.

    This is the Shapley value where there are two columns, or the columns are independent.
    """

    def seeing(shown: Sequence[str]) -> Floats:
        logs = log_likelihood(_Veiled(rows, shown)).T
        return np.where(logs > -np.inf, logs, logs.max(axis=0) - _RULED_OUT)

    whole, inner = seeing(columns), range(1, len(columns))
    forwards = np.diff([np.zeros_like(whole), *(seeing(columns[:i]) for i in inner), whole], axis=0)
    backwards = -np.diff([whole, *(seeing(columns[i:]) for i in inner), np.zeros_like(whole)], axis=0)
    return ((forwards + backwards) / 2)[: len(columns)]


class _Veiled(Subset):
    """A table in which every column but those `shown` is empty."""

    def __init__(self, rows: Rows, shown: Sequence[str]) -> None:
        super().__init__(rows, slice(0, len(rows)))
        self._shown = set(shown)

    def stored_numbers(self, name: str) -> np.ndarray:
        return super().stored_numbers(name) if name in self._shown else np.full(len(self), np.nan)

    def categories(self, name: str) -> Categories:
        return super().categories(name) if name in self._shown else Categories(np.full(len(self), -1), ())
