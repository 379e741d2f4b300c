"""A limit: a second loss table, whose mean must not pass a bound."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np

from minrisk.basics.arrays import Bools, Floats
from minrisk.limits.states import States
from minrisk.limits.text import Statement
from minrisk.theory.formula import formula_columns

Promise: TypeAlias = Literal["certified", "enforced", "aimed"]
"""It holds on new rows with the confidence; `decide` keeps it exactly; or it held on the rows given."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Limit(Statement):
    """A statement whose names are matched, and whose `text` is in one spelling, however it was typed.

    Every flag and text ends as one of these. What is done with it follows from its shape, never its spelling.
    """

    counted: Bools
    """Its table: 1 where a row counts, by class and action, c × k. It lies within `given`."""
    given: Bools
    """Where a row meets the condition, c × k."""
    promise: Promise
    tests: Bools
    """Marks the test whose use is counted, if one is, in place of any action. A `mean` adds up the prices of all."""
    price: float = 0.0
    """μ: what the rule charges for each unit of it."""
    states: States | None = None
    """Under a forecast: what the c rows of its tables stand for. The rule then decides how many cases are in each."""

    @cached_property
    def classes(self) -> Bools:
        """The classes that can meet the condition."""
        return np.logical_or.reduce(self.given, axis=1) | (self.states is not None)

    @cached_property
    def actions(self) -> Bools:
        """The actions that can be counted."""
        return np.logical_or.reduce(self.counted, axis=0)

    @property
    def test(self) -> int | None:
        """The first that is counted; None for a limit on actions."""
        return int(self.tests.argmax()) if self.tests.any() else None

    @property
    def steps(self) -> Bools:
        """`actions`, and then `tests`."""
        return np.concatenate([self.actions, self.tests])

    @property
    def columns(self) -> list[str]:
        """Not those that it compares, which its `states` can tell from the unknown."""
        return [*([] if self.per is None else [self.per]), *formula_columns(self.amount or 0.0)]

    @cached_property
    def label(self) -> int | None:
        """The one class that the condition allows, if it allows only one."""
        return int(self.classes.argmax()) if self.classes.sum() == 1 and self.states is None else None

    @cached_property
    def condition_moves(self) -> bool:
        """Whether the condition names an action, so that the rule decides how many rows meet it."""
        return names_an_action(self.given) if self.states is None else not self.given.all()

    @cached_property
    def reads_classes(self) -> bool:
        """Whether it takes labels to measure it."""
        return bool((self.counted != self.counted[0]).any() or (self.given != self.given[0]).any())

    @cached_property
    def is_simple(self) -> bool:
        """Whether it bounds how often some steps are taken on some classes, as `P(approve | bad)` does."""
        is_block = np.array_equal(self.counted, np.outer(self.classes, self.actions))
        return self.kind == "rate" and self.per is None and not self.condition_moves and is_block

    @property
    def moves_with_prior(self) -> bool:
        """Whether other class shares void it. Only a quota, or a rate within one class, stays as it is."""
        return not self.is_quota and self.label is None

    @property
    def is_error_limit(self) -> bool:
        """Whether it bounds the actions on one class, as Neyman and Pearson's does."""
        return self.is_simple and self.label is not None and self.test is None

    @property
    def is_share(self) -> bool:
        """Whether it caps some steps' share of all the rows, so that a price on those steps keeps it."""
        return self.is_simple and self.at_most and not self.reads_classes

    @property
    def is_capacity(self) -> bool:
        """A share of the rows, or a use of tests, that a price keeps on average. Room to spare is worth nothing."""
        return (self.is_share or self.test is not None) and self.promise == "aimed"


def rate_among(joint: Floats, counted: Bools, given: Bools, amounts: Floats | float = 1.0) -> Floats:
    """P(counted | given), from the weight by class and action on the last two axes. NaN where none is `given`."""
    meeting = joint[..., given].sum(axis=-1)
    return (amounts * joint)[..., counted].sum(axis=-1) / np.where(meeting > 0, meeting, np.nan)


def with_unknown(counted: Bools, given: Bools) -> tuple[Bools, Bools]:
    """With one more class, for the rows whose own is unknown. They count as whichever would be worst for the limit."""
    may_count = counted.any(axis=0)
    return np.vstack([counted, may_count]), np.vstack([given, may_count | given.all(axis=0)])


def names_an_action(mask: Bools) -> bool:
    return bool((mask != mask[:, :1]).any())
