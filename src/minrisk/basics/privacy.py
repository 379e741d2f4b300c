"""How many rows a stored figure must stand for, so that a policy file or a report gives no row away."""

import numpy as np

from minrisk.basics.arrays import Floats, Ints

FEWEST_ROWS = 10
EXERCISE_ROWS = 30
"""A smaller table is a worked example. A named model may then describe a class of `FEWEST_IN_AN_EXERCISE` rows."""
FEWEST_IN_AN_EXERCISE = 3
"""The mean and variance of two values would give both away."""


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


def means_of_ten(ascending: Floats, firsts: Ints) -> Floats:
    """Of the rows from each of `firsts` on. Unlike a quantile, such a mean is no row's value, unless ten share it."""
    tens = ascending[firsts[:, None] + np.arange(min(FEWEST_ROWS, len(ascending)))]
    return tens[:, 0] + (tens - tens[:, :1]).mean(axis=1)


def blurred(ascending: Floats, values: Floats) -> Floats:
    """Some of the `ascending` values, each replaced by the mean of the ten rows around it."""
    middles = (ascending.searchsorted(values, "left") + ascending.searchsorted(values, "right")) // 2
    return means_of_ten(ascending, (middles - FEWEST_ROWS // 2).clip(0, max(len(ascending) - FEWEST_ROWS, 0)))
