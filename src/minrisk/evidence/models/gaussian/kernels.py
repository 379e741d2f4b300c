"""The Gaussian discriminants g_j(x) = log p(x|j) + log P(j), arranged as matrix products.

Each takes complete rows, n × d, and gives c × n. They are partial functions, not closures, so that a model pickles.
"""

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import numpy as np

from minrisk.basics.arrays import Floats
from minrisk.evidence.models.gaussian.moments import Normals
from minrisk.evidence.models.gaussian.normal import LOG_2PI, Covariance, normal_log_density

Discriminant: TypeAlias = Callable[[Floats], Floats]

_CACHED_VALUES = 2**16
_ONE = np.ones(1)


def linear_discriminant(prior: Floats, means: Floats, covariance: Covariance) -> Discriminant:
    """g_j = m_j'Σ⁻¹(x − μ) − ½ m_j'Σ⁻¹m_j + log P(j), where m_j = μ_j − μ and μ is the overall mean."""
    centre = prior @ means
    white = (means - centre) @ covariance.whitener.T
    slopes = white @ covariance.whitener
    return partial(_linear, slopes, (np.log(prior) - 0.5 * (white**2).sum(axis=1) - slopes @ centre)[:, None])


def _linear(slopes: Floats, constants: Floats, values: Floats) -> Floats:
    scores = slopes @ values.T
    scores += constants
    return scores


def diagonal_discriminant(prior: Floats, means: Floats, variances: Floats) -> Discriminant:
    """g_j = Σ (−½ x²/σ_j² + x μ_j/σ_j² − ½ μ_j²/σ_j² − ½ log 2πσ_j²) + log P(j)."""
    # Multiplying out the square loses μ²/σ² roundings. Moving the origin costs a pass, and usually cures that.
    for centre, reach in ((None, 30), (prior @ means, 1000)):
        moved = means if centre is None else means - centre
        if (np.abs(moved) < reach * np.sqrt(variances)).all():
            constants = np.log(prior) - 0.5 * (moved**2 / variances + np.log(variances) + LOG_2PI).sum(axis=1)
            return partial(_multiplied_out, centre, -0.5 / variances, moved / variances, constants[:, None])
    return partial(_term_by_term, prior, means, variances)


def _multiplied_out(centre: Floats | None, curves: Floats, slopes: Floats, constants: Floats, values: Floats) -> Floats:
    moved = values if centre is None else values - centre
    scores = _linear(slopes, constants, moved)
    scores += curves @ np.square(moved, out=None if centre is None else moved).T
    return scores


def _term_by_term(prior: Floats, means: Floats, variances: Floats, values: Floats) -> Floats:
    densities = [normal_log_density(values, *pair).sum(axis=1) for pair in zip(means, variances, strict=True)]
    return np.array(densities) + np.log(prior)[:, None]


def quadratic_discriminant(prior: Floats, normals: Normals) -> Discriminant:
    """g_j = −½ ‖W_j (x − μ_j)‖² − ½ log |2πΣ_j| + log P(j), where W_j'W_j = Σ_j⁻¹."""
    centre = prior @ np.array([mean for mean, _ in normals])
    maps = [np.column_stack([spread.whitener, spread.whitener @ (centre - mean)]) for mean, spread in normals]
    stacked = np.sqrt(0.5) * np.concatenate(maps)
    constants = np.log(prior) + [spread.log_peak for _, spread in normals]
    return partial(_quadratic, centre, stacked, constants[:, None])


def _quadratic(centre: Floats, maps: Floats, constants: Floats, values: Floats) -> Floats:
    (n, d), c = values.shape, len(constants)
    if n == 1:
        # The same sums in fewer calls, which are all that one row costs.
        white = maps.dot(np.concatenate((values[0] - centre, _ONE))).reshape(c, d)
        return constants - np.vecdot(white, white)[:, None]
    moved, scores = np.empty((n, d + 1)), np.empty((c, n))
    np.subtract(values, centre, out=moved[:, :d])
    moved[:, d] = 1.0
    size = max(_CACHED_VALUES // len(maps), 64)
    for start in range(0, n, size):
        white = (maps @ moved[start : start + size].T).reshape(c, d, -1)
        np.einsum("jdn,jdn->jn", white, white, out=scores[:, start : start + size])
    return np.subtract(constants, scores, out=scores)
