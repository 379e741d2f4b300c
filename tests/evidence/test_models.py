"""What must hold of every model."""

import pickle
import subprocess
import sys
from functools import cache

import numpy as np
import pandas as pd
import polars as pl
import pytest

import minrisk as mr
from minrisk.evidence.models.registry import MODELS
from tests.evidence.samples import (
    blobs,
    fit,
    mixed,
    plain_fit,
    posteriors,
    taken,
    training,
    with_gaps,
    working_lightgbm,
)

EVERY = [*MODELS, "auto"]


def table_for(model, c=2):
    X, y = mixed(c=c)
    return ({name: X[name] for name in X if name != "colour"} if model.startswith("gaussian") else X), y


@cache
def policy_for(model, c=2):
    return fit(*table_for(model, c), model=model, folds=2)


@pytest.mark.parametrize("c", [2, 3])
@pytest.mark.parametrize("model", EVERY)
def test_it_learns_from_mixed_columns_with_gaps(model, c):
    X, y = mixed(2000, c, seed=5)
    assert (policy_for(model, c).decide(X) != y).mean() < 0.5 * (1 - 1 / c)


@pytest.mark.parametrize("model", EVERY)
def test_a_saved_or_pickled_policy_gives_the_same_posteriors(model, tmp_path):
    policy, (X, _) = policy_for(model), mixed(seed=5)
    expected = policy.posterior(X)
    policy.save(tmp_path / "policy.json")
    assert np.array_equal(mr.load(tmp_path / "policy.json").posterior(X), expected)
    assert np.array_equal(pickle.loads(pickle.dumps(policy)).posterior(X), expected)


@pytest.mark.parametrize("model", EVERY)
def test_a_row_scores_the_same_alone_and_in_any_container(model):
    policy, (X, _) = policy_for(model), table_for(model)
    expected = policy.posterior(X)
    alone = np.vstack([policy.posterior(taken(X, [row])) for row in range(30)])
    assert alone == pytest.approx(expected[:30], abs=1e-12)
    lists = {name: X[name].tolist() for name in reversed(X)}
    for table in (pd.DataFrame(lists), pl.DataFrame(lists), pd.DataFrame(X).to_numpy()):
        assert policy.posterior(table) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("model", EVERY)
def test_extreme_and_empty_rows_get_posteriors(model):
    values = [1.7e308, -1.7e308, 1e-320, np.nan]
    X = {"colour": ["mauve", "red", "", None], "size": values, "flag": values, "spread": values}
    assert policy_for(model).posterior(X).sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize("model", EVERY)
def test_an_infinite_value_is_refused_by_row_and_column(model):
    X, y = table_for(model)
    X["size"][4] = np.inf
    for use in (policy_for(model).decide, lambda X: fit(X, y, model=model)):
        with pytest.raises(mr.InputError, match=r"row 5 .*'size' is infinite"):
            use(X)


@pytest.mark.parametrize("model", EVERY)
def test_constant_features_give_the_priors(model):
    policy = plain_fit(np.full((40, 2), 0.1), [0] * 30 + [1] * 10, model)
    assert policy.posterior([[0.1, 0.1], [5, np.nan]]) == pytest.approx(np.array([[0.75, 0.25]] * 2))


@pytest.mark.parametrize("model", EVERY)
@pytest.mark.parametrize("y", [[0, 1], [0, 0, 1], [0, 1, 2], [0] * 20 + [1] * 19 + [2]])
def test_classes_of_one_row_survive_cross_validation(model, y):
    X = np.random.default_rng(0).normal(size=(len(y), 2))
    assert fit(X, y, model=model, folds=2).posterior(X).sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize("units", [[1000, 1e-6, 1e9], [1e-40, 1e-125, 1e130]])
@pytest.mark.parametrize("model", EVERY)
def test_units_do_not_matter(model, units):
    X, y = blobs(120, c=2)
    X = with_gaps(X, 0.1)
    scaled = plain_fit(X * units, y, model).posterior(X * units)
    assert scaled == pytest.approx(plain_fit(X, y, model).posterior(X), abs=1e-6)


@pytest.mark.parametrize(("unit", "message"), [(1e-200, "differ by under 1e-130"), (1e200, "too large")])
@pytest.mark.parametrize("model", [model for model in MODELS if model != "boosted-trees"])
def test_values_whose_squares_no_float_holds_are_refused(model, unit, message):
    X, y = blobs(120, c=2)
    with pytest.raises(mr.InputError, match=message):
        plain_fit(X * [1, unit, 1], y, model)


@pytest.mark.parametrize("model", [model for model in MODELS if model != "boosted-trees"])
def test_a_weight_of_two_is_a_repeated_row_and_of_zero_a_dropped_one(model):
    X, y = table_for(model)
    # Enough gaps to be learnt from, since a weight does not make one row several.
    X["size"][:30] = np.nan
    weights = np.arange(len(y)) % 4
    # Rows that were simply repeated would be taken for copies, and held together.
    expected = plain_fit(X, y, model, counts=weights).posterior(X)
    assert plain_fit(X, y, model, sample_weight=weights).posterior(X) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("model", EVERY)
def test_weights_move_the_posteriors_as_they_move_the_classes(model):
    X, y = np.random.default_rng(0).normal(size=(200, 1)), np.arange(200) % 2
    policy = fit(X, y, model=model, sample_weight=np.where(y, 9e-3, 1e-3), folds=2)
    assert policy.posterior(X)[:, 1].mean() == pytest.approx(0.9, abs=0.03)


@pytest.mark.parametrize("model", MODELS)
def test_a_class_without_rows_is_improbable(model):
    if model == "boosted-trees":
        working_lightgbm()
    X, y = blobs(100, c=2)
    assert posteriors(MODELS[model](training(X, 2 * y)), X)[:, 1].mean() < 0.03


@pytest.mark.parametrize("model", EVERY)
def test_the_callers_arrays_are_not_modified(model):
    X, y = blobs(60, c=2)
    X, weights = with_gaps(X), np.full(60, 0.5)
    for array in (X, y, weights):
        array.flags.writeable = False
    assert len(fit(X, y, model=model, sample_weight=weights, folds=2).decide(X)) == 60


def test_deciding_imports_no_fitting_library(tmp_path):
    for model in EVERY:
        policy_for(model).save(tmp_path / f"{model}.json")
    program = """
import pathlib, sys, minrisk
for path in pathlib.Path().glob("*.json"):
    minrisk.load(path).decide({"colour": ["red"], "size": [1], "flag": [0], "spread": [2]})
print(sorted({"sklearn", "lightgbm", "scipy"} & sys.modules.keys()))
"""
    assert subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True) == "[]\n"


def test_an_unknown_model_gets_a_suggestion():
    with pytest.raises(mr.InputError, match="Did you mean 'naive-bayes'"):
        fit(*blobs(), model="naive_bayes")
