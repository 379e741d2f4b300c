import csv
import json
import warnings

import numpy as np
import polars as pl
import pytest
from scipy import special, stats

import minrisk as mr
from minrisk.cli.app import app
from minrisk.policy.file.damage import checksum
from tests.evidence.samples import blobs, fit, mixed, plain_fit, taken

LOSS = mr.Loss({"pass": {0: 0, 1: 9}, "review": {0: 0.6, 1: 0.6}, "block": {0: 3, 1: 0}})
BY_AMOUNT = mr.Loss({"pass": {"ok": 0, "bad": "amount"}, "block": {"ok": 10, "bad": 0}})
SCORE = mr.Scores(proba={"bad": "p"})


def planted(n=600, seed=0):
    """`strong` moves the log-odds three times as much as `weak`, and `noise` not at all."""
    random = np.random.default_rng(seed)
    X = {name: random.normal(size=n) for name in ("noise", "weak", "strong")}
    return X, (random.random(n) < special.expit(X["weak"] + 3 * X["strong"])).astype(int)


def assert_explains_the_risks(policy, X):
    found, risks = policy.reasons(X), policy.risks(X)
    assert found.action.tolist() == policy.decide(X).tolist()
    assert found.margin == pytest.approx(np.diff(np.sort(risks)[:, :2])[:, 0], abs=1e-11)
    assert found.start + found.contributions.sum(axis=1) == pytest.approx(found.margin, abs=1e-11)
    return found


@pytest.mark.parametrize("model", ["logistic", "gaussian", "naive-bayes", "mixture", "kernel", "boosted-trees"])
def test_every_model_finds_the_planted_reason_and_ranks_the_features(model):
    X, y = planted()
    policy = fit(X, y, mr.MinRisk(LOSS), model=model, folds=2, calibrate="isotonic")
    assert_explains_the_risks(policy, X)
    found = policy.reasons({"noise": [1.5, 1.5], "weak": [0.0, 0.0], "strong": [1.5, -1.5]}, n=1)
    assert [(one[0].feature, one[0].value) for one in found] == [("strong", 1.5), ("strong", -1.5)]
    assert list(policy.summary.feature_importance) == ["strong", "weak", "noise"]


def test_a_logistic_policy_shares_the_margin_in_proportion_to_its_terms():
    X, y = planted()
    policy = plain_fit(X, y, "logistic", criterion=mr.MinRisk(LOSS), prior={1: 0.2})
    found = assert_explains_the_risks(policy, X)
    terms = np.array([np.diff(t.slopes) * (X[t.column] - X[t.column].mean()) for t in policy.decider.evidence.terms]).T
    shares = terms / terms.sum(axis=1, keepdims=True)
    assert found.contributions == pytest.approx(shares * (found.margin - found.start)[:, None])
    at_mean = policy.risks({name: [x.mean()] for name, x in X.items()})[0]
    risk = dict(zip(policy.actions, at_mean, strict=True))
    assert found.start == pytest.approx([risk[b] - risk[a] for a, b in zip(found.action, found.runner_up, strict=True)])


def test_reasons_for_come_before_reasons_against_and_a_gap_is_no_reason():
    policy = mr.solve(mr.MinError(), {"a": [stats.norm(0)] * 5, "b": [stats.norm(1)] * 5})
    [found] = policy.reasons([[0.0, 1.5, np.nan, -1.0, 4.0]], n=5)
    assert [(one.feature, one.size > 0) for one in found] == [("x5", True), ("x2", True), ("x4", False), ("x1", False)]


def test_a_rows_reasons_do_not_depend_on_the_other_rows():
    X, y = mixed(90, 3)
    policy = plain_fit(X, y, "boosted-trees")
    whole = assert_explains_the_risks(policy, X)
    assert policy.reasons(taken(X, [7])).contributions[0] == pytest.approx(whole.contributions[7], abs=1e-12)
    assert len(policy.reasons(taken(X, slice(0)))) == 0


@pytest.mark.parametrize("model", ["gaussian", "gaussian-shared", "kernel", "mixture", "logistic"])
def test_a_wild_value_is_the_reason(model):
    X, y = blobs(90, 3, 3)
    found = assert_explains_the_risks(plain_fit(X, y, model), np.array([[0, 1e300, 0], [0, -1e9, 0]]))
    assert np.abs(found.contributions).max() < 10
    if model == "logistic":
        assert [one[0].feature for one in found] == ["x2", "x2"]


def test_a_column_that_rules_a_class_out_is_the_reason():
    classes = {"a": [stats.uniform(0, 1), stats.norm(0)], "b": [stats.uniform(0, 2), stats.norm(1)]}
    found = assert_explains_the_risks(mr.solve(mr.MinError(), classes), [[1.5, 2.0]])
    assert found.contributions[0] == pytest.approx([1, 0], abs=0.01)


def test_columns_that_cannot_be_told_apart_are_one_reason():
    classes = {"a": stats.multinomial(4, [0.5, 0.5]), "b": stats.multinomial(4, [0.2, 0.8])}
    [[reason]] = assert_explains_the_risks(mr.solve(mr.MinError(), classes), [[0, 4]])
    assert (reason.feature, reason.value) == ("x1, x2", "0, 4")


def test_each_column_of_scores_answers_for_its_own_class():
    X = {"a": [0.6], "b": [0.3], "c": [0.1]}
    found = assert_explains_the_risks(mr.fit(mr.MinError(), X, model=mr.Scores(proba={x: x for x in X})), X)
    assert found.contributions[0] == pytest.approx([0.6 - 1 / 3, 1 / 3 - 0.3, 0])


def test_it_says_when_the_losss_column_or_a_gap_settled_it():
    policy = mr.fit(mr.MinRisk(BY_AMOUNT), {"p": [0.1, 0.5], "amount": [50, 50]}, model=SCORE)
    X = {"p": [0.05, 0.05, 0.9, 0.9, np.nan], "amount": [50, 5000, 50, 1, 50]}
    found = policy.reasons(X, on_missing="block")
    assert found.action.tolist() == ["pass", "block", "block", "pass", "block"]
    assert found.settled_by.tolist() == [None, "loss", None, "loss", "missing"]
    assert "The loss's own columns settled it" in str(policy.explain({"p": 0.05, "amount": 5000}))


def test_it_says_when_a_hard_capacity_settled_it():
    loss = mr.Loss({"pass": {"ok": 0, "bad": 9}, "block": {"ok": 1, "bad": 0}})
    policy = mr.fit(mr.MinRisk(loss, capacity={"block": 0.5}), {"p": [0.01, 0.02, 0.03, 0.9]}, model=SCORE)
    found = policy.reasons({"p": [0.5, 0.6, 0.7, 0.01]}, hard_capacity=True)
    assert found.settled_by.tolist() == ["capacity", None, None, None]
    assert not found[0]
    assert (found.action[0], found.runner_up[0], found.margin[0]) == ("pass", "block", pytest.approx(0.5 - 4.5))


def test_it_says_when_novelty_settled_it():
    X, y = planted(200)
    policy = fit(X, y, mr.MinRisk(LOSS), model="gaussian", novel={"review": 0.01}, folds=2)
    found = policy.reasons({"noise": [50.0, 0.0], "weak": [0.0, 0.0], "strong": [2.0, 2.0]})
    assert (found.settled_by.tolist(), found[0]) == (["novelty", None], [])


def test_a_random_rule_explains_the_part_that_was_drawn():
    tables = {"a": {"low": 0.8, "high": 0.2}, "b": {"low": 0.4, "high": 0.6}}
    policy, X = mr.solve(mr.Minimax(randomize=True), tables), ["low", "high"] * 30
    found = policy.reasons(X, id=np.arange(60), seed=3)
    assert found.action.tolist() == policy.decide(X, id=np.arange(60), seed=3).tolist()
    assert found.settled_by.tolist() == ["lot", None] * 30
    assert found.margin.min() > -1e-9


def test_it_says_when_x_itself_settled_it():
    policy = mr.solve(mr.NeymanPearson({"a": 0.1}), {"a": stats.laplace(0), "b": stats.laplace(1)})
    found = policy.reasons([1.2, 3.0])
    assert (found.action.tolist(), found.settled_by.tolist()) == (["a", "b"], ["split", "split"])
    assert found.margin == pytest.approx(0, abs=1e-6)


def test_a_limit_per_group_is_part_of_the_margin():
    X, y = planted()
    X["town"] = np.where(X["strong"] + X["noise"] > 0, "north", "south")
    criterion = mr.MinRisk(LOSS, limits=["P(block) <= 20% per town"], confidence=None)
    policy = fit(X, y, criterion, model="logistic", folds=2)
    found = policy.reasons(X)
    assert found.margin.min() > -1e-12
    assert set(found.settled_by) <= {None, "lot"}
    assert found.margin[:20] == pytest.approx([policy.explain(taken(X, [i])).margin for i in range(20)])


def test_explain_gives_the_same_margin_and_reasons():
    X, y = planted()
    policy = fit(X, y, mr.NeymanPearson({1: 0.1}, confidence=None), model="logistic", folds=2)
    row = taken(X, [5])
    steps = policy.explain(row)
    assert list(steps.reasons) == policy.reasons(row)[0]
    assert steps.start + sum(one.size for one in steps.reasons) == pytest.approx(steps.margin)
    assert "start: the average training row" in str(steps)
    assert json.loads(json.dumps(steps.to_dict()))["reasons"][0]["feature"] == steps.reasons[0].feature


def test_trees_without_their_counts_refuse_and_advise_a_refit(tmp_path):
    X, y = planted(100)
    plain_fit(X, y, "boosted-trees").save(path := tmp_path / "policy.json")
    content = json.loads(path.read_text())
    for tree in content["evidence"]["trees"]:
        del tree["leaf_rows"]
    path.write_text(json.dumps(content | {"checksum": checksum(content)}))
    with pytest.raises(mr.InputError, match="Fit the policy again"):
        mr.load(path).reasons(X)
    assert "Fit the policy again" in mr.load(path).explain(taken(X, [0])).no_reasons


@pytest.mark.parametrize("n", [0, -1, 1.5, True, "3"])
def test_the_number_of_reasons_is_checked(n):
    with pytest.raises(mr.InputError, match="Give a whole number"):
        mr.solve(mr.MinError(), {"a": stats.norm(0), "b": stats.norm(1)}).reasons([0.0], n)


def test_importance_is_the_mean_size_under_the_policys_prior_in_units_of_the_loss():
    X, y = planted(3000)
    loss = mr.Loss({"pass": {0: 0, 1: 900}, "block": {0: 300, 1: 0}})
    policy = fit(X, y, mr.MinRisk(loss), model="logistic", folds=2, prior={1: 0.1})
    found, weights = policy.reasons(X), np.where(y, 0.1 / y.mean(), 0.9 / (1 - y.mean()))
    expected = np.average(np.abs(found.contributions), axis=0, weights=weights)
    assert policy.summary.feature_importance == pytest.approx(dict(zip(X, expected, strict=True)), rel=0.15)


def test_no_importance_is_measured_without_folds_or_for_scores():
    X, y = planted(100)
    assert plain_fit(X, y, "logistic").summary.feature_importance is None
    assert fit(X, y, model=mr.Scores(logit={1: "strong"})).summary.feature_importance is None


def test_the_command_line_adds_reasons_and_shows_importance(tmp_path, capsys):
    def run(*words):
        with warnings.catch_warnings(action="ignore", category=mr.MinriskWarning):
            app(list(map(str, words)), standalone_mode=False)
        return capsys.readouterr()

    X, y = mixed(90)
    X = X | {"colour": [None if colour is None else f"={colour}" for colour in X["colour"]]}
    policy, data = fit(X, y, model="naive-bayes", folds=2), tmp_path / "rows.csv"
    policy.save(tmp_path / "policy.json")
    pl.DataFrame(X, nan_to_null=True).write_csv(data)
    expected = policy.reasons(X, 5)
    for name in ("out.csv", "out.parquet"):
        run("decide", tmp_path / "policy.json", data, "--reasons", 5, "-o", tmp_path / name)
    table = pl.read_parquet(tmp_path / "out.parquet")
    assert table["reason_1"].to_list() == [one[0].feature for one in expected]
    assert table["reason_2_size"].to_list() == pytest.approx([one[1].size for one in expected])
    assert table["reason_5"].null_count() == table["settled_by"].null_count() == 90
    with (tmp_path / "out.csv").open() as stream:
        values = {row["reason_1_value"] for row in csv.DictReader(stream) if row["reason_1"] == "colour"}
    assert set() < values <= {"'=red", "'=green", "'=blue"}
    assert "Features that matter" in run("show", tmp_path / "policy.json").out


def test_the_report_says_which_features_matter(tmp_path):
    mr.write_report(fit(*planted(100), model="gaussian", folds=2), tmp_path / "report.html")
    assert '<th scope="row">strong</th>' in (tmp_path / "report.html").read_text()


def test_more_reasons_than_there_can_be_are_refused_before_any_row_is_read(tmp_path):
    policy = mr.fit(mr.MinRisk(BY_AMOUNT), {"p": [0.1], "amount": [5]}, model=SCORE)
    assert policy.reasons({"p": [0.1], "amount": [5]}, n=100).top.shape == (1, 100)
    with pytest.raises(mr.InputError, match=r"n=101 is not usable\. Give a whole number from 1 to 100\."):
        policy.reasons({"p": [0.1], "amount": [5]}, n=101)
    policy.save(tmp_path / "policy.json")
    (tmp_path / "rows.csv").write_text("p,amount\nunreadable,5\n")
    words = ["decide", str(tmp_path / "policy.json"), str(tmp_path / "rows.csv"), "--reasons", "1000000000"]
    with pytest.raises(mr.InputError, match="--reasons 1000000000 is not usable"):
        app(words, standalone_mode=False)


def test_a_reject_whose_features_cancel_is_put_down_to_doubt():
    policy = mr.solve(
        mr.MinError(reject=0.1), {"a": [stats.norm(0), stats.norm(0)], "b": [stats.norm(9), stats.norm(9)]}
    )
    found = policy.reasons([[-100.0, 109.0], [4.4, 4.65]])
    assert found.action.tolist() == ["reject", "reject"]
    assert (found.settled_by.tolist(), len(found[0]), len(found[1])) == (["doubt", None], 0, 2)
