"""Monitoring compares figures with the quota enforced on both sides."""

import numpy as np
import pandas as pd
import pytest

import minrisk as mr
from benchmarks.tests_from_rows import fit_cascade, logged, questions

pytestmark = pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")
LOSS = mr.Loss({"pass": {"honest": 0, "fraud": 20}, "review": {"honest": 1, "fraud": 1}})
QUOTA = "count(review) <= 10 per day"


def payments(seed, per_day=100, count=3_000):
    random = np.random.default_rng(seed)
    size, age = random.normal(size=(2, count))
    label = np.where(random.random(count) < 1 / (1 + np.exp(3 - size - age)), "fraud", "honest")
    return pd.DataFrame({"size": size, "age": age, "day": np.arange(count) // per_day, "label": label})


def fitted(rows, quota=QUOTA, **options):
    return mr.fit(mr.MinRisk(LOSS, limits=[quota]), rows, "label", model="logistic", **options)


@pytest.fixture(scope="module")
def policy():
    return fitted(payments(0), ignore=["day"])


def test_the_fitted_figures_cover_what_the_delivered_policy_expects_of_its_own_rows():
    rows = payments(0)
    rows.loc[rows.index >= 2_400, "label"] = np.where(rows["size"][2_400:] > 0, "fraud", "honest")
    result = mr.monitor(fitted(rows, time="day"), rows.drop(columns="label"))
    assert result.fitted_expected_loss[1] == pytest.approx(result.overall.expected_loss, rel=0.02)
    assert result.ok


def test_a_cascade_under_a_quota_states_the_uses_that_it_delivers():
    rows = questions(900, 0) | {"day": np.arange(900) // 100}
    policy = fit_cascade(mr.MinError(limits=["count(large) <= 10 per day"]), rows, folds=2)
    result = mr.monitor(policy, logged(policy, rows))
    assert policy.summary.tests_used == pytest.approx(result.overall.tests_used)
    assert policy.summary.test_cost == pytest.approx(result.overall.test_cost)
    assert result.ok


@pytest.mark.parametrize("quota", [QUOTA, "sum(minutes | review) <= 20 per day"])
def test_a_faulty_column_is_weighed_by_the_decisions_that_really_change(quota):
    policy = fitted(payments(0).assign(minutes=2), quota, ignore=["day", "minutes"])
    rows = payments(1).assign(minutes=2)
    faulty = rows.assign(size=rows["size"] * 3 + 6)
    cause = mr.monitor(policy, faulty).findings[0]
    assert (cause.column, cause.matters) == ("size", True)
    assert cause.decisions == pytest.approx(np.mean(policy.decide(faulty) != policy.decide(rows)), abs=0.02)


def test_more_rows_for_the_same_quota_are_named_as_the_cause(policy):
    result = mr.monitor(policy, payments(1, per_day=300))
    assert f"quota {QUOTA}: about 300 rows share its room, against 100" in result.cause
    assert "Raise the quota to about 30" in result.next_step


@pytest.mark.parametrize("per_day", [40, 100])
def test_as_many_rows_or_fewer_raise_no_alarm(policy, per_day):
    assert mr.monitor(policy, payments(1, per_day)).ok
