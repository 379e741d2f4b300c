"""Which tests each class's rows bought, as sums that add up over batches."""

import numpy as np

from minrisk.assess.class_totals import ClassTotals
from minrisk.assess.decided_batch import DecidedBatch
from minrisk.assess.intervals import Weighting
from minrisk.assess.limit_checks import FALSE_ALARM, JUST_FITTED, broken_remedy
from minrisk.assess.replayed_batch import ReplayedBatch
from minrisk.solver.goal import SLACK
from minrisk.stats.binomial import binomial_interval
from minrisk.summary.record import LimitOnTest, Summary
from minrisk.summary.sequential import with_uses
from minrisk.summary.text.phrases import percent, stated_percent


class SequentialTotals:
    def __init__(self, classes: int, tests: int) -> None:
        self._uses, self._paid = np.zeros((2, classes, tests))
        self._lacking_rows = 0

    def add(self, block: DecidedBatch) -> None:
        if not isinstance(block, ReplayedBatch):
            return
        cases = block.cases
        is_in = block.posteriors if cases.labels is None else cases.labels == np.arange(cases.class_count)[:, None]
        membership = is_in * cases.row_weights
        self._uses += membership @ block.uses.T
        self._paid += (block.prices.by_row * block.uses[:, None] * membership).sum(axis=2).T
        lacked = np.any([one.lacked for one in block.replays], axis=0)
        self._lacking_rows += round(lacked.sum() if cases.counts is None else cases.counts[lacked].sum())

    def merge(self, other: "SequentialTotals") -> None:
        self._uses += other._uses
        self._paid += other._paid
        self._lacking_rows += other._lacking_rows

    def described(self, summary: Summary, totals: ClassTotals, weighting: Weighting) -> Summary:
        if not summary.tests:
            return summary
        summary = with_uses(summary, totals.per_class(self._uses), totals.per_class(self._paid), weighting.prior)
        limits = tuple(_judged(limit, summary, totals, weighting) for limit in summary.test_limits)
        is_fitted = summary.measured_on in JUST_FITTED
        remedy = broken_remedy(summary) if is_fitted else "Make the policy again for rows like these."
        summary = summary.replace(test_limits=limits).with_warnings(
            *(
                f"The limit of {stated_percent(limit.limit)} on the test {limit.test} is broken: "
                f"{percent(limit.rate or 0)} get it, which is more than sampling error explains. {remedy}"
                for limit in limits
                if limit.verdict == "broken"
            )
        )
        if not self._lacking_rows:
            return summary
        return summary.with_warnings(
            f"On {self._lacking_rows:,} of the {totals.rows:,} rows, the policy ordered a test whose result is not in "
            "the data. Each counts as paid for and as giving nothing, so the figures may be worse than the policy is. "
            "Add the results; or, where a test did give nothing, put true in a column named TEST_done."
        )


def _judged(limit: LimitOnTest, summary: Summary, totals: ClassTotals, weighting: Weighting) -> LimitOnTest:
    if limit.rate is None:
        return limit
    if limit.rate <= limit.limit * (1 + SLACK):
        return limit.replace(verdict="held")
    shares = weighting.prior * [label in limit.classes for label in summary.classes] * (totals.mass > 0)
    # Kish's number of rows, for classes that are weighted by these shares.
    rows = shares.sum() ** 2 / (shares[shares > 0] ** 2 / totals.effective_draws[shares > 0]).sum()
    least = binomial_interval(min(limit.rate, 1.0), rows, FALSE_ALARM / len(summary.test_limits))[0]
    return limit.replace(verdict="broken" if least > limit.limit else "unclear")
