"""One multivariate normal distribution, on rows with gaps."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.basics.parallel import block_rows
from minrisk.basics.record import require

LOG_2PI = float(np.log(2 * np.pi))


def normal_log_density(x: Floats, mean: Floats, variance: Floats) -> Floats:
    """log N(x; μ, σ²) = −½ ((x − μ)²/σ² + log 2πσ²), and 0 at a gap, which marginalises it."""
    terms = -0.5 * (((x - mean) / np.sqrt(variance)) ** 2 + np.log(variance) + LOG_2PI)
    return np.where(np.isnan(x), 0.0, terms)


def require_near(means: Floats, variances: Floats) -> None:
    """For means and variances with a row per class: no squared distance between classes may overflow."""
    require((variances >= 1e-300).all(), "variances must be positive")
    with np.errstate(over="ignore"):
        apart = np.ptp(means, axis=0) / np.sqrt(variances.min(axis=0))
    require((apart < 1e30).all() and (np.abs(means) < 1e150).all(), "means must not lie so far apart")


@dataclass(frozen=True)
class GapGroup:
    """Rows with equally many gaps. `patterns[pattern[i]]` are the columns that `rows[i]` lacks."""

    rows: Ints
    patterns: Ints
    pattern: Ints


def gap_groups(values: Floats) -> list[GapGroup]:
    groups = []
    missing = np.isnan(values)
    counts = missing.sum(axis=1)
    for count in np.unique(counts[counts > 0]):
        alike, size = np.flatnonzero(counts == count), block_rows(int(count) ** 2)
        for start in range(0, len(alike), size):
            rows = alike[start : start + size]
            bits = np.ascontiguousarray(np.packbits(missing[rows], axis=1))
            _, first, pattern = np.unique(bits.view(f"V{bits.shape[1]}")[:, 0], return_index=True, return_inverse=True)
            groups.append(GapGroup(rows, np.nonzero(missing[rows[first]])[1].reshape(-1, count), pattern))
    return groups


class Covariance:
    """A covariance matrix Σ, factorised in units of its own standard deviations so that units do not matter."""

    def __init__(self, matrix: Floats) -> None:
        require((np.diag(matrix) >= 1e-300).all(), "variances must be positive")
        self.scale = np.sqrt(np.diag(matrix))
        with np.errstate(over="ignore"):
            correlation = matrix / self.scale / self.scale[:, None]
        require((np.abs(correlation) < 1 + 1e-9).all(), "a covariance matrix must be positive definite")
        require((np.abs(correlation - correlation.T) <= 1e-12).all(), "a covariance matrix must be symmetric")
        try:
            lower = np.linalg.cholesky(correlation)
        except np.linalg.LinAlgError:
            raise ValueError("a covariance matrix must be positive definite") from None
        self._inverse = np.linalg.inv(lower)
        require((np.abs(self._inverse) < 1e20).all(), "a covariance matrix must be positive definite")
        self.whitener: Floats = self._inverse / self.scale
        """W, with W'W = Σ⁻¹."""
        self.log_peak = -float(np.log(np.diag(lower) * self.scale).sum()) - 0.5 * len(matrix) * LOG_2PI
        """−½ log |2πΣ|."""

    def log_density(self, deviations: Floats, gaps: list[GapGroup]) -> Floats:
        """log N(x; μ, Σ) = −½ (x − μ)'Σ⁻¹(x − μ) − ½ log |2πΣ| for the deviations x − μ, gaps marginalised.

        p(seen) = p(seen, missing) / p(missing | seen) holds anywhere, so it is taken at the conditional mean.
        """
        white = self.filled(deviations, gaps) @ self.whitener.T
        density = self.log_peak - 0.5 * np.einsum("ij,ij->i", white, white)
        for group in gaps:
            log_volume = (np.log(self.scale)[group.patterns] + 0.5 * LOG_2PI).sum(axis=1)
            density[group.rows] += (log_volume - 0.5 * np.linalg.slogdet(self._among(group))[1])[group.pattern]
        return density

    def filled(self, deviations: Floats, gaps: list[GapGroup]) -> Floats:
        """Each gap at E[missing | seen] = −K_mm⁻¹ K_ms (x_s − μ_s), where K = Σ⁻¹."""
        if not gaps:
            return deviations
        filled = np.where(np.isnan(deviations), 0.0, deviations)
        for group in gaps:
            columns = group.patterns[group.pattern]
            inverse = np.linalg.inv(self._among(group))[group.pattern]
            # The second round removes the rounding error of the first, which matters when Σ is nearly singular.
            for _ in range(2):
                pull = np.take_along_axis(filled[group.rows] @ self.whitener.T @ self._inverse, columns, axis=1)
                filled[group.rows[:, None], columns] -= np.einsum("ijk,ik->ij", inverse, pull) * self.scale[columns]
        return filled

    def unseen_scatter(self, gaps: list[GapGroup], weights: Floats) -> Floats:
        """Σ_rows weight · Cov[missing | seen], with Cov = K_mm⁻¹: the spread that filling the gaps leaves out."""
        d = len(self.scale)
        total = np.zeros(d * d)
        for group in gaps:
            spread = np.linalg.inv(self._among(group)) * np.bincount(group.pattern, weights[group.rows])[:, None, None]
            cells = group.patterns[:, :, None] * d + group.patterns[:, None, :]
            total += np.bincount(cells.ravel(), spread.ravel(), d * d)
        return total.reshape(d, d) * self.scale * self.scale[:, None]

    def _among(self, group: GapGroup) -> Floats:
        return self._precision[group.patterns[:, :, None], group.patterns[:, None, :]]

    @cached_property
    def _precision(self) -> Floats:
        return self._inverse.T @ self._inverse
