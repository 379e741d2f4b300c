"""Everything that measuring needs, in bounded space: add batches to it, merge it with others, pickle it."""

import numpy as np

from minrisk.assess.class_totals import ClassTotals
from minrisk.assess.decided_batch import DecidedBatch
from minrisk.assess.histogram import Histogram
from minrisk.assess.reservoir import Reservoir
from minrisk.basics.arrays import Floats
from minrisk.basics.parallel import block_rows
from minrisk.basics.size_limits import check_limit
from minrisk.data.draws import draws_by_number
from minrisk.data.names import category_text
from minrisk.data.rows import Categories
from minrisk.summary.figures import correct_mask
from minrisk.summary.record import Summary

MAX_GROUPS = 500


class Accumulator:
    """However the rows are batched, the figures are the same. Give accumulators that will be merged different seeds."""

    def __init__(self, summary: Summary, seed: int = 0) -> None:
        classes, self._actions = len(summary.classes), len(summary.actions)
        self.seed = seed
        self.class_action = correct_mask(summary).argmax(axis=1)
        self.totals = ClassTotals(self.class_action, self._actions, 2_048)
        self.groups: dict[str | None, ClassTotals] = {}
        self.reservoir = Reservoir(classes)
        self.histogram: Histogram | None = None
        self.has_labels = True
        self.posterior_prior: Floats | None = None

    def add(self, batch: DecidedBatch, groups: Categories | None = None) -> None:
        if (weights := batch.cases.weights) is not None and not weights.all():
            kept = np.flatnonzero(weights)
            batch, groups = batch.take(kept), groups and groups.take(kept)
        is_fixed, (actions, classes) = batch.cases.losses.is_fixed, batch.cases.losses.shape
        self.has_labels, self.posterior_prior = batch.cases.labels is not None, batch.decider.prior
        size = block_rows(4 * (max(classes, actions) if is_fixed else classes * actions))
        for start in range(0, len(batch.cases), size):
            block = batch.take(slice(start, start + size))
            draws = draws_by_number(self.totals.rows, len(block.cases), self.seed)
            self.totals.add(block, draws)
            self.reservoir.add(block, draws)
            if classes == 2 and is_fixed:
                self.histogram = self.histogram or Histogram()
                self.histogram.add(block)
            if groups is not None:
                self._add_groups(block, draws, groups.take(slice(start, start + size)))

    def merge(self, other: "Accumulator") -> "Accumulator":
        """Take in `other`, and return this accumulator."""
        if not other.totals.rows:
            return self
        self.has_labels, self.posterior_prior = other.has_labels, other.posterior_prior
        self.totals.merge(other.totals)
        self.reservoir.merge(other.reservoir)
        if other.histogram is not None:
            self.histogram = self.histogram or Histogram()
            self.histogram.merge(other.histogram)
        for name, totals in other.groups.items():
            self._group(name).merge(totals)
        return self

    def _add_groups(self, block: DecidedBatch, draws: Floats, groups: Categories) -> None:
        order = np.argsort(groups.codes, kind="stable")
        codes, starts = np.unique(groups.codes[order], return_index=True)
        self._check_groups(len(codes))
        for code, rows in zip(codes, np.split(order, starts[1:]), strict=True):
            totals = self._group(None if code < 0 else category_text(groups.values[code]))
            totals.add(block.take(rows), draws[rows])

    def _group(self, name: str | None) -> ClassTotals:
        if name not in self.groups:
            self._check_groups(len(self.groups) + 1)
            self.groups[name] = ClassTotals(
                self.class_action, self._actions, 512 if len(self.class_action) <= 20 else 64
            )
        return self.groups[name]

    def _check_groups(self, count: int) -> None:
        check_limit(count, MAX_GROUPS, "or more groups", "Break the figures down by a column with fewer values.")
