"""The distribution function of a density that brings none, by adaptive Gauss-Legendre quadrature."""

from collections.abc import Callable

import numpy as np

from minrisk.basics.arrays import Floats

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(8)
_MOST_CELLS = 50_000


class Integral:
    """`masses[m]` lies between `edges[m]` and `edges[m + 1]`."""

    def __init__(self, log_density: Callable[[Floats], Floats], landmarks: Floats) -> None:
        """Cells are halved until halving changes nothing and no edge of the support hides between the nodes."""
        reach = (np.ptp(landmarks) or 1.0) * 2.0 ** np.arange(-8, 50)
        edges = np.concatenate([landmarks[0] - reach[::-1], landmarks, landmarks[-1] + reach])
        low, high, found = edges[:-1], edges[1:], [edges]
        while 0 < len(low) < _MOST_CELLS:
            middle = low / 2 + high / 2
            whole, left, right = (_mass(log_density, *ends) for ends in ((low, high), (low, middle), (middle, high)))
            at_ends = np.exp(log_density(np.concatenate([low, high]))).reshape(2, -1)
            # Nodes stay clear of the ends, so a jump close to an end shows in the ends alone.
            at_middle = np.exp(log_density(middle))
            simpson = (high - low) * (at_ends.sum(axis=0) + 4 * at_middle) / 6
            rough = (np.abs(left + right - whole) > 1e-12) | (np.abs(simpson - whole) > 1e-10)
            rough &= (low < middle) & (middle < high)
            found.append(middle[rough])
            low, high = np.append(low[rough], middle[rough]), np.append(middle[rough], high[rough])
        self.log_density = log_density
        self.edges = np.unique(np.concatenate(found))
        self.masses = _mass(log_density, self.edges[:-1], self.edges[1:])
        self.is_normalised = abs(self.masses.sum() - 1) < 1e-7

    def tails(self, x: Floats) -> Floats:
        """P(X ≤ x) and P(X > x), each summed from its own end so that small ones keep their digits."""
        x = np.clip(x, self.edges[0], self.edges[-1])
        cell = np.searchsorted(self.edges[1:-1], x)
        below = np.append(0.0, np.cumsum(self.masses))[cell] + _mass(self.log_density, self.edges[cell], x)
        beyond = np.append(np.cumsum(self.masses[::-1])[::-1], 0.0)[cell + 1]
        return np.array([below, beyond + _mass(self.log_density, x, self.edges[cell + 1])]) / self.masses.sum()

    def quantiles(self, levels: Floats) -> Floats:
        """By interpolation within the cell, and one step of Newton's method that stays in it."""
        flat, ends = levels.ravel(), np.append(0.0, np.cumsum(self.masses)) / self.masses.sum()
        x, cell = np.interp(flat, ends, self.edges), np.searchsorted(ends[1:-1], flat)
        step = (self.tails(x)[0] - flat) / np.exp(self.log_density(x).clip(-600, 600))
        return np.clip(x - step, self.edges[cell], self.edges[cell + 1]).reshape(levels.shape)


def _mass(log_density: Callable[[Floats], Floats], low: Floats, high: Floats) -> Floats:
    half = (high - low) / 2
    nodes = (low + half)[:, None] + half[:, None] * _NODES
    return half * (np.exp(log_density(nodes.ravel())).reshape(nodes.shape) @ _WEIGHTS)
