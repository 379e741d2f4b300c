"""Everything that measuring needs, in bounded space: add batches to it, merge it with others, pickle it."""

import numpy as np

from minrisk.assess.class_totals import Block, Sums
from minrisk.assess.decided_batch import Judged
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


class Tally:
    """However the rows are batched, the figures are the same. Give tallies that will be merged different seeds."""

    def __init__(self, summary: Summary, seed: int = 0) -> None:
        self._shape = classes, actions = len(summary.classes), len(summary.actions)
        self.seed = seed
        self.class_action = correct_mask(summary).argmax(axis=1)
        self.sums = Sums(classes, actions, 2_048)
        self.groups: dict[str | None, Sums] = {}
        self.reservoir = Reservoir(classes)
        self.histogram: Histogram | None = None
        self.has_labels = True
        self.posterior_prior: Floats | None = None

    def add(self, judged: Judged, groups: Categories | None = None) -> None:
        if judged.weights is not None and not judged.weights.all():
            kept = np.flatnonzero(judged.weights)
            judged, groups = judged.take(kept), groups and Categories(groups.codes[kept], groups.values)
        decider, (classes, actions) = judged.decider, self._shape
        self.has_labels, self.posterior_prior = judged.labels is not None, decider.prior
        size = block_rows(4 * (classes * actions if judged.losses.ndim == 3 else max(classes, actions)))
        for start in range(0, len(judged.raw), size):
            part = judged.take(slice(start, start + size))
            block = Block(part, draws_by_number(self.sums.rows, len(part.raw), self.seed), self.class_action)
            self.sums.add(block)
            self.reservoir.add(block)
            if classes == 2 and part.losses.ndim == 2:
                self.histogram = self.histogram or Histogram()
                self.histogram.add(block)
            if groups is not None:
                self._add_groups(block, Categories(groups.codes[start : start + size], groups.values))

    def merge(self, other: "Tally") -> "Tally":
        """Take in `other`, and return this tally."""
        if not other.sums.rows:
            return self
        self.has_labels, self.posterior_prior = other.has_labels, other.posterior_prior
        self.sums.merge(other.sums)
        self.reservoir.merge(other.reservoir)
        if other.histogram is not None:
            self.histogram = self.histogram or Histogram()
            self.histogram.merge(other.histogram)
        for name, sums in other.groups.items():
            self._group(name).merge(sums)
        return self

    def _add_groups(self, block: Block, groups: Categories) -> None:
        order = np.argsort(groups.codes, kind="stable")
        codes, starts = np.unique(groups.codes[order], return_index=True)
        self._check_groups(len(codes))
        for code, rows in zip(codes, np.split(order, starts[1:]), strict=True):
            sums = self._group(None if code < 0 else category_text(groups.values[code]))
            sums.add(Block(block.judged.take(rows), block.draws[rows], self.class_action))

    def _group(self, name: str | None) -> Sums:
        if name not in self.groups:
            self._check_groups(len(self.groups) + 1)
            self.groups[name] = Sums(*self._shape, 512 if self._shape[0] <= 20 else 64)
        return self.groups[name]

    def _check_groups(self, count: int) -> None:
        check_limit(count, MAX_GROUPS, "or more groups", "Break the figures down by a column with fewer values.")
