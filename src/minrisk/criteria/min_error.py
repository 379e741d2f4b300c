"""Minimum error: the largest posterior wins."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from minrisk.basics.arrays import Bools
from minrisk.criteria.base import Criterion, capacity_limits, checked_capacity
from minrisk.data.names import Label
from minrisk.solver.goal import Goal
from minrisk.theory.loss import Loss


@dataclass(frozen=True, kw_only=True)
class MinError(Criterion):
    """Least P(error). `reject` adds an action of that name at that cost, where an error costs 1."""

    name = "min-error"
    title = "Minimum error"
    aim = "The fewest mistakes: each row gets its most probable class, unless rejecting it is cheaper."
    counts_errors = True
    reject: float | None = None
    capacity: Mapping[Any, float] | None = None
    randomize: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "capacity", checked_capacity(self.capacity))

    def loss_for(self, classes: Sequence[Label]) -> Loss:
        return Loss.zero_one(classes, self.reject)

    def goal(self, loss: Loss, correct: Bools) -> Goal:
        limits = capacity_limits(self.capacity, loss)
        return Goal(loss, correct, np.ones(len(correct), dtype=bool), limits, randomize=self.randomize)
