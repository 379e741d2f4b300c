"""What monitoring asks of an accumulator: periods of its own, and some of the input to alter and decide again."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from minrisk.assess.decided_batch import DecidedBatch
from minrisk.assess.reservoir import Reservoir, SampledRows
from minrisk.assess.totals import rows_by_value
from minrisk.basics.arrays import Floats, Ints
from minrisk.data.frames import MappingRows
from minrisk.data.periods import periods_every
from minrisk.data.rows import Rows
from minrisk.decision.batches import read_rows
from minrisk.decision.decider import Decider
from minrisk.theory.formula import formula_columns

_SAMPLED, _MOST_PER_PERIOD, _FEWEST_PER_PERIOD, _MOST_VALUES = 5_000, 2_500, 200, 2**22


@dataclass(frozen=True, eq=False)
class InputSample(SampledRows):
    """Rows that were copied out of their table: numbers as floats, and categories as objects."""

    columns: dict[str, np.ndarray]
    posteriors: Floats
    """c × n."""
    groups: Ints | None
    counts: Floats
    volumes: Floats | None
    """`Cases.volumes`, quotas × n."""

    def rows(self, decider: Decider, replaced: dict[str, np.ndarray] | None = None) -> Rows:
        return read_rows(decider, MappingRows(self.columns | (replaced or {}), len(self)))


class Watch:
    def __init__(self, every: Any) -> None:
        self.period_of = partial(periods_every, every=every)
        self._overall: Reservoir[InputSample] = Reservoir()
        self._by_period: Reservoir[InputSample] = Reservoir()
        self._width = 1

    def add(self, batch: DecidedBatch, draws: Floats, periods: list[tuple[float, Ints]], period_count: int) -> None:
        """`periods` holds each one's key and rows, if the rows have times."""
        if batch.cases.counts is not None:
            # A row that stands for more cases is that much likelier to be drawn.
            draws = draws / batch.cases.counts
        index = _least(draws, self._overall.wanted(draws, np.zeros(1), _SAMPLED), _SAMPLED)
        self._overall.add(_copied(batch, index, draws, np.zeros(len(index))))
        if periods:
            self._width = len(batch.decider.columns) + batch.cases.class_count
            room = self._room(period_count)
            least = [_least(draws, rows, room) for _, rows in periods]
            index, keys = np.concatenate(least), np.repeat([key for key, _ in periods], [len(rows) for rows in least])
            wanted = self._by_period.wanted(draws[index], keys, room)
            self._by_period.add(_copied(batch, index[wanted], draws, keys[wanted]))

    def merge(self, other: "Watch", period_count: int) -> None:
        self._width = max(self._width, other._width)
        self._overall.merge(other._overall)
        self._by_period.merge(other._by_period, self._room(max(period_count, 1)))

    def sample(self) -> InputSample:
        return self._overall.rows()

    def samples_by_period(self) -> list[InputSample]:
        """In order of time."""
        whole = self._by_period.rows()
        return [_fair(whole.take(rows)) for _, rows in rows_by_value(whole.strata)]

    def sample_from(self, place: int) -> InputSample:
        """Of the periods from this position on. A row is as likely to be in it, whatever the size of its period."""
        first, *others = samples = self.samples_by_period()[place:]
        cutoff = min((one.draws.max() for one in samples if len(one) >= _FEWEST_PER_PERIOD), default=1)
        whole = first.followed_by(others)
        return _fair(whole.take(_least(whole.draws, np.flatnonzero(whole.draws <= cutoff), _SAMPLED)))

    def _room(self, period_count: int) -> int:
        return min(max(_MOST_VALUES // self._width // period_count, _FEWEST_PER_PERIOD), _MOST_PER_PERIOD)


def _least(draws: Floats, rows: Ints, count: int) -> Ints:
    """Only the `count` of these rows with the least draws can be kept, and copying the others would take time."""
    return rows if len(rows) <= count else rows[np.argpartition(draws[rows], count)[:count]]


def _fair(sample: InputSample) -> InputSample:
    """A short period may run out of the rows that stand for most cases. The others must not then crowd its sample."""
    return sample.take(np.flatnonzero(sample.draws * sample.counts.max() <= 1))


def _copied(batch: DecidedBatch, index: Ints, draws: Floats, strata: Floats) -> InputSample:
    decider, cases, rows = batch.decider, batch.cases, batch.cases.rows.take(index)
    known = {column.name: column.kind == "numbers" for column in decider.reference.columns} if decider.reference else {}
    amounts = [name for quota in decider.quotas for name in formula_columns(quota.amount or 0.0)]
    compared = decider.forecast.states.names if decider.forecast else ()
    known |= dict.fromkeys([*decider.evidence.required_columns, *decider.loss.columns, *amounts, *compared], True)
    # A batch may hold no result of some test, and so cannot show whether its results are numbers.
    results = decider.evidence.optional_columns(rows.columns) if decider.tests else []
    known |= dict.fromkeys(results, False)
    columns = {}
    for name in (*decider.without_quotas.columns, *amounts, *results):
        if known[name] if name in known else name not in decider.limit_columns and rows.is_numeric(name):
            columns[name] = rows.numbers(name)
        else:
            columns[name] = rows.categories(name).per_row()
    groups = None if cases.groups is None else cases.groups[index]
    counts = np.ones(len(index)) if cases.counts is None else cases.counts[index]
    volumes = None if cases.volumes is None else cases.volumes[index].T
    return InputSample(draws[index], strata, columns, batch.posteriors.take(index, axis=1), groups, counts, volumes)
