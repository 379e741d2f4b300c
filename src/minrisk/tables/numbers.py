"""Numbers as people write them: `0,5`, `12%`, `1,234.50`, `NA`. Each cell is read alone, so batches do not matter."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl

from minrisk.basics.arrays import Floats

# In any letter case. Categories have a shorter list, as `none` is a fine name for one.
_NO_NUMBER = frozenset({"", "na", "n/a", "#n/a", "n.a.", "<na>", "nan", "null", "none", "\\n", "?", "-", "–", "—", "."})
_OTHER = {".": ",", ",": "."}
_SPACES = " \u00a0\u202f\u2009'’"
_FULL_WIDTH = str.maketrans("０１２３４５６７８９．，＋－％", "0123456789.,+-%")
_NUMBER = {
    mark: re.compile(
        rf"(?P<sign>[+−-]?)(?=[{mark}]?\d)"
        rf"(?P<whole>[1-9]\d{{0,2}}(?P<gap>[{other}{_SPACES}])\d{{3}}(?:(?P=gap)\d{{3}})*|\d*)"
        rf"(?:[{mark}](?P<part>\d*))?(?:[eE](?P<power>[+-]?\d{{1,9}}))?(?P<percent>\s*%)?"
    )
    for mark, other in _OTHER.items()
}


@dataclass(frozen=True)
class Notation:
    """A column's decimal mark. If it is only the usual one and not `stated`, it settles `1,234` and nothing else."""

    mark: str | None
    stated: bool = False


def readings(text: str) -> dict[str, float]:
    """The value of `text` under each decimal mark that makes it a number."""
    found = {}
    for mark, pattern in _NUMBER.items():
        if number := pattern.fullmatch(text.translate(_FULL_WIDTH)):
            whole = number["whole"].replace(number["gap"] or " ", "")
            # Shifting the exponent, unlike dividing, makes 12% the same float as 0.12.
            power = int(number["power"] or 0) - (2 if number["percent"] else 0)
            found[mark] = float(f"{number['sign'].replace('−', '-')}{whole}.{number['part'] or 0}e{power}")
    return found


def read_number(text: str, notation: Notation) -> float | None:
    """One stripped cell: NaN if it is missing, None if it is no number or could be two."""
    if text.lower() in _NO_NUMBER:
        return math.nan
    if re.fullmatch(r"[+-]?(inf|infinity|nan)", text, re.IGNORECASE | re.ASCII):
        return float(text)
    found = readings(text)
    if notation.mark and notation.stated:
        return found.get(notation.mark)
    if len(values := set(found.values())) == 1:
        return values.pop()
    return found.get(notation.mark) if notation.mark and notation.mark in text else None


def read_numbers(cells: pl.Series, notation: Notation) -> pl.Series:
    """`read_number` for a column. Polars takes the common forms, and Python the distinct cells that remain."""
    if notation.mark == ".":
        plain = cells.cast(pl.Float64, strict=False)
        if plain.null_count() == cells.null_count():
            return plain.fill_null(math.nan)
    text = cells.fill_null("").str.strip_chars()
    values = text.str.replace(",", ".", literal=True).str.replace(r"\s*%$", "e-2").cast(pl.Float64, strict=False)
    foreign = _OTHER[notation.mark] if notation.mark else ".,"
    doubtful = rf"[{foreign}]" if notation.stated else rf"^[+-]?[1-9]\d{{0,2}}[{foreign}]\d{{3}}(?:\D|$)"
    remaining = (values.is_null() | text.str.contains(doubtful)).arg_true()
    if len(remaining):
        rest = text.gather(remaining)
        distinct = rest.unique()
        read = pl.Series([read_number(cell, notation) for cell in distinct], dtype=pl.Float64)
        values = values.scatter(remaining, rest.replace_strict(distinct, read, return_dtype=pl.Float64))
    return values


def why_no_number(text: str, notation: Notation) -> str:
    """Continues "… holds 'text', "."""
    found = readings(text)
    if len(found) == 2:
        return (
            f"which could be {found['.']:.15g} or {found[',']:.15g}. "
            "Say which: --decimal point for the first, --decimal comma for the second."
        )
    if found:
        return f"which is not a number with --decimal {'point' if notation.mark == '.' else 'comma'}. Correct either."
    if is_money(text):
        return "which is not a plain number. Save the column without a currency or accounting format."
    return f"which is not a number. Correct it, or add --missing {text[:40]!r} if it stands for a missing value."


def is_money(text: str) -> bool:
    """Whether a cell is a number but for a currency sign, or an accountant's brackets or trailing minus."""
    return bool(readings(re.sub(r"[$€£¥￥₹₩元()]|-$", "", text).strip()))


def without_codes(values: Floats, missing: Iterable[str]) -> Floats:
    """NaN in place of numbers that stand for a missing value, such as −999."""
    codes = [value for word in missing if (value := read_number(word.strip(), Notation("."))) is not None]
    return np.where(np.isin(values, codes), np.nan, values) if codes else values


@dataclass(frozen=True, eq=False)
class Decimals:
    """Finds each column's usual decimal mark in a `sample` of the file's first rows."""

    stated: str | None = None
    separator: str = ","
    sample: Sequence[Sequence[str]] = ()
    _found: dict[int, set[str]] = field(default_factory=dict)

    def notation(self, column: int) -> Notation:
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
            cells = {row[column].strip() for row in self.sample}
            found = [readings(cell) for cell in cells if "." in cell or "," in cell]
            self._found[column] = {mark for marks in found if len(marks) == 1 for mark in marks}
        return self._found[column]

    @cached_property
    def _file_marks(self) -> set[str]:
        return {mark for column in range(len(self.sample[0]) if self.sample else 0) for mark in self._marks(column)}
