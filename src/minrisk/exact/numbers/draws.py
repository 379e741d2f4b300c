"""Figures from posterior draws: means with their sampling errors, and the value of knowing one column."""

from contextlib import suppress
from itertools import pairwise

import numpy as np
from scipy import sparse
from scipy.interpolate import BSpline

from minrisk.basics.arrays import Floats
from minrisk.basics.errors import InputError
from minrisk.theory.amounts import AmountProblem, best_amounts
from minrisk.theory.loss import Loss
from minrisk.theory.predictive import sure_of

_FOLDS = 10
_KNOTS = (2, 4, 8, 16, 32, 64)


def amounts_if_known(loss: Loss, draws: dict[str, Floats]) -> Floats | None:
    """Each draw's own best amount. None if someone who knew could gain without limit."""
    first, *others = loss.unknowns
    sure = sure_of(draws[first])
    with suppress(InputError):
        return best_amounts(AmountProblem.of(loss, sure, {name: draws[name] for name in others}))
    return None


def standard_error(series: Floats) -> float:
    """Of the mean of draws that may be autocorrelated, by Geyer's initial monotone sequence."""
    count = len(series)
    spectrum = abs(np.fft.rfft(series - series.mean(), 2 * count)) ** 2
    covariances = np.fft.irfft(spectrum)[: count - count % 2] / (count - 1)
    pairs = np.minimum.accumulate(covariances[::2] + covariances[1::2]).clip(0)
    return float(np.sqrt(max(2 * pairs.sum() - covariances[0], covariances[0]) / count))


def value_of_knowing(column: Floats, regrets: Floats) -> tuple[float, float]:
    """EVPPI, and its standard error. `regrets` (draws × actions) are losses less those of the action that is best now.

    Each draw takes the action that a regression on the column, fitted without it, expects to be best. What that
    saves is counted on the draw's own losses, so a regression that fits noise gains nothing.
    """
    flat = _out_of_fold(sparse.csr_array(np.ones((len(column), 1))), regrets)
    flat_misses = least = ((regrets - flat) ** 2).sum(axis=1)
    best, levels = flat, np.unique(column)
    for count in _KNOTS:
        if len(levels) < 2 or 20 * min(count, len(levels)) > len(column):
            break
        # Knots crowd towards the tails, where a decision often turns.
        quantiles = np.quantile(column, np.sin(np.linspace(0, np.pi / 2, count)) ** 2, method="nearest")
        fitted = _out_of_fold(_hats(column, levels if len(levels) <= count else np.unique(quantiles)), regrets)
        if (misses := ((regrets - fitted) ** 2).sum(axis=1)).sum() < least.sum():
            best, least = fitted, misses
    if (flat_misses - least).mean() <= standard_error(flat_misses - least):
        return 0.0, 0.0
    savings = -regrets[np.arange(len(column)), best.argmin(axis=1)]
    return max(float(savings.mean()), 0.0), standard_error(savings)


def _hats(column: Floats, knots: Floats) -> sparse.csr_array:
    """The basis of the lines that bend at the knots."""
    return BSpline.design_matrix(column.clip(knots[0], knots[-1]), np.pad(knots, 1, "edge"), k=1)


def _out_of_fold(basis: sparse.csr_array, targets: Floats) -> Floats:
    """Least squares. Each fold is a run of draws, as neighbours in a chain are alike."""
    ends = np.linspace(0, len(targets), _FOLDS + 1).astype(int)
    folds = [(basis[start:stop], targets[start:stop]) for start, stop in pairwise(ends)]
    squares = np.array([(own.T @ own).toarray() for own, _ in folds])
    products = np.array([own.T @ values for own, values in folds])
    ridge = 1e-6 * np.eye(basis.shape[1])
    heights = np.linalg.solve(squares.sum(axis=0) - squares + ridge, products.sum(axis=0) - products)
    return np.concatenate([own @ fitted for (own, _), fitted in zip(folds, heights, strict=True)])
