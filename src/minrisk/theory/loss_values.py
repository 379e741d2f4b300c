"""A table of numbers by action and class, whether it is the same for every row or each row has its own."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from minrisk.basics.arrays import Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class LossValues:
    """λ, W or a limit's table, evaluated on some rows. Only this class looks at which of its two shapes it has."""

    array: Floats
    """k × c if it is fixed, else k × c × n."""
    groups: Ints | None = None
    """Each row's groups, n × columns, for a rule whose limits hold per group."""
    chances: Floats | None = None
    """Under a forecast, c is 1 and `array` is already averaged. These are then P(state | row, action), k × s × n, for
    the states that limits count: the classes, or each way in which their comparisons can fall."""
    barred: Bools | None = None
    """The actions that no rule may give a row, k × n."""
    amounts: Floats | None = None
    """Where the action is a number: those that the k actions stand for on each row, k × n."""

    @classmethod
    def of_risks(cls, risks: Floats, amounts: Floats | None) -> "LossValues":
        """From the k × n expected losses of a forecast with one state, and each row's amount if it has one."""
        chances = np.ones_like(risks[:, None])
        return cls(risks[:, None], chances=chances, amounts=None if amounts is None else amounts[None])

    @property
    def is_fixed(self) -> bool:
        return self.array.ndim == 2

    @property
    def fixed(self) -> Floats | None:
        """The k × c table, if every row has the same."""
        return self.array if self.is_fixed else None

    @property
    def by_row(self) -> Floats:
        """k × c × n. A fixed table has n = 1, and so broadcasts over any rows."""
        return np.atleast_3d(self.array)

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of actions and of classes."""
        return self.array.shape[0], self.array.shape[1]

    def take(self, index: Ints | slice) -> "LossValues":
        groups = None if self.groups is None else self.groups[index]
        if self.is_fixed:
            return LossValues(self.array, groups)
        of_forecast = (None if part is None else part[..., index] for part in (self.chances, self.barred, self.amounts))
        return LossValues(self.array[:, :, index], groups, *of_forecast)  # type: ignore[arg-type]

    @classmethod
    def joined(cls, parts: Sequence["LossValues"]) -> "LossValues":
        """The rows of several, none of which is fixed."""
        columns = {name: [getattr(part, name) for part in parts] for name in vars(parts[0])}
        axes = {name: 0 if name == "groups" else -1 for name, own in columns.items() if own[0] is not None}
        return cls(**{name: np.concatenate(columns[name], axis) for name, axis in axes.items()})

    def only(self, chosen: Ints) -> "LossValues":
        """With each row's `chosen` amount as the one action."""
        assert self.chances is not None
        assert self.amounts is not None
        array, chances = (np.take_along_axis(one, chosen[None, None], 0) for one in (self.array, self.chances))
        return LossValues(array, self.groups, chances, None, np.take_along_axis(self.amounts, chosen[None], 0))

    def regret(self) -> "LossValues":
        return LossValues(regret(self.array), self.groups, self.chances, self.barred)

    def expecting(self, table: "LossValues") -> "LossValues":
        """A `table` by action and state, in the form that can be added to these values."""
        if self.chances is None:
            return table
        return LossValues((table.by_row * self.chances).sum(axis=1, keepdims=True))

    def scaled(self, weight: Floats) -> "LossValues":
        """weight_j λ_ij."""
        return LossValues(self.array * (weight if self.is_fixed else weight[:, None]))

    def __add__(self, other: "LossValues") -> "LossValues":
        both_fixed = self.is_fixed and other.is_fixed
        return LossValues(self.array + other.array if both_fixed else self.by_row + other.by_row)

    def conditional_risk(self, posteriors: Floats) -> Floats:
        """R(i|x) = Σ_j λ_ij P(j|x): from n × c posteriors, n × k."""
        if self.is_fixed:
            return (self.array @ posteriors.T).T
        return np.einsum("kcn,nc->kn", self.array, posteriors).T

    def of_actions(self, chosen: Ints) -> Floats:
        """What each row's action would cost under each class, c × n."""
        if self.is_fixed:
            return self.array.T.take(chosen, axis=1)
        return self.array[chosen, :, np.arange(len(chosen))].T

    def at_classes(self, labels: Ints) -> Floats:
        """What each action would cost on each row, under the row's own class, k × n."""
        return self.array[:, labels] if self.is_fixed else self.array[:, labels, np.arange(len(labels))]

    def paid(self, chosen: Ints, labels: Ints) -> Floats:
        """What each row's action costs under the row's own class."""
        if self.is_fixed:
            return self.array.take(chosen.astype(np.intp, copy=False) * self.shape[1] + labels)
        return self.array[chosen, labels, np.arange(len(labels))]

    def class_means(self, membership: Floats) -> Floats:
        """E[λ_ij | j], k × c, where `membership` (c × n) says how much of each row belongs to each class."""
        if self.is_fixed:
            return self.array
        return (self.array * membership).sum(axis=2) / membership.sum(axis=-1)


def regret(losses: Floats) -> Floats:
    """λ_ij − min_i λ_ij. It has the same Bayes rule, and its sums suffer no cancellation."""
    return losses - losses.min(axis=0)
