"""One continuous axis of a sample space, and what each of some tables would do in each interval of it."""

from abc import ABC, abstractmethod

import numpy as np

from minrisk.basics.arrays import Floats, Ints


class Axis(ABC):
    position: int
    """Which of the observation's axes it is."""
    tables: Floats
    """The options, each k × c."""
    grid: Floats
    """Ascending points that cover it, closer where there is more mass."""

    @abstractmethod
    def rates(self, cuts: Floats) -> Floats:
        """P(interval and action|class) under each option: intervals × options × c × k."""

    @abstractmethod
    def mass(self, cuts: Floats) -> Floats:
        """Each interval's probability of an x on which the options differ, summed over the classes."""

    def action_rate(self, cuts: Floats, options: Ints) -> Floats:
        """P(action|class), when each interval takes its own option."""
        return self.rates(cuts)[np.arange(len(options)), options].sum(axis=0)

    def cut(self, low: float, high: float, below: float, above: float) -> float:
        """The x that parts the mass between `low` and `high` in the ratio of `below` to `above`."""
        from scipy.optimize import brentq

        def imbalance(x: float) -> float:
            _, left, right, _ = self.mass(np.array([low, x, high]))
            return float(left * above - right * below)

        if not imbalance(low) < 0 < imbalance(high):
            return high if below else low
        return float(brentq(imbalance, low, high, xtol=1e-300, maxiter=500, disp=False))
