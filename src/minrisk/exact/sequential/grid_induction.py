"""The policy that a grid's regrets give, at any ratio."""

from functools import lru_cache, partial

import numpy as np

from minrisk.basics.arrays import Bools, Floats, Ints
from minrisk.exact.populations.changes import without_idle_cuts
from minrisk.exact.sequential.experiment import joint, keys_of
from minrisk.exact.sequential.grid import Grid, kernel_of
from minrisk.exact.sequential.grid_flow import GridFlow
from minrisk.exact.sequential.induction import Design, Induction, Stakes
from minrisk.exact.sequential.kernel import ratios_of
from minrisk.exact.sequential.stages import after, available
from minrisk.theory.next_step import ordered_test
from minrisk.theory.posterior import log_odds, posterior, two_class_scores


class OnGrid:
    """The method, with `size` points."""

    def __init__(self, design: Design, size: int) -> None:
        self.design, self.size = design, size
        # Nearby stakes have grids with the same spacing.
        self._kernels = lru_cache(24 * len(design.tests))(partial(kernel_of, design))

    def solve(self, stakes: Stakes) -> "GridInduction":
        return GridInduction(self.design, Grid(self._kernels, stakes, self.size))


class GridInduction(Induction):
    def __init__(self, design: Design, grid: Grid) -> None:
        super().__init__(design, grid.stakes)
        self.grid = grid
        self._on_grid = lru_cache(1)(lambda *stage: grid.regrets_of_tests(np.array(stage)))

    def may_test(self, stages: Floats, logs: Floats) -> Bools:
        return super().may_test(stages, logs) & self.grid.holds(log_odds(logs))

    def regrets_of_tests(self, stages: Floats, logs: Floats) -> Floats:
        ratios, regrets = log_odds(logs), np.full((len(logs), len(self.design.tests)), np.inf)
        keys, inside = keys_of(stages), self.grid.holds(ratios)
        order = np.argsort(keys, kind="stable")
        for rows in np.split(order, np.unique(keys[order], return_index=True)[1][1:]):
            stage, near = stages[rows[0]], rows[inside[rows]]
            tests = available(stage)
            regrets[near[:, None], tests] = self.grid.between_points(self._on_grid(*stage)[tests], ratios[near]).T
            for row in rows[~inside[rows]]:
                belief = posterior(logs[row : row + 1])
                for test in tests:
                    later = self._least_regret(after(stage, test), joint(belief, self.design.tests[test].masses))
                    regrets[row, test] = belief[0] @ self.stakes.prices[test] + later
        return regrets

    def bands(self, stage: Floats) -> tuple[Floats, Ints]:
        """The ratios at which the next step changes, ascending, and the step in each band."""
        grid, regrets = self.grid, np.vstack([self._on_grid(*stage), self.grid.stop])
        ordered = ordered_test(grid.stop, regrets[:-1].T)
        at = np.flatnonzero(ordered[1:] != ordered[:-1])
        # STOP is −1, and so picks the last row. Over P(first), regrets are linear in the ratio itself.
        near, far = ((regrets[ordered[at], i] - regrets[ordered[at + 1], i]) / grid.beliefs[0, i] for i in (at, at + 1))
        share = np.divide(near, near - far, out=np.zeros(len(at)), where=near < far).clip(0, 1)
        crossings = grid.ratios[at] + np.log1p(share * np.expm1(grid.spacing))
        cuts: Floats = np.unique(np.concatenate([grid.ratios[[0, -1]], crossings, grid.action_cuts]))
        middles = np.concatenate([[-np.inf], cuts[:-1] / 2 + cuts[1:] / 2, [np.inf]])
        steps = self.steps(stage, two_class_scores(middles))
        steps[[0, -1]] = grid.end_actions
        return without_idle_cuts(cuts, steps)

    def follow(self) -> Floats:
        return GridFlow(self).rates[None]

    def gap(self) -> float:
        return max(self.stakes.total(self.rates) - self._least_regret(self.design.first, self.design.free.masses), 0.0)

    def _least_regret(self, stage: Floats, masses: Floats) -> float:
        masses = masses[masses.any(axis=1)]
        ratios, regrets = ratios_of(masses), self.stakes.stop_regret(masses)
        inside = self.grid.holds(ratios)
        on_grid = masses[inside].sum(axis=1) * self.grid.between_points(self.grid.least_regret(stage), ratios[inside])
        return float(regrets[~inside].sum() + on_grid.sum())
