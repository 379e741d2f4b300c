"""One sheet of a workbook, read whole, as text."""

import io
import re
from collections.abc import Iterator
from typing import Any
from zipfile import BadZipFile, ZipFile

import fastexcel
import numpy as np
import polars as pl

from minrisk.basics.errors import InputError
from minrisk.data.names import listed, position_of
from minrisk.tables.file_rows import FileRows
from minrisk.tables.file_schema import Layout
from minrisk.tables.header import SAMPLE_ROWS, Wanted, distinct_names
from minrisk.tables.numbers import Decimals
from minrisk.tables.options import ReadOptions

_ERROR_CELL = re.compile(rb'(<(?:\w+:)?c\s[^<>]*?)\bt="e"')
_MOMENT = r"^(\d{4}-\d\d-\d\d) \d\d:\d\d:\d\d(?:\.\d+)?$"


def sheet_batches(path: str, options: ReadOptions, wanted: Wanted) -> Iterator[FileRows]:
    try:
        book = fastexcel.read_excel(_with_errors_as_text(path))
        sheet, text = _chosen_sheet(book, path, options, wanted)
        cells = _with_exact_numbers(book, sheet, text, options.decimal_mark or ".")
    except fastexcel.FastExcelError as error:
        reason = str(error).splitlines()[0]
        remedy = "Save it without a password" if "password" in str(error).lower() else "Open it, and save it as .xlsx"
        raise InputError(f"Cannot read {path} as a workbook ({reason}). {remedy}.") from None
    source = f"{path}, sheet {sheet!r}"
    sample = _sample(cells)
    header, above = wanted.header(sample, source, options.no_header)
    kept = wanted.kept(header, source)
    filled = cells.select(pl.any_horizontal(pl.all().str.strip_chars() != "")).to_series().fill_null(False)
    index = np.flatnonzero(filled.to_numpy())
    index = index[index >= above]
    cells.columns = distinct_names(header)
    layout = Layout(source, header, kept, options, Decimals(options.decimal_mark, sample=sample[above:]))
    if len(index):
        yield FileRows(pl.DataFrame([cells.to_series(column).gather(index) for column in kept]), layout, index + 1)


def _with_errors_as_text(path: str) -> str | bytes:
    """The workbook, with cells such as #DIV/0! retyped as the text that a CSV file would have.

    fastexcel reads some of them as empty, and fails on the others.
    """
    try:
        with ZipFile(path) as book:
            sheets = [name for name in book.namelist() if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name)]
            faulty = [name for name in sheets if b't="e"' in book.read(name)]
            if not faulty:
                return path
            retyped = io.BytesIO()
            with ZipFile(retyped, "w") as copy:
                for name in book.namelist():
                    content = book.read(name)
                    copy.writestr(name, _ERROR_CELL.sub(rb'\1t="str"', content) if name in faulty else content)
            return retyped.getvalue()
    except BadZipFile:
        return path


def _chosen_sheet(book: Any, path: str, options: ReadOptions, wanted: Wanted) -> tuple[str, pl.DataFrame]:
    """The sheet of `--sheet`, else the only one with the wanted columns."""
    names = book.sheet_names
    if options.sheet is not None:
        names = [names[position_of(options.sheet, names, "sheet", path)]]
    sheets = {name: _load(book, name, "string") for name in names}
    sheets = {name: text for name, text in sheets.items() if not text.is_empty()}
    if not sheets:
        raise InputError(f"In {path}, sheet {listed(names)} is empty. It needs a header row and rows of data.")
    fitting = [name for name, text in sheets.items() if wanted.header_row(_sample(text))[1]]
    if not fitting and (wanted.names or wanted.patterns):
        fitting = [next(iter(sheets))]  # Reading it will name the column that it lacks.
    fitting = fitting or list(sheets)
    if len(fitting) > 1:
        raise InputError(f"The table could be on any of the sheets {listed(fitting)} of {path}. Choose with --sheet.")
    return fitting[0], sheets[fitting[0]]


def _load(book: Any, sheet: str, dtype: str) -> pl.DataFrame:
    return book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=dtype).to_polars()


def _with_exact_numbers(book: Any, sheet: str, text: pl.DataFrame, mark: str) -> pl.DataFrame:
    """As text, fastexcel rounds numbers to nine places, and as floats it turns the text `007` into 7."""
    columns = []
    for words, floats, truths in zip(text, _load(book, sheet, "float"), _load(book, sheet, "boolean"), strict=True):
        # Only number cells convert to both, apart from TRUE and FALSE, which are no numbers as text.
        rounded = words.cast(pl.Float64, strict=False)
        is_number = truths.is_not_null() & floats.is_not_null() & rounded.is_not_null()
        exact = words.zip_with((rounded == floats).fill_null(True), floats.cast(pl.String))
        columns.append(exact.str.replace(".", mark, literal=True).zip_with(is_number, _with_plain_dates(words)))
    return pl.DataFrame(columns)


def _with_plain_dates(words: pl.Series) -> pl.Series:
    """fastexcel adds midnight to a date, which a CSV of the same sheet would not have."""
    moments = words.filter(words.str.contains(_MOMENT))
    return words.str.replace(_MOMENT, "${1}") if moments.str.ends_with(" 00:00:00").all() else words


def _sample(cells: pl.DataFrame) -> list[list[str]]:
    return [[cell or "" for cell in row] for row in cells.head(SAMPLE_ROWS).iter_rows()]
