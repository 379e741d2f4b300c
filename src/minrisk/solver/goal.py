"""What a criterion asks for, as arrays, and how its dual values become the table W."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np

from minrisk.basics.arrays import Bools, Floats
from minrisk.theory.loss import Loss
from minrisk.theory.prior import worst_prior
from minrisk.theory.rule import Rule, TableRule

SLACK = 1e-9
"""A limit counts as kept when it is exceeded by no more than this share of itself: sums of floats are not exact."""
LOG_REACH = 600.0
"""Dual values stay within exp(±this), which a float can hold."""


@dataclass(frozen=True, eq=False)
class Outcome:
    """What a rule does: P(action|class), c × k, and the class risks R_j."""

    action_rate: Floats
    class_risk: Floats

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
class Limit:
    """A second loss table, whose mean must not pass `bound`: over the rows of class `label`, or else over all rows."""

    table: Floats
    """k × c."""
    bound: float
    scale: float
    """What counts as a large excess. It is positive, whatever the bound."""
    label: int | None = None

    @classmethod
    def on_share(cls, counted: Bools, classes: int, bound: float, label: int | None = None) -> "Limit":
        """At most `bound` of the rows take the `counted` actions: a capacity or, within a class, an error limit."""
        within = np.ones(classes) if label is None else np.eye(classes)[label]
        return cls(np.outer(counted, within), bound, bound, label)

    @property
    def counted(self) -> Bools:
        """The actions that can add to the mean."""
        return self.table.max(axis=1) > 0

    def cells(self, prior: Floats) -> Floats:
        """The mean's coefficients on P(action|class), c × k."""
        return (self.table * prior if self.label is None else self.table).T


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
    prior_range: tuple[Floats, Floats] | None = None
    confidence: float | None = None
    randomize: bool = False

    @property
    def is_plain(self) -> bool:
        """Whether W = λ answers it."""
        return not self.limits and self.prior_range is None

    @cached_property
    def bounds(self) -> Floats:
        return np.array([limit.bound for limit in self.limits])

    @cached_property
    def scales(self) -> Floats:
        return np.array([limit.scale for limit in self.limits])

    def usage(self, rates: Floats, bounds: Floats | None = None) -> Floats:
        """1 where a limit is met exactly, and more where it is broken. Tighter `bounds` tighten the scales too."""
        bounds = self.bounds if bounds is None else bounds
        scales = np.where(self.scales == self.bounds, bounds, self.scales)
        return rates / scales + (1 - bounds / scales)

    def excess(self, rates: Floats, bounds: Floats | None = None) -> Floats:
        """By how much of its scale the worst-kept limit is exceeded, along the last axis; 0 if all are kept."""
        return (self.usage(rates, bounds) - (1 + SLACK)).max(axis=-1, initial=0.0)

    @cached_property
    def error_limits(self) -> dict[int, Limit]:
        """The limits that belong to a class, by their position in `limits`."""
        return {position: limit for position, limit in enumerate(self.limits) if limit.label is not None}

    def with_bounds(self, bounds: dict[int, float]) -> "Goal":
        limits = list(self.limits)
        for position, bound in bounds.items():
            limits[position] = replace(limits[position], bound=bound, scale=bound)
        return replace(self, limits=tuple(limits))

    def class_weights(self, prior: Floats) -> Floats:
        return prior * self.weighed / (prior @ self.weighed)

    def value(self, class_risk: Floats, prior: Floats) -> Floats:
        """The objective, for class risks along the last axis."""
        if self.prior_range is None:
            return class_risk @ self.class_weights(prior)
        return (worst_prior(class_risk, *self.prior_range) * class_risk).sum(axis=-1)

    def cells(self, prior: Floats) -> Floats:
        """Every limit's coefficients, limits × c × k."""
        return np.array([limit.cells(prior) for limit in self.limits]).reshape(-1, *self.correct.shape)

    def rule(self, dual: Dual, prior: Floats) -> TableRule:
        """The rule that minimises the Lagrangian: w_j = dual prior ÷ P(j), m_ij = multiplier ÷ P(j), and prices."""
        penalty, price = np.zeros(self.correct.T.shape), np.zeros(self.correct.shape[1])
        for limit, multiplier in zip(self.limits, dual.multipliers, strict=True):
            if limit.label is None:
                price += multiplier * limit.table[:, 0]
            else:
                penalty += multiplier / prior[limit.label] * limit.table
        return TableRule(dual.prior / prior, penalty, price)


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
    """For each guaranteed limit, by position, the upper confidence bound on its rate."""
    start: Dual | None = None
    """The dual values under the posteriors, from which tuning on labels set out."""
