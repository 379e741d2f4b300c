"""Writing a file's rows back, with columns of our own added, a batch at a time."""

import gzip
import io
import re
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from operator import call
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

import numpy as np
import polars as pl

from minrisk.basics.atomic import atomic_file, is_closed_pipe
from minrisk.basics.errors import InputError, warn
from minrisk.data.names import name_key
from minrisk.data.rows import Categories
from minrisk.data.values import renamed
from minrisk.tables.file_rows import FileRows
from minrisk.tables.foreign import FOREIGN_FORMATS
from minrisk.tables.json_lines import json_lines_of
from minrisk.tables.parquet_sink import parquet_sink
from minrisk.tables.read import PARQUET_SUFFIXES, WORKBOOK_SUFFIXES

_JSON_SUFFIXES = (".jsonl", ".ndjson")
_FORMULA = re.compile(r"[\t\r]|\s*[=+@＝＋＠－-]")
_SIGNED_NUMBER = re.compile(r"[+-](?:(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?%?)?")


Added: TypeAlias = dict[str, Categories | np.ndarray]
"""New columns by name. An array of objects is written as text. NaN and None are empty cells."""


@contextmanager
def table_writer(path: Path | None) -> Iterator[Callable[[FileRows, Added], None]]:
    """Yields `write(rows, added)`. The file appears only if the block ends well. None is CSV on standard output."""
    name = "" if path is None else path.name.lower()
    plain_name = name.removesuffix(".gz")
    is_text = not name.endswith((*PARQUET_SUFFIXES, ".xlsx"))
    if is_text and plain_name.endswith((*WORKBOOK_SUFFIXES, *PARQUET_SUFFIXES, *FOREIGN_FORMATS, ".json")):
        raise InputError(
            f"Cannot write {path} in that format. End the name in .csv, .tsv, .csv.gz, .jsonl, .xlsx or .parquet."
        )
    is_csv = is_text and not plain_name.endswith(_JSON_SUFFIXES)
    with ExitStack() as stack:
        stream: Any = stack.enter_context(_standard_output() if path is None else atomic_file(path))
        # A write to a pipe may block for good, and only the main thread can be interrupted.
        to_disk = path is not None and stream.seekable()
        if name != plain_name:
            stream = stack.enter_context(gzip.GzipFile("", "wb", compresslevel=4, fileobj=stream, mtime=0))
        sink = _sink(stack, stream, plain_name)
        behind: Callable[..., None] = stack.enter_context(_behind()) if to_disk and is_text else call
        names: list[str] = []

        def write(rows: FileRows, added: Added) -> None:
            first = not names
            if first:
                names.extend(_free_names(list(added), rows))
            columns = [_series(*column, for_csv=is_csv) for column in zip(names, added.values(), strict=True)]
            behind(partial(sink, rows, columns, first))

        yield write


def _sink(stack: ExitStack, stream: BinaryIO, name: str) -> Callable[[FileRows, list[pl.Series], bool], None]:
    """What writes rows and their added columns, in the format that `name` ends in. It is told which come first."""
    if name.endswith(PARQUET_SUFFIXES):
        push = stack.enter_context(parquet_sink(stream))
        return lambda rows, added, first: push(rows.frame.hstack(added))
    if name.endswith(".xlsx"):
        from minrisk.tables.sheet_sink import sheet_sink

        return stack.enter_context(sheet_sink(stream))
    if name.endswith(_JSON_SUFFIXES):
        return lambda rows, added, first: _write_all(stream, memoryview(json_lines_of(rows, added)))
    return partial(_write_csv, stream, "\t" if name.endswith((".tsv", ".tab")) else ",")


@contextmanager
def _behind() -> Iterator[Callable[[Callable[[], None]], None]]:
    """Yields `start(job)`, which waits for the job before it and runs this one while the caller goes on."""
    with ThreadPoolExecutor(1) as pool:
        last = pool.submit(lambda: None)

        def start(job: Callable[[], None]) -> None:
            nonlocal last
            last.result()
            last = pool.submit(job)

        yield start
        last.result()


def _inert(text: str) -> str:
    """`text`, behind an apostrophe if a spreadsheet would run it as a formula. Numbers such as -1 are harmless."""
    return f"'{text}" if _FORMULA.match(text) and not _SIGNED_NUMBER.fullmatch(text) else text


def _free_names(wanted: list[str], rows: FileRows) -> list[str]:
    theirs = {name_key(name) for name in rows.frame.columns}
    names: list[str] = []
    for name in wanted:
        free, number = name, 1
        while name_key(free) in theirs or free in names or (number > 1 and free in wanted):
            number += 1
            free = f"{name}_{number}"
        if free != name:
            warn(f"{rows.source} already has a column {name!r}. It is kept, and the new one is {free!r}.")
        names.append(free)
    return names


def _series(name: str, column: Categories | np.ndarray, *, for_csv: bool) -> pl.Series:
    if isinstance(column, np.ndarray):
        if column.dtype != object:
            return pl.Series(name, column, nan_to_null=True)
        # It may hold numbers and categories alike, and must have the same type in every batch.
        column = renamed(Categories(np.arange(len(column)), tuple(column)), lambda x: None if x is None else str(x))
    values = [_inert(str(value)) for value in column.values] if for_csv else list(column.values)
    if len(set(map(type, values))) > 1:
        values = list(map(str, values))
    return pl.Series(name, [*values, None], None if values else pl.String).gather(column.codes)


def _write_csv(stream: BinaryIO, separator: str, rows: FileRows, added: list[pl.Series], first: bool) -> None:
    frame = rows.frame.hstack(added)
    for name, dtype in frame.schema.items():
        if dtype.is_nested() or dtype in (pl.Binary, pl.Duration):
            raise InputError(f"Column {name!r} holds {dtype}, which CSV cannot. Write Parquet: -o NAME.parquet.")
    # Polars would turn the stream's own errors, such as a closed pipe, into others.
    text = io.BytesIO()
    if first:
        header = [*rows.layout.header, *(column.name for column in added)]
        names = pl.DataFrame([pl.Series(str(i), [name or None], pl.String) for i, name in enumerate(header)])
        names.write_csv(text, include_header=False, separator=separator)
    frame.write_csv(text, include_header=False, separator=separator)
    _write_all(stream, memoryview(text.getvalue()))


def _write_all(stream: BinaryIO, data: memoryview) -> None:
    # Under PYTHONUNBUFFERED, standard output may take a part of the data and report no error.
    while data:
        data = data[stream.write(data) :]
    stream.flush()


@contextmanager
def _standard_output() -> Iterator[BinaryIO]:
    try:
        yield sys.stdout.buffer
    except OSError as error:
        if is_closed_pipe(error):
            return  # The reader, such as `head`, has all that it wants.
        raise InputError(
            f"Cannot write to standard output: {error.strerror or error}. What it holds is incomplete. Check for room."
        ) from None
