"""Two classes: backward induction on a fine grid of the log likelihood ratio, for results of any kind."""

from collections.abc import Callable
from functools import cached_property
from typing import TypeAlias

import numpy as np

from minrisk.basics.arrays import Bools, Floats, Ints
from minrisk.exact.sequential.induction import Design, Stakes
from minrisk.exact.sequential.kernel import Kernel
from minrisk.exact.sequential.returns import total_ahead
from minrisk.exact.sequential.stages import after, available
from minrisk.theory.next_step import STOP, ordered_test
from minrisk.theory.posterior import posterior, safe_log, two_class_scores
from minrisk.theory.rule import bands

SMALL = 256
"""A larger grid takes its first guess from a coarser one."""

_FARTHEST = 21.0
_ROUNDING = 1e-13
"""A gain below this share of the largest regret is lost in the transforms, and is no reason to test."""
_MOST_PASSES = 100


Kernels: TypeAlias = Callable[[int, float, int, str], Kernel]
"""`kernel_of` for one design."""


def kernel_of(design: Design, test: int, spacing: float, size: int, kind: str) -> Kernel:
    """`kind` is `sharp`, `blurred`, or `slices` for the results that are not atoms, blurred."""
    one = design.tests[test]
    masses = one.masses[~one.is_atom] if kind == "slices" else one.masses
    return Kernel(masses, spacing, size, sharpen=kind == "sharp")


class Grid:
    """The least regret at each point and stage: a lower bound, short by the square of the spacing.

    The grid spans every ratio at which a test might pay or the action changes. Beyond it one stops, with `end_actions`.
    """

    def __init__(self, kernels: Kernels, stakes: Stakes, size: int) -> None:
        self._kernels, self.stakes, self.size = kernels, stakes, size
        self.action_cuts, self.band_actions = bands(stakes.regrets)
        self.end_actions = self.band_actions[[0, -1]]
        low, high = self._span()
        # Spacings come from a short list, and 0 is on every grid, so that nearby stakes share their kernels.
        self.spacing = float(2 ** (np.ceil(4 * np.log2((high - low) / (size - 6))) / 4))
        self.first = int((low + high) / 2 / self.spacing) - size // 2
        self.ratios: Floats = np.arange(self.first, self.first + size, dtype=float) * self.spacing
        self.beliefs = np.ascontiguousarray(posterior(two_class_scores(self.ratios)).T)
        self.stop = stakes.stop_regret(self.beliefs.T)
        self._regrets: dict[tuple[float, ...], Floats] = {}

    def kernel(self, test: int, kind: str) -> Kernel:
        return self._kernels(test, self.spacing, self.size, kind)

    def holds(self, ratios: Floats) -> Bools:
        return (self.ratios[0] <= ratios) & (ratios <= self.ratios[-1])

    def between_points(self, values: Floats, ratios: Floats) -> Floats:
        """`values` (… × size), linear in the belief between points. That is below any concave function through them."""
        below = ((ratios - self.ratios[0]) / self.spacing).astype(np.intp).clip(0, self.size - 2)
        rise, whole = np.exp(ratios - self.ratios[below]), np.exp(self.spacing)
        first, second = self.beliefs[:, below]
        share = (rise - 1) / (whole - 1) * (first + second * whole) / (first + second * rise)
        return values[..., below] * (1 - share) + values[..., below + 1] * share

    def least_regret(self, stage: Floats) -> Floats:
        waiting = [stage]
        while waiting:
            key = tuple(waiting[-1].tolist())
            if key not in self._regrets:
                later = [after(waiting[-1], test) for test in available(waiting[-1])]
                # A test without a limit leads back to its own stage, which must not wait for itself.
                others = [one for one in later if tuple(one.tolist()) != key]
                if unsolved := [one for one in others if tuple(one.tolist()) not in self._regrets]:
                    waiting += unsolved
                    continue
                self._regrets[key] = self._solve(waiting[-1])
            waiting.pop()
        return self._regrets[tuple(stage.tolist())]

    def regrets_of_tests(self, stage: Floats) -> Floats:
        """tests × size; ∞ for a test that has no use left."""
        regrets = np.full((len(self.stakes.prices), self.size), np.inf)
        for test in available(stage):
            regrets[test] = self._regret_of(test, self.least_regret(after(stage, test)))
        return regrets

    def _span(self) -> tuple[float, float]:
        if not len(cuts := self.action_cuts):
            return -1.0, 1.0
        # The worst that acting can lose, P(second) × its regret, must be above the least price; and so on the right.
        prices, lowest, highest = safe_log(self.stakes.prices.min(axis=0)), *self.stakes.regrets[self.end_actions]
        # For a free test, go on until that regret is a billionth of the largest. It falls only beyond even odds.
        low = np.clip(prices[0] - np.log(lowest[1]), min(cuts[0], 0) - _FARTHEST, cuts[0] - 0.5)
        high = np.clip(np.log(highest[0]) - prices[1], cuts[-1] + 0.5, max(cuts[-1], 0) + _FARTHEST)
        return float(low), float(high)

    @cached_property
    def _outlays(self) -> Floats:
        """Each test's price, plus the regret where its result leaves the grid; tests × size."""
        lowest, highest = self.stakes.regrets[self.end_actions][:, :, None]
        kernels = [self.kernel(test, "sharp") for test in range(len(self.stakes.prices))]
        leaving = [(self.beliefs * (one.below * lowest + one.above * highest)).sum(axis=0) for one in kernels]
        return self.stakes.prices @ self.beliefs + leaving + _ROUNDING * self.stop.max()

    def _regret_of(self, test: int, regret_after: Floats) -> Floats:
        on_grid = (self.beliefs * self.kernel(test, "sharp").expected(regret_after)).sum(axis=0)
        return self._outlays[test] + on_grid.clip(0)

    def _solve(self, stage: Floats) -> Floats:
        endless, regret = np.flatnonzero(np.isinf(stage[:-1])).tolist(), self.stop
        for test in available(stage):
            if test not in endless:
                regret = np.minimum(regret, self._regret_of(test, self._regrets[tuple(after(stage, test).tolist())]))
        return self._iterate_policies(stage, endless, regret) if endless else regret

    def _iterate_policies(self, stage: Floats, endless: list[int], leaving: Floats) -> Floats:
        """Tests without a limit lead back to the same stage. `leaving` is the regret of the best other step."""
        regret, chosen = leaving, np.full(self.size, STOP - 1)
        if self.size > SMALL:
            regret = np.minimum(np.interp(self.ratios, self._coarse.ratios, self._coarse.least_regret(stage)), leaving)
        for _ in range(_MOST_PASSES):
            before, chosen = chosen, ordered_test(leaving, np.array([self._regret_of(t, regret) for t in endless]).T)
            if np.array_equal(chosen, before):
                break
            before, regret = regret, self._regret_under(endless, chosen, leaving, regret)
            if np.abs(regret - before).max() <= 1e-11 * regret.max():
                break
        return regret

    def _regret_under(self, endless: list[int], chosen: Ints, leaving: Floats, guess: Floats) -> Floats:
        orders = [(1.0 * (chosen == position), self.kernel(test, "sharp")) for position, test in enumerate(endless)]
        amounts = np.where(chosen == STOP, leaving, self._outlays[endless][chosen, np.arange(self.size)])
        return total_ahead(orders, self.beliefs, amounts, guess)

    @cached_property
    def _coarse(self) -> "Grid":
        return Grid(self._kernels, self.stakes, max(self.size // 8, SMALL))
