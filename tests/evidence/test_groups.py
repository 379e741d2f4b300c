"""Near-copies within a group must not pass for new evidence when a model makes its inner choices."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from minrisk.data.frames import as_rows
from minrisk.data.splits import folds
from minrisk.evidence.calibration.select import log_losses
from minrisk.evidence.models.logistic.nearby import NearbyFits
from minrisk.evidence.models.registry import MODELS
from tests.evidence.samples import blobs, training, working_lightgbm

TUNED = ["kernel", "mixture", "logistic", "boosted-trees"]


def fitted(model, X, y, groups):
    if model == "boosted-trees":
        working_lightgbm()
    return MODELS[model](replace(training(X, y), groups=groups))


def patients(count, visits, columns, seed):
    """Each patient's visits are nearly the same, and only the first column says anything of the class."""
    random = np.random.default_rng(seed)
    groups = np.repeat(np.arange(count), visits)
    X = random.normal(size=(count, columns))[groups] + 0.02 * random.normal(size=(len(groups), columns))
    X[:, 0] += groups % 2
    return X, groups % 2, groups


@pytest.mark.parametrize(("model", "columns"), [("kernel", 3), ("mixture", 3), ("logistic", 12), ("boosted-trees", 3)])
def test_knowing_the_groups_gives_better_probabilities_for_new_patients(model, columns):
    X, y, groups = patients(24, 12, columns, seed=0)
    new, labels, _ = patients(1000, 1, columns, seed=1)
    aware, blind = (log_losses(fitted(model, X, y, one).log_scores(as_rows(new)), labels) for one in (groups, None))
    assert aware.mean() < 0.7 * blind.mean()


@pytest.mark.parametrize("model", TUNED)
@pytest.mark.parametrize("groups", [np.arange(60), np.zeros(60, int)], ids=["one each", "one for all"])
def test_groups_that_say_nothing_change_nothing(model, groups):
    X, y = blobs(60, 2, 2)
    assert fitted(model, X, y, groups) == fitted(model, X, y, None)


@pytest.mark.parametrize("model", TUNED)
def test_a_class_may_be_a_single_group(model):
    X, y = blobs(60, 2, 3)
    groups = np.where(y == 2, 9, np.arange(60) % 5)
    assert np.isfinite(fitted(model, X, y, groups).log_scores(as_rows(X))).all()


def logistic(X, y, weights, penalty):
    return LogisticRegression(solver="newton-cholesky", tol=1e-9).fit(X, y, weights / penalty)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("penalty", [3.0, 12.0])
def test_steps_from_the_whole_fit_give_what_fitting_each_fold_does(classes, penalty):
    random, groups = np.random.default_rng(0), np.arange(1200) // 3
    X, weights = random.normal(size=(1200, 4)), random.uniform(0.5, 2, 1200)
    y = (X[:, :classes] + random.gumbel(size=(400, classes))[groups]).argmax(axis=1)
    splits, wanted = folds(replace(training(X, y), groups=groups), 4, 0), 0.0
    for train, test in splits:
        scores = logistic(X[train], y[train], weights[train], penalty).predict_log_proba(X[test])
        wanted += weights[test] @ log_losses(scores, y[test])
    nearby = NearbyFits(logistic(X, y, weights, 3), X, y, weights, splits)
    assert nearby.held_out_loss(penalty) == pytest.approx(wanted, rel=2e-5)


def test_steps_from_a_fit_that_knows_the_patients_by_heart_are_given_up():
    X, y, groups = patients(24, 12, 12, seed=0)
    splits, weights = folds(replace(training(X, y), groups=groups), 4, 0), np.ones(len(y))
    assert NearbyFits(logistic(X, y, weights, 0.1), X, y, weights, splits).held_out_loss(0.1) is None
