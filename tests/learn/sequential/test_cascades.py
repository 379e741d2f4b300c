"""Limits, a budget and reasons for a cascade, on the benchmark's simulated questions."""

import numpy as np
import pytest
from scipy.stats import norm

import minrisk as mr
from benchmarks.tests_from_rows import MOST_WRONG, PRICES, fit_cascade, logged, questions

pytestmark = pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")
FEW_WRONG = mr.MinError(limits=[f"P(error | not reject) <= {MOST_WRONG}"])


@pytest.fixture(scope="module")
def fresh():
    return questions(20_000, 0)


@pytest.fixture(scope="module")
def free():
    return fit_cascade(mr.MinError(), questions(1_500, 1), folds=2)


@pytest.fixture(scope="module")
def certified():
    return fit_cascade(FEW_WRONG, questions(1_500, 1), folds=2)


def test_a_certified_limit_holds_as_the_cascade_runs_and_not_by_caution(certified, fresh, tmp_path):
    certified.save(tmp_path / "policy.json")
    actions = mr.load(tmp_path / "policy.json").decide(logged(certified, fresh))
    answered = actions != "reject"
    assert certified.summary.limit_checks[0].promise == "certified"
    assert MOST_WRONG / 3 < (actions != fresh["truth"])[answered].mean() <= MOST_WRONG
    assert answered.mean() > 0.6


def test_a_quota_on_a_test_is_not_allowed_to_void_a_guarantee(certified, fresh):
    with pytest.raises(mr.InfeasibleError, match="refused a test"):
        certified.decide(fresh, limits=["count(large) <= 5"])
    with pytest.raises(mr.InfeasibleError, match="No guarantee holds under count"):
        fit_cascade(mr.MinError(limits=[*FEW_WRONG.limits, "count(large) <= 5"]), questions(300, 1))


def test_rows_that_lack_a_result_count_against_a_guarantee():
    rows = questions(600, 1)
    # Only the questions that the models get wrong have no results, so the others alone would prove anything.
    is_wrong = rows["large_answer"] != rows["truth"]
    for model in PRICES:
        rows[f"{model}_answer"] = np.where(is_wrong, None, rows[f"{model}_answer"])
        rows[f"{model}_sure"] = np.where(is_wrong, np.nan, rows[f"{model}_sure"])
    policy = fit_cascade(FEW_WRONG, rows, folds=2)
    assert set(policy.decide(questions(100, 2))) == {"reject"}


def test_a_budget_is_spent_on_new_rows_at_each_rows_own_prices(free, fresh, tmp_path):
    most = round(free.summary.test_cost / 2, 4)
    policy = fit_cascade(mr.MinError(limits=[f"mean(test_cost) <= {most}"]), questions(1_500, 1), folds=2)
    policy.save(tmp_path / "policy.json")
    log = logged(mr.load(tmp_path / "policy.json"), fresh)
    spent = sum(price * log["tokens"] * log[f"{model}_sure"].notna() for model, price in PRICES.items()).mean()
    [check] = mr.evaluate(policy, fresh, "truth").limit_checks
    assert (check.promise, check.rate) == ("aimed", pytest.approx(spent))
    assert spent == pytest.approx(most, rel=0.07)
    # The price is marked up in proportion, so long questions are the first to lose the large model.
    assert log["tokens"][log["large_sure"].notna()].mean() < 0.9 * log["tokens"].mean()


def test_a_budget_on_known_tests_gives_the_best_policy_at_higher_prices():
    def solved(factor, limits=()):
        shifts = {"quick": (10, 1.2), "lab": (60, 3)}
        tests = {
            name: mr.Test(factor * price, classes={"well": norm(0), "ill": norm(shift)})
            for name, (price, shift) in shifts.items()
        }
        loss = mr.Loss({"wait": {"well": 0, "ill": 1000}, "treat": {"well": 500, "ill": 0}})
        return mr.solve(mr.MinRisk(loss, limits=limits), {"well": norm(0), "ill": norm(0.8)}, tests=tests).summary

    dear = solved(2)
    limited = solved(1, [f"mean(test_cost) <= {dear.test_cost / 2}"])
    assert limited.tests_used == pytest.approx(dear.tests_used, abs=0.003)
    assert limited.limit_checks[0].verdict == "held"


def test_each_model_alone_is_measured_only_where_every_row_has_its_result(free, fresh):
    lost = {
        model: ((fresh[f"{model}_answer"] != fresh["truth"]) + price * fresh["tokens"]).mean()
        for model, price in PRICES.items()
    }
    assert mr.evaluate(free, fresh, "truth").alone_risk == pytest.approx(lost, rel=0.02)
    assert "large" not in (mr.evaluate(free, logged(free, fresh), fresh["truth"]).alone_risk or {})


def test_a_guarantee_that_fails_its_backtest_is_refused():
    rows, late = questions(1_200, 1), questions(1_200, 2, small=0.2, large=0.2)
    rows = {name: np.append(rows[name], late[name][:600]) for name in rows} | {"day": np.arange(1_800) // 10}
    with pytest.raises(mr.InfeasibleError, match="fails its backtest"):
        fit_cascade(mr.MinError(limits=["P(error | not reject) <= 15%"]), rows, time="day", folds=2)


def test_run_keeps_a_quota_that_is_given_for_the_call(free):
    rows = {"tokens": [1.0] * 20}
    calls = dict.fromkeys(PRICES, lambda asked: [["A", 0.3]] * len(asked["tokens"]))
    logs = (free.run(rows, calls, limits=limits, return_results=True)[1] for limits in ([], ["count(large) <= 3"]))
    assert [list(log["large_answer"]).count("A") for log in logs] == [20, 3]


def test_reasons_name_the_result_that_settled_the_action(free):
    rows = {
        "tokens": [1, 1, 1],
        "small_answer": [None, "A", "A"],
        "small_sure": [None, 0.4, 0.999],
        "large_answer": [None, "B", None],
        "large_sure": [None, 0.99, None],
    }
    reasons = free.reasons(rows, n=1)
    assert (reasons.action.tolist()[1:], reasons.settled_by.tolist()) == (["B", "A"], ["pending", None, None])
    assert [[(one.feature, one.value) for one in reasons[row]] for row in range(3)] == [
        [],
        [("large", "B, 0.99")],
        [("small", "A, 0.999")],
    ]
    assert (reasons.start + reasons.contributions.sum(axis=1))[1:] == pytest.approx(reasons.margin[1:])
