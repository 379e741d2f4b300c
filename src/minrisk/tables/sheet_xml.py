"""What calamine does not report, read from a workbook's XML: errors, formulas, and the merged cells of .ods."""

import re
import zlib
from collections.abc import Iterator
from io import BytesIO
from pathlib import PurePosixPath
from typing import TypeAlias
from xml.etree.ElementTree import Element, ParseError, fromstring, iterparse
from zipfile import BadZipFile, ZipFile

from xlsxwriter.utility import xl_cell_to_rowcol

Place: TypeAlias = tuple[int, int]
Area: TypeAlias = tuple[Place, Place]
"""The row and column of the first cell and of the last, counted from 0."""

DAMAGED = (BadZipFile, ParseError, zlib.error, LookupError)
# Parsing the XML takes longer than reading the sheet, so it is first searched for a reason to.
_FORMULA_END = re.compile(rb"f>(?<=[/:]f>)")
_FORMULA_END_WITHOUT_VALUE = re.compile(_FORMULA_END.pattern + rb"(?!<v>[^<])")
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def faulty_cells(path: str, sheet: str) -> tuple[dict[Place, str], list[Place]]:
    """The cells that show an error such as #DIV/0!, and those whose formula has never been calculated.

    calamine reads the first as empty, and the second as empty or 0.
    """
    if not path.lower().endswith((".xlsx", ".xlsm")):
        return {}, []
    with ZipFile(path) as book:
        contents = fromstring(_part(book, "workbook.xml"))
        xml = _part(book, _sheet_file(book, contents, sheet))
    # A program that cannot calculate asks the spreadsheet to, and stores 0 or nothing meanwhile.
    is_stale = any(node.get("fullCalcOnLoad") in ("1", "true") for node in contents.iterfind("{*}calcPr"))
    if b't="e"' not in xml and not (_FORMULA_END if is_stale else _FORMULA_END_WITHOUT_VALUE).search(xml):
        return {}, []
    errors, empty, zeros, calculated_columns = {}, [], [], set()
    for place, kind, value in _formulas_and_errors(xml):
        if kind == "e" and value:
            errors[place] = value
        if value is None or (not value and kind != "str"):
            empty.append(place)
        elif is_stale and value in ("0", ""):
            zeros.append(place)
        else:
            calculated_columns.add(place[1])
    return errors, sorted(empty + [place for place in zeros if place[1] not in calculated_columns])


def _part(book: ZipFile, name: str) -> bytes:
    """Programs differ in the folders and the letter case of a workbook's parts."""
    paths = {PurePosixPath(path.replace("\\", "/").lower()): path for path in book.namelist()}
    found = [path for plain, path in paths.items() if plain.match(name.lower().lstrip("/"))]
    return book.read(found[0] if found else name)


def _sheet_file(book: ZipFile, contents: Element, sheet: str) -> str:
    targets = {link.get("Id"): link.attrib["Target"] for link in fromstring(_part(book, "workbook.xml.rels"))}
    tabs = {tab.get("name"): tab.attrib for tab in contents.iterfind("{*}sheets/{*}sheet")}
    links = [link for key, link in tabs[sheet].items() if key.endswith("}id")]
    return targets[links[0]]


def _formulas_and_errors(xml: bytes) -> Iterator[tuple[Place, str | None, str | None]]:
    """The place, type and stored value of each such cell. A row or cell without an address follows the last."""
    row = -1
    for _, node in iterparse(BytesIO(xml)):
        if not node.tag.endswith("}row"):
            continue
        space = node.tag.removesuffix("row")
        row = int(node.get("r", row + 2)) - 1
        for position, cell in enumerate(node):
            if cell.get("t") == "e" or cell.find(f"{space}f") is not None:
                column = xl_cell_to_rowcol(cell.get("r"))[1] if cell.get("r") else position
                yield (row, column), cell.get("t"), cell.findtext(f"{space}v")
        node.clear()


def ods_merged_areas(path: str) -> dict[str, list[Area]]:
    """By the name of the sheet."""
    with ZipFile(path) as book:
        xml = book.read("content.xml")
    if b"-spanned" not in xml:
        return {}
    return {table.attrib[f"{_ODS}name"]: list(_ods_areas(table)) for table in fromstring(xml).iter(f"{_ODS}table")}


def _ods_areas(table: Element) -> Iterator[Area]:
    def count(node: Element, what: str) -> int:
        return int(node.get(f"{_ODS}number-{what}", 1))

    top = 0
    for row in table.iter(f"{_ODS}table-row"):
        left = 0
        for cell in row:
            height, width = count(cell, "rows-spanned"), count(cell, "columns-spanned")
            if height * width > 1 and len(cell):
                for start in range(top, top + count(row, "rows-repeated")):
                    yield (start, left), (start + height - 1, left + width - 1)
            left += count(cell, "columns-repeated")
        top += count(row, "rows-repeated")
