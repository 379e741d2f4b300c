"""A file's rows. They are held as they came, and a column is cast only when it is used."""

import re
from collections.abc import Callable
from threading import Lock
from typing import Any, TypeVar

import numpy as np
import polars as pl

from minrisk.basics.arrays import Floats, Ints
from minrisk.basics.errors import InputError
from minrisk.data.rows import Categories, Rows
from minrisk.tables.file_schema import Layout
from minrisk.tables.numbers import is_money, read_numbers, readings, why_no_number, without_codes

T = TypeVar("T")

# In this spelling only: `none`, `null`, `Na` and `-` may well be names.
_NO_CATEGORY = ("", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "\\N", "?")
_BAND = re.compile(r"[<>≤≥].*\d.*|\d.*(?:[+<>≤≥]|[^\W\d]{2}).*|\d+ ?[-–~] ?\d+")
_MOST_LEVELS = 12
_COMMON_SHARE = 0.05


class FileRows(Rows):
    """Rows of a file, after `offset` earlier ones. Columns without a name are in `frame` but not in `columns`."""

    def __init__(self, frame: pl.DataFrame, layout: Layout, lines: Ints | None = None, offset: int = 0) -> None:
        self.frame, self.layout, self.lines, self.offset = frame, layout, lines, offset
        self.columns, self.source = layout.columns, layout.source
        self._cast: dict[tuple[str, int], Any] = {}
        self._casting = Lock()

    def __len__(self) -> int:
        return self.frame.height

    def place(self, row: int) -> str:
        if self.lines is None:
            return f"row {self.offset + row + 1} of {self.source}"
        return f"{self.layout.unit} {self.lines[row]} of {self.source} (data row {self.offset + row + 1})"

    def part(self, start: int, stop: int) -> "FileRows":
        """Consecutive rows with their `frame`. Unlike a `block`, they cast their columns anew."""
        if start == 0 and stop >= len(self):
            return self
        lines = None if self.lines is None else self.lines[start:stop]
        return FileRows(self.frame[start:stop], self.layout, lines, self.offset + start)

    def is_numeric(self, name: str) -> bool:
        return self._once(self._is_numeric, name)

    def numbers(self, name: str) -> Floats:
        return self._once(self._numbers, name)

    def categories(self, name: str) -> Categories:
        return self._once(self._categories, name)

    def _once(self, cast: Callable[[int], T], name: str) -> T:
        key = cast.__name__, self.layout.named[self.position(name)]
        if key not in self._cast:
            with self._casting:
                if key not in self._cast:
                    self._cast[key] = cast(key[1])
        return self._cast[key]

    def _cells(self, column: int) -> pl.Series:
        """A column of numbers, truth values or text."""
        cells = self.frame.to_series(column)
        if cells.dtype.is_nested() or cells.dtype == pl.Binary:
            raise InputError(
                f"Column {cells.name!r} of {self.source} holds {cells.dtype}, not one value per row. "
                "Split it into columns, or leave it out with --ignore."
            )
        if cells.dtype.is_decimal():
            return cells.cast(pl.String).cast(pl.Float64)
        if cells.dtype == pl.Duration:
            return cells.dt.to_string()
        return cells if cells.dtype.is_numeric() or cells.dtype == pl.Boolean else cells.cast(pl.String)

    def _read(self, column: int) -> pl.Series:
        """Floats: NaN where a cell is missing, null where it is no number."""
        cells = self._cells(column)
        if cells.dtype != pl.String:
            floats = cells.cast(pl.Float64)
            return floats.fill_null(np.nan) if floats.null_count() else floats
        if words := [word.strip() for word in self.layout.options.missing]:
            cells = cells.set(cells.str.strip_chars().is_in(words).fill_null(False), None)
        return read_numbers(cells, self.layout.notation(column))

    def _numbers(self, column: int) -> Floats:
        values = self._read(column)
        if values.null_count():
            # A column of nothing but true and false counts as 1 and 0, as it does in Parquet and in a data frame.
            words = self._cells(column).str.strip_chars().str.to_lowercase()
            truths = words.replace_strict({"true": 1.0, "false": 0.0}, default=None, return_dtype=pl.Float64)
            if not (values.is_nan().fill_null(False) | truths.is_not_null()).all():
                raise self._no_number(column, values.is_null().arg_true()[0])
            values = truths.fill_null(np.nan)
        return without_codes(values.to_numpy(), self.layout.options.missing)

    def _no_number(self, column: int, row: int, more: str = "") -> InputError:
        name, text = self.layout.header[column].strip(), self._cells(column)[row].strip()
        reason = why_no_number(text, self.layout.notation(column))
        return InputError(f"In {self.place(row)}, column {name!r} holds {text[:80]!r}, {reason}{more}")

    def _is_numeric(self, column: int) -> bool:
        name, dtype = self.layout.header[column].strip(), self.frame.to_series(column).dtype
        if self.layout.is_text(column):
            return False
        if dtype != pl.String:
            return dtype.is_numeric() or dtype == pl.Null
        values = self._read(column)
        if not values.null_count():
            return True
        words = self._cells(column).filter(values.is_null()).str.strip_chars()
        if _are_categories(values.drop_nulls().drop_nans(), words):
            return False
        more = f" If the column holds categories, add --text {name!r}."
        raise self._no_number(column, values.is_null().arg_true()[0], more)

    def _categories(self, column: int) -> Categories:
        cells = self._cells(column)
        spellings = cells.drop_nulls().unique(maintain_order=True)
        names = self._category_names(spellings, column)
        values = names.drop_nulls().unique(maintain_order=True)
        codes = np.append(_positions(names, values), -1)[_positions(cells, spellings)]
        if values.dtype == pl.String and not self.layout.is_text(column):
            whole = values.cast(pl.Int64, strict=False)
            values = whole if whole.cast(pl.String).equals(values) else values
        return Categories(codes, tuple(values.to_list()))

    def _category_names(self, spellings: pl.Series, column: int) -> pl.Series:
        """What each spelling stands for; null for a missing value."""
        missing, decimals = self.layout.options.missing, self.layout.decimals
        if spellings.dtype != pl.String:
            numbers = without_codes(spellings.cast(pl.Float64).to_numpy(), missing)
            return spellings.clone().scatter(np.flatnonzero(np.isnan(numbers)), None)
        text = spellings.str.strip_chars()
        names = text
        if (decimals.stated or decimals.separator != ",") and self.layout.notation(column).mark != ".":
            names = names.str.replace(r"^([+-]?\d+),(\d+)$", "${1}.${2}")
        names = names.str.replace(r"^([+-]?\d+)\.0*$", "${1}")
        words = [*_NO_CATEGORY, *(word.strip() for word in missing)]
        return names.set(text.is_in(words) | names.is_in(words), None)


def _positions(cells: pl.Series, values: pl.Series) -> Ints:
    """Each cell's position among the distinct `values`, or −1."""
    found = cells.replace_strict(values, pl.Series(np.arange(len(values))), default=-1, return_dtype=pl.Int64)
    return found.fill_null(-1).to_numpy().astype(np.intp, copy=False)


def _are_categories(numbers: pl.Series, words: pl.Series) -> bool:
    """Whether a column with both is one of categories, such as 1, 2, 3+, and not one of numbers with stray words."""
    counts = dict(words.alias("word").value_counts().iter_rows())
    amounts = sum(bool(readings(word)) or is_money(word) for word in counts)
    levels = numbers.n_unique()
    if levels + amounts <= len(counts) - amounts:
        return True
    common = max(2, _COMMON_SHARE * (len(numbers) + len(words)))
    few_levels = not amounts and levels <= _MOST_LEVELS and (numbers == numbers.floor()).all()
    return few_levels and all(count >= common or _BAND.fullmatch(word) for word, count in counts.items())
