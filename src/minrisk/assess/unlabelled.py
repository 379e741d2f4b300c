"""The rows that were skipped for want of a label, and what their absence may hide."""

from collections import Counter
from typing import Any

import numpy as np

from minrisk.assess.class_totals import PAID, ClassTotals
from minrisk.assess.decided_batch import DecidedBatch
from minrisk.data.cases import Cases
from minrisk.decision.decider import Decider
from minrisk.summary.record import Summary
from minrisk.summary.text.phrases import action_words, percent, span

_STANDARD_ERRORS = 3.0
_SIZEABLE = 0.1


class Unlabelled:
    def __init__(self) -> None:
        self.rows = 0
        self._weight_by_action: Counter[int] = Counter()
        self._least_and_most = np.zeros(2)
        """The policy's total loss on these rows, if each had its cheapest class, and if each had its dearest."""

    def add(self, decider: Decider, cases: Cases) -> None:
        counts = np.ones(len(cases)) if cases.counts is None else cases.counts
        self.rows += round(counts.sum())
        if cases.logged is None or not len(cases):
            return
        weights, batch = cases.row_weights * counts, DecidedBatch.of(decider, cases)
        losses = batch.own_losses(batch.cases.losses)
        self._least_and_most += [weights @ losses.min(axis=0), weights @ losses.max(axis=0)]
        self._weight_by_action.update(dict(enumerate(np.bincount(cases.logged, weights).tolist())))

    def merge(self, other: "Unlabelled") -> None:
        self.rows += other.rows
        self._weight_by_action.update(other._weight_by_action)
        self._least_and_most += other._least_and_most

    def described(self, summary: Summary, totals: ClassTotals, labelled_rows: int) -> Summary:
        """`totals` are those of the measured rows, which stand for all the `labelled_rows`."""
        if not self.rows:
            return summary
        skipped = f"{self.rows:,} of the {self.rows + labelled_rows:,} rows have no label, and were left out."
        figures: dict[str, Any] = {"unlabelled_rows": self.rows, "notes": (*summary.notes, skipped)}
        if not (weight := self._weight_by_action.total()):
            assumption = "The figures cover the others. To check that today's rule did not pick them, give --against."
            return summary.replace(**figures | {"notes": (*summary.notes, f"{skipped} {assumption}")})
        scale = labelled_rows / totals.rows
        paid, mass = scale * totals.buckets[PAID].sum(), scale * totals.mass.sum()
        bounds = tuple(((paid + self._least_and_most) / (mass + weight)).tolist())
        figures["all_rows_risk_bounds"] = bounds
        if dependence := self._dependence(summary, totals, scale):
            warning = (
                f"Whether a row has a label depends on today's action: {dependence}. So the figures cover only the "
                f"labelled rows. Over all the rows, the policy's loss could be anywhere from {span(bounds)}."
            )
            figures["warnings"] = (*summary.warnings, warning)
        return summary.replace(**figures)

    def _dependence(self, summary: Summary, totals: ClassTotals, scale: float) -> str | None:
        """Words on the logged action whose rows lack a label most unusually often, if that is beyond chance."""
        with_label = np.zeros(len(summary.actions))
        for (theirs, _), weight in totals.changes.items():
            with_label[theirs] += scale * weight.sum()
        without = np.array([self._weight_by_action[action] for action in range(len(with_label))], dtype=float)
        every, rows = with_label + without, self.rows + scale * totals.rows
        overall = without.sum() / every.sum()
        for action in np.argsort(-without / np.maximum(every, 1e-300)).tolist():
            share = every[action] / every.sum()
            if not 0 < share < 1:
                continue
            own, others = (
                without[action] / every[action],
                (without.sum() - without[action]) / (every.sum() - every[action]),
            )
            doubt = np.sqrt(overall * (1 - overall) / (rows * share * (1 - share)))
            if own - others > max(_STANDARD_ERRORS * doubt, _SIZEABLE * overall):
                name = action_words(summary.actions[action])
                return f"{percent(own)} of the rows given {name} have none, against {percent(others)} of the others"
        return None
