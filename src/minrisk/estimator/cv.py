"""A scikit-learn `cv` as splits in which each row is held out at most once."""

from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any

import numpy as np

from minrisk.basics.arrays import Ints
from minrisk.basics.errors import InputError
from minrisk.data.cases import Cases, positions_of
from minrisk.data.splits import Split, folds, splitter_of

# Calibration and rule are found again for each fold, which leave-one-out would make quadratic.
_MOST_RULE_FOLDS = 10
_USUAL_FOLDS = 5


def cv_splits(cv: Any, cases: Cases, seed: int, X: Any, y: Any, params: Mapping[str, Any]) -> list[Split]:
    """`cv`'s splits of the `cases`, as positions in X. A splitter sees all of X, as its user expects."""
    cv, rows = _USUAL_FOLDS if cv is None else cv, positions_of(cases)
    if isinstance(cv, Integral) and not isinstance(cv, bool) and (cv == 0 or cv >= 2):  # type: ignore[operator]
        return [Split(rows[train], rows[test]) for train, test in splitter_of(cv, seed)(cases)]
    if isinstance(cv, str) or not (hasattr(cv, "split") or isinstance(cv, Iterable)):
        raise InputError(
            f"cv is {cv!r}. Give a number of folds (2 or more, or 0 to skip cross-validation), a scikit-learn "
            "splitter, or a list of (train, test) positions."
        )
    splits = _kept_to(rows, len(y), cv.split(X, y, **params) if hasattr(cv, "split") else cv)
    if not splits:
        raise InputError("cv gave no split with rows on both sides. If it is a generator, pass it as a list.")
    return splits


def rule_splits(splits: list[Split], tested: Cases, seed: int) -> list[Split]:
    """The `tested` cases again, in the folds across which the calibration and the rule are measured."""
    if len(splits) == 1:
        return folds(tested, _USUAL_FOLDS, seed)
    count = min(len(splits), _MOST_RULE_FOLDS)
    pooled = (np.sort(np.concatenate([split.test for split in splits[first::count]])) for first in range(count))
    return [Split.holding_out(np.searchsorted(positions_of(tested), rows), len(tested)) for rows in pooled]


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
            kept.append(Split(train, test))
    return kept
