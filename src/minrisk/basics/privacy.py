"""How many rows a stored figure must stand for, so that a policy file or a report gives no row away."""

import numpy as np

from minrisk.basics.arrays import Ints

FEWEST_ROWS = 10


def pools_of_enough(rows: Ints) -> Ints:
    """For bins in order that hold so many `rows`, each one's pool: neighbours join until they hold `FEWEST_ROWS`."""
    pools, full, held = [], 0, 0
    for count in rows.tolist():
        pools.append(full)
        held += count
        if held >= FEWEST_ROWS:
            full, held = full + 1, 0
    # What is left over joins the last full pool.
    return np.minimum(np.array(pools, dtype=np.intp), max(full - 1, 0))
