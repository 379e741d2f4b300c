"""The flags for real logs, limits and quotas give what their arguments give in Python."""

import io
import json
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import minrisk as mr
from minrisk.tables import csv_file
from minrisk.tables.header import Wanted
from minrisk.tables.options import ReadOptions
from minrisk.tables.whole_periods import read_whole_periods
from tests.decision.test_quotas import REVIEW, SCORES, fitted, payments

pytestmark = pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(csv_file, "BLOCK_BYTES", 3_000)
    monkeypatch.setattr(csv_file, "HEAD_BYTES", 3_000)
    Path("loss.csv").write_text("action,ok,fraud\npass,0,amount\nreview,3,3\n")


@pytest.mark.parametrize("order", ["day", "id"])
def test_quotas_hold_across_the_batches_of_a_file(run, order):
    rows, policy = payments().sort_values(order), fitted("count(review) <= 5 per day")
    rows.to_csv("rows.csv", index=False)
    run("fit rows.csv --proba fraud=p --loss loss.csv --limit 'count(review) <= 5 per day' -o policy.json")
    decided = pd.read_csv(io.StringIO(run("decide policy.json rows.csv --limit 'count(review) <= 3 per day'")))
    assert decided["id"].tolist() == rows["id"].tolist()
    assert decided["action"].tolist() == policy.decide(rows, limits=["count(review) <= 3 per day"]).tolist()
    summary = json.loads(run("evaluate policy.json rows.csv --target y --json"))
    assert summary["risk"] == pytest.approx(mr.evaluate(policy, rows, "y").risk)
    assert summary["limit_checks"][0]["rate"] == 5
    largest = max(map(len, read_whole_periods("rows.csv", ReadOptions(), Wanted(["day"]), policy.decider, None)))
    assert largest < 300 if order == "day" else largest == len(rows)


def test_the_flags_for_logs_reach_fit_evaluate_and_the_report(run):
    rows = payments().assign(who=lambda rows: rows["id"] % 150, today="pass", paid=lambda rows: rows["amount"] / 2)
    rows = rows.assign(y=rows["y"].where(rows["id"] % 10 > 0))
    rows.to_csv("rows.csv", index=False)
    Path("paid.csv").write_text("action,ok,fraud\npass,0,paid\nreview,3,3\n")
    flags = "--target y --group who --time day --against today --realised-loss paid.csv --skip-unlabelled --json"
    options = {"groups": "who", "time": "day", "against": "today", "unlabelled": "skip"}
    options["realised_loss"] = mr.read_loss("paid.csv")
    policy = mr.fit(mr.MinRisk(REVIEW), rows, "y", model=SCORES, delay=1, **options)
    printed = [
        run(f"fit rows.csv --proba fraud=p --loss loss.csv --delay 1 -o policy.json {flags}"),
        run(f"evaluate policy.json rows.csv --report report.html --title 'Cards & co' --unit € {flags}"),
    ]
    for found, expected in zip(
        map(json.loads, printed), [policy.summary, mr.evaluate(policy, rows, "y", **options)], strict=True
    ):
        assert [period["risk"] for period in found["periods"]] == pytest.approx([one.risk for one in expected.periods])
        assert (found["against"]["saving"], found["unlabelled_rows"]) == (pytest.approx(expected.against.saving), 120)
    page = Path("report.html").read_text("utf-8")
    assert "<title>Cards &amp; co" in page
    assert "€" in page
    assert page.index("Against the rule in use today") < page.index("The rule<") < page.index("The loss over time")


def test_a_limit_per_group_reaches_every_command(run):
    payments(3_000).assign(region=lambda rows: (rows["id"] % 2).map({0: "north", 1: "<south>"})).to_csv(
        "rows.csv", index=False
    )
    limit = "--limit 'P(pass | fraud) <= 25% per region'"
    run(f"fit rows.csv --target y --model logistic --ignore id --loss loss.csv {limit} -o policy.json --report r.html")
    assert re.search("<h3>The limit that [^<]*25%[^<]*region", Path("r.html").read_text("utf-8"))
    assert "region" in run("decide policy.json rows.csv --explain 1")
    assert "action" in run("decide policy.json rows.csv --details --reasons 1").splitlines()[0]
    assert "<south>" in run("evaluate policy.json rows.csv --target y --by region")


@pytest.mark.parametrize(("flag", "sure"), [("confidence", [0.95, 0.6]), ("logprob", [-0.0513, -0.5108])])
def test_a_models_answer_is_weighed_by_how_sure_it_is(run, flag, sure):
    pd.DataFrame({"said": ["ok", "ok"], "sure": sure, "amount": 20}).to_csv("rows.csv", index=False)
    run(f"fit rows.csv --answer said --answer-{flag} sure --loss loss.csv -o policy.json")
    decided = pd.read_csv(io.StringIO(run("decide policy.json rows.csv --details")))
    assert decided["posterior_fraud"].tolist() == pytest.approx([0.05, 0.4], abs=1e-4)
    assert decided["action"].tolist() == ["pass", "review"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--answer said", "how sure"),
        ("--answer-confidence sure", "answer"),
        ("--answer said --answer-confidence sure --answer-logprob sure", "how sure"),
        ("--answer said --answer-confidence sure --proba fraud=sure", "--proba and --answer"),
    ],
)
def test_an_answer_needs_one_measure_of_how_sure_it_is_and_no_other_evidence(run, flags, message):
    Path("rows.csv").write_text("said,sure,amount\nok,0.9,20\n")
    with pytest.raises(mr.InputError, match=message):
        run(f"fit rows.csv --loss loss.csv {flags}")


def test_explain_ends_with_the_action_that_the_quota_leaves_a_row(run):
    rows, policy = payments(), fitted("count(review) <= 5 per day")
    rows.to_csv("rows.csv", index=False)
    policy.save("policy.json")
    actions, wanted = policy.decide(rows), fitted().decide(rows)
    for action in ("review", "pass"):
        row = ((wanted == "review") & (actions == action)).nonzero()[0][-1]
        assert run(f"decide policy.json rows.csv --explain {row + 1}").endswith(f"it gets {action}.\n")


@pytest.mark.parametrize(("column", "is_feature"), [("day", False), ("branch", True)])
def test_the_numbers_of_a_quota_s_periods_are_no_feature(run, column, is_feature):
    payments().drop(columns="id").rename(columns={"day": column}).to_csv("rows.csv", index=False)
    limit = f"--limit 'count(review) <= 5 per {column}'"
    said = run(f"fit rows.csv --target y --model logistic --loss loss.csv {limit} --folds 2 -o policy.json")
    assert (column in mr.load("policy.json").decider.evidence.columns) == is_feature
    assert ("numbers a quota's periods" in said) != is_feature


def test_the_search_under_two_budgets_prints_nothing_among_the_rows():
    loss = {"pass": {"ok": 0, "fraud": 0}, "review": {"ok": "2 - 0.09 * amount", "fraud": "2 + 0.1 * amount"}}
    loss["pay"] = {"ok": "-0.12 * amount", "fraud": "0.5 * amount"}
    criterion = mr.MinRisk(loss, limits=["sum(amount | pay) <= 400.55 per day", "sum(0.1 | review) <= 0.7 per day"])
    mr.fit(criterion, payments(50), model=SCORES).save("policy.json")
    payments().to_csv("rows.csv", index=False)
    command = [sys.executable, "-m", "minrisk", "decide", "policy.json", "rows.csv"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    assert len(lines) == 1 + len(payments())
