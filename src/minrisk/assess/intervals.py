"""How sure the figures are: 95% intervals."""

from dataclasses import dataclass

import numpy as np

from minrisk.assess.class_totals import MASS, MOST_PROBABLE, PAID, PROMISED, SINGLE, ClassTotals
from minrisk.basics.arrays import Floats
from minrisk.solver.guarantee.binomial import lower_bound, upper_bound
from minrisk.summary.record import Interval
from minrisk.theory.prior import worst_prior

TAIL = 0.025
_REPLICATES = 1_999


def binomial_interval(rate: float, rows: float, tail: float = TAIL) -> Interval:
    """Clopper and Pearson's, with `tail` beyond each end."""
    return lower_bound(rate * rows, rows, tail), upper_bound(rate * rows, rows, tail)


@dataclass(frozen=True, eq=False)
class Weighting:
    """How classes are averaged. With `is_known`, by `prior` itself; else each replicate has its own shares."""

    prior: Floats
    is_known: bool


class Bootstrap:
    """Rubin's Bayesian bootstrap, paired across rules.

    A plain bootstrap cannot imagine a mistake that it has not seen, and gives [0, 0] for no mistakes on 20 rows. So
    each end adds half a row of the outcome that would move it most, as Jeffreys' interval does for a proportion.
    """

    def __init__(self, totals: ClassTotals, weighting: Weighting, baseline: int, seed: int) -> None:
        rng, seen = np.random.default_rng(seed), totals.mass > 0
        filled = totals.buckets[:, totals.buckets[MASS].any(axis=1)][:, :, seen]
        self._losses, self._met = totals.mean_loss()[:, seen], totals.met
        single = filled[SINGLE + baseline] if totals.fixed_loss is None else filled[MASS] * self._losses[baseline]
        draws = rng.standard_exponential((_REPLICATES, filled.shape[1]))
        self._totals = np.split(draws @ np.hstack([*filled[:SINGLE], single]), SINGLE + 1, axis=1)
        self._extra = rng.standard_gamma(0.5, _REPLICATES)
        self._row_weight = totals.squared_weight[seen] / totals.mass[seen]
        self._prior, self._is_known, self._baseline = weighting.prior[seen], weighting.is_known, baseline
        self._mass, self._class_risk = totals.mass[seen], totals.class_mean(PAID)[seen]
        self._taken = self._losses[totals.met.any(axis=1)]

    def risk(self) -> Interval:
        return self._interval(self._totals[PAID], self._taken)

    def baseline_saving(self) -> Interval:
        return self._interval(self._totals[SINGLE] - self._totals[PAID], self._losses[self._baseline] - self._taken)

    def most_probable_saving(self, class_action: np.ndarray) -> Interval:
        own, probable = np.nonzero(self._met)
        outcomes = self._losses[class_action[probable]] - self._losses[own]
        return self._interval(self._totals[MOST_PROBABLE] - self._totals[PAID], outcomes)

    def worst_case(self, low: Floats, high: Floats) -> Interval:
        """The largest of several noisy risks is biased upwards, so the lower end rests on bounds that hold together."""
        paid, mass = self._totals[PAID], self._totals[MASS]
        floors = np.minimum(np.quantile(paid / mass, TAIL / len(low), axis=0), self._class_risk)
        extra = np.outer(self._extra, self._row_weight)
        risks = (paid + extra * self._taken.max(axis=0)) / (mass + extra)
        worst = (worst_prior(risks, low, high) * risks).sum(axis=1)
        return float(worst_prior(floors, low, high) @ floors), float(np.quantile(worst, 1 - TAIL))

    def surprise_variance(self) -> float:
        """The variance of the risk delivered less the risk promised."""
        surprise = self._totals[PAID] - self._totals[PROMISED]
        return float(self._average(surprise, self._totals[MASS]).var())

    def _interval(self, totals: Floats, outcomes: Floats) -> Interval:
        """`outcomes` holds the values that a row of each class could have had, one class to a column."""
        means = totals.mean(axis=0) / self._mass
        centre, leverage = means if self._is_known else self._prior @ means, self._prior * self._row_weight / self._mass
        ends = []
        for sign, extremes in ((-1, outcomes.min(axis=0)), (1, outcomes.max(axis=0))):
            pull = sign * (extremes - centre) * leverage
            extra = np.outer(self._extra, self._row_weight * (np.arange(len(pull)) == pull.argmax()))
            replicates = self._average(totals + extra * extremes, self._totals[MASS] + extra)
            ends.append(float(np.quantile(replicates, 0.5 + sign * (0.5 - TAIL))))
        return min(ends), max(ends)

    def _average(self, totals: Floats, mass: Floats) -> Floats:
        if self._is_known:
            return (totals / mass) @ self._prior
        return (totals @ (self._prior / self._mass)) / (mass @ (self._prior / self._mass))
