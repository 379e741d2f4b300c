"""One continuous observation: find the regions, and take their probabilities from the distribution functions."""

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.basics.errors import InputError
from minrisk.evidence.known.classes import KnownClasses
from minrisk.evidence.known.split import SplitByX, Stretches
from minrisk.evidence.known.univariate import in_far_tails
from minrisk.exact.populations.axis import Axis
from minrisk.exact.populations.base import Space, masses_between
from minrisk.exact.populations.changes import action_changes, grid_around
from minrisk.theory.bayes import bayes_rule_on
from minrisk.theory.loss_values import LossValues

_GRID_POINTS = 2048
_TIED = 1e-11


class Line(Space):
    is_continuous = True
    tolerance = 1e-7

    def __init__(self, known: KnownClasses, landmarks: Floats) -> None:
        self._known = known
        self.grid = grid_around(landmarks, max(_GRID_POINTS // len(landmarks), 4))
        self._on_grid = self._shifted_logs(self.grid)

    def regions(self, table: Floats) -> tuple[Floats, Ints]:
        """The cuts, ascending, and each interval's action: −1 where no class can produce x."""
        cuts, actions = self._changes(table)
        middles = np.append(self.grid[0], cuts) / 2 + np.append(cuts, self.grid[-1]) / 2
        underflowed = (actions < 0) & np.any([one.covers(middles) for one in self._known.distributions], axis=0)
        tied = _choose(table, self._shifted_logs(middles))[1] < _TIED
        # Far out, densities underflow or their ratio is lost in rounding. No region ends there: its neighbour runs on.
        kept = np.flatnonzero(~(underflowed | tied) | (interval_masses(self._known, cuts).max(axis=0) > 1e-9))
        return cuts[kept[1:] - 1], actions[kept]

    def _changes(self, table: Floats) -> tuple[Floats, Ints]:
        return action_changes(lambda x: _choose(table, self._shifted_logs(x)), self.grid, _choose(table, self._on_grid))

    def action_rate(self, table: Floats) -> Floats:
        cuts, actions = self._changes(table)
        return interval_masses(self._known, cuts) @ (actions[:, None] == np.arange(len(table)))

    def split_regions(self, split: SplitByX) -> tuple[Floats, Ints]:
        """As `regions`. On a line, each stretch's table always takes one action."""
        assert isinstance(split, Stretches)
        edges, possible = self.regions(split.tables[0])
        cuts = np.union1d(edges, split.cuts)
        starts = np.append(-np.inf, cuts)
        actions = split.tables[np.searchsorted(split.cuts, starts, side="right"), :, 0].argmin(axis=1)
        return cuts, np.where(possible[np.searchsorted(edges, starts, side="right")] < 0, -1, actions)

    def split_rate(self, table: Floats, split: SplitByX) -> Floats:
        assert isinstance(split, Stretches)
        return interval_masses(self._known, split.cuts) @ np.eye(len(table))[split.tables[:, :, 0].argmin(axis=1)]

    def lots(self, tables: Floats, shares: Floats) -> tuple[Axis, Floats, Floats]:
        """The options are the actions themselves."""
        regions, actions = [self.regions(table) for table in tables], np.arange(tables.shape[1])
        cuts = np.unique(np.concatenate([own for own, _ in regions]))
        starts = np.append(-np.inf, cuts)
        taken = np.array([chosen[np.searchsorted(own, starts, side="right")] for own, chosen in regions])
        chances = np.tensordot(shares, taken[:, :, None] == actions, 1)
        # Where no class can produce x, the interval before it runs on.
        possible = np.flatnonzero(chances.any(axis=1))
        return _WholeLine(self._known, self.grid, len(actions)), cuts[possible[1:] - 1], chances[possible]

    def _shifted_logs(self, x: Floats) -> Floats:
        """log p(x|j) less the largest, c × n; NaN where no action can be given."""
        with in_far_tails():
            logs = self._known.log_densities(x[:, None])
            return np.where(self._known.unusable(x[:, None], logs), np.nan, logs.T - logs.max(axis=1))


class _WholeLine(Axis):
    position = 0

    def __init__(self, known: KnownClasses, grid: Floats, actions: int) -> None:
        self._known, self.grid = known, grid
        self.tables = np.repeat(1 - np.eye(actions)[:, :, None], known.class_count, axis=2)

    def rates(self, cuts: Floats) -> Floats:
        return np.einsum("cs,ok->sock", interval_masses(self._known, cuts), np.eye(len(self.tables)))

    def mass(self, cuts: Floats) -> Floats:
        return interval_masses(self._known, cuts).sum(axis=0)


def interval_masses(known: KnownClasses, cuts: Floats) -> Floats:
    """Each class's probability of each interval that the cuts make, c × (cuts + 1)."""
    tails = np.array([one.tails(cuts) for one in known.distributions])
    if (broken := ~(np.abs(tails - 0.5) < 0.5 + 1e-7)).any():
        x = cuts[np.argwhere(broken)[0, 2]]
        raise InputError(f"A distribution function gives no probability at x = {x:g}. Check its parameters.")
    return np.array([masses_between(*one) for one in tails])


def sliced(known: KnownClasses, count: int) -> tuple[Floats, Floats]:
    """The line in about `count` slices: the middle of each, ascending, and its masses (c × slices).

    A distribution function can be slow, so it gives the mass between landmarks, and the density shares that out.
    """
    landmarks = known.line_landmarks
    assert landmarks is not None
    edges = grid_around(landmarks, max(count // len(landmarks), 1))
    middles, stretch = edges[:-1] / 2 + edges[1:] / 2, np.searchsorted(landmarks, edges[:-1], side="right")
    with in_far_tails():
        shares = np.exp(known.log_densities(middles[:, None]).T.clip(max=600)) * np.diff(edges)
    totals = np.array([np.bincount(stretch, row) for row in shares])[:, stretch]
    return middles, interval_masses(known, landmarks)[:, stretch] * shares / np.where(totals > 0, totals, 1.0)


def _choose(table: Floats, shifted: Floats) -> tuple[Ints, Floats]:
    unusable = np.isnan(shifted[0])
    shifted = np.where(unusable, 0.0, shifted)
    likelihoods = np.exp(shifted)
    best, second = np.sort(table @ likelihoods, axis=0)[:2]
    margins = np.where(unusable | (second == 0), 1.0, (second - best) / np.maximum(second + best, 5e-324))
    return np.where(unusable, -1, bayes_rule_on(likelihoods, shifted, LossValues(table)).astype(np.intp)), margins
