"""Exact binomial tails: how many errors on n rows still prove a limit."""

from bisect import bisect_right
from math import ceil, log, log1p


def allowed_errors(rows: int, limit: float, doubt: float) -> int:
    """The most errors e with P(Binomial(rows, limit) ≤ e) ≤ doubt; −1 if even none would prove nothing.

    `rows − e` is the rank of the order statistic of Tong, Feng and Li (2018).
    """
    from scipy.special import betaincc

    return bisect_right(range(rows), doubt, key=lambda errors: betaincc(errors + 1, rows - errors, limit)) - 1


def upper_bound(errors: float, rows: float, doubt: float) -> float:
    """Clopper and Pearson's: the rate at which P(Binomial(rows, rate) ≤ errors) = doubt."""
    from scipy.special import betainccinv

    return float(betainccinv(errors + 1, rows - errors, doubt)) if rows - errors > 1e-9 else 1.0


def lower_bound(errors: float, rows: float, doubt: float) -> float:
    """The rate at which P(Binomial(rows, rate) ≥ errors) = doubt."""
    from scipy.special import betaincinv

    return float(betaincinv(errors, rows - errors + 1, doubt)) if errors > 1e-9 else 0.0


def rows_needed(limit: float, doubt: float) -> int:
    """The least n with (1 − limit)^n ≤ doubt."""
    return ceil(log(doubt) / log1p(-limit))
