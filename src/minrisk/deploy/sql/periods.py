"""`data/quota_periods.py` in SQL. Each distinct value is read once, and has no period where Python would refuse."""

from string import digits

from minrisk.data.dates import DAY, MONTH
from minrisk.data.quota_periods import LONG_NAMES, counts_days, holds_keys, meant_unit
from minrisk.data.times import SECONDS
from minrisk.deploy.sql.categories import is_missing
from minrisk.deploy.sql.columns import as_text, trimmed
from minrisk.deploy.sql.dates import Moment, moment, month_of
from minrisk.deploy.sql.expression import Value, call, case, idiom, label, one_of
from minrisk.deploy.sql.steps import LOOKED_UP, Steps

_MONTH_FIRST = 1.5
"""With the month first, a form counts a half more."""


def row_period(outer: Steps, column: str, unit: str | None) -> list[Value]:
    """What the rows of one period share. A row that has none gets no action."""
    steps = Steps(outer.engine, outer.reading)
    text = steps.name("text", trimmed(steps, LOOKED_UP))
    lower = steps.name("text", call("lower", text))
    value = steps.name("value", idiom(steps.engine.number, lower))
    is_gap = is_missing(steps, column, text, value)
    lower = steps.name("text", case((~is_gap & ~lower.equals(label("nan")), lower)))
    number = steps.name("value", case((~lower.is_null() & value.between(1e4, 1e19), value)))
    time = moment(steps, lower, number, SECONDS[unit] if unit else None)
    parts = [_by_unit(steps, unit, time)] if unit else _by_value(steps, column, lower, value, time)
    period = outer.look_up(as_text(outer, column), steps, parts)
    outer.requirements.append(~period[0].is_null())
    return period


def _by_unit(steps: Steps, unit: str, time: Moment) -> Value:
    least, most = _forms_that_fit(steps, time, time.form)
    # Whether the day or the month comes first, the same rows share a day.
    is_clear = least <= most if SECONDS[unit] <= DAY else least.equals(most)
    seconds = steps.name("seconds", case((least.equals(_MONTH_FIRST), time.if_month_first), otherwise=time.seconds))
    return case((is_clear, _period(steps, time, seconds, unit)))


def _by_value(steps: Steps, column: str, text: Value, value: Value, time: Moment) -> list[Value]:
    unit, are_keys = meant_unit(column), holds_keys(column, steps.reading.is_text(column))
    has_digits = idiom(" OR ".join(f"x LIKE '%{digit}%'" for digit in digits), text)
    # Beside a full date, whatever else has digits is another form of date.
    form = case((_is_time(time) & (time.form > 0), time.form), (has_digits, 0))
    least, most = _forms_that_fit(steps, time, steps.name("form", form))
    seconds = case((least.equals(_MONTH_FIRST), time.if_month_first), otherwise=time.seconds)
    seconds = steps.name("seconds", case((value.is_null(), seconds)) if are_keys else seconds)
    is_time = ~seconds.is_null()
    is_numeral = call("ltrim", text, label(digits + "+-.")).equals(label("")) & value.between(-(2**53), 2**53)
    name = case(
        (is_time, label("")),
        (is_numeral, label("0")),
        (one_of(text, LONG_NAMES), call("substring", text, label(1), label(3))),
        otherwise=text,
    )
    shortest = "s" if unit is None else min(unit, "day", key=SECONDS.__getitem__)
    number = case((is_time, _period(steps, time, seconds, shortest)), (is_numeral, value), otherwise=0)
    is_clear = ~text.is_null()
    if unit is not None:
        usual, swapped = (_are_alone(steps, time, one, unit) for one in (seconds, time.if_month_first))
        is_clear &= ~is_time | usual | (most.equals(_MONTH_FIRST) & swapped)
    if not are_keys:
        is_clear &= call("coalesce", least, 0) <= call("coalesce", most, 0)
        # A time of day in a form that is not known here would get a quota of its own.
        is_clear &= is_time | ~idiom("x LIKE '% %:__%'", text)
        if counts_days(column):
            is_clear &= is_time | ~is_numeral | ~idiom("x LIKE '%.___%'", call("rtrim", text, label("0")))
    return [case((is_clear, number)), name]


def _are_alone(steps: Steps, time: Moment, seconds: Value, unit: str) -> Value:
    """Whether no period holds two different times."""
    period = _period(steps, time, seconds, unit)
    spread = steps.name("spread", call("max_over", seconds, period) - call("min_over", seconds, period))
    return steps.name("spread", call("max_over", spread)).equals(0)


def _is_time(time: Moment) -> Value:
    return ~call("coalesce", time.seconds, time.if_month_first).is_null()


def _forms_that_fit(steps: Steps, time: Moment, form: Value) -> tuple[Value, Value]:
    """The least and the greatest of the forms that fit every value of the column. If none does, they cross."""
    is_other = form.equals(0)
    least = case((is_other | ~time.seconds.is_null(), form), (_is_time(time), _MONTH_FIRST))
    most = case((~time.if_month_first.is_null(), _MONTH_FIRST), (is_other | _is_time(time), form))
    return steps.name("form", call("max_over", least)), steps.name("form", call("min_over", most))


def _period(steps: Steps, time: Moment, seconds: Value, unit: str) -> Value:
    span = SECONDS[unit]
    if span >= MONTH:
        period = call("floor", month_of(steps, call("floor", seconds / DAY)) / round(span / MONTH))
    elif unit == "week":
        # 1970 began on a Thursday.
        period = call("floor", (seconds + 3 * DAY) / span)
    else:
        period = call("floor", seconds / span) - (time.offset_hours if unit == "hour" else 0)
    return steps.name("period", period)
