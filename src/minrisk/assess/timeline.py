"""Totals by period, in bounded space, for rows that may come in any order."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from minrisk.assess.class_totals import ClassTotals
from minrisk.assess.decided_batch import DecidedBatch
from minrisk.basics.arrays import Floats, Ints
from minrisk.data.periods import bins, level_count, period_starts
from minrisk.data.times import require_one_kind

_MOST_BINS = 64
_MOST_PERIODS, _POOLED_PERIODS = 12, 8


@dataclass(eq=False)
class Stretch:
    """The rows from the time `first` to the time `last`."""

    first: float
    last: float
    totals: ClassTotals

    def merge(self, other: "Stretch") -> None:
        self.first, self.last = min(self.first, other.first), max(self.last, other.last)
        self.totals.merge(other.totals)


class Timeline:
    """The periods begin at `starts`. Without them, rows are kept by the finest unit of time that gives few bins."""

    def __init__(self, new_totals: Callable[[], ClassTotals], are_dates: bool, starts: Floats | None) -> None:
        self._new_totals, self.are_dates, self._starts = new_totals, are_dates, starts
        self._level = 0
        self._stretches: dict[float, Stretch] = {}

    def add(self, block: DecidedBatch, draws: Floats) -> None:
        assert block.cases.times is not None
        require_one_kind(block.cases.times.are_dates, self.are_dates)
        times = block.cases.times.values
        self._coarsen_for(np.unique(times))
        for key, rows in rows_by_value(self._keys(times)):
            stretch = self._stretches.setdefault(key, Stretch(np.inf, -np.inf, self._new_totals()))
            stretch.first, stretch.last = min(stretch.first, times[rows].min()), max(stretch.last, times[rows].max())
            stretch.totals.add(block.take(rows), draws[rows])

    def merge(self, other: "Timeline") -> None:
        require_one_kind(other.are_dates, self.are_dates)
        self._level = max(self._level, other._level)
        self._stretches = self._pooled([*self._stretches.values(), *other._stretches.values()], self._keys)
        self._coarsen_for(np.zeros(0))

    def periods(self) -> list[Stretch]:
        """In order of time. Many bins are pooled into a few periods with similar numbers of rows."""
        stretches = [self._stretches[key] for key in sorted(self._stretches)]
        if self._starts is not None or len(stretches) <= _MOST_PERIODS:
            return stretches
        firsts, rows = np.array([(one.first, one.totals.rows) for one in stretches]).T
        starts = period_starts(firsts, rows, self.are_dates, _POOLED_PERIODS)
        return list(self._pooled(stretches, lambda times: np.searchsorted(starts, times, side="right")).values())

    def _keys(self, times: Floats) -> np.ndarray:
        if self._starts is not None:
            return np.searchsorted(self._starts, times, side="right")
        return bins(times, self.are_dates, self._level)

    def _coarsen_for(self, times: Floats) -> None:
        times, level = np.append(times, [one.first for one in self._stretches.values()]), self._level
        coarsest = level_count(self.are_dates) - 1 if self._starts is None else 0
        while self._level < coarsest and len(np.unique(self._keys(times))) > _MOST_BINS:
            self._level += 1
        if self._level > level:
            self._stretches = self._pooled(list(self._stretches.values()), self._keys)

    def _pooled(self, stretches: list[Stretch], key_of: Callable[[Floats], np.ndarray]) -> dict[float, Stretch]:
        pooled: dict[float, Stretch] = {}
        for key, one in zip(key_of(np.array([one.first for one in stretches])).tolist(), stretches, strict=True):
            pooled.setdefault(key, Stretch(one.first, one.last, self._new_totals())).merge(one)
        return pooled


def rows_by_value(values: np.ndarray) -> list[tuple[int, Ints]]:
    """Each distinct value, with the positions that hold it."""
    order = np.argsort(values, kind="stable")
    distinct, starts = np.unique(values[order], return_index=True)
    return list(zip(distinct.tolist(), np.split(order, starts[1:]), strict=True))
