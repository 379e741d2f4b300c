"""Seeded quasi-Monte Carlo, where no exact method applies."""

from collections.abc import Sequence

import numpy as np

from minrisk.basics.arrays import Floats
from minrisk.basics.errors import InputError
from minrisk.data.names import Label
from minrisk.evidence.known.classes import KnownClasses
from minrisk.solver.populations.points import Points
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

    def __init__(self, known: KnownClasses, classes: Sequence[Label]) -> None:
        c = known.class_count
        size = 2 ** max(int(np.log2(min(_POINTS, _MOST_VALUES / c) / c / REPLICATES)), 1)
        rng = np.random.default_rng(known.seed % 2**64)
        replicates = (draw(known, size, rng) for _ in range(REPLICATES))
        logs = np.array([*map(known.log_densities, replicates)]).reshape(-1, c)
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

    def replicate_rates(self, table: Floats) -> Floats:
        """P(action|class) in each replicate, replicates × c × k."""
        chosen = self.actions(table).reshape(REPLICATES, -1) + len(table) * np.arange(REPLICATES)[:, None]
        counts = np.array([np.bincount(chosen.ravel(), masses, REPLICATES * len(table)) for masses in self.masses])
        counts = counts.reshape(-1, REPLICATES, len(table)).swapaxes(0, 1)
        return counts / counts.sum(axis=2, keepdims=True)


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
