"""What each way of choosing tests lost on each row, when it was fitted without that row."""

from collections.abc import Sequence

import numpy as np

from minrisk.assess.intervals import Bootstrap, Weighting
from minrisk.assess.totals import PAID, Outcomes, Totals
from minrisk.basics.arrays import Floats, Ints
from minrisk.data.draws import draws_by_key, draws_by_number
from minrisk.decision.scored import CostedCases
from minrisk.evidence.base import Training
from minrisk.learn.sequential.lookaheads import Prospects
from minrisk.learn.sequential.population import Way
from minrisk.learn.sequential.words import METHODS
from minrisk.summary.record import Interval
from minrisk.theory.rule import TableRule

_BUCKETS = 2_048


class HeldOut:
    """Only rows with every result count, so that all the ways are compared on the same rows."""

    def __init__(self, cases: Training, tests: int, prior: Floats | None) -> None:
        self._cases, self._prior, rows = cases, prior, len(cases)
        self._weighted = np.zeros((len(METHODS), rows))
        self._paid = np.zeros((len(METHODS) + tests + 2, rows))
        self._is_measured, self._way = np.zeros(rows, dtype=bool), np.zeros(rows, dtype=np.intp)

    def add(self, index: Ints, rows: Prospects, ways: Sequence[Way], cases: CostedCases, measures: bool) -> None:
        spent, each, plain = rows.spent(), np.arange(len(index)), TableRule.plain(*rows.regrets.shape)
        ends, paid = np.array([rows.under(plain, way).ends(way) for _, way in ways]), rows.lost(cases.paid)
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

    def choose(self, train: Ints, test: Ints) -> int:
        """The way by which the policy is measured on the rows `test`."""
        self._way[test] = way = self.best(train)
        return way

    def saving_intervals(self) -> tuple[Interval | None, Interval | None]:
        """Of the policy's savings over no test and over the best fixed set, paired by row or group."""
        index = np.flatnonzero(self._is_measured)
        if not len(cases := self._cases.take(index)):
            return None, None
        # To the totals, the policy and its two rivals are three actions, of which every row takes the first.
        paid = np.array([self._paid[way, index] for way in (self._way[index], len(METHODS), 0)])
        outcomes = Outcomes(
            [(1.0, np.zeros_like(index))],
            cases.row_weights,
            paid,
            series={PAID: paid[0]},
            strata=cases.labels.astype(np.intp),
            counts=cases.counts,
            has_groups=cases.groups is not None,
        )
        totals = Totals(cases.class_count, len(paid), _BUCKETS)
        draws = draws_by_number(0, len(index), cases.seed) if cases.groups is None else draws_by_key(cases.groups, 0)
        totals.add(outcomes, draws)
        bootstrap = Bootstrap(totals, Weighting.of(totals, self._prior), cases.seed)
        return bootstrap.single_action_saving(1), bootstrap.single_action_saving(2)

    def risks(self) -> tuple[list[float], float, Floats, float]:
        """Of each way; with no test; with each test alone, before its price; and with the class known."""
        labels, prior, weights = self._cases.labels, self._prior, self._cases.row_weights * self._is_measured
        if prior is not None and (mass := np.bincount(labels, weights, len(prior))).all():
            weights = weights * (prior / mass)[labels]
        means, ways = self._paid @ weights / weights.sum(), len(METHODS)
        return means[:ways].tolist(), float(means[ways]), means[ways + 1 : -1], float(means[-1])
