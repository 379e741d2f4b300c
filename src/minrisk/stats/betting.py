"""A finite-sample upper bound on the mean of values between 0 and 1: Waudby-Smith and Ramdas's, by betting.

To test "the mean is at least m", bet on each value in turn that it falls below m. If the mean is m or more, the
chance that the capital ever reaches 1 / alpha is at most `alpha` (Ville's inequality), however the bets are sized.
"""

from bisect import bisect_left

import numpy as np

from minrisk.basics.arrays import Floats

_MOST_AT_STAKE = 0.9
_FIRST_GUESS = 0.1
"""At the mean and the variance. Any guess is valid, and limited rates are mostly small."""


def mean_upper_bound(values: Floats, alpha: float) -> float:
    """`values` are independent draws, in an order that does not depend on them."""
    if not len(values):
        return 1.0
    seen = np.arange(2, len(values) + 2)
    spread = (_FIRST_GUESS + np.cumsum((values - (_FIRST_GUESS + np.cumsum(values)) / seen) ** 2)) / seen
    # Each bet is sized by the spread of the values before it.
    bets = np.sqrt(-2 * np.log(alpha) / (len(values) * np.append(_FIRST_GUESS, spread[:-1])))
    low, high = 0.0, 1.0
    for _ in range(30):
        mean = (low + high) / 2
        capital = np.cumsum(np.log1p(np.minimum(bets, _MOST_AT_STAKE / (1 - mean)) * (mean - values)))
        low, high = (low, mean) if capital.max() >= -np.log(alpha) else (mean, high)
    return high


def draws_needed(limit: float, alpha: float) -> int:
    """The fewest values that can prove the limit, if every one is 0."""
    most = min(int(-3 * np.log(alpha) / limit) + 20, 10**6)
    return bisect_left(range(most), True, key=lambda count: mean_upper_bound(np.zeros(count), alpha) <= limit)
