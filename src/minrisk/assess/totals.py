"""What a rule did and what that cost, as sums that add up over batches. Nothing here knows what the unknown is.

Sums are kept by stratum. Where the unknown is a class, each class is one; otherwise there may be only one.
"""

from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.basics.size_limits import check_limit
from minrisk.data.names import category_text
from minrisk.data.rows import Categories
from minrisk.solver.goal import Outcome

PAID, EXPECTED, CROWDING = "paid", "expected", "crowding"
"""Series: the rule's loss, the loss that the belief expected of it, and `Cases.crowding`."""
AGAINST = "against"
"""A rival: the rule in use today."""
MASS, EACH_ACTION = "mass", "each action"
"""The series that the totals add: the weight; and each action's loss, where that depends on the row."""
SQUARED = "{} squared"
"""The moment that holds the squares of another."""
JOINT, EACH_STATE = "joint", "each state"
"""From `Outcomes.states`: the weight in each state with each action, under the rule; and were it given to every row."""
BELOW, ABOVE = "below {}", "above {}"
"""Moments: how far from its figure the loss of the rule (PAID), a rival or an action could be, for want of rows."""
MAX_GROUPS = 500

_MOST_VALUES, _USUAL_SERIES = 2**20, 6
_FEWEST_BUCKETS, _BUCKETS_FOR_GROUPS = 64, 256

Parts: TypeAlias = dict[str | None, "Totals"]


@dataclass(frozen=True, eq=False)
class Outcomes:
    """What a rule did on some rows. They lie along the last axis of every array; a length of 1 serves them all."""

    choices: list[tuple[float, Ints]]
    """Each part of the rule: its probability, and its action for every row."""
    weights: Floats
    paid: Floats | None = None
    """What each action would have cost, k × n."""
    fixed_loss: Floats | None = None
    """The same as k × strata, in its place, if it depends on the stratum alone. With neither, nothing is known yet."""
    series: dict[str, Floats] = field(default_factory=dict)
    """Values whose means get intervals."""
    moments: dict[str, Floats] = field(default_factory=dict)
    """Values whose means are enough."""
    rivals: dict[str, Ints] = field(default_factory=dict)
    """The actions of other rules. The loss of each becomes a series."""
    rival_losses: dict[str, Floats] = field(default_factory=dict)
    """What some of them paid, if that is not in `paid`."""
    states: Floats | None = None
    """Where the action moves a row between the states that limits count: how far it would be in each, k × s × n."""
    strata: Ints = field(default_factory=lambda: np.zeros(1, np.intp))
    membership: Floats | None = None
    """Strata × n, if each row is shared out among all the `strata`. Its losses then have that axis too."""
    counts: Floats | None = None
    """How many cases each row stands for. The weights already include that."""
    has_groups: bool = False
    breakdowns: dict[str | None, Categories] = field(default_factory=dict)
    """Columns for each of whose values there are totals too."""

    def take(self, index: Ints) -> "Outcomes":
        by_row = {name: _part(values, index) for name, values in vars(self).items() if name != "fixed_loss"}
        by_row["choices"] = [(share, _part(chosen, index)) for share, chosen in self.choices]
        return replace(self, **by_row)

    def cost(self, actions: Ints) -> Floats:
        """What these actions, one for each row, would have cost."""
        if self.fixed_loss is not None:
            return self.fixed_loss.take(actions * self.fixed_loss.shape[1] + self.strata)
        assert self.paid is not None
        return self.paid[actions, ..., np.arange(len(actions))].T


def _part(values: Any, index: Ints) -> Any:
    if isinstance(values, dict):
        return {name: _part(own, index) for name, own in values.items()}
    if isinstance(values, np.ndarray):
        return values if values.shape[-1] == 1 else values.take(index, axis=-1)
    return values.take(index) if isinstance(values, Categories) else values


class Totals:
    """Rows fall at random into buckets, and a group's rows into the same one. Resampling the buckets is then a
    bootstrap of whole groups that needs no row to be kept.

    One bucket will do where no bootstrap is wanted. The totals of each value in the `breakdowns` get `part_buckets`,
    and are left out if that is 0.
    """

    def __init__(self, strata: int, actions: int, most_buckets: int = 1, part_buckets: int = 0) -> None:
        self.rows = 0
        self.sums: dict[str | tuple[str, str], np.ndarray] = {}
        """A series is buckets × strata, and a moment has one bucket."""
        self.changes: dict[tuple[int, int], Floats] = {}
        """Each stratum's weight, by today's action and the rule's."""
        self.parts: dict[str | None, Parts] = {}
        """By the column, and then by its value."""
        self.fixed_loss: Floats | None = None
        self.has_groups = False
        self._strata, self._actions = strata, actions
        self._most_buckets, self._part_buckets = most_buckets, part_buckets

    def add(self, outcomes: Outcomes, draws: Floats) -> None:
        """`draws` holds a uniform number for each row, which is the same throughout a group."""
        self.fixed_loss, self.has_groups = outcomes.fixed_loss, outcomes.has_groups
        counts = np.ones(len(draws)) if outcomes.counts is None else outcomes.counts
        self.rows += round(counts.sum())
        strata, buckets = outcomes.strata, self._bucket_count(outcomes)
        weights = outcomes.weights if outcomes.membership is None else outcomes.weights * outcomes.membership
        places = strata if buckets == 1 else (draws * buckets).astype(np.intp) * self._strata + strata
        by_bucket, at_once = (buckets, self._strata), (1, self._strata)
        self._add(MASS, by_bucket, places, weights)
        self._add("squared weight", at_once, strata, weights * outcomes.weights)
        self._add("rows", at_once, strata, counts if outcomes.membership is None else outcomes.membership)
        for name, values in outcomes.series.items():
            self._add(name, by_bucket, places, weights * values)
        for name, values in outcomes.moments.items():
            self._add(name, at_once, strata, weights * values)
        for name, actions in outcomes.rivals.items():
            paid = outcomes.rival_losses[name] if name in outcomes.rival_losses else outcomes.cost(actions)
            self._add(name, by_bucket, places, weights * paid)
            self._add_rival(name, actions, outcomes, weights)
        if outcomes.paid is not None:
            each_place = np.add.outer(np.arange(self._actions) * buckets * self._strata, places)
            self._add(EACH_ACTION, (self._actions, *by_bucket), each_place, weights * outcomes.paid)
        if outcomes.states is not None:
            self._add_states(weights * outcomes.states, outcomes.choices, places, buckets)
        # Only groups need to know which bucket's rows took each action.
        if not self.has_groups or buckets * self._strata * self._actions > 4 * _MOST_VALUES:
            places, by_bucket = strata, at_once
        for share, chosen in outcomes.choices:
            self._add("taken", (*by_bucket, self._actions), places * self._actions + chosen, share * weights)
            if outcomes.paid is not None:
                self._add_by_action("paid by action", outcomes, chosen, share * weights * outcomes.cost(chosen))
        if self._part_buckets:
            self._add_parts(outcomes, draws)

    def merge(self, other: "Totals") -> None:
        if not other.rows:
            return
        self.fixed_loss, self.has_groups = other.fixed_loss, other.has_groups
        self.rows += other.rows
        for name, total in other.sums.items():
            self.sums[name] = self.sums[name] + total if name in self.sums else total.copy()
        for pair, weight in other.changes.items():
            self.changes[pair] = self.changes.get(pair, 0.0) + weight
        for column, parts in other.parts.items():
            for value, part in parts.items():
                self._part(column, value).merge(part)

    def total(self, name: str) -> Floats:
        """The weighted sum of a series or a moment, in each stratum."""
        return np.asarray(self.sums[name].sum(axis=-2))

    def mean(self, name: str) -> float:
        """Over all the rows, as they are mixed."""
        return float(self.total(name).sum() / self.mass.sum())

    def spread(self, name: str) -> float:
        """The variance of one row's value, if its squares are a moment too."""
        return max(self.mean(SQUARED.format(name)) - self.mean(name) ** 2, 0)

    def blind(self, end: str, rule: str | int) -> float:
        """How far BELOW or ABOVE its figure a loss could be, where a log hardly tried the action."""
        return self.mean(end.format(rule)) if end.format(rule) in self.sums else 0.0

    def variance(self, by_bucket: Floats) -> float:
        """Of the mean of a series, or of a difference of two, from the spread between the buckets."""
        totals, mass = by_bucket.sum(axis=-1), self.sums[MASS].sum(axis=-1)
        return float(((totals - totals.sum() * mass / mass.sum()) ** 2).sum() / mass.sum() ** 2)

    def per_stratum(self, totals: Floats) -> Floats:
        """`totals`, whose first axis is the stratum, over each stratum's weight; NaN for one without rows."""
        return (totals.T / np.where(self.mass > 0, self.mass, np.nan)).T

    @property
    def mass(self) -> Floats:
        return self.taken.sum(axis=1)

    @property
    def taken(self) -> Floats:
        """The weight that took each action, strata × k."""
        return np.asarray(self.sums["taken"].sum(axis=0))

    def taken_by(self, rival: str) -> Floats:
        return self.sums[rival, "taken"]

    @property
    def effective_rows(self) -> Floats:
        """Kish's (Σw)² / Σw² for each stratum: its rows, if they weigh the same."""
        squares = self.total("squared weight")
        return self.mass**2 / np.where(squares > 0, squares, 1)

    @property
    def effective_draws(self) -> Floats:
        """The same for the independent draws, which are the groups where there are any."""
        if not self.has_groups:
            return self.effective_rows
        return np.minimum(effective_groups(self.sums[MASS]), self.effective_rows)

    def outcome(self) -> Outcome:
        return Outcome(self.per_stratum(self.taken), self.per_stratum(self.total(PAID)))

    def mean_loss(self) -> Floats:
        """Each action's mean loss in each stratum, k × strata."""
        return self.per_stratum(self.total(EACH_ACTION).T).T if self.fixed_loss is None else self.fixed_loss

    def paid_by_action(self) -> Floats:
        """Each action's part of each stratum's risk, strata × k."""
        paid = self.sums["paid by action"] if self.fixed_loss is None else self.taken * self.fixed_loss.T
        return self.per_stratum(paid)

    def _bucket_count(self, outcomes: Outcomes) -> int:
        if outcomes.membership is not None:
            return 1
        if self._most_buckets == 1:
            return _BUCKETS_FOR_GROUPS if outcomes.has_groups or outcomes.states is not None else 1
        series = _USUAL_SERIES + (0 if outcomes.paid is None else self._actions)
        return min(max(_MOST_VALUES // (series * self._strata), _FEWEST_BUCKETS), self._most_buckets)

    def _add(self, name: str | tuple[str, str], shape: tuple[int, ...], places: Ints, values: np.ndarray) -> None:
        if name not in self.sums:
            self.sums[name] = np.zeros(shape, values.dtype)
        if places.shape[-1] == 1:
            values = values.sum(axis=-1)
        np.add.at(self.sums[name].reshape(-1), places.ravel(), values.ravel())

    def _add_states(self, states: Floats, choices: list[tuple[float, Ints]], places: Ints, buckets: int) -> None:
        actions, count, rows = states.shape
        self.sums[EACH_STATE] = self.sums.get(EACH_STATE, 0) + states.sum(axis=2).T
        for share, chosen in choices:
            cells = (places * count + np.arange(count)[:, None]) * actions + chosen
            values = share * states[chosen, :, np.arange(rows)].T
            self._add(JOINT, (buckets, count, actions), cells.ravel(), values.ravel())

    def _add_by_action(self, name: str | tuple[str, str], outcomes: Outcomes, actions: Ints, values: Floats) -> None:
        self._add(name, (self._strata, self._actions), outcomes.strata * self._actions + actions, values)

    def _add_rival(self, name: str, actions: Ints, outcomes: Outcomes, weights: Floats) -> None:
        """What it took, and which of its actions met which of the rule's."""
        self._add_by_action((name, "taken"), outcomes, actions, weights)
        for share, chosen in outcomes.choices:
            pairs = actions * self._actions + chosen
            self.sums.setdefault((name, "met"), np.zeros((self._actions, self._actions), bool)).put(pairs, True)
            if name == AGAINST:
                self._add_changes(pairs, outcomes.strata, share * weights)

    def _add_changes(self, pairs: Ints, strata: Ints, weights: Floats) -> None:
        codes, pair = np.unique(pairs, return_inverse=True)
        totals = np.bincount(pair * self._strata + strata, weights, len(codes) * self._strata).astype(float)
        for code, weight in zip(codes.tolist(), totals.reshape(-1, self._strata), strict=True):
            change = divmod(code, self._actions)
            self.changes[change] = self.changes.get(change, 0.0) + weight

    def _add_parts(self, outcomes: Outcomes, draws: Floats) -> None:
        for column, values in outcomes.breakdowns.items():
            for code, rows in rows_by_value(values.codes):
                value = None if code < 0 else category_text(values.values[code])
                self._part(column, value).add(outcomes.take(rows), draws[rows])

    def _part(self, column: str | None, value: str | None) -> "Totals":
        parts = self.parts.setdefault(column, {})
        if value not in parts:
            remedy = "Break the figures down by a column with fewer values."
            check_limit(len(parts) + 1, MAX_GROUPS, "or more groups", remedy)
            parts[value] = Totals(self._strata, self._actions, self._part_buckets)
        return parts[value]


def effective_groups(by_bucket: Floats) -> Floats:
    """Kish's number for the groups behind these bucket totals (first axis), allowing for groups that share a bucket."""
    count, total = len(by_bucket), by_bucket.sum(axis=0)
    squares = ((by_bucket**2).sum(axis=0) - total**2 / count) / max(1 - 1 / count, 1e-9)
    return total**2 / np.maximum(squares, 1e-300 + 1e-15 * total**2)


def rows_by_value(values: np.ndarray) -> list[tuple[Any, Ints]]:
    """Each distinct value, with the positions that hold it."""
    order = np.argsort(values, kind="stable")
    distinct, starts = np.unique(values[order], return_index=True)
    return list(zip(distinct.tolist(), np.split(order, starts[1:]), strict=True))
