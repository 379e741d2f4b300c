"""The one reader of data and loss files."""

import os
import sys
import zlib
from collections.abc import Generator, Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import polars as pl

from minrisk.basics.errors import InputError, warn
from minrisk.basics.progress import progress
from minrisk.tables.csv_file import text_batches
from minrisk.tables.file_rows import FileRows
from minrisk.tables.foreign import refuse_foreign_name
from minrisk.tables.header import Wanted
from minrisk.tables.interrupts import interruptible, reclaim_interrupt
from minrisk.tables.options import ReadOptions
from minrisk.tables.parquet_file import parquet_batches

PARQUET_SUFFIXES = (".parquet", ".pq")
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


class NoRowsError(InputError):
    """The file has a header alone."""


def read_table(path: str | os.PathLike[str], options: ReadOptions, wanted: Wanted) -> FileRows:
    """A whole file; `-` is standard input. The header is the row with the `wanted` columns."""
    rows = read_whole(path, options, wanted)
    for column, name in enumerate(rows.layout.header):
        if not name.strip() and _holds_values(rows.frame.to_series(column)):
            warn(f"Column {column + 1} of {rows.source} has no name, so it is not used. Name it to use it.")
    return rows


def read_batches(
    path: str | os.PathLike[str], options: ReadOptions, wanted: Wanted, description: str | None = "Reading"
) -> Generator[FileRows, None, None]:
    """The rows of `read_table` in bounded memory, with a progress bar if it has a `description`. No batch is empty."""
    reclaim_interrupt()
    source = "standard input" if path == "-" else os.fspath(path)
    try:
        batches = _by_format(os.fspath(path), source, options, wanted, description)
        first = next(batches, None)
        if first is None:
            raise NoRowsError(f"{source} has a header but no rows. Check that it is the right file, and whole.")
        yield first
        del first
        yield from batches
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {source}: {reason}. Check the name, and that the file is whole.") from None


def read_whole(path: str | os.PathLike[str], options: ReadOptions, wanted: Wanted) -> FileRows:
    return joined(list(read_batches(path, options, wanted)))


def joined(batches: Sequence[FileRows]) -> FileRows:
    """Consecutive batches of one file, as one."""
    lines = [batch.lines for batch in batches if batch.lines is not None]
    frame = pl.concat([batch.frame for batch in batches], rechunk=False)
    records = [record for batch in batches for record in batch.records or ()]
    return FileRows(
        frame, batches[0].layout, np.concatenate(lines) if lines else None, batches[0].offset, records or None
    )


def _holds_values(cells: pl.Series) -> bool:
    return bool(cells.str.strip_chars().str.len_bytes().sum() if cells.dtype == pl.String else cells.count())


def _by_format(
    path: str, source: str, options: ReadOptions, wanted: Wanted, description: str | None
) -> Iterator[FileRows]:
    suffix = Path(path).suffix.lower()
    with nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as stream:
        refuse_foreign_name(path)
        if suffix in PARQUET_SUFFIXES:
            yield from parquet_batches(path, options, wanted, description)
        elif suffix in WORKBOOK_SUFFIXES:
            from minrisk.tables.sheet import sheet_batches

            yield from sheet_batches(path, options, wanted)
        else:
            with progress(description, None if path == "-" else os.path.getsize(path) or None) as advance:
                yield from text_batches(interruptible(stream), source, options, wanted, advance)
