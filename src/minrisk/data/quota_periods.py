"""The period in which a quota counts each row: a column's value, or the day or month that its time falls in."""

import re
from collections.abc import Sequence
from decimal import Decimal

import numpy as np

from minrisk.basics.arrays import Floats
from minrisk.basics.errors import InputError
from minrisk.basics.messages import option
from minrisk.data.dates import DAY, MONTH, Dates
from minrisk.data.names import name_key
from minrisk.data.periods import calendar_periods
from minrisk.data.rows import Categories, Rows
from minrisk.data.times import SECONDS, TimeColumn
from minrisk.data.values import renamed

UNITS = ("hour", "day", "week", "month", "quarter", "year")
MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
LONG_NAMES = (*MONTHS, "monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
"""Each is the same period as its first three letters."""
_CLOCK = re.compile(r"\S[ T]+\d\d?:\d\d")
_FRACTION = re.compile(r"\d+[.,]\d\d+[1-9]")
_MONTHS_OF_CLOCK_CHANGES = (3, 4, 9, 10, 11)
_SHORT_PERIODS = {"shift", "slot", "session", "minute", "second"}
_KEYS = {"id", "key", "code", "no", "number", "account", "customer", "client", "user", "merchant", "store", "card"}


def meant_unit(name: str) -> str | None:
    """The shortest period that a bare `per COLUMN` can mean, by the column's name. None: any."""
    words = _words(name)
    if words & _SHORT_PERIODS:
        return None
    return next((unit for unit in UNITS if unit in words or (unit == "day" and "date" in words)), "day")


def holds_keys(name: str, is_text: bool) -> bool:
    """Whether under a bare `per COLUMN` the values are names, however much they look like times."""
    words = _words(name)
    return is_text or meant_unit(name) is None or bool(words & _KEYS and not names_periods(name))


def names_periods(name: str) -> bool:
    """Whether `per COLUMN` is per day, month or like, and not per shop or customer."""
    return bool(_words(name) & {*UNITS, "date"})


def counts_days(name: str) -> bool:
    """Whether a number in this column that has many decimals is a time of day."""
    return bool(_words(name) & {"day", "date"})


def quota_periods(tables: Sequence[Rows], name: str, unit: str | None) -> list[Categories]:
    """Each table's periods. They have the same names in all the tables, and in all the batches of a file."""
    column = TimeColumn(tables, name, "a quota needs each row's period. Fill it in.", words=unit is None)
    if len(tables) > 1 and column.choices:
        _require_one_zone(column)
    if unit is not None:
        periods = _in_unit(column, unit)
    elif column.choices and not (column.choices[0].rank is not None and _are_keys(column)):
        periods = _as_given(column)
    else:
        if not _are_keys(column):
            _require_names(column)
        return [renamed(rows.categories(name), _one_spelling) for rows in tables]
    distinct, positions = np.unique(periods, return_inverse=True)
    names, found = tuple(f"@{period!r}" for period in distinct.tolist()), []
    for rows, codes in zip(tables, column.codes, strict=True):
        own = Categories(positions[codes], names)
        if (codes < 0).any():
            words = renamed(rows.categories(name), _one_spelling)
            own = Categories(np.where(codes < 0, len(names) + words.codes, own.codes), names + words.values)
        found.append(own)
    return found


def _require_one_zone(column: TimeColumn) -> None:
    """A day in Tokyo is not a day in UTC, so places that were used in one would not be found in the other."""
    dates, (own, other) = column.choices[0], (codes[codes >= 0] for codes in column.codes)
    if not (len(own) and len(other)) or np.isin(dates.offsets[own], dates.offsets[other]).any():
        return
    month = int(dates.local[own].min() // MONTH) % 12 + 1
    has_clocks_moved = (
        abs(dates.offsets[own[0]] - dates.offsets[other[0]]) <= 3600 and month in _MONTHS_OF_CLOCK_CHANGES
    )
    if not has_clocks_moved:
        raise InputError(
            f"Column {column.name!r} has {column.texts[own[0]]!r} in {column.tables[0].source}, but "
            f"{column.texts[other[0]]!r} in {column.tables[1].source}. Their time zones differ, and so do their "
            "periods. Give both in the zone that the quota is counted in."
        )


def _in_unit(column: TimeColumn, unit: str) -> Floats:
    if not column.texts:
        return np.zeros(0)
    if not column.choices:
        column.refuse_unless_numbers()
        raise InputError(
            f"A quota per {unit}({column.name}) needs dates, and the column holds plain numbers such as "
            f"{column.texts[0]}. Give dates; or, if each number is a period, write: per {column.name}"
        )
    # Whether the day or the month comes first, the same rows share a day.
    has_days = all(dates.step == DAY for dates in column.choices)
    dates = column.choices[0] if has_days and SECONDS[unit] <= DAY else column.only_choice()
    if dates.step > max(SECONDS[unit], DAY):
        raise InputError(
            f"A quota per {unit}({column.name}) needs each row's {unit}, and {column.texts[0]!r} is a longer period. "
            f"Give full dates, or write: per {column.name}"
        )
    return _periods(dates, unit)


def _as_given(column: TimeColumn) -> Floats:
    """Each time is a period, so two in one day would get a day's quota each."""
    if (unit := meant_unit(column.name)) is None:
        return column.choices[0].local
    for dates in column.choices:
        order = np.argsort(dates.local)
        shared = (np.diff(_periods(dates, unit)[order]) == 0) & (np.diff(dates.local[order]) > 0)
        if not shared.any():
            # Where the month is in doubt, the day is not, and each value is alone in either.
            return _periods(column.choices[0], unit if len(column.choices) == 1 else min(unit, "day", key=UNITS.index))
    one, other = (column.texts[at] for at in order[shared.argmax() :][:2])
    raise InputError(
        f"A quota per {column.name} holds for each value, so {one!r} and {other!r} would each get a whole one, in the "
        f"same {unit}. Name the period: per {unit}({column.name}). There are also "
        f"{', '.join(other for other in UNITS if other != unit)}."
        + ("" if dates.rank is None else f" If these numbers are no times, add {option('text', [column.name])}.")
    )


def _require_names(column: TimeColumn) -> None:
    """Times that no one form fits must not pass for names, of which each would get a whole quota."""
    fits = [~np.isnan(dates.local) for dates in column.readings]
    for dates, own in zip(column.readings, fits, strict=True):
        if dates.rank is not None:
            are_times = dates.form.endswith("seconds") and own.mean() > 0.8
        elif dates.step == DAY and dates.form.count("%") == 3:
            # 1.2.10 may be a code, but not if most values are like it.
            are_times = "%Y" in dates.form or "%B" in dates.form or own.mean() >= 0.5
        else:
            are_times = bool(np.any(fits, axis=0).all())
        if are_times:
            column.refuse_unread()
    if any(map(_CLOCK.search, column.texts)):
        column.refuse_unread()
    if counts_days(column.name) and (part := next(filter(_FRACTION.fullmatch, column.texts), None)):
        raise InputError(
            f"A quota per {column.name} holds for each value, and {part} is a moment within a day. Round the column "
            f"down, or give dates and write: per day({column.name})"
        )


def _periods(dates: Dates, unit: str) -> Floats:
    periods = calendar_periods(dates.local, SECONDS[unit])
    # The hour that comes twice as the clocks go back is two hours.
    return periods - np.trunc(dates.offsets / 3600) if unit == "hour" else periods


def _are_keys(column: TimeColumn) -> bool:
    return holds_keys(column.name, column.tables[0].reading.is_text(column.name))


def _one_spelling(value: object) -> str:
    text = name_key(value)
    if re.fullmatch(r"[+-]?[0-9]{1,25}(\.[0-9]{0,25})?", text):
        return f"{Decimal(text).normalize() + 0:f}"
    return text[:3] if text in LONG_NAMES else text


def _words(name: str) -> set[str]:
    return {word.lower().removesuffix("s") for word in re.findall("[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)}
