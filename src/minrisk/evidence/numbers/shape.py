"""From a row's centre and spread to its distribution, by the errors of rows with a like centre."""

from collections.abc import Callable
from itertools import pairwise
from typing import Self

import numpy as np

from minrisk.basics.arrays import Bools, Floats, Ints
from minrisk.basics.privacy import FEWEST_ROWS, blurred, pools_of_enough
from minrisk.basics.record import Matrix, Record, Vector, require
from minrisk.evidence.numbers.levels import CHANCES, EDGES, LEVELS, smooth_quantiles
from minrisk.theory.predictive import Predictive

_KNOTS = 25
_TINY = 1e-300
_MOST_BINS = 20
_POOLED_ROWS = 300
"""A bin's own errors and those of all the rows have equal say in its shape when it has so many rows."""
_WILD = 4.0
"""A value is wild beyond so many times the distance from the median to the tenth most extreme."""
_LUCK = 2.0
"""A bias is taken for chance until its square is so many times its variance."""


class Support(Record):
    """The values that the number can take."""

    low: float | None = None
    high: float | None = None
    whole: bool = False

    def model_post_init(self, _: object) -> None:
        require(self.low is None or self.high is None or self.low <= self.high, "low must not be above high")

    @classmethod
    def of(cls, values: Floats) -> Self:
        """A bound is an extreme that many rows share; or else 0, or a share's 1, if no row passes it."""
        least, most = values.min(), values.max()
        low = 0.0 if least >= 0 else None
        high = 0.0 if most <= 0 else 1.0 if least >= 0 and most <= 1 else None
        return cls(
            low=least if np.count_nonzero(values == least) >= FEWEST_ROWS else low,
            high=most if np.count_nonzero(values == most) >= FEWEST_ROWS else high,
            whole=bool((values == np.rint(values)).all()),
        )

    def impose(self, values: Floats) -> Floats:
        """In place."""
        values.clip(-np.inf if self.low is None else self.low, self.high, out=values)
        return np.rint(values, out=values) if self.whole else values


class Shape(Record):
    """A row's value at level i is middle + spread · (quantiles[i] − middle) + slope · beyond, held to the `support`.

    `middles` and `quantiles` are straight lines in the centre between `knots`, and `beyond` is how far the centre lies
    outside those. A quantile at the lower bound stays there.
    """

    support: Support
    knots: Vector
    slope: float
    middles: Vector
    """The mean of the values that are not in a mass at the lower bound."""
    quantiles: Matrix
    """`LEVELS` × knots."""
    takes_spreads: bool
    """Not if most rows are at the bound: the few levels above it cannot be stretched without moving the mean."""

    def model_post_init(self, _: object) -> None:
        require(len(self.knots) > 1 and (np.diff(self.knots) > 0).all(), "knots must increase")
        require(self.middles.shape == self.knots.shape, "middles must have one entry per knot")
        require(self.quantiles.shape == (len(LEVELS), len(self.knots)), "quantiles must cover each level and knot")
        require((np.diff(self.quantiles, axis=0) >= 0).all(), "quantiles must ascend")

    def predict(self, centres: Floats, spreads: Floats | None = None) -> Predictive:
        """A spread is relative: 1 is that of the usual row with such a centre."""
        inside = centres.clip(self.knots[0], self.knots[-1])
        place = np.interp(inside, self.knots, np.arange(len(self.knots)))
        below = np.minimum(place.astype(np.intp), len(self.knots) - 2)
        values = np.diff(self.quantiles).take(below, axis=1)
        values *= place - below
        values += self.quantiles.take(below, axis=1)
        at_bound = None if self.support.low is None else values <= self.support.low
        shift = self.slope * (centres - inside)
        if spreads is not None and self.takes_spreads:
            values *= spreads
            shift += (1 - spreads) * np.interp(inside, self.knots, self.middles)
        values += shift
        if at_bound is not None:
            np.copyto(values, self.support.low or 0.0, where=at_bound)
        # Rounding may have put two nearly equal values out of order.
        for lower, upper in pairwise(values):
            np.maximum(lower, upper, out=upper)
        return Predictive(self.support.impose(values), CHANCES[:, None])


class Errors:
    """Of centres that did not see their own row's value. Rows in a mass at the lower bound are set apart."""

    def __init__(self, centres: Floats, values: Floats, weights: Floats, support: Support) -> None:
        self._support, self._knots = support, _knots(centres, values)
        self._slope, self._mean = _calibrated(centres, values, weights, support)
        above = values != support.low
        self._has_mass = FEWEST_ROWS <= np.count_nonzero(above) <= len(values) - FEWEST_ROWS
        if self._has_mass:
            self._share_above = _chance_above(self._mean(centres) - (support.low or 0.0), above, weights)
        self.rows = np.flatnonzero(above) if self._has_mass else np.arange(len(values))
        self.takes_spreads = 2 * len(self.rows) > len(values)
        self._centres, self._weights = centres[self.rows], weights[self.rows]
        self._errors = values[self.rows] - self._middles(self._centres)[0]

    def sizes(self) -> Floats:
        """The error of each of `rows`, over the usual one at its centre: what a spread should foretell."""
        return np.abs(self._scaled(self._errors)[2])

    def shape(self, spreads: Floats | None = None) -> Shape:
        """`spreads` has one for each of `rows`."""
        spread = spreads if spreads is not None and self.takes_spreads else 1.0
        bins, scales, scaled = self._scaled(self._errors / spread)
        # A wild error says nothing of its own bin.
        tame = tamed(scaled)
        pooled, usual = smooth_quantiles(scaled, self._weights), smooth_quantiles(tame, self._weights)
        shapes = []
        for number, rows in enumerate(bins.rows):
            own = smooth_quantiles(tame[bins.of == number], self._weights[bins.of == number])
            shapes.append(pooled + rows / (rows + _POOLED_ROWS) * (own - usual))
        middles, shares = self._middles(self._knots)
        errors = np.array([np.interp(self._knots, bins.places, level) for level in np.transpose(shapes)])
        quantiles = middles + np.interp(self._knots, bins.places, scales) * errors
        if self._has_mass:
            low = self._support.low or 0.0
            excess = np.maximum(quantiles - low, float(self._support.whole))
            quantiles = low + np.column_stack(list(map(_with_zeros, excess.T, shares)))
        quantiles = np.maximum.accumulate(quantiles)
        return Shape(
            support=self._support,
            knots=self._knots,
            slope=self._slope,
            middles=middles,
            quantiles=quantiles,
            takes_spreads=self.takes_spreads,
        )

    def _middles(self, centres: Floats) -> tuple[Floats, Floats]:
        """The mean of the values above the mass, and their chance."""
        means = self._mean(centres)
        if not self._has_mass:
            return means, np.ones(len(means))
        low = self._support.low or 0.0
        shares = self._share_above(means - low)
        return low + (means - low) / shares, shares

    def _scaled(self, errors: Floats) -> tuple["_Bins", Floats, Floats]:
        sizes = np.abs(tamed(errors))
        bins = _Bins(self._centres, self._weights, _worth(sizes, self._weights))
        scales = bins.mean(sizes)
        scales = np.maximum(scales, 1e-3 * scales.max() or 1e-300)
        return bins, scales, errors / np.interp(self._centres, bins.places, scales)


def passing_bias(centres: Floats, values: Floats, weights: Floats, periods: Ints) -> Floats:
    """The part of the centres' bias, as a line, that the periods do not agree on. The next need not have it."""
    errors, apart = tamed(values - centres), centres - np.average(centres, weights=weights)
    tilt = weights @ (apart * errors) / (weights @ apart**2 or 1.0)
    bias = np.average(errors, weights=weights) + tilt * apart
    if not (total := weights @ bias**2):
        return bias
    luck = np.bincount(periods, weights * bias * (errors - bias)) / total
    return bias * (1 - _beyond_chance(1.0, luck @ luck * len(luck) / max(len(luck) - 1, 1)))


def tamed(values: Floats) -> Floats:
    """With the few that lie far beyond all the others drawn in, so that they move a tail and nothing else."""
    ascending, few = np.sort(values), min(FEWEST_ROWS, len(values) // 10)
    middle = ascending[len(values) // 2]
    down, up = middle - ascending[few], ascending[-1 - few] - middle
    reach = _WILD * max(down, up)
    return values.clip(middle - reach, middle + reach) if reach else values


class _Bins:
    """Rows with a like `x`, ten or more to a bin. Bins are narrower at the ends, where `x` is spread thin."""

    def __init__(self, x: Floats, weights: Floats, worth: float) -> None:
        count = int(np.clip(np.cbrt(worth) / 1.6, 1, _MOST_BINS))
        cuts = np.quantile(x, (1 - np.cos(np.pi * np.arange(1, count) / count)) / 2, method="lower")
        narrow = cuts.searchsorted(x)
        self.of: Ints = pools_of_enough(np.bincount(narrow))[narrow]
        self.rows, self._weights = np.bincount(self.of), weights
        self.places = self.mean(x)

    def mean(self, values: Floats) -> Floats:
        return np.bincount(self.of, self._weights * values) / np.bincount(self.of, self._weights)

    def variance_of_mean(self, values: Floats) -> Floats:
        squares = (self._weights * (values - self.mean(values)[self.of])) ** 2
        return np.bincount(self.of, squares) / np.bincount(self.of, self._weights) ** 2


def _calibrated(
    centres: Floats, values: Floats, weights: Floats, support: Support
) -> tuple[float, Callable[[Floats], Floats]]:
    """The mean value as a function of the centre, and its slope far out. Only biases beyond chance are corrected."""
    shares, errors = weights / weights.sum(), tamed(values - centres)
    middle, bias = shares @ centres, shares @ errors
    apart, tilt = centres - middle, 0.0
    if np.ptp(centres) and (variance := shares @ apart**2):
        tilt = shares @ (apart * errors) / variance
        tilt = float(_beyond_chance(tilt, np.sum((shares * apart / variance * (errors - bias - tilt * apart)) ** 2)))
    errors = errors - bias - tilt * apart
    bins = _Bins(centres, weights, _worth(errors, weights))
    bends = _beyond_chance(bins.mean(errors), bins.variance_of_mean(errors))
    # A centre at or beyond a bound does not make the bound certain.
    seen = bins.mean(values)
    low = -np.inf if support.low is None else support.low + (seen.min() - support.low) / 4
    high = np.inf if support.high is None else support.high - (support.high - seen.max()) / 4
    return 1 + tilt, lambda x: (x + bias + tilt * (x - middle) + np.interp(x, bins.places, bends)).clip(low, high)


def _chance_above(excess: Floats, is_above: Bools, weights: Floats) -> Callable[[Floats], Floats]:
    """The chance of a value above the lower bound, as a function of the mean's `excess` over that bound.

    Its odds are a power of the excess between bins, and in proportion to it below the first. The chance itself is no
    straight line: where the bound is rare, it is near 1 for all but the smallest means.
    """
    bins = _Bins(excess, weights, 2 * min(is_above.sum(), (~is_above).sum()))
    # No bin is certain to be at the bound, or above it.
    shares = (bins.rows * bins.mean(is_above.astype(float)) + 0.5 * is_above.mean()) / (bins.rows + 0.5)
    log_places, log_odds = np.log(bins.places.clip(_TINY)), np.log(shares / (1 - shares))

    def chance(wanted: Floats) -> Floats:
        logs = np.log(wanted.clip(_TINY))
        odds = np.exp(np.interp(logs, log_places, log_odds) + np.minimum(logs - log_places[0], 0))
        return (odds / (1 + odds)).clip(1e-12)

    return chance


def _beyond_chance(estimate: Floats | float, variance: Floats | float) -> Floats:
    square = np.maximum(np.square(estimate), 1e-300)
    return estimate * (1 - np.minimum(_LUCK * variance, square) / square)


def _worth(errors: Floats, weights: Floats) -> float:
    """How many normal errors would say as much of their size. Fewer, where a few large ones make up most of it."""
    sizes = np.abs(weights * errors)
    return float(np.pi / 2 / np.sum((sizes / sizes.sum()) ** 2)) if sizes.any() else 1.0


def _knots(centres: Floats, values: Floats) -> Floats:
    """Among the centres, and one far out on each side."""
    ascending = np.sort(centres)
    levels = (1 - np.cos(np.linspace(0, np.pi, _KNOTS))) / 2
    inner = np.unique(blurred(ascending, np.quantile(ascending, levels, method="lower")))
    reach = max(np.ptp(inner), tamed(values).std(), 1e-9 * np.abs(inner).max()) or 1.0
    return np.concatenate([inner[:1] - reach, inner, inner[-1:] + reach])


def _with_zeros(quantiles: Floats, share: float) -> Floats:
    """Each slice's mean, where these are the quantiles of a `share` of the rows and the others are 0."""
    totals = np.append(0.0, np.cumsum(CHANCES * quantiles))
    return share * np.diff(np.interp(1 - (1 - EDGES) / share, EDGES, totals)) / CHANCES
