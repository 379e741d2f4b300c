"""Whether an input cannot be what the policy was made for. `decide` warns of what this finds; `monitor` weighs it."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import compress
from weakref import WeakKeyDictionary

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.basics.errors import InputError, held_warnings, warn
from minrisk.basics.messages import option
from minrisk.basics.privacy import FEWEST_ROWS
from minrisk.data.filled import FilledRows
from minrisk.data.names import listed, matches
from minrisk.data.rows import Rows
from minrisk.decision.decider import Decider
from minrisk.decision.reference import CategoryColumn, NumberColumn
from minrisk.stats.shares import share_gap

FEWEST_CHECKED = 10
"""Fewer rows prove little, and one row must cost no time."""
_ROWS_SAMPLED, _ACTIONS_SAMPLED = 256, 16_384
_STANDARD_ERRORS = 3.8
_SIZEABLE = 0.05
"""The share of the rows, beyond chance, that must be amiss."""
_NEARLY_ALL, _FEWEST_FOR_SHRINKING = 0.85, 50
_MOST_WARNINGS = 5
_MISSING, _STRANGE, _LOWEST = range(3)


@dataclass(frozen=True)
class Fault:
    """`how` follows the column's name in a sentence."""

    column: str
    how: str
    remedy: str


class ColumnCheck:
    """A column is at fault if more of its values are missing, strange or among the lowest than in any one class."""

    def __init__(self, decider: Decider, *, only_deciding: bool = False) -> None:
        columns = () if decider.reference is None else decider.reference.columns
        if only_deciding and decider.short_rule is not None:
            columns = tuple(column for column in columns if column.name in decider.deciding_columns)
        if getattr(decider.evidence, "scale", None) == "proba":
            # Any probability is possible, and anything else is refused.
            columns = tuple(column for column in columns if column.name in decider.loss.columns)
        self._numbers = {column.name: column for column in columns if isinstance(column, NumberColumn)}
        self._categories = [column for column in columns if isinstance(column, CategoryColumn)]
        self.columns: list[NumberColumn | CategoryColumn] = [*self._numbers.values(), *self._categories]
        self._ends = np.array([(*column.fences, column.low) for column in self._numbers.values()]).T
        self._has_low_ends = any(column.low > -np.inf for column in self._numbers.values())
        most = [(one.most_missing, one.most_strange, getattr(one, "most_lowest", 1)) for one in self.columns]
        self._allowed = np.reshape(most, (-1, 3)).T + _SIZEABLE
        if reference := decider.reference:
            luck = [column.luck(reference.sampled).sum() for column in self._categories]
            self._allowed[_STRANGE, len(self._numbers) :] += luck

    def shares(self, rows: Rows) -> Floats:
        """Of the rows that are missing, strange and among the lowest, 3 × columns."""
        counts, numbers = np.zeros(self._allowed.shape), len(self._numbers)
        if numbers:
            values, (low, high, lowest) = rows.matrix(list(self._numbers)), self._ends
            if not (inside := (values >= low) & (values <= high)).all():
                missing = np.isnan(values).sum(axis=0)
                counts[:_LOWEST, :numbers] = missing, len(values) - missing - inside.sum(axis=0)
            if self._has_low_ends:
                counts[_LOWEST, :numbers] = np.ones(len(values)) @ (values <= lowest)
        for place, column in enumerate(self._categories, start=numbers):
            counts[:_LOWEST, place] = np.bincount(column.bins(rows) + 1, minlength=len(column.shares) + 1)[[0, -1]]
        return counts / len(rows)

    def faults(self, shares: Floats, rows: float) -> list[Fault]:
        """The worst first, from `shares` that were seen in so many independent rows."""
        excess = shares - self._allowed
        if rows < FEWEST_CHECKED or not (excess > 0).any():
            return []
        # Months given as years stay within a column's range, but crowd its lowest end.
        excess[_LOWEST] *= (shares[_LOWEST] > _NEARLY_ALL) & (shares[_STRANGE] < 0.5) & (rows >= _FEWEST_FOR_SHRINKING)
        return [
            _fault(self.columns[place], kind, shares[kind, place])
            for kind, place in sorted(np.argwhere(excess > 0).tolist(), key=lambda cell: -excess[*cell])
            if share_gap(shares[kind, place], rows, self._allowed[kind, place]) > _STANDARD_ERRORS
        ]


def _fault(column: NumberColumn | CategoryColumn, kind: int, share: float, among: str = "rows") -> Fault:
    where = f"in about {share:.0%} of the {among}"
    if kind == _MISSING:
        return Fault(column.name, f"is missing {where}, against {column.missing:.0%} when fitted", "Fill it in")
    if isinstance(column, CategoryColumn):
        remedy = f"Check its spelling (the policy knows {listed(column.categories, most=4)})"
        return Fault(column.name, f"holds a rare or unknown value {where}", remedy)
    if kind == _LOWEST:
        how = f"is {column.low:.4g} or less {where}, against {column.shares[:2].sum():.0%} when fitted"
        return Fault(column.name, how, "Check its unit")
    low, high = column.fences
    how = f"is far from the values that the policy was fitted on (outside {low:.4g} to {high:.4g}) {where}"
    return Fault(column.name, how, "Check its unit and any code for a missing value")


_column_checks: WeakKeyDictionary[Decider, ColumnCheck] = WeakKeyDictionary()


def column_check(decider: Decider) -> ColumnCheck:
    """Made once, since that takes longer than checking a small batch."""
    return _column_checks.get(decider) or _column_checks.setdefault(decider, ColumnCheck(decider, only_deciding=True))


def known_and_deciding(decider: Decider, rows: Rows, name: str, weights: Floats | None = None) -> dict[str, float]:
    """The shares of the rows whose probabilities, and whose actions, a category never seen before would change."""
    both = rows, FilledRows(rows, {name: np.full(len(rows), "(never seen)", object)})
    draws = np.random.default_rng(0).random(len(rows))
    with held_warnings():
        if decider.forecast is None:
            own, unseen = (decider.belief.posterior_of(one) for one in both)
        else:
            own, unseen = (decider.losses(one).array[:, 0].T for one in both)
        is_known = ~np.isclose(own, unseen, atol=0).all(axis=1)
        # Where the action is a number, any change in the forecast moves it.
        decides = is_known if decider.loss.choice else np.not_equal(*(decider.choose(one, draws) for one in both))
    flagged = {"known": is_known, "deciding": decides}
    return {
        key: round(float(np.average(flags, weights=weights)), 4)
        for key, flags in flagged.items()
        if flags.sum() >= FEWEST_ROWS
    }


def _result_categories(decider: Decider) -> list[CategoryColumn]:
    ordered = decider.reference.ordered.values() if decider.reference else ()
    return [column for own in ordered for column in own.columns if isinstance(column, CategoryColumn)]


class InputCheck:
    """Add an input's batches, and then `warn`. Only the whole input is judged, so its order does not matter."""

    def __init__(self, decider: Decider) -> None:
        self._decider, self._check = decider, column_check(decider)
        self._amiss, self._taken = _MeanShares(), _MeanShares()
        self._results = [(column, _MeanShares()) for column in _result_categories(decider)]

    def add(self, rows: Rows, chosen: Ints | None = None) -> None:
        """With the actions that were `chosen`, the capacities are checked too."""
        if not len(rows):
            return
        if self._check.columns or self._results:
            sample = rows if len(rows) <= _ROWS_SAMPLED else rows.take(_spread(len(rows), _ROWS_SAMPLED))
            # A value that cannot be read is for the policy to refuse, if it reads that row at all.
            with suppress(InputError):
                self._amiss.add(self._check.shares(sample), len(sample), len(rows))
                for column, unknown in self._results:
                    if matches(column.name, rows.columns) and (there := ((bins := column.bins(sample)) >= 0).sum()):
                        share = np.sum(bins == len(column.categories)) / there
                        unknown.add(np.array([share]), there, there * len(rows) // len(sample))
        if chosen is not None and self._decider.shares:
            some = chosen if len(chosen) <= _ACTIONS_SAMPLED else chosen[_spread(len(chosen), _ACTIONS_SAMPLED)]
            self._taken.add(np.bincount(some, minlength=len(self._decider.steps)) / len(some), len(some), len(chosen))

    def warn(self) -> None:
        faults = self._check.faults(self._amiss.shares, self._amiss.effective_rows) if self._amiss.rows else []
        for column, unknown in self._results:
            # The reference holds only the rows that ordered the test, and others may have other results.
            allowed = max(column.most_strange + _SIZEABLE, 0.5)
            if unknown.rows and share_gap(unknown.shares[0], unknown.effective_rows, allowed) > _STANDARD_ERRORS:
                faults.append(_fault(column, _STRANGE, unknown.shares[0], "rows that have one"))
        for fault in faults[:_MOST_WARNINGS]:
            warn(
                f"Column {fault.column!r} {fault.how}, so their actions may be wrong. {fault.remedy}, or fit again on "
                "rows like these."
            )
        if more := dict.fromkeys(fault.column for fault in faults[_MOST_WARNINGS:]):
            warn(f"These columns are unlike those that the policy was fitted on too: {listed(more)}. Check each.")
        if self._taken.rows >= FEWEST_CHECKED:
            self._warn_of_capacities()

    def _warn_of_capacities(self) -> None:
        decider, reference, rows = self._decider, self._decider.reference, self._taken.effective_rows
        for limit in decider.shares:
            share = self._taken.shares[limit.steps].sum()
            # The price was set on a sample, so even like rows go a little over.
            fitted, group_size = (reference.rows, reference.group_size) if reference else (1_000, 1.0)
            over = share_gap(share, rows / group_size, limit.bound, fitted / group_size)
            if over > _STANDARD_ERRORS:
                remedy = "" if decider.explore else f"decide with {option('hard_capacity')}; or "
                warn(
                    f"{listed(compress(decider.actions, limit.actions))} takes {share:.1%} of "
                    f"these rows, which is more than chance explains under its capacity of {100 * limit.bound:.3g}%. "
                    f"To keep to it, {remedy}fit again on rows like these."
                )


class _MeanShares:
    """Shares of an input's rows, from a sample of each batch."""

    def __init__(self) -> None:
        self.rows, self._squared_weights = 0, 0.0
        self._totals: Floats | float = 0.0

    def add(self, shares: Floats, sampled: int, rows: int) -> None:
        self._totals = self._totals + shares * rows
        self.rows += rows
        self._squared_weights += rows**2 / sampled

    @property
    def shares(self) -> Floats:
        return np.asarray(self._totals) / self.rows

    @property
    def effective_rows(self) -> float:
        return self.rows**2 / self._squared_weights


def _spread(rows: int, count: int) -> Ints:
    return (_fractions(count) * rows).astype(np.intp)


@cache
def _fractions(count: int) -> Floats:
    """One in each of `count` equal stretches. Steps of the golden ratio keep time with no period of the rows."""
    steps = np.arange(count)
    return (steps + steps * (5**0.5 - 1) / 2 % 1) / count


def check_input(decider: Decider, rows: Rows, chosen: Ints, stream: InputCheck | None) -> None:
    """Warn of a whole input. One batch of a longer input is only added to its `stream`."""
    if stream is not None:
        stream.add(rows, chosen)
    elif len(chosen) >= FEWEST_CHECKED:
        check = InputCheck(decider)
        check.add(rows, chosen)
        check.warn()
