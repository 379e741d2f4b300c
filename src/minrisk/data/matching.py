"""Which of a model's categories a value means. Python and SQL both read it from one `Matcher`."""

import re
import unicodedata
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeVar

import numpy as np

from minrisk.data.names import category_text
from minrisk.data.time_text import format_1_spellings, moment_text

K = TypeVar("K", bound=Hashable)

_TRUE, _FALSE = ("true", "t", "yes", "y", "1"), ("false", "f", "no", "n", "0")
_WHOLE = re.compile(r"[+-]?[0-9]{1,100}")
_FRACTION = re.compile(r"[+-]?(?:[0-9]+\.[0-9]*|\.[0-9]+)|[+-]?[0-9](?:\.[0-9]+)?[eE][+-][0-9]{1,2}")


@dataclass(frozen=True)
class Matcher:
    """Three tables of positions, tried in order. The last two hold only what just one category can mean."""

    exact: dict[str, int]
    """By the value's `category_text`."""
    lowered: dict[str, int]
    """By that text in lower case. It holds the other words for true and false, and the other forms of a time."""
    numbers: dict[int | float, int]
    """By the number that the text spells, so that 1 finds `01`, and 1.5 finds `1.50`."""

    def position(self, value: object) -> int:
        """−1 if the value means none of the categories."""
        text = category_text(value)
        if text in self.exact:
            return self.exact[text]
        if text.lower() in self.lowered:
            return self.lowered[text.lower()]
        if (number := _number(text)) is not None:
            return self.numbers.get(number, -1)
        return next((self.exact[old] for old in format_1_spellings(text) if old in self.exact), -1)


@lru_cache(maxsize=4096)
def matcher(known: tuple[str, ...]) -> Matcher:
    """`known` are spelt as `category_text` spells them."""
    lowered = [(form.lower(), position) for position, text in enumerate(known) for form in _forms(text)]
    numbers = [(number, position) for position, text in enumerate(known) if (number := _number(text)) is not None]
    exact = {text: position for position, text in enumerate(known)}
    return Matcher(exact, _unambiguous([*lowered, *_truth_words(known)]), _unambiguous(numbers))


def _forms(text: str) -> set[str]:
    """Accents may be one character or two. A time may come as any container or database writes it."""
    forms = {text, unicodedata.normalize("NFC", text), unicodedata.normalize("NFD", text)}
    moment = moment_text(text)
    if re.fullmatch(r"\d{4}-\d\d-\d\d", moment):
        forms.add(moment)
        moment += " 00:00:00"
    if parts := re.fullmatch(r"(\d{4}-\d\d-\d\d) (\d\d:\d\d:\d\d)\.?(\d*)", moment):
        day, clock, fraction = parts.groups()
        fractions = {f".{fraction.ljust(digits, '0')}".removesuffix(".") for digits in (0, 3, 6, 9)}
        zones = ("", "Z", "+00", "+00:00")
        forms |= {f"{day}{gap}{clock}{end}{zone}" for gap in " T" for end in fractions for zone in zones}
    return forms | {moment}


def _truth_words(known: Sequence[str]) -> list[tuple[str, int]]:
    """`f` is false beside `t`, but not beside `m`. Beside a third category, such as `maybe`, 1 and 0 may be codes."""
    words = [text.lower() for text in known]
    if set(words) <= {*_TRUE, *_FALSE}:
        families: list[tuple[str, ...]] = [_TRUE, _FALSE]
    elif {"yes", "no"} <= set(words) or {"true", "false"} <= set(words):
        families = [tuple(word for word in family if not word.isdigit()) for family in (_TRUE, _FALSE)]
    else:
        return []
    return [(other, at) for at, word in enumerate(words) for family in families if word in family for other in family]


def _number(text: str) -> int | float | None:
    """Whole numbers stay exact however long. A code such as `1E5` is no number."""
    if _WHOLE.fullmatch(text):
        return int(text)
    if not _FRACTION.fullmatch(text):
        return None
    value = float(text)
    # Single precision holds 0.1 as 0.10000000149…
    is_single = abs(value) < 2**24 and float(np.float32(value)) == value
    return float(str(np.float32(value))) if is_single and len(text) > 15 else value


def _unambiguous(pairs: Iterable[tuple[K, int]]) -> dict[K, int]:
    meanings: dict[K, set[int]] = {}
    for key, position in pairs:
        meanings.setdefault(key, set()).add(position)
    return {key: min(positions) for key, positions in meanings.items() if len(positions) == 1}
