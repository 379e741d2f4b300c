"""A normal log density as a sum over columns, in which correlated columns share the credit.

With R the correlations, w = R^−½ (x − μ)/σ are the uncorrelated variables that lie closest to the columns themselves
(Kessy, Lewin and Strimmer, 2018). Column i takes −½ (w_i² + (log R)_ii + log 2πσ_i²). No order of the columns enters.
"""

import numpy as np

from minrisk.basics.arrays import Floats
from minrisk.evidence.models.gaussian.normal import LOG_2PI


def log_density_parts(values: Floats, means: Floats, covariances: Floats) -> Floats:
    """d × c × n, and 0 at a gap. With one covariance for several classes, what they have in common is left out."""
    parts = np.zeros((values.shape[1], len(means), len(values)))
    seen = ~np.isnan(values)
    if seen.all():
        return _of_complete(values, means, covariances)
    patterns, pattern = np.unique(seen, axis=0, return_inverse=True)
    for rows, present in zip(np.split(np.argsort(pattern), np.cumsum(np.bincount(pattern))), patterns, strict=False):
        if len(columns := np.flatnonzero(present)):
            found = _of_complete(values[rows][:, columns], means[:, columns], covariances[:, columns][:, :, columns])
            parts[np.ix_(columns, np.arange(len(means)), rows)] = found
    return parts


def _of_complete(values: Floats, means: Floats, covariances: Floats) -> Floats:
    scale = np.sqrt(covariances.diagonal(0, 1, 2))[:, None, :]
    spectrum, axes = np.linalg.eigh(covariances / scale / scale.mT)
    spectrum = np.maximum(spectrum, 1e-16)[:, None, :]
    whitener = (axes / np.sqrt(spectrum)) @ axes.mT / scale.mT
    if len(covariances) < len(means):
        # The squares would cancel between the classes, and take a far row's digits with them.
        centres = (means[:, None, :] - means[0]) @ whitener
        parts = centres * ((values - means[0]) @ whitener - centres / 2)
    else:
        log_variances = np.log(spectrum) @ (axes**2).mT + 2 * np.log(scale)
        parts = -0.5 * (((values - means[:, None, :]) @ whitener) ** 2 + log_variances + LOG_2PI)
    return parts.transpose(2, 0, 1)
