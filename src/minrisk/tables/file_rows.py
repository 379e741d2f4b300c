"""A file's rows. They are held as they came, and a column is cast only when it is used."""

import re
from typing import Any

import polars as pl

from minrisk.basics.arrays import Floats, Ints
from minrisk.basics.messages import option
from minrisk.data.columns import ColumnRows
from minrisk.data.names import Label
from minrisk.data.numerals import Notation, currencies
from minrisk.data.rows import Categories
from minrisk.data.values import are_categories, category_of
from minrisk.tables.file_schema import Layout
from minrisk.tables.numbers import read_numbers

_DECIMAL_COMMA = re.compile(r"^\s*([+-]?\d+),(\d+)\s*$")
_PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")


class FileRows(ColumnRows):
    """Rows of a file, after `offset` earlier ones. Columns without a name are in `frame` but not in `columns`.

    `records` are the rows as the file held them, to write back to its format: lines of JSON, or lists of cells.
    """

    def __init__(
        self,
        frame: pl.DataFrame,
        layout: Layout,
        lines: Ints | None = None,
        offset: int = 0,
        records: list[Any] | None = None,
    ) -> None:
        super().__init__()
        self.frame, self.layout, self.lines, self.offset, self.records = frame, layout, lines, offset, records
        self.columns, self.source, self.reading = layout.columns, layout.source, layout.reading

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
        records = None if self.records is None else self.records[start:stop]
        return FileRows(self.frame[start:stop], self.layout, lines, self.offset + start, records).read_as(self.reading)

    def column(self, name: str) -> pl.Series:
        return self.frame.to_series(self._place_in_frame(name))

    def notation(self, name: str) -> Notation:
        return self.layout.notation(self._place_in_frame(name))

    def labels(self, name: str) -> Categories:
        return self.categories(name)

    def _place_in_frame(self, name: str) -> int:
        return self.layout.named[self.position(name)]

    def _read(self, name: str) -> tuple[pl.Series, list[str]]:
        cells, words = self.column(name), self.reading.missing_in(name)
        if words:
            cells = cells.set(cells.str.strip_chars().is_in(list(words)).fill_null(False), None)
        return read_numbers(cells, self.notation(name))

    def _read_numbers(self, name: str) -> Floats:
        if self.column(name).dtype == pl.String:
            values, signs = self._read(name)
            if not values.null_count():
                # An earlier batch may have had another currency.
                seen = self.layout.currencies.setdefault(self.resolve(name), set())
                seen |= currencies(signs)
                self._require_one_currency(name, seen)
                return values.to_numpy()
        return super()._read_numbers(name)

    def _is_numeric(self, name: str) -> bool:
        cells = self.column(name)
        if cells.dtype != pl.String:
            return super()._is_numeric(name)
        values, _ = self._read(name)
        if not values.null_count():
            # Where a file has no types, digits are numbers.
            return not self.layout.is_typed(self._place_in_frame(name)) or super()._is_numeric(name)
        words = cells.filter(values.is_null()).str.strip_chars().alias("word")
        if are_categories(values.drop_nulls().drop_nans().to_numpy(), dict(words.value_counts().iter_rows())):
            return False
        row = values.is_null().arg_true()[0]
        more = f" If the column holds categories, add {option('text', [self.resolve(name)])}."
        raise self._no_number(name, row, cells[row], more)

    def _categories(self, name: str) -> Categories:
        decimals = self.layout.decimals
        has_commas = (decimals.stated or decimals.separator != ",") and self.notation(name).mark != "."
        missing = self.reading.all_missing_in(name)
        column = self._named(name, _with_decimal_point if has_commas else category_of, missing)
        is_whole = all(isinstance(value, str) and _PLAIN_INTEGER.fullmatch(value) for value in column.values)
        if is_whole and not self.reading.is_text(name):
            return Categories(column.codes, tuple(map(int, column.values)))
        return column


def _with_decimal_point(value: Any) -> Label | None:
    return category_of(_DECIMAL_COMMA.sub(r"\1.\2", value) if isinstance(value, str) else value)
