"""What each way of choosing tests lost on each row, when it was fitted without that row."""

from collections.abc import Sequence

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.decision.scored import CostedCases
from minrisk.decision.sequential.learnt import LearntLookahead
from minrisk.evidence.base import Training
from minrisk.learn.sequential.lookaheads import Prospects
from minrisk.learn.sequential.words import METHODS


class HeldOut:
    """Only rows with every result count, so that all the ways are compared on the same rows."""

    def __init__(self, rows: int, tests: int) -> None:
        self._weighted = np.zeros((len(METHODS), rows))
        self._paid = np.zeros((len(METHODS) + tests + 2, rows))
        self._is_measured = np.zeros(rows, dtype=bool)

    def add(
        self, index: Ints, rows: Prospects, ways: Sequence[LearntLookahead], cases: CostedCases, measures: bool
    ) -> None:
        spent, each = rows.spent(), np.arange(len(index))
        ends, paid = np.array([rows.ends(way) for way in ways]), rows.lost(cases.paid)
        # On labels alone, a few rows' luck would settle a close call; posteriors alone are too hopeful.
        regrets = (rows.lost(rows.regrets) + rows.informed_regrets()) / 2
        self._weighted[:, index] = (regrets + spent)[ends, each] * rows.weights * rows.is_complete
        alone, perfect = paid[1 << np.arange(rows.test_count)], cases.paid.at_classes(rows.labels).min(axis=0)
        self._paid[:, index] = np.vstack([(paid + spent)[ends, each], paid[0], alone, perfect])
        self._is_measured[index] = rows.is_complete & measures

    def best(self, index: Ints) -> int:
        """The way that lost least on these rows. A tie goes to the simpler."""
        totals = self._weighted[:, index].sum(axis=1)
        return int(np.argmax(totals <= totals.min() * (1 + 1e-9)))

    def risks(self, cases: Training, prior: Floats | None) -> tuple[list[float], float, Floats, float]:
        """Of each way; with no test; with each test alone, before its price; and with the class known."""
        weights = cases.row_weights * self._is_measured
        if prior is not None and (mass := np.bincount(cases.labels, weights, len(prior))).all():
            weights = weights * (prior / mass)[cases.labels]
        means, ways = self._paid @ weights / weights.sum(), len(METHODS)
        return means[:ways].tolist(), float(means[ways]), means[ways + 1 : -1], float(means[-1])
