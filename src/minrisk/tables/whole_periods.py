"""Batches that read their times one way, and part no quota's period. On a file sorted by period, memory stays flat."""

import os
import sys
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import chain

import numpy as np

from minrisk.assess.roles import Roles
from minrisk.basics.arrays import Ints
from minrisk.basics.errors import held_warnings
from minrisk.data.names import Label, matches
from minrisk.data.other_times import OtherTimes
from minrisk.data.quota_periods import quota_periods
from minrisk.data.reading import Reading
from minrisk.data.rows import Rows
from minrisk.decision.batches import reading_of
from minrisk.decision.decider import Decider
from minrisk.limits.limit import Limit
from minrisk.tables.file_rows import FileRows
from minrisk.tables.header import Wanted
from minrisk.tables.options import ReadOptions
from minrisk.tables.read import joined, read_batches

ALL_CELLS = sys.maxsize


def read_to_measure(
    path: str, options: ReadOptions, decider: Decider, roles: Roles, description: str, first_cells: int = 0
) -> Generator[FileRows, None, None]:
    """The columns that `evaluate` and `monitor` read."""
    needed = list(dict.fromkeys([*decider.columns_in(()), *roles.columns]))
    wanted = Wanted(needed, only=not decider.has_optional_columns, for_policy=decider.columns, optional=roles.optional)
    # A log's chances are judged on all its rows: a part of one that is sorted by action shows one action alone.
    cells = first_cells if roles.taken is None else ALL_CELLS
    return read_whole_periods(path, options, wanted, decider, description, roles.time, first_cells=cells)


def read_whole_periods(
    path: str,
    options: ReadOptions,
    wanted: Wanted,
    decider: Decider,
    description: str | None,
    time: str | None = None,
    beside: Rows | None = None,
    first_cells: int = 0,
) -> Generator[FileRows, None, None]:
    """`time` names a column of times. The rows `beside` share the periods of the decider's quotas.

    The first batch has at least `first_cells`, if the file does. With `ALL_CELLS` it is the only one.
    """
    quotas, reading = decider.quotas, reading_of(decider)

    def read(description: str | None = None) -> Generator[FileRows, None, None]:
        with closing(read_batches(path, options, wanted, description)) as batches:
            yield from (batch.read_as(reading) for batch in batches)

    with closing(read(description)) as rest:
        first = next(rest)
        time = time if time is not None and matches(time, first.columns) else None
        names = [name for name in (time, *(quota.per for quota in quotas)) if name is not None]
        times = OtherTimes(map(first.resolve, names)).add(first)
        batches = chain([first], rest)
        if beside is not None:
            times.add(beside)
        # A pipe cannot be read twice.
        cannot_look_ahead = not os.path.isfile(path) and (quotas or not times.are_settled)
        if first_cells == ALL_CELLS or cannot_look_ahead or any(quota.per is None for quota in quotas):
            yield joined(list(batches)).read_as(reading)
            return
        if not times.are_settled:
            with held_warnings(), closing(read()) as ahead:
                for batch in ahead:
                    if times.add(batch).are_settled:
                        break
        shown, cuts = partial(_shown, times, reading), None
        if quotas:
            with held_warnings(), closing(read()) as ahead:
                cuts = _cuts(map(shown, ahead), quotas)
        yield from map(shown, _cut(batches, cuts, first_cells))


def _shown(times: OtherTimes, reading: Reading, batch: FileRows) -> FileRows:
    batch = batch.read_as(reading)
    batch.other_times = times.by_column
    return batch


def _cut(batches: Iterable[FileRows], cuts: Ints | None, first_cells: int) -> Iterator[FileRows]:
    """The same rows in batches that end at one of the `cuts`, or anywhere if None; and none before `first_cells`."""
    waiting: list[FileRows] = []
    for batch in batches:
        end = batch.offset + len(batch)
        if cuts is not None:
            end = int(cuts[np.searchsorted(cuts, end, side="right") - 1])
        whole = end - batch.offset if end * len(batch.columns) >= first_cells else 0
        if whole > 0:
            yield joined([*waiting, batch.part(0, whole)])
            waiting = []
        if whole < len(batch):
            waiting.append(batch.part(max(whole, 0), len(batch)))
    if waiting:
        yield joined(waiting)


def _cuts(batches: Iterable[FileRows], quotas: Sequence[Limit]) -> Ints:
    """The numbers of rows, from 0 up, after which every period that has begun has also ended."""
    spans: dict[tuple[int, Label], list[int]] = {}
    for batch in batches:
        for number, quota in enumerate(quotas):
            [column] = quota_periods([batch], str(quota.per), quota.unit)
            codes, firsts = np.unique(column.codes, return_index=True)
            ends = len(batch) - np.unique(column.codes[::-1], return_index=True)[1]
            for code, first, end in zip(codes, firsts + batch.offset, ends + batch.offset, strict=True):
                spans.setdefault((number, column.values[code]), [first, end])[1] = end
    firsts, ends = np.array(sorted(spans.values())).T
    reached = np.maximum.accumulate(ends)
    return np.concatenate([[0], reached[:-1][firsts[1:] >= reached[:-1]], reached[-1:]])
