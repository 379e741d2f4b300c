"""One sheet of a workbook, read whole. Its cells become the text that a CSV file of it would have."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import Any

import numpy as np
import polars as pl
from python_calamine import CalamineError, CalamineWorkbook, PasswordError, SheetTypeEnum, SheetVisibleEnum
from xlsxwriter.utility import xl_rowcol_to_cell

from minrisk.basics.errors import InputError, warn
from minrisk.basics.messages import option
from minrisk.data.names import listed, position_of
from minrisk.tables.file_rows import FileRows
from minrisk.tables.file_schema import Layout
from minrisk.tables.header import SAMPLE_ROWS, Wanted
from minrisk.tables.numbers import Decimals
from minrisk.tables.options import ReadOptions
from minrisk.tables.sheet_xml import DAMAGED, Area, faulty_cells, ods_merged_areas


@dataclass(frozen=True)
class _Sheet:
    name: str
    cells: np.ndarray
    """Python's values by row and column, with "" in an empty cell."""
    merged: Sequence[Area]

    def sample(self) -> list[list[str]]:
        """The first rows. A merged cell counts once, in its last row, so that a title does not pass for a header."""
        cells = self.cells[:SAMPLE_ROWS].copy()
        for (top, left), (bottom, right) in self.merged:
            area = cells[top : bottom + 1, left : right + 1]
            if area.size:
                area[:] = ""
                area[-1, 0] = self.cells[top, left]
        return [[_text(cell, ".") for cell in row] for row in cells]


def sheet_batches(path: str, options: ReadOptions, wanted: Wanted) -> Iterator[FileRows]:
    try:
        with CalamineWorkbook.from_path(path) as book:
            sheet = _chosen_sheet(book, path, options, wanted)
        errors, uncalculated = faulty_cells(path, sheet.name)
        for place, error in errors.items():
            sheet.cells[place] = error
    except (CalamineError, *DAMAGED) as error:
        remedy = "Save it without a password" if isinstance(error, PasswordError) else "Open it, and save it as .xlsx"
        raise InputError(f"Cannot read {path} as a workbook ({error}). {remedy}.") from None
    source = f"{path}, sheet {sheet.name!r}"
    header, above = wanted.header(sheet.sample(), source, options.no_header)
    kept = wanted.kept(header, source)
    for row, column in uncalculated:
        if row >= above - 1 and column in kept:
            raise InputError(
                f"In {source}, the formula in cell {xl_rowcol_to_cell(row, column)} has never been calculated, so the "
                "file does not hold its value. Open the workbook in a spreadsheet and save it first."
            )
    index = _data_rows(sheet, header, above, source)
    if not len(index):
        return
    cells, mark = sheet.cells[index], options.decimal_mark or "."
    columns = [pl.Series(_texts(cells[:, at], mark)).replace("", None) for at in kept]
    sample = [[_text(cell, mark) for cell in row] for row in cells[:SAMPLE_ROWS]]
    # A number's own cell has one reading, whatever marks the text in other columns has.
    points = [at for at in kept if mark == "." and not any(isinstance(cell, str) and cell for cell in cells[:, at])]
    layout = Layout(source, header, kept, options, Decimals(options.decimal_mark, sample=sample, points=points))
    records = None if wanted.only else cells.tolist()
    yield FileRows(pl.DataFrame(columns, layout.frame_names), layout, index + 1, records=records)


def _chosen_sheet(book: CalamineWorkbook, path: str, options: ReadOptions, wanted: Wanted) -> _Sheet:
    """The sheet of `--sheet`, else the only one with the wanted columns. Hidden sheets come last."""
    tabs = {tab.name: tab.visible for tab in book.sheets_metadata if tab.typ == SheetTypeEnum.WorkSheet}
    names = list(tabs)
    if options.sheet is not None:
        names = [names[position_of(options.sheet, names, "sheet", path)]]
    is_ods = path.lower().endswith(".ods")
    ods_areas = ods_merged_areas(path) if is_ods else {}
    sheets = []
    for name in names:
        sheet = book.get_sheet_by_name(name, load_merged_cells=not is_ods)
        cells = np.array(sheet.to_python(skip_empty_area=False), dtype=object)
        if cells.size:
            sheets.append(_Sheet(name, cells, ods_areas.get(name, []) if is_ods else sheet.merged_cell_ranges))
    if not sheets:
        raise InputError(f"In {path}, sheet {listed(names)} is empty. It needs a header row and rows of data.")
    fitting = [sheet for sheet in sheets if wanted.header_row(sheet.sample())[1]]
    candidates = fitting or sheets
    candidates = [sheet for sheet in candidates if tabs[sheet.name] == SheetVisibleEnum.Visible] or candidates
    # Where no sheet has the wanted columns, reading the first will name the one that it lacks.
    if len(candidates) > 1 and (fitting or not (wanted.names or wanted.patterns)):
        choices = listed([sheet.name for sheet in candidates])
        raise InputError(f"The table could be on any of the sheets {choices} of {path}. Choose with {option('sheet')}.")
    return candidates[0]


def _data_rows(sheet: _Sheet, header: list[str], above: int, source: str) -> np.ndarray:
    """The rows under the header that have a value of their own. Each merged cell in them takes its area's value."""
    cells = sheet.cells
    named = np.array([bool(name.strip()) for name in header])
    first, last = named.argmax(), len(named) - 1 - named[::-1].argmax()
    is_own = np.frompyfunc(lambda cell: not isinstance(cell, str) or bool(cell.strip()), 1, 1)(cells).astype(bool)
    is_own[:above] = False
    headings = []
    for (top, left), (bottom, right) in sheet.merged:
        area = np.s_[top : bottom + 1, left : right + 1]
        if not cells[area].size:
            continue
        value, is_data = cells[top, left], is_own[top, left]
        is_own[area] = False
        if is_data and isinstance(value, str) and left <= first < last <= right:
            headings.append(top + 1)
            continue
        # A column without a name only widens the one before it.
        cells[area] = np.where(named[left : right + 1], np.array(value, dtype=object), "")
        cells[top, left], is_own[top, left] = value, is_data
    if headings:
        warn(f"In {source}, skipped {len(headings)} heading(s) merged across the table, first in row {min(headings)}.")
    return np.flatnonzero(is_own.any(axis=1))


def _texts(cells: np.ndarray, mark: str) -> list[str]:
    if datetime in set(map(type, cells)):
        # Among times of day, midnight is one too.
        return [_text(datetime.combine(cell, time()) if type(cell) is date else cell, mark) for cell in cells]
    return [_text(cell, mark) for cell in cells]


def _text(cell: Any, mark: str) -> str:
    if isinstance(cell, float):
        return f"{cell:.0f}" if cell.is_integer() else repr(cell).replace(".", mark)
    if isinstance(cell, bool):
        return "true" if cell else "false"
    if isinstance(cell, timedelta):
        # Hours run on past 24, as a spreadsheet shows them.
        hours, rest = divmod(abs(cell), timedelta(hours=1))
        return f"{'-' if cell.days < 0 else ''}{hours:02}{str(rest).removeprefix('0')}"
    return str(cell)
