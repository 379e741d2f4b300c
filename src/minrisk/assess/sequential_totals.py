"""Which tests each class's rows bought, as sums that add up over batches."""

import numpy as np

from minrisk.assess.class_totals import ClassTotals
from minrisk.assess.decided_batch import DecidedBatch
from minrisk.assess.intervals import Weighting
from minrisk.summary.record import Summary
from minrisk.summary.sequential import with_uses


class SequentialTotals:
    def __init__(self, classes: int, tests: int) -> None:
        self._uses, self._paid = np.zeros((2, classes, tests))
        self._lacking_rows = 0

    def add(self, block: DecidedBatch) -> None:
        if not block.decider.tests:
            return
        cases = block.cases
        is_in = block.posteriors if cases.labels is None else cases.labels == np.arange(cases.class_count)[:, None]
        membership = is_in * cases.row_weights
        self._uses += membership @ block.replay.uses.T
        self._paid += (block.spent * membership).sum(axis=2).T
        lacked = block.replay.lacked
        self._lacking_rows += round(lacked.sum() if cases.counts is None else cases.counts[lacked].sum())

    def merge(self, other: "SequentialTotals") -> None:
        self._uses += other._uses
        self._paid += other._paid
        self._lacking_rows += other._lacking_rows

    def described(self, summary: Summary, totals: ClassTotals, weighting: Weighting) -> Summary:
        if not summary.tests:
            return summary
        summary = with_uses(summary, totals.per_class(self._uses), totals.per_class(self._paid), weighting.prior)
        if not self._lacking_rows:
            return summary
        return summary.with_warnings(
            f"On {self._lacking_rows:,} of the {totals.rows:,} rows, the policy ordered a test whose result is not in "
            "the data. Each counts as paid for and as giving nothing, so the figures may be worse than the policy is. "
            "Add the results; or, where a test did give nothing, put true in a column named TEST_done."
        )
