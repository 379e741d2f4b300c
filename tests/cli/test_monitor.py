"""`monitor` and `evaluate --strict` exit with 4 when their check fails."""

import json

import polars as pl
import pytest

import minrisk as mr
from benchmarks.monitor import LOSS, fitted, loans, shifted
from tests.sequential_problems import PANEL, PATIENTS, screening

pytestmark = pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")


def test_monitor_exits_with_4_after_its_json_and_report_which_keeps_names_as_text(run, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    name = {"debt": "<b>debt</b>"}
    policy = mr.fit(mr.MinRisk(LOSS), loans(2_000, 0).drop("month").rename(name), "y", model="logistic", folds=3)
    policy.save("policy.json")
    loans(3_000, 1).rename(name).write_csv("same.csv")
    (moved := shifted(loans(3_000, 1), "debt", "mean", 1).rename(name)).write_csv("moved.csv")
    assert run("monitor policy.json same.csv").startswith("OK")
    with pytest.raises(SystemExit, match=r"^4$"):
        run("monitor policy.json moved.csv --target y --time month --every 4 --json --report report.html")
    printed, expected = json.loads(capsys.readouterr().out), mr.monitor(policy, moved, "y", time="month", every=4)
    in_flags = [one.message.replace("calibrate='affine'", "--calibrate affine") for one in expected.findings]
    assert [one["message"] for one in printed["findings"]] == in_flags
    page = (tmp_path / "report.html").read_text("utf-8")
    assert (page.count("<svg"), "&lt;b&gt;debt" in page, "<b>" in page) == (4, True, False)


def test_monitor_exits_with_0_once_trouble_has_ended_or_is_ignored_and_its_page_names_its_sources(
    run, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    fitted(0, 2_000).save("loans.json")
    loans(2_000, 1).with_columns(pl.col("debt") + 2 * (pl.col("month") < 6)).write_csv("log.csv")
    assert run("monitor loans.json log.csv --ignore debt").startswith("OK: no change")
    flags = "--time month --every 6 --target y --unlabelled-at-random --title Lending --unit € --report page.html"
    assert run(f"monitor loans.json log.csv {flags}").startswith("Lending\nOK now, since 6")
    page = (tmp_path / "page.html").read_text("utf-8")
    assert all(words in page for words in ("Lending", "loans.json", "log.csv", "Amounts are in €", "Checked on 20"))


@pytest.mark.parametrize("limit", [{"capacity": {"decline": 0.3}}, {"limits": ["P(bad | approve) <= 12%"]}])
def test_strict_evaluation_exits_with_4_only_on_a_broken_limit(run, tmp_path, monkeypatch, limit):
    monkeypatch.chdir(tmp_path)
    fitted(0, 3_000, criterion=mr.MinRisk(LOSS, **limit)).save("policy.json")
    loans(2_000, 1).write_csv("same.csv")
    shifted(loans(2_000, 1), "debt", "mean", 1).with_columns(pl.col("y").shuffle(0)).write_csv("moved.csv")
    run("evaluate policy.json same.csv --target y --strict")
    assert "broken" in run("evaluate policy.json moved.csv --target y").lower()
    with pytest.raises(SystemExit, match=r"^4$"):
        run("evaluate policy.json moved.csv --target y --strict")


def test_strict_evaluation_exits_with_4_on_a_broken_limit_on_a_test(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    screening(limits=("P(C) <= 20%",), randomize=True).save("policy.json")
    pl.DataFrame({test: [1] * 200 for test in PANEL} | {"y": list(PATIENTS) * 100}).write_csv("positive.csv")
    with pytest.raises(SystemExit, match=r"^4$"):
        run("evaluate policy.json positive.csv --target y --strict")
