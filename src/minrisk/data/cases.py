"""Rows, with all that is known of each beyond its columns."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np

from minrisk.basics.arrays import Bools, Floats, Ints
from minrisk.data.rows import Categories, Rows
from minrisk.data.times import Times

View = TypeVar("View", bound="Cases")


@dataclass(frozen=True, eq=False)
class Cases:
    """A view of the cases is a subclass that adds fields. Each array field has one entry per row, on its first axis."""

    rows: Rows
    class_count: int
    labels: Ints | None = None
    weights: Floats | None = None
    groups: Ints | None = None
    """A code for each row. Rows that share one are not independent, and no split may part them."""
    positions: Ints | None = None
    """Where each row stood in the caller's table."""
    times: Times | None = None
    counts: Floats | None = None
    """How many independent cases each row stands for, where they were too many to get a row each."""
    logged: np.ndarray | None = None
    """The action that the rule in use today takes: its position, or the number itself."""
    price: float = 0.0
    logged_price: float = 0.0
    """What the policy, and the rule in use today, pay to measure each row before they act."""
    decided: Ints | None = None
    """Where a quota makes them depend on the other rows: each row's action, and then its uses of each test."""
    crowding: Floats | None = None
    """Under a quota: the loss that each row causes to others by the room that it takes, less its period's average."""
    known_scores: Floats | None = None
    """Under a quota: the evidence's own log scores, n × c, which were worked out to give out the places."""
    volumes: Floats | None = None
    """For each quota, how many rows share the row's period."""
    values: Floats | None = None
    """The unknown, where it is a number. While learning, `labels` then hold bands of it, for the splits to go by."""
    taken: Ints | None = None
    """The action that was taken, where that changes the outcome."""
    logged_is_taken: bool = False
    """Whether today's rule is the log's own."""
    propensity: Floats | None = None
    """The chance that the log gave to that action."""
    propensity_is_logged: bool = False
    action_chances: Floats | None = None
    """The chance that it gave to each action, n × k."""
    untried: Bools | None = None
    """The actions that this log hardly ever gave to such a row, n × k."""
    amounts: Floats | None = None
    """Where the action is a number, and a quota makes it depend on the other rows: each row's."""
    by: Categories | None = None
    """The values that the figures are broken down by."""

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, index: Ints | slice) -> Self:
        return replace(self, **{field.name: _part(getattr(self, field.name), index) for field in fields(self)})

    def viewed_as(self, view: type[View], **more: Any) -> View:
        """The same cases as another kind of view, which gets the fields that it has in common with this one."""
        shared = {field.name for field in fields(self)} & {field.name for field in fields(view)}
        return view(**{name: getattr(self, name) for name in shared} | more)

    @cached_property
    def row_weights(self) -> Floats:
        return np.ones(len(self)) if self.weights is None else self.weights

    @property
    def row_counts(self) -> Floats:
        return np.ones(len(self)) if self.counts is None else self.counts

    @property
    def known_labels(self) -> Ints:
        """The labels, where the cases must have them."""
        assert self.labels is not None
        return self.labels

    @property
    def actions_taken(self) -> Ints:
        """`taken`, where the cases must come from a log of actions."""
        assert self.taken is not None
        return self.taken

    @property
    def case_count(self) -> int:
        return len(self) if self.counts is None else round(self.counts.sum())

    def before(self, time: float | None) -> Self:
        return self if time is None or self.times is None else self.where(self.times.values < time)

    def where(self, chosen: Bools) -> Self:
        return self if chosen.all() else self.take(np.flatnonzero(chosen))

    @cached_property
    def independent_draws(self) -> Ints:
        """For each class, how many groups hold some of it; without groups, how many rows."""
        labels = self.known_labels
        if self.groups is not None:
            labels = np.unique(self.groups * self.class_count + labels) % self.class_count
        return np.bincount(labels, minlength=self.class_count)

    @cached_property
    def class_weight(self) -> Floats:
        return np.bincount(self.known_labels, self.weights, self.class_count).astype(float)

    @property
    def shares(self) -> Floats:
        """Each class's share of the weight."""
        return self.class_weight / self.class_weight.sum()

    @cached_property
    def prior(self) -> Floats:
        """The same, but a class without rows counts as half the lightest row, so that its log is finite."""
        mass = np.maximum(self.class_weight, (1.0 if self.weights is None else self.weights.min()) / 2)
        return mass / mass.sum()


def positions_of(*parts: Cases) -> Ints:
    """Where the rows of each part, one part after another, stood in the caller's table."""
    return np.concatenate([part.positions for part in parts if part.positions is not None])


def group_size(groups: Ints | None) -> float:
    """The size of the average row's group. If a group's rows were all alike, n rows would be worth n over this."""
    if groups is None or not len(groups):
        return 1.0
    sizes = np.unique(groups, return_counts=True)[1].astype(float)
    return float(sizes @ sizes) / len(groups)


def _part(value: Any, index: Ints | slice) -> Any:
    if isinstance(value, np.ndarray):
        # Scores stay in column-major order, which is the fastest for the rule.
        return value.T[..., index].T
    if isinstance(value, Rows) and isinstance(index, slice):
        return value.block(*index.indices(len(value))[:2])
    return value.take(index) if hasattr(value, "take") else value
