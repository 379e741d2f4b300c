"""A sequence of tests as one more population: W in, and out what the best policy under it does."""

from dataclasses import replace

import numpy as np

from minrisk.basics.arrays import Floats
from minrisk.exact.sequential.graph_induction import Exact
from minrisk.exact.sequential.grid import SMALL
from minrisk.exact.sequential.grid_induction import OnGrid
from minrisk.exact.sequential.induction import Stakes
from minrisk.exact.sequential.methods import Method
from minrisk.solver.dual import optimise, solve_goal
from minrisk.solver.goal import Goal, Outcome, Solution
from minrisk.solver.polish import polish
from minrisk.solver.trials import Trials
from minrisk.theory.loss_values import LossValues, regret
from minrisk.theory.rule import Rule, TableRule

_NOMINAL_PRICE = 0.02


class SequentialPopulation:
    """A `Population`. Tests count as actions: `losses` and rules have a row for each, and outcomes its mean uses."""

    def __init__(self, method: Method, goal: Goal, prior: Floats, losses: Floats) -> None:
        self.method, self.prior, self.losses, design = method, prior, losses, method.design
        self.loss_range = float(np.ptp(losses)) or 1.0
        self.tolerance = 1e-9 if isinstance(method, Exact) else 1e-6 if isinstance(method, OnGrid) else 1e-4
        self.is_continuous = isinstance(method, OnGrid) and not all(one.is_discrete for one in design.experiments)
        self._actions = len(losses) - len(design.tests)
        tightest = min([1.0, *(max(one.bound, 1e-9) / one.scale for one in goal.constraints)])
        information = np.array([test.information for test in design.tests])
        self._nominal_prices = _NOMINAL_PRICE * tightest * information * np.isinf(design.first[:-1])

    def priced(self, rule: TableRule) -> TableRule:
        """While the solver seeks only to keep the limits, losses count for nothing, and some tests would never stop.

        A limit's scale then weighs about 1, and the errors that are left weigh about a price over its information.
        """
        if rule.weight.any():
            return rule
        return replace(rule, price=rule.price + np.append(np.zeros(self._actions), self._nominal_prices))

    def outcome(self, rule: TableRule) -> Outcome:
        losses, actions = self.losses, self._actions
        table = self.priced(rule).table(LossValues(np.vstack([regret(losses[:actions]), losses[actions:]]))).array
        stakes = Stakes(regret(table[:actions]) * self.prior, table[actions:] * self.prior)
        return Outcome.of(self.method.solve(stakes).rates, losses)


def solve_sequence(method: Method, goal: Goal, prior: Floats, losses: Floats) -> Solution:
    """Where outcomes vary smoothly, the dual values are found on a coarse grid, and only polished on the fine one."""
    population = SequentialPopulation(method, goal, prior, losses)
    if population.is_continuous:
        rough = SequentialPopulation(OnGrid(method.design, SMALL), goal, prior, losses)
        rough.is_continuous, rough.tolerance = False, 1e-4
        if (best := polish(Trials(goal, population), optimise(goal, rough).dual)) and best.dual:
            gap = abs(best.value - best.lower_bound)
            return Solution(Rule.pure(best.rule), best.dual, best.rule, best.outcome, gap, determinism_cost=0.0)
    solution = solve_goal(goal, population)
    parts = tuple(population.priced(part) for part in solution.rule.parts if isinstance(part, TableRule))
    return replace(solution, rule=Rule(parts, solution.rule.shares))
