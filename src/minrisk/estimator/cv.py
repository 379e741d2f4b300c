"""A scikit-learn `cv` as splits in which each row is held out at most once."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

from minrisk.basics.arrays import Ints
from minrisk.basics.errors import InputError
from minrisk.evidence.thinning import stratified_folds

Split: TypeAlias = tuple[Ints, Ints]
"""The rows of X to learn from, and those to score."""

# Calibration and rule are found again for each fold, which leave-one-out would make quadratic.
_MOST_RULE_FOLDS = 10
_USUAL_FOLDS = 5


@dataclass(frozen=True, eq=False)
class Folding:
    """`labels` and `groups` are codes, one for each row of X."""

    labels: Ints
    groups: Ints | None
    seed: int

    def splits(self, cv: Any, rows: Ints, X: Any, y: Any, params: Mapping[str, Any]) -> list[Split]:
        """`cv`'s splits, kept to `rows`. A splitter sees all of X, so that positions mean what its user meant."""
        cv = _USUAL_FOLDS if cv is None else cv
        if isinstance(cv, Integral) and not isinstance(cv, bool) and (cv == 0 or cv >= 2):  # type: ignore[operator]
            return [(np.setdiff1d(rows, fold, assume_unique=True), fold) for fold in self._dealt(rows, int(cv))]
        if isinstance(cv, str) or not (hasattr(cv, "split") or isinstance(cv, Iterable)):
            raise InputError(
                f"cv is {cv!r}. Give a number of folds (2 or more, or 0 to skip cross-validation), a scikit-learn "
                "splitter, or a list of (train, test) positions."
            )
        splits = _kept_to(rows, len(self.labels), cv.split(X, y, **params) if hasattr(cv, "split") else cv)
        if not splits:
            raise InputError("cv gave no split with rows on both sides. If it is a generator, pass it as a list.")
        return splits

    def rule_folds(self, splits: list[Split]) -> list[Ints]:
        """The held-out rows again, as the folds across which the calibration and the rule are measured."""
        held_out = [test for _, test in splits]
        if len(held_out) == 1:
            return self._dealt(held_out[0], _USUAL_FOLDS)
        count = min(len(held_out), _MOST_RULE_FOLDS)
        return [np.sort(np.concatenate(held_out[first::count])) for first in range(count)]

    def _dealt(self, rows: Ints, count: int) -> list[Ints]:
        if not count:
            return []
        if self.groups is None:
            return [rows[fold] for fold in stratified_folds(self.labels[rows], count, self.seed)]
        groups = self.groups[rows]
        distinct = len(np.unique(groups))
        if distinct < 2:
            raise InputError("The rows to cross-validate on are all in one group. Give rows of two groups or more.")
        splitter = StratifiedGroupKFold(min(count, distinct), shuffle=True, random_state=self.seed)
        return [rows[test] for _, test in splitter.split(rows, self.labels[rows], groups) if len(test)]


def _kept_to(rows: Ints, total: int, splits: Iterable[Any]) -> list[Split]:
    """Scoring a row twice would count it twice, so the first split that holds it out does."""
    positions, usable = np.arange(total), np.zeros(total, dtype=bool)
    usable[rows] = True
    unscored, kept = usable.copy(), []
    for number, split in enumerate(splits, start=1):
        try:
            train, test = (positions[np.asarray(side)] if len(side) else positions[:0] for side in split)
        except (IndexError, TypeError, ValueError):
            raise InputError(
                f"Split {number} of cv is not a (train, test) pair of positions among the {total:,} rows of X."
            ) from None
        if len(both := np.intersect1d(train, test)):
            raise InputError(
                f"Split {number} of cv both trains and tests on the row at index {both[0]}, which would flatter the "
                "model. Keep the two sides apart."
            )
        train, test = train[usable[train]], np.unique(test[unscored[test]])
        if len(train) and len(test):
            unscored[test] = False
            kept.append((train, test))
    return kept
