"""Writing rows to a workbook. Text is written as text, so a spreadsheet never runs it or drops its zeros."""

import io
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date, datetime, time, timedelta
from tempfile import TemporaryDirectory, gettempdir
from typing import Any, BinaryIO

import polars as pl
import xlsxwriter
from xlsxwriter.exceptions import FileCreateError

from minrisk.basics.errors import InputError
from minrisk.tables.file_rows import FileRows

MAX_SHEET_ROWS = 2**20
_MAX_COLUMNS = 2**14
_MAX_CHARACTERS = 2**15 - 1
# A spreadsheet keeps 15 digits of a whole number.
_PLAIN_NUMBER = r"^-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+(?:[eE][+-]?[0-9]{1,2})?|e[+-][0-9]{1,2})?$"
_TIME_FORMATS = {datetime: "yyyy-mm-dd hh:mm:ss", date: "yyyy-mm-dd", time: "hh:mm:ss", timedelta: "[h]:mm:ss"}
_REMEDY = "Write CSV or Parquet: -o NAME.csv."


@contextmanager
def sheet_sink(stream: BinaryIO) -> Iterator[Callable[[FileRows, list[pl.Series], bool], None]]:
    """Yields `write(rows, added, first)`. Rows wait in a temporary file, and the workbook is packed at the end."""
    packed = io.BytesIO()
    try:
        with (
            TemporaryDirectory(ignore_cleanup_errors=True) as folder,
            xlsxwriter.Workbook(packed, {"constant_memory": True, "tmpdir": folder, "use_zip64": True}) as book,
        ):
            yield _Sheet(book).write
    except (OSError, FileCreateError) as error:
        raise InputError(
            f"Cannot build the workbook in the temporary folder {gettempdir()}: {error}. Make room there, or name "
            "another folder in the variable TMPDIR. CSV and Parquet need no such room."
        ) from None
    stream.write(packed.getvalue())


class _Sheet:
    def __init__(self, book: Any) -> None:
        self._sheet, self._row = book.add_worksheet("decisions"), 0
        self._formats = {kind: book.add_format({"num_format": form}) for kind, form in _TIME_FORMATS.items()}
        self._widths: dict[int, int] = {}
        self._sheet.freeze_panes(1, 0)

    def write(self, rows: FileRows, added: list[pl.Series], first: bool) -> None:
        if self._row + first + len(rows) > MAX_SHEET_ROWS or rows.frame.width + len(added) > _MAX_COLUMNS:
            raise InputError(f"A sheet holds {MAX_SHEET_ROWS:,} rows of {_MAX_COLUMNS:,} columns at most. {_REMEDY}")
        if first:
            self._write_row((*rows.layout.header, *(column.name for column in added)))
        if rows.records and isinstance(rows.records[0], list):
            columns: list[Any] = list(zip(*rows.records, strict=True))
        else:
            columns = [_cells(rows, position) for position in range(rows.frame.width)]
        for values in zip(*columns, *(column.to_list() for column in added), strict=True):
            self._write_row(values)

    def _write_row(self, values: tuple[Any, ...]) -> None:
        sheet, row = self._sheet, self._row
        for column, value in enumerate(values):
            if value is None or value == "" or value != value:
                continue
            if isinstance(value, bool):
                sheet.write_boolean(row, column, value)
            elif (isinstance(value, float) and math.isfinite(value)) or (isinstance(value, int) and abs(value) < 1e15):
                sheet.write_number(row, column, value)
            elif _is_sheet_time(value):
                self._write_time(column, value)
            else:
                self._write_text(column, str(value))
        self._row += 1

    def _write_time(self, column: int, value: date | time | timedelta) -> None:
        self._sheet.write_datetime(self._row, column, value, self._formats[type(value)])
        width = len(_TIME_FORMATS[type(value)]) + 1
        if width > self._widths.get(column, 0):
            # In too narrow a column, a date shows as ####.
            self._sheet.set_column(column, column, width)
            self._widths[column] = width

    def _write_text(self, column: int, text: str) -> None:
        if len(text) > _MAX_CHARACTERS:
            raise InputError(f"Row {self._row} has a cell of over {_MAX_CHARACTERS:,} characters. {_REMEDY}")
        if text.startswith("<r>") and text.endswith("</r>"):
            # XlsxWriter would take this for its own markup, and write it unescaped.
            self._sheet.write_rich_string(self._row, column, text[0], text[1], text[2:])
        else:
            self._sheet.write_string(self._row, column, text)


def _is_sheet_time(value: Any) -> bool:
    """A sheet has no zones, and no sound dates until 1901."""
    if isinstance(value, date) and value.year <= 1900:
        return False
    return type(value) in _TIME_FORMATS and getattr(value, "tzinfo", None) is None


def _cells(rows: FileRows, position: int) -> list[Any]:
    """A column's values. Where the file had no types, a column of plain numbers becomes numbers."""
    cells, layout = rows.frame.to_series(position), rows.layout
    if cells.dtype.is_nested() or cells.dtype == pl.Binary:
        raise InputError(f"Column {cells.name!r} holds {cells.dtype}, which a sheet cannot. Write Parquet.")
    is_untyped_text = cells.dtype == pl.String and not layout.is_typed(position)
    may_be_numbers = is_untyped_text and layout.notation(position).mark == "." and not rows.reading.is_text(cells.name)
    if (may_be_numbers or cells.dtype.is_decimal()) and cells.cast(pl.String).str.contains(_PLAIN_NUMBER).all():
        cells = cells.cast(pl.String).cast(pl.Float64)
    return cells.to_list()
