"""Parquet, a batch at a time. Columns keep their types."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from minrisk.basics.errors import InputError
from minrisk.basics.progress import progress
from minrisk.tables.file_rows import FileRows
from minrisk.tables.file_schema import Layout
from minrisk.tables.header import Wanted
from minrisk.tables.numbers import Decimals
from minrisk.tables.options import ReadOptions

BATCH_CELLS = 2**19
# Polars reads several row groups ahead, however large. A window of pyarrow's usual group stops that.
WINDOW_ROWS = 2**20


def parquet_batches(path: str, options: ReadOptions, wanted: Wanted, description: str | None) -> Iterator[FileRows]:
    try:
        # An absolute path is never taken for a URL.
        table = pl.scan_parquet(Path(path).absolute(), glob=False, hive_partitioning=False)
        header = table.collect_schema().names()
        decimals = Decimals(options.decimal_mark)
        layout = Layout(path, header, wanted.kept(header, path), options, decimals, typed=range(len(header)))
        size, offset = max(BATCH_CELLS // max(len(layout.kept), 1), 1), 0
        count, kept = table.select(pl.len()).collect().item(), table.select(pl.nth(layout.kept))
        with progress(description, count) as advance:
            for start in range(0, count, WINDOW_ROWS):
                for frame in kept.slice(start, WINDOW_ROWS).collect_batches(chunk_size=size):
                    if frame.height:
                        yield FileRows(frame, layout, offset=offset)
                    offset += frame.height
                    advance(frame.height)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        reason = str(error).splitlines()[0]
        raise InputError(f"Cannot read {path} as Parquet ({reason}). Check that the file is whole.") from None
