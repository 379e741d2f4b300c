"""A policy, its SQL and its report hold no row, and nothing that stands for under ten rows."""

import json
import pickle
import re

import duckdb
import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure

import minrisk as mr
from minrisk.basics.errors import held_warnings
from minrisk.evidence.models.logistic.fit import fit_logistic
from minrisk.evidence.models.naive_bayes import Tallies, naive_bayes_from
from minrisk.evidence.models.patches import fit_patches
from minrisk.evidence.models.registry import MODELS
from tests.evidence.samples import fit, plain_fit, posteriors, training

N = 400
OF_CATEGORIES = ["logistic", "naive-bayes", "mixture", "boosted-trees"]
CANDIDATES = {"curves": lambda rows: fit_logistic(rows, curves=True), "patches": fit_patches}
_NUMBER = re.compile(r"\d+\.\d+(?:e[+-]?\d+)?")


def planted():
    """Rare names, outliers, a class of one row, and a column that one row alone fills."""
    random = np.random.default_rng(0)
    y = np.where(random.random(N) < 0.3, "bad", "good").astype(object)
    y[7] = "lone"
    x, z = 50 + random.normal(size=N) + (y == "bad"), 70 + random.normal(size=N)
    x[:2], z[2] = (987.654321, 876.543219), -765.432198
    employer = [f"JaneDoe{i}" if i < 100 else "JaneDoeNine" if i < 109 else f"Firm{i % 5}" for i in range(N)]
    once = np.where(np.arange(N) == 3, 654321.0, 0.0)
    return {"x": x, "z": z, "once": once, "employer": np.array(employer)}, y


def given_away(text, X):
    """The planted names in a text, and the rows' values that are in it to twelve digits."""
    values = np.concatenate([X["x"], X["z"], [654321.0]])
    numbers = np.sort([0.0, *map(float, _NUMBER.findall(text))])
    found = numbers.searchsorted(np.abs(values) * (1 + 1e-12)) > numbers.searchsorted(np.abs(values) * (1 - 1e-12))
    return re.findall("(?i)janedoe|987\\.65|876\\.54|765\\.43", text) + values[found].tolist()


def saved(policy, folder):
    policy.save(folder / "policy.json")
    return (folder / "policy.json").read_text("utf-8")


@pytest.mark.parametrize("model", [*(name for name in MODELS if name != "kernel"), "auto"])
def test_no_rare_name_and_no_rows_value_is_stored_or_shown(model, tmp_path):
    X, y = planted()
    ignore = ["employer"] if model.startswith("gaussian") else []
    policy = fit(X, y, model=model, ignore=ignore, folds=2, sample_weight=np.where(np.arange(N) < 109, 20.0, 1.0))
    mr.write_report(policy, tmp_path / "report.html", X, y, summary=policy.summary)
    assert given_away(saved(policy, tmp_path), X) == []
    assert given_away((tmp_path / "report.html").read_text("utf-8"), X) == []
    assert b"JaneDoe" not in pickle.dumps(policy)
    if model in ("logistic", "naive-bayes", "gaussian-diagonal", "boosted-trees"):
        assert given_away(mr.to_sql(policy, "duckdb"), X) == []


@pytest.mark.parametrize("name", CANDIDATES)
def test_nor_by_the_models_that_only_auto_tries(name):
    X, y = planted()
    del X["once"]
    model = CANDIDATES[name](training(X, np.unique(y, return_inverse=True)[1]))
    assert given_away(json.dumps(model.model_dump(mode="json")), X) == []


def test_a_named_kernel_stores_the_rows_and_says_so(tmp_path):
    X, y = planted()
    policy = plain_fit(X, y, "kernel")
    assert len(given_away(saved(policy, tmp_path), X)) >= 2 * N
    assert "JaneDoe" not in saved(policy, tmp_path)
    assert any("keep the training rows" in note for note in policy.summary.notes)


def test_copies_made_to_hide_tests_do_not_make_a_category_common(tmp_path):
    X, y = planted()
    tests = {name: mr.Test(0.01, columns=[name]) for name in ("x", "z")}
    assert given_away(saved(fit(X, y == "bad", tests=tests, folds=2), tmp_path), X) == []


def test_scores_and_answers_are_not_stored(tmp_path):
    X, y = planted()
    answers = np.where(np.arange(N) < 100, X["employer"], y).astype(str)
    sure = X | {"answer": answers, "p": np.random.default_rng(1).uniform(0.5, 1, N)}
    for model in (mr.Scores(score={"bad": "x"}), mr.Scores(answer="answer", confidence="p")):
        policy = fit(sure, np.where(y == "bad", "bad", "good"), model=model, calibrate="isotonic")
        assert given_away(saved(policy, tmp_path), X) == []


def test_a_stray_word_among_numbers_is_not_quoted(tmp_path):
    X, y = planted()
    words = np.array(["JaneDoe", *(f"{i % 30}.5" for i in range(N - 1))])
    text = saved(plain_fit({"amount": words}, y, "logistic"), tmp_path)
    assert "a word in row 1" in text
    assert given_away(text, X) == []


def test_no_bar_of_a_histogram_is_a_lone_row():
    X, y = planted()
    rows, known = {"x": X["x"][8:]}, y[8:]
    for line in mr.plot.densities(plain_fit(rows, known, "logistic"), rows, known, ax=Figure().add_subplot()).lines[
        -2:
    ]:
        x, height = line.get_data()
        steps = np.cumsum(np.diff(height, prepend=0) != 0)
        assert (np.bincount(steps, height)[1:] * (x[1] - x[0]) * len(known)).min() > 9.5


def test_a_report_leaves_out_the_groups_of_under_ten_rows(tmp_path):
    X, y = planted()
    X["employer"][:60] = "Firm0"
    policy = plain_fit(X, y, "logistic")
    with held_warnings():
        summary = mr.evaluate(policy, X, y, by="employer")
    mr.write_report(policy, tmp_path / "report.html", summary=summary)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "Firm1" in page
    assert given_away(page, X) == []


@pytest.mark.parametrize("model", OF_CATEGORIES)
def test_rare_and_unseen_categories_share_what_is_learnt_of_the_pool_in_python_and_sql(model):
    names = np.array([f"Rare{i}" if i < 100 else f"Firm{i % 3}" for i in range(N)])
    y = np.where(np.arange(N) < 100, np.arange(N) % 10 > 0, np.arange(N) % 10 == 0).astype(int)
    policy = plain_fit({"employer": names}, y, model)
    rows = {"employer": ["Rare0", "Rare1", "Unseen", "Firm0"]}
    chances = policy.posterior(rows)[:, 1]
    assert chances[0] == chances[1] == chances[2]
    assert chances == pytest.approx([0.9, 0.9, 0.9, 0.1], abs=0.06)
    if model != "mixture":
        database = duckdb.connect().register("cases", pl.DataFrame(rows))
        assert [action for _, action in database.sql(mr.to_sql(policy, "duckdb")).fetchall()] == [1, 1, 1, 0]


def test_a_line_that_counts_ten_cases_is_ten_rows(tmp_path):
    lines = {"shop": ["big", "big", "other", "other", "JaneDoe"], "n": [6, 4, 30, 20, 9]}
    text = saved(plain_fit(lines, [0, 1, 1, 0, 1], "naive-bayes", counts="n"), tmp_path)
    assert '"big"' in text
    assert "JaneDoe" not in text


def test_tallies_of_partitions_count_a_categorys_rows_across_them_all():
    """As on Spark."""
    part = training({"shop": ["big"] * 5 + ["other"] * 10 + ["JaneDoe"] * 4}, np.arange(19) % 2, np.full(19, 50.0))
    [term] = naive_bayes_from(Tallies.of(part).merge(Tallies.of(part)), part.prior).terms
    assert (term.categories, term.pooled) == (("big", "other"), False)


def test_every_leaf_has_ten_rows():
    X, y = planted()
    trees = plain_fit(X, y, "boosted-trees").decider.evidence.trees
    assert min(tree.leaf_rows.min() for tree in trees) >= 10


@pytest.mark.parametrize("fitter", [MODELS["mixture"], fit_patches])
def test_no_component_settles_on_a_few_outliers(fitter):
    X = np.random.default_rng(0).normal(size=(N, 2))
    X[:6:2] += 500
    means = np.vstack([one.means for one in fitter(training(X, np.arange(N) % 2)).mixtures])
    assert means.max() < 200


@pytest.mark.parametrize("model", ["gaussian", "gaussian-shared", "naive-bayes", "mixture"])
def test_a_class_of_nine_rows_has_no_mean_of_its_own(model):
    X, y = np.random.default_rng(0).normal(size=(N, 2)), (np.arange(N) < 9).astype(int)
    policy = plain_fit(X + 5 * y[:, None], y, model)
    numbers = np.array(_NUMBER.findall(json.dumps(policy.decider.evidence.model_dump(mode="json"))), dtype=float)
    assert not np.isclose(numbers, X[:9, 0].mean() + 5, atol=0.3).any()
    assert any("under 10 rows was given the means" in warning for warning in policy.summary.warnings)


def test_patches_follow_a_curve_as_kernels_do():
    random = np.random.default_rng(0)
    turn, y = random.uniform(1, 10, 1200), np.arange(1200) % 2
    X = (turn * [np.cos(turn + np.pi * y), np.sin(turn + np.pi * y)]).T + random.normal(0, 0.3, (1200, 2))
    assert (posteriors(fit_patches(training(X[:600], y[:600])), X[600:]).argmax(axis=1) != y[600:]).mean() < 0.02
