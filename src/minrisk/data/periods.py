"""Cutting time into periods that start on round dates or numbers."""

import numpy as np

from minrisk.basics.arrays import Floats

_CALENDAR = (("s", 1), ("m", 1), ("h", 1), ("D", 1), ("M", 1), ("M", 3), ("Y", 1), ("Y", 5), ("Y", 50), ("Y", 500))
_WIDTHS = [step * 10.0**power for power in range(-9, 300) for step in (1, 5)]


def level_count(are_dates: bool) -> int:
    """Levels run from the finest to the coarsest, and each one's bins lie whole within the next one's."""
    return len(_CALENDAR if are_dates else _WIDTHS)


def bins(times: Floats, are_dates: bool, level: int) -> Floats:
    """A number for the hour, day, month or like that each time falls in. It rises with the time."""
    if not are_dates:
        return np.floor(times / _WIDTHS[level])
    unit, size = _CALENDAR[level]
    return (np.floor(times).astype("datetime64[s]").astype(f"datetime64[{unit}]").astype(np.int64) // size).astype(
        float
    )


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
