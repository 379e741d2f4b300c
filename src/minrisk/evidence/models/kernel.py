"""Parzen densities: p(x|j) = Σ_i w_i N(x; x_i, diag h²) over the rows of class j."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import ClassVar, Literal

import numpy as np

from minrisk.basics.arrays import Floats
from minrisk.basics.parallel import block_rows
from minrisk.basics.record import IntVector, Matrix, Record, Vector, require
from minrisk.data.rows import Rows
from minrisk.evidence.base import Shares, Training
from minrisk.evidence.contributions import mixing_weights
from minrisk.evidence.features import drawn_in, finite_matrix
from minrisk.evidence.models.gaussian.normal import LOG_2PI, require_near
from minrisk.evidence.models.joint import ClassRows, JointClasses, split_columns
from minrisk.theory.posterior import posterior

_MOST_POINTS = 20_000
_PROBES = 600
_FACTORS = 2.0 ** np.array([0, -0.5, 0.5, -1, -1.5, -2])
# Scott's rule counts every row, and so is far too narrow where the rows of a group are near-copies.
_WIDER_FOR_GROUPS = 2.0 ** np.array([1, 1.5, 2, 3, 4])


class Cloud(Record):
    """One class's rows. Where a row had a gap it holds the class's mean, and its kernel there is wider by `variances`.

    `gaps` are those cells' positions, counting through `points` row by row.
    """

    points: Matrix
    weights: Shares
    gaps: IntVector
    variances: Vector

    def model_post_init(self, _: object) -> None:
        require(self.points.shape == (len(self.weights), len(self.variances)), "points must be weights × variances")
        require(((self.gaps >= 0) & (self.gaps < self.points.size)).all(), "gaps must be positions in points")
        require(((self.variances >= 0) & (self.variances < 1e300)).all(), "variances must not be negative or so large")


class KernelClasses(JointClasses):
    """A cloud of points for each class, and one bandwidth h per feature, in the feature's units."""

    kind: Literal["kernel"] = "kernel"
    title: ClassVar[str] = "kernel densities"
    bandwidths: Vector
    clouds: tuple[Cloud, ...]

    def model_post_init(self, _: object) -> None:
        super().model_post_init(_)
        d = len(self.features)
        require(len(self.clouds) == (self.class_count if d else 0), "each class must have a cloud")
        require(len(self.bandwidths) == d, "each feature must have a bandwidth")
        require(((self.bandwidths > 1e-150) & (self.bandwidths < 1e150)).all(), "bandwidths must be positive")
        for cloud in self.clouds:
            require(len(cloud.variances) == d, "each cloud must cover the features")
            require_near(np.vstack([cloud.points, self.clouds[0].points[0]]), self.bandwidths[None] ** 2)

    def joint_log_density(self, rows: Rows) -> Floats:
        densities = np.empty((self.class_count, len(rows)))
        for j, span, values in self._blocks(rows):
            densities[j, span] = _log_total(self._kernels[j].at(values))
        return densities.T

    def joint_parts(self, rows: Rows) -> Floats:
        parts = np.empty((len(self.features), self.class_count, len(rows)))
        for j, span, values in self._blocks(rows):
            parts[:, j, span] = self._kernels[j].parts(values).T
        return parts

    def _blocks(self, rows: Rows) -> Iterator[tuple[int, slice, Floats]]:
        """Each class, with as many rows at a time as fit in the cache beside its points."""
        values = drawn_in(finite_matrix(rows, self.features), self._kernels[0].centre, self.bandwidths)
        for j, cloud in enumerate(self.clouds):
            size = block_rows(4 * len(cloud.weights))
            for start in range(0, len(values), size):
                yield j, slice(start, start + size), values[start : start + size]

    @cached_property
    def _kernels(self) -> list["_Kernels"]:
        return [_Kernels(cloud, self.bandwidths) for cloud in self.clouds]


class _Kernels:
    """log (w_i N(x; x_i, ·)) for every point of a cloud, with the squares multiplied out into one matrix product."""

    def __init__(self, cloud: Cloud, bandwidths: Floats) -> None:
        self.centre = np.median(cloud.points, axis=0)
        self._bandwidths = bandwidths
        points = (cloud.points - self.centre) / bandwidths
        variances = np.tile(bandwidths**2, (len(cloud.weights), 1))
        variances.flat[cloud.gaps] += cloud.variances[cloud.gaps % len(bandwidths)]
        precision = bandwidths**2 / variances
        constants = -0.5 * (precision * points**2 + np.log(variances) + LOG_2PI)
        self._table = np.vstack([-0.5 * precision.T, (precision * points).T, constants.T, np.log(cloud.weights)])

    def at(self, values: Floats) -> Floats:
        return self._powers(values) @ self._table

    def parts(self, values: Floats) -> Floats:
        """The cloud's log density as a sum over the features, n × d."""
        powers, table = self._powers(values)[:, :-1], self._table[:-1]
        weights = mixing_weights(self._table[-1], powers @ table)
        return (powers * (weights @ table.T)).reshape(len(values), 3, -1).sum(axis=1)

    def _powers(self, values: Floats) -> Floats:
        seen = ~np.isnan(values)
        z = np.where(seen, (values - self.centre) / self._bandwidths, 0.0)
        return np.column_stack([z**2, z, seen, np.ones(len(z))])


def _log_total(terms: Floats) -> Floats:
    """`log_sum_exp` along each row, in place. Terms too small to count are raised, since underflow is slow."""
    top = terms.max(axis=1, keepdims=True)
    terms -= top
    return np.log(np.exp(np.maximum(terms, -100.0, out=terms), out=terms).sum(axis=1)) + top[:, 0]


def fit_kernel(training: Training) -> KernelClasses:
    """Scott's bandwidth, h = σ n^(−1/(d + 4)) with the pooled within-class σ, times the factor that classifies best."""
    training = replace(training, fewest_in_class=1)
    data, discrete = split_columns(training, max(_MOST_POINTS // training.class_count, 100))
    if not data.features:
        return KernelClasses(inputs=data.inputs, features=(), discrete=discrete, bandwidths=np.zeros(0), clouds=())
    clouds = tuple(
        Cloud(
            points=np.where(np.isnan(values), data.means[j], values),
            weights=weights / weights.sum(),
            gaps=np.flatnonzero(np.isnan(values)),
            variances=data.variances[j],
        )
        for j, (values, weights, _) in enumerate(data.classes)
    )
    points_per_class = np.mean([len(cloud.weights) for cloud in clouds])
    scott = np.sqrt(training.prior @ data.variances) * points_per_class ** (-1 / (len(data.features) + 4))
    factors = np.append(_FACTORS, _WIDER_FOR_GROUPS) if training.is_grouped else _FACTORS
    losses = [_left_out_loss(data.classes, clouds, factor * scott, training.prior) for factor in factors]
    bandwidths = scott * factors[np.argmin(np.round(losses, 9))]
    return KernelClasses(
        inputs=data.inputs, features=data.features, discrete=discrete, bandwidths=bandwidths, clouds=clouds
    )


def _left_out_loss(classes: list[ClassRows], clouds: tuple[Cloud, ...], bandwidths: Floats, prior: Floats) -> float:
    """The Brier score of some of the points, each classified by the points of all other groups."""
    kernels = [_Kernels(cloud, bandwidths) for cloud in clouds]
    loss = 0.0
    probed = [j for j, cloud in enumerate(clouds) if len(cloud.weights) > 1]
    for j in probed[:: 1 + len(probed) // 50]:
        cloud = clouds[j]
        probes = np.arange(0, len(cloud.weights), 1 + len(cloud.weights) * min(len(probed), 50) // _PROBES)
        terms = [one.at(classes[j].values[probes]) for one in kernels]
        for some, rows in zip(terms, classes, strict=True):
            # Not −∞, since one group may hold all of a class.
            some[classes[j].groups[probes, None] == rows.groups] = -1e300
        errors = posterior(np.array([_log_total(some) for some in terms]).T + np.log(prior))
        errors[:, j] -= 1
        loss += prior[j] * np.average((errors**2).sum(axis=1), weights=cloud.weights[probes])
    return loss
