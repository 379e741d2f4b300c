"""Batches that part no period, for quotas. On a file that is sorted by period, memory stays flat."""

import os
from collections.abc import Generator, Sequence
from contextlib import closing

import numpy as np

from minrisk.basics.arrays import Ints
from minrisk.basics.errors import held_warnings
from minrisk.data.names import Label
from minrisk.data.times import period_keys
from minrisk.tables.file_rows import FileRows
from minrisk.tables.header import Wanted
from minrisk.tables.options import ReadOptions
from minrisk.tables.read import joined, read_batches, read_whole


def read_whole_periods(
    path: str, options: ReadOptions, wanted: Wanted, periods: Sequence[str | None], description: str | None
) -> Generator[FileRows, None, None]:
    """`periods` are the columns whose values must stay together; None among them keeps the whole input together."""
    if not periods:
        yield from read_batches(path, options, wanted, description)
        return
    # A pipe cannot be read twice.
    if None in periods or not os.path.isfile(path):
        yield read_whole(path, options, wanted)
        return
    cuts, waiting = _cuts(path, options, wanted, list(dict.fromkeys(map(str, periods)))), list[FileRows]()
    with closing(read_batches(path, options, wanted, description)) as batches:
        for batch in batches:
            whole = int(cuts[np.searchsorted(cuts, batch.offset + len(batch), side="right") - 1]) - batch.offset
            if whole > 0:
                yield joined([*waiting, batch.part(0, whole)])
                waiting = []
            if whole < len(batch):
                waiting.append(batch.part(max(whole, 0), len(batch)))
    if waiting:
        yield joined(waiting)


def _cuts(path: str, options: ReadOptions, wanted: Wanted, columns: list[str]) -> Ints:
    """The numbers of rows, from 0 up, after which every period that has begun has also ended."""
    by_value: dict[str, dict[Label, list[int]]] = {name: {} for name in columns}
    with held_warnings(), closing(read_batches(path, options, wanted, None)) as batches:
        for batch in batches:
            for name in columns:
                column = batch.categories(name)
                codes, firsts = np.unique(column.codes, return_index=True)
                ends = len(batch) - np.unique(column.codes[::-1], return_index=True)[1]
                for code, first, end in zip(codes, firsts + batch.offset, ends + batch.offset, strict=True):
                    by_value[name].setdefault("" if code < 0 else column.values[code], [first, end])[1] = end
    spans: dict[tuple[str, str], list[int]] = {}
    with held_warnings():
        for name, values in by_value.items():
            for key, (first, end) in zip(period_keys(name, list(values)), values.values(), strict=True):
                span = spans.setdefault((name, key), [first, end])
                span[:] = min(span[0], first), max(span[1], end)
    firsts, ends = np.array(sorted(spans.values())).T
    reached = np.maximum.accumulate(ends)
    return np.concatenate([[0], reached[:-1][firsts[1:] >= reached[:-1]], reached[-1:]])
