"""However a table's dates are saved or typed, the command line reads them as it does ISO dates, or refuses."""

import io
import json
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import minrisk as mr
from minrisk.tables import csv_file
from tests.data import dated

pytestmark = pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")

# Twelve days in a row come first, so the first batches cannot show whether the day or the month is first.
MOMENTS = dated.moments(300, timedelta(hours=4), datetime(2020, 12, 1, 1, 30))
FORMS = dated.DAYS | dated.CLOCKS | dated.ZONED
FIT = "--target y --proba bad=p --calibrate none --loss loss.csv --time t --delay 3d --folds 2 -o policy.json --json"
QUOTA = "--limit 'count(review) <= 2 per day(t)'"
DAYS = np.arange(300) // 6


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(csv_file, "BLOCK_BYTES", 4_000)
    monkeypatch.setattr(csv_file, "HEAD_BYTES", 1_000)
    Path("loss.csv").write_text("action,ok,bad\npass,0,9\nreview,1,0\n")


def table(times):
    random = np.random.default_rng(0)
    p = random.permutation(np.linspace(0.2, 0.8, 300)).round(4)
    return pl.DataFrame({"t": times, "p": p, "y": np.where(random.random(300) < p, "bad", "ok")})


def check(run, path):
    """Against the days, which are known: the backtest's periods, the quota's places and the weeks of `monitor`."""
    summary = json.loads(run(f"fit {path} {FIT} {QUOTA}"))
    assert [period["rows"] for period in summary["periods"]] == pytest.approx([100, 100], abs=18)
    assert summary["periods"][-1]["end"][:10] in ("2021-01-19", "2021-01-20")
    run(f"decide policy.json {path} -o decided.csv")
    best = table(DAYS).select(pl.col("p").rank(descending=True).over("t") <= 2).to_series()
    assert (pl.read_csv("decided.csv", infer_schema=False)["action"] == "review").equals(best)


@pytest.mark.parametrize("form", FORMS)
def test_each_form_in_a_csv_file_is_read_as_meant(run, form):
    table([str(FORMS[form](moment)) for moment in MOMENTS]).write_csv("rows.csv")
    if form == "%y%m%d":
        # 210119 is also the 21st of January 2019.
        with pytest.raises(mr.InputError, match="Write dates as"):
            check(run, "rows.csv")
    else:
        check(run, "rows.csv")


@pytest.mark.parametrize("suffix", ["parquet", "xlsx", "jsonl", "csv"])
def test_typed_times_are_read_from_every_kind_of_file(run, suffix):
    rows = table(MOMENTS)
    if suffix != "xlsx":
        rows = rows.with_columns(pl.col("t").dt.replace_time_zone("Asia/Tokyo"))
    write = {"parquet": rows.write_parquet, "xlsx": rows.write_excel, "jsonl": rows.write_ndjson, "csv": rows.write_csv}
    write[suffix](f"rows.{suffix}")
    check(run, f"rows.{suffix}")


@pytest.mark.parametrize("form", ["%m/%d/%Y", "%d/%m/%y", "epoch seconds"])
@pytest.mark.parametrize("quota", ["", "--limit 'count(review) <= 20 per week(t)'"])
def test_every_batch_of_a_file_is_read_one_way(run, form, quota):
    table(list(map(FORMS[form], MOMENTS))).write_csv("rows.csv")
    run(f"fit rows.csv {FIT} {quota}")
    evaluated = json.loads(run("evaluate policy.json rows.csv --target y --time t --json"))
    assert [evaluated["periods"][0]["start"][:10], evaluated["periods"][-1]["end"][:10]] == ["2020-12-01", "2021-01-19"]
    assert [check["rate"] for check in evaluated["limit_checks"]] == ([20] if quota else [])
    monitored = json.loads(run("monitor policy.json rows.csv --time t --every 1mo --json"))
    assert [period["rows"] for period in monitored["periods"]] == [186, 114]


def test_a_file_whose_batches_differ_in_form_is_refused(run):
    table(MOMENTS).write_csv("rows.csv")
    run(f"fit rows.csv {FIT}")
    table(["13/01/2021"] * 150 + ["01/13/2021"] * 150).write_csv("rows.csv")
    for command in (f"decide policy.json rows.csv {QUOTA}", "evaluate policy.json rows.csv --target y --time t"):
        with pytest.raises(mr.InputError, match=r"line 152 .* one way"):
            run(command)


def test_a_file_of_earlier_rows_uses_up_places(run):
    rows = table(MOMENTS)
    rows.write_csv("rows.csv")
    run(f"fit rows.csv {FIT} {QUOTA}")
    rows[::6].write_csv("morning.csv")
    run("decide policy.json morning.csv -o decided.parquet")
    Path("none.csv").write_text("t,action\n")
    for after, places in [("decided.parquet", 50), ("none.csv", 100)]:
        decided = pl.read_csv(io.StringIO(run(f"decide policy.json rows.csv --after {after}")))
        assert (decided["action"] == "review").sum() == places
