"""Three classes or more, with continuous results or too many discrete ones: beliefs on a lattice.

Each result is replaced by a draw from the lattice points around it, whose mean it is. That tells more than the result
does, so the exact solution on the lattice bounds every policy's regret from below. The policy looks ahead by that
solution, and is measured by simulation.
"""

import numpy as np

from minrisk.basics.arrays import Floats
from minrisk.exact.sequential.experiment import Experiment, relative, totals_by
from minrisk.exact.sequential.graph_induction import Exact, GraphInduction
from minrisk.exact.sequential.induction import Design, Induction, Stakes, TooLargeError
from minrisk.exact.sequential.particles import simulate
from minrisk.theory.posterior import posterior

COARSEST, FINEST = 1.0, 2.0**-7
_ENOUGH_MOVES = 1_000_000
_BLOCK_VALUES = 2**20


class Lattice:
    """The method. Log-likelihoods are multiples of `spacing`, down to `reach` below the best."""

    def __init__(self, design: Design, spacing: float, reach: float) -> None:
        self.design, self.spacing, self.reach = design, spacing, reach
        free, *tests = (self._spread(one) for one in design.experiments)
        self.exact = Exact(Design(free, tuple(tests), design.first), 1e-7, reach)

    def solve(self, stakes: Stakes) -> Induction:
        return LatticeInduction(self, stakes)

    def _spread(self, experiment: Experiment) -> Experiment:
        parts, size = [], max(_BLOCK_VALUES // self.design.class_count**2, 1)
        for start in range(0, len(experiment), size):
            masses = experiment.masses[start : start + size]
            logs, weights = corners(experiment.logs[start : start + size], self.spacing, self.reach + 20)
            at_corners = np.exp(logs) * (weights * masses.max(axis=1)[:, None])[:, :, None]
            parts.append(at_corners.reshape(-1, self.design.class_count))
        return Experiment.of(np.concatenate(parts))


class LatticeInduction(Induction):
    def __init__(self, method: Lattice, stakes: Stakes) -> None:
        super().__init__(method.design, stakes)
        self._method, self._on_lattice = method, GraphInduction(method.exact, stakes)

    def regrets_of_tests(self, stages: Floats, logs: Floats) -> Floats:
        logs = relative(logs)
        points, weights = corners(logs, self._method.spacing, self._method.reach)
        row, corner = np.nonzero(weights)
        stages, points, beliefs = stages[row], points[row, corner], posterior(points[row, corner])
        # Where not even the truth would pay, a test is counted as telling nothing, which saves exploring from there.
        prices = self.stakes.prices_at(stages, beliefs)
        regrets, open = prices + self.stakes.stop_regret(beliefs)[:, None], self.stakes.may_test(stages, beliefs)
        if open.any():
            regrets[open] = self._on_lattice.regrets_of_tests(stages[open], points[open])
        shares = weights[row, corner] * np.exp(points).sum(axis=1) / np.exp(logs).sum(axis=1)[row]
        return totals_by(row, shares[:, None] * regrets, len(logs))

    def follow(self) -> Floats:
        return simulate(self)

    def gap(self) -> float:
        totals = np.array([self.stakes.total(rates) for rates in self.replicates])
        doubt = 2 * totals.std(ddof=1) / np.sqrt(len(totals))
        return max(float(totals.mean() - self._on_lattice.least_regret()), 0.0) + float(doubt)


def corners(logs: Floats, spacing: float, reach: float) -> tuple[Floats, Floats]:
    """Lattice points (n × c × c) and weights (n × c) whose weighted likelihoods are those of the relative `logs`.

    They are the corners of the simplex that holds the point, in Freudenthal's triangulation.
    """
    is_dropped = logs < -reach
    kept = np.where(is_dropped, 0.0, logs)
    below = np.floor(kept / spacing + 1e-9)
    part = (np.expm1(kept - below * spacing) / np.expm1(spacing)).clip(0, 1)
    order = np.argsort(-part, axis=1, kind="stable")
    weights = -np.diff(np.take_along_axis(part, order, axis=1), axis=1, prepend=1.0)
    is_raised = np.argsort(order, axis=1)[:, None, :] < np.arange(logs.shape[1])[:, None]
    return np.where(is_dropped[:, None], -np.inf, (below[:, None] + is_raised) * spacing), weights


def finest_lattice(design: Design, stakes: Stakes) -> Lattice:
    """Halve the spacing for as long as the graph stays of a size that is quick to solve."""
    # A class this far behind adds less than a hundredth of a price to any regret.
    least_price = max(stakes.prices.min(), 1e-9 * stakes.regrets.max(), 1e-300)
    reach = float(np.clip(np.ceil(np.log1p(stakes.regrets.max() / least_price)) + 5, 8, 26))
    best, growth = Lattice(design, COARSEST, reach), 4.0
    best.solve(stakes)
    while best.spacing > FINEST and _size(best) * growth <= _ENOUGH_MOVES:
        finer = Lattice(design, best.spacing / 2, reach)
        try:
            finer.solve(stakes)
        except TooLargeError:
            break
        best, growth = finer, _size(finer) / _size(best)
    return best


def _size(lattice: Lattice) -> int:
    """A node costs about as much as ten moves."""
    return lattice.exact.graph.work.spent + 10 * len(lattice.exact.graph)
