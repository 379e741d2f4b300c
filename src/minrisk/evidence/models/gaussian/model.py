"""Gaussian classes: p(x|j) = N(x; μ_j, Σ_j), fitted by maximum likelihood."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import ClassVar, Literal, get_args

import numpy as np

from minrisk.basics.arrays import Floats
from minrisk.basics.errors import InputError
from minrisk.basics.record import Matrix, Tensor, require
from minrisk.basics.size_limits import MAX_GAUSSIAN_DIMENSION, check_limit
from minrisk.data.names import listed
from minrisk.data.rows import Rows
from minrisk.evidence.base import ClassDensities, Training
from minrisk.evidence.features import Names, drawn_in, finite_matrix, require_numeric
from minrisk.evidence.models.gaussian import kernels
from minrisk.evidence.models.gaussian.moments import RIDGE, Form, Moments, Normals
from minrisk.evidence.models.gaussian.normal import Covariance, gap_groups, normal_log_density, require_near
from minrisk.evidence.models.gaussian.parts import log_density_parts

_MOST_EM_STEPS = 100
_EM_TOLERANCE = 1e-5


class GaussianClasses(ClassDensities):
    """log_scores_j = log N(x; means[j], Σ_j) + log prior[j], over the columns that a row has.

    `covariances` is c × d × d if full, 1 × d × d if shared, and c × 1 × d (the variances) if diagonal. It includes
    the ridge and any shrinkage. `covariance_of(j)` is Σ_j in every form.
    """

    kind: Literal["gaussian"] = "gaussian"
    covariance: Form
    features: Names
    means: Matrix
    covariances: Tensor

    def model_post_init(self, _: object) -> None:
        c, d = len(self.prior), len(self.features)
        shape = {"full": (c, d, d), "shared": (1, d, d), "diagonal": (c, 1, d)}[self.covariance]
        require(self.means.shape == (c, d), f"means must be {c} × {d}")
        require(self.covariances.shape == shape, f"covariances must be {shape}")
        require_near(self.means, self._variances)
        require(self.covariance == "diagonal" or self.normals, "covariances must be positive definite")

    @property
    def columns(self) -> tuple[str, ...]:
        return self.features

    @property
    def title(self) -> str:
        return f"Gaussian classes with {self.covariance} covariance"

    def covariance_of(self, j: int) -> Floats:
        """Σ_j, d × d."""
        stored = self.covariances[j % len(self.covariances)]
        return np.diag(stored[0]) if self.covariance == "diagonal" else stored

    def log_scores(self, rows: Rows) -> Floats:
        if not self.features:
            return np.tile(np.log(self.prior), (len(rows), 1))
        with np.errstate(all="ignore"):
            scores = self._discriminant(rows.matrix(self.features))
            # A gap, an infinity or an overflow shows in the result, so the input needs no pass of its own.
            if np.vdot(scores, scores) < np.inf:
                return scores.T
            unusual = np.flatnonzero(~(np.abs(scores).max(axis=0) < 1e150))
        values = self._within_reach(finite_matrix(rows, self.features)[unusual])
        gappy = np.isnan(values).any(axis=1)
        scores[:, unusual[~gappy]] = self._discriminant(values[~gappy])
        scores[:, unusual[gappy]] = (self._log_densities(values[gappy]) + np.log(self.prior)).T
        return scores.T

    def log_likelihood(self, rows: Rows) -> Floats:
        return self._log_densities(self._within_reach(finite_matrix(rows, self.features)))

    def log_likelihood_parts(self, rows: Rows) -> Floats:
        values = self._within_reach(finite_matrix(rows, self.features))
        if self.covariance == "diagonal":
            return normal_log_density(values.T[:, None], self.means.T[:, :, None], self._variances.T[:, :, None])
        return log_density_parts(values, self.means, self.covariances)

    @cached_property
    def normals(self) -> Normals:
        """Each class's mean and factorised covariance."""
        factors = [Covariance(self.covariance_of(j)) for j in range(len(self.covariances))]
        return [(mean, factors[j % len(factors)]) for j, mean in enumerate(self.means)]

    def _log_densities(self, values: Floats) -> Floats:
        if self.covariance == "diagonal":
            pairs = zip(self.means, self._variances, strict=True)
            return np.array([normal_log_density(values, mean, variance).sum(axis=1) for mean, variance in pairs]).T
        gaps = gap_groups(values)
        return np.array([covariance.log_density(values - mean, gaps) for mean, covariance in self.normals]).T

    def _within_reach(self, values: Floats) -> Floats:
        return drawn_in(values, self.means[0], np.sqrt(self._variances.min(axis=0)))

    @cached_property
    def _variances(self) -> Floats:
        return self.covariances[:, 0] if self.covariance == "diagonal" else self.covariances.diagonal(0, 1, 2)

    @cached_property
    def _discriminant(self) -> kernels.Discriminant:
        if self.covariance == "diagonal":
            return kernels.diagonal_discriminant(self.prior, self.means, self._variances)
        if self.covariance == "shared":
            return kernels.linear_discriminant(self.prior, self.means, self.normals[0][1])
        return kernels.quadratic_discriminant(self.prior, self.normals)


@dataclass(frozen=True)
class Gaussian:
    """Gaussian classes, p(x|j) = N(x; μ_j, Σ_j), to pass to `fit` as `model=`.

    The means and covariances are fitted by maximum likelihood. Columns must be numeric, and may have gaps.

    Parameters
    ----------
    covariance : {"full", "shared", "diagonal"}, default "full"
        One matrix per class (quadratic boundaries), one for all classes (linear boundaries), or each class's
        variances only (independent columns).
    shrinkage : float, default 0.0
        A number s from 0 to 1. Each Σ becomes (1 − s) Σ + s D, where D is diagonal and holds the pooled within-class
        variances. It helps when a class has few rows for its number of columns.

    Raises
    ------
    InputError
        If `covariance` is none of the three forms, or `shrinkage` is not a number from 0 to 1.

    Examples
    --------
    >>> import minrisk as mr
    >>> fish = {"length": [30, 32, 35, 37, 50, 53, 55, 58], "kind": ["salmon"] * 4 + ["bass"] * 4}
    >>> policy = mr.fit(mr.MinError(), fish, "kind", model=mr.Gaussian("shared"), folds=0)
    >>> policy.decide({"length": [33, 54]}).tolist()
    ['salmon', 'bass']
    """

    covariance: Form = "full"
    shrinkage: float = 0.0
    has_densities: ClassVar[bool] = True

    def __post_init__(self) -> None:
        if self.covariance not in get_args(Form):
            raise InputError(f"covariance must be one of {listed(get_args(Form))}, not {self.covariance!r}.")
        if not (isinstance(self.shrinkage, Real) and 0 <= self.shrinkage <= 1):
            raise InputError(f"shrinkage must be a number from 0 to 1, not {self.shrinkage!r}.")

    def __call__(self, training: Training) -> GaussianClasses:
        require_numeric(training, "gaussian")

        def measure(features: tuple[str, ...], given: Normals | None) -> Moments:
            return Moments.of(replace(training, features=features), self.covariance, given)

        return estimate_gaussian(self, training.features, measure, training.prior)


def estimate_gaussian(
    spec: Gaussian,
    features: tuple[str, ...],
    measure: Callable[[tuple[str, ...], Normals | None], Moments],
    prior: Floats,
) -> GaussianClasses:
    """`measure(features, given)` is `Moments.of` over all the rows, wherever they are.

    It is called once, unless there are gaps and covariances: then EM starts from independent columns.
    """
    if spec.covariance != "diagonal":
        remedy = "Ignore some columns, or use the model 'gaussian-diagonal'."
        check_limit(len(features), MAX_GAUSSIAN_DIMENSION, "columns for a covariance matrix", remedy)
    moments = measure(features, None)
    model = gaussian_from(moments, features, prior, spec.shrinkage)
    if moments.has_gaps and spec.covariance != "diagonal" and model.features:
        for _ in range(_MOST_EM_STEPS):
            last = model
            model = gaussian_from(measure(last.features, last.normals), last.features, prior, spec.shrinkage)
            if model.features == last.features and _change(last, model) < _EM_TOLERANCE:
                break
    return model


def gaussian_from(moments: Moments, features: Sequence[str], prior: Floats, shrinkage: float = 0.0) -> GaussianClasses:
    """μ_j = the class mean, Σ_j = scatter ÷ weight. Constant and empty columns are left out."""
    keep = moments.varying()
    means, variances = (values[:, keep] for values in moments.marginals())
    pooled = moments.squares.sum(axis=0)[keep] / moments.seen.sum(axis=0)[keep]
    added = shrinkage * pooled + RIDGE * moments.overall()[1][keep]
    if moments.form == "diagonal":
        covariances = ((1 - shrinkage) * variances + added)[:, None, :]
    else:
        shared = moments.form == "shared"
        weight = moments.class_weight.sum(keepdims=True) if shared else moments.class_weight
        covariances = (pooled[None] if shared else variances)[:, :, None] * np.eye(len(keep))
        if not moments.has_gaps:
            scatter = moments.products[np.ix_(np.flatnonzero(weight), keep, keep)]
            covariances[weight > 0] = (scatter + scatter.mT) / (2 * weight[weight > 0, None, None])
        if not shared:
            known = moments.known[:, keep]
            both_known = known[:, :, None] & known[:, None, :]
            covariances = np.where(both_known, covariances, variances[:, :, None] * np.eye(len(keep)))
        covariances = (1 - shrinkage) * covariances + np.diag(added)
    names = tuple(features[position] for position in keep)
    return GaussianClasses(covariance=moments.form, features=names, prior=prior, means=means, covariances=covariances)


def _change(old: GaussianClasses, new: GaussianClasses) -> float:
    """The largest move of a parameter, in standard deviations."""
    scale = np.sqrt(new.covariances.diagonal(0, 1, 2).max(axis=0))
    moves = (new.means - old.means) / scale, (new.covariances - old.covariances) / scale / scale[:, None]
    return max(float(np.abs(move).max()) for move in moves)
