from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from minrisk.deploy.spark.batches import BatchRows
from minrisk.learn.screen import screened
from tests.evidence.samples import fit, training

N = 400
RANDOM = np.random.default_rng(0)
Y, USEFUL = np.arange(N) % 2, RANDOM.normal(size=N)


@pytest.mark.parametrize(
    ("name", "column", "why"),
    [
        ("note", [None] * N, "no values"),
        ("gone", np.full(N, np.nan), "no values"),
        ("site", ["a"] * N, "the same value"),
        ("year", np.full(N, 2020), "the same value"),
        ("seldom", (np.arange(N) < 9) * 7.5, "all but under 10 rows"),
        ("sparse", np.where(np.arange(N) < 9, USEFUL, np.nan), "all but under 10 rows"),
        ("email", [f"user{i}@example.com" for i in range(N)], "identifier"),
        ("customer_id", RANDOM.permutation(10 * N)[:N], "identifier"),
        ("CustomerID", RANDOM.permutation(10 * N)[:N], "identifier"),
        ("opened", np.datetime64("2020-01-01") + np.arange(N) % 90, "dates"),
        ("due", [f"{1 + i % 28}/3/2021" for i in range(N)], "dates"),
        ("n", np.arange(1, N + 1), "identifier"),
        ("case", np.arange(5001, 5001 + N), "identifier"),
    ],
)
def test_columns_that_cannot_help_are_left_out_with_a_notice(name, column, why):
    policy = fit({"x": USEFUL, name: column}, Y, model="naive-bayes")
    assert policy.columns == ("x",)
    assert any(repr(name) in note and why in note for note in policy.summary.notes)


@pytest.mark.parametrize(
    ("name", "column"),
    [
        ("price", RANDOM.permutation(10 * N)[:N]),
        ("paid", RANDOM.permutation(10 * N)[:N]),
        ("store_id", np.arange(N) % 7),
        ("index", RANDOM.normal(size=N)),
        ("late", (np.arange(N) >= N - 10).astype(float)),
        ("ticked", np.where(Y, "yes", None)),
    ],
)
def test_columns_that_only_resemble_them_are_kept(name, column):
    assert screened(training({"x": USEFUL, name: column}, Y))[0].features == ("x", name)


@pytest.mark.parametrize(
    ("column", "noticed"),
    [
        (["lost", *(i % 50 for i in range(1, N))], True),
        (["lost", *USEFUL[1:].astype(str)], True),
        ([f"{i % 50:05}" for i in range(N)], False),
    ],
)
def test_measurements_held_as_text_are_noticed_and_codes_are_not(column, noticed):
    notes = screened(training({"x": USEFUL, "a": column}, Y))[1]
    assert any("'a' holds numbers as text" in note for note in notes) == noticed


def test_a_note_on_a_stray_word_holds_none_of_its_rows_values():
    table = {"x": USEFUL, "a": [*USEFUL[:6].astype(str), "lost", *USEFUL[7:].astype(str)]}
    some = replace(training(table, Y), rows=BatchRows.of(pa.table(table))).take(np.arange(2, N))
    [note] = [note for note in screened(some)[1] if "numbers as text" in note]
    assert "beside a word in row 7," in note
    assert "lost" not in note


def test_a_lone_column_that_counts_is_the_feature():
    assert screened(training({"dose": np.arange(N)}, Y))[0].features == ("dose",)
