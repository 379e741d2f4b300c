"""Everything that measuring and monitoring need, in bounded space: add batches to it, merge it, pickle it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from minrisk.assess.class_section import ClassSection
from minrisk.assess.decided_batch import DecidedBatch
from minrisk.assess.experiment import ExperimentCheck
from minrisk.assess.forecast_section import ForecastSection
from minrisk.assess.intervals import Weighting
from minrisk.assess.limit_checks import MeasuredRows
from minrisk.assess.row_outcomes import expected_outcomes
from minrisk.assess.timeline import Stretch, Timeline
from minrisk.assess.totals import Outcomes, Totals
from minrisk.assess.unlabelled import Unlabelled
from minrisk.assess.watch import Watch
from minrisk.basics.arrays import Floats, Ints
from minrisk.basics.parallel import block_rows
from minrisk.data.draws import draws_by_key, draws_by_number
from minrisk.data.times import Times
from minrisk.summary.limits import class_actions
from minrisk.summary.record import Summary


@dataclass(frozen=True, eq=False)
class Block:
    """Some rows, with what goes into each of a `Stretch`'s totals."""

    batch: DecidedBatch
    outcomes: Outcomes | None
    every_row: Outcomes | None


class Accumulator:
    """However the rows are batched, the figures are the same. Give accumulators that will be merged different seeds.

    With a `watch`, or with limits and rows that may be `unlabelled`, all the rows go into the totals of every row, and
    those that have no label are not measured.
    """

    def __init__(
        self,
        summary: Summary,
        seed: int = 0,
        period_starts: Floats | None = None,
        watch: Watch | None = None,
        unlabelled: str = "error",
    ) -> None:
        classes, actions = 1 if summary.is_forecast else len(summary.classes), len(summary.actions)
        self.seed, self.watch, self.at_random = seed, watch, unlabelled == "random"
        self.takes_every_row = watch is not None or (unlabelled != "error" and bool(summary.limit_checks))
        buckets = 512 if classes <= 20 else 64
        self.whole = _stretch(classes, actions, 2_048, buckets)
        if watch is None:
            period_of = None if period_starts is None else partial(_periods_from, period_starts)
            self.timeline = Timeline(partial(_stretch, classes, actions, buckets, 0), period_of)
        else:
            # There may be many more periods, and each one's limits are checked.
            self.timeline = Timeline(partial(_stretch, classes, actions, max(1_024 // classes, 64), 1), watch.period_of)
        self.section = (
            ForecastSection(actions) if summary.is_forecast else ClassSection(class_actions(summary), actions)
        )
        """What only this kind of belief has."""
        self.unlabelled = Unlabelled(actions)
        self.experiment = ExperimentCheck()
        self.digest = 0
        """The sum of the rows' hashes, by which the rows that a policy was fitted on are known again."""
        self.copies = 0
        """How many of the rows were found to repeat another."""
        self.input_warnings: list[str] = []
        """Of the rows that were added here. Merging drops them, since a part of an input may be unlike the whole."""
        self.quota_peaks = np.zeros(sum(check.is_quota for check in summary.limit_checks))
        self._added: Counter[bool] = Counter()
        """By whether they are measured, since batching changes the order in which the two kinds of row come."""

    @property
    def totals(self) -> Totals:
        return self.whole.totals

    def measured(self, weighting: Weighting | None = None) -> MeasuredRows:
        return MeasuredRows(
            self.totals, self.whole.every_row if self.takes_every_row else None, weighting, self.at_random
        )

    def add(self, batch: DecidedBatch) -> None:
        for block in self.blocks(batch):
            self.add_block(block)

    def blocks(self, batch: DecidedBatch) -> Iterator[Block]:
        """The part of the work that changes nothing here, and so may run on any thread."""
        if (weights := batch.cases.weights) is not None and not weights.all():
            batch = batch.take(np.flatnonzero(weights))
        cases, (actions, classes) = batch.cases, batch.cases.losses.shape
        size = block_rows(4 * (max(classes, actions) if cases.losses.is_fixed else classes * actions))
        is_measured = cases.labels is not None or not self.takes_every_row
        for start in range(0, len(cases), size):
            some = batch if len(cases) <= size else batch.take(slice(start, start + size))
            outcomes = self.section.outcomes(some) if is_measured else None
            yield Block(some, outcomes, expected_outcomes(some) if self.takes_every_row else None)

    def add_block(self, block: Block) -> None:
        cases, is_measured = block.batch.cases, block.outcomes is not None
        draws = draws_by_number(self._added[is_measured], len(cases), self.seed)
        self._added[is_measured] += len(cases)
        # Not this accumulator's seed: a group must fall in the same bucket on every partition.
        bucket_draws = draws if cases.groups is None else draws_by_key(cases.groups, 0)
        _add(self.whole, block, bucket_draws)
        periods = []
        if cases.times is not None and (cases.labels is not None or self.watch is not None):
            periods = self.timeline.split(cases.times)
        for period, rows in periods:
            _add(self.timeline.stretches[period], block, bucket_draws[rows], rows if len(periods) > 1 else None)
        if is_measured:
            self.section.add(block.batch, draws)
        if self.watch is not None:
            self.watch.add(block.batch, draws, periods, len(self.timeline.stretches))

    def merge(self, other: "Accumulator") -> "Accumulator":
        """Take in `other`, and return this accumulator."""
        self.input_warnings = []
        self.quota_peaks = np.maximum(self.quota_peaks, other.quota_peaks)
        self.digest += other.digest
        self.whole.merge(other.whole)
        self.timeline.merge(other.timeline)
        self.unlabelled.merge(other.unlabelled)
        self.experiment.merge(other.experiment)
        if other.totals.rows:
            self.section.merge(other.section)  # type: ignore[arg-type]
        if self.watch is not None and other.watch is not None:
            self.watch.merge(other.watch, len(self.timeline.stretches))
        return self


def _stretch(strata: int, actions: int, buckets: int, part_buckets: int) -> Stretch:
    return Stretch(Totals(strata, actions, buckets, part_buckets), Totals(1, actions, part_buckets=1))


def _periods_from(starts: Floats, times: Times) -> Ints:
    return np.searchsorted(starts, times.values, side="right")


def _add(stretch: Stretch, block: Block, draws: Floats, rows: Ints | None = None) -> None:
    for totals, outcomes in ((stretch.totals, block.outcomes), (stretch.every_row, block.every_row)):
        if outcomes is not None:
            totals.add(outcomes if rows is None else outcomes.take(rows), draws)
