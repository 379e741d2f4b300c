"""Minimum risk: the least mean loss."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from minrisk.basics.arrays import Bools
from minrisk.criteria.base import Criterion, as_loss, capacity_limits, checked_capacity
from minrisk.solver.goal import Goal
from minrisk.theory.loss import Loss


@dataclass(frozen=True)
class MinRisk(Criterion):
    """Least R = Σ_j P(j) R_j. `capacity` holds actions to a share of the rows, as in `{"review": 0.05}`."""

    name = "min-risk"
    title = "Minimum risk"
    aim = "The least expected loss: each row gets the action that is cheapest, given its probabilities."
    rests_on_loss = True
    loss: Loss
    _: KW_ONLY
    capacity: Mapping[Any, float] | None = None
    randomize: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "loss", as_loss(self.loss))
        object.__setattr__(self, "capacity", checked_capacity(self.capacity))

    def goal(self, loss: Loss, correct: Bools) -> Goal:
        limits = capacity_limits(self.capacity, loss)
        return Goal(loss, correct, np.ones(len(correct), dtype=bool), limits, randomize=self.randomize)
