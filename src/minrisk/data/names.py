"""Matching classes, actions, columns and categories by their text."""

import difflib
import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np

from minrisk.basics.errors import InputError

Label: TypeAlias = str | int | float | bool

_LONGEST_SHOWN = 80
WHOLE_NUMBER = re.compile(r"([+-]?\d+)\.0*")


def as_label(value: Any) -> Label:
    """A class or action name as a plain Python value."""
    plain = value.item() if isinstance(value, np.generic) else value
    if not isinstance(plain, str | int | float) or (isinstance(plain, float) and not np.isfinite(plain)):
        raise InputError(f"A class or action must be named by text or a number, not {value!r}.")
    return plain


def category_text(value: object) -> str:
    """The one spelling of a category: no surrounding spaces, `1.0` as `1`, `True` and `TRUE` as `true`."""
    text = str(value).strip()
    if whole := WHOLE_NUMBER.fullmatch(text):
        return whole[1]
    return text.lower() if text.lower() in ("true", "false") else text


def name_key(name: object) -> str:
    """What two spellings of one name share: letter case and the form of spaces and accents do not count."""
    text = " ".join(unicodedata.normalize("NFKC", category_text(name)).casefold().split())
    return text[1:] if re.fullmatch(r"\+\d+", text) else text


def matches(name: object, names: Sequence[Label]) -> list[int]:
    """The positions that `name` could mean. An exact spelling hides the looser ones."""
    text, key = str(name), name_key(name)
    exact = [position for position, other in enumerate(names) if str(other) == text]
    return exact or [position for position, other in enumerate(names) if name_key(other) == key]


def position_of(name: object, names: Sequence[Label], what: str, where: str) -> int:
    """The position of a class, action or column (`what`) that was named in `where`."""
    found = matches(name, names)
    if len(found) != 1:
        raise unmatched(name, names, what, where)
    return found[0]


def unmatched(name: object, names: Sequence[Label], what: str, where: str) -> InputError:
    """For a name that means none of the `names`, or several."""
    if found := matches(name, names):
        return InputError(
            f"The {what} {str(name)!r} in {where} could be any of {listed(names[i] for i in found)}. "
            "Spell it exactly, or rename one of them."
        )
    return InputError(f"Unknown {what} {str(name)!r} in {where}. {suggestion(name, names)}")


def absent_column(name: str, needed: Sequence[str], columns: Sequence[str], source: str) -> InputError:
    """For a column that a policy reads. The others that are absent are named with it."""
    keys = set(map(name_key, columns))
    absent = list(dict.fromkeys([name, *(other for other in needed if name_key(other) not in keys)]))
    spare = {name_key(column): column for column in columns if column not in needed}
    close = difflib.get_close_matches(name_key(name), spare, n=1, cutoff=0.7)
    remedy = f"If {spare[close[0]]!r} is {name!r}, rename it." if close else f"It has {listed(columns) or 'none'}."
    what = "column" if len(absent) == 1 else "columns"
    return InputError(f"The policy needs the {what} {listed(absent)}, which {source} does not have. {remedy}")


def suggestion(name: object, names: Sequence[Label]) -> str:
    spellings = {name_key(other): str(other) for other in names}
    close = difflib.get_close_matches(name_key(name), spellings, n=1, cutoff=0.7)
    return (f"Did you mean {spellings[close[0]]!r}? " if close else "") + f"Use one of {listed(names)}."


def listed(names: Iterable[object], most: int = 12) -> str:
    texts = [repr(text if len(text) <= _LONGEST_SHOWN else f"{text[:_LONGEST_SHOWN]}…") for text in map(str, names)]
    return ", ".join(texts[:most]) + (f" and {len(texts) - most:,} more" if len(texts) > most else "")


def sorted_labels(labels: Iterable[Label]) -> tuple[Label, ...]:
    """Numbers by value, also when they are written as text; then words."""

    def order(label: Label) -> tuple[int, float, str]:
        if not isinstance(label, str) or re.fullmatch(r"[+-]?\d+(\.\d*)?", label):
            return 0, float(label), str(label)
        return 1, 0.0, label

    return tuple(sorted(labels, key=order))


def label_array(labels: Sequence[Label]) -> np.ndarray:
    """Labels as an array that keeps their types: NumPy would turn [1, 'reject'] into two strings."""
    alike = len({type(label) for label in labels}) == 1 and not isinstance(labels[0], str)
    return np.array(labels, dtype=None if alike else object)
