"""Whether two ways of sorting the same rows have to do with each other."""

import numpy as np

from minrisk.basics.arrays import Floats


def independence(table: Floats) -> tuple[float, float]:
    """Pearson's test on a table of counts: its p-value, and the χ² per row beyond what chance gives."""
    from scipy.special import chdtrc

    table = table[table.any(axis=1)][:, table.any(axis=0)]
    if not (freedom := (table.shape[0] - 1) * (table.shape[1] - 1)):
        return 1.0, 0.0
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    statistic = float(((table - expected) ** 2 / expected).sum())
    return float(chdtrc(freedom, statistic)), (statistic - freedom) / float(table.sum())
