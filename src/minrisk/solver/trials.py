"""The rules tried on one population, and the best of them."""

from dataclasses import dataclass, replace

import numpy as np

from minrisk.basics.arrays import Bools, Floats
from minrisk.solver.constraint import ALL_ROWS
from minrisk.solver.goal import Dual, Goal, LimitTables, Outcome, Population
from minrisk.theory.rule import TableRule

_STRONGEST_PENALTY = 1e3
_BARRING = 1e40
"""A penalty that no loss outweighs."""


@dataclass(frozen=True, eq=False)
class Trial:
    rule: TableRule
    dual: Dual | None
    """What the rule is the best response to; None for a constant rule."""
    outcome: Outcome
    value: float
    rates: Floats
    """The mean of each limit's table."""
    lower_bound: float
    """The Lagrangian at `dual`: no rule that keeps the limits does better."""


MixedTrials = list[tuple[Trial, float]]


class Trials:
    """Starts with the constant rules, which keep every mixture's linear programme bounded."""

    def __init__(
        self, goal: Goal, population: Population, *, is_tuning: bool = False, barred: Bools | None = None
    ) -> None:
        """With `is_tuning`, the posteriors may be wrong for the population, and the lower bounds mean nothing.

        No rule that is made from dual values takes an action that is `barred`.
        """
        self.goal, self.population, self.prior, self._barred = goal, population, population.prior, barred
        self._strongest = _STRONGEST_PENALTY * population.loss_range if is_tuning else np.inf
        classes, actions = goal.correct.shape
        constants = [TableRule.constant(action, actions, classes) for action in range(actions)]
        outcomes = [population.outcome(rule) for rule in constants]
        mass = outcomes[0].joint(self.prior).sum(axis=2)
        if goal.states is None:
            mass[ALL_ROWS] = self.prior
        self.tables, self._mass = LimitTables(goal, self.prior, mass), mass
        self.seen: list[Trial] = []
        for rule, outcome in zip(constants, outcomes, strict=True):
            self.record(rule, None, outcome)

    def rule(self, dual: Dual) -> TableRule:
        rule = self.tables.rule(dual, self._strongest)
        return rule if self._barred is None else replace(rule, penalty=rule.penalty + _BARRING * self._barred[:, None])

    def attempt(self, dual: Dual) -> Trial:
        return self.add(self.rule(dual), dual)

    def attempt_for(self, other: Goal, dual: Dual) -> Trial:
        """Try the rule that these dual values give under other bounds."""
        return self.add(LimitTables(other, self.prior, self._mass).rule(dual, self._strongest), dual)

    def add(self, rule: TableRule, near: Dual | None) -> Trial:
        """Try any rule, such as one found on another population. `near` are the dual values that it was made from."""
        return self.record(rule, near, self.population.outcome(rule))

    def lagrangian(self, dual: Dual, outcome: Outcome) -> float:
        """Σ_j prior_j R_j + Σ_l multiplier_l (rate_l − bound_l)."""
        return float(dual.prior @ outcome.class_risk + dual.multipliers @ (self.rates(outcome) - self.goal.bounds))

    def best(self, bounds: Floats | None = None) -> Trial:
        """The best rule that keeps the limits, else the one that is nearest to keeping them."""
        risks = np.array([trial.outcome.class_risk for trial in self.seen])
        rates = np.array([trial.rates for trial in self.seen])
        values = np.array([trial.value for trial in self.seen])
        return self.seen[best_position(values, risks @ self.prior, self.goal.excess(rates, bounds))]

    def plainest(self, trial: Trial) -> Trial:
        """The same actions on this population, with 0 for each multiplier that changes none of them."""
        for position in range(len(self.goal.constraints)):
            if (dual := trial.dual) is not None and dual.multipliers[position]:
                without = self.attempt(Dual(dual.prior, dual.multipliers * (np.arange(len(trial.rates)) != position)))
                trial = without if np.array_equal(without.outcome.by_group, trial.outcome.by_group) else trial
        return trial

    def blend(self, mixture: MixedTrials) -> Outcome:
        return blended([trial.outcome for trial, _ in mixture], np.array([share for _, share in mixture]))

    def value(self, outcome: Outcome) -> float:
        return float(self.goal.value(outcome.class_risk, self.prior))

    def rates(self, outcome: Outcome) -> Floats:
        return self.tables.means(outcome)

    def record(self, rule: TableRule, dual: Dual | None, outcome: Outcome) -> Trial:
        """`add`, where the outcome is known already."""
        lower_bound = -np.inf if dual is None else self.lagrangian(dual, outcome)
        self.seen.append(Trial(rule, dual, outcome, self.value(outcome), self.rates(outcome), lower_bound))
        return self.seen[-1]


def best_position(values: Floats, mean_risks: Floats, excesses: Floats) -> int:
    """The least excess; among those the least value; among those the least mean risk."""
    values = np.where(excesses <= excesses.min(), values, np.inf)
    return int(np.where(values <= values.min() + 1e-13 * abs(values.min()), mean_risks, np.inf).argmin())


def blended(outcomes: list[Outcome], shares: Floats) -> Outcome:
    """What a rule does that draws one of several, by `shares`."""
    by_group = np.tensordot(shares, [outcome.by_group for outcome in outcomes], 1)
    risks = shares @ np.array([outcome.class_risk for outcome in outcomes])
    return Outcome(by_group[ALL_ROWS], risks, by_group[:ALL_ROWS] if len(by_group) > 1 else None)
