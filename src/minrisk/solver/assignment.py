"""The actions of least total risk for one whole input, when some actions have only so much room in each period."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from minrisk.basics.arrays import Bools, Floats, Ints
from minrisk.basics.errors import InfeasibleError
from minrisk.theory.bayes import least_regret

_MOST_PAIRS_WITH_SUMS = 2_000
"""Beyond this, budgets that meet other caps get the linear programme's answer, less the few rows that it splits."""


@dataclass(frozen=True, eq=False)
class Cap:
    """In each period, the amounts of the rows that take one of `actions` add up to at most that period's `room`."""

    actions: Bools
    periods: Ints
    amounts: Floats
    room: Floats
    name: str = "the limit"
    """As a message words it."""
    scale: float = 1.0
    """By how much `amounts` and `room` were multiplied, to make a budget's sums whole and so exact."""

    @property
    def is_count(self) -> bool:
        return bool((self.amounts == 1).all())

    def used(self, chosen: Ints) -> Floats:
        return self.used_by(self.actions[chosen])

    def used_by(self, units: Bools | Floats) -> Floats:
        """From whether each row counts; or, where the action is a number, from that number."""
        return np.bincount(self.periods, self.amounts * units, len(self.room)).astype(float)

    def is_over(self, chosen: Ints) -> Bools:
        return self.used(chosen) > self.room

    def take(self, index: Ints) -> "Cap":
        return replace(self, periods=self.periods[index], amounts=self.amounts[index])


def capped_by(caps: Sequence[Cap]) -> Bools:
    return np.logical_or.reduce([cap.actions for cap in caps])


def assign_within(risks: Floats, caps: Sequence[Cap]) -> Ints:
    """Minimise the total of the n × k `risks`. Of rows that gain the same, the earlier gets the place.

    Counts are met at the exact optimum. One budget alone comes within one row's gain of it in each period.
    """
    regrets = risks - risks.min(axis=1, keepdims=True)
    chosen = least_regret(regrets.T).astype(np.intp)
    broken = [cap for cap in caps if cap.is_over(chosen).any()]
    if len(broken) == 1:
        chosen = _within_one(regrets, chosen, broken[0])
    is_over = np.logical_or.reduce([cap.is_over(chosen)[cap.periods] for cap in caps])
    if not is_over.any():
        return chosen
    linked = _linked(caps)
    for part in np.unique(linked[is_over]):
        rows = np.flatnonzero(linked == part)
        chosen[rows] = _within_all(regrets[rows], [cap.take(rows) for cap in caps])
    return chosen


def _best_among(regrets: Floats, allowed: Bools) -> Ints:
    return np.flatnonzero(allowed)[least_regret(regrets[:, allowed].T)]


def _within_one(regrets: Floats, chosen: Ints, cap: Cap) -> Ints:
    """Rows are let in by their gain per unit of amount, and those that no longer fit are passed over."""
    rows = np.flatnonzero(cap.actions[chosen] & cap.is_over(chosen)[cap.periods] & (cap.amounts > 0))
    otherwise = _best_among(regrets[rows], ~cap.actions)
    order = np.lexsort((-regrets[rows, otherwise] / cap.amounts[rows], cap.periods[rows]))
    periods, starts = np.unique(cap.periods[rows[order]], return_index=True)
    result = chosen.copy()
    result[rows] = otherwise
    for period, waiting in zip(periods, np.split(rows[order], starts[1:]), strict=True):
        room = cap.room[period]
        while len(waiting := waiting[cap.amounts[waiting] <= room]):
            used = np.cumsum(cap.amounts[waiting])
            count = int(np.searchsorted(used, room, side="right"))
            result[waiting[:count]] = chosen[waiting[:count]]
            room, waiting = room - used[count - 1], waiting[count:]
    return result


def _linked(caps: Sequence[Cap]) -> Ints:
    """A number for each row, shared by all those that compete for room, directly or through others."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    firsts = np.cumsum([0, *(len(cap.room) for cap in caps)])
    ends = np.concatenate([cap.periods + first for cap, first in zip(caps, firsts, strict=False)])
    graph = coo_array((np.ones(len(ends)), (np.tile(caps[0].periods, len(caps)), ends)), shape=(firsts[-1],) * 2)
    return connected_components(graph, directed=False)[1][caps[0].periods]


def _within_all(regrets: Floats, caps: Sequence[Cap]) -> Ints:
    """Every row starts with its best free action, and an integer programme picks the pairs (row, capped action)."""
    n, is_free = len(regrets), ~capped_by(caps)
    if is_free.any():
        chosen = _best_among(regrets, is_free)
        fallback = regrets[np.arange(n), chosen]
    else:
        # Dearer than any chain of swaps, so that every row that can have a place gets one.
        chosen, fallback = np.full(n, -1), np.full(n, (len(caps) + 1) * regrets.max() + 1)
    gains = np.where(is_free, 0.0, fallback[:, None] - regrets)
    for cap in caps:
        gains[np.outer(cap.amounts > cap.room[cap.periods], cap.actions)] = 0.0
    are_counts = all(cap.is_count for cap in caps)
    if are_counts and not any(np.ptp(cap.periods) for cap in caps):
        # A row outside an action's best `places` could swap with an unplaced row inside them, so only those matter.
        places = int(sum(cap.room[cap.periods[0]] for cap in caps))
        np.put_along_axis(gains, np.argsort(-gains, axis=0, kind="stable")[places:], 0.0, axis=0)
    rows, actions = np.nonzero(gains > 0)
    if len(rows):
        taken = _best_pairs(rows, actions, gains[rows, actions], caps, are_counts)
        chosen[rows[taken]] = actions[taken]
    if (chosen < 0).any():
        raise InfeasibleError(
            f"The capacities and quotas leave {np.count_nonzero(chosen >= 0):,} places for {n:,} rows. Leave one "
            "action free of them."
        )
    return chosen


def _best_pairs(rows: Ints, actions: Ints, gains: Floats, caps: Sequence[Cap], are_counts: bool) -> Bools:
    from scipy.optimize import linprog
    from scipy.sparse import csr_array, vstack

    from minrisk.solver.programme import least_whole

    pairs = np.arange(len(rows))
    blocks = [csr_array((np.ones(len(rows)), (np.unique(rows, return_inverse=True)[1], pairs)))]
    most = [np.ones(blocks[0].shape[0])]
    for cap in caps:
        periods, period = np.unique(cap.periods[rows], return_inverse=True)
        # The solver's tolerances are absolute, so a budget gets a unit of its own size. A power of 2 rounds nothing.
        unit = np.ones(len(periods)) if cap.is_count else np.ldexp(1.0, np.frexp(cap.room[periods])[1] - 10)
        blocks.append(csr_array((cap.amounts[rows] * cap.actions[actions] / unit[period], (period, pairs))))
        most.append(cap.room[periods] / unit)
    uses, room = vstack(blocks).tocsr(), np.concatenate(most)
    costs = -gains / gains.mean()
    shares = linprog(costs, uses, room, method="highs-ipm").x
    is_split = (np.abs(shares - shares.round()) > 1e-6).any()
    if is_split and (are_counts or len(rows) <= _MOST_PAIRS_WITH_SUMS):
        options = {"mip_rel_gap": 0.0} if are_counts else {"mip_rel_gap": 1e-6, "mip_max_nodes": 2_000}
        whole = least_whole(costs, uses, np.full(len(room), -np.inf), room, options)
        shares = shares if whole is None else whole
    taken = shares > 1 - 1e-6
    # The solver lets a bound be passed by its tolerance, and a budget may not be.
    while (over := uses @ taken > room).any():
        taken[np.where(taken & (over @ uses > 0), gains, np.inf).argmin()] = False
    return taken
