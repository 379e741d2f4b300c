"""On Spark, all partitions read their times one way, and a quota's periods are those of the session's zone."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import minrisk as mr
from minrisk.deploy import spark as cluster
from tests.data.test_quota_periods import PLAIN
from tests.deploy.databases import ZONE

pytestmark = [
    pytest.mark.xdist_group("spark"),
    pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning", "ignore:PySpark does not yet fully support pandas"),
]
ROWS = 1_500


@pytest.fixture(scope="module")
def rows():
    # The first thousand rows do not show whether the day or the month comes first.
    created = pd.date_range("2024-03-01", periods=ROWS, freq="15min", tz=ZONE)
    p = np.random.default_rng(0).uniform(0.2, 0.8, ROWS)
    columns = {"id": range(ROWS), "p": p, "created": created, "written": created.strftime("%m/%d/%Y %H:%M")}
    return pd.DataFrame(columns | {"y": np.where(p > 0.5, "bad", "ok")})


def frame_of(spark, rows):
    return spark.createDataFrame(pa.Table.from_pandas(rows))


def test_earlier_rows_use_up_the_places_of_their_own_day(spark, rows):
    limits = ["count(review) <= 5 per day(created)", "count(review) <= 20 per week(written)"]
    earlier = rows[96:99].assign(action="review")
    decided = cluster.decide(PLAIN, frame_of(spark, rows), id="id", limits=limits[:1], after=frame_of(spark, earlier))
    reviewed = [row.id for row in decided.where("action = 'review'").collect()]
    assert np.bincount(np.array(reviewed) // 96).tolist() == [5, 2, *[5] * 14]
    decided = cluster.decide(PLAIN, frame_of(spark, rows), id="id", limits=limits[1:])
    assert [row.action for row in decided.sort("id").collect()] == PLAIN.decide(rows, limits=limits[1:]).tolist()


def test_every_partition_reads_its_times_one_way(spark, rows):
    periods = cluster.evaluate(PLAIN, frame_of(spark, rows), "y", time="written").periods
    expected = mr.evaluate(PLAIN, rows, "y", time="written").periods
    assert [(one.start, one.rows) for one in periods] == [(one.start, one.rows) for one in expected]
