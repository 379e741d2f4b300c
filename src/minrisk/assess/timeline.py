"""Totals by period, in bounded space, for rows that may come in any order."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from minrisk.assess.totals import Totals, rows_by_value
from minrisk.basics.arrays import Floats, Ints
from minrisk.basics.errors import InputError
from minrisk.basics.messages import option
from minrisk.data.cases import Cases
from minrisk.data.periods import bins, level_count, period_starts
from minrisk.data.times import Times, require_one_kind

MOST_PERIODS = 1_000
_MOST_BINS = 64
_MOST_SHOWN, _POOLED = 12, 8


@dataclass(eq=False)
class Stretch:
    """The rows from the time `first` to the time `last`."""

    totals: Totals
    """Of the rows that are measured."""
    every_row: Totals
    """Of all the rows, as they stood when they were decided. Only monitoring fills it."""
    first: float = np.inf
    last: float = -np.inf
    unlabelled: int = 0

    def cover(self, first: float, last: float) -> None:
        self.first, self.last = min(self.first, float(first)), max(self.last, float(last))

    def merge(self, other: "Stretch") -> None:
        self.cover(other.first, other.last)
        self.totals.merge(other.totals)
        self.every_row.merge(other.every_row)
        self.unlabelled += other.unlabelled


class Timeline:
    """Without `period_of`, rows are kept by the finest unit of time that gives few bins."""

    def __init__(self, new_stretch: Callable[[], Stretch], period_of: Callable[[Times], np.ndarray] | None) -> None:
        self._new_stretch, self._period_of = new_stretch, period_of
        self._level = 0
        self.are_dates = False
        self.stretches: dict[float, Stretch] = {}
        self.passed_over: str | None = None
        """Why there are no periods, if some of the times could not be used."""

    def split(self, times: Times) -> list[tuple[float, Ints]]:
        """Each period's key, with the positions of its rows. Its stretch now covers their times."""
        self._note_kind(times.are_dates)
        if self._period_of is None:
            self._coarsen_for(times.values)
            periods = rows_by_value(bins(times.values, self.are_dates, self._level))
        else:
            periods = rows_by_value(self._period_of(times))
        for period, rows in periods:
            own = times.values[rows]
            self._stretch(period).cover(own.min(), own.max())
        return periods

    def add_unlabelled(self, cases: Cases, between: bool = False) -> None:
        """With `between`, only those within the time that is already covered."""
        if between and cases.times is not None:
            stretches, times = self.in_order(), cases.times.values
            cases = cases.where((times >= stretches[0].first) & (times <= stretches[-1].last))
        if cases.times is not None and len(cases):
            for period, rows in self.split(cases.times):
                self.stretches[period].unlabelled += cases.take(rows).case_count

    def has_room_for(self, times: Times) -> bool:
        return self._period_of is None or len(np.union1d([*self.stretches], self._period_of(times))) <= MOST_PERIODS

    def merge(self, other: "Timeline") -> None:
        self.passed_over = self.passed_over or other.passed_over
        if not other.stretches:
            return
        self._note_kind(other.are_dates)
        if self._period_of is None:
            self._level = max(self._level, other._level)
            self._rebin([*self.stretches.values(), *other.stretches.values()])
            self._coarsen_for(np.zeros(0))
        else:
            for period, stretch in other.stretches.items():
                self._stretch(period).merge(stretch)

    def in_order(self) -> list[Stretch]:
        return [] if self.passed_over else [self.stretches[key] for key in sorted(self.stretches)]

    def few(self) -> list[Stretch]:
        """Those with measured rows. Many are pooled into a few, with similar numbers of rows."""
        stretches = [one for one in self.in_order() if one.totals.rows]
        if len(stretches) <= _MOST_SHOWN:
            return stretches
        firsts, rows = np.array([one.first for one in stretches]), np.array([one.totals.rows for one in stretches])
        starts = period_starts(firsts, rows, self.are_dates, _POOLED)
        stretches = [one for one in self.in_order() if firsts[0] <= one.first <= firsts[-1]]
        periods = np.searchsorted(starts, [one.first for one in stretches], side="right")
        return list(self._pooled(stretches, periods).values())

    def joined(self, stretches: list[Stretch]) -> Stretch:
        return self._pooled(stretches, np.zeros(len(stretches)))[0]

    def _note_kind(self, are_dates: bool) -> None:
        if self.stretches:
            require_one_kind(are_dates, self.are_dates)
        self.are_dates = are_dates

    def _stretch(self, period: float) -> Stretch:
        if period not in self.stretches:
            if len(self.stretches) == MOST_PERIODS:
                raise InputError(
                    f"The rows fall into more than {MOST_PERIODS:,} periods. Give longer ones with {option('every')}, "
                    "such as 7d or 1mo."
                )
            self.stretches[period] = self._new_stretch()
        return self.stretches[period]

    def _coarsen_for(self, times: Floats) -> None:
        times, level = np.unique(np.append(times, [one.first for one in self.stretches.values()])), self._level
        coarsest = level_count(self.are_dates) - 1
        while self._level < coarsest and len(np.unique(bins(times, self.are_dates, self._level))) > _MOST_BINS:
            self._level += 1
        if self._level > level:
            self._rebin(list(self.stretches.values()))

    def _rebin(self, stretches: list[Stretch]) -> None:
        firsts = np.array([one.first for one in stretches])
        self.stretches = self._pooled(stretches, bins(firsts, self.are_dates, self._level))

    def _pooled(self, stretches: list[Stretch], periods: np.ndarray) -> dict[float, Stretch]:
        pooled: dict[float, Stretch] = {}
        for period, one in zip(periods.tolist(), stretches, strict=True):
            pooled.setdefault(period, self._new_stretch()).merge(one)
        return pooled
