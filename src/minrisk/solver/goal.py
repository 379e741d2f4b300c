"""What a criterion asks for, as arrays, and how its dual values become the table W."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from minrisk.basics.arrays import Bools, Floats
from minrisk.data.grouping import Grouping
from minrisk.limits.limit import Limit
from minrisk.limits.states import States
from minrisk.solver.constraint import ALL_ROWS, Constraint, constraints_of
from minrisk.theory.loss import Loss
from minrisk.theory.prior import worst_prior
from minrisk.theory.rule import Rule, TableRule

SLACK = 1e-9
"""A limit counts as kept when it is exceeded by no more than this share of itself: sums of floats are not exact."""
LOG_REACH = 600.0
"""Dual values stay within exp(±this), which a float can hold."""
_NEARLY_EVERYONE = 0.97


@dataclass(frozen=True, eq=False)
class Outcome:
    """What a rule does: P(action|class), c × k, and the class risks R_j."""

    action_rate: Floats
    class_risk: Floats
    group_rate: Floats | None = None
    """P(group, action | class), groups × c × k, where limits hold per group."""

    @property
    def by_group(self) -> Floats:
        """The same, with all the rows as the last group."""
        return np.concatenate([*([] if self.group_rate is None else [self.group_rate]), self.action_rate[None]])

    def joint(self, prior: Floats) -> Floats:
        """P(group, class, action)."""
        return self.by_group * prior[:, None]

    @classmethod
    def of(cls, action_rate: Floats, losses: Floats) -> "Outcome":
        """Under a fixed loss, R_j = Σ_i λ_ij P(i|j)."""
        return cls(action_rate, (action_rate * losses.T).sum(axis=1))


class Population(Protocol):
    """Rows or known distributions: anything that can say what a rule does on it."""

    prior: Floats
    """The P(j) under which rules see the posteriors."""
    loss_range: float
    """The largest mean loss of a cell less the smallest; positive."""
    tolerance: float
    """The gap at which the solver may stop, as a share of `loss_range`."""
    is_continuous: bool
    """Whether outcomes are exact and vary smoothly with W, so that Newton's method can polish the answer."""

    def outcome(self, rule: TableRule) -> Outcome: ...


@dataclass(frozen=True, eq=False)
class Dual:
    """The weight of each class's risk, and each limit's Lagrange multiplier."""

    prior: Floats
    multipliers: Floats


@dataclass(frozen=True, eq=False)
class Goal:
    """Minimise the risk of the `weighed` classes, or the worst risk over `prior_range`, within `limits`."""

    loss: Loss
    correct: Bools
    weighed: Bools
    limits: tuple[Limit, ...] = ()
    """All that were asked for. Those that the rule itself must keep are also among the `constraints`."""
    constraints: tuple[Constraint, ...] = ()
    prior_range: tuple[Floats, Floats] | None = None
    confidence: float | None = None
    randomize: bool = False
    counts_regret: bool = False
    """Whether the solver is to be given regrets for losses. See `solver.regret`."""
    grouping: Grouping | None = None
    states: States | None = None
    """Under a forecast. There is then one stratum, and an outcome's `action_rate` is P(state, action)."""
    explore: float = 0.0
    """The share of the rows that get another action than the rule's. The limits are on what they really get."""

    @classmethod
    def of(cls, loss: Loss, correct: Bools, limits: tuple[Limit, ...], **more: Any) -> "Goal":
        """Every class is weighed, and each limit on the rate of some actions becomes constraints."""
        goal = cls(loss, correct, np.ones(1 if more.get("states") else len(correct), dtype=bool), limits, **more)
        rates = (limit for limit in limits if not limit.is_quota and limit.test is None)
        return replace(goal, constraints=tuple(one for rate in rates for one in constraints_of(rate, goal.grouping)))

    @property
    def columns(self) -> list[str]:
        """Those that the loss and the limits read."""
        compared = self.states.columns(self.loss) if self.states else ()
        return [*self.loss.columns, *(name for limit in self.limits for name in limit.columns), *compared]

    @property
    def quotas(self) -> list[Limit]:
        return [limit for limit in self.limits if limit.is_quota]

    @property
    def is_plain(self) -> bool:
        """Whether W = λ answers it."""
        return not self.constraints and self.prior_range is None

    @property
    def has_free_rule(self) -> bool:
        """Whether W = λ answers it wherever that keeps the limits."""
        return self.prior_range is None and bool(self.weighed.all())

    @cached_property
    def bounds(self) -> Floats:
        """On the means of the limits' tables."""
        return np.array([one.mean_bound for one in self.constraints])

    @cached_property
    def value_bounds(self) -> Floats:
        """On the constraints' own `values`."""
        return np.array([one.bound for one in self.constraints])

    @cached_property
    def scales(self) -> Floats:
        return np.array([one.scale for one in self.constraints])

    def usage(self, rates: Floats, bounds: Floats | None = None) -> Floats:
        """1 where a limit is met exactly, and more where it is broken. Tighter `bounds` tighten the scales too."""
        bounds = self.bounds if bounds is None else bounds
        scales = np.where((self.scales == self.bounds) & (bounds > 0), bounds, self.scales)
        return rates / scales + (1 - bounds / scales)

    def excess(self, rates: Floats, bounds: Floats | None = None) -> Floats:
        """By how much of its scale the worst-kept limit is exceeded, along the last axis; 0 if all are kept."""
        return (self.usage(rates, bounds) - (1 + SLACK)).max(axis=-1, initial=0.0)

    @cached_property
    def certified(self) -> dict[int, Constraint]:
        """The constraints that a guarantee covers, by position."""
        return {position: one for position, one in enumerate(self.constraints) if one.limit.promise == "certified"}

    @property
    def certifies_errors(self) -> bool:
        """Whether a row of any class can count against each certified limit, as against the error among answers."""
        return all(one.counted.any(axis=1).all() for one in self.certified.values())

    @property
    def mixes_classes(self) -> bool:
        """Whether a certified limit spans several classes, and so depends on their shares."""
        return any(one.limit.label is None for one in self.certified.values())

    @cached_property
    def is_firm(self) -> Bools:
        """Which constraints are more than capacities, so that a rule with room to spare is the better for it."""
        return np.array([not one.limit.is_capacity for one in self.constraints], dtype=bool)

    @cached_property
    def by_limit(self) -> dict[Limit, Bools]:
        """Each limit that the rule must keep, and which of the `constraints` it became."""
        limits = [one.limit for one in self.constraints]
        return {limit: np.array([other is limit for other in limits]) for limit in dict.fromkeys(limits)}

    def with_bounds(self, bounds: dict[int, float]) -> "Goal":
        moved = (replace(one, bound=bounds.get(position, one.bound)) for position, one in enumerate(self.constraints))
        return replace(self, constraints=tuple(moved))

    def without(self, limit: Limit) -> "Goal":
        return replace(self, constraints=tuple(one for one in self.constraints if one.limit is not limit))

    def class_weights(self, prior: Floats) -> Floats:
        return prior * self.weighed / (prior @ self.weighed)

    def value(self, class_risk: Floats, prior: Floats) -> Floats:
        """The objective, for class risks along the last axis."""
        if self.prior_range is None:
            return class_risk @ self.class_weights(prior)
        return (worst_prior(class_risk, *self.prior_range) * class_risk).sum(axis=-1)

    def values(self, outcome: Outcome, prior: Floats) -> Floats:
        """Each constraint's own value, which its `bound` bounds; NaN where no row meets its condition."""
        joint = outcome.joint(prior)
        return np.array([one.value(joint) for one in self.constraints])

    def cells(self, prior: Floats) -> Floats:
        """Where no limit is per group: each one's coefficients on P(action|class), limits × c × k."""
        tables = [table * prior[:, None] for one in self.constraints for _, table in one.tables(prior[None])]
        return np.array(tables).reshape(-1, *self.correct.shape)


def action_for_nearly_all(goal: Goal, outcome: Outcome) -> int | None:
    """The action that a rule gives to nearly all the rows of every class, if it has one."""
    rates = outcome.action_rate.min(axis=0)
    return int(rates.argmax()) if rates.max() >= _NEARLY_EVERYONE * (1 - goal.explore) else None


class LimitTables:
    """The limits' tables C on one population, whose P(group, class) is `mass`."""

    def __init__(self, goal: Goal, prior: Floats, mass: Floats) -> None:
        self._goal, self._prior, self._mass = goal, prior, mass
        terms = [(position, *term) for position, one in enumerate(goal.constraints) for term in one.tables(mass)]
        self._positions, self._groups = (np.array([term[part] for term in terms], np.intp) for part in (0, 1))
        self._tables = np.array([table for _, _, table in terms]).reshape(-1, *goal.correct.shape)
        owners = [goal.constraints[position] for position in self._positions]
        self._is_price = np.array([one.limit.is_share for one in owners], bool)
        self._moving = [term for term, one in enumerate(owners) if one.limit.condition_moves]
        self._per_group: dict[Limit, list[int]] = {}
        for term, one in enumerate(owners):
            if one.group != ALL_ROWS and one.rival is None:
                self._per_group.setdefault(one.limit, []).append(term)

    def means(self, outcome: Outcome) -> Floats:
        terms = (self._tables * outcome.joint(self._prior)[self._groups]).sum(axis=(1, 2))
        return np.bincount(self._positions, terms, len(self._goal.constraints)).astype(float)

    def means_by_group(self, outcome: Outcome) -> Floats:
        """Where one column has groups: what each adds to `means`, groups × limits."""
        joint = outcome.joint(self._prior)[:ALL_ROWS]
        applies = (self._groups == np.arange(len(joint))[:, None]) | (self._groups == ALL_ROWS)
        terms = np.einsum("tck,gck->gt", self._tables, joint) * applies
        return terms @ (self._positions[:, None] == np.arange(len(self._goal.constraints)))

    def rule(self, dual: Dual, strongest: float = np.inf) -> TableRule:
        """W = w_j λ + Σ_l μ_l C_l, where w_j = dual prior ÷ P(j).

        However large its multiplier, N − r D only moves a threshold to r, which is not enough for posteriors that are
        too hopeful. So a penalty beyond `strongest` lowers r instead of growing.
        """
        penalties = dual.multipliers[self._positions, None, None] * self._tables
        for term in self._moving:
            if (beyond := np.abs(penalties[term]).max() / strongest) > 1:
                one = self._goal.constraints[self._positions[term]]
                [(_, table)] = one.tables(self._mass, one.bound / (one.bound + (1 - one.bound) * beyond))
                penalties[term] = dual.multipliers[self._positions[term]] / beyond * table
        by_group = np.zeros((len(self._mass), *self._goal.correct.shape))
        np.add.at(by_group, self._groups[~self._is_price], penalties[~self._is_price])
        parts = dual.prior / self._prior, by_group[ALL_ROWS].T, penalties[self._is_price, 0].sum(axis=0)
        if (grouping := self._goal.grouping) is None:
            return TableRule(*parts)
        for terms in self._per_group.values():
            # A group that was never seen is treated as strictly as the strictest that was.
            unseen = grouping.seen(grouping.names[self._groups[terms[0]]][0]).stop
            by_group[unseen] += penalties[terms[int(penalties[terms].max(axis=(1, 2)).argmax())]]
        return TableRule(*parts, by_group[:ALL_ROWS].transpose(0, 2, 1))


@dataclass(frozen=True, eq=False)
class Solution:
    """A rule, with what was learnt in finding it."""

    rule: Rule
    dual: Dual
    table: TableRule
    """W at the dual values. Less its prices, it is what a hard capacity minimises."""
    outcome: Outcome | None = None
    """What `rule` does on the population that it was found on."""
    gap: float | None = None
    determinism_cost: float | None = None
    error_bounds: dict[int, float] | None = None
    """For each guaranteed limit, by position, the upper confidence bound on its value."""
    start: Dual | None = None
    """The dual values under the posteriors, from which tuning on labels set out."""
