from dataclasses import replace

import numpy as np
import pytest
from pydantic import TypeAdapter
from scipy import stats

import minrisk as mr
from minrisk.data.frames import as_rows
from minrisk.data.splits import backtest, folds, measuring
from minrisk.data.times import Times
from minrisk.evidence.base import Training
from minrisk.evidence.kinds import AnyEvidence
from minrisk.evidence.numbers.given import given_forecast
from minrisk.learn.forecasts import cross_forecast

BAND = mr.Forecast(quantiles={0.1: "low", 0.5: "middle", 0.9: "high"})


def training_of(columns, values, **more):
    bands = np.quantile(values, [0.25, 0.5, 0.75]).searchsorted(values)
    return Training(as_rows(columns), 4, labels=bands, values=values, features=tuple(columns), **more)


def uneven(n, seed=0):
    """One column moves the centre, and another the spread."""
    rng = np.random.default_rng(seed)
    columns = {"x": rng.uniform(-1, 1, n), "z": rng.uniform(-1, 1, n)}
    law = stats.norm(4 * columns["x"], np.exp(columns["z"]))
    return columns, law.rvs(random_state=rng), law


def banded(n, narrowing, seed=0):
    _, values, law = uneven(n, seed)
    reach = narrowing * (law.ppf(0.9) - law.mean())
    return {"low": law.mean() - reach, "middle": law.mean(), "high": law.mean() + reach}, values


def quantile(forecaster, columns, level):
    (belief,) = forecaster.predict(as_rows(columns))
    return belief.values[np.cumsum(belief.chances).searchsorted(level)]


@pytest.fixture(scope="module")
def learnt():
    columns, values, _ = uneven(2000)
    return cross_forecast("auto", training_of(columns, values), [], "auto").whole


@pytest.mark.parametrize(("level", "tolerance"), [(0.1, 0.035), (0.5, 0.035), (0.9, 0.035), (0.99, 0.008)])
def test_levels_hold_among_both_calm_and_noisy_rows(learnt, level, tolerance):
    columns, _, law = uneven(2000, seed=1)
    reached = law.cdf(quantile(learnt, columns, level))
    for part in (columns["z"] < 0, columns["z"] > 0):
        assert reached[part].mean() == pytest.approx(level, abs=tolerance)


def test_a_stored_forecast_predicts_the_same_and_explains_its_centre(learnt):
    rows, adapter = as_rows(uneven(20, seed=1)[0]), TypeAdapter(AnyEvidence)
    stored = adapter.validate_json(adapter.dump_json(learnt))
    assert (stored.predict(rows)[0].values == learnt.predict(rows)[0].values).all()
    assert stored.contributions(rows).end[:, 0] == pytest.approx(learnt.points(rows))


def test_one_wild_value_leaves_the_usual_levels_alone():
    columns, values, _ = uneven(1000)
    values[3] = 1e6
    forecaster = cross_forecast("linear", training_of(columns, values), [], "auto").whole
    columns, _, law = uneven(1000, seed=1)
    for level in (0.1, 0.5, 0.9):
        assert np.abs(quantile(forecaster, columns, level) - law.ppf(level)).mean() < 0.3


@pytest.mark.parametrize("model", ["linear", mr.Forecast(point="x")], ids=["linear", "point"])
@pytest.mark.parametrize("count", [2, 5, "backtest"])
def test_a_split_s_forecast_learns_from_its_training_rows_alone(model, count):
    columns, values, _ = uneven(400)
    training = training_of(columns, values, times=Times(np.arange(400.0), False) if count == "backtest" else None)
    splits = backtest(training, 3, 10.0, 0) if count == "backtest" else folds(training, count, 0)
    changed = values + 50
    train = measuring(splits)[1].train
    changed[train] = values[train]
    one, other = (cross_forecast(model, replace(training, values=some), splits, "auto") for some in (values, changed))
    assert len(one.by_split) == len(measuring(splits))
    assert one.by_split[1] == other.by_split[1]
    assert one.whole != other.whole


def test_steady_growth_is_carried_into_the_next_period():
    rng = np.random.default_rng(0)
    values, x = np.arange(6).repeat(100) + rng.normal(size=600), {"x": rng.random(600)}
    training = training_of(x, values, times=Times(np.arange(600.0), False))
    (belief,) = cross_forecast("linear", training, [], "auto").whole.predict(training.rows)
    assert belief.mean_of(belief.values).mean() == pytest.approx(6, abs=1)


def test_errors_are_those_of_new_groups():
    rng = np.random.default_rng(0)
    shop = np.arange(40).repeat(15)
    values = rng.normal(0, 5, 40)[shop] + rng.normal(0, 0.1, 600)
    training = training_of({"area": rng.random(40)[shop]}, values, groups=shop)
    forecaster, new = cross_forecast("auto", training, [], "auto").whole, {"area": rng.random(100)}
    assert np.mean(quantile(forecaster, new, 0.9) - quantile(forecaster, new, 0.1)) > 9


@pytest.mark.parametrize("timed", [False, True])
@pytest.mark.parametrize("n", [10, 30])
def test_a_constant_is_forecast_with_certainty(n, timed):
    times = Times(np.arange(n * 1.0), False) if timed else None
    training = training_of({"x": np.random.default_rng(0).random(n)}, np.full(n, 2.5), times=times)
    assert (cross_forecast("auto", training, [], "auto").whole.predict(training.rows)[0].values == 2.5).all()


def test_given_quantiles_are_kept_and_put_in_order():
    columns = {"low": [1.0, 6.0], "middle": [2.0, 5.0], "high": [4.0, 9.0]}
    forecaster = given_forecast(BAND, as_rows(columns))
    assert np.array([quantile(forecaster, columns, level) for level in (0.1, 0.5, 0.9)]) == pytest.approx(
        np.array([[1, 5], [2, 6], [4, 9]])
    )
    assert (quantile(forecaster, columns, 0.99) > [4, 9]).all()
    assert quantile(forecaster, columns, 0.001)[0] == 0


def test_given_draws_are_equally_likely():
    rows = as_rows({"a": [3.0], "b": [-1.0], "c": [1.0]})
    (belief,) = given_forecast(mr.Forecast(draws=["a", "b", "c"]), rows).predict(rows)
    assert belief.values[:, 0].tolist() == [-1, 1, 3]
    assert belief.chances[:, 0] == pytest.approx(1 / 3)


@pytest.mark.parametrize(
    ("narrowing", "calibrate", "reached"), [(0.5, "auto", 0.9), (0.5, "none", 0.74), (1, "auto", 0.9)]
)
def test_quantiles_are_recalibrated_only_where_that_helps(narrowing, calibrate, reached):
    forecaster = cross_forecast(BAND, training_of(*banded(1500, narrowing)), [], calibrate).whole
    columns, values = banded(5000, narrowing, seed=1)
    assert np.mean(values <= quantile(forecaster, columns, 0.9)) == pytest.approx(reached, abs=0.025)
    assert ("recalibrated" in forecaster.title) == (narrowing < 1 and calibrate == "auto")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({}, "exactly one"),
        ({"point": "a", "draws": ["a", "b"]}, "exactly one"),
        ({"quantiles": {0.5: "a"}}, "two or more levels"),
        ({"quantiles": {10: "a", 90: "b"}}, "between 0 and 1"),
        ({"draws": "ab"}, "list of two or more"),
        ({"draws": ["a", "a"]}, "'a' twice"),
        ({"draws": ["a", "gap"]}, "row 2 of .*'gap' is empty"),
        ({"point": "a"}, "Give a target"),
    ],
)
def test_a_bad_forecast_is_refused_with_its_cause(arguments, words):
    with pytest.raises(mr.InputError, match=words):
        given_forecast(mr.Forecast(**arguments), as_rows({"a": [1.0, 2.0], "gap": [1.0, np.nan]}))


@pytest.mark.parametrize(
    ("model", "calibrate", "n", "words"),
    [("logistic", "auto", 50, "'linear'"), ("auto", "isotonic", 50, "cannot calibrate"), ("auto", "auto", 9, "9 rows")],
)
def test_what_cannot_learn_a_number_is_refused(model, calibrate, n, words):
    with pytest.raises(mr.InputError, match=words):
        cross_forecast(model, training_of(*uneven(n)[:2]), [], calibrate)
