"""Actions that change the outcome: whether the figures match the truth, which a simulation knows."""

import pickle

import numpy as np
import polars as pl
import pytest
from scipy.special import expit
from scipy.stats import binom

import minrisk as mr
from tests.support import shared

LOSS = mr.Loss({"none": {0: 0, 1: -10}, "email": {0: 1, 1: -9}})


def visit_chance(rows, is_sent):
    return expit(-1 + rows["z"] + is_sent * (1.5 * (rows["x"] > 0)))


def log(n, seed=0, chance=lambda rows: np.full(len(rows["x"]), 0.5)):
    random = np.random.default_rng(seed)
    rows = {"x": random.normal(size=n), "z": random.normal(size=n)}
    is_sent = random.random(n) < (own := chance(rows))
    rows["visit"] = (random.random(n) < visit_chance(rows, is_sent)).astype(int)
    return rows | {"sent": np.where(is_sent, "email", "none"), "chance": np.where(is_sent, own, 1 - own)}


def confounded(rows):
    return 0.1 + 0.8 * expit(2 * rows["z"])


FRESH = log(100_000, 999)


def true_risk(is_sent):
    return np.mean(is_sent - 10 * visit_chance(FRESH, is_sent))


def fitted(rows, *, limits=(), confidence=0.95, propensity="chance", **options):
    criterion, ignore = mr.MinRisk(LOSS, limits=limits, confidence=confidence), [] if propensity else ["chance"]
    options = {"model": "logistic", "ignore": ignore, "taken": "sent", "propensity": propensity} | options
    return mr.fit(criterion, rows, "visit", **options)


def covers(interval, value):
    return interval[0] <= value <= interval[1]


@pytest.fixture(scope="module")
def policy():
    return fitted(log(6_000))


def test_it_targets_those_who_respond_and_says_what_that_brings(policy):
    summary, is_sent = policy.summary, policy.decide(FRESH) == "email"
    assert np.mean(is_sent == (FRESH["x"] > 0)) > 0.8
    assert covers(summary.risk_interval, true_risk(is_sent))
    assert covers(summary.action_risk_interval["email"], true_risk(1))
    assert covers(summary.action_risk_interval["none"], true_risk(0))
    assert summary.effective_rows == pytest.approx(3_000, rel=0.05)
    assert "Targeting is proven better" in str(summary)


def test_under_a_limit_targeting_is_set_beside_a_draw_by_lot():
    loss = mr.Loss({"none": {0: 0, 1: -10}, "email": {0: 0, 1: -10}})
    criterion = mr.MinRisk(loss, limits=["count(email) <= 1000"])
    summary = mr.fit(criterion, log(4_000), "visit", taken="sent", propensity="chance", model="linear").summary
    by_lot = 0.25 * summary.action_risk["email"] + 0.75 * summary.action_risk["none"]
    words = " ".join(str(summary).split())
    assert "Targeting is" not in words
    assert f"given out by lot with no targeting, would lose {by_lot:.2f}." in words
    assert "trees" not in summary.model


def test_a_short_rule_gives_its_own_shares():
    rows = log(1_500)
    policy = mr.fit(mr.MinRisk(LOSS), rows, "visit", taken="sent", propensity="chance", model="logistic", leaves=4)
    assert policy.summary.action_share["email"] == pytest.approx(np.mean(policy.decide(rows) == "email"), abs=1e-4)
    assert policy.posterior({"x": [1.0], "z": [0.0]}).shape == (1, 2, 2)


def test_the_logs_own_rule_paid_what_was_seen(policy):
    rows = log(6_000)
    assert policy.summary.against.risk == pytest.approx(np.mean((rows["sent"] == "email") - 10 * rows["visit"]))


def test_evaluate_gives_the_doubly_robust_mean(policy):
    rows = log(3_000, 1, confounded)
    chosen, expected = policy.action_index(rows), policy.risks(rows)
    own, is_sent = expected[np.arange(3_000), chosen], rows["sent"] == "email"
    scores = own + (chosen == is_sent) / rows["chance"] * (is_sent - 10 * rows["visit"] - own)
    assert mr.evaluate(policy, rows, "visit").risk == pytest.approx(scores.mean())


def test_estimated_chances_undo_confounding_and_say_what_they_rest_on():
    summary = fitted(log(6_000, 2, confounded), propensity=None).summary
    assert covers(summary.action_risk_interval["email"], true_risk(1))
    assert "all that drove the old choices" in " ".join(str(summary).split()[:60])


def test_an_action_is_not_chosen_where_the_log_never_tried_it():
    own = fitted(log(6_000, 3, lambda rows: 0.5 * (rows["x"] < 1)))
    assert not (own.decide(FRESH)[FRESH["x"] > 1.05] == "email").any()
    assert own.summary.unsupported_share["email"] == pytest.approx(np.mean(FRESH["x"] > 1), abs=0.02)
    assert covers(own.summary.action_risk_interval["email"], true_risk(1))


def test_a_log_that_never_tried_the_policy_proves_nothing(policy):
    with pytest.warns(mr.MinriskWarning, match="hardly tried the policy's action"):
        summary = mr.evaluate(policy, log(3_000, 4, lambda rows: 1.0 * (rows["x"] < 0)), "visit")
    assert summary.against.saving_interval[0] < 0


@pytest.mark.parametrize("chance", [lambda rows: 1.0 * (rows["z"] > 0), lambda rows: np.ones(len(rows["x"]))])
@pytest.mark.parametrize("propensity", ["chance", None])
def test_a_log_that_never_explores_teaches_nothing(chance, propensity):
    with pytest.raises(mr.InputError, match=r"nothing to learn.*explore="):
        fitted(log(2_000, 0, chance), propensity=propensity)


def test_a_file_and_a_pickle_decide_as_the_policy_does(policy, tmp_path):
    policy.save(tmp_path / "policy.json")
    rows = log(200, 1)
    for opened in (mr.load(tmp_path / "policy.json"), pickle.loads(pickle.dumps(policy))):
        assert opened.decide(rows).tolist() == policy.decide(rows).tolist()
        assert str(opened.summary) == str(policy.summary)


def test_a_quota_goes_to_those_who_respond_most(policy):
    rows = log(100, 5)
    gains = -np.diff(policy.risks(rows))[:, 0]
    is_sent = policy.decide(rows, limits=["count(email) <= 10"]) == "email"
    assert set(np.flatnonzero(is_sent)) == set(np.argsort(-gains)[:10])


@pytest.mark.parametrize("confidence", [0.95, None])
def test_a_share_is_kept(confidence):
    own = fitted(log(3_000), limits=["P(email) <= 20%"], confidence=confidence, propensity=None)
    assert 0.14 < np.mean(own.decide(FRESH) == "email") < 0.22


def test_a_limit_on_outcomes_needs_logged_chances_to_be_certified():
    with pytest.raises(mr.InfeasibleError, match=r"propensity=.*confidence=None"):
        fitted(log(1_000), limits=["P(1) >= 43%"], propensity=None)


@pytest.mark.slow
def test_a_limit_on_outcomes_is_broken_no_more_often_than_allowed():
    """E-mails cost more than they bring, so the limit binds."""
    loss, runs, rates = mr.Loss({"none": {0: 0, 1: -1}, "email": {0: 1, 1: 0}}), 30, []
    criterion = mr.MinRisk(loss, limits=["P(1) >= 36%"], confidence=0.9)
    for seed in range(runs):
        own = mr.fit(
            criterion, log(5_000, seed, confounded), "visit", taken="sent", propensity="chance", model="logistic"
        )
        rates.append(visit_chance(FRESH, own.decide(FRESH) == "email").mean())
    assert np.sum(np.array(rates) < 0.36) <= binom.ppf(0.99, runs, 0.1)
    assert np.median(rates) < 0.42


def test_a_number_may_follow_the_action():
    rows = log(6_000)
    rows["spend"] = rows.pop("visit") * np.random.default_rng(1).exponential(10, 6_000)
    loss = mr.Loss({"none": "-spend", "email": "1 - spend"})
    own = mr.fit(mr.MinRisk(loss), rows, "spend", taken="sent", propensity="chance")
    assert covers(own.summary.risk_interval, true_risk(own.decide(FRESH) == "email"))
    assert own.summary.risk < true_risk(0)


@pytest.mark.parametrize(
    ("change", "message"), [({"chance": np.zeros(300)}, "no chance"), ({"sent": np.full(300, "post")}, "'post'")]
)
def test_a_bad_log_is_refused(change, message):
    with pytest.raises(mr.InputError, match=message):
        fitted(log(300) | change)


def test_chances_that_the_log_belies_are_set_aside():
    rows = log(4_000, 6, lambda rows: np.full(len(rows["x"]), 0.8)) | {"chance": np.full(4_000, 0.8)}
    with pytest.warns(mr.MinriskWarning, match="far more than the logged chances allow"):
        summary = fitted(rows).summary
    assert summary.propensity == "estimated"
    assert covers(summary.action_risk_interval["none"], true_risk(0))


def test_a_column_from_after_the_action_is_named():
    rows = log(2_000)
    amounts = (rows["sent"] == "email") * np.random.default_rng(0).uniform(1, 3, 2_000)
    for propensity in ("chance", None):
        with pytest.raises(mr.InputError, match="'amount'"):
            fitted(rows | {"amount": amounts}, propensity=propensity)
    with pytest.warns(mr.MinriskWarning, match="differ in 'clicks'"):
        fitted(rows | {"clicks": np.random.default_rng(1).poisson(1 + amounts / 2)})


def test_an_earlier_campaigns_columns_are_not_taken_for_this_ones(policy):
    new, old = log(2_000, 8, confounded), log(2_000, 9)
    rows = new | {"action": new["sent"], "propensity": new["chance"], "sent": old["sent"], "chance": old["chance"]}
    with pytest.raises(mr.InputError, match="'sent' and 'action' differ"):
        mr.evaluate(policy, rows, "visit")
    assert mr.evaluate(policy, rows, "visit", taken="action").risk == mr.evaluate(policy, new, "visit").risk


def test_a_logged_chance_under_two_percent_supports_nothing():
    random, rows = np.random.default_rng(0), log(6_000)
    own = np.digitize(rows["x"], [-0.5, 0.5])
    taken = np.where(random.random(6_000) < 0.97, own, (own + random.integers(1, 3, 6_000)) % 3)
    rows |= {"sent": np.array(["none", "email", "call"])[taken], "chance": np.where(taken == own, 0.97, 0.015)}
    loss = mr.Loss(LOSS.to_dict() | {"call": {0: 2, 1: -8}})
    with pytest.raises(mr.InputError, match="nothing to learn"):
        mr.fit(mr.MinRisk(loss), rows, "visit", taken="sent", propensity="chance", model="logistic")


@pytest.mark.slow
def test_each_of_hillstroms_emails_gains_what_its_arm_did():
    rows = pl.read_parquet(shared("data/hillstrom_email.parquet"))
    gains = {"none": 1.062, "mens": 1.328, "womens": 1.014}
    loss = mr.Loss({name: {0: 0.5 * (name != "none"), 1: 0.5 * (name != "none") - 10} for name in gains})
    summary = mr.fit(mr.MinRisk(loss), rows, "visit", taken="email", ignore=["spend"], model="logistic").summary
    assert summary.action_risk == pytest.approx({name: -gain for name, gain in gains.items()}, abs=0.015)
    assert "not proven better than giving every row mens" in str(summary)
