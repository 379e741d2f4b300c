"""Whether two shares differ by more than chance."""

from math import copysign, erfc, log, sqrt

EXACT = 1e9
"""The rows behind a share that is known."""


def share_gap(share: float, rows: float, usual: float, usual_rows: float = EXACT) -> float:
    """By how many standard errors `share` is over `usual`: the signed root of the G-test, with Yates's correction."""
    surplus = (share - usual) * rows * usual_rows / (rows + usual_rows)
    if abs(surplus) <= 0.5:
        return 0.0
    surplus -= copysign(0.5, surplus)
    pooled = (share * rows + usual * usual_rows) / (rows + usual_rows)
    cells = [(pooled * rows, surplus), ((1 - pooled) * rows, -surplus)]
    cells += [(pooled * usual_rows, -surplus), ((1 - pooled) * usual_rows, surplus)]
    statistic = 2 * sum((mean + more) * log(1 + more / mean) for mean, more in cells if min(mean, mean + more) > 0)
    return copysign(sqrt(max(statistic, 0)), surplus)


def share_chance(share: float, rows: float, usual: float, usual_rows: float) -> float:
    """How likely chance alone is to part them so far, either way."""
    return 2 * normal_tail(abs(share_gap(share, rows, usual, usual_rows)), 1)


def normal_tail(gap: float, variance: float) -> float:
    """P(a normal error with this variance exceeds `gap`)."""
    return erfc(gap / sqrt(2 * variance)) / 2 if variance > 0 else float(gap <= 0)
