"""A number as the unknown, from rows: what is decided, and whether the figures match fresh rows."""

import pickle

import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.stats import binom, norm

import minrisk as mr

STOCK = mr.Loss.choosing("order", "4 * max(demand - order, 0) + max(order - demand, 0)", low=0)
GAUGE = mr.Loss({"ship": "20 * (abs(demand - 100) > 25)", "scrap": "abs(demand - 100) <= 25"})
SERVICE = "P(demand > order) <= 5%"


def shop(n, seed=0, tails=None):
    random = np.random.default_rng(seed)
    x, noise = random.uniform(0, 1, n), random.normal(size=n) if tails is None else random.standard_t(tails, n)
    return {"x": x, "demand": 80 + 40 * x + (5 + 10 * x) * noise, "day": np.arange(n) // 5}


def stocking_loss(order, demand):
    return 4 * np.maximum(demand - order, 0) + np.maximum(order - demand, 0)


def fitted(rows, loss=STOCK, *, limits=(), confidence=0.95, **options):
    ignore = [] if options.get("time") or options.get("groups") else ["day"]
    criterion = mr.MinRisk(loss, limits=limits, confidence=confidence)
    return mr.fit(criterion, rows, "demand", **{"model": "linear", "ignore": ignore, **options})


@pytest.fixture(scope="module")
def policy():
    return fitted(shop(4_000))


def test_the_order_is_near_the_true_quantile(policy):
    x = np.array([0.1, 0.5, 0.9])
    assert policy.decide({"x": x}) == pytest.approx(80 + 40 * x + (5 + 10 * x) * norm.ppf(0.8), abs=1.5)


def test_a_loss_that_falls_without_end_within_its_bounds_is_refused_unless_the_steps_pass_over_it():
    formula = "abs(demand - order) + 1 / (order - 5.5)"
    with pytest.raises(mr.InputError, match=r"order nears 5\.5"):
        fitted(shop(300), mr.Loss.choosing("order", formula, low=0))
    with pytest.raises(mr.InputError, match=r"order nears 5\.5"):
        mr.solve(mr.MinRisk(mr.Loss.choosing("order", formula, low=0)), unknown={"demand": shop(300)["demand"]})
    policy = fitted(shop(300), mr.Loss.choosing("order", formula, low=0, step=1))
    assert policy.reasons({"x": [0.5]}).action == pytest.approx([100], abs=3)


def test_incomplete_rows_may_fill_a_fractional_capacity_exactly():
    rows = {"low": [np.nan, np.nan, np.nan, 2], "high": [np.nan, np.nan, np.nan, 4]}
    forecast = mr.Forecast(quantiles={0.1: "low", 0.9: "high"})
    policy = mr.fit(mr.MinRisk(STOCK, limits=["sum(order) <= 0.3"]), {"low": [1, 2], "high": [3, 4]}, model=forecast)
    assert policy.decide(rows, on_missing=0.1).tolist() == [0.1, 0.1, 0.1, 0]
    with pytest.raises(mr.InfeasibleError, match="Incomplete rows alone"):
        policy.decide(rows, on_missing=0.1001)


def test_the_figures_are_what_fresh_rows_deliver(policy):
    fresh, summary = shop(100_000, 1), policy.summary
    paid = stocking_loss(policy.decide(fresh), fresh["demand"]).mean()
    assert summary.risk_interval[0] < paid < summary.risk_interval[1]
    measured = mr.evaluate(policy, fresh, "demand")
    assert measured.risk == pytest.approx(paid)
    assert measured.baseline_risk == pytest.approx(stocking_loss(summary.baseline_action, fresh["demand"]).mean())
    assert summary.baseline_action == pytest.approx(np.quantile(shop(4_000)["demand"], 0.8), abs=0.1)
    assert measured.point_risk == pytest.approx(stocking_loss(80 + 40 * fresh["x"], fresh["demand"]).mean(), rel=0.05)
    assert "acting on the point forecast" in str(summary)


@pytest.mark.parametrize(("loss", "limits"), [(STOCK, []), (STOCK, [SERVICE]), (GAUGE, ["P(ship) <= 30%"])])
def test_a_file_and_a_pickle_decide_as_the_policy_does(tmp_path, loss, limits):
    own, rows = fitted(shop(600), loss, limits=limits), shop(50, 1)
    own.save(tmp_path / "policy.json")
    for opened in (mr.load(tmp_path / "policy.json"), pickle.loads(pickle.dumps(own))):
        assert opened.decide(rows).tolist() == own.decide(rows).tolist()
        assert str(opened.summary) == str(own.summary)


def test_named_actions_are_measured_at_each_rows_value():
    rows, fresh = shop(3_000), shop(5_000, 1)
    own = fitted(rows, GAUGE)
    is_bad, ships = np.abs(fresh["demand"] - 100) > 25, own.decide(fresh) == "ship"
    measured = mr.evaluate(own, fresh, "demand")
    assert measured.risk == pytest.approx(np.where(ships, 20 * is_bad, ~is_bad).mean())
    assert measured.action_risk == pytest.approx({"ship": 20 * is_bad.mean(), "scrap": 1 - is_bad.mean()})
    assert measured.risk < measured.baseline_risk


def test_a_loss_may_read_other_columns():
    rows = shop(3_000) | {"margin": np.random.default_rng(2).choice([1.0, 9.0], 3_000)}
    loss = mr.Loss.choosing("order", "margin * max(demand - order, 0) + max(order - demand, 0)")
    orders = fitted(rows, loss).decide({"x": [0.5, 0.5], "margin": [1, 9]})
    assert orders == pytest.approx(100 + 10 * norm.ppf([0.5, 0.9]), abs=1.5)


def test_the_comparison_is_with_the_logged_amounts():
    rows = shop(1_000)
    rows["order"] = 85 + 40 * rows["x"]
    own = fitted(rows, against="order")
    assert own.summary.against.risk == pytest.approx(stocking_loss(rows["order"], rows["demand"]).mean())
    assert own.columns == ("x",)


def test_a_rate_is_measured_on_the_amounts_decided():
    own, fresh = fitted(shop(2_000), limits=[SERVICE]), shop(20_000, 1)
    [check] = mr.evaluate(own, fresh, "demand").limit_checks
    assert check.rate == pytest.approx(np.mean(fresh["demand"] > own.decide(fresh)))
    assert (check.promise, check.verdict) == ("certified", "held")
    assert check.rate > 0.025


@pytest.mark.slow
@pytest.mark.parametrize("tails", [None, 2])
def test_a_service_level_is_broken_no_more_often_than_allowed(tails):
    """The forecast is far too narrow and ignores x, and is not recalibrated."""
    levels, runs = {0.1: "low", 0.9: "high"}, 40

    def with_forecast(rows):
        return rows | {"low": np.full(len(rows["x"]), 90.0), "high": 110 + rows["x"]}

    fresh, broken = with_forecast(shop(20_000, 999, tails)), 0
    for seed in range(runs):
        rows = with_forecast(shop(600, seed, tails))
        own = fitted(rows, limits=[SERVICE], confidence=0.9, model=mr.Forecast(quantiles=levels), calibrate="none")
        broken += np.mean(fresh["demand"] > own.decide(fresh)) > 0.05
    assert broken <= binom.ppf(0.99, runs, 0.1)


@pytest.mark.parametrize("step", [None, 1])
def test_a_shared_capacity_does_not_depend_on_the_order_of_the_rows(step):
    loss = mr.Loss.choosing("order", "4 * max(demand - order, 0) + max(order - demand, 0)", low=0, step=step)
    own, rows = fitted(shop(400), loss, limits=["sum(order) <= 500 per day"]), shop(200, 1)
    backwards = own.decide({name: column[::-1] for name, column in rows.items()})
    assert backwards[::-1] == pytest.approx(own.decide(rows))


def test_a_shared_capacity_is_the_optimum_of_a_linear_programme():
    draws = np.random.default_rng(0).uniform(0, 50, (6, 8)).round()
    names = [f"d{at}" for at in range(8)]
    rows = dict(zip(names, draws.T, strict=True)) | {"day": [1, 1, 1, 2, 2, 2]}
    own = mr.fit(mr.MinRisk(STOCK, limits=["sum(order) <= 70 per day"]), rows, model=mr.Forecast(draws=names))
    orders = own.decide(rows)
    assert np.bincount(rows["day"], orders).max() <= 70
    each = np.kron(np.eye(6), np.ones((8, 1)))
    days = np.kron(np.eye(2), np.ones(3))
    tables = np.block([[-4 * each, -np.eye(48)], [each, -np.eye(48)], [days, np.zeros((2, 48))]])
    best = linprog(np.r_[np.zeros(6), np.ones(48)], tables, np.r_[-4 * draws.ravel(), draws.ravel(), 70, 70])
    assert stocking_loss(orders[:, None], draws).sum() == pytest.approx(best.fun)
    late = own.decide({name: values[2:3] for name, values in rows.items()}, after={"day": [1, 1], "action": [30, 35]})
    assert late.tolist() == pytest.approx([5])


def test_a_capacity_is_in_the_figures():
    own, fresh = fitted(shop(1_000), limits=["sum(order) <= 500 per day"]), shop(5_000, 1)
    orders, measured = own.decide(fresh), mr.evaluate(own, fresh, "demand")
    assert measured.risk == pytest.approx(stocking_loss(orders, fresh["demand"]).mean())
    assert measured.limit_checks[0].rate == pytest.approx(500)
    assert own.summary.risk == pytest.approx(measured.risk, rel=0.1)


def test_a_guarantee_is_refused_beside_a_capacity():
    with pytest.raises(mr.InfeasibleError, match="confidence=None"):
        fitted(shop(600), limits=[SERVICE, "sum(order) <= 500 per day"])


@pytest.mark.parametrize(("role", "measured_on"), [("time", "backtest"), ("groups", "cross-validation")])
def test_time_and_groups_give_honest_figures(policy, role, measured_on):
    summary = fitted(shop(2_000), **{role: "day"}).summary
    assert summary.measured_on == measured_on
    assert summary.risk == pytest.approx(policy.summary.risk, rel=0.1)


def test_rows_without_a_value_are_left_out_only_when_asked():
    rows = shop(500)
    rows["demand"][:50] = np.nan
    with pytest.raises(mr.InputError, match="is missing"):
        fitted(rows)
    assert fitted(rows, unlabelled="skip").summary.rows == 450


@pytest.mark.parametrize(
    ("criterion", "options", "message"),
    [
        (mr.MinRisk({"low": {0: 0, 1: 1}, "high": {0: 1, 1: 0}}), {}, "looks like a quantity"),
        (mr.MinRisk({"buy": "-sales", "pass": 0}), {}, "not the target"),
        (mr.Minimax(GAUGE), {}, "fixed classes"),
        (mr.MinRisk(STOCK), {"prior": {0: 0.5}}, "fixed classes"),
        (mr.MinRisk(STOCK, limits=["sum(order + 1) <= 5"]), {}, "adds up the order"),
        (mr.MinRisk({"a": "log(demand - 100)", "b": 0}), {}, "not finite"),
    ],
)
def test_what_makes_no_sense_is_refused_with_the_cause(criterion, options, message):
    rows = shop(200)
    with pytest.raises(mr.InputError, match=message):
        mr.fit(criterion, rows | {"demand": rows["demand"].round()}, "demand", ignore=["day"], **options)


def test_rows_of_one_day_are_one_draw():
    rows = shop(2_000)
    rows["demand"] += 20 * np.random.default_rng(3).normal(size=400)[rows["day"]]
    by_day, by_row = (np.ptp(fitted(rows, time="day", groups=groups).summary.risk_interval) for groups in (None, False))
    assert by_day > 1.4 * by_row


def test_an_interval_allows_for_a_disaster_that_no_shipped_row_had():
    own, fresh = fitted(shop(3_000), GAUGE), shop(50_000, 1)
    is_bad, ships = np.abs(fresh["demand"] - 100) > 25, own.decide(fresh) == "ship"
    lucky = np.flatnonzero(~(is_bad & ships))[:150]
    _, high = mr.evaluate(own, {name: values[lucky] for name, values in fresh.items()}, "demand").risk_interval
    assert high > np.where(ships, 20 * is_bad, ~is_bad).mean()


def test_last_weeks_sales_are_no_key():
    rows = shop(3_000)
    rows["last_week"] = (rows["demand"] + np.random.default_rng(4).normal(0, 3, 3_000)).round()
    rows["habit"] = (1.1 * rows["last_week"]).round()
    assert not [note for note in fitted(rows).summary.notes if "one group" in note]


def test_swapped_quantiles_are_refused():
    rows = shop(100) | {"low": np.full(100, 90), "high": np.full(100, 110)}
    with pytest.raises(mr.InputError, match="which column goes with which level"):
        fitted(rows, model=mr.Forecast(quantiles={0.1: "high", 0.9: "low"}))


def test_weighted_rows_need_no_features():
    demand, weights = shop(400)["demand"], np.random.default_rng(0).uniform(0.5, 1.5, 400)
    policy = mr.fit(mr.MinRisk(STOCK), {"demand": demand, "w": weights}, "demand", sample_weight="w", model="linear")
    best = np.quantile(demand, 0.8, weights=weights, method="inverted_cdf")
    assert policy.decide({"w": [1.0]})[0] == pytest.approx(best, abs=2)


@pytest.mark.parametrize("amount", [-1, 2.5, 201])
def test_incomplete_rows_take_only_an_amount_that_may_be_chosen(amount):
    packs = fitted(shop(200), mr.Loss.choosing("order", "abs(demand - order)", low=0, high=200, step=1), folds=0)
    with pytest.raises(mr.InputError, match="outside the bounds or the steps of order"):
        packs.decide(shop(5), on_missing=amount)


@pytest.mark.parametrize("step", [None, 1])
def test_a_loss_that_divides_by_the_amount_survives_a_point_forecast_below_zero(step):
    random = np.random.default_rng(0)
    x, z = random.normal(size=(2, 600))
    rows = {"x": x, "z": z, "demand": 1 + random.poisson(5 * np.exp(x + z)), "day": np.arange(600)}
    own = fitted(rows, mr.Loss.choosing("order", "demand * 50 / order + order", low=0, step=step), folds=2)
    orders = own.decide(rows)
    assert own.summary.risk == pytest.approx(np.mean(rows["demand"] * 50 / orders + orders), rel=0.1)
