"""Stop, or order a test? A test is one more action, whose loss is its price plus the risk of the best policy after."""

from collections.abc import Callable
from functools import reduce

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.theory.bayes import first_true

STOP = -1
TIE = 1e-10
"""Regrets this close, relatively, are tied. Each is a sum over many paths, and so is rounded more than an action's."""


def ordered_test(stop: Floats, tests: Floats) -> Ints:
    """The test of least regret (n × tests) for each row, or STOP. Ties go to stopping, then to the first test."""
    least = reduce(np.minimum, tests.T)
    tied = least + TIE * np.abs(least)
    return np.where(stop <= tied, STOP, first_true(tied >= tests.T).astype(np.intp))


def stages_of(left: Floats, left_in_all: Floats | float) -> Floats:
    """A stage holds the uses left of each test and, last, of all together; ∞ is no limit. This is its one spelling."""
    left = np.maximum(left, 0.0)
    in_all = np.minimum(np.maximum(left_in_all, 0.0), left.sum(axis=-1))[..., None]
    return np.concatenate([np.minimum(left, in_all), in_all], axis=-1)


def played(first: Ints, after: Callable[[Ints, Ints, Ints], Ints], actions: int, tests: int) -> tuple[Ints, Ints]:
    """Each row's action and its uses of each test, n × tests, from its `first` step.

    `after(chosen, going, uses)` gives the next steps of the rows `going`, whose `chosen` step was a test.
    """
    # Rules return the narrowest integers that will do, which would overflow as indices into a table.
    chosen, uses = first.astype(np.intp), np.zeros((len(first), tests), dtype=np.intp)
    while len(going := np.flatnonzero(chosen >= actions)):
        uses[going, chosen[going] - actions] += 1
        chosen[going] = after(chosen, going, uses)
    return chosen, uses
