"""JSON Lines: one object to a line. Its values are held as text, as a CSV file's are, so no digit is lost."""

import io
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import polars as pl

from minrisk.basics.errors import InputError
from minrisk.tables.csv_records import MAX_RECORD_CHARACTERS
from minrisk.tables.file_rows import FileRows
from minrisk.tables.file_schema import Layout
from minrisk.tables.header import SAMPLE_ROWS, Wanted
from minrisk.tables.numbers import Decimals
from minrisk.tables.options import ReadOptions

_decode = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str).decode


def is_json_lines(head: str) -> bool:
    return re.match(r'\s*\{\s*["}]', head) is not None


def json_batches(blocks: Iterable[str], source: str, options: ReadOptions, wanted: Wanted) -> Iterator[FileRows]:
    """`blocks` are pieces of the text, of which the last ends its line. The first sets the columns."""
    layout, offset = None, 0
    for lines, texts in _whole_lines(blocks, source):
        records = [_record(text, line, source) for line, text in zip(lines, texts, strict=True)]
        if layout is None:
            layout = _layout(records, texts, source, options, wanted)
        elif not wanted.only:
            _refuse_new_keys(records, lines, layout)
        try:
            columns = [_cells(records, texts, key) for key in layout.header]
        except UnicodeError:
            raise InputError(f"{source} holds half a character, such as \\ud800. Remove it.") from None
        yield FileRows(pl.DataFrame(columns, layout.frame_names), layout, np.array(lines), offset, texts)
        offset += len(lines)


def json_lines_of(rows: FileRows, added: list[pl.Series]) -> bytes:
    """Rows that came as JSON Lines keep their own lines, with the new keys at the end."""
    lines = rows.records if rows.records and isinstance(rows.records[0], str) else None
    frame = rows.frame.hstack(added) if lines is None else pl.DataFrame(added)
    for name, dtype in frame.schema.items():
        if dtype == pl.Binary:
            raise InputError(f"Column {name!r} holds {dtype}, which JSON cannot. Write Parquet: -o NAME.parquet.")
    text = io.BytesIO()
    frame.write_ndjson(text)
    if lines is None:
        return text.getvalue()
    starts = (line[:-1].rstrip() for line in lines)
    ends = text.getvalue().decode().split("\n")[:-1]
    joined = (f"{start}{'' if start == '{' else ','}{end[1:]}\n" for start, end in zip(starts, ends, strict=True))
    return "".join(joined).encode()


def _whole_lines(blocks: Iterable[str], source: str) -> Iterator[tuple[list[int], list[str]]]:
    """The numbers and the text of the lines that are not blank, a block at a time."""
    rest, first = "", 1
    for text in blocks:
        *lines, rest = (rest + text).split("\n")
        filled = {number: line.strip() for number, line in enumerate(lines, first) if line.strip()}
        first += len(lines)
        if filled:
            yield list(filled), list(filled.values())
        if len(rest) > MAX_RECORD_CHARACTERS:
            raise InputError(f"Line {first} of {source} has over {MAX_RECORD_CHARACTERS:,} characters. Split it.")


def _record(text: str, line: int, source: str) -> dict[str, Any]:
    try:
        if isinstance(record := _decode(text), dict):
            return record
        reason = "it is no object"
    except (json.JSONDecodeError, RecursionError) as error:
        reason = getattr(error, "msg", "it is nested too deeply")
    raise InputError(f"Line {line} of {source} is not JSON Lines: {reason}. Write one whole {{…}} on each line.")


def _layout(
    records: list[dict[str, Any]], texts: list[str], source: str, options: ReadOptions, wanted: Wanted
) -> Layout:
    header = list(dict.fromkeys(key for record in records for key in record))
    sample = [json.loads(text, parse_int=float) for text in texts[:SAMPLE_ROWS]]
    numeric = {key for record in sample for key, value in record.items() if isinstance(value, float)}
    typed = {position for position, key in enumerate(header) if key not in numeric}
    decimals = Decimals(options.decimal_mark, points={*range(len(header))} - typed)
    return Layout(source, header, wanted.kept(header, source), options, decimals, "line", typed)


def _refuse_new_keys(records: list[dict[str, Any]], lines: list[int], layout: Layout) -> None:
    known = set(layout.file_header)
    for line, record in zip(lines, records, strict=True):
        if not record.keys() <= known:
            raise InputError(
                f"Line {line} of {layout.source} has the key {min(record.keys() - known)!r}, which its first lines "
                "lack. Add that key to the first line, with the value null."
            )


def _cells(records: list[dict[str, Any]], texts: list[str], key: str) -> pl.Series:
    cells = [record.get(key) for record in records]
    for row, cell in enumerate(cells):
        if isinstance(cell, bool):
            cells[row] = "true" if cell else "false"
        elif isinstance(cell, list | dict):
            # The numbers inside have been read as text.
            cells[row] = json.dumps(json.loads(texts[row])[key], ensure_ascii=False)
    return pl.Series(cells, dtype=pl.String)
