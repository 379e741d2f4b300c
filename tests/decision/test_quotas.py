"""Counts and budgets in each period, against brute force."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

import minrisk as mr
from minrisk.solver.assignment import Cap, assign_within
from tests.support import shared

REVIEW = mr.Loss({"pass": {"ok": 0, "fraud": "amount"}, "review": {"ok": 3, "fraud": 3}})
SCORES = mr.Scores(proba={"fraud": "p"})


def payments(n=1_200, seed=0):
    random = np.random.default_rng(seed)
    p, day = random.beta(0.5, 4, n), random.integers(12, size=n)
    y = np.where(random.random(n) < p, "fraud", "ok")
    return pd.DataFrame({"id": range(n), "p": p, "amount": random.lognormal(3, 1, n).round(2), "day": day, "y": y})


def fitted(*limits, rows=None, y=None, **options):
    rows = payments() if rows is None else rows
    return mr.fit(mr.MinRisk(REVIEW, limits=limits), rows, y, model=SCORES, calibrate="none", **options)


def random_problem(seed, kinds):
    random, n = np.random.default_rng(seed), 7
    caps = []
    for kind in kinds:
        actions = np.array([False, *[[True, False], [False, True], [True, True]][random.integers(3)]])
        amounts = np.ones(n) if kind == "count" else random.uniform(0.2, 2, n)
        periods = np.unique(random.integers(random.integers(1, 4), size=n), return_inverse=True)[1]
        caps.append(Cap(actions, periods, amounts, np.full(periods.max() + 1, float(random.integers(4)))))
    return random.random((n, 3)) + np.array([0.4, 0, 0]), caps


def least_by_brute_force(risks, caps):
    every = np.array(list(product(range(3), repeat=len(risks))))
    fits = np.ones(len(every), dtype=bool)
    for cap in caps:
        used = (cap.actions[every] * cap.amounts) @ (cap.periods[:, None] == np.arange(len(cap.room)))
        fits &= (used <= cap.room).all(axis=1)
    return risks[np.arange(len(risks)), every[fits]].sum(axis=1).min()


@pytest.mark.parametrize("kinds", ["count", "count count", "count count count", "sum", "sum count", "sum sum"])
def test_counts_are_optimal_and_budgets_within_one_rows_gain(kinds):
    for seed in range(25):
        risks, caps = random_problem(seed, kinds.split())
        chosen = assign_within(risks, caps)
        assert not any(cap.is_over(chosen).any() for cap in caps)
        periods = max(len(cap.room) for cap in caps)
        allowed = periods * np.ptp(risks, axis=1).max() if "sum" in kinds else 1e-9
        assert risks[np.arange(len(risks)), chosen].sum() <= least_by_brute_force(risks, caps) + allowed


def test_each_days_places_go_to_the_largest_gains_in_any_order(tmp_path):
    fitted("count(review) <= 5 per day").save(tmp_path / "policy.json")
    policy, rows = mr.load(tmp_path / "policy.json"), payments(seed=1)
    gain = rows["p"] * rows["amount"] - 3
    expected = (gain.groupby(rows["day"]).rank(ascending=False) <= 5) & (gain > 0)
    assert ((policy.decide(rows) == "review") == expected).all()
    assert ((policy.decide(rows[::-1]) == "review") == expected[::-1]).all()
    assert set(policy.reasons(rows).settled_by[(gain > 0) & ~expected]) == {"capacity"}


def test_a_quota_given_when_deciding_replaces_its_like_and_joins_the_others():
    policy, rows = fitted("count(review) <= 5 per day"), payments()

    def reviews(limit):
        return rows[policy.decide(rows, limits=[limit]) == "review"].groupby("day")

    assert reviews("count(review) <= 9 per day").size().max() == 9
    assert reviews("count(review) <= 0 per day").size().empty
    assert reviews("count(review) <= 55").size().agg(["sum", "max"]).tolist() == [55, 5]
    assert 250 < reviews("sum(amount | review) <= 300 per day")["amount"].sum().max() <= 300
    with pytest.raises(mr.InputError, match="is a rate"):
        reviews("P(review) <= 5%")


def test_keys_break_ties_whatever_the_order():
    policy, rows = fitted("count(review) <= 5 per day"), payments().assign(p=0.5, amount=100)
    assert (policy.decide(rows, id="id") == policy.decide(rows[::-1], id="id")[::-1]).all()


@pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")
def test_fit_and_evaluate_measure_what_decide_does():
    rows = payments()
    policy = fitted("count(review) <= 5 per day", y="y")
    paid = np.where(policy.decide(rows) == "review", 3, rows["amount"] * (rows["y"] == "fraud"))
    for summary in (policy.summary, mr.evaluate(policy, rows, "y")):
        assert summary.risk == pytest.approx(paid.mean())
        assert (summary.limit_checks[0].rate, summary.limit_checks[0].verdict) == (5, "held")
    assert policy.summary.limit_costs[0].cost > 0
    known = rows.index % 3 > 0
    partly = mr.evaluate(policy, rows.assign(y=rows["y"].where(known)), "y", unlabelled="skip")
    assert partly.risk == pytest.approx(paid[known].mean())


@pytest.mark.parametrize(
    ("change", "message"),
    [({"day": None}, "'day' is missing"), ({"amount": -1}, "amount is -1"), ({"day": "x"}, None)],
)
def test_a_row_needs_its_period_and_its_amount(change, message):
    policy, rows = fitted("sum(amount | review) <= 300 per day"), payments(3).assign(**change)
    if message is None:
        assert len(policy.decide(rows)) == 3
        return
    with pytest.raises(mr.InputError, match=message):
        policy.decide(rows)


def test_a_budget_beside_a_rate_limit_costs_the_rise_in_expected_loss_and_voids_no_guarantee():
    rows, limits = payments(600), ["P(review) <= 20%", "sum(amount | review) <= 300 per day"]
    alone, both = (
        mr.fit(mr.MinRisk(REVIEW, limits=some, confidence=None), rows, model=SCORES) for some in (limits[:1], limits)
    )
    without, within = (np.where(one.decide(rows) == "pass", rows["p"] * rows["amount"], 3) for one in (alone, both))
    assert both.summary.limit_costs[0].cost > 0
    assert both.summary.limit_costs[1].cost == pytest.approx((within - without).mean())
    assert not both.summary.warnings


def test_a_quota_leaves_a_guarantee_standing():
    policy = fitted("P(fraud | pass) <= 10%", "count(review) <= 50 per day", y="y")
    assert len(policy.decide(payments(5))) == 5
    assert [check.promise for check in policy.summary.limit_checks] == ["certified", "enforced"]


@pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")
def test_no_day_of_the_fraud_log_has_over_five_reviews():
    rows = pd.read_parquet(shared("data/fraud_handbook.parquet"))
    loss = mr.Loss({"pass": {"honest": 0, "fraud": "amount"}, "review": {"honest": 1, "fraud": 1}})
    criterion, is_later = mr.MinRisk(loss, limits=["count(review) <= 5 per day"]), rows["ts"] > rows["ts"].median()
    policy = mr.fit(criterion, rows[~is_later][["amount", "day", "label"]], "label", model="logistic", folds=2)
    later = rows[is_later]
    assert later[policy.decide(later) == "review"].groupby("day").size().max() == 5


def test_no_spelling_of_a_day_gets_a_quota_of_its_own_in_silence():
    policy, rows = fitted("count(review) <= 1 per day"), payments(4).assign(p=0.9, amount=100)
    assert (policy.decide(rows.assign(day=["2024-03-01", "2024-3-1"] * 2)) == "review").sum() == 1
    with pytest.raises(mr.InputError, match=r"row 2 .* Write them all one way"):
        policy.decide(rows.assign(day=["2024-03-01", "1 Mar 2024"] * 2))
    with pytest.raises(mr.InputError, match=r"per day\(day\)"):
        policy.decide(rows.assign(day=["2024-03-01 09:00", "2024-03-01 10:00"] * 2))


@pytest.mark.parametrize("unit", [1e-30, 1e-10, 1e15, 1e30])
def test_a_budgets_unit_changes_no_action(unit):
    policy, rows = fitted(), payments(60).assign(p=np.linspace(0.3, 0.9, 60), size=lambda rows: rows["amount"])

    def decided(unit):
        limits = [f"sum(size | review) <= {400 * unit:g}", "count(review) <= 15"]
        return policy.decide(rows.assign(size=rows["size"] * unit, amount=100), limits=limits).tolist()

    assert decided(unit) == decided(1)
    assert decided(1).count("review") == 15


@pytest.mark.parametrize("beside", [[], ["count(review) <= 1000000"]])
@pytest.mark.parametrize("spare_rows", [0, 5])
@pytest.mark.parametrize(
    ("cost", "budget", "places"),
    [
        (0.1, 0.3, 3),
        (0.1, 0.2999999999999, 2),
        (0.29, 29, 100),
        (20 / 60, 1, 3),
        (40 / 60, 2, 3),
        (1.1 * 0.1, 0.33, 3),
        (0.1, 10_000, 100_000),
        (50_000_000.01, 500_000_000.09, 9),
        (1e300, 0.3, 0),
    ],
)
@pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")
def test_a_budget_in_fractions_gives_just_its_places(cost, budget, places, spare_rows, beside):
    rows = pd.DataFrame({"p": np.linspace(0.5, 0.9, places + spare_rows), "amount": 100, "cost": cost})
    actions = fitted().decide(rows, limits=[f"sum(cost | review) <= {budget}", *beside])
    assert (actions == "review").sum() == places


def test_the_last_place_of_a_budget_is_given_beside_another_quota_and_after_other_rows():
    policy, rows = fitted(), pd.DataFrame({"p": np.linspace(0.5, 0.9, 8), "amount": 100, "cost": 0.1})
    limits = ["sum(cost | review) <= 0.3", "count(review) <= 5"]
    assert (policy.decide(rows, limits=limits) == "review").sum() == 3
    earlier = rows[:2].assign(action="review")
    assert (policy.decide(rows, limits=limits[:1], after=earlier) == "review").sum() == 1


@pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")
def test_a_budgets_peak_is_in_its_own_unit():
    rows = payments().assign(cost=0.1)
    policy = fitted("sum(cost | review) <= 0.3 per day", rows=rows, y="y")
    for summary in (policy.summary, mr.evaluate(policy, rows, "y")):
        assert summary.limit_checks[0].rate == 0.3


def test_the_action_suggested_for_incomplete_rows_is_under_no_quota():
    random = np.random.default_rng(0)
    p = random.random(3_000)
    loss = mr.Loss({"approve": {0: 0, 1: 4}, "decline": {0: 1, 1: 0}, "review": {0: 0.4, 1: 0.4}})
    rows = {"p": p, "day": np.arange(3_000) // 100}
    criterion = mr.MinRisk(loss, limits=["P(1 | approve) <= 15%", "count(review) <= 5 per day"])
    policy = mr.fit(criterion, rows, (random.random(3_000) < p) * 1, model=mr.Scores(proba={1: "p"}))
    rows["p"] = np.where(p < 0.5, np.nan, p)
    with pytest.raises(mr.InfeasibleError, match="Give them 'decline', or fit"):
        policy.decide(rows, on_missing="approve")
    assert (policy.decide(rows, on_missing="decline")[p < 0.5] == "decline").all()
