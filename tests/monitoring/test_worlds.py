"""What the fitted rows had too raises no alarm, and hides no real change."""

import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import minrisk as mr
from benchmarks.monitor import LOSS, WORLDS, alarmed, labelled, names, world_policy, world_runs

pytestmark = pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")
ZEROS, WEEKENDS, CALENDAR = (
    "A column of 97% zeros",
    "A weekend effect, by day",
    "Month and weekday as features, by month",
)


def log_of(world, seed=5):
    return WORLDS[world][0](np.random.default_rng(seed), True)


@pytest.mark.parametrize("world", WORLDS)
def test_a_world_that_has_not_changed_is_quiet_and_a_shift_in_it_is_named(world):
    assert not any(map(alarmed, world_runs(world, 2)))
    assert names(next(world_runs(world, 1, pl.col("debt") + 0.5)), "debt")


@pytest.mark.parametrize("factor", [0.01, 100])
def test_another_unit_in_a_column_of_zeros_is_a_fault_though_it_seems_to_lower_the_loss(factor):
    for result in world_runs(ZEROS, 2, pl.col("arrears") * factor):
        assert names(result, "arrears")
        assert result.next_step.startswith("Check its unit")


def test_respelt_rare_values_are_named_with_the_decisions_that_they_change():
    policy, rows = world_policy("400 categories"), log_of("400 categories")
    respelt = rows.with_columns(pl.col("merchant") + "x")
    result = mr.monitor(policy, respelt)
    assert names(result, "merchant")
    assert result.next_step.startswith("Check its spelling")
    assert result.findings[0].decisions == pytest.approx(
        (policy.decide(rows) != policy.decide(respelt)).mean(), rel=0.3
    )


def test_a_seasonal_column_that_goes_further_than_any_fitted_period_is_named():
    assert names(next(world_runs(WEEKENDS, 1, pl.col("basket") + 0.8)), "basket")


@pytest.mark.filterwarnings("error::minrisk.MinriskWarning")
def test_decide_and_monitor_both_take_one_january_and_many_merchants_in_silence():
    for world, rows in [(CALENDAR, log_of(CALENDAR).filter(month=1)), ("400 categories", log_of("400 categories"))]:
        world_policy(world).decide(rows)
        assert mr.monitor(world_policy(world), rows).findings == ()


def test_days_that_are_plain_numbers_have_weekends_too():
    def numbered(is_log):
        rows = WORLDS[WEEKENDS][0](np.random.default_rng(0), is_log)
        return rows.with_columns(pl.col("date").cast(pl.Int32) - 18_000)

    policy = mr.fit(mr.MinRisk(LOSS), numbered(False), "y", model="logistic", time="date", folds=2)
    assert not alarmed(mr.monitor(policy, numbered(True), "y", time="date"))


def test_a_policy_keeps_its_swings_in_its_file_and_one_without_them_is_still_monitored(tmp_path):
    policy, rows = world_policy(WEEKENDS), log_of(WEEKENDS)
    policy.save(tmp_path / "policy.json")
    assert json.loads((tmp_path / "policy.json").read_text("utf-8"))["reference"]["swings"]
    assert mr.monitor(mr.load(tmp_path / "policy.json"), rows, every="1d").ok
    older = replace(policy.decider, reference=policy.decider.reference.replace(swings=()))
    assert names(mr.monitor(mr.Policy(older, policy.summary), rows, every="1d"), "basket")


def test_a_slight_move_that_raises_the_gain_is_a_note():
    def graded(best, seed):
        random = np.random.default_rng(seed)
        grade = random.choice(["A", "B", "C"], 20_000, p=[best, 0.3, 0.7 - best])
        return labelled(random, {"grade": grade}, np.where(grade == "A", -3, 5))

    loss = mr.Loss({"approve": {"good": -1, "bad": 5}, "decline": {"good": 0, "bad": 0}})
    policy = mr.fit(mr.MinRisk(loss), graded(0.02, 0), "y", model="logistic", folds=2)
    for labels in (None, "y"):
        result = mr.monitor(policy, graded(0.04, 1), labels)
        assert result.ok
        assert [(one.column, one.advice) for one in result.findings if one.helps] == [("grade", None)]
    assert names(mr.monitor(policy, graded(0.002, 1)), "grade")
