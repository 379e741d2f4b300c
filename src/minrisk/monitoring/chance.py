"""How likely chance alone is to part two samples so far. The rows fitted on are a sample too."""

from dataclasses import dataclass

import numpy as np

from minrisk.basics.arrays import Floats
from minrisk.decision.reference import CategoryColumn, NumberColumn
from minrisk.stats.shares import normal_tail, share_chance

_FEWEST_EXPECTED = 5


@dataclass(frozen=True)
class Move:
    """How a column differs from its reference. `level` and `spread` are in standard errors."""

    chance: float
    missing_chance: float
    level: float
    spread: float
    size: float
    """A chi-squared on about one degree of freedom, for weighing one explanation against another."""


def column_move(
    column: NumberColumn | CategoryColumn,
    bins: np.ndarray,
    weights: Floats,
    sampled: float,
    group_size: float = 1.0,
    swing: float = 0.0,
) -> Move:
    """Tests of the missing share and of all the bins; and, for numbers, sharper ones of the level and the spread.

    Only the part of the move that goes beyond the `swing` of the fitted periods is tested.
    """
    mass = np.bincount(bins + 1, weights, len(column.shares) + 1) / weights.sum()
    if swing:
        fitted = np.append(column.missing, column.shares)
        distance = float((mass - fitted) ** 2 @ (1 / np.maximum(fitted, 1 / sampled))) ** 0.5
        mass += (fitted - mass) * swing / max(distance, swing)
    rows, missing = weights.sum() ** 2 / (weights @ weights) / group_size, float(mass[0] / mass.sum())
    chances, level, spread, size = [share_chance(missing, rows, column.missing, sampled)], 0.0, 0.0, 0.0
    rows, sampled = rows * (1 - missing), sampled * (1 - column.missing)
    if min(rows, sampled) >= 2 * _FEWEST_EXPECTED:
        now, usual = mass[1:] / mass[1:].sum(), column.shares / column.shares.sum()
        pooled, variance = (now * rows + usual * sampled) / (rows + sampled), 1 / rows + 1 / sampled
        chance, size = _pearson(now - usual, pooled, variance, min(rows, sampled))
        chances.append(chance)
        if isinstance(column, NumberColumn):
            ranks = np.cumsum(pooled) - pooled / 2 - 0.5
            level, spread = (_contrast(scores, now - usual, pooled, variance) for scores in (ranks, ranks**2))
            chances += [2 * normal_tail(abs(level), 1), 2 * normal_tail(abs(spread), 1)]
            size = level**2
    return Move(min(chances) * len(chances), chances[0], level, spread, size)


def _pearson(gaps: Floats, pooled: Floats, variance: float, rows: float) -> tuple[float, float]:
    """The chance, and the statistic less all but one of its degrees of freedom. Small bins count as one."""
    from scipy.special import chdtrc

    small = pooled * rows < _FEWEST_EXPECTED
    gaps, pooled = (np.append(values[~small], values[small].sum()) for values in (gaps, pooled))
    pooled = np.maximum(pooled, _FEWEST_EXPECTED / rows)
    freedom = max(int((~small).sum() + small.any()) - 1, 1)
    statistic = float(gaps**2 @ (1 / pooled)) / variance
    return float(chdtrc(freedom, statistic)), statistic - freedom + 1


def _contrast(scores: Floats, gaps: Floats, pooled: Floats, variance: float) -> float:
    """The change in the mean of the bins' `scores`, in standard errors."""
    spread = float(pooled @ (scores - pooled @ scores) ** 2)
    # Where nearly all the rows share one bin, the mean is far from normal.
    is_normal = (1 - pooled.max()) / variance >= 2 * _FEWEST_EXPECTED
    return float(scores @ gaps) / (spread * variance) ** 0.5 if spread > 1e-12 and is_normal else 0.0


def moved_share(column: NumberColumn | CategoryColumn, bins: np.ndarray) -> float:
    """The share of the rows that would have to change bins, to be spread as the reference is."""
    now = np.bincount(bins + 1, minlength=len(column.shares) + 1) / len(bins)
    return float(abs(now - np.append(column.missing, column.shares)).sum()) / 2
