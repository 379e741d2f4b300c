"""Monitoring a log that holds only the results which the policy ordered."""

import numpy as np
import pytest

import minrisk as mr
from benchmarks.tests_from_rows import PRICES, alarms, fit_cascade, logged, questions

pytestmark = pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")


@pytest.fixture(scope="module")
def policy():
    return fit_cascade(mr.MinError(), questions(2_000, 0), folds=2)


@pytest.fixture(scope="module")
def log(policy):
    return logged(policy, questions(2_000, 1))


def test_like_logs_are_quiet_and_a_worse_model_is_caught(policy):
    assert alarms(policy, 8) == 0
    assert alarms(policy, 3, small=1.2) == alarms(policy, 3, large=2.0) == 3


def test_the_uses_and_the_spending_are_those_of_the_log(policy, log):
    overall, used = mr.monitor(policy, log).overall, {model: log[f"{model}_sure"].notna() for model in PRICES}
    assert 0.1 < used["large"].mean() < 0.9
    assert overall.tests_used == pytest.approx({model: used[model].mean() for model in PRICES})
    assert overall.test_cost == pytest.approx(sum(PRICES[one] * log["tokens"] * used[one] for one in PRICES).mean())


def test_a_model_that_is_as_sure_but_more_often_wrong_is_named(policy):
    rows = questions(2_000, 1)
    rows["large_answer"][::2] = np.random.default_rng(0).permutation(rows["large_answer"][::2])
    result = mr.monitor(policy, logged(policy, rows))
    assert ("results", "large") in [(one.kind, one.test) for one in result.findings if one.matters]


def test_a_log_that_lost_its_results_is_not_passed(policy, log):
    result = mr.monitor(policy, log.drop(columns=["large_answer", "large_sure"]))
    assert not result.ok
    assert "result is not there" in result.cause


def test_a_budget_and_the_spending_are_watched():
    policy = fit_cascade(mr.MinError(limits=["mean(test_cost) <= 0.03"]), questions(1_000, 0), folds=2)
    result = mr.monitor(policy, logged(policy, questions(2_000, 1, small=0.6)))
    assert {"limit", "spending", "uses"} <= {one.kind for one in result.findings if one.matters}
    assert result.overall.limits[0].rate == pytest.approx(result.overall.test_cost)


def test_answers_in_another_spelling_are_warned_of_and_lead_the_results_that_they_leave_lacking(policy, log):
    respelt = log.assign(small_answer=log["small_answer"].astype(str) + ".")
    result = mr.monitor(policy, respelt)
    assert "'small_answer' holds a rare or unknown value" in result.cause
    assert result.next_step.startswith("Check its spelling")
    with pytest.warns(mr.MinriskWarning, match="'small_answer' holds a rare or unknown value in about 100%"):
        policy.decide(respelt)
