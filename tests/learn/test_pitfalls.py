"""Leaks, copies, counts and rare classes: what would flatter a fit's figures."""

import numpy as np
import pandas as pd
import pytest

import minrisk as mr
from tests.support import shared

QUICK = {"model": "logistic", "folds": 3}
CREDIT = mr.Loss({"approve": {"good": 0, "bad": 5}, "decline": {"good": 1, "bad": 0}})
CALLS = mr.Loss({"skip": {"no": 0, "yes": 10}, "call": {"no": 1, "yes": 0}})


def table(n=600, seed=0, share=0.3):
    random = np.random.default_rng(seed)
    y = (random.random(n) < share) * 1
    return pd.DataFrame({"a": random.normal(y), "b": random.normal(size=n), "y": y})


def test_a_column_given_by_its_values_is_no_feature():
    rows = table().assign(w=lambda rows: 1.0 + 2 * rows["y"], who=np.arange(600) // 3)
    named = mr.fit(mr.MinError(), rows, "y", sample_weight="w", groups="who", **QUICK)
    valued = mr.fit(mr.MinError(), rows, rows["y"], sample_weight=rows["w"], groups=rows["who"], **QUICK)
    assert valued.columns == named.columns == ("a", "b")
    assert valued.summary.risk == named.summary.risk > 0.2


@pytest.mark.parametrize(
    "leak",
    [
        lambda y: y,
        lambda y: np.where(y, "closed", "open"),
        lambda y: y * np.random.default_rng(0).lognormal(8, 1, len(y)),
        lambda y: np.where(y, np.random.default_rng(0).normal(size=len(y)), np.nan),
    ],
    ids=["copy", "recoded", "amount lost", "filled in afterwards"],
)
def test_a_column_that_gives_away_the_class_is_named(leak):
    rows = table()
    with pytest.warns(mr.MinriskWarning, match="'status' all but gives away the class.*ignore="):
        mr.fit(mr.MinError(), rows.assign(status=leak(rows["y"].to_numpy())), "y", **QUICK)


def test_copies_count_once_so_the_figure_is_what_new_rows_deliver():
    rows = pd.read_csv(shared("data/german_credit.csv"))
    reported, delivered = [], []
    # Each third is new once, so that no lucky third decides.
    for third in range(3):
        old, new = rows[rows.index % 3 != third], rows[rows.index % 3 == third]
        with pytest.warns(mr.MinriskWarning, match=f"{len(old)} of the {2 * len(old):,} rows are copies"):
            policy = mr.fit(mr.MinRisk(CREDIT), pd.concat([old] * 2), "class", model="boosted-trees", folds=3)
        reported.append(policy.summary.risk)
        delivered.append(mr.evaluate(policy, new, "class").risk)
    assert np.mean(reported) == pytest.approx(np.mean(delivered), abs=0.06)


def test_rows_that_repeat_by_chance_are_left_alone():
    random = np.random.default_rng(0)
    level = random.integers(40, size=2_000)
    rows = {name: level + random.integers(2, size=2_000) for name in "abcd"}
    summary = mr.fit(mr.MinError(), rows, random.random(2_000) < level / 40, **QUICK).summary
    assert "copies" not in str(summary)


@pytest.fixture(scope="module")
def bank():
    rows = pd.read_csv(shared("data/bank.csv"), sep=";")[["contact", "housing", "y"]]
    return rows, rows.value_counts().reset_index(name="n")


def test_counts_give_the_policy_and_the_figures_of_the_rows(bank):
    rows, lines = bank
    policy = mr.fit(mr.MinRisk(CALLS), lines, "y", counts="n", **QUICK)
    counted, plain = mr.evaluate(policy, lines, "y", counts="n"), mr.evaluate(policy, rows, "y")
    assert (policy.summary.rows, counted.rows, policy.columns) == (4_521, 4_521, ("contact", "housing"))
    assert [policy.summary.risk, counted.risk, plain.risk] == pytest.approx([0.740] * 3, abs=1e-3)
    assert counted.risk_interval == pytest.approx(plain.risk_interval, abs=0.006)


def test_weights_that_are_counts_name_the_flag(bank):
    with pytest.warns(mr.MinriskWarning, match="counts="):
        mr.fit(mr.MinRisk(CALLS), bank[1], "y", sample_weight="n", **QUICK)


def test_billions_of_cases_keep_their_shares():
    lines = {"p": [0.1, 0.1, 0.9, 0.9], "y": [0, 1, 0, 1], "n": [9e9, 2, 1e9, 48]}
    policy = mr.fit(mr.MinError(), lines, "y", counts="n", model=mr.Scores(proba={1: "p"}), calibrate="none", folds=0)
    assert policy.summary.prior[1] == pytest.approx(5e-9, rel=0.02)
    assert policy.summary.class_error == pytest.approx({0: 0.1, 1: 0.04}, abs=0.003)
    with pytest.raises(mr.InputError, match=r"row 2 .* is not a count"):
        mr.fit(mr.MinError(), lines | {"n": [1, 0.5, 1, 1]}, "y", counts="n")


def test_the_order_of_the_rows_does_not_change_what_a_score_is_worth():
    random = np.random.default_rng(0)
    score = np.arange(300, 850)
    rows = pd.DataFrame({"credit_score": score, "noise": random.normal(size=550), "y": random.normal(score, 40) > 575})
    with pytest.warns(mr.MinriskWarning, match="'credit_score' follows the order of the rows, and predicts"):
        in_order = mr.fit(mr.MinError(), rows, "y", **QUICK)
    shuffled = mr.fit(mr.MinError(), rows.sample(frac=1, random_state=0), "y", **QUICK)
    assert in_order.summary.error == pytest.approx(shuffled.summary.error, abs=0.01)
    assert in_order.summary.error < 0.08


def test_a_numbering_that_predicts_nothing_is_left_out_in_any_order():
    rows = table().assign(number=np.random.default_rng(1).permutation(600))
    assert mr.fit(mr.MinError(), rows, "y", **QUICK).columns == ("a", "b")


@pytest.mark.parametrize("form", ["%d-%b-%y", "%m/%d/%y", "%Y-%m-%d", "%b %d, %Y", "%d.%m.%Y %H:%M"])
def test_dates_in_any_form_are_left_out_and_suggest_time(form):
    rows = table().assign(opened=pd.date_range("1999-03-16", periods=200).strftime(form).repeat(3))
    with pytest.warns(mr.MinriskWarning, match="time='opened'"):
        policy = mr.fit(mr.MinError(), rows, "y", **QUICK)
    assert policy.columns == ("a", "b")
    assert "Left out the column 'opened': it has dates" in policy.summary.notes[0]


def test_free_text_is_left_out():
    words = np.random.default_rng(0).choice(["called", "late", "again", "paid", "no", "reply"], (600, 4))
    policy = mr.fit(mr.MinError(), table().assign(remark=[" ".join(row) for row in words]), "y", **QUICK)
    assert policy.columns == ("a", "b")
    assert "free text" in policy.summary.notes[0]


@pytest.mark.parametrize("name", ["subject_id", "customerId", "Patient No"])
def test_a_repeated_key_is_never_a_number(name):
    assert mr.fit(mr.MinError(), table().assign(**{name: np.arange(600) % 40}), "y", **QUICK).columns == ("a", "b")


def test_a_running_number_in_rows_sorted_by_class_is_left_out():
    rows = table().sort_values("y").assign(reference=np.random.default_rng(0).integers(1, 9, 600).cumsum())
    policy = mr.fit(mr.MinError(), rows, "y", **QUICK)
    assert policy.columns == ("a", "b")
    assert "'reference': it has a running number" in policy.summary.notes[0]


def test_a_code_with_few_values_is_a_category():
    rows = table().assign(region_id=lambda rows: np.where(rows["a"] > 0.5, 2, np.arange(600) % 2 * 2 + 1))
    policy = mr.fit(mr.MinError(), rows.drop(columns="a"), "y", **QUICK)
    posteriors = policy.posterior({"b": [0, 0, 0], "region_id": [1, 2, 3]})[:, 1]
    assert posteriors == pytest.approx(rows.groupby("region_id")["y"].mean().to_numpy(), abs=0.02)


def test_a_class_too_rare_to_learn_is_named():
    rows = table(3_000).assign(y=np.arange(3_000) < 3)
    with pytest.warns(mr.MinriskWarning, match=r"Class 'True' \(3 rows.*too rare to learn or to measure"):
        mr.fit(mr.MinError(), rows, "y", **QUICK)


def test_the_rows_that_were_fitted_on_are_known_again_and_no_others(tmp_path):
    rows = table()
    mr.fit(mr.MinError(), rows, "y", **QUICK).save(tmp_path / "policy.json")
    rows.sample(frac=1, random_state=0).to_csv(tmp_path / "rows.csv")
    policy, fresh = mr.load(tmp_path / "policy.json"), rows.assign(a=np.random.default_rng(1).normal(rows["y"]))
    assert "fitted on" in " ".join(mr.evaluate(policy, pd.read_csv(tmp_path / "rows.csv"), "y").notes)
    assert "fitted on" not in " ".join(mr.evaluate(policy, fresh, "y").notes)


def test_copies_are_found_though_each_has_its_own_number():
    with pytest.warns(mr.MinriskWarning, match="400 of the 600 rows are copies"):
        mr.fit(
            mr.MinError(),
            pd.concat([table(200).assign(c=np.sqrt(np.arange(200)) % 1)] * 3).assign(id=range(600)),
            "y",
            **QUICK,
        )
