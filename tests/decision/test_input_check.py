"""Warnings are errors in these tests, so a call outside `pytest.warns` asserts silence."""

import re
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

import minrisk as mr
from minrisk.basics.errors import held_warnings
from minrisk.data.frames import as_rows
from minrisk.decision.input_check import InputCheck
from tests.support import ROOT, shared


def table(count, seed=0, bad_share=0.05):
    """The rare class has far values, gaps and categories of its own."""
    random = np.random.default_rng(seed)
    bad = random.random(count) < bad_share
    columns = {
        "rate": random.normal(0.12 + 0.02 * bad, 0.02),
        "heavy": random.standard_cauchy(count),
        "amount": random.lognormal(5 + 5 * bad, 1),
        "gappy": np.where(random.random(count) < np.where(bad, 0.8, 0.02), np.nan, random.normal(size=count)),
        "purpose": random.choice(["car", "home", "boat"], count, p=[0.6, 0.398, 0.002]),
        "shop": [f"shop {number}" for number in np.where(bad, random.integers(300, size=count), random.zipf(2, count))],
        "y": np.where(bad, "bad", "good"),
    }
    return pl.DataFrame(columns, nan_to_null=True)


@pytest.fixture(scope="module")
def policy():
    return mr.fit(mr.MinError(), table(2_400), "y", model="naive-bayes", folds=2)


@pytest.fixture(scope="module")
def capped():
    scores = {"p": np.random.default_rng(0).beta(1, 6, 5_000)}
    loss = mr.Loss({0: {0: 0, 1: 1}, 1: {0: 1, 1: 0}, "reject": {0: 0.1, 1: 0.1}})
    return mr.fit(mr.MinRisk(loss, capacity={"reject": 0.1}), scores, model=mr.Scores(proba={1: "p"}))


@pytest.mark.parametrize("bad_share", [0, 0.05, 1])
def test_clean_batches_of_any_size_and_class_shares_are_silent(policy, bad_share):
    rows = table(5_000, 1, bad_share)
    for size in (1, 2, 10, 30, 300, 5_000):
        for batch in list(rows.iter_slices(size))[:25]:
            assert len(policy.decide(batch)) == len(batch)


@pytest.mark.parametrize("size", [20, 2_000])
@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (pl.col("rate") * 100, "'rate' is far from .* Check its unit"),
        (pl.col("rate") / 100, "'rate' is far from"),
        (pl.col("amount") / 1e6, "'amount' is far from"),
        (pl.lit(None, pl.Float64).alias("rate"), "'rate' is missing in about 100% .* against 0%"),
        (pl.lit(None, pl.String).alias("purpose"), "'purpose' is missing"),
        (pl.col("purpose") + " loan", "'purpose' holds a rare or unknown value"),
    ],
)
def test_a_damaged_column_is_named_once_at_the_callers_line(policy, damage, message, size):
    rows = table(size, 1).with_columns(damage)
    with pytest.warns(mr.MinriskWarning, match=message) as caught:
        assert len(policy.decide(rows)) == size
    assert [warning.filename for warning in caught] == [__file__]


def test_damage_to_the_last_third_of_the_rows_is_found_by_evaluate_too(policy):
    rows = pl.concat([table(2_000, 1), table(1_000, 2).with_columns(rate=pl.lit(-999.0))])
    with pytest.warns(mr.MinriskWarning) as caught:
        summary = mr.evaluate(policy, rows, "y")
    assert re.match("Column 'rate' is far from .* in about 33% of the rows", summary.warnings[0])
    assert str(caught[0].message) == summary.warnings[0]


def test_a_thousand_columns_are_silent_when_clean_and_brief_when_not():
    X = np.random.default_rng(0).standard_t(2, size=(900, 1_000))
    y = np.arange(200) % 2
    wide = mr.fit(mr.MinError(), X[:200] + y[:, None] / 10, y, model="gaussian-diagonal", folds=0)
    for size in (10, 50, 700):
        wide.decide(X[200 : 200 + size])
    with pytest.warns(mr.MinriskWarning) as caught:
        wide.decide(X[200:] + 1e4)
    assert len(caught) == 6


def test_a_streamed_file_is_judged_whole_and_warned_of_once(policy, tmp_path):
    policy.save(tmp_path / "policy.json")
    rows = table(3_000, 1).sort("gappy", "purpose")
    pl.concat([rows[row : row + 1_000] for row in range(0, 3_000, 1_000) for _ in range(60)]).with_columns(
        pl.col("rate") * 100
    ).write_csv(tmp_path / "rows.csv")
    command = [sys.executable, "-m", "minrisk", "decide", "policy.json", "rows.csv", "-o", "out.csv"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert done.stderr.count("warning:") == 1
    assert "Column 'rate'" in done.stderr


@pytest.mark.parametrize("column", ["y", "heavy", "gappy", "purpose"])
def test_the_batches_of_a_sorted_input_are_silent(policy, column):
    check = InputCheck(policy.decider)
    for batch in table(20_000, 1).sort(column).iter_slices(200):
        check.add(as_rows(batch))
    with held_warnings() as warnings:
        check.warn()
    assert warnings == []


def test_a_capacity_that_is_far_exceeded_is_warned_of(capped):
    usual = np.random.default_rng(1).beta(1, 6, 5_000)
    for size in (10, 100, 5_000):
        capped.decide(usual[:size])
    unsure = np.r_[usual[:500], np.full(400, 0.5)]
    with pytest.warns(mr.MinriskWarning, match="capacity of 10%.*hard_capacity=True") as caught:
        share = (capped.decide(unsure) == "reject").mean()
    assert f"'reject' takes {share:.1%}" in str(caught[0].message)
    assert (capped.decide(unsure, hard_capacity=True) == "reject").sum() == 90


def test_a_hard_capacity_that_rounds_to_no_row_is_warned_of(capped):
    with pytest.warns(mr.MinriskWarning, match="no place for 'reject' among 9 row.*at least 10 at once"):
        capped.decide(np.full(9, 0.5), hard_capacity=True)


def test_the_reference_describes_the_rows_and_holds_none(policy, tmp_path):
    rows = table(2_400)
    policy.save(tmp_path / "policy.json")
    reference = mr.load(tmp_path / "policy.json").decider.reference
    assert reference == policy.decider.reference
    assert reference.action_shares == pytest.approx(np.bincount(policy.action_index(rows)) / len(rows), abs=1e-5)
    assert reference.expected_loss == pytest.approx(policy.risks(rows).min(axis=1).mean(), rel=1e-5)
    for column in reference.columns:
        values = rows[column.name].drop_nulls().to_numpy()
        if column.kind == "numbers":
            counts = np.histogram(values, [-np.inf, *column.edges, np.inf])[0]
            assert not np.isin([*column.edges, *column.fences], values).any()
        else:
            counts = np.array([(values == category).sum() for category in column.categories])
        assert counts.min() >= 10
        assert column.shares[: len(counts)] == pytest.approx(counts / len(rows), abs=1e-5)
        assert column.missing == pytest.approx(1 - len(values) / len(rows), abs=1e-5)


def test_a_sample_that_favours_the_rare_class_still_gives_the_shares_of_all():
    rows = table(60_000).select("gappy", "amount", "y")
    reference = mr.fit(mr.MinError(), rows, "y", model="naive-bayes", folds=0).decider.reference
    assert reference.columns[0].missing == pytest.approx(rows["gappy"].is_null().mean(), abs=0.008)


def test_a_format_1_policy_has_no_reference():
    assert mr.load(ROOT / "tests/policy/format_1/policies/gaussian.json").decider.reference is None


def test_lending_club_in_other_units_or_with_a_blank_column():
    rows = pl.read_csv(shared("data/lending_club.csv"), infer_schema_length=None).sample(
        fraction=1, shuffle=True, seed=0
    )
    policy, rest = mr.fit(mr.MinError(), rows[:4_000], "outcome", model="logistic", folds=0), rows[4_000:]
    policy.decide(rest)
    damages = {"int_rate": pl.col("int_rate") * 100, "fico": pl.lit(None, pl.Float64), "purpose": pl.lit("yacht")}
    for name, damage in damages.items():
        with pytest.warns(mr.MinriskWarning, match=f"'{name}'"):
            policy.decide(rest.with_columns(damage.alias(name)))


def test_a_column_that_shrinks_within_its_range_is_named():
    random = np.random.default_rng(0)
    months = random.integers(0, 300, 1_000).astype(float)
    policy = mr.fit(mr.MinError(), {"term": months}, months + random.normal(0, 60, 1_000) < 100, model="logistic")
    policy.decide({"term": months[:200]})
    with pytest.warns(mr.MinriskWarning, match="'term' is .* or less.*Check its unit"):
        policy.decide({"term": months[:200] / 12})
