"""What a value means, whatever container and type it came in: a category, a number, or a gap."""

import math
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import date, time, timedelta
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from minrisk.data.names import WHOLE_NUMBER, Label
from minrisk.data.numerals import NO_NUMBER, Notation, is_amount, read_number
from minrisk.data.rows import Categories
from minrisk.data.time_text import duration_text, moment_text

TRUTHS = {"true": 1.0, "false": 0.0}
_BAND = re.compile(r"[<>≤≥].*\d.*|\d.*(?:[+<>≤≥]|[^\W\d]{2}).*|\d+ ?[-–~] ?\d+")
_MOST_LEVELS = 12
_COMMON_SHARE = 0.05


def plain_value(value: Any) -> Label | None:
    """Text, a number or a truth value; None for a gap. A time becomes its one spelling."""
    if isinstance(value, str):
        return str(value) if value.strip() else None
    if value is None or type(value).__name__ == "NAType" or value != value:
        return None
    if isinstance(value, timedelta | np.timedelta64):
        return duration_text(value)
    if isinstance(value, np.datetime64):
        return moment_text(str(value.astype(np.promote_types(value.dtype, "M8[s]"))))
    if isinstance(value, date | time):
        return moment_text(value.isoformat())
    if isinstance(value, bytes):
        return plain_value(value.decode(errors="backslashreplace"))
    if isinstance(value, Decimal):
        return int(value) if value.is_finite() and value == value.to_integral_value() else float(value)
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, int | float):
        return value
    return float(value) if isinstance(value, Real) else str(value)


def category_of(value: Any) -> Label | None:
    """`plain_value`, with the spellings of one category joined: no surrounding spaces, `1.0` as `1`, a time as one."""
    if type(value) is not str:
        value = plain_value(value)
        if not isinstance(value, str):
            return value
    text = value.strip()
    if "." in text and (whole := WHOLE_NUMBER.fullmatch(text)):
        return whole[1]
    return moment_text(text) if ":" in text else text or None


def written_value(value: Any) -> Label | None:
    """`plain_value`, but a time stays in its own zone, and a pandas period is its first moment."""
    if type(value) is str:
        return value.strip() or None
    value = getattr(value, "start_time", value)
    return str(value) if isinstance(value, date) and value == value else plain_value(value)


def renamed(column: Categories, name_of: Callable[[Any], Label | None]) -> Categories:
    """Values with one name become one, and those with none become gaps."""
    codes: dict[Label, int] = {}
    lookup = [-1 if (name := name_of(value)) is None else codes.setdefault(name, len(codes)) for value in column.values]
    unchanged = len(codes) == len(lookup)
    return Categories(column.codes if unchanged else np.array([*lookup, -1])[column.codes], tuple(codes))


def is_code(value: Label, codes: Collection[float]) -> bool:
    """Whether a category is one of the numbers that stand for a missing value."""
    if isinstance(value, bool):
        return False
    number = read_number(value, Notation(".")) if isinstance(value, str) else value
    return number in codes


def number_of(value: Label | None, missing: Collection[str], notation: Notation) -> float | None:
    """NaN for a gap, and None for what is no number."""
    if not isinstance(value, str):
        return math.nan if value is None else float(value)
    return math.nan if value.strip() in missing else read_number(value.strip(), notation)


def are_codes(texts: Sequence[str]) -> bool:
    """Whether numbers that a typed table holds as text are codes, such as postcodes.

    Whole numbers are, unless a word for a missing value, such as `?`, is why they were left as text.
    """
    digits = [text for text in texts if text.lower() not in NO_NUMBER]
    if not digits or not all(re.fullmatch(r"[+-]?\d+", text) for text in digits):
        return False
    return len(digits) == len(texts) or any(re.match(r"0\d", text) for text in digits)


def are_categories(numbers: np.ndarray, words: Mapping[str, int]) -> bool:
    """Whether a column with both is one of categories, such as 1, 2, 3+, and not one of numbers with stray words.

    `words` has the count of each.
    """
    amounts = sum(map(is_amount, words))
    levels = len(np.unique(numbers))
    if levels + amounts <= len(words) - amounts:
        return True
    common = max(2, _COMMON_SHARE * (len(numbers) + sum(words.values())))
    few_levels = not amounts and levels <= _MOST_LEVELS and bool((numbers == np.floor(numbers)).all())
    return few_levels and all(count >= common or _BAND.fullmatch(word) for word, count in words.items())
