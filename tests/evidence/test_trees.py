import numpy as np
import pytest

from minrisk.data.frames import as_rows
from minrisk.evidence.models.trees.dump import from_lightgbm
from minrisk.evidence.models.trees.fit import fit_boosted_trees
from minrisk.evidence.models.trees.tree import Feature
from tests.evidence.samples import posteriors, training, with_gaps, working_lightgbm


@pytest.fixture(autouse=True)
def lightgbm():
    return working_lightgbm()


@pytest.mark.parametrize("c", [2, 3])
def test_our_arrays_give_what_lightgbm_predicts(c, lightgbm):
    random = np.random.default_rng(0)
    values = np.column_stack([random.normal(size=1500), random.integers(-3, 4, 1500), random.integers(0, 20, 1500)])
    y = ((values[:, 0] > 0) + values[:, 1] + values[:, 2] + (random.random(1500) < 0.2)).astype(int) % c
    values = with_gaps(values, 0.1)
    objective = {"objective": "binary"} if c == 2 else {"objective": "multiclass", "num_class": c}
    settings = objective | {"num_leaves": 32, "min_data_in_leaf": 2, "min_data_per_group": 5, "verbosity": -1}
    booster = lightgbm.train(settings | {"num_threads": 1}, lightgbm.Dataset(values, y, categorical_feature=[2]), 140)
    features = [Feature(column="x1"), Feature(column="x2"), Feature(column="x3", categories=tuple(map(str, range(20))))]
    model = from_lightgbm(booster.dump_model(), features, np.zeros(c), 0, {})
    on_thresholds = np.concatenate([tree.threshold[tree.feature == 0] for tree in model.trees])[:500]
    # LightGBM splits around zero at ±1e-35, and reads any value that small as zero.
    on_thresholds = on_thresholds[np.abs(on_thresholds) > 1e-30]
    values[: len(on_thresholds), 0] = on_thresholds
    values[-50:, 2] = 99
    scores, expected = model.log_scores(as_rows(values)), booster.predict(values, raw_score=True, num_threads=1)
    assert (scores[:, 1] if c == 2 else scores) == pytest.approx(expected, abs=1e-10)


@pytest.mark.parametrize(("n", "error"), [(1000, 0.07), (30_000, 0.02)])
def test_trees_learn_an_interaction_and_its_probabilities(n, error):
    random = np.random.default_rng(0)
    X = {"x": random.normal(size=n), "side": random.choice(["left", "right"], n, p=[0.4, 0.6])}
    truth = np.where((X["x"] > 0.3) == (X["side"] == "left"), 0.9, 0.2)
    model = fit_boosted_trees(training(X, (random.random(n) < truth).astype(int)))
    assert np.abs(posteriors(model, X)[:, 1] - truth).mean() < error


def test_a_gap_that_training_never_had_goes_with_most_rows():
    x = np.linspace(-1, 9, 300)
    model = fit_boosted_trees(training(x, (x > 1).astype(int)))
    assert posteriors(model, [0, np.nan]).argmax(axis=1).tolist() == [0, 1]


@pytest.mark.parametrize("gaps", [[5], [11], list(range(0, 120, 10))])
def test_a_gap_that_lightgbm_learnt_no_side_for_goes_with_most_rows(gaps, lightgbm):
    random = np.random.default_rng(0)
    x = random.normal(size=6000)
    y = (random.random(6000) < 1 / (1 + np.exp(3 + 2 * x))).astype(int)
    x[gaps] = np.nan
    # So small a sample for the bins holds no gap, as 50,000 rows of a large table may not.
    settings = {"objective": "binary", "bin_construct_sample_cnt": 100, "verbosity": -1, "num_threads": 1, "seed": 1}
    dump = lightgbm.train(settings, lightgbm.Dataset(x[:, None], y, params=settings), 40).dump_model()
    assert dump["tree_info"][0]["tree_structure"]["missing_type"] == "None"
    copied = from_lightgbm(dump, [Feature(column="x")], np.zeros(2), 0, {})
    for model in (copied, fit_boosted_trees(training({"x": x}, y))):
        gap, lowest = posteriors(model, {"x": [np.nan, -10]})[:, 1]
        assert gap < 0.2 < 0.7 < lowest


@pytest.mark.parametrize("unit", [1e-40, 1e-300, -1e-40, 1e305])
def test_trees_decide_alike_in_any_unit(unit):
    random = np.random.default_rng(0)
    x = random.lognormal(size=1000)
    y = (random.random(1000) < np.where(x > 1, 0.9, 0.1)).astype(int)
    x[:50], x[50:100] = 0, np.nan
    plain, scaled = (
        posteriors(fit_boosted_trees(training({"x": x * one}, y)), {"x": x * one}) for one in (np.sign(unit), unit)
    )
    assert scaled == pytest.approx(plain, abs=1e-9)
