"""Everything that measuring needs, in bounded space: add batches to it, merge it with others, pickle it."""

from functools import partial

import numpy as np

from minrisk.assess.class_totals import ClassTotals
from minrisk.assess.decided_batch import DecidedBatch
from minrisk.assess.forecast_totals import ForecastTotals
from minrisk.assess.histogram import Histogram
from minrisk.assess.reservoir import Reservoir
from minrisk.assess.sequential_totals import SequentialTotals
from minrisk.assess.timeline import Timeline, rows_by_value
from minrisk.assess.unlabelled import Unlabelled
from minrisk.basics.arrays import Floats
from minrisk.basics.parallel import block_rows
from minrisk.basics.size_limits import check_limit
from minrisk.data.draws import draws_by_key, draws_by_number
from minrisk.data.names import category_text
from minrisk.data.rows import Categories
from minrisk.summary.limits import correct_mask
from minrisk.summary.record import Summary

MAX_GROUPS = 500


class Accumulator:
    """However the rows are batched, the figures are the same. Give accumulators that will be merged different seeds."""

    def __init__(self, summary: Summary, seed: int = 0, period_starts: Floats | None = None) -> None:
        classes, actions = len(summary.classes), len(summary.actions)
        self.seed, self._period_starts = seed, period_starts
        self.class_action = correct_mask(summary).argmax(axis=1)
        self._new_part = partial(ClassTotals, self.class_action, actions, 512 if classes <= 20 else 64)
        self.totals = ClassTotals(self.class_action, actions, 2_048)
        self.groups: dict[str | None, ClassTotals] = {}
        """By the values of `by`."""
        self.limit_groups: dict[str, dict[str | None, ClassTotals]] = {}
        """By the values of each column that a limit holds per value of."""
        self.timeline: Timeline | None = None
        self.reservoir = Reservoir(classes)
        self.histogram: Histogram | None = None
        self.unlabelled = Unlabelled()
        self.sequential = SequentialTotals(classes, len(summary.tests))
        self.has_labels = True
        self.has_realised_loss = False
        self.forecast = ForecastTotals(classes, actions)
        """Filled only where there is a realised loss."""
        self.expected_loss: Floats | None = None
        """The loss that the rule decides on, if it is fixed."""
        self.posterior_prior: Floats | None = None
        self.digest = 0
        """The sum of the rows' hashes, by which the rows that a policy was fitted on are known again."""
        self.input_warnings: list[str] = []
        """Of the rows that were added here. Merging drops them, since a part of an input may be unlike the whole."""
        self.quota_peaks = np.zeros(sum(check.is_quota for check in summary.limit_checks))
        self._added = 0

    def add(self, batch: DecidedBatch) -> None:
        if (weights := batch.cases.weights) is not None and not weights.all():
            batch = batch.take(np.flatnonzero(weights))
        cases, (actions, classes) = batch.cases, batch.cases.losses.shape
        self.has_labels, self.posterior_prior = cases.labels is not None, batch.decider.prior
        self.has_realised_loss, self.expected_loss = cases.realised is not None, cases.losses.fixed
        size = block_rows(4 * (max(classes, actions) if cases.losses.is_fixed else classes * actions))
        for start in range(0, len(cases), size):
            self._add_block(batch.take(slice(start, start + size)))

    def merge(self, other: "Accumulator") -> "Accumulator":
        """Take in `other`, and return this accumulator."""
        self.unlabelled.merge(other.unlabelled)
        self.input_warnings = []
        self.quota_peaks = np.maximum(self.quota_peaks, other.quota_peaks)
        if not other.totals.rows:
            return self
        self.has_labels, self.posterior_prior = other.has_labels, other.posterior_prior
        self.has_realised_loss, self.expected_loss = other.has_realised_loss, other.expected_loss
        self.digest += other.digest
        self.totals.merge(other.totals)
        self.forecast.merge(other.forecast)
        self.sequential.merge(other.sequential)
        self.reservoir.merge(other.reservoir)
        if other.histogram is not None:
            self.histogram = self.histogram or Histogram()
            self.histogram.merge(other.histogram)
        if other.timeline is not None:
            self._timeline(other.timeline.are_dates).merge(other.timeline)
        for name, totals in other.groups.items():
            self._part(self.groups, name).merge(totals)
        for column, parts in other.limit_groups.items():
            for name, totals in parts.items():
                self._part(self.limit_groups.setdefault(column, {}), name).merge(totals)
        return self

    def _add_block(self, block: DecidedBatch) -> None:
        cases = block.cases
        draws = draws_by_number(self._added, len(cases), self.seed)
        self._added += len(cases)
        self.reservoir.add(block, draws)
        if cases.groups is not None:
            # Not this accumulator's seed: a group must fall in the same bucket on every partition.
            draws = draws_by_key(cases.groups, 0)
        self.totals.add(block, draws)
        if cases.realised is not None:
            self.forecast.add(block)
        self.sequential.add(block)
        if cases.class_count == 2 and cases.losses.is_fixed:
            self.histogram = self.histogram or Histogram()
            self.histogram.add(block)
        if cases.times is not None and cases.labels is not None:
            self._timeline(cases.times.are_dates).add(block, draws)
        if cases.by is not None:
            self._add_by_value(self.groups, cases.by, block, draws)
        if (grouping := block.decider.grouping) is not None and cases.losses.groups is not None:
            for (column, values), groups in zip(grouping.values.items(), cases.losses.groups.T, strict=True):
                codes = np.where(groups == grouping.seen(column).stop, -1, groups - grouping.seen(column).start)
                self._add_by_value(self.limit_groups.setdefault(column, {}), Categories(codes, values), block, draws)

    def _add_by_value(
        self, parts: dict[str | None, ClassTotals], values: Categories, block: DecidedBatch, draws: Floats
    ) -> None:
        for code, rows in rows_by_value(values.codes):
            self._part(parts, None if code < 0 else category_text(values.values[code])).add(
                block.take(rows), draws[rows]
            )

    def _part(self, parts: dict[str | None, ClassTotals], name: str | None) -> ClassTotals:
        if name not in parts:
            remedy = "Break the figures down by a column with fewer values."
            check_limit(len(parts) + 1, MAX_GROUPS, "or more groups", remedy)
            parts[name] = self._new_part()
        return parts[name]

    def _timeline(self, are_dates: bool) -> Timeline:
        self.timeline = self.timeline or Timeline(self._new_part, are_dates, self._period_starts)
        return self.timeline
