"""Watching a policy whose unknown is a number, or whose action changes the outcome."""

import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import norm

import minrisk as mr

STOCK = mr.Loss.choosing("order", "4 * max(demand - order, 0) + max(order - demand, 0)", low=0)
GAUGE = mr.Loss({"ship": "5 * (demand > 115)", "scrap": "demand <= 115"})
OFFER = mr.Loss({"none": {0: 0, 1: -10}, "email": {0: 1, 1: -9}})


def shop(n, seed, growth=1.0):
    random = np.random.default_rng(seed)
    x = random.uniform(0, 1, n)
    return {"x": x, "demand": growth * (80 + 40 * x + (10 + 20 * x) * random.normal(size=n))}


def campaign(n, seed, policy=None, explore=1.0, effect=1.5):
    """A share of the rows get their action by lot, and the others the policy's."""
    random = np.random.default_rng(seed)
    rows = {"x": random.normal(size=n), "z": random.normal(size=n)}
    chance = explore / 2 + (1 - explore) * (0 if policy is None else policy.decide(rows) == "email")
    is_sent = random.random(n) < chance
    rows["visit"] = (random.random(n) < expit(-1 + rows["z"] + is_sent * effect * (rows["x"] > 0))).astype(int)
    return rows | {"sent": np.where(is_sent, "email", "none"), "chance": np.where(is_sent, chance, 1 - chance)}


def kinds(result):
    return {finding.kind for finding in result.findings if finding.matters}


@pytest.fixture(scope="module")
def stock():
    return mr.fit(mr.MinRisk(STOCK), shop(3_000, 0), "demand", model="linear")


@pytest.fixture(scope="module")
def gauge():
    return mr.fit(mr.MinRisk(GAUGE), shop(3_000, 0), "demand", model="linear")


@pytest.fixture(scope="module")
def offer():
    return mr.fit(mr.MinRisk(OFFER), campaign(8_000, 0), "visit", taken="sent", propensity="chance", model="logistic")


@pytest.mark.parametrize("name", ["stock", "gauge"])
def test_steady_numbers_raise_no_alarm_and_a_fifth_more_demand_does(name, request):
    policy = request.getfixturevalue(name)
    assert all(mr.monitor(policy, shop(1_000, seed), "demand").ok for seed in range(1, 6))
    grown = shop(300, 9, growth=1.2)
    assert mr.monitor(policy, grown).ok
    result = mr.monitor(policy, grown, "demand")
    assert result.findings[0].kind == "bias"
    assert f"too low: demand averages {grown['demand'].mean():.0f}" in result.cause
    assert not any(word in str(result) for word in ("class", "prior"))


def test_a_moved_column_is_weighed_by_the_amounts_that_it_changes(stock):
    rows = {"x": shop(2_000, 1)["x"] ** 0.3}
    result = mr.monitor(stock, rows)
    assert result.findings[0].column == "x"
    assert {"column", "actions"} <= kinds(result)
    assert result.overall.action_mean == pytest.approx(stock.decide(rows).mean())
    assert mr.monitor(stock, rows, ignore="x").ok


def test_deciding_an_amount_warns_of_a_column_in_another_unit(stock):
    with pytest.warns(mr.MinriskWarning, match="Column 'x'"):
        stock.decide({"x": 100 * shop(200, 1)["x"]})


def test_a_bias_is_dated_and_seen_to_end(stock):
    weeks = [shop(400, week + 1, 1.2 if week in (2, 3) else 1.0) for week in range(7)]
    rows = {name: np.concatenate([week[name] for week in weeks]) for name in weeks[0]}
    result = mr.monitor(stock, rows, "demand", time=np.repeat(np.arange(7), 400))
    assert [span.ok for span in result.periods] == [True, True, False, False, True, True, True]
    assert (result.ok, result.since) == (True, 4)


def test_a_service_level_is_watched():
    policy = mr.fit(mr.MinRisk(STOCK, limits=["P(demand > order) <= 5%"]), shop(3_000, 0), "demand", model="linear")
    assert mr.monitor(policy, shop(1_000, 1), "demand").overall.limits[0].verdict == "held"
    assert "limit" in kinds(mr.monitor(policy, shop(1_000, 1, growth=1.2), "demand"))


@pytest.mark.parametrize("explore", [0.0, 0.2, 1.0])
def test_a_steady_campaign_raises_no_alarm_and_a_vanished_effect_does(offer, explore):
    assert all(mr.monitor(offer, campaign(4_000, seed, offer, explore), "visit").ok for seed in range(1, 5))
    found = kinds(mr.monitor(offer, campaign(12_000, 9, offer, explore, effect=0), "visit"))
    assert "loss" in found
    assert ("gain" in found) == (explore > 0)


@pytest.mark.parametrize("dropped", [None, "chance"])
def test_a_log_that_does_not_explore_shows_what_was_paid_and_no_gain(offer, dropped):
    rows = {name: values for name, values in campaign(2_000, 1, offer, explore=0).items() if name != dropped}
    result = mr.monitor(offer, rows, "visit")
    assert result.overall.risk == pytest.approx(np.mean((rows["sent"] == "email") - 10 * rows["visit"]))
    assert result.overall.gain is None
    assert "This log does not explore" in result.notes[0]


def test_a_log_of_another_rule_raises_no_alarm_on_the_models_word(offer):
    rows = campaign(3_000, 1, effect=0) | {"sent": np.full(3_000, "none"), "chance": np.ones(3_000)}
    result = mr.monitor(offer, rows, "visit")
    assert result.ok
    assert "hardly tried the policy's action" in result.notes[0]


def test_the_actions_taken_are_needed_only_with_outcomes(offer):
    rows = campaign(500, 1)
    assert mr.monitor(offer, rows | {"sent": np.full(500, None)}).ok
    renamed = {{"sent": "got", "chance": "p"}.get(name, name): values for name, values in rows.items()}
    with pytest.raises(mr.InputError, match="needs the action that it followed"):
        mr.monitor(offer, renamed, "visit")
    named = mr.monitor(offer, renamed, "visit", taken="got", propensity="p")
    assert named.overall == mr.monitor(offer, rows, "visit").overall


def test_groups_count_for_what_they_show(stock):
    def days(seed, growth):
        rows, day = shop(1_000, seed, growth), np.arange(1_000) // 50
        return rows | {"demand": rows["demand"] + np.random.default_rng(seed).normal(0, 4, 20)[day], "day": day}

    assert all(mr.monitor(stock, days(seed, 1.0), "demand", groups="day").ok for seed in range(1, 4))
    assert "bias" in kinds(mr.monitor(stock, days(9, 1.15), "demand", groups="day"))


def test_a_policy_from_a_prior_is_watched():
    policy = mr.solve(mr.MinRisk(STOCK), unknown={"demand": norm(100, 20)})
    demand = np.random.default_rng(0).normal(100, 20, 300)
    assert mr.monitor(policy, {"demand": demand}, "demand").ok
    assert "bias" in kinds(mr.monitor(policy, {"demand": 1.2 * demand}, "demand"))
