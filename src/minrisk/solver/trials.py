"""The rules tried on one population, and the best of them."""

from dataclasses import dataclass

import numpy as np

from minrisk.basics.arrays import Floats
from minrisk.basics.errors import InfeasibleError
from minrisk.data.names import listed
from minrisk.solver.goal import SLACK, Dual, Goal, Outcome, Population
from minrisk.theory.rule import TableRule


@dataclass(frozen=True, eq=False)
class Trial:
    rule: TableRule
    dual: Dual | None
    """What the rule is the best response to; None for a constant rule."""
    outcome: Outcome
    value: float
    rates: Floats
    """What each limit measures."""
    lower_bound: float
    """The Lagrangian at `dual`: no rule that keeps the limits does better."""


Mixture = list[tuple[Trial, float]]


class Trials:
    """Starts with the constant rules, which keep every mixture's linear programme bounded."""

    def __init__(self, goal: Goal, population: Population) -> None:
        self.goal, self.population, self.prior = goal, population, population.prior
        self._cells = goal.cells(self.prior)
        self.seen: list[Trial] = []
        classes, actions = goal.correct.shape
        for action in range(actions):
            self._record(TableRule.constant(action, actions, classes), None)

    def attempt(self, dual: Dual) -> Trial:
        return self._record(self.goal.rule(dual, self.prior), dual)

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
        for position in range(len(self.goal.limits)):
            if (dual := trial.dual) is not None and dual.multipliers[position]:
                without = self.attempt(Dual(dual.prior, dual.multipliers * (np.arange(len(trial.rates)) != position)))
                trial = without if np.array_equal(without.outcome.action_rate, trial.outcome.action_rate) else trial
        return trial

    def blend(self, mixture: Mixture) -> Outcome:
        shares = np.array([share for _, share in mixture])
        rates = np.array([trial.outcome.action_rate for trial, _ in mixture])
        risks = np.array([trial.outcome.class_risk for trial, _ in mixture])
        return Outcome(np.tensordot(shares, rates, 1), shares @ risks)

    def value(self, outcome: Outcome) -> float:
        return float(self.goal.value(outcome.class_risk, self.prior))

    def rates(self, outcome: Outcome) -> Floats:
        return (self._cells * outcome.action_rate).sum(axis=(1, 2))

    def _record(self, rule: TableRule, dual: Dual | None) -> Trial:
        outcome = self.population.outcome(rule)
        lower_bound = -np.inf if dual is None else self.lagrangian(dual, outcome)
        self.seen.append(Trial(rule, dual, outcome, self.value(outcome), self.rates(outcome), lower_bound))
        return self.seen[-1]


def best_position(values: Floats, mean_risks: Floats, excesses: Floats) -> int:
    """The least excess; among those the least value; among those the least mean risk."""
    values = np.where(excesses <= excesses.min(), values, np.inf)
    return int(np.where(values <= values.min() + 1e-13 * abs(values.min()), mean_risks, np.inf).argmin())


def conflict(goal: Goal, nearest: Floats, remedy: str = "") -> InfeasibleError:
    """`nearest` are limits that can be met together."""
    loss, parts = goal.loss, []
    for limit, rate in zip(goal.limits, nearest, strict=True):
        actions = listed(loss.actions[i] for i in np.flatnonzero(limit.counted))
        subject = "capacity of" if limit.label is None else f"{str(loss.classes[limit.label])!r} given"
        reachable = limit.bound if rate <= limit.bound * (1 + SLACK) else _rounded_up(rate)
        parts.append(f"{subject} {actions}: {reachable:.4g} (asked: {limit.bound:g})")
    return InfeasibleError(
        f"The limits conflict: no rule was found that meets them all. The nearest that can be met: {'; '.join(parts)}. "
        + (remedy or "Loosen a limit, or use evidence that parts the classes better.")
    )


def _rounded_up(rate: float) -> float:
    unit = 10.0 ** (np.floor(np.log10(rate)) - 2)
    return min(float(np.ceil(rate / unit - 1e-6) * unit), 1.0)
