"""A way of choosing tests as one more population: W in, and out what that way does once it is fitted under W."""

from collections.abc import Callable

import numpy as np

from minrisk.basics.arrays import Floats
from minrisk.basics.errors import held_warnings
from minrisk.decision.sequential.learnt import LearntLookahead
from minrisk.learn.sequential.lookaheads import Prospects
from minrisk.solver.dual import optimise
from minrisk.solver.goal import Dual, Goal, Outcome
from minrisk.solver.tuning import tune
from minrisk.theory.rule import TableRule

Method = Callable[[Prospects, Floats], LearntLookahead]
_PASSES = 12
_PRECISION, _MOST_RISE = 0.02, 10.0
"""In the logs of the multipliers."""


class LearntPopulation:
    """A `Population` of the rows that have every result. Only the tests' rows of W count: actions go by the loss."""

    tolerance, is_continuous = 1e-3, False

    def __init__(self, method: Method, rows: Prospects) -> None:
        self._method, self._rows, self._fitted = method, rows, dict[bytes, LearntLookahead]()
        membership = (rows.labels == np.arange(rows.prices.shape[1])[:, None]) * rows.weights * rows.is_complete
        self.prior = np.maximum(membership.sum(axis=1) / membership.sum(), 1e-9)
        self.loss_range = float(rows.regrets.array.max()) or 1.0
        self._class_means = membership / membership.sum() / self.prior[:, None]
        self._totals = rows.informed_regrets() + rows.spent()

    def lookahead(self, rule: TableRule) -> LearntLookahead:
        """The solver starts from rules that give the loss no weight. Ordering no test stands for those."""
        surcharges = (rule.penalty + rule.price[:, None])[-self._rows.test_count :]
        if not rule.weight.any():
            return self._rows.in_turn(np.zeros(0, np.intp), surcharges)
        if (key := surcharges.astype(np.float32).tobytes()) not in self._fitted:
            self._fitted[key] = self._method(self._rows, surcharges)
        return self._fitted[key]

    def outcome(self, rule: TableRule) -> Outcome:
        rows, each = self._rows, np.arange(len(self._rows.labels))
        ends = rows.ends(self.lookahead(rule))
        taken = np.hstack([rows.stopping[0][ends, each, None] == np.arange(rows.regrets.shape[0]), rows.members[ends]])
        return Outcome(self._class_means @ taken, self._class_means @ self._totals[ends, each])


def fitted_within(goal: Goal, method: Method, rows: Prospects) -> tuple[LearntLookahead, Dual]:
    """The method's best lookahead that keeps the goal's limits on these rows, and its dual values."""
    if goal.is_plain:
        return method(rows, np.zeros(rows.prices.shape)), Dual(np.ones(len(goal.correct)), np.zeros(0))
    population = LearntPopulation(method, rows)
    # A learnt lookahead is not quite the best response to W, so the solver's gap says nothing.
    with held_warnings():
        optimum = optimise(goal, population, _PRECISION)
    trials = optimum.trials
    if len(goal.constraints) > 1:
        tune(trials, optimum.dual, first_step=0.3, passes=_PASSES)
        # Tests stand in for each other, so the limits may hover and never hold at once. Raising all prices ends that.
        last, rise = trials.seen[-1], _PRECISION
        while last.dual is not None and goal.excess(last.rates) and rise < _MOST_RISE:
            last, rise = trials.attempt(Dual(last.dual.prior, last.dual.multipliers * np.exp(rise))), 1.5 * rise
    free = trials.attempt(Dual(population.prior, np.zeros(len(goal.constraints))))
    best = trials.plainest(trials.best()) if goal.excess(free.rates) else free
    return population.lookahead(best.rule), best.dual or optimum.dual
