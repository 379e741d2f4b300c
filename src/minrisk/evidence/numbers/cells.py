"""Adaptive quadrature over one number, continuous or whole, for many rows at once."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, TypeAlias

import numpy as np
from scipy.interpolate import BarycentricInterpolator
from scipy.optimize.elementwise import find_root

from minrisk.basics.arrays import Bools, Floats, Ints

Integrand: TypeAlias = Callable[[Ints, Floats], Floats]
"""Of each point's row, and the points. The two broadcast together."""

# Gauss-Legendre nodes never come near a cell's ends, so the ends join them, without weight, to show what they miss.
_INNER, _INNER_WEIGHTS = np.polynomial.legendre.leggauss(8)
_NODES, _WEIGHTS = np.r_[0, (_INNER + 1) / 2, 1], np.r_[0, _INNER_WEIGHTS / 2, 0]
_TO_ENDS = BarycentricInterpolator(_INNER, np.eye(8))([-1, 1]).T
_SIZE = len(_NODES)
_MOST_ROUNDS, _MOST_CELLS = 120, 4000
_STEEP, _FAR = 20, 70
"""In nats: the most that a cell's density may span, unless it is this far below the row's peak."""
_UNDERFLOW, _NO_PEAK = 750, -1e300
FINEST = 1e-30
"""No narrower cell is split."""
NEGLIGIBLE = 1e-15
"""A formula may have no value at points with so little chance, as log(t) has none where t ~ N(100, 100) is below 0."""


@dataclass(frozen=True, eq=False)
class Quadrature:
    """Each row's distribution, as intervals from `low` to `high` with ten points in each. Arrays have a line a cell.

    `integrand` gives a stack: the log of the density, up to a constant per row, and then each thing to be averaged.
    """

    integrand: Integrand
    is_discrete: bool
    """Then a cell holds `low`, `low + 1`, …, `high`."""
    row: Ints
    low: Floats
    high: Floats
    points: Floats
    widths: Floats
    """The weight of each point, before its density."""
    found: Floats
    """What `integrand` gave at the points."""

    @classmethod
    def of(cls, integrand: Integrand, is_discrete: bool, row: Ints, low: Floats, high: Floats) -> Self:
        start, stop = low[:, None], high[:, None]
        span = stop - start
        if is_discrete:
            is_listed, steps = span < _SIZE, np.arange(_SIZE)
            points = start + np.where(is_listed, steps, np.round((span + 1) * _NODES - 0.5)).clip(0, span)
            widths = np.where(is_listed, steps <= span, (span + 1) * _WEIGHTS)
        else:
            # The ends are read from just inside, as a density or a loss may jump there.
            inset = np.minimum(1e-13 * span + 16 * np.spacing(np.maximum(abs(start), abs(stop))), span / 100)
            points, widths = (start + span * _NODES).clip(start + inset, stop - inset), span * _WEIGHTS
        return cls(integrand, is_discrete, row, low, high, points, widths, integrand(row[:, None], points))

    @classmethod
    def between(cls, edges: Floats, integrand: Integrand, is_discrete: bool) -> Self:
        """For one row."""
        low, high = (edges, np.append(edges[1:] - 1, edges[-1])) if is_discrete else (edges[:-1], edges[1:])
        return cls.of(integrand, is_discrete, np.zeros(len(low), dtype=np.intp), low, high)

    def averaging(self, *functions: Integrand) -> Self:
        """The same distribution, with these as the things to be averaged."""

        def stacked(logs: Floats, row: Ints, points: Floats) -> Floats:
            return np.array(np.broadcast_arrays(logs, *(function(row, points) for function in functions)))

        found = stacked(self.found[0], self.row[:, None], self.points)
        return replace(self, integrand=lambda row, at: stacked(self.integrand(row, at)[0], row, at), found=found)

    def cut(self, function: Integrand, near: float = 0.0) -> Self:
        """With an edge wherever `function` changes sign within a cell, unless it is `near` 0 at an edge already."""
        values = function(self.row[:, None], self.points[:, [0, -1]]) + np.zeros((len(self.row), 2))
        signs = np.where(abs(values) < near, np.nan, np.sign(values))
        if self.is_discrete:
            crossed = (abs(signs[:, 0] - signs[:, 1]) > 0) & self._can_split
            return self._parted(crossed).cut(function, near) if crossed.any() else self
        if not (crossed := signs[:, 0] * signs[:, 1] < 0).any():
            return self
        ends = self.points[crossed, 0], self.points[crossed, -1]
        precision = {"xatol": FINEST, "fatol": near}
        roots = find_root(lambda at, row: function(row, at), ends, args=(self.row[crossed],), tolerances=precision).x
        return self._split(crossed, np.where(np.isnan(roots), ends[0] / 2 + ends[1] / 2, roots))

    def refined(self, tolerance: float = 1e-7, largest_share: float = 1.0, tails: bool = True) -> Self:
        """Split cells until none has an error above `tolerance`, as a share of its row's integrals.

        With `tails`, the density is also traced where it is slight: a peak may hide there, or a loss be huge.
        """
        cells = self
        for _ in range(_MOST_ROUNDS):
            peaks = cells._peaks[cells.row]
            rough = cells._errors > tolerance + 1e-14 * abs(peaks)
            rough |= cells.chances.sum(axis=1) > (min(largest_share, 1e-3) if self.is_discrete else largest_share)
            logs = cells.found[0]
            top, least, first, last = logs.max(axis=1), logs[:, 1:-1].min(axis=1), logs[:, 0], logs[:, -1]
            fall = np.where(least > -np.inf, logs[:, 1:-1].max(axis=1) - least, 0.0)
            has_peak = top > np.maximum(first, last) + 1e-9 * abs(top)
            if tails:
                rough |= (fall > _STEEP) & ((top > peaks - _FAR) | has_peak)
            rough &= cells._can_split & (np.bincount(cells.row) < _MOST_CELLS)[cells.row]
            if not rough.any():
                break
            # A cliff is cut near its top, which saves many halvings.
            share = np.where(has_peak, 0.5, np.sqrt(_FAR / (fall + 1)).clip(1 / 128, 0.5))
            is_void = (top < peaks - _UNDERFLOW) & (peaks > _NO_PEAK)
            cells = cells._parted(rough, np.where(first > last, share, 1 - share)[rough], is_void)
        return cells

    @cached_property
    def log_totals(self) -> Floats:
        """The log of each row's whole mass."""
        return self._peaks + np.log(self._by_row(self._densities * self.widths))

    @cached_property
    def chances(self) -> Floats:
        return self._densities * self.widths * self._scales

    @property
    def means(self) -> Floats:
        """Things × rows."""
        return np.array([self._by_row(terms * self.widths) for terms in self._terms[1:]])

    def quantile(self, level: float) -> float:
        """For one row."""
        cells = self
        while True:
            order = np.argsort(cells.points, axis=None)
            place = order[np.argmax(cells.chances.ravel()[order].cumsum() >= level - 1e-12)]
            holds = (np.arange(len(cells.row)) == place // _SIZE) & cells._can_split
            if cells.chances[holds].sum() < 1e-10:
                return float(cells.points.ravel()[place])
            cells = cells._parted(holds)

    def doubts(self, rim: tuple[float, float]) -> Floats:
        """For each row, the share of its integrals that has not settled, or that lies beyond the `rim`."""
        is_outside = (self.points < rim[0]) | (self.points > rim[1])
        outside = self._shares(abs(self._terms) * self.widths * is_outside)
        return np.bincount(self.row, self._errors + outside).astype(float)

    @cached_property
    def _peaks(self) -> Floats:
        peaks = np.full(self.row.max() + 1, _NO_PEAK)
        np.maximum.at(peaks, self.row, self.found[0].max(axis=1))
        return peaks

    @cached_property
    def _densities(self) -> Floats:
        return np.exp(self.found[0] - self._peaks[self.row, None])

    @cached_property
    def _scales(self) -> Floats:
        return 1 / (self._by_row(self._densities * self.widths)[self.row, None] + 1e-300)

    @cached_property
    def _terms(self) -> Floats:
        """The density, and then each thing times the density."""
        densities, things = self._densities * self._scales, self.found[1:]
        is_void = (densities == 0) | (np.isnan(things) & (self.chances < NEGLIGIBLE))
        return np.concatenate([densities[None], np.where(is_void, 0.0, things * densities)])

    @cached_property
    def _errors(self) -> Floats:
        """By how much each cell's inner points fail to foretell its ends, as a share of the row's integrals."""
        span = self.high - self.low
        misses = abs(self._terms[..., 1:-1] @ _TO_ENDS - self._terms[..., [0, -1]]) * span[:, None]
        return np.where(self.is_discrete & (span < _SIZE), 0.0, self._shares(misses))

    def _shares(self, parts: Floats) -> Floats:
        """For each cell, the largest share that its parts are of any of its row's integrals."""
        return (parts.sum(axis=2) / self._sizes).max(axis=0)

    @cached_property
    def _sizes(self) -> Floats:
        return np.array([self._by_row(abs(terms) * self.widths)[self.row] for terms in self._terms]) + 1e-30

    def _by_row(self, values: Floats) -> Floats:
        return np.bincount(self.row, values.sum(axis=1)).astype(float)

    @property
    def _can_split(self) -> Bools:
        finest = max(_SIZE - 1 if self.is_discrete else 0, FINEST)
        return self.high - self.low > np.maximum(finest, 256 * np.spacing(abs(self.low)))

    def _parted(self, which: Bools, share: Floats | float = 0.5, dropped: Bools | bool = False) -> Self:
        step = share * (self.high[which] - self.low[which])
        return self._split(which, self.low[which] + (np.floor(step) if self.is_discrete else step), dropped)

    def _split(self, which: Bools, at: Floats, dropped: Bools | bool = False) -> Self:
        low, high = np.append(self.low[which], at + self.is_discrete), np.append(at, self.high[which])
        new = self.of(self.integrand, self.is_discrete, np.tile(self.row[which], 2), low, high)
        names, kept = ("row", "low", "high", "points", "widths"), ~(which | dropped)
        joined: dict[str, Any] = {
            name: np.concatenate([getattr(self, name)[kept], getattr(new, name)]) for name in names
        }
        return replace(self, **joined, found=np.concatenate([self.found[:, kept], new.found], axis=1))
