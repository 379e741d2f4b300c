"""Warning of an input that cannot be what the policy was made for."""

from contextlib import suppress
from functools import cache
from itertools import compress

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.basics.errors import InputError, warn
from minrisk.data.names import listed
from minrisk.data.rows import Rows
from minrisk.decision.decider import Decider
from minrisk.decision.reference import CategoryColumn, NumberColumn, share_bound

FEWEST_CHECKED = 10
"""Fewer rows prove little, and one row must cost no time."""
_ROWS_SAMPLED, _ACTIONS_SAMPLED = 256, 16_384
_STANDARD_ERRORS = 4.5
_SIZEABLE = 0.05
"""The share of the rows, beyond chance, that must be amiss."""
_NEARLY_ALL, _FEWEST_FOR_SHRINKING = 0.85, 50
_FAR_OVER = 1.5
_MOST_WARNINGS = 5


class InputCheck:
    """Add an input's batches, and then `warn`. Only the whole input is judged, so its order does not matter."""

    def __init__(self, decider: Decider) -> None:
        self._decider = decider
        columns = () if decider.reference is None else decider.reference.columns
        if getattr(decider.evidence, "scale", None) == "proba":
            # Any probability is possible, and anything else is refused.
            columns = tuple(column for column in columns if column.name in decider.loss.columns)
        self._numbers = [column for column in columns if isinstance(column, NumberColumn)]
        self._categories = [column for column in columns if isinstance(column, CategoryColumn)]
        self._amiss, self._taken = _Tally(), _Tally()

    def add(self, rows: Rows, chosen: Ints | None = None) -> None:
        """With the actions that were `chosen`, the capacities are checked too."""
        if not len(rows):
            return
        if self._numbers or self._categories:
            sample = rows if len(rows) <= _ROWS_SAMPLED else rows.take(_spread(len(rows), _ROWS_SAMPLED))
            # A value that cannot be read is for the policy to refuse, if it reads that row at all.
            with suppress(InputError):
                self._amiss.add(self._counted(sample), len(sample), len(rows))
        if chosen is not None and self._decider.shares:
            some = chosen if len(chosen) <= _ACTIONS_SAMPLED else chosen[_spread(len(chosen), _ACTIONS_SAMPLED)]
            self._taken.add(np.bincount(some, minlength=len(self._decider.actions)), len(some), len(chosen))

    def warn(self) -> None:
        if self._amiss.rows >= FEWEST_CHECKED and self._amiss.shares[:2].max() > _SIZEABLE:
            self._warn_of_columns()
        if self._amiss.rows >= _FEWEST_FOR_SHRINKING and self._amiss.shares[2].max() > _NEARLY_ALL:
            self._warn_of_shrinking()
        if self._taken.rows >= FEWEST_CHECKED:
            self._warn_of_capacities()

    def _counted(self, rows: Rows) -> Ints:
        """How many rows are missing, strange and among the lowest, 3 × columns."""
        counts = np.zeros((3, len(self._numbers) + len(self._categories)), dtype=np.intp)
        if self._numbers:
            values = rows.matrix([column.name for column in self._numbers])
            low, high = np.array([column.fences for column in self._numbers]).T
            if not (inside := (values >= low) & (values <= high)).all():
                missing = np.isnan(values).sum(axis=0)
                counts[:2, : len(low)] = missing, len(values) - missing - inside.sum(axis=0)
            counts[2, : len(low)] = (values <= [column.low for column in self._numbers]).sum(axis=0)
        for place, column in enumerate(self._categories, start=len(self._numbers)):
            counts[:2, place] = np.bincount(column.bins(rows) + 1, minlength=len(column.shares) + 1)[[0, -1]]
        return counts

    def _warn_of_columns(self) -> None:
        columns: list[NumberColumn | CategoryColumn] = [*self._numbers, *self._categories]
        allowed = np.array([(column.most_missing, column.most_strange) for column in columns]).T
        excess = self._amiss.least_shares[:2] - allowed
        found = sorted(np.argwhere(excess > _SIZEABLE).tolist(), key=lambda place: -excess[place[0], place[1]])
        for is_strange, place in found[:_MOST_WARNINGS]:
            words = _strange_words if is_strange else _missing_words
            warn(words(columns[place], self._amiss.shares[is_strange, place]))
        if more := dict.fromkeys(columns[place].name for _, place in found[_MOST_WARNINGS:]):
            warn(f"These columns are unlike those that the policy was fitted on too: {listed(more)}. Check each.")

    def _warn_of_shrinking(self) -> None:
        """Months given as years stay within a column's range, but crowd its lowest end."""
        for column, (_, strange, share), least in zip(
            self._numbers, self._amiss.shares.T, self._amiss.least_shares[2], strict=False
        ):
            if share > _NEARLY_ALL and strange < 0.5 and least > column.most_lowest + _SIZEABLE:
                warn(
                    f"In about {share:.0%} of these rows, column {column.name!r} is {column.low:.4g} or less, against "
                    f"{column.shares[:2].sum():.0%} when the policy was fitted, so their actions may be wrong. "
                    "Check its unit."
                )

    def _warn_of_capacities(self) -> None:
        decider = self._decider
        for limit in decider.shares:
            # The price was set on a sample, so even like rows go a little over.
            by_chance = share_bound(limit.bound, decider.reference.rows if decider.reference else 1_000, 3.0)
            if self._taken.least_shares[limit.actions].sum() > max(_FAR_OVER * limit.bound, by_chance):
                name, taken = listed(compress(decider.actions, limit.actions)), self._taken.shares[limit.actions].sum()
                warn(
                    f"{name} takes {taken:.1%} of "
                    f"these rows, far over its capacity of {100 * limit.bound:.3g}%. To keep to it, decide with "
                    "--hard-capacity (hard_capacity=True in Python); or fit again on rows like these."
                )


class _Tally:
    """Shares of an input's rows, from a sample of each batch."""

    def __init__(self) -> None:
        self.rows, self._squared_weights = 0, 0.0
        self._totals: Floats | float = 0.0

    def add(self, counts: Ints, sampled: int, rows: int) -> None:
        self._totals = self._totals + counts * (rows / sampled)
        self.rows += rows
        self._squared_weights += rows**2 / sampled

    @property
    def shares(self) -> Floats:
        return np.asarray(self._totals) / self.rows

    @property
    def least_shares(self) -> Floats:
        """The least that the shares can be in the rows' source, allowing for chance."""
        return share_bound(self.shares, self.rows**2 / self._squared_weights, -_STANDARD_ERRORS)


def _spread(rows: int, count: int) -> Ints:
    return (_fractions(count) * rows).astype(np.intp)


@cache
def _fractions(count: int) -> Floats:
    """One in each of `count` equal stretches. Steps of the golden ratio keep time with no period of the rows."""
    steps = np.arange(count)
    return (steps + steps * (5**0.5 - 1) / 2 % 1) / count


def _missing_words(column: NumberColumn | CategoryColumn, share: float) -> str:
    return (
        f"Column {column.name!r} is missing in about {share:.0%} of these rows, against {column.missing:.0%} when the "
        "policy was fitted, so their actions may be wrong. Fill it in, or fit again on rows like these."
    )


def _strange_words(column: NumberColumn | CategoryColumn, share: float) -> str:
    if isinstance(column, CategoryColumn):
        return (
            f"In about {share:.0%} of these rows, column {column.name!r} holds a value that was rare or unknown when "
            f"the policy was fitted, so their actions may be wrong. It knows {listed(column.categories, most=4)}. "
            "Check the spelling, or fit again on rows like these."
        )
    low, high = column.fences
    return (
        f"In about {share:.0%} of these rows, column {column.name!r} is far from the values that the policy was fitted "
        f"on (outside {low:.4g} to {high:.4g}), so their actions may be wrong. Check its unit and any code for a "
        "missing value, or fit again on rows like these."
    )
