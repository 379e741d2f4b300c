"""A Gaussian mixture for each class: p(x|j) = Σ_m π_jm N(x; μ_jm, Σ_jm)."""

from typing import ClassVar, Literal

import numpy as np

from minrisk.basics.arrays import Floats
from minrisk.basics.record import require
from minrisk.basics.size_limits import MAX_GAUSSIAN_DIMENSION, check_limit
from minrisk.data.rows import Rows
from minrisk.evidence.base import Training
from minrisk.evidence.features import quiet_solvers
from minrisk.evidence.models.gaussian.model import GaussianClasses
from minrisk.evidence.models.gaussian.moments import RIDGE
from minrisk.evidence.models.gaussian.normal import Covariance, GapGroup, gap_groups
from minrisk.evidence.models.joint import JointClasses, split_columns
from minrisk.theory.posterior import log_sum_exp

_MOST_COMPONENTS = 8
_MOST_ROWS_PER_CLASS = 10_000
_MOST_STEPS = 50


class MixtureClasses(JointClasses):
    """`mixtures[j]` holds class j's components, as if they were classes: its prior is π_j."""

    kind: Literal["mixture"] = "mixture"
    title: ClassVar[str] = "Gaussian mixtures"
    mixtures: tuple[GaussianClasses, ...]

    def model_post_init(self, _: object) -> None:
        super().model_post_init(_)
        require(len(self.mixtures) == (self.class_count if self.features else 0), "each class must have a mixture")
        for mixture in self.mixtures:
            require(mixture.features == self.features, "each mixture must cover the features")
            require(mixture.covariance == "full", "a mixture's covariance must be full")

    def joint_log_density(self, rows: Rows) -> Floats:
        # With full covariances, the log scores are log π + log N with no constant dropped.
        return np.array([log_sum_exp(mixture.log_scores(rows), axis=1) for mixture in self.mixtures]).T


def fit_mixture(training: Training) -> MixtureClasses:
    """scikit-learn's k-means gives the start. EM is our own, since its mixtures take neither weights nor gaps."""
    data, discrete = split_columns(training, _MOST_ROWS_PER_CLASS)
    remedy = "Ignore some columns, or use the model 'naive-bayes'."
    check_limit(len(data.features), MAX_GAUSSIAN_DIMENSION, "columns for a covariance matrix", remedy)
    mixtures = []
    for j, (values, weights) in enumerate(data.classes):
        centre, scale = data.means[j], np.sqrt(data.variances[j])
        best = _best_mixture(data.features, (values - centre) / scale, weights, training.seed)
        covariances = best.covariances * np.outer(scale, scale)
        mixtures.append(best.replace(means=centre + best.means * scale, covariances=covariances))
    return MixtureClasses(inputs=data.inputs, features=data.features, discrete=discrete, mixtures=tuple(mixtures))


def _best_mixture(features: tuple[str, ...], values: Floats, weights: Floats, seed: int) -> GaussianClasses:
    """The number of components with the least BIC = −2 log L + parameters · log n, for standardised values."""
    d, gaps = values.shape[1], gap_groups(values)
    tried: list[tuple[float, GaussianClasses]] = []
    for count in range(1, max(1, min(_MOST_COMPONENTS, len(values) // (d + 2))) + 1):
        start = _start(features, values, weights, count, seed)
        log_likelihood, mixture = _expectation_maximisation(values, weights, gaps, start)
        parameters = count * (d + 1) * (d + 2) / 2
        tried.append((-2 * log_likelihood + parameters * np.log(max(weights.sum(), 2)), mixture))
        if np.argmin([cost for cost, _ in tried]) < len(tried) - 2:
            break
    return min(tried, key=lambda one: one[0])[1]


def _start(features: tuple[str, ...], values: Floats, weights: Floats, count: int, seed: int) -> GaussianClasses:
    means, variances = np.zeros((1, len(features))), np.ones(len(features))
    if count > 1:
        from sklearn.cluster import KMeans
        from threadpoolctl import threadpool_limits

        filled = np.nan_to_num(values)
        # The folds already run side by side, and more threads than cores spend their time waiting for each other.
        with quiet_solvers(), threadpool_limits(1, "openmp"):
            clusters = KMeans(count, n_init=3, random_state=seed % 2**32).fit(filled, sample_weight=weights)
        means = clusters.cluster_centers_
        variances = np.average((filled - means[clusters.labels_]) ** 2, axis=0, weights=weights) + 0.01
    shares, covariances = np.full(count, 1 / count), np.tile(np.diag(variances), (count, 1, 1))
    return GaussianClasses(covariance="full", features=features, prior=shares, means=means, covariances=covariances)


def _expectation_maximisation(
    values: Floats, weights: Floats, gaps: list[GapGroup], start: GaussianClasses
) -> tuple[float, GaussianClasses]:
    """Each covariance counts one extra row of its starting spread, so that none collapses onto a few points."""
    shares, means, covariances = start.prior, list(start.means), list(start.covariances)
    log_likelihood = -np.inf
    for _ in range(_MOST_STEPS):
        normals = [(mean, Covariance(matrix)) for mean, matrix in zip(means, covariances, strict=True)]
        joint = np.array([spread.log_density(values - mean, gaps) for mean, spread in normals])
        joint += np.log(shares)[:, None]
        density = log_sum_exp(joint, axis=0)
        last, log_likelihood = log_likelihood, float(weights @ density)
        if abs(log_likelihood - last) < 1e-4 * weights.sum():
            break
        responsibilities = np.exp(joint - density) * weights + 1e-100
        means, covariances = [], []
        for (mean, spread), share in zip(normals, responsibilities, strict=True):
            filled = mean + spread.filled(values - mean, gaps)
            means.append(share @ filled / share.sum())
            deviations = (filled - means[-1]) * np.sqrt(share)[:, None]
            scatter = deviations.T @ deviations + spread.unseen_scatter(gaps, share) + start.covariances[0]
            covariances.append(((scatter + scatter.T) / 2 + RIDGE * np.diag(np.diag(scatter))) / (share.sum() + 1))
        mass = responsibilities.sum(axis=1)
        shares = mass / mass.sum()
    return log_likelihood, start.replace(prior=shares, means=means, covariances=covariances)
