"""When each row happened, and how long its label takes to arrive."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from numbers import Real
from typing import Any

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.basics.errors import InputError, warn
from minrisk.data.names import category_text, listed
from minrisk.data.rows import Categories, Rows

_DAY = 86_400.0
_UNITS = {
    "s sec second": 1.0,
    "min minute": 60.0,
    "h hr hour": 3_600.0,
    "d day": _DAY,
    "w wk week": 7 * _DAY,
    "mo month": 365.25 * _DAY / 12,
    "y yr year": 365.25 * _DAY,
}
_SECONDS = {name: seconds for names, seconds in _UNITS.items() for name in names.split()}
_DURATION = re.compile(r"(\d{1,12}(?:\.\d{0,12})?) *([a-z]*)")
_DATE_FORMS = (
    *("%Y-%m", "%Y/%m/%d", "%Y-%m-%d", "%Y年%m月%d日", "%d.%m.%Y", "%d.%m.%y", "%d %b %Y", "%d %B %Y"),
    *("%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%B %d, %Y", "%b-%Y", "%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y"),
    *("%d-%m-%Y", "%m-%d-%Y"),
)
_CLOCK_FORMS = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
_DATE_IN_DIGITS = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}(?!\d)")
_CLOCK = re.compile(r"[ T](\d\d?):(\d\d)(?::(\d\d))?")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


@dataclass(frozen=True, eq=False)
class Times:
    values: Floats
    are_dates: bool
    """If so, the values are seconds since 1970 in UTC. Otherwise they are in the user's own unit."""

    def take(self, index: Ints | slice) -> "Times":
        return Times(self.values[index], self.are_dates)


def require_one_kind(are_dates: bool | None, were_dates: bool | None) -> None:
    if are_dates != were_dates:
        raise InputError("Some of the times are dates and others plain numbers. Write them all one way.")


def shown_time(value: float, is_date: bool) -> str | int | float:
    if not is_date:
        return int(value) if value.is_integer() else value
    return (_EPOCH + timedelta(seconds=value)).replace(tzinfo=None).isoformat().removesuffix("T00:00:00")


def read_times(rows: Rows, name: str) -> Times:
    """A column of dates, of timestamps or of plain numbers."""
    missing = "is missing, and every row needs its time. Fill it in, or remove the row."
    if rows.is_numeric(name):
        numbers = rows.numbers(name)
        rows.refuse(~np.isfinite(numbers), name, missing)
        if len(numbers) and (days := _compact_dates(numbers)) is not None:
            return Times(days, are_dates=True)
        return Times(numbers, are_dates=False)
    column = rows.categories(name)
    rows.refuse(column.codes < 0, name, missing)
    used, codes = np.unique(column.codes, return_inverse=True)
    texts = Categories(codes, tuple(str(column.values[code]).strip() for code in used))
    seconds = [
        (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH).total_seconds() for moment in _moments(texts, rows, name)
    ]
    return Times(np.array(seconds)[codes], are_dates=True)


def _compact_dates(numbers: Floats) -> Floats | None:
    """Seconds since 1970, if every number is a date written as 20240315."""
    if not (numbers.min() >= 19_000_101 and numbers.max() <= 21_991_231) or (numbers % 1).any():
        return None
    distinct, codes = np.unique(numbers, return_inverse=True)
    moments = [_moment(f"{number:.0f}", "%Y%m%d") for number in distinct]
    seconds = [(moment.replace(tzinfo=UTC) - _EPOCH).total_seconds() for moment in moments if moment]
    return np.array(seconds)[codes] if len(seconds) == len(distinct) else None


def period_keys(name: str, values: Sequence[object]) -> list[str]:
    """What the spellings of one period share. A quota would be given out once for each, so doubt is an error."""
    keys, forms = [category_text(value) for value in values], {}
    for position, key in enumerate(keys):
        if date := _DATE_IN_DIGITS.match(key):
            forms[re.sub(r"\d+", lambda digits: "Y" if len(digits[0]) == 4 else "n", date[0])] = key
            keys[position] = re.sub(r"\b0+(?=\d)", "", date[0]) + key[date.end() :]
    if len(forms) > 1:
        raise InputError(
            f"Column {name!r} has dates in several forms, such as {listed(forms.values())}, and a quota holds per "
            "value. Write them all one way."
        )
    if not forms:
        return keys
    is_calendar = bool(re.search("day|date|week|month|year", name, re.IGNORECASE))
    for key in keys:
        if (clock := _CLOCK.search(key)) and (int(clock[3] or 0) or (is_calendar and int(clock[1]) + int(clock[2]))):
            warn(
                f"Column {name!r} holds times of day, and a quota holds per value, so every moment gets a whole quota "
                "of its own. For a daily one, give a column of dates."
            )
            break
    return keys


def duration(given: Any, of_dates: bool, what: str) -> float:
    """A span such as `7d`, in the unit of the times. `what` names the argument in messages."""
    if isinstance(given, timedelta | np.timedelta64):
        amount, unit = float(np.timedelta64(given, "us") / np.timedelta64(1, "s")), "s"
    elif isinstance(given, Real) and not isinstance(given, bool):
        amount, unit = float(given), ""
    elif isinstance(given, str) and (parts := _DURATION.fullmatch(given.strip().lower())):
        amount, unit = float(parts[1]), parts[2] if parts[2] in ("s", "ms") else parts[2].removesuffix("s")
    else:
        amount, unit = np.nan, ""
    if not 0 <= amount < np.inf or (unit and unit not in _SECONDS):
        raise InputError(
            f"{what} is {given!r}. Give a span such as 7d, in s, min, h, d, w, mo or y; or a plain number, if the "
            "times are numbers."
        )
    if amount and of_dates and not unit:
        raise InputError(f"{what} is {given!r}, and the times are dates. Give its unit, such as {amount:g}d for days.")
    if amount and unit and not of_dates:
        raise InputError(f"{what} is {given!r}, but the times are plain numbers. Give a number in their own unit.")
    return amount * _SECONDS.get(unit, 1.0)


def date_forms(text: str) -> list[str]:
    """The ways, other than ISO 8601, in which `text` reads as a date."""
    return [date + clock for date in _DATE_FORMS for clock in _CLOCK_FORMS if _moment(text, date + clock)]


def _moments(texts: Categories, rows: Rows, name: str) -> list[datetime]:
    """One form must fit the whole column. If two do, and disagree, the order of the rows is unknown."""
    first = str(texts.values[texts.codes[0]]) if len(texts.codes) else ""
    forms: list[str | None] = [None] if _moment(first, None) else [*date_forms(first)] or [None]
    readings = [[_moment(str(text), form) for text in texts.values] for form in forms]
    whole = [[moment for moment in reading if moment] for reading in readings if None not in reading]
    if not whole:
        unread = np.array([moment is None for moment in min(readings, key=lambda reading: reading.count(None))])
        value = texts.values[texts.codes[unread[texts.codes].argmax()]]
        problem = f"holds {value!r}, which is not a time like the others. Give dates such as 2024-03-15, or numbers."
        rows.refuse(unread[texts.codes], name, problem)
    if any(other != whole[0] for other in whole):
        raise InputError(
            f"In column {name!r}, dates such as {first!r} could have the day or the month first. Write them as "
            "YYYY-MM-DD."
        )
    return whole[0]


def _moment(text: str, form: str | None) -> datetime | None:
    try:
        return datetime.fromisoformat(text) if form is None else datetime.strptime(text, form)
    except ValueError:
        return None
