"""Putting each fold's decision function on the final model's scale, so that one calibration suits them all.

A decision function has no unit, and two fits of one model may differ by any factor. They are compared on rows that
both were trained on, where neither has the advantage, and the comparison reads no label.
"""

from math import ceil

import numpy as np

from minrisk.basics.arrays import Bools, Floats, Ints

_MOST_ROWS = 2_000


def gauge_rows(training_rows: Ints) -> Ints:
    """The rows on which a fold's model is compared with the final one."""
    return training_rows[:: ceil(len(training_rows) / _MOST_ROWS)]


def runs_backwards(scores: Floats, is_second: Bools, weights: Floats | None) -> bool:
    """Whether the scores of a model's own training rows are lower for the second class, for which they speak."""
    return bool(np.isfinite(scores).all() and np.cov(scores, is_second, aweights=weights, ddof=0)[0, 1] < 0)


def rescaled(values: Floats, fold: Floats, final: Floats, weights: Floats | None) -> Floats:
    """`values` under the line, one for each column, that gives `fold` the mean, spread and direction of `final`."""
    values = values.copy()
    for column, (own, wanted) in enumerate(zip(fold.T, final.T, strict=True)):
        # A class that the fold never saw is at −∞, and stays there.
        if not np.isfinite([own, wanted]).all() or not np.ptp(own):
            continue
        (own_variance, covariance), (_, wanted_variance) = np.cov(own, wanted, aweights=weights, ddof=0)
        slope = np.copysign(np.sqrt(wanted_variance / own_variance), covariance)
        centred = values[:, column] - np.average(own, weights=weights)
        values[:, column] = np.average(wanted, weights=weights) + slope * centred
    return values
