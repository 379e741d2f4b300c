"""Every way of splitting cases into some to learn from and some to measure on."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from minrisk.basics.arrays import Ints
from minrisk.basics.errors import InputError
from minrisk.data.cases import Cases


class Split(NamedTuple):
    """Positions of cases, ascending."""

    train: Ints
    test: Ints

    @classmethod
    def holding_out(cls, test: Ints, count: int) -> "Split":
        return cls(np.delete(np.arange(count), test), test)


Splitter: TypeAlias = Callable[[Cases], list[Split]]
"""No case is tested twice. There may be no splits at all."""


def splitter_of(count: Any, seed: int) -> Splitter:
    """For the argument `folds`."""
    if isinstance(count, bool) or not isinstance(count, int | np.integer) or count < 0 or count == 1:
        raise InputError(f"folds is {count!r}. Give a whole number, 2 or more, or 0 to skip cross-validation.")
    return lambda cases: folds(cases, int(count), seed) if count else []


def folds(cases: Cases, count: int, seed: int) -> list[Split]:
    """Each case is tested once, and each fold has about the same class shares."""
    assert cases.labels is not None
    if cases.groups is None:
        shuffled = np.random.default_rng(seed).permutation(len(cases))
        dealt = shuffled[np.argsort(cases.labels[shuffled], kind="stable")]
        tests = [np.sort(dealt[fold::count]) for fold in range(min(count, len(cases)))]
    else:
        tests = _group_folds(cases.labels, cases.groups, count, seed)
    return [Split.holding_out(test, len(cases)) for test in tests]


def holdout(cases: Cases, sizes: Ints, seed: int) -> Split:
    """Test on `sizes[j]` random cases of each class j."""
    random = np.random.default_rng([seed, 1])
    chosen = [random.choice(np.flatnonzero(cases.labels == j), size, replace=False) for j, size in enumerate(sizes)]
    return Split.holding_out(np.sort(np.concatenate(chosen)), len(cases))


def _group_folds(labels: Ints, groups: Ints, count: int, seed: int) -> list[Ints]:
    from sklearn.model_selection import StratifiedGroupKFold

    if (distinct := len(np.unique(groups))) < 2:
        raise InputError("The rows to cross-validate on are all in one group. Give rows of two groups or more.")
    splitter = StratifiedGroupKFold(min(count, distinct), shuffle=True, random_state=seed)
    return [test for _, test in splitter.split(labels, labels, groups) if len(test)]
