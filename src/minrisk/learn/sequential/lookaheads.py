"""Three ways to choose tests, each fitted to rows whose posteriors are known for every set of tests."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from minrisk.basics.arrays import Bools, Floats, Ints
from minrisk.decision.sequential.learnt import (
    ALWAYS,
    Cascade,
    LearntLookahead,
    regressor_count,
    regressors,
    regrets_after,
)
from minrisk.decision.sequential.lookahead import Standing
from minrisk.evidence.sequential.learnt import members_of, set_of
from minrisk.theory.bayes import least_regret
from minrisk.theory.loss_values import LossValues
from minrisk.theory.next_step import STOP, ordered_test, played, stages_of
from minrisk.theory.rule import TableRule

_RIDGE = 1e-3
_SWEEPS = 2
_NEVER = 1e300


@dataclass(frozen=True, eq=False)
class Prospects:
    """Labelled rows, with what would be believed and done on stopping after each set of tests."""

    posteriors: Floats
    """Sets × n × c. Of no meaning where a row lacks a result of the set."""
    done: Ints
    labels: Ints
    weights: Floats
    regrets: LossValues
    prices: LossValues
    is_adjusted: bool = False
    """Whether limits have changed the regrets and prices."""

    def take(self, index: Ints) -> "Prospects":
        of_rows = self.done[index], self.labels[index], self.weights[index]
        return Prospects(self.posteriors[:, index], *of_rows, self.regrets.take(index), self.prices.take(index))

    def under(self, rule: TableRule, lookahead: LearntLookahead) -> "Prospects":
        """With W in place of the loss and the prices."""
        regrets, prices = rule.regrets(self.regrets), lookahead.prices(0, self.prices, rule.weight)
        is_adjusted = bool(lookahead.markup or lookahead.surcharges.any())
        adjusted = replace(self, regrets=regrets, prices=prices, is_adjusted=is_adjusted)
        if np.array_equal(regrets.array, self.regrets.array):
            # It takes as long to find as the rest of a lookahead does.
            vars(adjusted)["stopping"] = self.stopping
        return adjusted

    @property
    def test_count(self) -> int:
        return self.prices.shape[0]

    @cached_property
    def members(self) -> Bools:
        """Sets × tests."""
        return members_of(np.arange(len(self.posteriors)), self.test_count)

    @cached_property
    def is_complete(self) -> Bools:
        return np.equal(self.done, len(self.posteriors) - 1)

    @cached_property
    def stopping(self) -> tuple[Ints, Floats]:
        """The action and its expected regret, each sets × n."""
        risks = (self.regrets.conditional_risk(one).T for one in self.posteriors)
        actions, regrets = zip(*((least_regret(one), one.min(axis=0)) for one in risks), strict=True)
        return np.array(actions, dtype=np.intp), np.array(regrets)

    @cached_property
    def informed(self) -> Floats:
        """Each row's posteriors with all its results in view. They stand in for its label, and vary far less."""
        return self.posteriors[self.done, np.arange(len(self.labels))]

    def informed_regrets(self) -> Floats:
        """What stopping after each set regrets under those, sets × n."""
        return self.regrets.conditional_risk(self.informed)[np.arange(len(self.labels)), self.stopping[0]]

    def lost(self, losses: LossValues) -> Floats:
        """What stopping after each set really loses, without prices; sets × n."""
        return np.array([losses.paid(actions, self.labels) for actions in self.stopping[0]])

    def spent(self) -> Floats:
        """What each set really costs, sets × n."""
        return self.members @ self.prices.at_classes(self.labels)

    def ends(self, lookahead: LearntLookahead) -> Ints:
        """The set of tests that each row stops with, had it every result."""
        prices, each = self.prices, np.arange(len(self.labels))

        def after(_: Ints, going: Ints, uses: Ints) -> Ints:
            seen, stages = uses[going], stages_of(np.where(uses[going], 0.0, 1.0), np.inf)
            now = self.posteriors[set_of(seen), going]
            # Which action follows does not matter here, so stopping counts as the only one.
            return lookahead.ordered(Standing(seen, stages, now, now, self.regrets.take(going), prices.take(going))) + 1

        first = after(each, each, np.zeros((len(each), self.test_count), dtype=np.intp))
        return set_of(played(first, after, 1, self.test_count)[1])

    def in_turn(self, tests: Ints, thresholds: Floats | None = None) -> LearntLookahead:
        """A cascade. Without `thresholds`, every row gets all of its tests."""
        gains = np.zeros((len(self.members), self.test_count, regressor_count(self.prices.shape[1])))
        cascade = Cascade(tests=tests, thresholds=np.full(len(tests), ALWAYS) if thresholds is None else thresholds)
        return LearntLookahead(surcharges=np.zeros((1, *self.prices.shape)), gains=gains, cascade=cascade)


def looking_ahead(rows: Prospects) -> LearntLookahead:
    """From the largest sets down, regress what each test gains when the lookahead is followed after it."""
    (sets, n, c), prices = rows.posteriors.shape, rows.prices
    costs = prices.conditional_risk(rows.informed)
    gains, to_come = np.zeros((sets, rows.test_count, regressor_count(c))), rows.informed_regrets()
    for seen in reversed(range(sets - 1)):
        members, expected = rows.members[seen], prices.conditional_risk(rows.posteriors[seen])
        design = regressors(rows.posteriors[seen], rows.regrets, expected, ~members)
        # The gains spread more where more is at stake, and the fit must be good where a test only just pays.
        stakes = design[:, 0] + expected[:, ~members].min(axis=1) + 0.01 * design[:, 0].mean()
        weights = np.divide(rows.weights, stakes, out=np.zeros(n), where=stakes > 0)
        for test in np.flatnonzero(~members):
            after = seen | 1 << test
            gains[seen, test] = _ridge(design, to_come[seen] - to_come[after], weights * (rows.done & after == after))
        foreseen = np.where(members, np.inf, expected + regrets_after(design, design @ gains[seen].T))
        tests = ordered_test(design[:, 0], foreseen)
        going = np.flatnonzero(tests != STOP)
        tests, then = tests[going], seen | 1 << tests[going]
        followed = costs[going, tests] + to_come[then, going]
        estimated = to_come[seen, going] - design[going, 0] + foreseen[going, tests]
        to_come[seen, going] = np.where(rows.done[going] & then == then, followed, estimated)
    return LearntLookahead(surcharges=np.zeros((1, *prices.shape)), gains=gains)


def _ridge(design: Floats, target: Floats, weights: Floats) -> Floats:
    """Drawn towards a fixed share of the regret, which is the first regressor."""
    moments = design.T @ (design * weights[:, None])
    if not moments[0, 0] > 0:
        return np.zeros(len(moments))
    penalty = _RIDGE * moments[0, 0] * (np.arange(len(moments)) > 0)
    return np.linalg.solve(moments + np.diag(penalty), design.T @ (weights * target))


def fixed_set(rows: Prospects) -> LearntLookahead:
    """The same tests for every row."""
    totals = (rows.lost(rows.regrets) + rows.spent()) @ (rows.weights * rows.is_complete)
    return rows.in_turn(np.flatnonzero(rows.members[totals.argmin()]))


def threshold_cascade(rows: Prospects) -> LearntLookahead:
    """The best of all chains from cheaper tests to dearer ones, with thresholds that are tuned on the labels.

    Under a limit they are tuned on the posteriors. On labels, a test's use would jump far past the limit at some price.
    """
    weights, regrets, spent = rows.weights * rows.is_complete, rows.stopping[1], rows.spent()
    lost = rows.informed_regrets() if rows.is_adjusted else rows.lost(rows.regrets)
    totals, ranks = (lost + spent) * weights, np.argsort(-regrets, axis=1)
    by_price = np.argsort(spent[1 << np.arange(rows.test_count)] @ weights, kind="stable")
    least, best = totals[0].sum(), rows.in_turn(by_price[:0])
    for members in rows.members[1:]:
        chain = by_price[members[by_price]]
        stages = np.concatenate([[0], np.cumsum(1 << chain)])
        thresholds, total = _tuned(totals[stages], regrets[stages], ranks[stages])
        if total < least * (1 - 1e-9) and (thresholds < _NEVER).all():
            least, best = total, rows.in_turn(chain, thresholds)
    return best


def _tuned(totals: Floats, regrets: Floats, ranks: Ints) -> tuple[Floats, float]:
    """Set each threshold in turn to its best, from the last to the first. All three arguments are stages × n."""
    thresholds = np.full(len(totals) - 1, ALWAYS)
    for _ in range(_SWEEPS):
        onwards = totals[-1]
        for stage in reversed(range(len(thresholds))):
            arrives = np.logical_and.reduce(regrets[:stage] > thresholds[:stage, None])
            order = ranks[stage][arrives[ranks[stage]]]
            if len(order):
                thresholds[stage] = _best_cut(regrets[stage, order], (totals[stage] - onwards)[order])
            onwards = np.where(regrets[stage] > thresholds[stage], onwards, totals[stage])
    return thresholds, float(onwards.sum())


def _best_cut(falling: Floats, gains: Floats) -> float:
    """The threshold above which the `gains` add up to most. It never parts rows that tie."""
    cuts = np.concatenate([[_NEVER], (falling[:-1] + falling[1:]) / 2, [ALWAYS]])
    parts = np.concatenate([[True], falling[1:] < falling[:-1] * (1 - 1e-9), [True]])
    return float(cuts[np.where(parts, np.concatenate([[0.0], np.cumsum(gains)]), -np.inf).argmax()])
