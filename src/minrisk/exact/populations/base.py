"""A sample space, which knows the class distributions, and the population that adds a prior and a loss to it."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from minrisk.basics.arrays import Floats
from minrisk.evidence.known.split import SplitByX
from minrisk.exact.populations.axis import Axis
from minrisk.solver.goal import Outcome
from minrisk.theory.loss_values import LossValues
from minrisk.theory.rule import TableRule


class Space(ABC):
    """Rules reach it as k × c tables T of regrets times priors, and take the action of least Σ_j T_ij p(x|j)."""

    is_continuous: ClassVar[bool]
    """Whether the rates vary smoothly with the table."""
    tolerance: float
    least_gain = 1e-7
    """The share of the loss's range by which a rule must win, if it is to count as better."""

    @abstractmethod
    def action_rate(self, table: Floats) -> Floats:
        """P(action|class), c × k."""

    def split_rate(self, table: Floats, split: SplitByX) -> Floats:
        """P(action|class) where `split` overrides the table."""
        raise NotImplementedError

    def lots(self, tables: Floats, shares: Floats) -> tuple[Axis, Floats, Floats] | None:
        """A random rule along a continuous axis: the axis, cuts, and each interval's chance of each of its options.

        None if there is no such axis, or the likelihood ratios are nowhere flat.
        """
        return None


class KnownPopulation:
    """A `Population`. `losses` is k × c."""

    def __init__(self, space: Space, prior: Floats, losses: Floats) -> None:
        self.space, self.prior, self.losses = space, prior, losses
        self.loss_range = float(np.ptp(losses)) or 1.0
        self.tolerance, self.is_continuous = space.tolerance, space.is_continuous
        self._rates: dict[bytes, Floats] = {}

    def table(self, rule: TableRule) -> Floats:
        return rule.regrets(LossValues(self.losses)).array * self.prior

    def outcome(self, rule: TableRule) -> Outcome:
        """Remembered, since the searches for a random rule and for a deterministic one try the same rules."""
        table = self.table(rule)
        if (key := table.tobytes()) not in self._rates:
            self._rates[key] = self.space.action_rate(table)
        return Outcome.of(self._rates[key], self.losses)


def masses_between(below: Floats, above: Floats) -> Floats:
    """The intervals' probabilities from the two tails at each cut. The nearer tail keeps the digits of a small one."""
    below, above = np.concatenate([[0.0], below, [1.0]]), np.concatenate([[1.0], above, [0.0]])
    return np.where(below[1:] <= above[:-1], np.diff(below), -np.diff(above)).clip(0)
