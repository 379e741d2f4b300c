"""Whether two ways of sorting the same rows have to do with each other."""

import numpy as np

from minrisk.basics.arrays import Floats, Ints


def cells_of(values: Floats, ranges: int, common: float) -> Ints:
    """The gaps are a cell, as is each value that has a `common` share or is one of few. The rest fill the `ranges`."""
    distinct, ranks, repeats = np.unique(values, return_inverse=True, return_counts=True)
    is_common = (repeats >= common * len(values)) | np.isnan(distinct) | (len(distinct) <= ranges)
    rare = np.where(is_common, 0, repeats)
    places = (np.cumsum(rare) - rare) * ranges // max(rare.sum(), 1)
    return np.where(is_common, ranges + np.cumsum(is_common), places)[ranks]


def cross_table(first: Ints, second: Ints, counts: Floats | float = 1.0) -> Floats:
    """The rows in each pair of cells."""
    table = np.zeros((first.max() + 1, second.max() + 1))
    np.add.at(table, (first, second), counts)
    return table


def independence(table: Floats) -> tuple[float, float]:
    """Pearson's test on a table of counts: its p-value, and the χ² per row beyond what chance gives."""
    from scipy.special import chdtrc

    table = table[table.any(axis=1)][:, table.any(axis=0)]
    if not (freedom := (table.shape[0] - 1) * (table.shape[1] - 1)):
        return 1.0, 0.0
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    statistic = float(((table - expected) ** 2 / expected).sum())
    return float(chdtrc(freedom, statistic)), (statistic - freedom) / float(table.sum())
