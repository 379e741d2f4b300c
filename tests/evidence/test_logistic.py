import warnings

import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn.exceptions import ConvergenceWarning

from minrisk.evidence.features import quiet_solvers
from minrisk.evidence.models.logistic.fit import fit_logistic
from tests.evidence.samples import posteriors, training


def drawn(proba, random):
    return (random.random((len(proba), 1)) > proba.cumsum(axis=1)).sum(axis=1)


@pytest.mark.parametrize("c", [2, 4])
def test_planted_effects_of_numbers_categories_and_gaps_are_recovered(c):
    random = np.random.default_rng(0)
    x, code, gap = random.normal(size=20_000), random.integers(0, 3, 20_000), random.random(20_000) < 0.2
    slopes, at_gap, *effects = random.normal(size=(5, c))
    truth = softmax(np.where(gap[:, None], at_gap, x[:, None] * slopes) + np.array(effects)[code], axis=1)
    X = {"x": np.where(gap, np.nan, 5000 + 40 * x), "kind": np.array(["a", "b", None])[code]}
    assert np.abs(posteriors(fit_logistic(training(X, drawn(truth, random))), X) - truth).mean() < 0.01


def test_curves_follow_what_a_line_cannot():
    random = np.random.default_rng(0)
    x = random.uniform(-2, 2, 5000)
    truth = expit(x**2 - 1.5)
    table = training(x, (random.random(5000) < truth).astype(int))
    curved, straight = (np.abs(posteriors(fit_logistic(table, flag), x)[:, 1] - truth).mean() for flag in (True, False))
    assert curved < 0.03 < 0.15 < straight


def test_columns_of_noise_are_shrunk_away():
    X, y = np.random.default_rng(0).normal(size=(300, 40)), np.arange(200) % 2
    assert posteriors(fit_logistic(training(X[:200], y)), X[200:])[:, 1].std() < 0.1


def test_separable_classes_are_never_certain():
    x = np.array([-2.0, -1, 1, 2])
    assert 0.5 < posteriors(fit_logistic(training(x, [0, 0, 1, 1])), x)[3, 1] < 0.9999


def test_many_categories_are_learnt_and_an_unseen_one_is_average():
    random = np.random.default_rng(0)
    code = random.integers(0, 300, 9000)
    y = (random.random(9000) < np.where(code % 2, 0.9, 0.1)).astype(int)
    model = fit_logistic(training({"town": [f"t{number}" for number in code]}, y))
    assert posteriors(model, {"town": ["t0", "t1", "new"]})[:, 1] == pytest.approx([0.1, 0.9, 0.5], abs=0.12)


def test_quiet_solvers_hide_no_deprecation():
    with warnings.catch_warnings(record=True, action="always") as heard, quiet_solvers():
        for category in (ConvergenceWarning, RuntimeWarning, FutureWarning, DeprecationWarning):
            warnings.warn_explicit("remark", category, "solver.py", 1, module="sklearn.linear_model")
    assert [one.category for one in heard] == [FutureWarning, DeprecationWarning]
