"""Text files: CSV, TSV or JSON Lines, plain or gzipped, from a file or standard input, a block at a time."""

import codecs
import gzip
import io
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import BinaryIO

import numpy as np

from minrisk.basics.errors import InputError, warn
from minrisk.tables.csv_records import MAX_RECORD_CHARACTERS, QuoteError, Records, Splitter
from minrisk.tables.file_rows import FileRows
from minrisk.tables.file_schema import Layout
from minrisk.tables.foreign import refuse_foreign_text
from minrisk.tables.header import SAMPLE_ROWS, Wanted, distinct_names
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
        yield from json_batches(chain([(text, final)], blocks), source, options, wanted)
        return
    layout, splitter, text, line = _read_header(text, final, source, options, wanted)
    offset = 0
    while True:
        block = splitter.split(text + "\n" if final and not text.endswith("\n") else text, line, final=final)
        if len(block.lines):
            if len(splitter.names) == 1 and (np.diff(block.lines, prepend=line - 1) > 1).any():
                warn(f"{source} has one column, and its empty lines are skipped. Write NA for a missing value.")
            yield FileRows(block.frame, layout, block.lines, offset)
        if final:
            return
        offset, line = offset + len(block.lines), block.rest_line
        if len(block.rest) > MAX_RECORD_CHARACTERS:
            raise InputError(
                f"The row in line {line} of {source} has more than {MAX_RECORD_CHARACTERS:,} characters. "
                "Look for a quote that is not closed."
            )
        more, final = next(blocks)
        text = block.rest + more


def _decoded(raw: BinaryIO, source: str, encoding: str, advance: Callable[[float], None]) -> Iterator[tuple[str, bool]]:
    """Blocks of text, and whether each is the last. The first is of a fixed size, as the header is sought in it."""
    gzipped = isinstance(raw, io.BufferedReader) and raw.peek(2).startswith(b"\x1f\x8b")
    stream = gzip.GzipFile(fileobj=raw) if gzipped else raw
    decoder = codecs.getincrementaldecoder(encoding)()
    size, line, done = HEAD_BYTES, 1, 0
    while True:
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
        yield text, final
        size, line = BLOCK_BYTES, line + int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))


def _not_text(source: str, line: int, encoding: str) -> InputError:
    return InputError(
        f"Line {line} of {source} is not {encoding} text. Name the file's encoding, such as --encoding cp1252 "
        "(Western Windows), gb18030 (Chinese) or utf-16, or save it as UTF-8. "
        "A workbook's name must end in .xlsx, and a Parquet file's in .parquet."
    )


def _read_header(
    head: str, final: bool, source: str, options: ReadOptions, wanted: Wanted
) -> tuple[Layout, Splitter, str, int]:
    """The layout, and the text under the header with its first line's number."""
    if "\0" in head[:100]:
        raise _not_text(source, 1, options.encoding)
    if not head.strip():
        raise InputError(f"{source} is empty. It needs a header row and rows of data.")
    # On a tie the first wins, and a lone column with decimal commas must not be split at them.
    separators = options.separator_mark or (";,\t|" if options.decimal_mark == "," else _SEPARATORS)
    possible = [mark for mark in separators if mark in head or mark == separators[0]]
    samples = {mark: _sample(Records(head, mark, source, final=final)) for mark in possible}
    separator = max(samples, key=lambda mark: _fitness(samples[mark], wanted))
    rows = samples[separator]
    records = Records(head, separator, source, final=final)
    if not rows:
        # The sample has hidden a fault in the first row's quotes, if there is one.
        next(iter(records), None)
        raise InputError(f"{source} has no header row in its first {HEAD_BYTES:,} bytes. Check that it is a CSV file.")
    header, above = wanted.header(rows, source, options.no_header)
    list(islice(records, above))
    kept = wanted.kept(header, source)
    sample = [row for row in rows[above:] if len(row) == len(header)]
    layout = Layout(source, header, kept, options, Decimals(options.decimal_mark, separator, sample), "line")
    return layout, Splitter(source, separator, distinct_names(header), kept), records.rest, records.rest_line


def _sample(records: Records) -> list[list[str]]:
    rows: list[list[str]] = []
    # Under the wrong separator quotes make no sense. Under the right one the error comes again later.
    with suppress(QuoteError):
        rows.extend(fields for _, fields in islice(records, SAMPLE_ROWS))
    return rows


def _fitness(rows: list[list[str]], wanted: Wanted) -> tuple[bool, bool, int, int]:
    """The right separator shows the wanted names, in a header that is as wide as the rows under it."""
    position, vouched = wanted.header_row(rows)
    width = len(rows[position]) if rows else 0
    as_wide = sum(len(row) == width for row in rows[position:]) if width > 1 else 0
    return vouched, width > 1, as_wide, width
