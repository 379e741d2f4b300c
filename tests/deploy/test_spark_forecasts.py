"""Campaigns and numbers on Spark, beside the same in memory."""

import pyarrow as pa
import pytest

import minrisk as mr
from minrisk.deploy import spark as mrs
from tests.learn.test_campaigns import LOSS, confounded, log
from tests.learn.test_numbers import STOCK, shop

pytestmark = [
    pytest.mark.slow,
    pytest.mark.xdist_group("spark"),
    pytest.mark.filterwarnings("ignore:PySpark does not yet fully support pandas:FutureWarning"),
    pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning"),
]


def test_amounts_under_a_capacity_are_those_in_memory(spark):
    rows = pa.table(shop(600))
    frame, criterion = spark.createDataFrame(rows), mr.MinRisk(STOCK, limits=["sum(order) <= 500 per day"])
    policy = mrs.fit(criterion, frame, "demand", model="linear", ignore=["day"], sample=400)
    decided = mrs.decide(policy, frame.repartition(3)).toArrow().sort_by("x")
    assert decided["action"].to_numpy() == pytest.approx(policy.decide(rows.sort_by("x")))
    assert mrs.evaluate(policy, frame, "demand").risk == pytest.approx(mr.evaluate(policy, rows, "demand").risk)


def test_a_log_that_is_sorted_by_action_is_measured_as_in_memory(spark):
    rows = pa.table(log(4_000, 0, confounded)).drop_columns("chance").sort_by("sent")
    frame = spark.createDataFrame(rows).repartitionByRange(2, "sent")
    policy = mrs.fit(mr.MinRisk(LOSS), frame, "visit", taken="sent", model="logistic")
    on_spark, in_memory = mrs.evaluate(policy, frame, "visit"), mr.evaluate(policy, rows, "visit")
    assert on_spark.action_risk == pytest.approx(in_memory.action_risk, abs=0.05)
    assert mrs.decide(policy, frame).toArrow()["action"].to_pylist().count("email") == sum(
        policy.decide(rows) == "email"
    )
