"""On a cluster, a policy that orders tests reads the results that the rows have."""

import pyarrow as pa
import pytest

import minrisk as mr
from minrisk.deploy import spark as cluster
from tests.sequential_problems import PATIENTS, screening

pytestmark = [
    pytest.mark.xdist_group("spark"),
    pytest.mark.filterwarnings("ignore:PySpark does not yet fully support pandas:FutureWarning"),
]


def test_next_steps_and_replays_are_those_of_one_machine(spark):
    table = pa.table({"id": [0, 1, 2, 3], "A": [None, 0, 1, 1], "C": [None, None, None, 1]})
    decided = cluster.decide(screening(), spark.createDataFrame(table)).orderBy("id").collect()
    assert [row.action for row in decided] == ["A", "wait", "C", "treat"]
    table = pa.table({"A": [0, 1, 1, 1], "C": [1, 1, 0, 1], "y": PATIENTS * 2})
    measured, local = (
        cluster.evaluate(screening(), spark.createDataFrame(table), "y"),
        mr.evaluate(screening(), table, "y"),
    )
    assert (measured.risk, measured.tests_used) == (pytest.approx(local.risk), pytest.approx(local.tests_used))
