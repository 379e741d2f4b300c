"""The trees of least total cost, for costs by row and action. It knows nothing of classes, or of what a condition says.

All trees of two levels are weighed at once, from the sums over each pair of conditions. Deeper trees start from the
few conditions that did best there, so that a split which pays only at the next level is still found.
"""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple, TypeAlias

import numpy as np

from minrisk.basics.arrays import Bools, Floats, Ints
from minrisk.basics.privacy import FEWEST_ROWS

Branching: TypeAlias = "tuple[int, Branching, Branching] | None"
"""A condition, the tree for the rows that meet it, and the tree for the others. None is a leaf."""

_MOST_PAIRED = 64
_NEGLIGIBLE = 1e-9


class _Found(NamedTuple):
    cost: float
    shape: Branching


def best_trees(
    meets: Bools, columns: Ints, costs: Floats, leaves: int, beams: Sequence[int], toll: float = 0.0
) -> list[Branching]:
    """The best tree of at most 1, 2, … `leaves` leaves. Each leaf has ten rows or more, and takes its cheapest action.

    `meets` is rows × conditions, and `columns` says which column each condition reads. `beams` says how many conditions
    to follow at each level; two more levels come below those. A beam as wide as the conditions makes the search exact.
    Each leaf must gain `toll`, as a share of the regret of a tree of one leaf.
    """
    regrets = costs - costs.min(axis=1, keepdims=True)
    # A tree of a few leaves uses only a few actions: those that are often the best, or are never far from it.
    often_best = np.argsort(-np.bincount(regrets.argmin(axis=1)), kind="stable")[: leaves + 2]
    regrets = regrets[:, np.union1d(often_best, np.argsort(regrets.sum(axis=0))[:3])]
    # No good tree pays more for one row than a single leaf pays for all.
    scale = regrets.sum(axis=0).min() or 1.0
    tallies = np.vstack([np.ones(len(costs)), np.minimum(regrets.T, 2 * scale) / scale])
    found = _search(meets, columns, tallies, leaves, beams)
    charged = {size: one.cost + size * (toll + _NEGLIGIBLE) for size, one in found.items()}
    best = (min((size for size in found if size <= most), key=charged.__getitem__) for most in range(1, leaves + 1))
    return [found[size].shape for size in best]


def _search(meets: Bools, columns: Ints, tallies: Floats, leaves: int, beams: Sequence[int]) -> dict[int, _Found]:
    """By number of leaves. `tallies` has a line of ones, to count the rows, and then each action's costs."""
    total = tallies.sum(axis=1)
    found = {1: _Found(total[1:].min(), None)}
    if leaves < 2 or found[1].cost < _NEGLIGIBLE or not len(kept := _promising(meets, columns, tallies)):
        return found

    def offer(size: int, cost: float, shape: Branching) -> None:
        if size <= leaves and cost < (found[size].cost - _NEGLIGIBLE if size in found else np.inf):
            found[size] = _Found(cost, shape)

    inside = meets[:, kept].astype(float)
    both = np.stack([(inside.T * line) @ inside for line in tallies])
    one = np.einsum("tff->tf", both)
    yes, no = _side(one, both), _side(total[:, None] - one, one[:, None] - both)
    promise = np.full(len(kept), np.inf)
    for (left, (left_cost, left_split)), (right, (right_cost, right_split)) in product(yes.items(), no.items()):
        cost = left_cost + right_cost
        at = cost.argmin()
        below = [None if split is None else (int(kept[split[at]]), None, None) for split in (left_split, right_split)]
        offer(left + right, cost[at], (int(kept[at]), below[0], below[1]))
        promise = np.minimum(promise, cost)
    if not beams or leaves < 4:
        return found
    # Neighbouring cuts of one column lead to much the same trees, so each column's best comes first.
    for first in kept[np.lexsort((promise, _rank_in_column(promise, columns[kept])))[: beams[0]]]:
        sides = meets[:, first], ~meets[:, first]
        lefts, rights = (_search(meets[side], columns, tallies[:, side], leaves - 1, beams[1:]) for side in sides)
        for (left, a), (right, b) in product(lefts.items(), rights.items()):
            offer(left + right, a.cost + b.cost, (int(first), a.shape, b.shape))
    return found


def _side(whole: Floats, meeting: Floats) -> dict[int, tuple[Floats, Ints | None]]:
    """One side of each condition, as one leaf and as two: the cost, and the second condition."""
    split = _leaf_cost(meeting) + _leaf_cost(whole[:, :, None] - meeting)
    return {1: (_leaf_cost(whole), None), 2: (split.min(axis=1), split.argmin(axis=1))}


def _leaf_cost(sums: Floats) -> Floats:
    return np.where(sums[0] >= FEWEST_ROWS, sums[1:].min(axis=0), np.inf)


def _promising(meets: Bools, columns: Ints, tallies: Floats) -> Ints:
    """The conditions with enough rows on each side. Of too many, those whose sides' costs differ most."""
    sums, total = tallies.astype(np.float32) @ meets.astype(np.float32), tallies.sum(axis=1, keepdims=True)
    usable = np.flatnonzero(np.minimum(sums[0], total[0] - sums[0]) >= FEWEST_ROWS)
    if len(usable) <= _MOST_PAIRED:
        return usable
    share = sums[0, usable] / total[0]
    contrast = (sums[1:, usable] - share * total[1:]).var(axis=0) / (share * (1 - share))
    worth = contrast / (1 + _rank_in_column(-contrast, columns[usable])) ** 2
    return np.sort(usable[np.argsort(-worth, kind="stable")[:_MOST_PAIRED]])


def _rank_in_column(values: Floats, columns: Ints) -> Ints:
    """0 for the least value of each column. `columns` ascend."""
    return np.argsort(np.lexsort((values, columns))) - np.searchsorted(columns, columns)
