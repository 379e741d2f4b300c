"""The result leads with the state now, since when, the cause, the cost and the next step."""

import numpy as np
import polars as pl
import pytest

import minrisk as mr
from benchmarks.monitor import fitted, loans
from tests.support import shared

pytestmark = pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")


@pytest.fixture(scope="module")
def policy():
    return fitted(0)


def log(*faulty, rows=6_000, by=1.5):
    """Four quarters, from 0, in some of which `debt` is too high."""
    table = loans(rows, 1).with_columns(quarter=(pl.col("month") - 1) // 3)
    return table.with_columns(pl.col("debt") + by * pl.col("quarter").is_in(faulty))


def verdicts(result):
    return [span.verdict for span in result.periods]


def test_trouble_that_has_ended_is_told_and_asks_for_nothing(policy):
    result = mr.monitor(policy, log(0, 1), "y", time="quarter")
    assert (result.ok, result.since, result.cause, result.next_step) == (True, 2, None, None)
    assert verdicts(result) == ["not ok", "not ok", "ok", "ok"]
    first = result.findings[0]
    assert (first.column, first.current, first.periods) == ("debt", False, (0, 1))
    assert str(result).startswith("OK now, since 2")
    assert "'debt' has risen" in str(result)
    assert "refit" not in str(result).lower()


@pytest.mark.parametrize("labels", [None, "y"])
def test_trouble_that_lasts_has_its_start_and_what_it_has_really_cost(policy, labels):
    result = mr.monitor(policy, log(2, 3), labels, time="quarter", unit="€")
    assert (result.ok, result.since) == (False, 2)
    assert result.cause.startswith("In 3, column 'debt' has risen")
    assert result.next_step.startswith("Find out why 'debt' moved")
    lost = 6_000 * (mr.evaluate(policy, log(2, 3), "y").risk - mr.evaluate(policy, log(), "y").risk)
    assert result.total_cost == pytest.approx(lost, rel=0.3)
    assert "Cost: About €" in str(result)


def test_a_last_period_of_a_few_rows_is_unknown_and_clears_nothing(policy):
    result = mr.monitor(policy, log(2)[:4_505], time="quarter")
    assert (result.ok, result.since, verdicts(result)) == (False, 2, ["ok", "ok", "not ok", "unknown"])


def test_rows_with_no_labels_yet_do_not_clear_a_rise_in_the_real_loss(policy):
    rows = log().with_columns(y=pl.when(pl.col("quarter") < 3).then(pl.col("y").shuffle(0)))
    result = mr.monitor(policy, rows, "y", time="quarter")
    assert (result.ok, verdicts(result)) == (False, ["not ok", "not ok", "not ok", "unknown"])


def test_a_shift_that_single_periods_only_sometimes_show_still_lasts(policy):
    result = mr.monitor(policy, log(0, 1, 2, 3, rows=3_600, by=0.3), time="month")
    assert (result.ok, result.findings[0].column) == (False, "debt")


def test_an_ignored_column_raises_no_alarm_itself_or_through_the_actions_and_hides_no_other(policy):
    rows = log(0, 1, 2, 3, by=0.7)
    assert mr.monitor(policy, rows, ignore="debt").ok
    assert mr.monitor(policy, rows.with_columns(pl.col("income") - 1), ignore=["debt"]).findings[0].column == "income"
    with pytest.raises(mr.InputError, match="Did you mean 'debt'"):
        mr.monitor(policy, rows, ignore="debts")


def test_labels_that_are_missing_at_random_can_measure_a_limit():
    policy = fitted(0, criterion=mr.MinRisk(fitted(0, 500).loss, limits=["P(approve | bad) <= 45%"]))
    rows = log().with_columns(y=pl.when(pl.Series(np.arange(6_000) % 4 == 0)).then("y"))
    limits = [mr.monitor(policy, rows, "y", unlabelled=how).overall.limits[0].verdict for how in ("skip", "random")]
    assert limits == ["unknown", "held"]


def test_the_sba_crisis_is_over_by_2009_and_brings_no_stale_prior():
    table = pl.read_csv(shared("data/sba_loans.csv")).drop("ApprovalFY", "ChgOffPrinGr")
    is_early = pl.col("approval_date") < "2006"
    loss = mr.Loss({"approve": {0: "-0.05 * GrAppv", 1: "0.6 * GrAppv"}, "decline": {0: 0, 1: 0}})
    policy = mr.fit(mr.MinRisk(loss), table.filter(is_early).drop("approval_date"), "Default", model="logistic")
    result = mr.monitor(policy, table.filter(~is_early), "Default", time="approval_date", every="1y")
    assert (result.ok, result.since[:4], verdicts(result)) == (True, "2009", ["not ok"] * 3 + ["unknown"] * 3)
    assert result.findings[0].column == "Term"
    assert "with_prior" not in str(result)
    assert "real gain per row" in str(result)


@pytest.fixture(scope="module")
def promising():
    return fitted(0, criterion=mr.MinRisk(fitted(0, 500).loss, limits=["P(bad | approve) <= 6%"]))


def soured(seed, share=0.055, until=12):
    """Some good loans turn bad, up to a month."""
    turns = pl.Series(np.random.default_rng(seed).random(4_800) < share) & (pl.col("month") <= until)
    return loans(4_800, seed).with_columns(y=pl.when(turns).then(pl.lit("bad")).otherwise("y"))


@pytest.mark.parametrize("labelled_months", [12, 8])
def test_a_break_that_lasts_is_never_called_over_nor_diluted_by_rows_too_recent_for_labels(promising, labelled_months):
    for seed in range(6):
        rows = soured(seed).with_columns(y=pl.when(pl.col("month") <= labelled_months).then("y"))
        result = mr.monitor(promising, rows, "y", time="month")
        approved = rows.filter(np.asarray(promising.decide(rows)) == "approve")
        assert not result.ok
        assert result.overall.limits[0].rate == pytest.approx((approved["y"] == "bad").mean())


def test_a_break_that_later_labels_prove_over_is_over(promising):
    result = mr.monitor(promising, soured(0, 0.15, until=4), "y", time="month")
    assert (result.ok, result.since) == (True, 5)


def test_a_limit_that_the_labelled_rows_break_is_no_plain_ok_and_names_the_option(promising):
    rows = soured(0, 0.07).with_columns(y=pl.when(pl.Series(np.arange(4_800) % 2 == 0)).then("y"))
    opening = str(mr.monitor(promising, rows, "y")).split("All the rows")[0]
    assert opening.startswith("Unclear")
    assert "unlabelled='random'" in opening
    assert not mr.monitor(promising, rows, "y", unlabelled="random").ok
