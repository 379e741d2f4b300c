"""The one verdict on a limit, whoever measured its rates."""

from collections.abc import Sequence
from math import isinf
from typing import Literal, NamedTuple, TypeAlias

from minrisk.limits.limit import Limit
from minrisk.stats.binomial import binomial_interval

Verdict: TypeAlias = Literal["held", "unclear", "broken", "unknown"]

FALSE_ALARM = 0.05
"""The chance of calling any of a policy's limits broken when all hold exactly."""
_ROUNDING = 1e-8
_FEWEST_ROWS = 10


class Rate(NamedTuple):
    """A measured rate, and how many independent rows would measure it as surely. An exact one has no end of them."""

    value: float
    effective_rows: float = float("inf")
    unsure: float = 0.0
    """How much higher it could be, whatever the labels that some rows lack."""
    unit: float = 1.0
    """A mean of amounts varies as if each were either 0 or this much, which is their mean square over their mean."""

    def interval(self, tail: float, luck: float) -> tuple[float, float]:
        low, high = binomial_interval(min(self.value / self.unit, 1.0), 1 / (1 / self.effective_rows + luck), tail)
        return low * self.unit, high * self.unit


def judged(
    limit: Limit, rates: Sequence[Rate], alpha: float = FALSE_ALARM, fitted_rows: float | None = None
) -> tuple[float | None, Verdict]:
    """The limit's value, from the rate in each group. One that holds is called broken with a chance of `alpha`.

    A capacity's price gives just its share to the `fitted_rows`, whose luck is sampling error too.
    """
    if any(rate.unsure for rate in rates):
        return _whatever_the_labels(limit, rates, alpha)
    value, rows = _overall(limit, [rate.value for rate in rates]), [rate.effective_rows for rate in rates]
    # A rule that gives no row the condition's action keeps the limit; a class without rows shows nothing.
    is_shown = max(rows) > _FEWEST_ROWS - _ROUNDING if rates else limit.condition_moves
    if _is_kept(limit, value):
        return value, "held" if is_shown or (rates and _could_fail(limit, max(rows), alpha)) else "unknown"
    if isinf(max(rows)):
        return value, "broken"
    luck = 1 / fitted_rows if fitted_rows and limit.is_capacity else 0.0
    if not _is_kept(limit, _kindest(limit, [one.interval(alpha / len(rates), luck) for one in rates])):
        return value, "broken"
    return value, "unclear" if is_shown else "unknown"


def _could_fail(limit: Limit, rows: float, alpha: float) -> bool:
    """Whether so few rows would have shown a rate to be broken, had every one gone the wrong way."""
    return limit.kind == "rate" and (limit.bound if limit.at_most else 1 - limit.bound) ** rows < alpha


def _whatever_the_labels(limit: Limit, rates: Sequence[Rate], alpha: float) -> tuple[float | None, Verdict]:
    """It held if it did with the worst labels, and is broken if it is with the best."""
    if limit.kind != "rate":
        return None, "unknown"
    lowest, highest = ([Rate(one.value + end * one.unsure, one.effective_rows) for one in rates] for end in (0, 1))
    best, worst = (judged(limit, some, alpha) for some in ((lowest, highest) if limit.at_most else (highest, lowest)))
    if worst[1] == "held":
        return worst
    return best if best[1] == "broken" else (None, "unknown")


def _overall(limit: Limit, rates: Sequence[float]) -> float | None:
    """From the rates of the groups in which some row meets the condition."""
    if not rates:
        return None
    if limit.kind == "difference":
        return max(rates) - min(rates)
    if limit.kind == "ratio":
        return min(rates) / max(rates) if max(rates) else 1.0
    return max(rates) if limit.at_most else min(rates)


def _is_kept(limit: Limit, value: float | None) -> bool:
    if value is None:
        return True
    return (value - limit.bound if limit.at_most else limit.bound - value) <= _ROUNDING * max(limit.bound, 1)


def _kindest(limit: Limit, intervals: list[tuple[float, float]]) -> float:
    """The value most in the limit's favour that sampling error allows."""
    highest_low, lowest_high = max(low for low, _ in intervals), min(high for _, high in intervals)
    if limit.kind in ("rate", "mean"):
        return highest_low if limit.at_most else lowest_high
    return _overall(limit, [min(lowest_high, highest_low), highest_low]) or 0.0
