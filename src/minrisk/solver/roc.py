"""Two classes, a fixed loss and labels: the ROC convex hull gives any criterion's operating point exactly."""

from dataclasses import replace

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.solver.dual import deliver, optimise, plain_solution
from minrisk.solver.goal import Dual, Goal, Outcome, Solution
from minrisk.solver.guarantee.binomial_test import BinomialTest, binomial_tests
from minrisk.solver.guarantee.certify import unprovable
from minrisk.solver.order_statistic import is_textbook, order_statistic_rule
from minrisk.solver.sample import RowPopulation, Sample
from minrisk.solver.trials import best_position
from minrisk.theory.loss_values import LossValues
from minrisk.theory.posterior import safe_log
from minrisk.theory.roc import Ladder, least_risk_cuts
from minrisk.theory.rule import Rule, TableRule, ThresholdRule

RESOLUTION = 1e-10
"""Computed log-odds this close may be the same row's, rounded differently; no threshold goes between them."""


def band_order(goal: Goal) -> Ints:
    """The actions, from the one that suits the first class best to the one that suits the second."""
    return np.argsort(goal.loss.matrix[:, 0] - goal.loss.matrix[:, 1], kind="stable")


def is_fenced(goal: Goal) -> bool:
    """Whether each certified limit counts, on one class, the actions on one side of a single threshold.

    Then every rule with few enough errors lies beyond one order statistic, so the rows that choose the rule can
    certify it too.
    """
    order = band_order(goal)
    return all(
        one.limit.is_error_limit and np.count_nonzero(np.diff(one.actions[order])) == 1
        for one in goal.certified.values()
    )


def threshold_solution(goal: Goal, sample: Sample, seed: int) -> Solution:
    roc = _Roc(goal, sample)
    if goal.is_plain:
        cuts, actions = least_risk_cuts(goal.loss.matrix * roc.prior, roc.below, np.ones(2))
        return replace(plain_solution(goal, roc.prior), rule=Rule.pure(roc.ladder.rule(cuts, actions)))
    if goal.confidence is None:
        return roc.solve(goal, {})
    tests = binomial_tests(goal, roc.labels)
    # A mixture reaches beyond the order statistics, so no guarantee would cover it.
    solution = roc.solve(replace(goal, randomize=False), tests)
    if is_textbook(goal):
        label, odds = goal.constraints[0].limit.label, roc.odds
        if sample.forced is not None:
            errs = goal.constraints[0].actions[sample.forced] == (label == 0)
            odds = np.where(sample.forced < 0, odds, np.where(errs, np.inf, -np.inf))
        rule = order_statistic_rule(goal, odds[roc.labels == label], tests[0].allowed, roc.resolution, seed)
        solution = replace(solution, rule=rule)
    return replace(solution, determinism_cost=None, error_bounds={at: test.proved for at, test in tests.items()})


class _Roc:
    """Rules here are cuts of the ladder of scores, with the actions between them in `band_order`."""

    def __init__(self, goal: Goal, sample: Sample) -> None:
        assert sample.labels is not None
        assert sample.odds is not None
        assert sample.prior is not None
        self.odds, self.labels, self.prior = sample.odds, sample.labels, sample.prior
        self.losses, self.order = goal.loss.matrix, band_order(goal)
        self.resolution = 0.0 if sample.ranks_only else RESOLUTION
        free = slice(None) if sample.forced is None else sample.forced < 0
        weights = None if sample.weights is None else sample.weights[free]
        self.ladder = Ladder.of(sample.odds[free], sample.labels[free], weights, self.resolution)
        self.below = self.ladder.below / np.bincount(sample.labels, sample.weights, 2)[:, None]
        self.novel_action = -1 if sample.forced is None else int(sample.forced.max())
        # The rows that are missing from the ladder are the novel ones.
        self.novel_share = np.maximum(1 - self.below[:, -1], 0) if self.novel_action >= 0 else np.zeros(2)
        self.novel_rate = np.outer(self.novel_share, np.arange(len(self.losses)) == self.novel_action)

    def solve(self, asked: Goal, tests: dict[int, BinomialTest]) -> Solution:
        goal = asked.with_bounds({i: test.most for i, test in tests.items()})
        corners = self._hull()
        optimum = optimise(goal, self._hull_population(corners))
        trials, multipliers = optimum.trials, optimum.dual.multipliers
        # A limit that costs nothing leaves the search at its lowest multiplier, which stands for 0.
        dual = Dual(optimum.dual.prior, np.where(multipliers < 1e-200, 0, multipliers))
        starts = [trials.blend(optimum.mixture), *(trial.outcome for trial, _ in optimum.mixture)]
        cuts = np.array([self._descend(goal, self._cuts_like(outcome)) for outcome in starts])
        best = cuts[self._best(goal, list(cuts.T))]
        # The solver weighs the best cuts by their outcome, and knows rules only as tables. They become thresholds.
        pure = trials.record(trials.rule(dual), dual, self._outcome(best))
        if tests and goal.excess(pure.rates):
            for position, test in tests.items():
                pure.rates[position] = test.bound(round(pure.rates[position] * test.rows))
            raise unprovable(asked, pure.rates)
        solution = deliver(trials, pure, optimum.mixture, dual, optimum.gap)
        if solution.outcome is pure.outcome:
            return replace(solution, rule=Rule.pure(self.ladder.rule(best, self.order)))
        parts = tuple(self._thresholds_of(trial.rule, corners) for trial, _ in optimum.mixture)
        return replace(solution, rule=replace(solution.rule, parts=parts))

    def _hull(self) -> Ints:
        """The cuts at the corners of the ROC convex hull: the block ends of an isotonic fit."""
        from scipy.optimize import isotonic_regression

        mass = np.diff(self.ladder.below)
        total = np.maximum(mass.sum(axis=0), 1e-300)
        return isotonic_regression(mass[1] / total, weights=total).blocks

    def _segment_scores(self, corners: Ints) -> Floats:
        return safe_log(np.diff(self.below[:, corners]).T * self.prior)

    def _hull_population(self, corners: Ints) -> RowPopulation:
        """One row per hull segment, and one for the novel rows. Its posteriors are true by construction."""
        scores = np.vstack([self._segment_scores(corners), np.zeros(2)])
        forced = np.append(np.full(len(corners) - 1, -1), self.novel_action)
        membership = np.column_stack([np.diff(self.below[:, corners]), self.novel_share])
        population = RowPopulation(Sample(scores, LossValues(self.losses), self.prior, forced=forced), membership)
        population.tolerance = 1e-9
        return population

    def _thresholds_of(self, rule: TableRule, corners: Ints) -> ThresholdRule:
        chosen = rule.choose(self._segment_scores(corners), LossValues(self.losses)).astype(np.intp)
        changes = np.flatnonzero(np.diff(chosen)) + 1
        return self.ladder.rule(corners[changes], chosen[np.append(0, changes)])

    def _cuts_like(self, outcome: Outcome) -> Ints:
        """Cuts that give each action about the share of rows that `outcome` gives it."""
        shares = self.prior @ (outcome.action_rate - self.novel_rate)
        cuts = np.searchsorted(self.prior @ self.below, np.cumsum(shares[self.order])[:-1] - 1e-12)
        return np.minimum(cuts, len(self.ladder))

    def _descend(self, goal: Goal, cuts: Ints) -> Ints:
        """Move one cut at a time to its best place, pushing the others along. With two actions this is exact."""
        places = np.arange(len(self.ladder) + 1)
        for _ in range(1 if len(cuts) == 1 else 10):
            before = cuts
            for moved in range(len(cuts)):
                options = [np.minimum(cut, places) for cut in cuts[:moved]] + [places]
                options += [np.maximum(cut, places) for cut in cuts[moved + 1 :]]
                best = self._best(goal, options)
                cuts = np.array([option[best] for option in options])
            if np.array_equal(before, cuts):
                break
        return cuts

    def _best(self, goal: Goal, cuts: list[Ints]) -> int:
        """Of the rules whose b-th cuts are `cuts[b]`, the position of the best."""
        cells, top = goal.cells(self.prior), self._outcome(np.zeros(len(cuts), dtype=np.intp))
        risks, rates = top.class_risk[:, None], (cells * top.action_rate).sum(axis=(1, 2))[:, None]
        for lower, upper, places in zip(self.order, self.order[1:], cuts, strict=False):
            below = self.below[:, places]
            risks = risks + (self.losses[lower] - self.losses[upper])[:, None] * below
            rates = rates + (cells[:, :, lower] - cells[:, :, upper]) @ below
        return best_position(goal.value(risks.T, self.prior), self.prior @ risks, goal.excess(rates.T))

    def _outcome(self, cuts: Ints) -> Outcome:
        rate = self.novel_rate.copy()
        rate[:, self.order] += np.diff(self.below[:, [0, *cuts, len(self.ladder)]])
        return Outcome.of(rate, self.losses)
