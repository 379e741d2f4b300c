"""The rows that were skipped for want of a label, and what their absence may hide."""

import numpy as np

from minrisk.assess.decided_batch import DecidedBatch
from minrisk.assess.totals import AGAINST, PAID, Totals
from minrisk.basics.arrays import Floats
from minrisk.basics.messages import option
from minrisk.data.cases import Cases
from minrisk.decision.decider import Decider
from minrisk.stats.shares import share_gap
from minrisk.summary.record import Summary
from minrisk.summary.text.phrases import action_words, percent, span

_STANDARD_ERRORS = 3.0
_SIZEABLE = 0.1


class Unlabelled:
    def __init__(self, actions: int) -> None:
        self.rows = 0
        self._weight = np.zeros(actions)
        """By today's action."""
        self._least_and_most = np.zeros(2)
        """The policy's total loss on these rows, if each had its cheapest class, and if each had its dearest."""

    def add(self, decider: Decider, cases: Cases) -> None:
        self.rows += cases.case_count
        if cases.logged is None or not len(cases) or decider.loss.choice is not None:
            return
        weights, batch = cases.row_weights * cases.row_counts, DecidedBatch.of(decider, cases)
        losses = batch.own_losses(batch.cases.losses)
        self._least_and_most += [weights @ losses.min(axis=0), weights @ losses.max(axis=0)]
        self._weight += np.bincount(cases.logged, weights, len(self._weight))

    def merge(self, other: "Unlabelled") -> None:
        self.rows += other.rows
        self._weight += other._weight
        self._least_and_most += other._least_and_most

    def described(self, summary: Summary, totals: Totals, labelled_rows: int) -> Summary:
        """`totals` are those of the measured rows, which stand for all the `labelled_rows`."""
        if not self.rows:
            return summary
        summary, rows = summary.replace(unlabelled_rows=self.rows), self.rows + labelled_rows
        skipped = f"{self.rows:,} of the {rows:,} rows have no label, and were left out."
        if not self._weight.any():
            assumption = (
                f"The figures cover the others. To check that today's rule did not pick them, give {option('against')}."
            )
            if any(check.kind == "rate" for check in summary.limit_checks):
                assumption += f" A limit's rate allows for the worst labels, unless you give {option('at_random')}."
            return summary.with_notes(f"{skipped} {assumption}")
        scale = labelled_rows / totals.rows
        every = self._weight + scale * totals.taken_by(AGAINST).sum(axis=0)
        bounds = tuple(((scale * totals.total(PAID).sum() + self._least_and_most) / every.sum()).tolist())
        summary = summary.replace(all_rows_risk_bounds=None if summary.is_forecast else bounds).with_notes(skipped)
        if (dependence := _dependence(summary, self._weight, every, rows)) is None:
            return summary
        warning = (
            f"Whether a row has a label depends on today's action: {dependence}. So the figures cover only the "
            "labelled rows."
        )
        if not summary.is_forecast:
            warning += f" Over all the rows, the policy's loss could be anywhere from {span(bounds)}."
        return summary.with_warnings(warning)


def _dependence(summary: Summary, without: Floats, every: Floats, rows: int) -> str | None:
    """Words on the logged action whose rows lack a label most unusually often, if that is beyond chance."""
    for action in np.argsort(-without / np.maximum(every, 1e-300)).tolist():
        if not 0 < (share := every[action] / every.sum()) < 1:
            continue
        own, others = without[action] / every[action], (without.sum() - without[action]) / (every.sum() - every[action])
        is_sizeable = own - others > _SIZEABLE * without.sum() / every.sum()
        if is_sizeable and share_gap(own, rows * share, others, rows * (1 - share)) > _STANDARD_ERRORS:
            name = action_words(summary.actions[action])
            return f"{percent(own)} of the rows given {name} have none, against {percent(others)} of the others"
    return None
