"""Text files: CSV, TSV or JSON Lines, plain or gzipped, from a file or standard input, a block at a time."""

import codecs
import gzip
import io
from collections.abc import Callable, Iterator
from itertools import chain
from typing import BinaryIO

import numpy as np
import polars as pl

from minrisk.basics.arrays import Bools
from minrisk.basics.errors import InputError, warn
from minrisk.basics.messages import option
from minrisk.tables.csv_records import MAX_RECORD_CHARACTERS, Records
from minrisk.tables.file_rows import FileRows
from minrisk.tables.file_schema import Layout
from minrisk.tables.foreign import refuse_foreign_text
from minrisk.tables.header import SAMPLE_ROWS, Wanted
from minrisk.tables.json_lines import is_json_lines, json_batches
from minrisk.tables.numbers import Decimals
from minrisk.tables.options import ReadOptions

BLOCK_BYTES = 2**22
HEAD_BYTES = 2**20
_SEPARATORS = ",;\t|"


def text_batches(
    stream: BinaryIO, source: str, options: ReadOptions, wanted: Wanted, advance: Callable[[float], None]
) -> Iterator[FileRows]:
    blocks = _decoded(stream, source, options.encoding, advance)
    text, final = next(blocks)
    text = text.removeprefix("\ufeff")
    refuse_foreign_text(text, source)
    if is_json_lines(text):
        yield from json_batches(chain([text], (more for more, _ in blocks)), source, options, wanted)
        return
    layout, records, above = _read_header(text, source, options, wanted)
    offset, line = 0, 1
    while True:
        rows = _rows(records, above, layout, line, offset)
        line += int(records.lines[-1])
        if records.is_broken or (final and records.rest):
            raise _faulty_quote(source, line)
        if len(rows):
            yield rows
        if final:
            return
        if len(records.rest) > MAX_RECORD_CHARACTERS:
            raise InputError(
                f"The row in line {line} of {source} has more than {MAX_RECORD_CHARACTERS:,} characters. "
                "Look for a quote that is not closed."
            )
        text, final = next(blocks)
        records, above, offset = Records(records.rest + text, records.separator), 0, offset + len(rows)


def _rows(records: Records, above: int, layout: Layout, line: int, offset: int) -> FileRows:
    """The records after the first `above`, less the blank ones. The first record is in `line`."""
    width, source = len(layout.file_header), layout.source
    chosen = np.arange(len(records.widths)) >= above
    odd = np.flatnonzero(chosen & (records.widths != width))
    if len(ragged := odd[~records.are_blank(odd, width)]):
        raise _ragged(source, line + records.lines[ragged[0]], records.widths[ragged[0]], width, records.separator)
    chosen[odd] = False
    frame = records.frame(chosen, width, layout.kept)
    unfilled = np.flatnonzero(chosen)[_are_unfilled(frame)]
    if len(blank := unfilled[records.are_blank(unfilled, width)]):
        chosen[blank] = False
        frame = records.frame(chosen, width, layout.kept)
    if width == 1 and (np.diff(np.flatnonzero(chosen), prepend=above - 1) > 1).any():
        warn(f"{source} has one column, and its empty lines are skipped. Write NA for a missing value.")
    frame.columns = layout.frame_names
    return FileRows(frame, layout, line + records.lines[:-1][chosen], offset)


def _are_unfilled(frame: pl.DataFrame) -> Bools:
    unfilled = np.ones(frame.height, bool)
    for cells in frame:
        unfilled &= (cells.str.strip_chars().fill_null("") == "").to_numpy()
        if not unfilled.any():
            break
    return unfilled


def _ragged(source: str, line: int, count: int, width: int, separator: str) -> InputError:
    if count < width:
        remedy = "Give every row all its fields, empty ones too, or remove the row if it is a note."
    elif width == 1 and separator == ",":
        remedy = f"If its comma is a decimal mark, add {option('decimal', 'comma')}."
    else:
        remedy = f"Put quotes around a value that holds {separator!r}."
    return InputError(
        f"The row in line {line} of {source} has {count} field(s), but the header has {width}. {remedy} If fields are "
        f"not parted by {separator!r}, give {option('separator')}."
    )


def _faulty_quote(source: str, line: int) -> InputError:
    return InputError(
        f'In line {line} of {source}, a field opens with a quote (") but does not end with one. '
        'Close the quote, and double any quote inside the field ("").'
    )


def _decoded(raw: BinaryIO, source: str, encoding: str, advance: Callable[[float], None]) -> Iterator[tuple[str, bool]]:
    """Blocks of text, and whether each is the last, which ends its line. The header is sought in the first."""
    gzipped = isinstance(raw, io.BufferedReader) and raw.peek(2).startswith(b"\x1f\x8b")
    stream = gzip.GzipFile(fileobj=raw) if gzipped else raw
    decoder = codecs.getincrementaldecoder(encoding)()
    size, line, done, final = HEAD_BYTES, 1, 0, False
    while not final:
        data = stream.read(size)
        final = len(data) < size
        try:
            text = decoder.decode(data, final)
        except UnicodeError as error:
            line += error.object.count(b"\n", 0, error.start) if isinstance(error, UnicodeDecodeError) else 0
            raise _not_text(source, line, encoding) from None
        if raw.seekable():
            advance(raw.tell() - done)
            done = raw.tell()
        yield text + "\n" if final and not text.endswith("\n") else text, final
        size, line = BLOCK_BYTES, line + int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))


def _not_text(source: str, line: int, encoding: str) -> InputError:
    return InputError(
        f"Line {line} of {source} is not {encoding} text. Name the file's encoding, such as "
        f"{option('encoding', 'cp1252')} (Western Windows), gb18030 (Chinese) or utf-16, or save it as UTF-8. A "
        "workbook's name must end in .xlsx, and a Parquet file's in .parquet."
    )


def _read_header(head: str, source: str, options: ReadOptions, wanted: Wanted) -> tuple[Layout, Records, int]:
    """The layout, the first records, and how many of them come before the data."""
    if "\0" in head[:100]:
        raise _not_text(source, 1, options.encoding)
    if not head.strip():
        raise InputError(f"{source} is empty. It needs a header row and rows of data.")
    # On a tie the first wins, and a lone column with decimal commas must not be split at them.
    separators = options.separator_mark or (";,\t|" if options.decimal_mark == "," else _SEPARATORS)
    possible = [mark for mark in separators if mark in head or mark == separators[0]]
    splits = [Records(head, mark) for mark in possible]
    records = max(splits, key=lambda split: _fitness(split.sample(SAMPLE_ROWS), wanted))
    rows = records.sample(SAMPLE_ROWS)
    if not rows:
        if records.is_broken or records.rest.count('"') % 2:
            raise _faulty_quote(source, 1)
        raise InputError(f"{source} has no header row in its first {HEAD_BYTES:,} bytes. Check that it is a CSV file.")
    header, above = wanted.header(rows, source, options.no_header)
    sample = [row for row in rows[above:] if len(row) == len(header)]
    decimals = Decimals(options.decimal_mark, records.separator, sample)
    return Layout(source, header, wanted.kept(header, source), options, decimals, "line"), records, above


def _fitness(rows: list[list[str]], wanted: Wanted) -> tuple[bool, bool, int, int]:
    """The right separator shows the wanted names, in a header that is as wide as the rows under it."""
    position, vouched = wanted.header_row(rows)
    width = len(rows[position]) if rows else 0
    as_wide = sum(len(row) == width for row in rows[position:]) if width > 1 else 0
    return vouched, width > 1, as_wide, width
