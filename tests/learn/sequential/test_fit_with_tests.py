import warnings

import numpy as np
import polars as pl
import pytest
from scipy.stats import norm

import minrisk as mr
from tests.support import shared

LOSS = mr.Loss({"wait": {"well": 0, "ill": 100}, "treat": {"well": 50, "ill": 0}})
TESTS = {"quick": mr.Test(1, columns=["a"]), "lab": mr.Test(6, columns=["b"])}


def table(n, seed=0):
    random = np.random.default_rng(seed)
    ill = random.random(n) < 0.3
    columns = {name: random.normal(shift * ill) for name, shift in {"x": 0.8, "a": 1.2, "b": 3.0}.items()}
    return columns | {"y": np.where(ill, "ill", "well")}


def fit(rows, criterion=None, tests=TESTS, **options):
    options = {"model": "gaussian-shared", "folds": 3} | options
    return mr.fit(criterion or mr.MinRisk(LOSS), rows, "y", tests=tests, **options)


def run(policy, rows):
    """The actions, and which rows each test was ordered for."""
    ordered = {name: np.zeros(len(rows["y"]), bool) for name in TESTS}

    def function(name):
        def order(asked):
            ordered[name][asked["row"]] = True
            return rows[TESTS[name].columns[0]][asked["row"]]

        return order

    free = {name: rows[name] for name in rows if name not in "ab"} | {"row": np.arange(len(rows["y"]))}
    return policy.run(free, {name: function(name) for name in TESTS}), ordered


@pytest.fixture(scope="module")
def policy():
    return fit(table(3000))


@pytest.fixture(scope="module")
def fresh():
    return table(20_000, seed=1)


def test_it_comes_near_the_best_policy_for_the_true_distributions(policy, fresh):
    def normals(shift):
        return {"well": norm(0), "ill": norm(shift)}

    known = {"a": mr.Test(1, classes=normals(1.2)), "b": mr.Test(6, classes=normals(3.0))}
    best = mr.solve(mr.MinRisk(LOSS), normals(0.8), prior={"ill": 0.3}, tests=known).summary
    risk = mr.evaluate(policy, fresh, "y").risk
    assert risk == pytest.approx(best.risk, rel=0.05)
    assert risk < 0.95 * best.fixed_risk
    assert policy.summary.risk_interval[0] < risk < policy.summary.risk_interval[1]
    assert policy.summary.untested_risk == pytest.approx(best.untested_risk, rel=0.1)
    assert policy.summary.evsi["lab"] == pytest.approx(best.evsi["b"], rel=0.15)


def test_evaluate_counts_what_running_the_policy_pays(policy, fresh):
    actions, ordered = run(policy, fresh)
    lost = 100 * ((actions == "wait") & (fresh["y"] == "ill")) + 50 * ((actions == "treat") & (fresh["y"] == "well"))
    assert mr.evaluate(policy, fresh, "y").risk == pytest.approx((lost + ordered["quick"] + 6 * ordered["lab"]).mean())


def test_a_saved_policy_decides_and_explains_the_same(policy, fresh, tmp_path):
    policy.save(tmp_path / "policy.json")
    loaded, rows = (
        mr.load(tmp_path / "policy.json"),
        {"x": fresh["x"], "a": np.where(fresh["b"] > 0, fresh["a"], np.nan)},
    )
    assert (loaded.decide(rows) == policy.decide(rows)).all()
    assert set(loaded.decide(rows)) == {"wait", "treat", "quick", "lab"}
    assert set(loaded.explain({"x": 0.5, "a": 0.7}).test_risk) == {"lab"}


def test_a_test_that_gave_nothing_is_not_ordered_again(policy):
    assert policy.decide({"x": [0.5, 0.5], "a": [0.7, 0.7], "lab_done": [False, True]}).tolist() in (
        ["lab", "wait"],
        ["lab", "treat"],
    )


def test_tests_of_pure_noise_are_not_credited_with_a_gain():
    rows = table(600)
    rows["y"] = np.random.default_rng(5).permutation(rows["y"])
    summary = fit(rows, model="boosted-trees").summary
    assert summary.risk > 0.97 * summary.baseline_risk
    assert summary.test_cost < 1


@pytest.mark.parametrize(("limit", "among"), [("P(lab) <= 10%", ["well", "ill"]), ("P(lab | well) <= 10%", ["well"])])
def test_a_limit_on_a_test_holds_on_new_rows(limit, among, policy, fresh):
    limited, counted = fit(table(1500), mr.MinRisk(LOSS, limits=[limit]), folds=2), np.isin(fresh["y"], among)
    assert run(policy, fresh)[1]["lab"][counted].mean() > 0.15
    assert run(limited, fresh)[1]["lab"][counted].mean() == pytest.approx(0.1, abs=0.025)
    assert limited.summary.test_limits[0].multiplier > 0


def test_two_limits_on_tests_hold_together_and_leave_the_tests_in_use(fresh):
    limited = fit(table(3000), mr.MinRisk(LOSS, limits=["P(lab) <= 10%", "P(quick) <= 30%"]))
    summary = mr.evaluate(limited, fresh, "y")
    assert 0.03 < summary.tests_used["lab"] < 0.12
    assert 0.15 < summary.tests_used["quick"] < 0.33
    assert summary.risk < 0.85 * limited.summary.untested_risk


def test_a_limit_that_does_not_bind_changes_nothing(policy, fresh):
    loose = fit(table(3000), mr.MinRisk(LOSS, limits=["P(lab) <= 95%"]))
    assert loose.summary.test_limits[0].multiplier == 0
    assert (loose.decide({"x": fresh["x"]}) == policy.decide({"x": fresh["x"]})).all()


def test_a_free_column_in_another_unit_is_noticed(policy, fresh):
    with pytest.warns(mr.MinriskWarning, match="'x'"):
        policy.decide({"x": 1000 * fresh["x"]})


def test_rows_that_lack_a_result_are_left_out_with_a_note(policy, fresh):
    rows = table(3000)
    rows["b"][::2] = np.nan
    partial = fit(rows)
    assert partial.summary.rows == 1500
    assert any("1,500 of the 3,000 rows lack" in note for note in partial.summary.notes)
    assert mr.evaluate(partial, fresh, "y").risk < 1.05 * mr.evaluate(policy, fresh, "y").risk


def test_a_given_prior_changes_the_policy_and_its_figures(policy):
    rare = fit(table(3000), prior={"ill": 0.03})
    assert rare.summary.test_cost < 0.5 * policy.summary.test_cost
    assert rare.summary.untested_risk == pytest.approx(3, rel=0.1)


def test_a_backtest_decides_each_period_without_later_labels():
    rows = table(900) | {"day": np.arange(900) // 10}
    changed = rows | {"y": np.concatenate([rows["y"][:800], rows["y"][:799:-1]])}
    with pytest.warns(mr.MinriskWarning):
        other = fit(changed, time="day").summary
    one = fit(rows, time="day").summary
    assert one.measured_on == "backtest"
    assert [period.risk for period in one.periods[:-1]] == [period.risk for period in other.periods[:-1]]
    assert one.periods[-1].risk < other.periods[-1].risk


def test_a_test_that_only_recognises_the_group_is_worth_nothing_on_new_groups():
    random, group = np.random.default_rng(0), np.arange(600) // 10
    rows = {"a": random.normal(size=60)[group], "g": group, "y": random.choice(["well", "ill"], 60)[group]}
    summary = fit(rows, tests={"quick": TESTS["quick"]}, model="boosted-trees", groups="g").summary
    assert summary.risk > 0.8 * summary.baseline_risk


def test_scores_are_fused_and_paid_for_by_the_row():
    rows = table(2000)
    odds = 3 * rows["b"] - 4.5
    given = {
        "y": rows["y"],
        "credit": 600 + 50 * rows["x"],
        "said": np.where(odds > 0, "ill", "well"),
        "sure": 1 / (1 + np.exp(-np.abs(odds))),
        "length": np.tile([1.0, 1000.0], 1000),
    }
    tests = {"big": mr.Test("0.5 * length", scores=mr.Scores(answer="said", confidence="sure"))}
    policy = fit(given, tests=tests, model=mr.Scores(score={"ill": "credit"}))
    assert policy.decide({"credit": [620, 620, 400], "length": [1, 1000, 1000]}).tolist()[::2] == ["big", "wait"]
    assert policy.summary.tests_used["big"] == pytest.approx(0.48, abs=0.03)
    # The true log-odds: the prior's, 0.8 x − 0.32 at x = 0, and those of the answer.
    found = policy.posterior({"credit": [600], "length": [1], "said": ["ill"], "sure": [0.9]})[0]
    assert np.log(found[1] / found[0]) == pytest.approx(np.log(3 / 7) - 0.32 + np.log(9), abs=0.4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"criterion": mr.Minimax(LOSS)}, "MinRisk or MinError"),
        ({"criterion": mr.MinRisk(LOSS, limits=["mean(lab) <= 5"])}, "one budget for all the rows"),
        ({"folds": 0}, "out-of-fold"),
        ({"calibrate": "isotonic"}, "own calibration"),
        ({"ignore": ["a"]}, "is ignored"),
        ({"tests": {"lab": mr.Test(1, columns="y")}}, "target"),
        ({"tests": {"lab": mr.Test("b", columns="b")}}, "unknown until"),
        ({"tests": {"lab": mr.Test("x", columns="b")}}, "negative"),
        ({"tests": {"lab": mr.Test(1)}}, "what it reveals"),
        ({"tests": TESTS | {"again": mr.Test(1, columns="b")}}, "several tests"),
        ({"tests": {f"t{i}": mr.Test(1, columns="b") for i in range(9)}}, "tests"),
    ],
)
def test_what_is_not_supported_is_refused(options, message):
    with pytest.raises(mr.InputError, match=message):
        fit(table(100), **options)


def test_a_new_prior_needs_a_new_fit(policy):
    with pytest.raises(mr.InputError, match="Fit again"):
        policy.with_prior({"ill": 0.1})


@pytest.fixture(scope="module")
def rationed():
    rows = table(1000) | {"day": np.arange(1000) // 100}
    return fit(rows, mr.MinRisk(LOSS, limits=["count(lab) <= 10 per day"]), ignore=["day"])


def test_a_quota_on_a_test_is_kept_by_run_and_counted_by_evaluate(rationed, tmp_path):
    rationed.save(tmp_path / "policy.json")
    loaded, rows = mr.load(tmp_path / "policy.json"), table(2000, seed=2) | {"day": np.arange(2000) % 20}
    actions, ordered = run(loaded, rows)
    assert np.bincount(rows["day"], ordered["lab"]).tolist() == [10] * 20
    lost = 100 * ((actions == "wait") & (rows["y"] == "ill")) + 50 * ((actions == "treat") & (rows["y"] == "well"))
    summary = mr.evaluate(loaded, rows, "y")
    assert summary.risk == pytest.approx((lost + ordered["quick"] + 6 * ordered["lab"]).mean())
    for figures in (summary, rationed.summary):
        assert (figures.limit_checks[0].rate, figures.tests_used["lab"]) == (10, pytest.approx(0.1))
    half_labelled = rows | {"y": np.where(np.arange(2000) < 1000, rows["y"], None)}
    assert mr.evaluate(loaded, half_labelled, "y", unlabelled="skip").limit_checks[0].rate == 10


def test_a_quota_on_a_test_costs_what_new_rows_lose_by_it(rationed):
    rows = table(10_000, seed=3) | {"day": np.arange(10_000) // 100}
    free = fit(table(1000) | {"day": np.zeros(1000)}, ignore=["day"])
    rise = mr.evaluate(rationed, rows, "y").risk - mr.evaluate(free, rows, "y").risk
    assert rationed.summary.limit_checks[0].cost == pytest.approx(rise, rel=0.25)


def test_rows_that_take_the_fallback_need_no_period():
    loss = mr.Loss({"wait": {"well": 0, "ill": "stake"}, "treat": {"well": 50, "ill": 0}})
    by_stake = fit(table(300) | {"stake": np.full(300, 100.0)}, mr.MinRisk(loss), ignore=["stake"])
    rows = {"x": [0.5, 0.5], "stake": [100, None], "day": [1, None]}
    assert by_stake.decide(rows, limits=["count(lab) <= 1 per day"], on_missing="treat")[1] == "treat"


def test_the_places_left_go_to_the_rows_that_gain_most(policy):
    rows = {"x": [0.5] * 3, "a": [0.2, 0.7, 0.7], "b": [None, None, 3.0]}
    assert policy.decide(rows).tolist() == ["lab", "lab", "treat"]
    assert policy.decide(rows, limits=["count(lab) <= 2"]).tolist() == ["wait", "lab", "treat"]
    with pytest.raises(mr.InputError, match="rows reach their actions in different rounds"):
        policy.decide(rows, limits=["count(treat) <= 2"])


def test_the_savings_over_no_test_and_a_fixed_set_have_paired_intervals(policy):
    summary = policy.summary
    for rival, (low, high) in [
        (summary.untested_risk, summary.untested_saving_interval),
        (summary.fixed_risk, summary.fixed_saving_interval),
    ]:
        assert 0 < low < rival - summary.risk < high
    assert np.ptp(summary.fixed_saving_interval) < np.ptp(summary.risk_interval)
    assert "no interval" not in str(summary)


def test_the_uses_and_the_spending_are_those_of_the_cascade_that_is_delivered():
    rows = pl.read_csv(shared("data/llm_mmlu_llama.csv"))
    tests = {
        name: mr.Test(f"{model}_usd", scores=mr.Scores(answer=f"{model}_answer", logprob=f"{model}_logprob"))
        for name, model in {"small": "llama_8b", "large": "llama_405b"}.items()
    }
    loss = {action: {label: 0.01 * (action != label) for label in "ABCD"} for action in "ABCD"}
    rows = rows.select("truth", "^llama_(8|405)b_.*$")
    policy = mr.fit(mr.MinRisk(loss, limits=["P(large) <= 20%"]), rows, "truth", tests=tests, folds=3)
    with warnings.catch_warnings(action="ignore", category=mr.MinriskWarning):
        delivered = mr.evaluate(policy, rows, "truth")
    assert policy.summary.tests_used == pytest.approx(delivered.tests_used, abs=0.005)
    assert policy.summary.test_cost == pytest.approx(delivered.test_cost, rel=0.02)
    assert policy.summary.limit_checks[0].rate == policy.summary.tests_used["large"] <= 0.2


def test_a_guarantee_is_not_lost_to_one_error_of_a_rule_that_answers_few_rows():
    rows = pl.read_csv(shared("data/llm_mmlu_llama.csv")).sample(fraction=1, shuffle=True, seed=3)[:900]
    tests = {
        model: mr.Test(f"{model}_usd * 1000", scores=mr.Scores(answer=f"{model}_answer", logprob=f"{model}_logprob"))
        for model in ("llama_8b", "llama_70b", "llama_405b")
    }
    loss = {action: {label: 10 * (action != label) for label in "ABCD"} for action in "ABCD"}
    criterion = mr.MinRisk(loss | {"human": dict.fromkeys("ABCD", 4)}, limits=["P(error | not human) <= 8%"])
    policy = mr.fit(criterion, rows.select("truth", "^llama_(8|70|405)b_.*$"), "truth", tests=tests, seed=4)
    assert policy.summary.action_share["human"] < 0.4
