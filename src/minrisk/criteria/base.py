"""What the four criteria share."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, ClassVar

import numpy as np

from minrisk.basics.arrays import Bools, as_float
from minrisk.basics.errors import InputError
from minrisk.basics.size_limits import MAX_LIMIT_TABLES, MAX_LIMITS, check_limit
from minrisk.criteria.limit_text import parse_limit
from minrisk.criteria.stated import Stated, stated
from minrisk.criteria.to_limits import grouping_of, limits_of, per_column, share_limit
from minrisk.data.names import Label, listed, position_of
from minrisk.data.rows import Rows
from minrisk.solver.goal import Goal
from minrisk.solver.limit import Limit
from minrisk.theory.loss import Loss


@dataclass(frozen=True, kw_only=True)
class Criterion(ABC):
    """What makes one rule better than another."""

    name: ClassVar[str]
    title: ClassVar[str]
    aim: ClassVar[str]
    """What it seeks, in a sentence."""
    rests_on_loss: ClassVar[bool] = False
    """Whether the user's loss alone settles the rule, so that it matters how far the loss may be misjudged."""
    counts_errors: ClassVar[bool] = False
    """Whether every wrong action loses 1."""
    guards_worst_case: ClassVar[bool] = False
    counts_regret: ClassVar[bool] = False
    """Whether a class's least loss is taken off its risk."""
    keeps_actions: ClassVar[bool] = False
    """Whether it promises something about each class, so that a new prior must change no action."""

    limits: Sequence[str] = ()
    confidence: float | None = 0.95

    def __post_init__(self) -> None:
        given = [self.limits] if isinstance(self.limits, str) else self.limits or ()
        if not isinstance(given, Iterable) or isinstance(given, Mapping):
            raise InputError(f"limits is a list of texts, such as ['P(bad | approve) <= 3%']; not {given!r}.")
        object.__setattr__(self, "limits", tuple(given))
        check_limit(len(self.limits), MAX_LIMITS, "limits", "Say several in one with 'per COLUMN', or leave some out.")
        for text in self.limits:
            parse_limit(text)
        if self.confidence is not None:
            checked_share(self.confidence, "The confidence", example=0.95)

    @property
    def given_loss(self) -> Loss | None:
        """The user's loss, which also fixes the classes and their order."""
        return getattr(self, "loss", None)

    @property
    def columns(self) -> list[str]:
        """Those that the limits read."""
        return [name for text in self.limits for name in parse_limit(text).columns]

    def loss_for(self, classes: Sequence[Label]) -> Loss:
        return self.given_loss or Loss.zero_one(classes)

    @abstractmethod
    def own_goal(self, loss: Loss, correct: Bools) -> Goal:
        """The goal, less `limits` and `confidence`."""

    def goal(self, loss: Loss, correct: Bools, rows: Rows | None = None) -> Goal:
        """`rows` supply the groups of any limit that holds per group."""
        goal, rates = (
            self.own_goal(loss, correct),
            [one for one in self.stated(loss, correct, rows) if not one.is_quota],
        )
        grouping = grouping_of(rates, rows)
        limits = [limit for one in rates for limit in limits_of(one, grouping)]
        remedy = (
            "A limit per group makes one for each group, and a ratio or difference one for each pair. Merge groups."
        )
        check_limit(len(limits), MAX_LIMIT_TABLES, "rates to keep", remedy)
        goal = replace(goal, limits=(*goal.limits, *limits), grouping=grouping)
        return replace(goal, confidence=self.confidence if goal.certified else None)

    def stated(self, loss: Loss, correct: Bools, rows: Rows | None = None) -> list[Stated]:
        """`limits`, each once, with their names matched. `rows` give their columns the table's own spelling."""
        statements = [parse_limit(text) for text in self.limits]
        if rows is not None:
            statements = [one if one.per is None else replace(one, per=per_column(one, rows)) for one in statements]
        found = (stated(one, loss.classes, loss.actions, correct) for one in statements)
        return list({one.text: one for one in found}.values())


def checked_criterion(criterion: object) -> Criterion:
    if not isinstance(criterion, Criterion):
        raise InputError(
            "The first argument must be a criterion: MinError(), MinRisk(loss), Minimax(loss) or "
            f"NeymanPearson(max_error); not {type(criterion).__name__}."
        )
    return criterion


def as_loss(loss: Any) -> Loss:
    return loss if isinstance(loss, Loss) else Loss(loss)


def checked_share(value: Any, what: str, example: float = 0.05) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < as_float(value) < 1:
        hint = f"such as {example} for {example:.0%}"
        raise InputError(f"{what} is {value!r}. Give a number above 0 and below 1, {hint}.")
    return float(value)


def checked_mapping(value: Any, what: str, example: str) -> dict[Any, Any]:
    if not isinstance(value, Mapping):
        raise InputError(f"{what} must be given by name, such as {example}; not {value!r}.")
    return dict(value)


def checked_capacity(capacity: Any) -> dict[Any, float] | None:
    if capacity is None:
        return None
    shares = checked_mapping(capacity, "capacity", "{'review': 0.05}")
    return {action: checked_share(share, f"The capacity of {str(action)!r}") for action, share in shares.items()}


def by_position(values: Mapping[Any, Any], names: Sequence[Label], what: str, where: str) -> dict[int, Any]:
    found = {position_of(name, names, what, where): value for name, value in values.items()}
    if len(found) < len(values):
        raise InputError(f"In {where}, one {what} is named twice among {listed(values)}. Keep one.")
    return found


def capacity_limits(capacity: Mapping[Any, float] | None, loss: Loss) -> tuple[Limit, ...]:
    shares = by_position(capacity or {}, loss.actions, "action", "the capacity")
    each = np.eye(len(loss.actions), dtype=bool)
    return tuple(share_limit(loss, each[action], share) for action, share in shares.items())
