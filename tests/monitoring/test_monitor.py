"""`monitor` is quiet when nothing matters, and names the cause when something does."""

import json
import pickle
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

import minrisk as mr
from benchmarks.monitor import LOSS, caught, false_alarms, fitted, later_sba_loans, loans, shifted
from minrisk.assess.evaluate import accumulate
from minrisk.assess.intervals import Weighting, measured_rate
from minrisk.assess.remembered import roles_for
from minrisk.assess.watch import Watch
from minrisk.data.frames import as_rows
from minrisk.monitoring.judge import judge
from minrisk.summary.limits import limits_of
from tests.support import ROOT, shared

pytestmark = pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")


@pytest.fixture(scope="module")
def policy():
    return fitted(0)


def serious(result):
    return [(finding.kind, finding.column) for finding in result.findings if finding.matters]


def with_more_bad(rows, seed=0):
    table = loans(rows, seed)
    return table.filter((table["y"] == "bad") | pl.Series(np.random.default_rng(seed).random(rows) < 0.3))


@pytest.mark.parametrize(("rows", "runs"), [(100, 10), (3_000, 3)])
def test_rows_like_the_fitted_ones_raise_no_alarm(policy, rows, runs):
    assert not false_alarms([policy], rows, runs).any()


@pytest.mark.parametrize(("name", "kind"), [("debt", "mean"), ("debt", "scale"), ("debt", "missing"), ("age", "mean")])
def test_a_five_point_shift_is_caught_with_its_column_first(policy, name, kind):
    assert caught([policy], name, kind, 10) >= 0.9


@pytest.mark.parametrize(("name", "kind", "size"), [("debt", "mean", 0.5), ("debt", "scale", 1), ("visits", "mean", 2)])
def test_the_effect_of_a_column_is_that_of_undoing_its_move(policy, name, kind, size):
    before = loans(5_000, 1)
    after = shifted(before, name, kind, size)
    finding = mr.monitor(policy, after).findings[0]
    was, now, risks = policy.action_index(before), policy.action_index(after), policy.risks(before)
    assert finding.column == name
    assert finding.decisions == pytest.approx((was != now).mean(), rel=0.2)
    assert finding.cost == pytest.approx((risks[np.arange(5_000), now] - risks.min(axis=1)).mean(), rel=0.35)


def test_a_large_move_in_an_idle_column_is_a_note_and_a_trivial_one_nothing(policy):
    result = mr.monitor(policy, shifted(loans(4_000, 1), "noise", "mean", 1.0))
    assert result.ok
    assert [(finding.column, finding.matters) for finding in result.findings] == [("noise", False)]
    assert mr.monitor(policy, shifted(loans(300_000, 1), "debt", "mean", 0.02)).findings == ()


def test_a_respelt_category_and_a_new_unit_are_named(policy):
    table = loans(3_000, 1)
    respelt = mr.monitor(policy, table.with_columns(pl.col("town").replace("York", "Jorvik"))).findings[0]
    assert (respelt.column, "unknown value" in respelt.message) == ("town", True)
    assert "Check its unit" in mr.monitor(policy, shifted(table, "income", "scale", 999)).findings[0].message


def test_new_class_shares_get_a_prior_that_lowers_the_loss_and_ends_the_alarm(policy):
    table = with_more_bad(8_000)
    result = mr.monitor(policy, table)
    assert serious(result)[0] == ("prior", None)
    assert not any(column for _, column in serious(result))
    assert result.overall.estimated_prior["bad"] == pytest.approx((table["y"] == "bad").mean(), abs=0.05)
    adapted = policy.with_prior(result.overall.estimated_prior)
    assert mr.evaluate(adapted, table, "y").risk < 0.9 * mr.evaluate(policy, table, "y").risk
    assert mr.monitor(adapted, table).ok


def test_no_prior_is_suggested_for_a_moved_column_or_where_it_changes_no_action(policy):
    assert "with_prior" not in str(mr.monitor(policy, shifted(loans(3_000, 1), "debt", "mean", 0.6)))
    assert "with_prior" not in str(mr.monitor(fitted(0, 2_000, criterion=mr.Minimax(LOSS)), with_more_bad(4_000)))


def test_a_change_of_meaning_shows_only_with_labels(policy):
    table = loans(3_000, 1).with_columns(pl.col("y").shuffle(0))
    blind, seeing = mr.monitor(policy, table), mr.monitor(policy, table, "y")
    assert blind.ok
    assert "Without labels" in blind.notes[0]
    assert {kind for kind, _ in serious(seeing)} == {"loss", "calibration"}
    assert seeing.overall.risk == pytest.approx(mr.evaluate(policy, table, "y").risk) == seeing.evaluation.risk


def test_limits_are_checked_on_the_rows_that_can_show_them():
    limits = ["P(decline) <= 35%", "P(bad | approve) <= 12%", "P(approve | bad) <= 45%"]
    policy, table = fitted(0, criterion=mr.MinRisk(LOSS, limits=limits)), shifted(loans(4_000, 1), "debt", "mean", 1)
    table = table.with_columns(action=policy.decide(table), y=pl.col("y").shuffle(0))

    def verdicts(result):
        return [limit.verdict for limit in result.overall.limits]

    blind = mr.monitor(policy, table)
    assert verdicts(blind) == ["broken", "unknown", "unknown"]
    assert blind.overall.limits[0].rate == pytest.approx((table["action"] == "decline").mean())
    rates = [check.rate for check in mr.evaluate(policy, table, "y").limit_checks]
    assert [limit.rate for limit in mr.monitor(policy, table, "y").overall.limits] == pytest.approx(rates)
    only_approved = table.with_columns(y=pl.when(pl.col("action") == "approve").then("y"))
    assert verdicts(mr.monitor(policy, only_approved, "y")) == ["broken", "broken", "unknown"]


def test_limits_per_group_and_quotas_are_measured_as_evaluate_does():
    def table(seed):
        return loans(3_000, seed).with_columns(side=pl.col("age") > 0)

    criterion = mr.MinRisk(
        LOSS, limits=["difference P(decline) <= 5% per side", "count(decline) <= 40 per month"], confidence=None
    )
    policy, rows = mr.fit(criterion, table(0), "y", model="logistic", folds=3), shifted(table(1), "debt", "mean", 0.5)
    result, summary = mr.monitor(policy, rows), mr.evaluate(policy, rows, "y")
    assert [limit.rate for limit in result.overall.limits] == pytest.approx([one.rate for one in summary.limit_checks])
    assert result.overall.action_share == pytest.approx(summary.action_share)


def test_periods_follow_the_calendar_and_a_finding_names_those_that_show_it(policy):
    days = np.arange(9_100) // 100
    table = loans(9_100, 1).with_columns(date=pl.Series([date(2024, 1, 1) + timedelta(int(day)) for day in days]))
    table = table.with_columns(pl.col("debt") + (pl.col("date") >= date(2024, 3, 1)))
    result = mr.monitor(policy, table, time="date", every="1mo")
    assert [(span.start, span.end, span.rows, span.ok) for span in result.periods] == [
        ("2024-01-01", "2024-01-31", 3_100, True),
        ("2024-02-01", "2024-02-29", 2_900, True),
        ("2024-03-01", "2024-03-31", 3_100, False),
    ]
    assert (result.findings[0].column, result.findings[0].periods) == ("debt", ("2024-03-01",))
    assert [span.rows for span in mr.monitor(policy, table[:2_000], time="date", every="7d").periods] == [700, 700, 600]
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["ok"] is False


def test_batches_change_nothing_and_the_accumulator_does_not_grow_with_the_rows(policy):
    table, roles = shifted(loans(160_000, 1), "debt", "mean", 0.3), roles_for(policy, time="month")

    def accumulated(rows, size):
        return accumulate(policy, map(as_rows, rows.iter_slices(size)), roles, watch=Watch(6))

    whole, parts = judge(policy, accumulated(table, 160_000)), judge(policy, accumulated(table, 17_000))
    assert [finding.message for finding in parts.findings] == [finding.message for finding in whole.findings] != []
    # Rows are dropped whenever the samples have doubled, and the input has grown fourfold.
    assert len(pickle.dumps(accumulated(table, 17_000))) < 2 * len(pickle.dumps(accumulated(table[::4], 17_000)))


@pytest.mark.parametrize(
    "path", sorted((ROOT / "tests/policy/format_1/policies").iterdir()), ids=lambda path: path.stem
)
def test_a_format_1_policy_gets_the_checks_that_it_allows_and_a_note(path):
    policy = mr.load(path)
    result = mr.monitor(policy, json.loads((path.parents[1] / "expected.json").read_text("utf-8"))["rows"])
    assert any("columns" in note and "not checked" in note for note in result.notes)
    assert sum(result.overall.action_share.values()) == pytest.approx(1)


def test_probabilities_that_must_sum_to_one_are_judged_by_the_actions():
    def table(alpha, seed):
        return dict(zip("abc", np.random.default_rng(seed).dirichlet(alpha, 2_000).T, strict=True))

    policy = mr.fit(mr.MinError(), table([1, 1, 1], 0), model=mr.Scores(proba={name: name for name in "abc"}))
    assert mr.monitor(policy, table([1, 1, 1], 1)).ok
    assert ("actions", None) in serious(mr.monitor(policy, table([3, 1, 1], 1)))


def test_known_distributions_are_compared_with_their_exact_figures():
    from scipy.stats import norm

    policy, random = mr.solve(mr.MinError(), {"noise": norm(0, 1), "signal": norm(2, 1)}), np.random.default_rng(0)
    assert mr.monitor(policy, random.normal(2 * (random.random(3_000) < 0.5))).ok
    assert serious(mr.monitor(policy, random.normal(2 * (random.random(3_000) < 0.1))))[0] == ("prior", None)


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (0, {}, "no rows"),
        (10, {"every": "7d"}, "time=COLUMN"),
        (10, {"time": "month", "every": "7d"}, "plain numbers"),
        (10, {"time": "month", "every": 0}, "above 0"),
        (2_000, {"time": "debt"}, "more than 1,000 periods"),
        (10, {"y": "town"}, "Leeds|York"),
    ],
)
def test_bad_input_is_refused(policy, rows, options, message):
    with pytest.raises(mr.InputError, match=message):
        mr.monitor(policy, loans(2_000, 1)[:rows], **options)


def test_the_later_sba_loans_are_flagged_without_labels():
    result = later_sba_loans(shared("data/sba_loans.csv"), "logistic")
    assert [span.ok for span in result.periods[:2]] == [False, False]
    assert ("column", "Term") in serious(result)


def test_a_final_rule_that_differs_from_the_folds_raises_no_alarm_on_its_own_rows():
    table = pl.read_csv(shared("data/sba_loans.csv")).filter(pl.col("approval_date") < "2006")
    table = table.drop("ApprovalFY", "ChgOffPrinGr", "approval_date")
    loss = mr.Loss({"approve": {0: 0, 1: "0.6 * GrAppv"}, "decline": {0: "0.05 * GrAppv", 1: 0}})
    assert mr.monitor(mr.fit(mr.MinRisk(loss), table, "Default", model="logistic"), table).findings == ()


def test_labels_that_come_sooner_for_one_class_bring_no_advice_to_recalibrate(policy):
    rows = loans(6_000, 5)
    has_come = (rows["y"] == "bad").to_numpy() | (np.arange(6_000) % 4 == 0)
    result = mr.monitor(policy, rows.with_columns(pl.when(pl.Series(has_come)).then("y").alias("y")), "y")
    [message] = [finding.message for finding in result.findings if finding.kind == "calibration"]
    assert "gets its labels sooner, change nothing" in message
    assert "calibrate=" not in message


def test_rows_that_come_in_groups_raise_no_alarm_once_the_groups_are_named():
    def visits(seed, shift=0.0):
        customers = shifted(loans(200, seed), "debt", "mean", shift).with_row_index("customer")
        return customers[np.repeat(np.arange(200), 15)]

    policy = mr.fit(mr.MinRisk(LOSS), visits(0), "y", model="logistic", groups="customer", ignore=["month"], folds=2)
    assert all(mr.monitor(policy, visits(seed), "y", groups="customer").ok for seed in range(1, 6))
    assert ("column", "debt") in serious(mr.monitor(policy, visits(1, shift=1.0), groups="customer"))
    assert any("groups=COLUMN" in note for note in mr.monitor(policy, visits(1).drop("customer")).notes)


def test_lines_with_vast_counts_are_judged_as_their_cases_would_be(policy):
    rows = shifted(loans(3_000, 1), "debt", "mean", 0.5)
    counts = np.where(rows["y"] == "bad", 1, 10**9)
    result, good = mr.monitor(policy, rows, "y", counts=counts, time="month"), rows.filter(pl.col("y") == "good")
    assert result.overall.rows == counts.sum()
    assert result.overall.risk == pytest.approx(mr.evaluate(policy, rows, "y", counts=counts).risk)
    for span, alike in zip(result.periods, mr.monitor(policy, good, time="month").periods, strict=True):
        assert span.estimated_prior == pytest.approx(alike.estimated_prior, abs=0.05)


def test_counts_are_refused_under_a_quota(policy):
    rows = loans(10, 1).with_columns(cases=3)
    rationed = mr.Policy(policy.decider.with_quotas([f"count({policy.actions[0]}) <= 3"]), policy.summary)
    with pytest.raises(mr.InputError, match="row by row"):
        mr.monitor(rationed, rows, counts="cases")


@pytest.mark.parametrize("groups", [None, "customer"])
def test_a_rate_and_the_rows_that_it_is_worth_are_those_of_evaluate(groups):
    policy = fitted(0, 1_000, criterion=mr.MinRisk(LOSS, limits=["P(decline) <= 30%"], confidence=None))
    rows = loans(400, 1).with_row_index("customer")[np.random.default_rng(0).integers(400, size=2_000)]
    roles = roles_for(policy, y="y", groups=groups, unlabelled="skip")
    watched, evaluated = (accumulate(policy, [as_rows(rows)], roles, watch=one) for one in (Watch(None), None))
    [limit] = limits_of(policy.summary)
    rate, worth, *_ = watched.measured().rate(limit)
    assert (rate, worth) == measured_rate(evaluated.totals, Weighting.of(evaluated.totals), limit.counted, limit.given)
    assert rate == pytest.approx((policy.decide(rows) == "decline").mean())
    assert worth == pytest.approx(2_000 if groups is None else 2_000 / 6, rel=0.2)


@pytest.mark.parametrize("name", ["noise", "debt"])
@pytest.mark.parametrize(("kind", "size", "remedy"), [("missing", 1, "Fill it in"), ("mean", 1e3, "Check its unit")])
def test_decide_and_monitor_name_the_same_fault_and_remedy_whatever_it_changes(policy, name, kind, size, remedy):
    rows = shifted(loans(2_000, 1), name, kind, size)
    with pytest.warns(mr.MinriskWarning, match=remedy) as warned:
        policy.decide(rows)
    [message] = [finding.message for finding in mr.monitor(policy, rows).findings if finding.column == name]
    assert message.startswith(str(warned[0].message).partition(", so their")[0])
    assert remedy in message


def test_merged_parts_give_the_periods_and_the_cause_of_the_whole(policy):
    table, roles = (
        shifted(loans(12_000, 1), "debt", "mean", 0.6),
        roles_for(policy, y="y", time="month", unlabelled="skip"),
    )
    table = table.with_columns(y=pl.when(pl.col("month") < 9).then("y"))
    parts = [table[:0], table[7_000:], table[:7_000]]
    first, *others = (accumulate(policy, [as_rows(part)], roles, seed, Watch(3)) for seed, part in enumerate(parts))
    for other in others:
        first.merge(pickle.loads(pickle.dumps(other)))
    merged, whole = judge(policy, first), mr.monitor(policy, table, "y", time="month", every=3)
    for key in ("start", "end", "rows", "labelled_rows", "expected_loss", "risk"):
        assert [span[key] for span in merged.periods] == pytest.approx([span[key] for span in whole.periods])
    assert merged.findings[0].column == whole.findings[0].column == "debt"


@pytest.mark.parametrize(
    ("rows", "approved", "verdict"), [(400, 137, "broken"), (400, 130, "unclear"), (4_000, 1_290, "broken")]
)
@pytest.mark.parametrize("time", [None, "month"])
def test_rows_are_ok_just_when_evaluate_finds_no_limit_broken(rows, approved, verdict, time):
    # At a rate of 30%, 137 of 400 has a chance of 3.7%. 1,290 of 4,000 is beyond doubt, but slight.
    policy = fitted(0, criterion=mr.MinRisk(LOSS, limits=["P(approve | bad) <= 30%"], confidence=None))
    table = loans(round(rows / policy.summary.prior["bad"] * 1.5), 1)
    is_bad, is_approved = table["y"] == "bad", pl.Series(policy.decide(table) == "approve")
    bad = table.filter(is_bad & is_approved)[:approved], table.filter(is_bad & ~is_approved)[: rows - approved]
    table = pl.concat([*bad, table[: round(len(table) / 1.5)].filter(pl.col("y") == "good")])
    table = table.with_columns(month=np.random.default_rng(0).integers(6, size=len(table)))
    result = mr.monitor(policy, table, "y", time=time)
    assert result.overall.limits[0].verdict == mr.evaluate(policy, table, "y").limit_checks[0].verdict == verdict
    assert result.ok == (verdict != "broken")
    assert result.ok or "is broken" in result.cause


@pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")
def test_a_limit_is_judged_at_a_given_prior_as_evaluate_judges_it():
    def balanced(seed):
        y = np.arange(4_000) % 2
        return {"x": np.random.default_rng(seed).normal(1.5 * y), "y": y}

    loss = mr.Loss({"approve": {0: 0, 1: 2}, "decline": {0: 1, 1: 0}})
    criterion = mr.MinRisk(loss, limits=["P(1 | approve) <= 5%"])
    policy = mr.fit(criterion, balanced(0), "y", model="logistic", prior={0: 0.9, 1: 0.1})
    [evaluated] = mr.evaluate(policy, balanced(1), "y").limit_checks
    [watched] = mr.monitor(policy, balanced(1), "y").overall.limits
    assert (watched.rate, watched.verdict) == (pytest.approx(evaluated.rate), evaluated.verdict)
    assert watched.verdict != "broken"


def test_a_column_of_few_values_in_another_unit_is_weighed_as_if_it_were_put_back():
    random = np.random.default_rng(0)
    rate = random.normal(12, 2.5, 6_000).round(1)
    rows = pl.DataFrame({"rate": rate, "y": np.where(random.random(6_000) < rate**3 / 20_000, "bad", "good")})
    own = mr.fit(mr.MinRisk({"go": {"good": 0, "bad": 3}, "stop": {"good": 1, "bad": 0}}), rows, "y", model="logistic")
    wrong = rows.select(pl.col("rate") * 100)
    [finding] = [one for one in mr.monitor(own, wrong).findings if one.column == "rate"]
    assert finding.decisions == pytest.approx(np.mean(own.decide(rows) != own.decide(wrong)), abs=0.025)
