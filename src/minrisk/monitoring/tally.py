"""One pass over the rows, in bounded space: sums for each period, and a sample. Tallies merge, as on Spark."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

import numpy as np

from minrisk.assess.accumulator import Accumulator
from minrisk.assess.decided_batch import DecidedBatch
from minrisk.assess.quota_checks import with_quotas_enforced
from minrisk.assess.roles import Roles
from minrisk.assess.timeline import rows_by_value
from minrisk.basics.arrays import Floats, Ints
from minrisk.basics.errors import InputError
from minrisk.basics.parallel import map_blocks
from minrisk.data.cases import Cases
from minrisk.data.counts import one_by_one
from minrisk.data.draws import draws_by_key
from minrisk.data.periods import periods_every
from minrisk.data.rows import Rows
from minrisk.data.times import require_one_kind
from minrisk.decision.batches import read_rows
from minrisk.decision.decider import Decider
from minrisk.monitoring.sample import Sample, copied_columns
from minrisk.policy.policy import Policy

MOST_PERIODS = 1_000
EXPECTED, EXPECTED_SQUARED, LEAST, PAID, PAID_SQUARED, PROMISED, PROMISED_VARIANCE = range(7)
"""The losses that are summed. Over all the rows: the one that the posteriors expect, and that of a rule that knew the
class. Over the labelled rows: the one paid, and the mean and variance that the posteriors gave it."""
_SAMPLED, _SAMPLED_PER_PERIOD, _FEWEST_PER_PERIOD, _MOST_VALUES = 5_000, 2_500, 200, 2**22
_BLOCKS_AT_ONCE = 16


@dataclass(frozen=True, eq=False)
class Sums:
    rows: int
    labelled: int
    first: float
    last: float
    counts: Floats
    """groups × classes × actions. The first group is all the rows, and the last class is the rows with no label."""
    losses: Floats

    def __add__(self, other: "Sums") -> "Sums":
        times = min(self.first, other.first), max(self.last, other.last)
        rows = self.rows + other.rows, self.labelled + other.labelled
        return Sums(*rows, *times, self.counts + other.counts, self.losses + other.losses)


class Tally:
    """However the rows are batched, the sums and the sample are the same. Give tallies that will merge other seeds."""

    def __init__(self, policy: Policy, seed: int = 0) -> None:
        self.periods: dict[float, Sums] = {}
        self.are_dates: bool | None = None
        """None if the rows have no times."""
        self.accumulator = Accumulator(policy.summary, seed)
        """Of the labelled rows."""
        self._width = len(policy.columns) + len(policy.classes)
        self._parts: list[Sample] = []

    @property
    def rows(self) -> int:
        return sum(sums.rows for sums in self.periods.values())

    def add(self, decider: Decider, cases: Cases, every: Any, first_row: int) -> None:
        """`first_row` counts the rows of earlier batches."""
        at_once = _BLOCKS_AT_ONCE * decider.block_size
        for first in range(0, len(cases), at_once):
            some = cases.take(slice(first, first + at_once))
            self._note_kind(None if some.times is None else some.times.are_dates)
            measure = partial(_measured, decider, some, every, first_row, self.accumulator.seed)
            blocks = list(map_blocks(measure, len(some), decider.block_size))
            for block in blocks:
                self._add_sums(block.sums)
            for block in blocks:
                index = self._kept(block.draws, block.periods)
                columns = copied_columns(decider, block.batch.cases.rows.take(index))
                groups = None if block.batch.cases.groups is None else block.batch.cases.groups[index]
                self._parts.append(
                    Sample(block.draws[index], block.periods[index], block.batch.posteriors.T[index], columns, groups)
                )
                if cases.labels is not None:
                    self.accumulator.add(block.batch)
            self._thin()

    def merge(self, other: "Tally") -> "Tally":
        if other.periods:
            self._note_kind(other.are_dates)
            self._add_sums(other.periods)
            self.accumulator.merge(other.accumulator)
            self._parts += other._parts
            self._thin()
        return self

    def whole(self) -> tuple[Sums, Sample]:
        [sample] = self._parts
        sums = reduce(Sums.__add__, self.periods.values())
        return sums, sample.take(np.flatnonzero(sample.draws < _SAMPLED / sums.rows))

    def period(self, key: float) -> tuple[Sums, Sample]:
        [sample], sums = self._parts, self.periods[key]
        return sums, sample.take(np.flatnonzero((sample.periods == key) & (sample.draws < self._room / sums.rows)))

    @property
    def _room(self) -> float:
        return min(max(_MOST_VALUES / self._width / len(self.periods), _FEWEST_PER_PERIOD), _SAMPLED_PER_PERIOD)

    def _kept(self, draws: Floats, periods: Floats) -> Ints:
        """The cutoffs only ever fall, so a row that is dropped is never wanted again."""
        keys = sorted(self.periods)
        rows = np.array([self.periods[key].rows for key in keys])
        cutoffs = np.maximum(self._room / rows, _SAMPLED / rows.sum())
        index = np.flatnonzero(draws < cutoffs.max())
        return index[draws[index] < cutoffs[np.searchsorted(keys, periods[index])]]

    def _thin(self) -> None:
        sample = Sample.joined(self._parts)
        self._parts = [sample.take(self._kept(sample.draws, sample.periods))]

    def _add_sums(self, periods: dict[float, Sums]) -> None:
        for key, sums in periods.items():
            self.periods[key] = self.periods[key] + sums if key in self.periods else sums
        _check_period_count(len(self.periods))

    def _note_kind(self, are_dates: bool | None) -> None:
        if self.periods:
            require_one_kind(are_dates, self.are_dates)
        self.are_dates = are_dates


def tally_of(policy: Policy, batches: Iterable[Rows], roles: Roles, every: Any, seed: int = 0) -> Tally:
    """Under a quota, each batch must hold whole periods of it."""
    decider, tally = policy.decider, Tally(policy, seed)
    for batch in filter(len, batches):
        rows, first_row = read_rows(decider, batch), tally.rows
        parts: Iterable[Cases] = roles.read(rows, decider.loss, None if roles.y is None else roles.labels(rows))
        if decider.quotas:
            parts = with_quotas_enforced(tally.accumulator, decider, rows, parts)
        for cases in parts if roles.counts is None else one_by_one(list(parts)):
            tally.add(decider, cases, every, first_row)
    return tally


@dataclass(frozen=True, eq=False)
class _Block:
    batch: DecidedBatch
    draws: Floats
    periods: Floats
    sums: dict[float, Sums]


def _measured(decider: Decider, some: Cases, every: Any, first_row: int, seed: int, start: int, stop: int) -> _Block:
    batch = DecidedBatch.of(decider, some.take(slice(start, stop)))
    cases, losses = batch.cases, _losses(batch)
    assert cases.positions is not None
    draws = draws_by_key(cases.positions + first_row, seed)
    if cases.times is None:
        return _Block(batch, draws, np.zeros(len(cases)), {0.0: _sums(batch, losses, slice(None))})
    periods, sums = periods_every(cases.times, every), {}
    by_period = rows_by_value(periods)
    _check_period_count(len(by_period))
    for key, index in by_period:
        times = cases.times.values[index]
        sums[float(key)] = replace(_sums(batch, losses, index), first=float(times.min()), last=float(times.max()))
    return _Block(batch, draws, periods, sums)


def _losses(batch: DecidedBatch) -> list[Floats]:
    """Each row's part of the sums, from EXPECTED on."""
    cases, posteriors = batch.cases, batch.posteriors
    own = batch.own_losses(cases.losses)
    expected = np.einsum("cn,cn->n", own, posteriors)
    series = [expected, expected**2, np.einsum("cn,cn->n", cases.losses.by_row.min(axis=0), posteriors)]
    if cases.labels is None:
        return series
    paid = own[cases.labels, np.arange(len(cases))]
    return [*series, paid, paid**2, expected, np.einsum("cn,cn->n", (own - expected) ** 2, posteriors)]


def _sums(batch: DecidedBatch, losses: list[Floats], index: Ints | slice) -> Sums:
    decider, cases = batch.decider, batch.cases
    classes, actions = len(decider.classes), len(decider.actions)
    shape = 1 + (len(decider.grouping.names) if decider.grouping else 0), classes + 1, actions
    labels = classes if cases.labels is None else cases.labels[index]
    groups = [0, *(() if cases.losses.groups is None else 1 + cases.losses.groups[index].T)]
    counts, totals = np.zeros(np.prod(shape)), np.zeros(PROMISED_VARIANCE + 1)
    for share, chosen in batch.choices:
        for group in groups:
            counts += share * np.bincount((group * shape[1] + labels) * actions + chosen[index], minlength=len(counts))
    totals[: len(losses)] = [series[index].sum() for series in losses]
    rows = len(cases) if isinstance(index, slice) else len(index)
    return Sums(rows, 0 if cases.labels is None else rows, 0.0, 0.0, counts.reshape(shape), totals)


def _check_period_count(count: int) -> None:
    if count > MOST_PERIODS:
        raise InputError(
            f"The rows fall into more than {MOST_PERIODS:,} periods. Give longer ones with --every (every=), such as "
            "7d or 1mo."
        )
