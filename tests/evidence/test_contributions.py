"""Each model's log scores, split by column."""

from itertools import permutations

import numpy as np
import pytest
from scipy import linalg, special, stats

import minrisk as mr
from minrisk.data.frames import as_rows
from minrisk.evidence.calibration.maps import Affine, Curve, Isotonic
from minrisk.evidence.contributions import Contributions, mixing_weights
from minrisk.evidence.models.average import Average, Member
from minrisk.evidence.models.logistic.fit import fit_logistic
from minrisk.evidence.models.registry import MODELS
from minrisk.evidence.models.trees.dump import from_lightgbm
from minrisk.evidence.models.trees.tree import Feature
from minrisk.theory.posterior import log_posterior, posterior
from tests.evidence.samples import blobs, mixed, training, with_gaps, working_lightgbm

CURVE = Curve(knots=[-3, -1, 2], values=[-2, 0, 1], below=0.5, above=0.5, reach=1)


def assert_adds_up(evidence, X):
    rows = as_rows(X)
    found = evidence.contributions(rows)
    assert found.parts.shape == (len(evidence.columns), evidence.class_count, len(rows))
    assert log_posterior(found.end) == pytest.approx(log_posterior(evidence.log_scores(rows)), abs=1e-9)


@pytest.mark.parametrize("c", [2, 3])
@pytest.mark.parametrize("model", MODELS)
def test_the_parts_add_up_to_the_scores(model, c):
    if model == "boosted-trees":
        working_lightgbm()
    X, y = mixed(90, c)
    if model.startswith("gaussian"):
        del X["colour"]
    assert_adds_up(MODELS[model](training(X, y)), X)


@pytest.mark.parametrize("c", [2, 3])
def test_an_average_adds_up_through_each_members_calibration(c):
    X, y = mixed(90, c)
    fewer = {name: X[name] for name in ("spread", "size")}
    members = (
        Member(evidence=fit_logistic(training(X, y), curves=True), calibration=Affine(scale=1.5, bias=np.arange(c))),
        Member(evidence=MODELS["gaussian"](training(fewer, y)), calibration=Isotonic(curves=(CURVE,) * (2 * c - 3))),
    )
    assert_adds_up(Average(inputs=tuple(X), members=members, weights=[0.3, 0.7]), X)


@pytest.mark.parametrize("c", [2, 3])
def test_trees_give_lightgbms_pred_contrib(c):
    lightgbm, random = working_lightgbm(), np.random.default_rng(0)
    values = np.column_stack([random.normal(size=(800, 11)), random.integers(0, 20, 800)])
    y = ((values[:, :11].sum(axis=1) > 0) + values[:, 11] + (random.random(800) < 0.2)).astype(int) % c
    values = with_gaps(values, 0.1)
    objective = {"objective": "binary"} if c == 2 else {"objective": "multiclass", "num_class": c}
    settings = {"num_leaves": 32, "min_data_in_leaf": 2, "min_data_per_group": 5, "verbosity": -1, "num_threads": 1}
    settings |= objective | {"bagging_fraction": 0.8, "bagging_freq": 1}
    booster = lightgbm.train(settings, lightgbm.Dataset(values, y, categorical_feature=[11]), 140 if c == 2 else 45)
    features = [Feature(column=f"x{i}") for i in range(1, 12)]
    features.append(Feature(column="x12", categories=tuple(map(str, range(20)))))
    model = from_lightgbm(booster.dump_model(), features, np.zeros(c), 0, {})
    start, parts = model.contributions(as_rows(values[:300]))
    expected = booster.predict(values[:300], pred_contrib=True, num_threads=1).reshape(300, -1, 13).T
    outputs = slice(c - expected.shape[1], c)
    assert np.abs(parts[:, outputs] - expected[:-1]).max() < 1e-10
    assert start[outputs] == pytest.approx(expected[-1, :, 0], abs=1e-10)


def test_a_logistic_term_is_its_slope_times_the_distance_from_the_mean():
    X, y = blobs(200, 3, 3)
    X = with_gaps(X + 5, 0.1)
    model, seen = fit_logistic(training(X, y)), ~np.isnan(X)
    for i, part in enumerate(model.contributions(as_rows(X)).parts):
        assert part[:, seen[:, i]] == pytest.approx(
            np.outer(model.terms[i].slopes, X[seen[:, i], i] - np.nanmean(X[:, i]))
        )


def test_gaussian_parts_are_those_of_the_symmetric_root_whatever_the_units():
    X, y = blobs(200, 3, 2)
    model = MODELS["gaussian"](training(X, y))
    sigma = np.sqrt(np.diag(model.covariances[1]))
    correlation = model.covariances[1] / np.outer(sigma, sigma)
    white = np.linalg.solve(linalg.sqrtm(correlation), ((X - model.means[1]) / sigma).T).T
    expected = stats.norm.logpdf(white) - np.log(sigma) - np.diag(linalg.logm(correlation)) / 2
    parts = model.contributions(as_rows(X)).parts
    assert pytest.approx(expected) == parts[:, 1].T
    other = X[:, ::-1] * [1e6, 1, 1e-4]
    again = MODELS["gaussian"](training(other, y)).contributions(as_rows(other)).parts[::-1]
    assert np.diff(again, axis=1) == pytest.approx(np.diff(parts, axis=1), abs=1e-7)


@pytest.mark.parametrize("model", ["gaussian", "gaussian-shared", "naive-bayes", "mixture", "kernel"])
def test_a_gap_that_is_marginalised_contributes_nothing(model):
    X, y = blobs(90, 3, 2)
    gappy = with_gaps(X, 0.4)
    parts = MODELS[model](training(X, y)).contributions(as_rows(gappy)).parts
    assert not parts.transpose(2, 0, 1)[np.isnan(gappy)].any()


def test_known_distributions_of_two_columns_give_the_shapley_values():
    laws = [stats.multivariate_normal([0, 0], [[1, 0.6], [0.6, 2]]), stats.multivariate_normal([1, 2], np.eye(2))]
    x = np.array([0.7, -0.4])
    parts = mr.solve(mr.MinError(), dict(enumerate(laws))).decider.evidence.contributions(as_rows(x[None])).parts
    for j, law in enumerate(laws):
        alone, expected = stats.norm.logpdf(x, law.mean, np.sqrt(np.diag(law.cov))), np.zeros(2)
        for first, second in permutations(range(2)):
            expected[[first, second]] += alone[first] / 2, (law.logpdf(x) - alone[first]) / 2
        assert parts[:, j, 0] == pytest.approx(expected)


def test_mixing_weights_turn_a_mixture_into_a_sum():
    random = np.random.default_rng(0)
    shares, logs = random.dirichlet(np.ones(7)), random.normal(size=(50, 7)) * np.logspace(-2, 5, 50)[:, None]
    weights = mixing_weights(np.log(shares), logs)
    assert (weights * logs).sum(axis=1) == pytest.approx(special.logsumexp(logs, b=shares, axis=1), rel=1e-9)
    assert weights.sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize("size", [1e-9, 1, 1e3, 1e200])
@pytest.mark.parametrize("c", [2, 4])
@pytest.mark.parametrize("method", ["affine", "floor", "isotonic"])
def test_contributions_pass_exactly_through_calibration_and_bayes_theorem(method, c, size):
    random = np.random.default_rng(0)
    calibration = Affine(scale=0.7, bias=random.normal(size=c), floor=0.01 if method == "floor" else 0)
    if method == "isotonic":
        calibration = Isotonic(curves=(CURVE,) * (1 if c == 2 else c))
    scores = Contributions(random.normal(size=c), size * random.normal(size=(3, c, 40)))
    found = scores.calibrated(calibration).posterior()
    assert found.start == pytest.approx(posterior(calibration.apply(scores.start[None]))[0])
    assert found.end == pytest.approx(posterior(calibration.apply(scores.end)), abs=1e-11)
    if c == 2:
        assert (np.sign(found.parts[:, 1]) == np.sign(scores.parts[:, 1] - scores.parts[:, 0])).all()
