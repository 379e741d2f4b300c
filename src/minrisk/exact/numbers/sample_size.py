"""The number of observations of least risk plus cost."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from minrisk.basics.arrays import Floats


def best_size(risk_of: Callable[[int], float], costs: Floats, perfect: float, slack: float) -> int:
    """By branch and bound: risk never rises with n, nor falls below `perfect`. `costs[n]` is the cost of n.

    The total may dip more than once. Another dip is looked into only if it might be better by `slack`, as a share of
    what measuring gains.
    """
    risks = {0: risk_of(0), len(costs): perfect}
    while True:
        tried = sorted(risks)
        best = min(tried[:-1], key=lambda n: risks[n] + costs[n])
        least = risks[best] + costs[best]
        allowed = slack * np.nan_to_num(risks[0] - least, posinf=least - perfect)
        open_gaps = []
        for low, high in pairwise(tried):
            bound = risks[high] + costs[low + 1 : high].min(initial=np.inf)
            if bound < least - (0 if best in (low, high) else allowed):
                open_gaps.append((bound, low, high))
        if not open_gaps:
            return best
        _, low, high = min(open_gaps)
        last = low + 1 + np.flatnonzero(risks[high] + costs[low + 1 : high] < least)[-1]
        n = int(min(np.sqrt((low + 1) * (last + 1)), 8 * (low + 1)))
        risks[n] = risk_of(n)
