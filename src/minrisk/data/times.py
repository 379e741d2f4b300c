"""When each row happened, and how long its label takes to arrive. All times are read here, one way to a column."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from itertools import compress
from numbers import Real
from typing import Any, NoReturn

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.basics.errors import InputError
from minrisk.data.dates import COUNTS, DAY, MONTH, Dates, fitting, readings_of
from minrisk.data.rows import Rows

_UNITS = {
    "s sec second": 1.0,
    "min minute": 60.0,
    "h hr hour": 3_600.0,
    "d day": DAY,
    "w wk week": 7 * DAY,
    "mo month": MONTH,
    "quarter": 3 * MONTH,
    "y yr year": 12 * MONTH,
}
SECONDS = {name: seconds for names, seconds in _UNITS.items() for name in names.split()}
_DURATION = re.compile(r"(\d{1,12}(?:\.\d{0,12})?) *([a-z]*)")
_YEAR_AND_MORE = re.compile(r"(?:19|20)\d\d(?:(?:[1-4]|[0-4]\d|5[0-3]|[0-3]\d\d)(?:\.0)?|[.,](?:[1-9]|1[012]))")
"""A year and its quarter, week, day or month; or a plain number."""
_SHORT_STAMP = re.compile(r"\d?\d(?:0[1-9]|1[012])\d\d(?:[01]\d|2[0-3])[0-5]\d")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_WRITE_DATES = "Write dates as 2024-03-15"
_OR_COUNT = "If they are plain numbers, count them from 0."


@dataclass(frozen=True, eq=False)
class Times:
    values: Floats
    are_dates: bool
    """If so, the values are seconds since 1970 in UTC. Otherwise they are in the user's own unit."""
    offsets: Floats | None = None
    """By how many seconds each row's own clock is ahead of UTC, if any is."""
    unit: float | None = None
    """The seconds in 1, where the column held dates as a count, such as milliseconds since 1970."""

    @property
    def local(self) -> Floats:
        return self.values if self.offsets is None else self.values + self.offsets

    def take(self, index: Ints | slice) -> "Times":
        return replace(self, values=self.values[index], offsets=None if self.offsets is None else self.offsets[index])


def require_one_kind(are_dates: bool | None, were_dates: bool | None) -> None:
    if are_dates != were_dates:
        raise InputError("Some of the times are dates and others plain numbers. Write them all one way.")


def shown_time(value: float, is_date: bool) -> str | int | float:
    if not is_date:
        return int(value) if value.is_integer() else value
    return (_EPOCH + timedelta(seconds=value)).replace(tzinfo=None).isoformat().removesuffix("T00:00:00")


def read_times(rows: Rows, name: str) -> Times:
    """A column of dates, of timestamps or of plain numbers."""
    column = TimeColumn([rows], name, "every row needs its time. Fill it in, or remove the row.")
    if column.choices:
        dates, codes = column.only_choice(), column.codes[0]
        offsets = dates.offsets[codes] if dates.offsets.any() else None
        unit = COUNTS[dates.form].unit if dates.form in COUNTS else None
        return Times((dates.local - dates.offsets)[codes], True, offsets, unit)
    column.refuse_unless_numbers()
    numbers = rows.numbers(name)
    rows.refuse(~np.isfinite(numbers), name, "is no finite number. Give the row's time, or remove the row.")
    return Times(numbers, are_dates=False)


class TimeColumn:
    """The column `name` of some tables, read as one. `need` says why a gap is an error.

    With `words`, values that have no digit, such as `backlog`, are names and need be no times.
    """

    def __init__(self, tables: Sequence[Rows], name: str, need: str, words: bool = False) -> None:
        self.tables, self.name = tables, name
        self.texts: list[str] = []
        self.codes: list[Ints] = []
        """For each table, its rows' positions in `texts`; −1 for a word."""
        for rows in tables:
            column = rows.written(name)
            rows.refuse(column.codes < 0, name, f"is missing, and {need}")
            texts = list(map(str, column.values))
            is_time = np.array(list(map(has_digits, texts)), dtype=bool) if words else np.ones(len(texts), dtype=bool)
            self.codes.append(np.where(is_time, len(self.texts) + np.cumsum(is_time) - 1, -1)[column.codes])
            self.texts += compress(texts, is_time.tolist())
        self.readings = readings_of(self.texts)
        self.choices = fitting(self.readings)
        """The ways to read the whole column as dates."""
        # About one count of seconds in 200 looks like that by chance, so ten in different hours cannot.
        if all(map(_SHORT_STAMP.fullmatch, self.texts)) and len({text[:8] for text in self.texts}) >= 10:
            raise InputError(
                f"In column {name!r} of {tables[0].source}, {self.texts[0]!r} could be seconds since 1970, or a date "
                f"and time with a short year. {_WRITE_DATES}, and times as 2024-03-15 10:31."
            )

    def only_choice(self) -> Dates:
        one, *others = self.choices
        if not others:
            return one
        at = int((one.local != others[0].local).argmax())
        first, second = (str(shown_time(dates.local[at], True))[:10] for dates in (one, others[0]))
        if others[0].form == "%B %d":
            doubt = f"{first[:7]}, or a day with no year"
        else:
            rivals = "the day or the month" if "%y %" not in others[0].form and one.form[1] != "y" else "the year"
            doubt = f"{first} or {second}: nothing shows whether {rivals} comes first"
        raise InputError(
            f"In column {self.name!r} of {self.tables[0].source}, {self.texts[at]!r} could be {doubt}. {_WRITE_DATES}."
            + ("" if one.rank is None else f" {_OR_COUNT}")
        )

    def refuse_unless_numbers(self) -> None:
        """For a column with no `choices`."""
        for dates in self.readings:
            # Some of any numbers spell a date by chance, but not most of them.
            fits = np.count_nonzero(~np.isnan(dates.local))
            if dates.rank is None or (dates.rank <= 1 and fits > max(0.8 * len(self.texts), 2)):
                self.refuse_unread()
        if self.texts and all(map(_YEAR_AND_MORE.fullmatch, self.texts)):
            raise InputError(
                f"In column {self.name!r} of {self.tables[0].source}, numbers such as {self.texts[-1]} could be a year "
                f"with its quarter, month, week or day. Write them as 2024Q1, 2024-03, 2024-W11 or 2024-03-15. "
                f"{_OR_COUNT}"
            )
        if not all(rows.is_numeric(self.name) for rows in self.tables) and not all(map(_is_numeral, self.texts)):
            self.refuse_unread()

    def refuse_unread(self) -> NoReturn:
        """Name a value that the form of most of the others does not fit."""
        if self.readings:
            unread = min((np.isnan(dates.local) for dates in self.readings), key=np.count_nonzero)
            problem = f"is no date in the form of {self.texts[int(unread.argmin())][:80]!r}. Write them all one way"
        else:
            unread = np.array([not _is_numeral(text) for text in self.texts])
            unread |= not unread.any()
            problem = f"is in no known form of a date. {_WRITE_DATES}, and times as 2024-03-15 10:31+01:00"
        for rows, codes in zip(self.tables, self.codes, strict=True):
            if (bad := np.append(unread, False)[codes]).any():
                rows.refuse(bad, self.name, f"holds {self.texts[codes[bad.argmax()]][:80]!r}, which {problem}.")
        raise InputError(f"Column {self.name!r} holds {self.texts[int(unread.argmax())][:80]!r}, which {problem}.")


def has_digits(text: str) -> bool:
    return any(map(str.isdigit, text))


def _is_numeral(text: str) -> bool:
    return bool(re.fullmatch(r"[+-]?\d+(?:\.\d*)?", text))


def duration(given: Any, times: Times, what: str) -> float:
    """A span such as `7d`, in the unit of the times' values. `what` names the argument in messages."""
    if isinstance(given, timedelta | np.timedelta64):
        amount, unit = float(np.timedelta64(given, "us") / np.timedelta64(1, "s")), "s"
    elif isinstance(given, Real) and not isinstance(given, bool):
        amount, unit = float(given), ""
    elif isinstance(given, str) and (parts := _DURATION.fullmatch(given.strip().lower())):
        amount, unit = float(parts[1]), parts[2] if parts[2] in ("s", "ms") else parts[2].removesuffix("s")
    else:
        amount, unit = np.nan, ""
    if not 0 <= amount < np.inf or (unit and unit not in SECONDS):
        raise InputError(
            f"{what} is {given!r}. Give a span such as 7d, in s, min, h, d, w, mo or y; or a plain number, if the "
            "times are numbers."
        )
    if amount and times.are_dates and not unit and not times.unit:
        raise InputError(
            f"{what} is {given!r}, and the times are dates. Give its unit, such as {amount:g}d for days or "
            f"{amount:g}mo for months."
        )
    if amount and unit and not times.are_dates:
        raise InputError(f"{what} is {given!r}, but the times are plain numbers. Give a number in their own unit.")
    return amount * SECONDS.get(unit, times.unit or 1.0)
