"""One table gives one set of actions, in Python and on the command line, and the policy remembers how it is read."""

import io
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow.parquet as pq
import pytest

import minrisk as mr
from minrisk.cli.app import app
from minrisk.policy.file.damage import checksum

# One column settles the class in these tables, so that each misread value shows as a wrong action.
pytestmark = pytest.mark.filterwarnings("ignore:The column .* gives away the class", "ignore:The probabilities promise")

ROWS = 400
LEVELS = np.random.default_rng(0).integers(4, size=ROWS)
Y = np.where(LEVELS % 2, "bad", "good").tolist()


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run(capsys):
    def run(line):
        app(line.split(), standalone_mode=False)
        return capsys.readouterr().out

    return run


def table(levels):
    """The class is good at the first and third of `levels`, and bad at the others."""
    return pd.DataFrame({"v": [levels[level] for level in LEVELS], "y": Y})


def fitted(rows, **options):
    mr.fit(mr.MinError(), rows, "y", model="naive-bayes", folds=0, **options).save("policy.json")
    return mr.load("policy.json")


def actions(output):
    return pl.read_csv(io.StringIO(output))["action"].to_list()


def test_nulls_of_a_categorical_column_are_gaps_in_arrow_as_in_pandas():
    rows = table(["a", "b", "a", "b"]).astype({"v": "category"})
    rows.loc[::5, "v"] = None
    rows.to_parquet("t.parquet")
    arrow = pq.read_table("t.parquet")
    np.testing.assert_array_equal(fitted(arrow).posterior(arrow), fitted(rows).posterior(rows))


def test_timestamps_fitted_in_python_are_found_in_files(run):
    rows = table(pd.date_range("2024-01-01", periods=4, freq="18h", unit="ns"))
    fitted(rows)
    rows.to_parquet("t.parquet")
    rows.to_csv("t.csv", index=False)
    assert actions(run("decide policy.json t.parquet")) == actions(run("decide policy.json t.csv")) == Y


def test_codes_fitted_as_text_are_found_when_pandas_has_made_numbers_of_them(run):
    table(["01", "02", "03", "04"]).to_csv("t.csv", index=False)
    run("fit t.csv --target y --text v --model naive-bayes --folds 0 -o policy.json")
    assert mr.load("policy.json").decide(pd.read_csv("t.csv")).tolist() == Y


@pytest.mark.parametrize(("known", "given"), [(("true", "false"), "tf"), (("yes", "no"), ("Yes", "NO"))])
def test_another_spelling_finds_its_category(known, given):
    assert fitted(table(known * 2)).decide(table(given * 2)).tolist() == Y


@pytest.mark.parametrize("flags", ["", "--not-missing v=NA"])
def test_a_category_spelt_na_means_the_same_everywhere(run, flags):
    rows = table(["EU", "NA", "EU", "AS"])
    rows.to_csv("t.csv", index=False)
    run(f"fit t.csv --target y --model naive-bayes --folds 0 -o own.json {flags}")
    policy = fitted(rows, not_missing={"v": "NA"} if flags else None)
    np.testing.assert_array_equal(policy.posterior(rows), mr.load("own.json").posterior(rows))
    assert actions(run("decide policy.json t.csv")) == policy.decide(rows).tolist()
    is_a_gap = (policy.posterior({"v": "NA"}) == policy.posterior({"v": None})).all()
    assert is_a_gap == (not flags)


def test_a_stored_category_spelt_na_is_kept_though_the_file_has_no_reading(run):
    """As in format 1."""
    rows = table(["EU", "NA", "EU", "NA"])
    fitted(rows, not_missing="NA")
    content = json.loads(Path("policy.json").read_text())
    del content["reading"]
    Path("policy.json").write_text(json.dumps(content | {"checksum": checksum(content)}))
    rows.to_csv("t.csv", index=False)
    assert actions(run("decide policy.json t.csv")) == Y
    assert mr.load("policy.json").posterior({"v": "NA"}).max() > 0.95


@pytest.mark.parametrize(("flag", "argument"), [("-999", -999), ("v=-999", {"v": -999})])
def test_the_policy_remembers_a_missing_code(run, flag, argument):
    rows = table([0.0, 1.0, 0.25, 1.25])
    rows.loc[::5, "v"] = -999
    rows.to_csv("t.csv", index=False)
    blanks = rows.replace(-999, np.nan)
    expected = fitted(blanks)
    run(f"fit t.csv --target y --model naive-bayes --folds 0 -o own.json --missing {flag}")
    for policy in (mr.load("own.json"), fitted(rows, missing=argument)):
        for given in (rows, rows[["v"]].to_numpy(), rows.to_dict("records")):
            np.testing.assert_allclose(policy.posterior(given), expected.posterior(blanks))
    assert actions(run("decide own.json t.csv")) == expected.decide(blanks).tolist()
    assert (
        json.loads(run("evaluate own.json t.csv --target y --json"))["risk"] == mr.evaluate(expected, blanks, "y").risk
    )


def test_a_code_may_be_missing_in_one_column_alone(run):
    rows = table([80.5, 140.5, 0, 150.5]).rename(columns={"v": "glucose"}).assign(births=LEVELS * 1.5)
    rows.to_csv("t.csv", index=False)
    run("fit t.csv --target y --model naive-bayes --folds 0 -o own.json --missing glucose=0")
    blanks = rows.replace({"glucose": {0: np.nan}})
    np.testing.assert_allclose(mr.load("own.json").posterior(rows), fitted(blanks).posterior(blanks))
    with pytest.raises(mr.InputError, match=r"'glucos' in --missing.*Did you mean 'glucose'"):
        run("fit t.csv --target y --missing glucos=0")
    with pytest.raises(mr.InputError, match="Did you mean 'glucose'"):
        fitted(rows, missing={"glucos": 0})


def test_a_class_may_be_named_null():
    rows = table([0.0, 1.0, 0.25, 1.25]).replace({"good": "NULL", "bad": "ALT"})
    policy = mr.fit(mr.MinError(), rows, rows["y"], model="naive-bayes", folds=0)
    assert (policy.classes, policy.columns) == (("ALT", "NULL"), ("v",))


def test_every_row_of_a_file_without_a_header_is_decided(run):
    table([0.0, 1.0, 0.25, 1.25]).to_csv("t.csv", index=False, header=False)
    run("fit t.csv --no-header --target x2 --model naive-bayes --folds 0 -o policy.json")
    assert actions(run("decide policy.json t.csv --no-header")) == Y
    with pytest.raises(mr.InputError, match="--no-header"):
        run("decide policy.json t.csv")


def test_one_record_decides_and_an_absent_field_is_named(run):
    rows = table(["a", "b", "c", "d"]).assign(size=LEVELS * 1.5)
    policy = fitted(rows)
    record = rows.iloc[3].to_dict()
    for one in (record, record | {"tags": [1, 2]}, [record], rows.iloc[3], rows.iloc[[3]], rows.iloc[3][::-1]):
        assert policy.decide(one).tolist() == [Y[3]]
    lacking = rows.drop(columns="size")
    for given in (lacking, lacking.iloc[3], lacking.iloc[3].to_dict(), lacking.to_dict("records")):
        with pytest.raises(mr.InputError, match="The policy needs the column 'size'"):
            policy.decide(given)
    lacking.to_csv("t.csv", index=False)
    for command in ("decide policy.json t.csv", "evaluate policy.json t.csv --target y"):
        with pytest.raises(mr.InputError, match=r"The policy needs the column 'size', which t\.csv does not have"):
            run(command)


def test_full_width_signs_in_a_flag_are_read(run):
    Path("t.csv").write_text("p,y\n0.1,正常\n0.9,异常\n", encoding="utf-8")
    summary = run("fit t.csv --target y --proba 异常＝p --calibrate none --prior 异常＝５％ --folds 0 --json")
    assert json.loads(summary)["prior"]["异常"] == 0.05


def test_results_are_utf_8_whatever_the_code_page():
    mr.fit(mr.MinError(), {"p": [0.1], "q": [0.9]}, model=mr.Scores(proba={"好": "p", "é": "q"})).save("policy.json")
    command = [sys.executable, "-m", "minrisk", "export", "policy.json", "--sql", "postgres"]
    done = subprocess.run(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, capture_output=True, check=True)
    assert done.stdout.decode().strip().splitlines() == mr.to_sql(mr.load("policy.json"), "postgres").splitlines()


@pytest.mark.parametrize("command", ["", "fit", "decide", "demo"])
def test_the_help_shows_no_python_type(run, command):
    text = run(f"{command} --help")
    assert "Usage" in text
    assert not [mark for mark in ("<bool>", "<str>", "<path>", "{DATA}", "[[") if mark in text]
