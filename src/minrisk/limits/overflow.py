"""Where rows may be sent after the rule has spoken, without raising any rate that it was set to keep."""

from collections.abc import Sequence

import numpy as np

from minrisk.basics.arrays import Bools, Floats
from minrisk.limits.limit import Limit


def refuges(rates: Sequence[Limit], capped: Bools) -> Bools:
    """The actions that can take a row from any `capped` action, whatever its class, and hurt none of the `rates`."""
    is_safe = np.ones(len(capped), dtype=bool)
    for limit in rates:
        table = _excess(limit)
        # Where the action changes the class, a row that is moved may have had any class before.
        is_changed = limit.states is not None and limit.states.classes
        before = table[:, capped].reshape(1 if is_changed else len(table), -1)
        is_safe &= (table <= before.min(axis=1, keepdims=True, initial=np.inf)).all(axis=0)
        if limit.kind != "rate":
            # Between groups, a rate that falls does as much harm as one that rises.
            is_safe &= (table >= before.max(axis=1, keepdims=True, initial=-np.inf)).all(axis=0)
    return is_safe


def harmless_actions(rates: Sequence[Limit], actions: int) -> Bools:
    """Those that any number of further rows can take, whatever their classes."""
    is_safe = np.ones(actions, dtype=bool)
    for limit in rates:
        is_safe &= (_excess(limit) <= 0).all(axis=0) if limit.kind == "rate" else False
    return is_safe


def _excess(limit: Limit) -> Floats:
    """A rate holds just when the mean of this table, c × k, is at most 0."""
    table = limit.counted - limit.bound * limit.given
    return table if limit.at_most else -table


def only_leave(rates: Sequence[Limit], capped: Bools) -> bool:
    """Whether a row that is turned away hurts no rate, or just stops counting towards it."""
    return all((refuges([limit], capped) | ~limit.given.any(axis=0) | capped).all() for limit in rates)
