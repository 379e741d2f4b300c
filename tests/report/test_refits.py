"""A what-if on a bound, a price or a prior shows what `fit` or `solve` would really give."""

import re
import shlex
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy import stats

import minrisk as mr
from minrisk.cli.app import app
from minrisk.learn import score_rows
from minrisk.summary.text.phrases import number, percent
from tests.assess.problems import BY_AMOUNT, LOAN, loans
from tests.report.test_browser import set_prior

pytestmark = [pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning"), pytest.mark.xdist_group("browser")]


def lines(page):
    """The cells of each line of the first table, by its bound or price."""
    rows = page.locator("#refits table >> nth=0").locator("tbody tr").all_inner_texts()
    return {name.strip(): cells for name, *cells in (row.split("\t") for row in rows)}


def run_command(page):
    with page.expect_download() as download:
        page.click("#download")
    download.value.save_as(download.value.suggested_filename)
    app(shlex.split(page.inner_text("#command"))[1:], standalone_mode=False)
    return mr.load("what-if.json").summary


@pytest.mark.usefixtures("no_charts")
def test_another_bound_shows_what_its_command_delivers_and_a_new_share_voids_the_promise(visit, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pl.DataFrame(loans(1_500)).select("x", "class").write_csv("loans.csv")
    Path("loss.csv").write_text("action,good,bad\napprove,-1,2\ndecline,0,0\n")
    command = "fit loans.csv --target class --loss loss.csv --model gaussian --folds 2 --report report.html --limit"
    app([*command.split(), "P(bad | approve) <= 10%"], standalone_mode=False)
    page = visit(tmp_path / "report.html")
    assert list(lines(page)) == ["3%", "5%", "10% (now)", "20%", "30%"]
    page.check("#refits input[value='20%']")
    again = run_command(page)
    assert [(check.limit, check.promise) for check in again.limit_checks] == [(0.2, "certified")]
    assert lines(page)["20%"][:2] == [number(again.risk), percent(again.action_share["approve"])]
    assert lines(page)["20%"] != lines(page)["10% (now)"]

    assert page.is_hidden("#voided")
    set_prior(page, 1, 60)
    assert "void the promise that at most 10% of the rows that get approve are bad" in page.inner_text("#voided")
    assert float(re.search(r"would give ([\d.]+)%", page.inner_text("#voided"))[1]) > 10
    assert "share of bad" not in page.inner_text("main")


@pytest.mark.usefixtures("no_charts")
def test_a_bound_that_fit_refuses_is_refused_and_no_model_is_fitted_twice(opened, tmp_path, monkeypatch):
    rows, sizes, score = loans(600), [], score_rows.score_labelled
    monkeypatch.setattr(
        score_rows, "score_labelled", lambda part, *more: sizes.append(len(part.cases)) or score(part, *more)
    )

    def fit(bound):
        return mr.fit(mr.NeymanPearson({"bad": bound}, loss=LOAN), {"x": rows["x"]}, rows["class"], model="gaussian")

    policy = fit(0.02)
    shown = lines(opened(policy))
    assert len(sizes) == len(set(sizes))
    with pytest.raises(mr.InfeasibleError) as refusal:
        fit(0.005)
    assert shown["0.5%"][0].removeprefix("Refused. ") in str(refusal.value)
    assert shown["5%"][0] == number(fit(0.05).summary.risk)
    policy.save(tmp_path / "policy.json")
    assert not opened(mr.load(tmp_path / "policy.json")).locator("#refits").count()


@pytest.mark.usefixtures("no_charts")
def test_a_clinic_sees_its_protocol_its_prices_and_the_policy_at_another_price(opened):
    random = np.random.default_rng(0)
    ill = random.random(600) < 0.3
    rows = {"symptom": random.normal(2 * ill), "serum": random.normal(3 * ill), "y": np.where(ill, "ill", "well")}
    loss = {"wait": {"well": 0, "ill": 100}, "treat": {"well": 50, "ill": 0}}

    def fit(price, *limits):
        tests = {"lab": mr.Test(price, columns="serum")}
        return mr.fit(mr.MinRisk(loss, limits=limits), rows, "y", tests=tests, model="gaussian-shared", folds=2)

    page, dearer = opened(fit(6)), fit(12).summary
    assert re.search(r"first: order lab when the chance of ill is .*%", page.inner_text("#rule"))
    assert "prices: lab 6" in page.inner_text("#rule")
    assert lines(page)["12"][0] == number(dearer.risk)
    assert percent(dearer.tests_used["lab"]) in lines(page)["12"]
    page = opened(fit(6, "mean(test_cost) <= 1"))
    assert lines(page)["0.5"][0] == number(fit(6, "mean(test_cost) <= 0.5").summary.risk) != lines(page)["1 (now)"][0]


def test_a_solved_report_is_the_textbooks_page_and_its_boundary_moves_with_the_prior(opened):
    normal = stats.multivariate_normal
    page = opened(mr.solve(mr.MinError(), {"upper": normal([3, 6], [0.5, 2]), "lower": normal([3, -2], [2, 2])}))
    assert "It is the Bayes rule" in page.inner_text("#headline")
    assert "most probable class" not in page.inner_text("#loss")
    text, picture = " ".join(page.inner_text("#textbook").split()), page.inner_html(".frame:visible svg")
    assert "normal(mean = [3, 6], cov = [[0.5, 0], [0, 2]])" in text
    assert f"gupper(x) = {normal([3, 6], [0.5, 2]).logpdf([0, 0]) + np.log(0.5):.7g} + 6 x1 + 3 x2 - x1² -" in text
    # Duda, Hart and Stork's worked example.
    assert "x2 > 3.514213 - 1.125 x1 + 0.1875 x1²" in text
    assert "Bayes error 0.002073" in text
    page.locator("#prior").fill("1")
    text = " ".join(page.inner_text("#textbook").split())
    assert "P(upper) = 0.1," in text
    assert float(re.search(r"x2 > (\S+)", text)[1]) == pytest.approx(3.514213 + np.log(9) / 4)
    assert page.inner_html(".frame:visible svg") != picture


@pytest.mark.usefixtures("no_charts")
def test_the_command_in_the_demos_report_runs(visit, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    app(["demo", "."], standalone_mode=False)
    assert run_command(visit(tmp_path / "report.html")).risk == pytest.approx(mr.load("policy.json").summary.risk)


def test_a_lenders_summary_calls_no_prudent_refusal_a_wrong_action():
    criterion = mr.MinRisk({**BY_AMOUNT.to_dict(), "review": {"good": 0.4, "bad": 0.4}})
    summary = mr.fit(criterion, loans(500), "class", model=mr.Scores(proba={"bad": "p"}), calibrate="none").summary
    assert summary.action_share["review"] > 0
    assert "wrong action" not in str(summary)
