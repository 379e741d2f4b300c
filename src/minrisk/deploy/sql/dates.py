"""`data/dates.py` in SQL, for its commonest forms. It scans text with LTRIM, which every engine has."""

from string import ascii_lowercase, digits
from typing import NamedTuple

from minrisk.data.dates import COUNTS, DAY, FIRST_SHORT_YEAR, MONTH
from minrisk.data.quota_periods import MONTHS
from minrisk.deploy.sql.expression import NULL, Operand, Value, all_of, call, case, idiom, label, one_of
from minrisk.deploy.sql.steps import Steps

_DAYS_BEFORE_1970 = 719_468
"""From 1 March of the year 0. Counted from March, a year has its leap day last."""


class Moment(NamedTuple):
    """`form` is a whole number for each way of writing a date, and is negative if that is a number or has no day."""

    form: Value
    seconds: Value
    """Since 1970, by the value's own clock. NULL if it is no time."""
    if_month_first: Value
    """The same, where it could also be read as 03/15/2024 is; else NULL."""
    offset_hours: Value


class _Token(NamedTuple):
    text: Value
    number: Value
    month: Value
    rest: Value

    def has_digits(self, least: int, most: int) -> Value:
        return ~self.number.is_null() & _length(self.text).between(least, most)


def moment(steps: Steps, text: Value, number: Value, span: float | None) -> Moment:
    """`text` is in lower case, and `number` is its value. With a `span`, only forms that show such a period count."""
    a = _token(steps, text)
    b = _token(steps, _skipped(a.rest, "-/., "))
    c = _token(steps, _skipped(b.rest, "-/., "))
    is_year, is_short = (a.has_digits(4, 4), b.has_digits(4, 4), c.has_digits(4, 4)), a.has_digits(1, 2)
    has_two, has_year = c.text.equals(label("")), is_year[2] | c.has_digits(2, 2)
    # 24/03/15 may have its year first, which leaves it the same day as its like, but not the same month.
    is_numerals = is_short & b.has_digits(1, 2) & (is_year[2] if span and span > DAY else has_year)
    digits_date, digits_clock = _digits(steps, number)
    year, month = _floor(digits_date / 1e4), _remainder(_floor(digits_date / 100), 100)
    day = _remainder(digits_date, 100)
    in_words: list[tuple[Value, Operand, Operand, Operand]] = [
        (is_numerals, _year(c), b.number, a.number),
        (is_year[0] & ~b.number.is_null() & c.has_digits(1, 2), a.number, b.number, c.number),
        (is_year[0] & ~b.month.is_null() & c.has_digits(1, 2), a.number, b.month, c.number),
        (is_short & ~b.month.is_null() & has_year, _year(c), b.month, a.number),
        (~a.month.is_null() & b.has_digits(1, 2) & has_year, _year(c), a.month, b.number),
    ]
    others: list[tuple[Value, Operand, Operand, Operand]] = [(~digits_date.is_null(), year, month, day)]
    if span is None or span >= MONTH:
        others += [
            (number.between(190_001, 209_912), _floor(number / 100), _remainder(number, 100), 1),
            (number.is_null() & has_two & is_year[0], a.number, call("coalesce", b.month, b.number), 1),
            (number.is_null() & has_two & is_year[1], b.number, call("coalesce", a.month, a.number), 1),
            (has_two & ~a.month.is_null() & b.has_digits(2, 2), _year(b), a.month, 1),
        ]
    if span is None or span >= 3 * MONTH:
        others += [
            (is_year[0] & b.text.equals(label("q")), a.number, c.number * 3 - 2, 1),
            (a.text.equals(label("q")) & has_year, _year(c), b.number * 3 - 2, 1),
        ]
    forms = {**dict(enumerate(in_words, 1)), **{-code: one for code, one in enumerate(others, 1)}}
    counts = {-code: count for code, count in enumerate(COUNTS.values(), len(others) + 1)}
    is_spelt = [(one[0], code) for code, one in forms.items()]
    is_counted = [(number.between(count.least, count.most), code) for code, count in counts.items()]
    form = steps.name("form", case(*is_spelt, *is_counted))
    year, month, day = (
        steps.name("part", case(*((form.equals(code), one[part]) for code, one in forms.items()))) for part in (1, 2, 3)
    )
    clock, offset_hours = _clock(steps, c.rest)
    clock = steps.name("clock", case((number.is_null(), clock), otherwise=call("coalesce", digits_clock, 0)))
    # A spreadsheet's 09:00 may be a hair under.
    counted = [
        (form.equals(code), (number - count.zero) * count.unit + (5e-4 if count.unit == DAY else 0))
        for code, count in counts.items()
    ]
    seconds = case(*counted, otherwise=_days(steps, year, month, day) * DAY + clock)
    # Where dots part a date, the month never comes first.
    may_swap = form.equals(1) & ~_start(a.rest, 1).equals(label("."))
    swapped = case((may_swap, _days(steps, year, day, month) * DAY + clock))
    return Moment(form, steps.name("seconds", seconds), steps.name("seconds", swapped), offset_hours)


def month_of(steps: Steps, days: Value) -> Value:
    """12 × the year + the months since January, from the days since 1970."""
    since = steps.name("days", days + _DAYS_BEFORE_1970)
    centuries = _floor((since * 4 + 3) / 146_097)
    julian = steps.name("days", since + centuries - _floor(centuries / 4))
    year = steps.name("year", _floor((julian * 4 + 3) / 1461))
    return year * 12 + _floor(((julian - _floor(year * 1461 / 4)) * 5 + 2) / 153) + 2


def _days(steps: Steps, year: Value, month: Value, day: Value) -> Value:
    """Since 1970; NULL if the calendar has no such day."""
    years = steps.name("year", case((month <= 2, year - 1), otherwise=year))
    leap_days = _floor(years / 4) - _floor(years / 100) + _floor(years / 400)
    in_year = _floor((case((month <= 2, month + 9), otherwise=month - 3) * 153 + 2) / 5) + day - 1
    days = steps.name("days", years * 365 + leap_days + in_year - _DAYS_BEFORE_1970)
    is_real = month.between(1, 12) & year.between(1000, 2999) & month_of(steps, days).equals(year * 12 + month - 1)
    return steps.name("days", case((is_real, days)))


def _digits(steps: Steps, number: Value) -> tuple[Value, Value]:
    """Of 20240315, 2024031510 and so on to the second: the date's eight digits, and the seconds since midnight."""
    # Ten digits that start with 19 are likelier to be seconds since 1970.
    sizes = [
        (number.between((2e7 if size == 100 else 1.9e7) * size, 2.1e7 * size), size) for size in (1, 100, 1e4, 1e6)
    ]
    size = steps.name("size", case(*sizes))
    date = steps.name("digits", _floor(number / size))
    clock = steps.name("digits", (number - date * size) * 1e6 / size)
    return date, steps.name("clock", clock - _floor(clock / 100) * 40 - _floor(clock / 1e4) * 2400)


def _clock(steps: Steps, text: Value) -> tuple[Value, Value]:
    """From what follows a date: the seconds since midnight, or NULL if it is no time of day; and the zone's hours."""
    text = steps.name("clock", _skipped(text, " ,t_"))
    rest = steps.name("rest", _skipped(text, digits))
    ending = steps.name("rest", _skipped(text, digits + ":. "))
    zone, half = steps.name("rest", _skipped(ending, "apm zutcg")), _start(ending, 2)
    hour = _number(steps, _start(text, _length(text) - _length(rest)))
    minute, second = (_number(steps, call("substring", rest, label(start), label(2))) for start in (2, 5))
    second = case((call("substring", rest, label(4), label(1)).equals(label(":")), second), otherwise=0)
    noon = case((half.equals(label("pm")), 12), otherwise=0)
    shown = case((one_of(half, ["am", "pm"]), _remainder(hour, 12) + noon), otherwise=hour)
    has_colon, has_zone_or_ends = _start(rest, 1).equals(label(":")), one_of(_start(zone, 1), ["", "+", "-"])
    is_clock = all_of([has_colon, hour < 24, minute < 60, has_zone_or_ends])
    seconds = case((text.equals(label("")), 0), (is_clock, steps.name("hour", shown) * 3600 + minute * 60 + second))
    return steps.name("clock", seconds), call("coalesce", _number(steps, _start(zone, 3)), 0)


def _token(steps: Steps, text: Value) -> _Token:
    """The digits or the letters that `text` starts with."""
    text = steps.name("rest", text)
    is_word = one_of(_start(text, 1), ascii_lowercase)
    rest = steps.name("rest", case((is_word, _skipped(text, ascii_lowercase)), otherwise=_skipped(text, digits)))
    token = steps.name("token", _start(text, _length(text) - _length(rest)))
    names = [
        (one_of(token, sorted({name, name[:3]} | ({"sept"} if at == 9 else set()))), at)
        for at, name in enumerate(MONTHS, 1)
    ]
    return _Token(token, _number(steps, token), steps.name("month", case(*names)), rest)


def _number(steps: Steps, text: Value) -> Value:
    """Of up to four digits, so that no arithmetic on it overflows."""
    text = steps.name("token", text)
    is_digits = _skipped(text, digits + "+-").equals(label("")) & _length(text).between(1, 4)
    return steps.name("number", case((is_digits, idiom(steps.engine.number, text)), otherwise=NULL))


def _year(token: _Token) -> Value:
    number = token.number
    return case((number >= 100, number), (number >= FIRST_SHORT_YEAR - 1900, number + 1900), otherwise=number + 2000)


def _skipped(text: Value, characters: str) -> Value:
    return call("ltrim", text, label(characters))


def _start(text: Value, count: Value | int) -> Value:
    return call("substring", text, label(1), label(count) if isinstance(count, int) else count)


def _length(text: Value) -> Value:
    return call("length", text)


def _floor(value: Value) -> Value:
    return call("floor", value)


def _remainder(value: Value, divisor: float) -> Value:
    return value - _floor(value / divisor) * divisor
