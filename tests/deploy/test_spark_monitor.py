"""On a cluster, monitoring finds what it finds on one machine."""

import polars as pl
import pytest

import minrisk as mr
from benchmarks.monitor import fitted, loans, shifted
from minrisk.deploy import spark as cluster

pytestmark = [
    pytest.mark.xdist_group("spark"),
    # mapInArrow issues this although no pandas is involved.
    pytest.mark.filterwarnings("ignore:PySpark does not yet fully support pandas:FutureWarning"),
]


def test_partitions_add_up_to_the_same_periods_and_findings(spark, tmp_path):
    policy, table = fitted(0), shifted(loans(3_000, 1), "debt", "mean", 0.6)
    table = table.with_columns(y=pl.when(pl.col("month") < 7).then("y"))
    table.write_parquet(tmp_path / "loans.parquet")
    frame = spark.read.parquet(str(tmp_path / "loans.parquet")).repartition(3)
    there, here = (
        cluster.monitor(policy, frame, "y", time="month", every=4),
        mr.monitor(policy, table, "y", time="month", every=4),
    )
    assert there.findings[0].column == here.findings[0].column == "debt"
    for theirs, ours in zip(there.periods, here.periods, strict=True):
        assert (theirs.start, theirs.rows, theirs.labelled_rows) == (ours.start, ours.rows, ours.labelled_rows)
        assert theirs.action_share == ours.action_share
        assert (theirs.expected_loss, theirs.risk) == pytest.approx((ours.expected_loss, ours.risk))
