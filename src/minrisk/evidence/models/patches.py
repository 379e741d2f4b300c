"""Kernel densities that hold no row: each class is cut into patches of neighbouring rows, with a normal for each."""

from collections.abc import Iterator

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.evidence.base import Training
from minrisk.evidence.models.gaussian.model import GaussianClasses
from minrisk.evidence.models.joint import split_columns
from minrisk.evidence.models.mixture import MixtureClasses

_MOST_ROWS_PER_CLASS = 10_000
_MOST_PATCHES, _MOST_NUMBERS = 200, 150_000
_AXES = 5
"""A patch keeps only its main axes. With all of them, few rows in many columns could be worked out."""
_SHARE_OF_SPREAD, _TIMES_THE_REST, _LEAST_BLUR = 0.1, 1.5, 1e-4


def fit_patches(training: Training) -> MixtureClasses:
    """Every patch is blurred alike, by a share of the patches' variance and by more than what their other axes had."""
    data, discrete = split_columns(training, _MOST_ROWS_PER_CLASS)
    if not data.features:
        return MixtureClasses(inputs=data.inputs, features=(), discrete=discrete, mixtures=())
    d, scale = len(data.features), np.sqrt(training.prior @ data.variances)
    most = min(_MOST_PATCHES, _MOST_NUMBERS // d**2)
    size = max(training.fewest_rows, d, sum(len(rows.values) for rows in data.classes) // most)
    shares, means, scatters, gap_variances = [], [], [], []
    for rows, mean, variance in zip(data.classes, data.means, data.variances, strict=True):
        gaps = np.isnan(rows.values)
        values = np.where(gaps, 0.0, (rows.values - mean) / scale)
        patches = list(_patches(values, size))
        shares.append(np.array([rows.weights[patch].sum() for patch in patches]) / rows.weights.sum())
        # Within a patch rows count alike, or its mean could be one heavy row.
        centres = np.array([values[patch].mean(axis=0) for patch in patches])
        deviations = (values[patch] - centre for patch, centre in zip(patches, centres, strict=True))
        means.append(mean + scale * centres)
        scatters.append(np.array([own.T @ own / len(own) for own in deviations]))
        gap_variances.append(np.array([gaps[patch].mean(axis=0) for patch in patches]) * variance / scale**2)
    decomposed = list(map(np.linalg.eigh, scatters))
    spectra = np.concatenate([variances for variances, _ in decomposed])
    blur = np.median(_SHARE_OF_SPREAD * spectra.mean(axis=1) + _TIMES_THE_REST * spectra[:, :-_AXES].sum(axis=1) / d)
    mixtures = []
    for share, mean, own, added in zip(shares, means, decomposed, gap_variances, strict=True):
        covariances = _main_axes(*own) + (added + max(blur, _LEAST_BLUR))[:, :, None] * np.eye(d)
        covariances *= np.outer(scale, scale)
        mixtures.append(
            GaussianClasses(covariance="full", features=data.features, prior=share, means=mean, covariances=covariances)
        )
    return MixtureClasses(inputs=data.inputs, features=data.features, discrete=discrete, mixtures=tuple(mixtures))


def _patches(values: Floats, size: int) -> Iterator[Ints]:
    """The farthest row and its nearest neighbours make a patch, until too few are left for two."""
    values, left = np.ascontiguousarray(values), np.arange(len(values))
    while len(left) >= 2 * size:
        rest = values.take(left, axis=0)
        farthest = rest[_squares(rest - rest.mean(axis=0)).argmax()]
        order = np.argsort(_squares(rest - farthest), kind="stable")
        yield left[order[:size]]
        left = left[order[size:]]
    yield left


def _squares(deviations: Floats) -> Floats:
    return np.einsum("ij,ij->i", deviations, deviations).round(9)


def _main_axes(variances: Floats, axes: Floats) -> Floats:
    kept = (axes[:, :, -_AXES:] * variances[:, None, -_AXES:].clip(0)) @ axes[:, :, -_AXES:].mT
    return (kept + kept.mT) / 2
