"""Exact binomial tails: how many errors on n rows still prove a limit."""

from bisect import bisect_right
from math import ceil, log, log1p


def allowed_errors(rows: int, limit: float, alpha: float) -> int:
    """The most errors e with P(Binomial(rows, limit) ≤ e) ≤ alpha; −1 if even none would prove nothing.

    `rows − e` is the rank of the order statistic of Tong, Feng and Li (2018).
    """
    from scipy.special import betaincc

    return bisect_right(range(rows), alpha, key=lambda errors: betaincc(errors + 1, rows - errors, limit)) - 1


def upper_bound(errors: float, rows: float, alpha: float) -> float:
    """Clopper and Pearson's: the rate at which P(Binomial(rows, rate) ≤ errors) = alpha."""
    from scipy.special import betainccinv

    return float(betainccinv(errors + 1, rows - errors, alpha)) if rows - errors > 1e-9 else 1.0


def lower_bound(errors: float, rows: float, alpha: float) -> float:
    """The rate at which P(Binomial(rows, rate) ≥ errors) = alpha."""
    from scipy.special import betaincinv

    return float(betaincinv(errors, rows - errors + 1, alpha)) if errors > 1e-9 else 0.0


def binomial_interval(rate: float, rows: float, tail: float = 0.025) -> tuple[float, float]:
    """Clopper and Pearson's, with `tail` beyond each end."""
    return lower_bound(rate * rows, rows, tail), upper_bound(rate * rows, rows, tail)


def rows_needed(limit: float, alpha: float) -> int:
    """The least n with (1 − limit)^n ≤ alpha."""
    return ceil(log(alpha) / log1p(-limit))
