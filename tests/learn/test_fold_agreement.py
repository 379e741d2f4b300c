"""What `fit` says of the policy that it delivers agrees with what that policy decides."""

import re

import numpy as np
import pytest
from scipy.special import expit

import minrisk as mr
from minrisk.learn.holdout import certifying_split, first_share
from minrisk.learn.inputs import read_task

pytestmark = pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")

LOSS = mr.Loss({"approve": {"good": -1, "bad": 5}, "decline": {"good": 0, "bad": 0}})


def loans(trend, n=1_800):
    random, day = np.random.default_rng(0), np.arange(n)
    x = random.normal(size=n)
    is_bad = random.random(n) < expit(x - 1.5 + trend * (day / n - 0.3))
    return {"x": x, "day": day, "y": np.where(is_bad, "bad", "good")}


def warning_with(words, policy):
    return next((one for one in policy.summary.warnings if words in one), None)


def test_a_policy_unlike_its_backtest_is_warned_of_with_its_true_share():
    rows = loans(trend=4)
    policy = mr.fit(mr.MinRisk(LOSS), rows, "y", model="logistic", time="day")
    delivered, measured = map(int, re.findall(r"(\d+)%", warning_with("do not describe", policy)))
    assert delivered == round(100 * np.mean(policy.decide(rows)[-policy.summary.rows :] == "approve"))
    assert measured == round(100 * policy.summary.action_share["approve"])


@pytest.mark.parametrize("options", [{"time": "day"}, {"ignore": ["day"]}])
def test_a_steady_log_gets_no_such_warning(options):
    assert not warning_with("do not describe", mr.fit(mr.MinRisk(LOSS), loans(0), "y", model="logistic", **options))


def test_a_limit_broken_in_a_backtest_does_not_ask_for_the_same_fit_again():
    criterion = mr.MinRisk(LOSS, limits=["P(bad | approve) <= 10%"], confidence=None)
    policy = mr.fit(criterion, loans(trend=4), "y", model="logistic", time="day", calibrate="none", folds=2)
    assert warning_with("is broken", policy).endswith("Tighten it to leave a margin.")


def test_with_times_a_guarantee_is_described_and_costed_on_the_latest_rows():
    # The latest applicants look far riskier than those that the rule was tuned on.
    random, day = np.random.default_rng(0), np.arange(2_000)
    p = expit(np.where(day < 950, random.normal(-2, 1.5, 2_000), random.normal(0, 0.5, 2_000)))
    rows = {"p": p, "day": day, "y": np.where(random.random(2_000) < p, "bad", "good")}
    loss = mr.Loss({"approve": {"good": -1, "bad": 1}, "decline": {"good": 0, "bad": 0}})
    criterion = mr.MinRisk(loss, limits=["P(approve | bad) <= 1%"])
    policy = mr.fit(criterion, rows, "y", model=mr.Scores(proba={"bad": "p"}), calibrate="none", time="day", folds=0)
    task = read_task(criterion, rows, "y", mr.Scores(proba={"bad": "p"}), time="day")
    held = certifying_split(task, first_share(task)).test
    assert day[held].min() >= 900
    latest = {name: values[held] for name, values in rows.items()}
    is_approved, is_bad = policy.decide(latest) == "approve", latest["y"] == "bad"
    assert is_approved.mean() < 0.02
    assert warning_with("everyone", policy)
    prior = np.mean(rows["y"] == "bad")
    weights = np.where(is_bad, prior / is_bad.mean(), (1 - prior) / (1 - is_bad.mean()))
    risk = 2 * latest["p"] - 1
    expected = np.average(risk * is_approved - np.minimum(risk, 0), weights=weights)
    assert policy.summary.limit_costs[0].cost == pytest.approx(expected, rel=1e-3)
