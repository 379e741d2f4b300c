"""Short rules, reasons and the working, where the unknown is a number or the action changes it."""

import json

import numpy as np
import pytest
from scipy.stats import binom

import minrisk as mr
from tests.learn import test_campaigns as campaigns
from tests.learn import test_numbers as numbers
from tests.learn.test_campaigns import FRESH, covers, log, true_risk
from tests.learn.test_numbers import GAUGE, shop


@pytest.fixture(scope="module")
def campaign():
    return campaigns.fitted(log(5_000))


@pytest.fixture(scope="module")
def stock():
    rows = shop(2_000) | {"noise": np.random.default_rng(5).normal(size=2_000)}
    return numbers.fitted(rows)


def test_a_short_rule_finds_those_who_respond_and_is_measured_honestly(tmp_path):
    policy = campaigns.fitted(log(6_000), leaves=3)
    policy.save(tmp_path / "short.json")
    opened, summary = mr.load(tmp_path / "short.json"), policy.summary
    is_sent = opened.decide(FRESH) == "email"
    assert np.mean(is_sent == (FRESH["x"] > 0)) > 0.8
    assert covers(summary.risk_interval, true_risk(is_sent))
    assert summary.risk_by_leaves[1] > summary.risk == pytest.approx(summary.risk_by_leaves[3])
    assert covers(mr.evaluate(opened, log(20_000, 7), "visit").risk_interval, true_risk(is_sent))
    assert opened.explain({"x": 1.0, "z": 0.0}).action == "email"


def test_a_short_rule_keeps_to_what_the_log_tried():
    policy = campaigns.fitted(log(6_000, 3, lambda rows: 0.5 * (rows["x"] < 1)), leaves=4)
    is_sent = policy.decide(FRESH) == "email"
    assert is_sent.mean() > 0.15
    assert not is_sent[FRESH["x"] > 1.02].any()


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")
def test_a_short_rule_on_a_number_keeps_its_guarantee():
    fresh, runs, broken, shares = shop(50_000, 999), 20, 0, []
    for seed in range(runs):
        limits = ["P(demand > 115 | ship) <= 3%"]
        policy = numbers.fitted(
            shop(2_000, seed), mr.Loss({"ship": "demand > 115", "scrap": 0.3}), limits=limits, confidence=0.9, leaves=2
        )
        ships = policy.decide(fresh) == "ship"
        shares.append(ships.mean())
        broken += np.sum(fresh["demand"][ships] > 115) > 0.03 * ships.sum()
    assert broken <= binom.ppf(0.99, runs, 0.1)
    # Where the proof fails by chance, the rule ships nothing.
    assert np.quantile(shares, 0.25) > 0.2


def test_a_short_rule_on_a_number_is_measured_at_each_value():
    policy, fresh = numbers.fitted(shop(2_000), GAUGE, leaves=3), shop(5_000, 1)
    is_bad, ships = np.abs(fresh["demand"] - 100) > 25, policy.decide(fresh) == "ship"
    assert mr.evaluate(policy, fresh, "demand").risk == pytest.approx(np.where(ships, 20 * is_bad, ~is_bad).mean())
    with pytest.raises(mr.InputError, match="an action that is a number"):
        numbers.fitted(shop(200), leaves=3)


def test_a_campaigns_reasons_add_up_to_the_margin_from_one_start(campaign):
    rows = log(50, 1)
    reasons, risks = campaign.reasons(rows), campaign.risks(rows)
    assert reasons.margin == pytest.approx(np.abs(risks[:, 0] - risks[:, 1]))
    assert np.abs(reasons.start) == pytest.approx(abs(reasons.start[0]))
    assert next(iter(campaign.summary.feature_importance)) == "x"
    assert campaign.summary.feature_direction["x"].count("towards email when high") == 1


def test_an_amounts_reasons_follow_the_true_slope(stock):
    reasons = stock.reasons({"x": [0.1, 0.9], "noise": [2.0, 2.0]}, n=1)
    assert [own.feature for [own] in reasons] == ["x", "x"]
    assert [own.size for [own] in reasons] == pytest.approx([-16, 16], rel=0.1)
    assert "towards more when high" in stock.summary.feature_direction["x"]
    assert stock.summary.rule == ("order = the 80% quantile of the forecast of demand, at least 0",)


def test_the_working_gives_the_action_that_decide_does(campaign, stock):
    for policy, row in ((campaign, {"x": 1.0, "z": 0.0}), (stock, {"x": 0.5, "noise": 0.0})):
        steps = policy.explain(row)
        assert steps.action == policy.decide(row)[0]
        assert list(steps.risk.values()) == pytest.approx(policy.risks(row)[0])
        assert json.loads(json.dumps(steps.to_dict()))["action"] == steps.action
        assert "Reasons" in str(steps)
    assert (steps.posterior["mean"], steps.posterior["sd"]) == pytest.approx((100, 10), abs=1)
