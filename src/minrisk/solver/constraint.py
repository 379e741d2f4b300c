"""One row of the solver's programme. A limit makes one; or one for each group, or each ordered pair of groups."""

from dataclasses import dataclass
from functools import cached_property
from itertools import permutations

import numpy as np

from minrisk.basics.arrays import Bools, Floats
from minrisk.data.grouping import Grouping
from minrisk.limits.limit import Limit, rate_among

ALL_ROWS = -1
"""The group that every row is in. Arrays by group have it last."""


@dataclass(frozen=True, eq=False)
class Constraint:
    """Its value must not pass `bound`. With rate(g) = P(counted | given, group g), for c × k masks, the value is

    rate(group)                       without a rival,
    rate(group) − rate(rival)         for a difference,
    1 − rate(rival) / rate(group)     for a ratio.

    A limit of at least r is held as a complement of at most 1 − r.
    """

    limit: Limit
    counted: Bools
    given: Bools
    bound: float
    group: int = ALL_ROWS
    rival: int | None = None
    amounts: Floats | float = 1.0
    """What each cell counts for, where the value is a mean of prices."""

    @cached_property
    def actions(self) -> Bools:
        """The actions that can be counted."""
        return np.logical_or.reduce(self.counted, axis=0)

    @property
    def groups(self) -> list[int]:
        return [self.group] if self.rival is None else [self.group, self.rival]

    @property
    def mean_bound(self) -> float:
        """The bound on the mean of its table. A quotient E[N] / E[D] ≤ r is E[N − r D] ≤ 0."""
        return 0.0 if self.limit.condition_moves or self.limit.kind == "ratio" else self.bound

    @property
    def scale(self) -> float:
        """What counts as a large excess of that mean. It is positive, whatever the bound."""
        return self.mean_bound or max(min(self.bound, 1 - self.bound), 0.01)

    def tables(self, mass: Floats, bound: float | None = None) -> list[tuple[int, Floats]]:
        """C, c × k, in each group where it is not 0. `mass` is P(group, class); `bound` stands in for the limit's."""
        bound = self.bound if bound is None else bound
        sizes = mass[self.groups] @ self.limit.classes
        if not sizes.all():
            return []
        if self.rival is None:
            table = self.counted - bound * self.given if self.limit.condition_moves else self.counted
            return [(self.group, self.amounts * table / sizes[0])]
        lead = 1 - bound if self.limit.kind == "ratio" else 1.0
        return [(self.group, lead * self.counted / sizes[0]), (self.rival, -1.0 * self.counted / sizes[1])]

    def rate(self, joint: Floats, group: int) -> Floats:
        """From P(group, class, action) on the last three axes. NaN where no row meets the condition."""
        return rate_among(joint[..., group, :, :], self.counted, self.given, self.amounts)

    def value(self, joint: Floats) -> float:
        return self.combined(*(float(self.rate(joint, group)) for group in self.groups))

    def combined(self, own: float, rival: float | None = None) -> float:
        """The value, from the rates of its group and its rival."""
        if rival is None:
            return own
        if self.limit.kind == "difference":
            return own - rival
        return 1 - rival / own if own else 0.0


def constraints_of(limit: Limit, grouping: Grouping | None) -> list[Constraint]:
    bound = limit.bound if limit.at_most else 1 - limit.bound
    counted = limit.counted if limit.at_most or limit.kind == "ratio" else limit.given & ~limit.counted
    if limit.per is None or grouping is None:
        return [Constraint(limit, counted, limit.given, bound)]
    groups = permutations(grouping.seen(limit.per), 1 if limit.kind == "rate" else 2)
    return [Constraint(limit, counted, limit.given, bound, *some) for some in groups]
