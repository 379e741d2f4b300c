"""What the user says about the values of a table's columns. A policy remembers it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

from minrisk.basics.errors import InputError
from minrisk.data.names import category_text, name_key

Words: TypeAlias = tuple[tuple[str | None, str], ...]
"""Pairs of a column and a word. A column of None is every column."""

# In this spelling only: `none`, `null`, `Na` and `-` may well be names.
MISSING_WORDS = frozenset({"NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "\\N", "?"})


@dataclass(frozen=True)
class Reading:
    text: tuple[str, ...] = ()
    """Columns of categories, though they may look like numbers."""
    missing: Words = ()
    """Words and codes that stand for a missing value."""
    not_missing: Words = ()
    """Those of the `MISSING_WORDS` that are categories, such as NA for Namibia."""

    @classmethod
    def of(cls, text: Any = None, missing: Any = None, not_missing: Any = None) -> "Reading":
        """From the arguments of `fit`: one value or a list, or for the last two a dict of those by column."""
        return cls(tuple(map(str, _listed(text))), _words(missing, "missing"), _words(not_missing, "not_missing"))

    def __or__(self, other: "Reading") -> "Reading":
        return Reading(
            tuple(dict.fromkeys(self.text + other.text)),
            tuple(dict.fromkeys(self.missing + other.missing)),
            tuple(dict.fromkeys(self.not_missing + other.not_missing)),
        )

    def is_text(self, column: str) -> bool:
        return any(_same(name, column) for name in self.text)

    def missing_in(self, column: str) -> frozenset[str]:
        """The user's own words and codes for a missing value. A code matches by its value: −999 is also −999.0."""
        return frozenset(word for name, word in self.missing if name is None or _same(name, column))

    def all_missing_in(self, column: str) -> frozenset[str]:
        """The user's own, and the `MISSING_WORDS` that are no categories of this column."""
        kept = {word for name, word in self.not_missing if name is None or _same(name, column)}
        return self.missing_in(column) | (MISSING_WORDS - kept)

    def named_columns(self) -> list[tuple[str, str]]:
        """Each column that it names, with the argument that does."""
        named = [(name, "text") for name in self.text]
        named += [(name, "missing") for name, _ in self.missing if name is not None]
        return named + [(name, "not_missing") for name, _ in self.not_missing if name is not None]


def _same(name: str, column: str) -> bool:
    return name == column or name_key(name) == name_key(column)


def _listed(given: Any) -> list[Any]:
    if given is None:
        return []
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _words(given: Any, argument: str) -> Words:
    words: list[tuple[str | None, str]] = []
    for item in [given] if isinstance(given, Mapping) else _listed(given):
        for column, values in item.items() if isinstance(item, Mapping) else [(None, item)]:
            for value in _listed(values):
                if isinstance(value, Iterable) and not isinstance(value, str):
                    raise InputError(f"{argument} holds {value!r}. Give values, or a dict such as {{'glucose': 0}}.")
                word = value.strip() if isinstance(value, str) else category_text(value)
                words.append((None if column is None else str(column), word))
    return tuple(words)
