"""Cutting time into periods that start on round dates or numbers."""

from typing import Any

import numpy as np

from minrisk.basics.arrays import Floats
from minrisk.basics.errors import InputError
from minrisk.basics.messages import option
from minrisk.data.dates import DAY, MONTH
from minrisk.data.times import Times, duration

_CALENDAR = (1, 60, 3_600, DAY, *(months * MONTH for months in (1, 3, 12, 60, 600, 6_000)))
_WIDTHS = [step * 10.0**power for power in range(-9, 300) for step in (1, 5)]

_FIRST_MONDAY = 4 * DAY


def calendar_periods(local: Floats, span: float) -> Floats:
    """A number that rises with the period. Months and years follow the calendar, and weeks start on Mondays."""
    if span % MONTH == 0:
        months = np.floor(local).astype("datetime64[s]").astype("datetime64[M]").astype(np.int64)
        return np.floor(months / (span // MONTH))
    return np.floor((local - (_FIRST_MONDAY if span % (7 * DAY) == 0 else 0)) / span)


def periods_every(times: Times, every: Any) -> Floats:
    """Each row's period. It depends on the row's own time alone, so every batch and partition agrees."""
    if every is None:
        return times.values
    if not (span := duration(every, times, option("every"))):
        raise InputError(f"{option('every', every)} is no length of time. Give a span above 0, such as 7d.")
    # 0.3 / 0.1 is a little under 3.
    return calendar_periods(times.local, span) if times.are_dates else np.floor(times.values / span + 1e-9)


def level_count(are_dates: bool) -> int:
    """Levels run from the finest to the coarsest, and each one's bins lie whole within the next one's."""
    return len(_CALENDAR if are_dates else _WIDTHS)


def bins(times: Floats, are_dates: bool, level: int) -> Floats:
    """A number for the hour, day, month or like that each time falls in. It rises with the time."""
    return calendar_periods(times, _CALENDAR[level]) if are_dates else np.floor(times / _WIDTHS[level])


def period_starts(times: Floats, rows: Floats, are_dates: bool, count: int) -> Floats:
    """The starts of up to `count` periods with similar numbers of rows, on the roundest dates that allow it.

    `times` are distinct and ascending, and `rows` counts the rows at each.
    """
    before = np.append(0, np.cumsum(rows))
    even = before[-1] / count

    def cuts(possible: np.ndarray) -> np.ndarray:
        nearest = [possible[np.abs(before[possible] - even * period).argmin()] for period in range(1, count)]
        return np.unique([0, *nearest])

    span = times[-1] - times[0]
    for level in reversed(range(level_count(are_dates))):
        if not are_dates and _WIDTHS[level] > span:
            continue
        if len(changes := np.flatnonzero(np.diff(bins(times, are_dates, level))) + 1) >= count - 1:
            starts = cuts(changes)
            sizes = np.diff(before[starts], append=before[-1])
            if len(starts) == count and sizes.min() >= even / 2 and sizes.max() <= 2 * even:
                return times[starts]
    return times[cuts(np.arange(len(times)))]
