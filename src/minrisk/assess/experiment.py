"""Noticing a log in which the action changed the outcome, though it is measured as if none could."""

from collections.abc import Sequence
from itertools import filterfalse

import numpy as np

from minrisk.assess.drift import without_intervals
from minrisk.basics.arrays import Floats, Ints
from minrisk.basics.messages import option
from minrisk.data.cases import Cases
from minrisk.data.draws import draws_by_key, draws_by_number, keys_of
from minrisk.data.names import matches, name_key
from minrisk.data.rows import Rows
from minrisk.stats.independence import cells_of, cross_table, independence
from minrisk.summary.record import Summary
from minrisk.theory.loss import Loss

_MOST_ROWS, _MOST_VALUES, _FEWEST_ROWS, _FIRST_ROWS = 100_000, 2**21, 200, 200
_BINS, _COMMON = 5, 0.02
_FEATURES_LEVEL, _OUTCOME_LEVEL = 0.01, 0.001
_BEYOND_DOUBT = 1e-7
_SLIGHT = 0.004
"""A χ² per row below this is no rule's doing: it is a correlation of about 0.06."""
_DRAW, _COUNT, _OUTCOME, _LOGGED, _FEATURES = range(5)


class ExperimentCheck:
    """A bounded sample of the rows, with one of each group. It is taken only where the rows hold logged actions."""

    def __init__(self) -> None:
        self._table: Floats | None = None
        """By column and row."""
        self._feature: str | None = None
        """The feature that holds the actions, if they did not come as the rule to compare against."""
        self._seen = 0

    def add(self, cases: Cases, features: Sequence[str], loss: Loss, is_logged: bool, seed: int) -> None:
        """`is_logged` says that `cases.logged` is a column, and not what a policy makes of the rows."""
        if cases.labels is None or cases.taken is not None or not len(cases):
            return
        if not (self._seen or is_logged):
            self._feature = _holding_actions(cases.rows, features, loss)
        first, self._seen = self._seen, self._seen + len(cases)
        others = [name for name in features if name != self._feature]
        if not others or (self._feature is None and not is_logged):
            return
        draws = draws_by_number(first, len(cases), seed) if cases.groups is None else draws_by_key(cases.groups, 0)
        some = cases.take(kept := _kept(draws, _FEATURES + len(others)))
        columns = [
            draws[kept],
            some.row_counts,
            some.labels if some.values is None else some.values,
            some.logged if self._feature is None else _as_numbers(some.rows, self._feature),
            *(_as_numbers(some.rows, name) for name in others),
        ]
        self._take_in(np.array(columns, dtype=float))

    def merge(self, other: "ExperimentCheck") -> None:
        if other._table is not None and (self._table is None or self._feature == other._feature):
            self._feature = other._feature
            self._take_in(other._table)

    def described(self, summary: Summary) -> Summary:
        """After an experiment, a row's outcome says nothing of what another action would have brought it."""
        if not self._is_experiment():
            return summary
        holder = "The actions to compare against" if self._feature is None else f"The actions in {self._feature!r}"
        named = option("taken", ... if self._feature is None else self._feature)
        periods = tuple(period.replace(against_risk=None) for period in summary.periods)
        warning = (
            f"{holder} look randomised: the features do not predict them. Yet the "
            f"{'class' if summary.classes else 'number'} differs by them, so the action seems to change the outcome. "
            f"These figures assume that it cannot, so no saving is proven. Fit with {named} to learn what each action "
            "changes."
        )
        return without_intervals(summary).replace(periods=periods).with_warnings(warning)

    def _take_in(self, table: Floats) -> None:
        table = table if self._table is None else np.hstack([self._table, table])
        self._table = table[:, _kept(table[_DRAW], len(table))]

    def _is_experiment(self) -> bool:
        if (table := self._table) is None or table[_COUNT].sum() < _FEWEST_ROWS:
            return False
        actions, counts = cells_of(table[_LOGGED], _BINS, _COMMON), table[_COUNT]
        if _association(actions, table[_OUTCOME], counts)[0] > _OUTCOME_LEVEL:
            return False
        level = _FEATURES_LEVEL / len(table[_FEATURES:])
        tests = (_association(actions, values, counts) for values in table[_FEATURES:])
        return not any(chance < level and size > _SLIGHT for chance, size in tests)


def differs_by(actions: Ints, rows: Rows, name: str, counts: Floats) -> bool:
    """Whether a column differs between the actions, by much and beyond any doubt."""
    chance, size = _association(actions, _as_numbers(rows, name), counts)
    return chance < _BEYOND_DOUBT and size > _SLIGHT


def _holding_actions(rows: Rows, features: Sequence[str], loss: Loss) -> str | None:
    """Numbers and the classes' names are common in features that are no actions."""
    common = set(map(name_key, loss.classes))
    if not (words := [one for one in loss.actions if isinstance(one, str) and name_key(one) not in common]):
        return None
    first = rows.block(0, min(len(rows), _FIRST_ROWS))
    for name in filterfalse(first.is_numeric, features):
        values = set(first.categories(name).per_row())
        are_actions = all(value is not None and matches(value, loss.actions) for value in values)
        if are_actions and any(matches(value, words) for value in values):
            return name
    return None


def _kept(draws: Floats, width: int) -> Ints:
    return np.unique(draws, return_index=True)[1][: min(_MOST_ROWS, _MOST_VALUES // width)]


def _as_numbers(rows: Rows, name: str) -> Floats:
    """A category gets the same number in every batch."""
    if rows.is_numeric(name):
        return np.nan_to_num(rows.numbers(name), nan=-np.inf)
    return keys_of(rows.categories(name)).astype(float)


def _association(actions: Ints, values: Floats, counts: Floats) -> tuple[float, float]:
    return independence(cross_table(actions, cells_of(values, _BINS, _COMMON), counts))
