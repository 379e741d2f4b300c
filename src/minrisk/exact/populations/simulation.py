"""Seeded quasi-Monte Carlo, where no exact method applies."""

from collections.abc import Sequence

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.basics.errors import InputError
from minrisk.data.names import Label
from minrisk.evidence.known.classes import KnownClasses
from minrisk.evidence.known.split import SplitByX, Stretches
from minrisk.exact.populations.axis import Axis
from minrisk.exact.populations.points import Points
from minrisk.theory.posterior import posterior

REPLICATES = 32
_POINTS = 2**18
_MOST_VALUES = 2**22


class Simulation(Points):
    """Equally many points from each class, in independent replicates whose spread gives the standard error.

    Every point counts for every class, in proportion to p(x|j) / Σ_l p(x|l). So a class's far tail is measured by the
    points of its neighbours, and the Bayes rule is the exact best response on the points.
    """

    tolerance = 1e-5
    least_gain = 1e-4

    def __init__(self, known: KnownClasses, classes: Sequence[Label]) -> None:
        c = known.class_count
        size = 2 ** max(int(np.log2(min(_POINTS, _MOST_VALUES / c) / c / REPLICATES)), 1)
        rng = np.random.default_rng(known.seed % 2**64)
        # Of the points themselves only one axis is kept, along which a flat likelihood ratio can be split.
        self._axis = next((position for position, axis in enumerate(known.axes) if axis != "discrete"), None)
        replicates = (draw(known, size, rng) for _ in range(REPLICATES))
        drawn = [(known.log_densities(points), points[:, self._axis or 0].copy()) for points in replicates]
        logs, self._along = map(np.concatenate, zip(*drawn, strict=True))
        self.points_per_class = REPLICATES * size
        own = np.einsum("rjnj->jrn", logs.reshape(REPLICATES, c, size, c)).reshape(c, -1)
        if (astray := np.isinf(own).mean(axis=1) > 1e-3).any():
            raise _mismatch(f"class {str(classes[astray.argmax()])!r} draws points to which it gives no density")
        # Rounding can put a point just outside every support. It keeps its place, and weighs nothing.
        possible = logs.max(axis=1) > -np.inf
        logs[~possible] = 0.0
        masses = np.ascontiguousarray(posterior(logs).T) * possible
        totals = masses.reshape(c, REPLICATES, -1).sum(axis=2) / size
        excess = np.abs(totals.mean(axis=1) - 1) - 8 * totals.std(axis=1) / np.sqrt(REPLICATES)
        if excess.max() > 1e-3:
            raise _mismatch(f"the densities do not fit the points that class {str(classes[excess.argmax()])!r} draws")
        super().__init__(logs, masses)

    def lots(self, tables: Floats, shares: Floats) -> tuple[Axis, Floats, Floats] | None:
        """The options are the tables."""
        return None if self._axis is None else (self._slabs(tables), np.zeros(0), shares[None])

    def split_rate(self, table: Floats, split: SplitByX) -> Floats:
        assert isinstance(split, Stretches)
        tables, options = np.unique(split.tables, axis=0, return_inverse=True)
        return self._slabs(tables).action_rate(split.cuts, options.ravel())

    def split_actions(self, table: Floats, split: SplitByX) -> Ints:
        assert isinstance(split, Stretches)
        return split.replace(axis=0).choose(self._along[:, None], self._shifted.T, self.actions(table))

    def replicate_rates(self, chosen: Ints, actions: int) -> Floats:
        """P(action|class) in each replicate, replicates × c × k, given each point's action."""
        cells = chosen.reshape(REPLICATES, -1) + actions * np.arange(REPLICATES)[:, None]
        counts = self.rate_of(cells.ravel(), REPLICATES * actions)
        counts = counts.reshape(-1, REPLICATES, actions).swapaxes(0, 1)
        return counts / counts.sum(axis=2, keepdims=True)

    def effective_points(self, chosen: Ints, actions: int) -> Floats:
        """How many equal points each P(action|class) is worth, (Σ mass)² / Σ mass²: c × k."""
        squares = np.array([np.bincount(chosen, masses**2, actions) for masses in self.masses])
        return self.rate_of(chosen, actions) ** 2 / np.maximum(squares, 1e-300)

    def _slabs(self, tables: Floats) -> "_Slabs":
        assert self._axis is not None
        chosen = np.array([self.actions(table) for table in tables], dtype=np.intp)
        return _Slabs(self._axis, tables, self._along, self.masses, chosen)


class _Slabs(Axis):
    """Each disputed point is spread over the gap since the one before it, so that rates vary smoothly with a cut."""

    def __init__(self, position: int, tables: Floats, along: Floats, masses: Floats, chosen: Ints) -> None:
        self.position, self.tables = position, tables
        is_disputed, actions = (chosen != chosen[0]).any(axis=0), tables.shape[1]
        self._agreed = np.array([np.bincount(chosen[0], mass * ~is_disputed, actions) for mass in masses])
        order = np.flatnonzero(is_disputed)[np.argsort(along[is_disputed])]
        self._knots = np.append(np.nextafter(along.min(), -np.inf), along[order])
        self._masses, self._chosen = masses[:, order], chosen[:, order]
        self._below = np.append(0.0, self._masses.sum(axis=0).cumsum())
        self.grid = np.unique(np.quantile(self._knots, np.linspace(0, 1, 65)))

    def rates(self, cuts: Floats) -> Floats:
        ranks = np.interp(cuts, self._knots, np.arange(len(self._knots)))
        below = [self._rates_below(rank) for rank in (*ranks, len(self._knots))]
        # The points on which all agree may be counted in any interval.
        return np.diff(np.array(below) + self._agreed, axis=0, prepend=0.0)

    def mass(self, cuts: Floats) -> Floats:
        return np.diff(np.interp(cuts, self._knots, self._below), prepend=0.0, append=self._below[-1])

    def _rates_below(self, rank: float) -> Floats:
        masses = self._masses * np.clip(rank - np.arange(self._masses.shape[1]), 0, 1)
        return np.array([[np.bincount(own, mass, self.tables.shape[1]) for mass in masses] for own in self._chosen])


def draw(known: KnownClasses, size: int, rng: np.random.Generator) -> Floats:
    """`size` points, a power of 2, from each class in turn, each from a freshly scrambled Sobol sequence."""
    from scipy.stats import qmc

    # Sobol points are multiples of 2⁻³⁰, and 0 has no finite quantile.
    points = [one.draw(qmc.Sobol(one.draw_width, rng=rng).random(size) + 2.0**-31, rng) for one in known.distributions]
    return np.concatenate(points)


def _mismatch(symptom: str) -> InputError:
    return InputError(
        f"A log density and its sampler disagree: {symptom}. Check that every log density is normalised, and is that "
        "of its own sampler."
    )
