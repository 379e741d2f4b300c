"""`bayes_action` in one pass over the probabilities."""

from typing import TypeAlias

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.compiled.jit import kernel
from minrisk.compiled.lanes import least_regret_at

Regrets: TypeAlias = tuple[tuple[float, ...], ...]
"""Regrets by class and action. As tuples, their shape is known when compiling."""

_FEW_ACTIONS = 4


def fill_least_regret(chosen: Ints, proba: Floats, by_class: Regrets, tie: float, rounding: float) -> bool:
    """Give each row the first action that ties with the least. False if some row is no probabilities."""
    if len(by_class) == 2 and len(by_class[0]) <= _FEW_ACTIONS:
        return _rows_side_by_side(chosen, proba.reshape(-1), by_class, tie, rounding)
    return _actions_side_by_side(chosen, proba, by_class, tie, rounding)


@kernel
def _rows_side_by_side(chosen: Ints, pairs: Floats, by_class: Regrets, tie: float, rounding: float) -> bool:
    """For two classes and few actions, Numba unrolls the inner loops, and then takes several rows at once."""
    if_first, if_second = by_class
    wrong = 0
    for row in range(len(chosen)):
        first, second = pairs[2 * row], pairs[2 * row + 1]
        wrong |= (first < 0) | (second < 0) | (not abs(first + second - 1) <= rounding)
        least = np.inf
        for action in range(len(if_first)):
            least = min(least, if_first[action] * first + if_second[action] * second)
        best = 0
        for action in range(len(if_first) - 1, -1, -1):
            if if_first[action] * first + if_second[action] * second <= least * (1 + tie):
                best = action
        chosen[row] = best
    return wrong == 0


@kernel
def _actions_side_by_side(chosen: Ints, proba: Floats, by_class: Regrets, tie: float, rounding: float) -> bool:
    lowest = 0
    for row in range(len(chosen)):
        chosen[row] = action = least_regret_at(by_class, proba, row, tie, rounding)
        lowest = min(lowest, action)
    return lowest == 0
