"""Near-copies within a group must not pass for new evidence when a model makes its inner choices."""

from dataclasses import replace

import numpy as np
import pytest

from minrisk.data.frames import as_rows
from minrisk.evidence.calibration.select import log_losses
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
