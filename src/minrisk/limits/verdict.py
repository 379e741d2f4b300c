"""The one verdict on a limit, whoever measured its rates."""

from collections.abc import Sequence
from math import isinf
from typing import Literal, NamedTuple, TypeAlias

from minrisk.limits.limit import Limit
from minrisk.stats.binomial import binomial_interval

Verdict: TypeAlias = Literal["held", "unclear", "broken"]

FALSE_ALARM = 0.05
"""The chance of calling any of a policy's limits broken when all hold exactly."""
_ROUNDING = 1e-8


class Rate(NamedTuple):
    """A measured rate, and how many independent rows would measure it as surely. An exact one has no end of them."""

    value: float
    effective_rows: float = float("inf")


def judged(
    limit: Limit, rates: Sequence[Rate], alpha: float = FALSE_ALARM, fitted_rows: float | None = None
) -> tuple[float | None, Verdict]:
    """The limit's value, from the rate in each group. One that holds is called broken with a chance of `alpha`.

    A capacity's price gives just its share to the `fitted_rows`, whose luck is sampling error too.
    """
    value = _overall(limit, [rate.value for rate in rates])
    if _is_kept(limit, value):
        return value, "held"
    if any(isinf(rate.effective_rows) for rate in rates):
        return value, "broken"
    luck = 1 / fitted_rows if fitted_rows and limit.is_capacity else 0.0
    intervals = [binomial_interval(min(rate, 1.0), 1 / (1 / rows + luck), alpha / len(rates)) for rate, rows in rates]
    return value, "unclear" if _is_kept(limit, _kindest(limit, intervals)) else "broken"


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
    return (value - limit.bound if limit.at_most else limit.bound - value) <= _ROUNDING


def _kindest(limit: Limit, intervals: list[tuple[float, float]]) -> float:
    """The value most in the limit's favour that sampling error allows."""
    highest_low, lowest_high = max(low for low, _ in intervals), min(high for _, high in intervals)
    if limit.kind == "rate":
        return highest_low if limit.at_most else lowest_high
    return _overall(limit, [min(lowest_high, highest_low), highest_low]) or 0.0
