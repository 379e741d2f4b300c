"""A column as it would be had it not moved: spread like its reference, with as few rows changed as may be."""

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.decision.reference import CategoryColumn, NumberColumn


def restored(column: NumberColumn | CategoryColumn, values: np.ndarray, bins: Ints) -> np.ndarray:
    random = np.random.default_rng(0)
    if isinstance(column, CategoryColumn):
        return _categories(column, values, bins, random)
    return _numbers(column, values, random)


def _categories(column: CategoryColumn, values: np.ndarray, bins: Ints, random: np.random.Generator) -> np.ndarray:
    """Rows leave the bins that have too many for those that have too few."""
    usual = np.append(column.missing, column.shares)
    now = np.bincount(bins + 1, minlength=len(usual)) / len(bins)
    leaves = random.random(len(bins)) * now[bins + 1] > usual[bins + 1]
    if not (lack := np.maximum(usual - now, 0)).any():
        return values
    rare, values = values[bins == len(column.categories)], values.astype(object)
    places = random.choice(len(usual), int(leaves.sum()), p=lack / lack.sum())
    arrivals = np.array([None, *column.categories, None], dtype=object)[places]
    if len(rare):
        arrivals = np.where(places == len(usual) - 1, random.choice(rare, len(places)), arrivals)
    values[leaves] = arrivals
    return values


def _numbers(column: NumberColumn, values: Floats, random: np.random.Generator) -> Floats:
    """Each value keeps its rank. Gaps are filled at random ranks, or made, until they are as common as they were."""
    is_gap = np.isnan(values)
    present, gaps = random.permutation(np.flatnonzero(~is_gap)), random.permutation(np.flatnonzero(is_gap))
    present = present[np.argsort(values[present], kind="stable")]
    surplus = len(gaps) - round(column.missing * len(values))
    filled, ranks = gaps[: max(surplus, 0)], (np.arange(len(present)) + 0.5) / max(len(present), 1)
    result, ascending = values.copy(), values[present].clip(-1e300, 1e300)
    result[np.append(present, filled)] = _quantiles(column, ascending, np.append(ranks, random.random(len(filled))))
    result[random.permutation(present)[: max(-surplus, 0)]] = np.nan
    return result


def _quantiles(column: NumberColumn, ascending: Floats, ranks: Floats) -> Floats:
    """The reference gives them only at its edges. Between those, the shape is borrowed from today's values."""
    edges, below = column.edges, np.append(0, np.cumsum(column.shares)) / column.shares.sum()
    usual = ascending[(column.fences[0] <= ascending) & (ascending <= column.fences[1])]
    # In another unit, even a column of few values has none to give back.
    is_remade = 2 * len(usual) < len(ascending) or len(np.unique(ascending)) > max(len(ascending) / 2, len(edges))
    if len(edges) > 1 and is_remade:
        knots, values = _at(ascending, below[1:-1]), _at(ascending, ranks)
        if (np.diff(knots) > 0).all():
            beyond = (values - values.clip(knots[0], knots[-1])) * np.ptp(edges) / np.ptp(knots)
            # No further than values are known to go: a probability must stay one.
            return (np.interp(values, knots, edges) + beyond).clip(
                min(ascending[0], edges[0]), max(ascending[-1], edges[-1])
            )
    # Counts and codes must stay values that occur, so each rank takes one of today's from its bin.
    bins = np.minimum(np.searchsorted(below, ranks, side="right") - 1, len(edges))
    starts = np.concatenate([[0], np.searchsorted(usual, edges, side="right"), [len(usual)]])
    sizes, within = np.diff(starts)[bins], (ranks - below[bins]) / np.maximum(np.diff(below)[bins], 1e-12)
    donors = starts[bins] + np.minimum(within * sizes, sizes - 1).astype(np.intp)
    top = np.mean([edges[-1] if len(edges) else column.fences[0], column.fences[1]])
    return np.where(sizes > 0, np.append(usual, 0)[donors], np.append(edges, top)[bins])


def _at(ascending: Floats, ranks: Floats) -> Floats:
    return np.interp(ranks * len(ascending) - 0.5, np.arange(len(ascending)), ascending)
