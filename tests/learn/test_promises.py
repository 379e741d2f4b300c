"""A promise that is printed is kept by new rows, and one that cannot be kept is not printed."""

import sqlite3

import numpy as np
import polars as pl
import pytest
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression

import minrisk as mr
from benchmarks import abstention, promises
from minrisk.data.frames import as_rows
from tests.support import shared

pytestmark = pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")
TWO = mr.Loss({"approve": {"good": 0, "bad": 2}, "decline": {"good": 1, "bad": 0}})
THREE, SCORES = promises.LOSS, promises.SCORES


def classes(is_bad):
    return np.where(is_bad, "bad", "good")


def printed(summary):
    return " ".join(str(summary).split())


def applications(seed, count=10_000, spread=0.7, a_day=200):
    random = np.random.default_rng(seed)
    p = random.beta(spread, 4, count)
    return pl.DataFrame({"p": p, "day": np.arange(count) // a_day, "y": classes(random.random(count) < p)})


def bad_among_approved(actions, rows):
    return rows["p"].to_numpy()[actions == "approve"].mean()


@pytest.mark.slow
@pytest.mark.parametrize("world", promises.WORLDS)
def test_a_slice_of_the_benchmark_of_promises(world):
    name = list(promises.LIMITS)[list(promises.WORLDS).index(world) % len(promises.LIMITS)]
    bounds = promises.bounds_of(world, name)
    broken, refused, _ = promises.cell(world, bounds, draws=6)
    assert broken <= promises.most_broken(6, len(promises.WORLDS))
    assert refused <= 1 or promises.WORLDS[world].may_refuse
    assert promises.slack_cost(world, 3) < 0.02


def test_with_groups_it_is_the_rate_over_rows_that_is_certified():
    def customers(seed, count):
        random = np.random.default_rng(seed)
        is_risky = random.random(count) < 0.1
        customer = np.repeat(np.arange(count), np.where(is_risky, 20, 2))
        x = random.normal(size=len(customer))
        truth = expit(-2.6 + 1.2 * x + 1.6 * is_risky[customer])
        y = classes(random.random(len(x)) < truth)
        return {"customer": customer, "p": expit(-1.7 + 1.1 * x), "y": y}, truth

    (new, truth), criterion, rates = customers(99, 20_000), mr.MinRisk(TWO, limits=["P(bad | approve) <= 8%"]), []
    for seed in range(6):
        policy = mr.fit(criterion, customers(seed, 3_000)[0], "y", model=SCORES, groups="customer")
        rates.append(truth[policy.decide(new) == "approve"].mean())
    assert sum(rate > 0.08 for rate in rates) <= 1
    assert np.mean(rates) > 0.055
    assert "rate over rows, by a large-sample bound" in printed(policy.summary)


def test_with_groups_and_time_no_certifying_group_is_learnt_from():
    def patients(seed, count, visits):
        random = np.random.default_rng(seed)
        is_bad, own = random.random(count) < 0.4, random.normal(size=(count, 60))
        own[:, 0] += 1.5 * is_bad
        patient = np.repeat(np.arange(count), visits)
        X = own[patient] + 0.2 * random.normal(size=(len(patient), 60))
        return X, classes(is_bad[patient]), {"groups": patient, "time": random.integers(0, 100, len(patient))}

    (new, truth, _), missed = patients(99, 5_000, 1), []
    for seed in range(4):
        X, y, roles = patients(seed, 400, 6)
        policy = mr.fit(mr.MinRisk(TWO, limits=["P(approve | bad) <= 10%"]), X, y, model="logistic", folds=2, **roles)
        missed.append(np.mean(policy.decide(new)[truth == "bad"] == "approve"))
    assert max(missed) <= 0.1


def declined_unlabelled(seed, count=6_000):
    random = np.random.default_rng(seed)
    x, hidden = random.normal(size=(2, count))
    y = pl.Series(classes(random.random(count) < expit(-2.5 + x + 1.2 * hidden)))
    return pl.DataFrame({"x": x, "y": y}).with_columns(y=pl.when(pl.Series(hidden + 0.3 * x < 0.5)).then("y"))


def test_labels_that_the_old_rule_hid_are_refused_unless_declared_random():
    criterion, rows = mr.MinRisk(TWO, limits=["P(bad | approve) <= 4%"]), declined_unlabelled(0)
    with pytest.raises(mr.InfeasibleError, match=r"whatever those labels are.*unlabelled='random'.*confidence=None"):
        mr.fit(criterion, rows, "y", model="logistic", unlabelled="skip")
    declared = mr.fit(criterion, rows, "y", model="logistic", unlabelled="random")
    assert declared.summary.limit_checks[0].promise == "certified"


def test_what_holds_whatever_the_missing_labels_are_is_certified():
    rows = applications(0).with_columns(y=pl.when(pl.col("p") < 0.2).then("y"))
    limits = ["P(bad | approve) <= 5%", "P(review) <= 30%"]
    policy, new = mr.fit(mr.MinRisk(THREE, limits=limits), rows, "y", model=SCORES, unlabelled="skip"), applications(1)
    assert 0.03 < bad_among_approved(policy.decide(new), new) <= 0.05
    assert np.mean(policy.decide(new) == "review") <= 0.3


def test_rows_that_are_only_too_recent_are_no_obstacle():
    # Loans that go bad are the first to get their label.
    rows = applications(0).with_columns(y=pl.when((pl.col("day") < 45) | (pl.col("y") == "bad")).then("y"))
    criterion = mr.MinRisk(TWO, limits=["P(bad | approve) <= 8%"])
    policy = mr.fit(criterion, rows, "y", model=SCORES, unlabelled="skip", time="day", delay=5, folds=2)
    assert policy.summary.certified_on[1] == 44
    assert 0.05 < bad_among_approved(policy.decide(applications(1)), applications(1)) <= 0.08


def test_evaluate_and_monitor_count_unlabelled_rows_where_they_can_and_else_say_unknown():
    limits = ["P(review) <= 10%", "P(approve | bad) <= 40%", "P(bad | approve) <= 9%"]
    policy = mr.fit(mr.MinRisk(THREE, limits=limits, confidence=None), applications(0), "y", model=SCORES)
    new = applications(1)
    actions, whole = policy.decide(new), mr.evaluate(policy, new, "y").limit_checks
    logged = new.with_columns(y=pl.when(pl.Series(actions != "decline")).then("y"))
    for found in (
        mr.evaluate(policy, logged, "y", unlabelled="skip").limit_checks,
        mr.monitor(policy, logged, "y").overall.limits,
    ):
        assert [one.rate for one in found] == [pytest.approx(whole[0].rate), None, pytest.approx(whole[2].rate)]
        assert [one.verdict for one in found] == [whole[0].verdict, "unknown", whole[2].verdict]
    assert mr.evaluate(policy, logged, "y", unlabelled="random").limit_checks[1].rate > whole[1].rate


@pytest.fixture(scope="module")
def with_a_quota():
    limits = ["P(bad | approve) <= 5%", "count(review) <= 10 per day"]
    return mr.fit(mr.MinRisk(THREE, limits=limits), applications(0), "y", model=SCORES)


@pytest.mark.parametrize("a_day", [200, 2_000])
def test_a_rate_and_a_quota_hold_together_at_any_volume(with_a_quota, a_day):
    new = applications(1, 40_000, a_day=a_day)
    actions = with_a_quota.decide(new)
    assert 0.035 < bad_among_approved(actions, new) <= 0.05
    assert np.bincount(new["day"].to_numpy()[actions == "review"]).max() == 10
    assert [one.promise for one in with_a_quota.summary.limit_checks] == ["certified", "enforced"]


def test_a_quota_is_priced_into_the_rule_and_its_overflow_is_the_same_in_the_file_and_in_sql(with_a_quota, tmp_path):
    new = pl.concat(
        [applications(1, 3_000, a_day=600), applications(2, 3_000, a_day=60).with_columns(pl.col("day") + 5)]
    )
    assert "gain least get decline" in printed(with_a_quota.summary)
    with_a_quota.save(tmp_path / "policy.json")
    assert mr.load(tmp_path / "policy.json").decide(new).tolist() == with_a_quota.decide(new).tolist()
    database = sqlite3.connect(":memory:")
    database.execute("create table cases (id, p, day)")
    database.executemany("insert into cases values (?, ?, ?)", new.with_row_index().drop("y").rows())
    found = sorted(database.execute(mr.to_sql(with_a_quota, "sqlite", table="cases")))
    database.close()
    assert [row[-1] for row in found] == with_a_quota.decide(new).tolist()


def test_spare_places_go_to_the_declined_rows_that_gain_most_and_no_approval_changes(with_a_quota):
    new, wider = applications(1, 3_000), ["count(review) <= 30 per day"]
    with pytest.warns(mr.MinriskWarning, match=r"was set for count\(review\) <= 10 per day"):
        actions = with_a_quota.decide(new, limits=wider)
    is_approved = with_a_quota.decide(new) == "approve"
    assert ((actions == "approve") == is_approved).all()
    # A review costs the same for all, and declining costs most on the likeliest to be good.
    ranked = new.with_columns(p=pl.when(pl.Series(~is_approved)).then("p")).select(pl.col("p").rank().over("day"))
    assert ((actions == "review") == (ranked["p"] <= 30).fill_null(False).to_numpy()).all()
    # Better rows may be still to come in a period that is decided in parts.
    in_parts = with_a_quota.decide(new[1:], limits=wider, after=new[:1].with_columns(action=pl.lit("review")))
    assert np.sum(in_parts == "review") < np.sum(actions == "review") / 2


def test_no_row_moves_to_a_spare_place_that_would_hurt_a_rate():
    limits = ["P(bad | approve) <= 5%", "P(review | good) <= 20%", "count(review) <= 10 per day"]
    policy, new = mr.fit(mr.MinRisk(THREE, limits=limits), applications(0), "y", model=SCORES), applications(1, 2_000)
    own = policy.decider.own_steps(as_rows(new))
    assert (policy.action_index(new, limits=["count(review) <= 200 per day"]) == own).all()


@pytest.mark.parametrize(
    ("room", "reviewed"),
    [("count(review) <= 10 per day", 0.05), ("count(approve) <= 10 per day", 0.6), ("capacity", 0.05)],
)
def test_where_no_approval_can_be_proved_the_other_actions_are_still_used(room, reviewed):
    random = np.random.default_rng(0)
    p = random.uniform(0.03, 0.9, 4_000)
    rows = {"p": p, "day": np.arange(len(p)) // 200, "y": classes(random.random(len(p)) < p)}
    limits, capacity = ([], {"review": 0.05}) if room == "capacity" else ([room], None)
    criterion = mr.MinRisk(THREE, limits=["P(bad | approve) <= 2%", *limits], capacity=capacity)
    actions = mr.fit(criterion, rows, "y", model=SCORES).decide(rows)
    assert set(actions) == {"decline", "review"}
    assert np.mean(actions == "review") == pytest.approx(reviewed, rel=0.25)


def test_a_policy_of_one_action_says_just_that_and_warns_once():
    random = np.random.default_rng(0)
    x, amount = random.normal(size=1_000), random.uniform(1, 9, 1_000)
    rows = {"x": x, "amount": amount, "y": classes(random.random(1_000) < expit(x))}
    loss = mr.Loss({"approve": {"good": "1 - amount", "bad": "amount"}, "decline": {"good": 0, "bad": 0}})
    criterion = mr.MinRisk(loss, limits=["P(bad | approve) <= 1%", "count(approve) <= 50"])
    summary = mr.fit(criterion, rows, "y", model="logistic").summary
    assert (summary.rule, summary.feature_direction) == (("always decline",), None)
    assert summary.limit_checks[1].cost is None
    [warning] = summary.warnings
    assert "'decline' to everyone" in warning


def test_a_rare_class_takes_few_rows_from_the_proof_of_a_rate_over_all_classes():
    random = np.random.default_rng(0)
    p = softmax(random.normal([0, 0, -5], 2, (3_000, 3)), axis=1)
    rows = {f"p{j}": p[:, j] for j in range(3)} | {"y": (random.random((3_000, 1)) > p.cumsum(axis=1)).sum(axis=1)}
    policy = mr.fit(mr.MinError(limits=["P(error | not reject) <= 10%"]), rows, "y", model=mr.Scores(proba="p{class}"))
    assert policy.summary.rows > 2_550


def test_a_limit_with_room_to_spare_shows_no_upper_bound():
    rows = applications(0)
    slack, binding = (
        printed(mr.fit(mr.MinRisk(THREE, limits=[f"P(approve | bad) <= {bound}"]), rows, "y", model=SCORES).summary)
        for bound in (0.6, 0.1)
    )
    assert "does not bind" in slack
    assert "upper bound" not in slack
    assert "upper bound" in binding


def test_without_a_safe_overflow_the_policy_is_certified_as_enforced_or_refused():
    rows, new, rate = applications(0), applications(1, 40_000), "P(approve | bad) <= 30%"
    policy = mr.fit(mr.MinRisk(THREE, limits=[rate, "count(decline or review) <= 90 per day"]), rows, "y", model=SCORES)
    p = new["p"].to_numpy()
    assert p[policy.decide(new) == "approve"].sum() / p.sum() <= 0.3
    with pytest.raises(mr.InfeasibleError, match="would void the guarantee"):
        policy.decide(new, limits=["count(decline or review) <= 20 per day"])
    with pytest.raises(mr.InfeasibleError, match="<= 20 per day enforced"):
        mr.fit(mr.MinRisk(THREE, limits=[rate, "count(decline or review) <= 20 per day"]), rows, "y", model=SCORES)


@pytest.mark.slow
def test_a_quota_on_an_action_that_changes_the_outcome_counts_against_a_rate_of_outcomes():
    random, count = np.random.default_rng(0), 4_000
    is_called = random.random(count) < 0.5
    rows = {"x": random.normal(size=count), "day": np.arange(count) // 100, "chance": np.full(count, 0.5)}
    rows |= {"got": np.where(is_called, "call", "none"), "y": classes(random.random(count) < 0.3 - 0.25 * is_called)}
    loss = mr.Loss({"none": {"good": 0, "bad": 10}, "call": {"good": 1, "bad": 11}})
    # With a tenth of the rows called, 27.5% go bad.
    criterion = mr.MinRisk(loss, limits=["P(bad) <= 15%", "count(call) <= 10 per day"])
    with pytest.raises(mr.InfeasibleError, match="10 per day enforced"):
        mr.fit(criterion, rows, "y", taken="got", propensity="chance", model="logistic")


def test_an_aim_beside_a_quota_holds_on_the_given_rows():
    rows = applications(0, 4_000)
    for quota in ("count(review) <= 5 per day", "count(approve) <= 110 per day"):
        criterion = mr.MinRisk(THREE, limits=["P(bad | approve) <= 5%", quota], confidence=None)
        approved = mr.fit(criterion, rows, "y", model=SCORES, folds=0).decide(rows) == "approve"
        assert 0.04 < np.mean(rows["y"].to_numpy()[approved] == "bad") <= 0.05


def test_options_of_decide_keep_a_guarantee_or_are_refused():
    criterion = mr.MinRisk(THREE, limits=["P(bad | approve) <= 5%"], capacity={"review": 0.1})
    policy, new = mr.fit(criterion, applications(0), "y", model=SCORES), applications(1, spread=1.5)
    is_approved = policy.decide(new) == "approve"
    for options in ({"hard_capacity": True}, {"limits": ["count(review) <= 2 per day"]}, {"on_missing": "review"}):
        assert ((policy.decide(new, **options) == "approve") == is_approved).all()
    with pytest.raises(mr.InfeasibleError, match="Give them 'decline', 'review'"):
        policy.decide(new, on_missing="approve")


def test_a_guarantee_over_time_is_backtested_and_names_its_dates():
    policy = mr.fit(
        mr.MinRisk(TWO, limits=["P(bad | approve) <= 8%"]), applications(0), "y", model=SCORES, time="day", folds=3
    )
    assert (policy.summary.measured_on, len(policy.summary.periods)) == ("backtest", 3)
    first, last = policy.summary.certified_on
    assert 20 <= first < last == 49
    assert f"8%, while rows stay like those from {first} to 49." in printed(policy.summary)


def test_a_promise_that_its_backtest_breaks_is_refused():
    loans = pl.read_csv(shared("data/sba_loans.csv")).sort("approval_date").drop("ChgOffPrinGr")
    criterion = mr.MinRisk({"approve": {0: 0, 1: 2}, "decline": {0: 1, 1: 0}}, limits=["P(1 | approve) <= 10%"])
    with pytest.raises(mr.InfeasibleError, match=r"fails its backtest.* in 200.*confidence=None"):
        mr.fit(criterion, loans, "Default", model="logistic", time="approval_date")


def test_a_refit_under_a_guarantee_learns_from_the_latest_rows():
    def rows(seed, count, is_new):
        random = np.random.default_rng(seed)
        old, new = random.normal(size=(2, count))
        return {"old": old, "new": new * is_new}, classes(random.random(count) < expit(-1 + old + 3 * new * is_new))

    X, y = rows(0, 4_000, np.arange(4_000) >= 2_400)
    criterion = mr.MinRisk(TWO, limits=["P(approve | bad) <= 25%"])
    policy = mr.fit(criterion, X, y, model="logistic", time=np.arange(4_000) // 100, folds=2)
    assert policy.decide({"old": [0, 0], "new": [-1, 1]}).tolist() == ["approve", "decline"]


def test_a_new_prior_turns_a_rate_over_several_classes_into_an_aim(tmp_path):
    criterion = mr.MinRisk(TWO, limits=["P(bad | approve) <= 8%", "P(approve | bad) <= 50%"])
    mr.fit(criterion, applications(0), "y", model=SCORES).with_prior({"bad": 0.4}).save(tmp_path / "policy.json")
    summary = mr.load(tmp_path / "policy.json").summary
    assert [one.promise for one in summary.limit_checks] == ["aimed", "certified"]
    assert "Aim, with no guarantee: P(bad | approve) <= 8%" in printed(summary)


@pytest.mark.filterwarnings("error::minrisk.MinriskWarning")
def test_a_capacity_that_is_passed_by_more_than_chance_is_said():
    policy = mr.fit(mr.MinRisk(THREE, capacity={"review": 0.1}), applications(0), model=SCORES)
    policy.decide(applications(1))
    with pytest.warns(mr.MinriskWarning, match=r"'review' takes 1[1-4]\.\d%"):
        policy.decide(applications(2, spread=0.9))


@pytest.mark.parametrize("limit", ["P(reject) <= 90%", "P(error | not reject) <= 30%", "P(error | class=3) <= 90%"])
def test_a_slack_limit_leaves_the_calibration_on_and_the_loss_as_it_was(limit):
    rows, scores = pl.read_csv(shared("data/scores_cifar10_vgg19.csv")), mr.Scores(logit="s{class}")
    free, limited = (
        mr.fit(mr.MinError(reject=0.05, limits=some), rows[:5_000], "label", model=scores) for some in ([], [limit])
    )
    assert limited.summary.calibration != "none"
    assert mr.evaluate(limited, rows[5_000:], "label").risk < 1.02 * mr.evaluate(free, rows[5_000:], "label").risk


def test_a_classifier_holds_out_few_rows_for_a_slack_limit():
    rows = applications(0, 4_000)
    classifier = mr.DecisionClassifier(mr.MinRisk(TWO, limits=["P(decline) <= 90%"]), LogisticRegression())
    assert "200 of the 4,000 rows were held out" in printed(classifier.fit(rows.select("p"), rows["y"]).policy_.summary)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "least"), [*zip(abstention.TASKS, [0.84, 0.77, 0.40, 0.25], strict=True)])
def test_as_many_rows_are_answered_as_a_limit_on_their_error_allows(name, least):
    share, error = abstention.answered(pl.read_csv(shared(f"data/{name}")), abstention.ours, abstention.TASKS[name], 10)
    assert share >= least
    assert error <= abstention.TASKS[name]


def test_scores_that_are_too_sure_still_answer_many_rows():
    def rows(seed, count):
        random = np.random.default_rng(seed)
        log_odds = random.normal(0, 3, count)
        return {"p": expit(1.7 * log_odds)}, (random.random(count) < expit(log_odds)).astype(int)

    criterion = mr.MinError(limits=["P(error | not reject) <= 3%"])
    policy = mr.fit(criterion, *rows(0, 4_000), model=mr.Scores(proba={1: "p"}), calibrate="none")
    X, y = rows(1, 50_000)
    actions = policy.decide(X).astype(str)
    is_answered = actions != "reject"
    assert is_answered.mean() > 0.25
    assert np.mean(actions[is_answered] != y.astype(str)[is_answered]) <= 0.03


def test_a_limit_that_is_kept_by_approving_nobody_has_a_cost():
    random = np.random.default_rng(0)
    p = random.uniform(0.03, 0.9, 4_000)
    rows = {"p": p, "y": classes(random.random(len(p)) < p)}
    policy = mr.fit(mr.MinRisk(THREE, limits=["P(bad | approve) <= 2%"]), rows, "y", model=SCORES)
    assert set(policy.decide(rows)) == {"decline", "review"}
    assert any("only because no row meets its condition" in warning for warning in policy.summary.warnings)
    without_approvals = np.minimum(1 - p, 0.45)
    cost = np.mean(without_approvals - np.minimum(without_approvals, 3 * p))
    assert policy.summary.limit_checks[0].cost == pytest.approx(cost, rel=0.3)


def test_two_rates_that_leave_no_safe_action_are_certified_beside_a_quota():
    broken, refused, _ = promises.cell("quota", promises.bounds_of("quota", "two at once"), draws=3)
    assert (broken, refused) == (0, 0)
