"""A confidence bound on a quotient of two means, by betting against it (Waudby-Smith and Ramdas, 2024)."""

import numpy as np

from minrisk.basics.arrays import Floats

_LARGEST_STAKE = 0.9
_HALVINGS = 12


def betting_upper_bound(hits: Floats, rows: Floats, reach: float, alpha: float, near: float) -> float:
    """A rate that E[hits] / E[rows] exceeds with a chance of at most `alpha`, whatever their distribution.

    The draws are independent and in random order, and hits − rate × rows never exceeds `reach`. The stakes suit a rate
    of `near`, and whether the bound is at most `near` is settled by that one test.
    """
    excess, count = hits - near * rows, np.arange(1, len(hits) + 1)
    # Each stake may depend on the earlier draws alone.
    squares = np.cumsum(np.append(reach * max(near * (1 - near), 0.01), excess[:-1] ** 2))
    stakes = np.minimum(np.sqrt(2 * np.log(1 / alpha) * count / (len(hits) * squares)), _LARGEST_STAKE / reach)

    def is_refuted(rate: float) -> bool:
        return bool(np.cumsum(np.log1p(-stakes * (hits - rate * rows))).max(initial=0) >= np.log(1 / alpha))

    low, high = (0.0, near) if is_refuted(near) else (near, 1.0)
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        low, high = (low, middle) if is_refuted(middle) else (middle, high)
    return high
