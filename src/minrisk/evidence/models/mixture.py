"""A Gaussian mixture for each class: p(x|j) = Σ_m π_jm N(x; μ_jm, Σ_jm)."""

from collections.abc import Callable
from typing import ClassVar, Literal

import numpy as np

from minrisk.basics.arrays import Floats
from minrisk.basics.record import require
from minrisk.basics.size_limits import MAX_GAUSSIAN_DIMENSION, check_limit
from minrisk.data.frames import ArrayRows
from minrisk.data.rows import Rows
from minrisk.evidence.base import Training
from minrisk.evidence.contributions import mixing_weights
from minrisk.evidence.features import quiet_solvers
from minrisk.evidence.models.gaussian.model import GaussianClasses
from minrisk.evidence.models.gaussian.moments import RIDGE
from minrisk.evidence.models.gaussian.normal import Covariance, gap_groups
from minrisk.evidence.models.joint import ClassRows, JointClasses, split_columns
from minrisk.theory.posterior import log_sum_exp

_MOST_COMPONENTS = 8
_MOST_ROWS_PER_CLASS = 10_000
_MOST_STEPS = 50
_GROUP_FOLDS = 3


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

    def joint_parts(self, rows: Rows) -> Floats:
        by_class = []
        for mixture in self.mixtures:
            parts = mixture.log_likelihood_parts(rows)
            by_class.append(np.einsum("dmn,nm->dn", parts, mixing_weights(np.log(mixture.prior), parts.sum(axis=0).T)))
        return np.stack(by_class, axis=1)


def fit_mixture(training: Training) -> MixtureClasses:
    """scikit-learn's k-means gives the start. EM is our own, since its mixtures take neither weights nor gaps."""
    data, discrete = split_columns(training, _MOST_ROWS_PER_CLASS)
    remedy = "Ignore some columns, or use the model 'naive-bayes'."
    check_limit(len(data.features), MAX_GAUSSIAN_DIMENSION, "columns for a covariance matrix", remedy)
    mixtures = []
    for j, rows in enumerate(data.classes):
        centre, scale = data.means[j], np.sqrt(data.variances[j])
        standardised = rows._replace(values=(rows.values - centre) / scale)
        choose = _best_on_other_groups if training.is_grouped else _best_by_bic
        chosen = choose(data.features, standardised, training.seed)
        best = _without_small_components(chosen, standardised.values, training.fewest_rows)
        if best is None:
            best = _fitted(data.features, standardised.values, standardised.weights, 1, training.seed)[1]
        covariances = best.covariances * np.outer(scale, scale)
        mixtures.append(best.replace(means=centre + best.means * scale, covariances=covariances))
    return MixtureClasses(inputs=data.inputs, features=data.features, discrete=discrete, mixtures=tuple(mixtures))


def _without_small_components(mixture: GaussianClasses, values: Floats, fewest_rows: int) -> GaussianClasses | None:
    """A component that has settled on a few outliers would give them away. None if all are so small."""
    nearest = mixture.log_scores(ArrayRows(values, mixture.features)).argmax(axis=1)
    kept = np.bincount(nearest, minlength=mixture.class_count) >= fewest_rows
    if not kept.any():
        return None
    prior = mixture.prior[kept] / mixture.prior[kept].sum()
    return mixture.replace(prior=prior, means=mixture.means[kept], covariances=mixture.covariances[kept])


def _best_by_bic(features: tuple[str, ...], rows: ClassRows, seed: int) -> GaussianClasses:
    """The number of components with the least BIC = −2 log L + parameters · log n."""
    d, mixtures = len(features), {}

    def bic(count: int) -> float:
        log_likelihood, mixtures[count] = _fitted(features, rows.values, rows.weights, count, seed)
        return -2 * log_likelihood + count * (d + 1) * (d + 2) / 2 * np.log(max(rows.weights.sum(), 2))

    return mixtures[_cheapest_count(bic, len(rows.values) // (d + 2))]


def _best_on_other_groups(features: tuple[str, ...], rows: ClassRows, seed: int) -> GaussianClasses:
    """The number of components under which held-out groups are likeliest. BIC would give each group a component."""
    fold = np.unique(rows.groups, return_inverse=True)[1] % _GROUP_FOLDS
    held_out = [fold == one for one in np.unique(fold)]

    def log_loss(count: int) -> float:
        loss = 0.0
        for held in held_out:
            _, mixture = _fitted(features, rows.values[~held], rows.weights[~held], count, seed)
            loss -= rows.weights[held] @ log_sum_exp(mixture.log_scores(ArrayRows(rows.values[held], features)), axis=1)
        return loss

    most = min(int((~held).sum()) for held in held_out) // (len(features) + 2)
    return _fitted(features, rows.values, rows.weights, _cheapest_count(log_loss, most) if most > 1 else 1, seed)[1]


def _cheapest_count(cost: Callable[[int], float], most: int) -> int:
    """Components are added until two in a row have not helped."""
    costs = [cost(1)]
    while len(costs) < min(most, _MOST_COMPONENTS) and np.argmin(costs) >= len(costs) - 2:
        costs.append(cost(len(costs) + 1))
    return int(np.argmin(costs)) + 1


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


def _fitted(
    features: tuple[str, ...], values: Floats, weights: Floats, count: int, seed: int
) -> tuple[float, GaussianClasses]:
    """EM on standardised values: the log-likelihood, and the mixture.

    Each covariance counts one extra row of its starting spread, so that none collapses onto a few points.
    """
    start, gaps = _start(features, values, weights, count, seed), gap_groups(values)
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
