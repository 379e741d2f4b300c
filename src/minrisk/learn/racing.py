"""Which of the models that 'auto' compares are so far behind after one fold that the others are not worth fitting."""

from collections.abc import Mapping

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.evidence.base import Training
from minrisk.learn.model_choice import BULKY, CLEAR_SHARE_GAINED, LEAST_SHARE, YARDSTICK, LogLosses, best_blend

_FEWEST_DRAWS = 30
_STANDARD_ERRORS = 2.0
_SHARE_GAINED = 0.002
_SHARES = np.array([LEAST_SHARE, 0.2, 0.35, 0.5, 0.75, 0.99])


def losers(scores: Mapping[str, Floats], training: Training, rows: Ints, may_calibrate: bool) -> dict[str, float]:
    """The models that at no share would improve an average of the others, with their log losses on these `rows`.

    They go one at a time, the worst first, so that of two alike one stays.
    """
    if np.sort(training.take(rows).independent_draws)[-2] < _FEWEST_DRAWS:
        return {}
    losses, names = LogLosses.of(scores, training, rows, may_calibrate), list(scores)
    running, dropped = np.flatnonzero(np.array(names) != YARDSTICK), {}
    for m in running[np.argsort(-losses.means[running])][:-1]:
        others = running[running != m]
        if not _may_improve(losses, m, others, CLEAR_SHARE_GAINED if names[m] == BULKY else _SHARE_GAINED, _SHARES):
            running, dropped[names[m]] = others, float(losses.means[m])
    # The yardstick counts only on its own, never as a part of an average.
    for m in np.flatnonzero(np.array(names) == YARDSTICK):
        if not _may_improve(losses, m, running, CLEAR_SHARE_GAINED, _SHARES[-1:]):
            dropped[YARDSTICK] = float(losses.means[m])
    return dropped


def _may_improve(losses: LogLosses, model: np.intp, others: Ints, needed: float, shares: Floats) -> bool:
    """Whether joining their average at some share s may save the `needed` part of its log loss.

    It saves E log(1 − s + s · ratio), where the ratio is of the likelihoods.
    """
    members, blend, loss = best_blend(losses, others, may_average=True)
    ratios = losses.likelihoods[model] / (blend @ losses.likelihoods[members])
    gains = np.log1p(shares[:, None] * (ratios - 1))
    weights = losses.weights / losses.weights.sum()
    means = gains @ weights
    variances = (gains - means[:, None]) ** 2 @ weights**2 * losses.rows_per_draw
    # The one row in which it is far better than the rest may not have come up yet.
    unseen = np.log1p(10 * shares) * losses.rows_per_draw / len(weights)
    return bool((means + _STANDARD_ERRORS * np.sqrt(variances) + unseen).max() >= needed * loss)
