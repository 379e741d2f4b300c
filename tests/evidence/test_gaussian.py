from functools import reduce

import numpy as np
import polars as pl
import pytest
from scipy.special import softmax
from scipy.stats import multivariate_normal
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.naive_bayes import GaussianNB

import minrisk as mr
from minrisk.data.frames import as_rows
from minrisk.evidence.models.gaussian.model import gaussian_from
from minrisk.evidence.models.gaussian.moments import Moments
from tests.evidence.samples import blobs, plain_fit, posteriors, training, with_gaps
from tests.support import shared

FORMS = ["full", "shared", "diagonal"]
LINE, LINE_CLASSES = np.array([[-1.0], [0], [1], [2], [3], [4]]), [0, 0, 0, 1, 1, 1]


def plain_log_densities(model, X):
    def density(x, j):
        seen = ~np.isnan(x)
        if not seen.any():
            return 0.0
        return multivariate_normal(model.means[j][seen], model.covariance_of(j)[np.ix_(seen, seen)]).logpdf(x[seen])

    return np.array([[density(x, j) for j in range(model.class_count)] for x in X])


@pytest.mark.parametrize(("model", "errors"), [("gaussian-shared", [167, 257]), ("gaussian", [6, 244])])
def test_vowel_errors_are_the_published_ones(model, errors):
    table = pl.read_csv(shared("data/vowel.csv"))
    parts = [table.filter(split=name).drop("split") for name in ("train", "test")]
    policy = plain_fit(parts[0], "y", model)
    assert [(policy.decide(part) != part["y"].to_numpy()).sum() for part in parts] == errors


@pytest.mark.parametrize("model", ["gaussian", "gaussian-shared"])
@pytest.mark.parametrize(
    ("X", "row"),
    [
        (LINE, [2]),
        (LINE * 1e-6, [2e-6]),
        (LINE + 1e7, [1e7 + 2]),
        (np.hstack([LINE, LINE]), [2, 2]),
        (np.hstack([LINE, LINE]), [2, np.nan]),
    ],
)
def test_variances_are_maximum_likelihood_whatever_the_units_or_duplicates(model, X, row):
    assert plain_fit(X, LINE_CLASSES, model).posterior([row])[0, 1] == pytest.approx(0.904651, abs=1e-6)


def test_a_feature_with_no_spread_within_classes_still_counts():
    policy = plain_fit([[0, 1], [0, 2], [0, 3], [1, 1], [1, 2], [1, 4]], LINE_CLASSES, "gaussian-shared")
    assert policy.decide([[0, 3], [1, 1]]).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("form", "peer"), [("shared", LinearDiscriminantAnalysis(solver="lsqr")), ("diagonal", GaussianNB())]
)
def test_posteriors_agree_with_scikit_learn(form, peer):
    X, y = blobs(301)
    assert plain_fit(X, y, mr.Gaussian(form)).posterior(X) == pytest.approx(peer.fit(X, y).predict_proba(X), abs=1e-6)


def test_estimates_are_the_weighted_mean_and_covariance():
    X, y = blobs()
    weights = np.random.default_rng(0).uniform(0.5, 3, len(y))
    model = mr.Gaussian()(training(X, y, weights))
    for j in range(3):
        assert model.means[j] == pytest.approx(np.average(X[y == j], axis=0, weights=weights[y == j]))
        assert model.covariances[j] == pytest.approx(np.cov(X[y == j].T, aweights=weights[y == j], ddof=0), abs=1e-7)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("offset", [0, 100, 1e6])
def test_fast_scores_equal_the_plain_formula_with_gaps_marginalised(form, offset):
    X, y = blobs(d=4)
    model, rows = mr.Gaussian(form)(training(X + offset, y)), with_gaps(X[:60] + offset, 0.3)
    expected = plain_log_densities(model, rows)
    assert model.log_likelihood(as_rows(rows)) == pytest.approx(expected, abs=1e-7)
    assert posteriors(model, rows) == pytest.approx(softmax(expected + np.log(model.prior), axis=1), abs=1e-8)


def test_narrow_classes_far_apart_keep_their_precision():
    X, y = blobs()
    X[y == 2] += 1e5
    model = mr.Gaussian("diagonal")(training(X, y))
    assert posteriors(model, X[:30]) == pytest.approx(softmax(plain_log_densities(model, X[:30]), axis=1), abs=1e-9)


def test_with_gaps_the_fit_maximises_the_likelihood_of_what_was_seen():
    # With gaps in the second column only, the maximum has a closed form: regress it on the first (Anderson, 1957).
    X, y = blobs(400, d=2, c=2)
    X[X[:, 0] > np.quantile(X[:, 0], 0.8), 1] = np.nan
    model = mr.Gaussian()(training(X, y))
    for j in range(2):
        first, second = X[y == j].T
        seen = ~np.isnan(second)
        slope, intercept = np.polyfit(first[seen], second[seen], 1)
        noise = np.var(second[seen] - slope * first[seen])
        assert model.means[j] == pytest.approx([first.mean(), intercept + slope * first.mean()], abs=1e-3)
        assert model.covariances[j][1] == pytest.approx([slope * first.var(), noise + slope**2 * first.var()], abs=1e-3)


@pytest.mark.parametrize("form", FORMS)
def test_moments_of_parts_merge_into_those_of_the_whole(form):
    X, y = blobs()
    whole = training(X + 1e5, y)
    parts = [whole.take(part) for part in np.array_split(np.argsort(y), 7)]
    merged = reduce(Moments.merge, (Moments.of(part, form) for part in parts))
    model, expected = gaussian_from(merged, whole.features, whole.prior), mr.Gaussian(form)(whole)
    assert model.means == pytest.approx(expected.means, abs=1e-9)
    assert model.covariances == pytest.approx(expected.covariances, abs=1e-9)


def test_a_table_of_many_blocks_gives_the_plain_estimates_and_actions():
    X, y = blobs(150_000, d=32, c=2)
    model = mr.Gaussian()(training(X, y))
    assert model.covariances[1] == pytest.approx(np.cov(X[y == 1].T, ddof=0), abs=1e-7)
    plain = np.array([multivariate_normal(model.means[j], model.covariances[j]).logpdf(X[:40_000]) for j in range(2)])
    assert np.array_equal(plain_fit(X, y, "gaussian").action_index(X[:40_000]), plain.argmax(axis=0))


def test_shrinkage_draws_towards_the_pooled_variances():
    X, y = blobs()
    own = np.array([np.cov(X[y == j].T, ddof=0) for j in range(3)])
    expected = 0.7 * own + 0.3 * np.diag(np.diag(own.mean(axis=0)))
    assert mr.Gaussian(shrinkage=0.3)(training(X, y)).covariances == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("form", FORMS)
def test_more_columns_than_rows_are_safe(form):
    X, y = blobs(9, d=30)
    assert plain_fit(10 * y[:, None] + X, y, mr.Gaussian(form)).decide(10 * y[:, None] + X).tolist() == y.tolist()


def test_far_out_the_wider_class_wins():
    policy = plain_fit([-1.5, 0, 1.5, -9, 0, 9], LINE_CLASSES, "gaussian")
    assert policy.decide([0, 1e3, -1e200, 1.7e308]).tolist() == [0, 1, 1, 1]


def test_text_is_refused_by_its_column():
    with pytest.raises(mr.InputError, match=r"numeric columns only, and 'colour'.*naive-bayes"):
        plain_fit({"size": LINE[:, 0], "colour": list("aabbab")}, LINE_CLASSES, "gaussian")


@pytest.mark.parametrize("options", [{"covariance": "tied"}, {"shrinkage": 1.5}, {"shrinkage": "auto"}])
def test_bad_options_are_refused(options):
    with pytest.raises(mr.InputError, match=next(iter(options))):
        mr.Gaussian(**options)
