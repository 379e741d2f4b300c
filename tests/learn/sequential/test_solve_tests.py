"""The known answers on tests and sequential decisions, and what `solve` refuses."""

import numpy as np
import pytest
from scipy.stats import bernoulli, norm

import minrisk as mr
from tests import sequential_problems as problems
from tests.sequential_problems import PAIR, PATIENTS, SCREENING, panel, priced


def near(expected, tolerance=1e-6):
    return pytest.approx(expected, abs=tolerance)


def test_the_oil_survey_is_worth_buying():
    summary = problems.oil().summary
    assert (summary.untested_risk, summary.evpi, summary.evsi["survey"], summary.risk) == near((-20, 35, 12.5, -22.5))
    assert list(summary.class_risk.values()) == near([38, -25, -170])
    assert summary.rule == (
        "order survey",
        "│ survey = none: leave",
        "│ survey = open or closed: drill",
        "prices: survey 10",
    )
    assert (summary.test_cost, summary.gap) == (near(10), 0)


def test_a_check_that_cannot_change_the_action_is_worth_exactly_nothing():
    summary = problems.checked_car().summary
    assert (summary.evpi, summary.risk) == near((60, -290))
    assert (summary.evsi, summary.fixed_tests) == ({"check": 0}, {})
    assert summary.rule == ("always buy, with no test", "prices: check 50")


def test_the_truth_about_a_used_car_is_worth_its_price():
    summary = problems.used_car().summary
    assert (summary.untested_risk, summary.evpi, summary.risk) == near((-28, 28, -31))


def test_looking_further_ahead_finds_what_one_step_misses():
    summary = problems.screening().summary
    assert (summary.risk, summary.untested_risk, summary.fixed_risk) == near((6.37, 10, 8.75))
    assert all(summary.evsi[test] < price for test, (price, *_) in problems.PANEL.items())
    assert summary.fixed_tests == {"A": 1, "B": 1}
    assert summary.rule[:-1] == ("order A", "│ A = 0: wait", "│ A = 1: order C", "│ │ C = 0: wait", "│ │ C = 1: treat")


def test_one_test_pays_between_two_thresholds():
    summary = problems.thresholds().summary
    assert (*summary.test_between, summary.evsi["lab"]) == near((0.084211, 0.566667, 11))


@pytest.mark.parametrize(
    ("row", "between", "risk", "uses", "fixed", "fixed_risk"),
    [
        (1, (0.327160, 0.672840), 7.6, 3.6, 1, 7.666667),
        (2, (0.016699, 0.983301), -5.159919, 4.238866, 5, -2.072694),
        (3, (0.053956, 0.802823), 12.729526, 15.653304, 14, 16.259152),
        (4, (0.040300, 0.959700), 9.729463, 7.430879, 9, 15.680720),
    ],
)
def test_sampling_without_limit(row, between, risk, uses, fixed, fixed_risk):
    summary = problems.repeated(row).summary
    found = (*summary.test_between, summary.risk, summary.tests_used["sample"], summary.fixed_risk)
    assert found == near((*between, risk, uses, fixed_risk), 1e-4 if row == 4 else 1e-6)
    assert summary.fixed_tests == {"sample": fixed}
    assert summary.risk - summary.gap - 1e-6 <= risk <= summary.risk + 1e-6
    assert summary.rule[0].startswith("order sample while P(second) is between")


def test_a_horizon_limits_the_samples():
    risks = [[problems.repeated(row, most).summary.risk for most in range(1, 6)] for row in (1, 4)]
    assert risks[0] == near([23 / 3, 23 / 3, 206 / 27, 206 / 27, 1850 / 243])
    assert risks[1] == near([31.853754, 25.866565, 21.985935, 19.226189, 17.176120], 1e-4)


def test_a_tie_stops():
    loss = problems.loss_of(PAIR, first=[0, 30], second=[30, 0])
    worth_five = priced(5, PAIR, bernoulli(1 / 3), bernoulli(2 / 3))
    assert mr.solve(mr.MinRisk(loss), PAIR, tests={"t": worth_five}).summary.tests_used == {"t": 0}


def test_three_coins():
    summary = problems.coin().summary
    assert (summary.risk, summary.tests_used["toss"]) == near((21.459889, 14.838655))
    assert problems.coin(10).summary.risk == near(27.668600)


def test_the_fewest_normal_samples_within_two_error_limits():
    summary = problems.fewest_normal().summary
    assert summary.stop_bounds == near((-1.960426, 2.599505), 1e-4)
    assert [uses["sample"] for uses in summary.class_tests_used.values()] == near([16.216092, 19.270692], 1e-4)
    assert list(summary.class_error.values()) == near([0.05, 0.10], 1e-9)
    assert (summary.wald_bounds, summary.fixed_tests) == (near((-2.251292, 2.890372)), {"sample": 35})


def test_the_fewest_bernoulli_samples_beat_walds_bounds():
    summary = problems.fewest_bernoulli().summary
    assert (np.array(list(summary.class_error.values())) <= [0.02, 0.03]).all()
    assert (np.array([uses["sample"] for uses in summary.class_tests_used.values()]) < [29.901808, 26.602207]).all()
    assert summary.fixed_tests == {"sample": 60}


def test_very_tight_error_limits_are_met():
    summary = problems.fewest(bernoulli(0.25), bernoulli(0.75), 1e-7, 1e-7).summary
    # The walk stops 15 steps out, where each error is 1 / (1 + 3¹⁵).
    assert list(summary.class_error.values()) == pytest.approx([1 / (1 + 3**15)] * 2)


@pytest.mark.parametrize(
    ("randomize", "surveyed", "regret"), [(True, True, 26.336634), (False, True, 28), (True, False, 51.851852)]
)
def test_minimax_regret_for_the_oil_problem(randomize, surveyed, regret):
    summary = problems.oil_regret(randomize, surveyed).summary
    assert (summary.criterion, summary.worst_case_regret) == ("minimax-regret", near(regret))


def test_minimax_regret_is_fitted_as_minimax_on_regrets():
    random = np.random.default_rng(0)
    p = random.random(400)
    X, y = {"p": p}, np.where(random.random(400) < p, "second", "first")
    gains, regrets = (problems.loss_of(PAIR, a=[0, 5 - less], b=[2, -less]) for less in (30, 0))
    options = {"model": mr.Scores(proba={"second": "p"}), "calibrate": "none", "folds": 0}
    ours, theirs = mr.fit(mr.Minimax(gains, regret=True), X, y, **options), mr.fit(mr.Minimax(regrets), X, y, **options)
    assert (ours.decide(X) == theirs.decide(X)).all()
    assert ours.summary.worst_case_regret == near(theirs.summary.worst_case_risk)
    assert (ours.decide(X) != mr.fit(mr.Minimax(gains), X, y, **options).decide(X)).any()


def test_a_problem_that_is_too_large_is_refused_with_its_size():
    tests = {f"t{n}": priced(0.01, PAIR, bernoulli(0.3), bernoulli(0.5 + n / 100)) for n in range(20)}
    with pytest.raises(mr.InputError, match=r"1,048,576 combinations.*horizon=N"):
        mr.solve(mr.MinError(), PAIR, tests=tests)
    assert sum(mr.solve(mr.MinError(), PAIR, tests=tests, horizon=1).summary.tests_used.values()) == near(1)


LAB = priced(1, PATIENTS, norm(0), norm(1))


@pytest.mark.parametrize(
    ("criterion", "options", "message"),
    [
        ({}, {"tests": {"wait": LAB}}, "name of an action"),
        ({}, {"tests": {"lab": LAB, "lab_done": LAB}}, "is in use"),
        ({}, {"tests": {"lab": mr.Test(1)}}, "needs the distribution"),
        ({}, {"tests": {"lab": mr.Test(1, classes={"ill": norm(1)})}}, "'healthy', which has no distribution"),
        ({}, {"tests": {"lab": priced(1, PATIENTS, norm(0), bernoulli(0.5))}}, "must share one observation"),
        ({}, {"tests": {"lab": priced(0, PATIENTS, norm(0), norm(1), repeat="unlimited")}}, "never be time to stop"),
        ({}, {"tests": [LAB]}, "by name"),
        ({}, {"tests": {"lab": LAB}, "horizon": 0}, "horizon is 0"),
        ({}, {"horizon": 3}, "there are none"),
        ({"limits": ["P(A) >= 20%"]}, {"tests": panel()}, r"is limited as P\(TEST\)"),
        ({"limits": ["P(A | treat) <= 20%"]}, {"tests": panel()}, r"is limited as P\(TEST\)"),
        ({"limits": ["P(A and treat) <= 20%"]}, {"tests": panel()}, r"is limited as P\(TEST\)"),
        ({"capacity": {"x": 0.2}}, {"tests": {"x": priced(1, PATIENTS, norm(0), norm(1), repeat=2)}}, "repeated"),
    ],
)
def test_what_makes_no_sense_is_refused(criterion, options, message):
    with pytest.raises(mr.InputError, match=message):
        mr.solve(mr.MinRisk(SCREENING, **criterion), PATIENTS, **options)


@pytest.mark.parametrize("options", [{"cost": -1}, {"cost": "1"}, {"cost": {"a": np.nan}}, {"cost": 1, "repeat": 0}])
def test_a_test_checks_its_own_terms(options):
    with pytest.raises(mr.InputError, match="A test's"):
        mr.Test(**options)


def test_limits_that_no_testing_can_meet_conflict():
    with pytest.raises(mr.InfeasibleError):
        mr.solve(mr.NeymanPearson({"healthy": 0.001, "ill": 0.001}), PATIENTS, tests=panel())
    with pytest.raises(mr.InputError, match="every class needs one"):
        mr.solve(mr.NeymanPearson({"ill": 0.1}), PATIENTS, tests=panel())
