"""Binomial tails: how many errors on n rows still prove a limit."""

from bisect import bisect_right
from math import ceil, log, log1p

import numpy as np

from minrisk.basics.arrays import Floats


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


def clustered_upper_bound(errors: Floats, rows: Floats, alpha: float) -> float:
    """A large-sample upper bound on Σ errors / Σ rows over new clusters, from those of some independent ones.

    Clopper and Pearson's bound is a quantile of the beta distribution that one more row, an error, would give. Here
    one more cluster is all errors, and the beta has the variance of a ratio over clusters. That cluster is as large
    as the ones that sway the rate, so a few large ones prove little. With one row to a cluster, the two bounds agree.
    """
    from scipy.special import betainccinv

    if rows.sum() - errors.sum() < 1e-9:
        return 1.0
    extra = (rows**3).sum() / (rows**2).sum()
    errors, rows = np.append(errors, extra), np.append(rows, extra)
    rate = errors.sum() / rows.sum()
    variance = ((errors - rate * rows) ** 2).sum() / rows.sum() ** 2
    effective_rows = min(rate * (1 - rate) / variance, rows.sum())
    return float(betainccinv(rate * effective_rows, (1 - rate) * effective_rows, alpha))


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


def normal_upper_bound(hits: Floats, rows: Floats, alpha: float) -> float:
    """The same from clusters' sums of scores, which are no counts: Student's bound, and never below the binomial's."""
    from scipy.special import stdtrit

    clusters = np.count_nonzero(rows)
    if clusters < 2 or rows.sum() <= 0:
        return 1.0
    rate = float(hits.sum() / rows.sum())
    error = np.sqrt(((hits - rate * rows) ** 2).sum() * clusters / (clusters - 1)) / rows.sum()
    as_counts = upper_bound(np.clip(rate, 0, 1) * rows.sum(), rows.sum(), alpha)
    return float(min(max(rate + stdtrit(clusters - 1, 1 - alpha) * error, as_counts), 1.0))
