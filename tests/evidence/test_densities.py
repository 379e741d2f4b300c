"""Mixtures and kernel densities."""

import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import multivariate_normal, norm
from sklearn.mixture import GaussianMixture

from minrisk.data.frames import as_rows
from minrisk.evidence.models.kernel import fit_kernel
from minrisk.evidence.models.mixture import fit_mixture
from minrisk.evidence.models.registry import MODELS, has_densities
from tests.evidence.samples import blobs, posteriors, training, with_gaps


def exclusive_or(n, seed):
    random = np.random.default_rng(seed)
    corners = random.integers(0, 2, (n, 2))
    return 6.0 * corners + random.normal(size=(n, 2)), corners.sum(axis=1) % 2


@pytest.mark.parametrize("model", [model for model in MODELS if has_densities(model)])
def test_densities_integrate_to_one_in_the_datas_units(model):
    X, y = blobs(d=1)
    grid = np.linspace(-1500, 1500, 6001)
    density = np.exp(MODELS[model](training(100 * X, y)).log_likelihood(as_rows(grid)))
    assert np.trapezoid(density, grid, axis=0) == pytest.approx(1, abs=1e-6)


@pytest.mark.parametrize("fitter", [fit_kernel, fit_mixture])
@pytest.mark.parametrize("gaps", [0, 0.2])
def test_classes_of_two_clusters_are_told_apart(fitter, gaps):
    (X, y), (new, truth) = exclusive_or(400, 0), exclusive_or(1000, 1)
    assert (posteriors(fitter(training(with_gaps(X, gaps), y)), new).argmax(axis=1) != truth).mean() < 0.02


def test_kernel_densities_equal_direct_summation_far_into_the_tails():
    X, y = blobs(90)
    model = fit_kernel(training(X, y))
    rows = with_gaps(np.vstack([X[:10], 50 * X[:10], 1e4 * X[:10]]))
    for j in range(3):
        kernels = np.nansum(norm.logpdf(rows[:, None], X[y == j], model.bandwidths), axis=2)
        expected = logsumexp(kernels, axis=1) - np.log(30)
        assert model.log_likelihood(as_rows(rows))[:, j] == pytest.approx(expected, rel=1e-10, abs=1e-10)


def test_a_mixture_finds_the_components_that_scikit_learn_finds():
    X, y = exclusive_or(2000, 0)
    for j, mixture in enumerate(fit_mixture(training(X, y)).mixtures):
        peer = GaussianMixture(2, random_state=0).fit(X[y == j])
        ours, theirs = np.argsort(mixture.means[:, 0]), np.argsort(peer.means_[:, 0])
        assert mixture.prior[ours] == pytest.approx(peer.weights_[theirs], abs=1e-3)
        assert mixture.means[ours] == pytest.approx(peer.means_[theirs], abs=0.01)
        assert mixture.covariances[ours] == pytest.approx(peer.covariances_[theirs], abs=0.01)


def test_a_mixtures_density_is_the_sum_over_its_components():
    X, y = exclusive_or(300, 0)
    model = fit_mixture(training(X, y))
    one = model.mixtures[0]
    parts = [multivariate_normal(*pair).pdf(X) for pair in zip(one.means, one.covariances, strict=True)]
    assert np.exp(model.log_likelihood(as_rows(X))[:, 0]) == pytest.approx(one.prior @ parts)


def test_one_gaussian_gets_one_component():
    assert [len(mixture.prior) for mixture in fit_mixture(training(*blobs(900))).mixtures] == [1, 1, 1]
