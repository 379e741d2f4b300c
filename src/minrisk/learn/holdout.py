"""Which rows go to which fold, and which are kept back to certify a guarantee."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from minrisk.basics.arrays import Ints
from minrisk.basics.errors import InputError
from minrisk.evidence.thinning import stratified_folds
from minrisk.learn.inputs import Task
from minrisk.solver.goal import Goal
from minrisk.solver.guarantee.binomial import rows_needed
from minrisk.solver.guarantee.certify import too_few_rows

Splitter: TypeAlias = Callable[[Task], list[Ints]]
"""Gives the positions of each fold's held-out cases. They partition the cases, or there are no folds."""

_FEWEST_TO_LEARN_FROM = 10
_LIMITED_SHARE = 0.5
_OTHER_SHARE = 0.3
# With this many errors expected, the guarantee's margin is about 5% of the limit; more rows serve the model better.
_AMPLE_ERRORS = 1_000


def stratified(count: Any) -> Splitter:
    if isinstance(count, bool) or not isinstance(count, int | np.integer) or count < 0 or count == 1:
        raise InputError(f"folds is {count!r}. Give a whole number, 2 or more, or 0 to skip cross-validation.")

    def split(task: Task) -> list[Ints]:
        if not count or task.cases.labels is None:
            return []
        return stratified_folds(task.cases.labels, int(count), task.seed)

    return split


def certifying_rows(goal: Goal, labels: Ints, doubt: float, seed: int) -> Ints:
    """About half of each limited class, and some of the others to measure on. Only the class counts decide how many."""
    counts = np.bincount(labels)
    held = np.minimum(np.ceil(_OTHER_SHARE * counts), counts - 1)
    for position, limit in goal.error_limits.items():
        rows, needed = int(counts[limit.label]), rows_needed(limit.bound, doubt)
        if rows < needed + _FEWEST_TO_LEARN_FROM:
            why = f" ({needed:,} to certify the rule, and {_FEWEST_TO_LEARN_FROM} others to learn it from)"
            raise too_few_rows(goal, position, rows, needed + _FEWEST_TO_LEARN_FROM, why)
        held[limit.label] = max(held[limit.label], needed, min(_LIMITED_SHARE * rows, _AMPLE_ERRORS / limit.bound))
    if not held.all():
        raise InputError(
            f"Class {str(goal.loss.classes[int(held.argmin())])!r} has one row, and a guarantee needs some of each "
            "class to learn from and some to hold out. Add rows, or use --confidence none."
        )
    random = np.random.default_rng([seed, 1])
    chosen = [random.choice(np.flatnonzero(labels == j), int(size), replace=False) for j, size in enumerate(held)]
    return np.sort(np.concatenate(chosen))
