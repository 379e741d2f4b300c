"""A limit: a rate that must not pass a bound, written as a second loss table whose mean must not."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from minrisk.basics.arrays import Bools, Floats

ALL_ROWS = -1
"""The group that every row is in. Arrays by group have it last."""


@dataclass(frozen=True)
class Origin:
    """What the user asked for. One request may become many limits: one for each group, or each pair of groups."""

    kind: Literal["capacity", "error", "rate", "ratio", "difference"]
    text: str
    is_floor: bool = False
    """Whether it asked for at least r, which is held as a complement of at most 1 − r."""

    @property
    def is_stated(self) -> bool:
        return self.kind not in ("capacity", "error")


@dataclass(frozen=True, eq=False)
class Limit:
    """Its value must not pass `bound`. With rate(g) = P(counted | given, group g), for c × k masks, the value is

    rate(group)                       without a rival,
    rate(group) − rate(rival)         for a difference,
    1 − rate(rival) / rate(group)     for a ratio.
    """

    origin: Origin
    counted: Bools
    given: Bools
    bound: float
    group: int = ALL_ROWS
    rival: int | None = None

    @cached_property
    def classes(self) -> Bools:
        """The classes that can meet the condition."""
        return np.logical_or.reduce(self.given, axis=1)

    @cached_property
    def actions(self) -> Bools:
        """The actions that can be counted."""
        return np.logical_or.reduce(self.counted, axis=0)

    @property
    def groups(self) -> list[int]:
        return [self.group] if self.rival is None else [self.group, self.rival]

    @property
    def label(self) -> int | None:
        """The one class that the condition allows, if it allows only one."""
        return int(self.classes.argmax()) if self.classes.sum() == 1 else None

    @cached_property
    def condition_moves(self) -> bool:
        """Whether the condition names an action, so that the rule decides how many rows meet it."""
        return bool((self.given != self.given[:, :1]).any())

    @property
    def reads_classes(self) -> bool:
        return bool((self.counted != self.counted[0]).any() or (self.given != self.given[0]).any())

    @property
    def mean_bound(self) -> float:
        """The bound on the mean of its table. A quotient E[N] / E[D] ≤ r is E[N − r D] ≤ 0."""
        return 0.0 if self.condition_moves or self.origin.kind == "ratio" else self.bound

    @property
    def scale(self) -> float:
        """What counts as a large excess of that mean. It is positive, whatever the bound."""
        return self.mean_bound or max(min(self.bound, 1 - self.bound), 0.01)

    def tables(self, mass: Floats, bound: float | None = None) -> list[tuple[int, Floats]]:
        """C, c × k, in each group where it is not 0. `mass` is P(group, class); `bound` stands in for the limit's."""
        bound = self.bound if bound is None else bound
        sizes = mass[self.groups] @ self.classes
        if not sizes.all():
            return []
        if self.rival is None:
            return [
                (self.group, (self.counted - bound * self.given if self.condition_moves else self.counted) / sizes[0])
            ]
        lead = 1 - bound if self.origin.kind == "ratio" else 1.0
        return [(self.group, lead * self.counted / sizes[0]), (self.rival, -1.0 * self.counted / sizes[1])]

    def rate(self, joint: Floats, group: int) -> float:
        """From P(group, class, action). NaN where no row meets the condition."""
        meeting = joint[group][self.given].sum()
        return float(joint[group][self.counted].sum() / meeting) if meeting > 0 else np.nan

    def value(self, joint: Floats) -> float:
        rival = None if self.rival is None else self.rate(joint, self.rival)
        return self.combined(self.rate(joint, self.group), rival)

    def combined(self, own: float, rival: float | None) -> float:
        """The value, from the rates of its group and its rival."""
        if rival is None:
            return own
        if self.origin.kind == "difference":
            return own - rival
        return 1 - rival / own if own else 0.0
