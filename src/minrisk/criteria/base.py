"""What the four criteria share."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any, ClassVar

import numpy as np

from minrisk.basics.arrays import Bools
from minrisk.basics.errors import InputError
from minrisk.data.names import Label, listed, position_of
from minrisk.solver.goal import Goal, Limit
from minrisk.theory.loss import Loss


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
    keeps_actions: ClassVar[bool] = False
    """Whether it promises something about each class, so that a new prior must change no action."""

    @property
    def given_loss(self) -> Loss | None:
        """The user's loss, which also fixes the classes and their order."""
        return getattr(self, "loss", None)

    def loss_for(self, classes: Sequence[Label]) -> Loss:
        return self.given_loss or Loss.zero_one(classes)

    @abstractmethod
    def goal(self, loss: Loss, correct: Bools) -> Goal: ...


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
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < 1:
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
    return tuple(
        Limit.on_share(np.arange(len(loss.actions)) == action, len(loss.classes), share)
        for action, share in shares.items()
    )
