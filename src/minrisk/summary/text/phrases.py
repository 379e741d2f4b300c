"""Numbers and findings in words, shared by the printed summary, the notebook and the report."""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence
from math import floor, log10
from typing import TYPE_CHECKING

import numpy as np

from minrisk.data.names import Label

if TYPE_CHECKING:
    from minrisk.summary.record import Interval, Summary, Time

_MOST_NAMED = 5


def number(value: float, digits: int = 3) -> str:
    """At least `digits` significant digits, with no exponent at everyday sizes."""
    if value == 0 or not 1e-5 <= abs(value) < 1e15:
        return f"{value + 0:.{digits}g}"
    return f"{value:,.{max(digits - 1 - floor(log10(abs(value)) + 1e-9), 0)}f}"


def short(value: float, digits: int = 3) -> str:
    """`number`, less trailing zeros: for values that were given, not measured."""
    text = number(value, digits)
    return text.rstrip("0").rstrip(".") if "." in text and "e" not in text else text


def amount(value: float, unit: str | None, digits: int = 3) -> str:
    """A currency sign goes before the number, and any other unit after it."""
    if not unit:
        return number(value, digits)
    if len(unit) == 1 and unicodedata.category(unit) == "Sc":
        return f"{'-' if value < 0 else ''}{unit}{_money(abs(value), digits)}"
    return f"{number(value, digits)} {unit}"


def _money(size: float, digits: int) -> str:
    """Never with one decimal: 7, or 7.30."""
    text = number(size, digits)
    return f"{size:,.2f}".removesuffix(".00") if text[-2:-1] == "." else text


def loses(value: float, unit: str | None = None) -> str:
    """A loss with its verb. One below 0 is a gain."""
    return f"{'gains' if value < 0 else 'loses'} {amount(abs(value), unit)}"


def about(value: float, unit: str | None) -> str:
    """An estimate, whose third digit would mean nothing."""
    return f"about {amount(float(f'{value:.2g}'), unit, 2)}"


def percent(share: float, bound: float | None = None) -> str:
    """Never 0% or 100% for a share that is neither, and with enough digits to show on which side of `bound` it is."""
    if share < 1e-12 or share > 1 - 1e-12:
        return f"{abs(share):.0%}"
    text = short(100 * share, 2) if share < 0.00995 else f"{100 * share:.{max(1, -floor(log10(1 - share)) - 2)}f}"
    if bound is not None and abs(share - bound) > 1e-8 * bound:
        decimals = len(text.partition(".")[2])
        while (float(text) - 100 * bound) * np.sign(share - bound) <= 1e-10 * bound:
            decimals += 1
            text = f"{100 * share:.{decimals}f}"
    return f"{text}%"


def stated_percent(share: float) -> str:
    return f"{short(100 * share, 6)}%"


def span(interval: Interval | None, unit: str | None = None) -> str:
    return " to ".join(amount(end, unit) for end in interval or ())


def period_words(first: Time | None, last: Time | None, gap: str = " ") -> str:
    """Dates without their clock times, where the period is longer than a day or two."""
    start, end = str(first), str(last)
    if isinstance(first, str) and np.datetime64(end) - np.datetime64(start) > np.timedelta64(2, "D"):
        start, end = start[:10], end[:10]
    return start if start == end else f"{start}{gap}to {end}"


def class_words(label: Label, target: str | None) -> str:
    """A class in a sentence. A bare number would read as a count: "2% of 0 rows"."""
    if not is_bare(label):
        return str(label)
    return f"class {label}" if target is None else f"{target} = {label}"


def action_words(action: Label) -> str:
    return f"action {action}" if is_bare(action) else str(action)


def is_bare(name: Label) -> bool:
    """Whether a name, such as 1 or "yes", says nothing by itself."""
    text = str(name)
    return text.isascii() and (sum(map(str.isalpha, text)) < 2 or text.lower() in ("true", "false", "yes", "no"))


def first_of(texts: Sequence[str], most: int) -> str:
    return ", ".join(texts[:most]) + (", …" if len(texts) > most else "")


def either(actions: Sequence[Label]) -> str:
    return one_of([action_words(action) for action in actions], "actions")


def one_of(names: Sequence[str], noun: str) -> str:
    if len(names) > _MOST_NAMED:
        return f"one of {len(names):,} {noun}"
    return f"{', '.join(names[:-1])} or {names[-1]}" if len(names) > 1 else names[0]


def measured_words(summary: Summary) -> str:
    """How the figures were obtained."""
    rows = "rows" if summary.rows is None else f"{summary.rows:,} {'row' if summary.rows == 1 else 'rows'}"
    return {
        "exact": "exact",
        "simulation": "by simulation",
        "cross-validation": f"cross-validated on {rows}",
        "backtest": f"backtested on {rows}",
        "held-out": f"measured on {rows}",
        "training": f"on the {rows} that it was fitted to",
        "model": f"expected on {rows} if the probabilities are right",
        None: "not measured",
    }[summary.measured_on]
