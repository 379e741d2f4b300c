"""A file's column of text as numbers, quickly, and the decimal mark that it uses."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import polars as pl

from minrisk.data.numerals import CURRENCY, OTHER_MARK, Notation, marks_in, read_number

_ANY_SIGN = f"{CURRENCY}|[＄￡￥￦]"


def read_numbers(cells: pl.Series, notation: Notation) -> tuple[pl.Series, list[str]]:
    """`read_number` for a column, with null for None; and the currency signs in it.

    Polars takes the common forms, and Python the distinct cells that remain.
    """
    if notation.mark == ".":
        plain = cells.cast(pl.Float64, strict=False)
        if plain.null_count() == cells.null_count():
            return plain.fill_null(math.nan), []
    text = cells.fill_null("").str.strip_chars()
    bare, signs = text, []
    if text.str.contains(_ANY_SIGN).any():
        signs = text.str.extract(_ANY_SIGN, 0).drop_nulls().unique().to_list()
        bare = text.str.replace(rf"^{CURRENCY} ?([0-9.,]+)$|^([0-9.,]+) ?{CURRENCY}$", "${1}${2}")
    values = bare.str.replace(",", ".", literal=True).str.replace(r"\s*%$", "e-2").cast(pl.Float64, strict=False)
    foreign = OTHER_MARK[notation.mark] if notation.mark else ".,"
    doubtful = rf"[{foreign}]" if notation.stated else rf"^[+-]?[1-9]\d{{0,2}}[{foreign}]\d{{3}}(?:\D|$)"
    remaining = (values.is_null() | bare.str.contains(doubtful)).arg_true()
    if len(remaining):
        rest = text.gather(remaining)
        distinct = rest.unique()
        read = pl.Series([read_number(cell, notation) for cell in distinct], dtype=pl.Float64)
        values = values.scatter(remaining, rest.replace_strict(distinct, read, return_dtype=pl.Float64))
    return values, signs


@dataclass(frozen=True, eq=False)
class Decimals:
    """Finds each column's usual decimal mark in a `sample` of the file's first rows."""

    stated: str | None = None
    separator: str = ","
    sample: Sequence[Sequence[str]] = ()
    points: Collection[int] = ()
    """The columns whose format allows only a decimal point."""
    _found: dict[int, set[str]] = field(default_factory=dict)

    def notation(self, column: int) -> Notation:
        if column in self.points:
            return Notation(".")
        if self.stated:
            return Notation(self.stated, stated=True)
        marks = self._marks(column)
        if not marks and self.separator == ",":
            # Decimal commas are too rare in such a file for one column to vouch for another.
            return Notation(None if self._file_marks == {","} else ".")
        marks = marks or self._file_marks
        return Notation(next(iter(marks)) if len(marks) == 1 else None)

    def _marks(self, column: int) -> set[str]:
        if column not in self._found:
            self._found[column] = marks_in({row[column].strip() for row in self.sample})
        return self._found[column]

    @cached_property
    def _file_marks(self) -> set[str]:
        return {mark for column in range(len(self.sample[0]) if self.sample else 0) for mark in self._marks(column)}
