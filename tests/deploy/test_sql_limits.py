"""A count per period and a limit per group give the same actions in a database as in Python."""

import numpy as np
import pyarrow as pa
import pytest

import minrisk as mr
from minrisk.deploy.sql.engines import ENGINES
from tests.deploy.compare import sql_actions
from tests.deploy.databases import numbered

LOSSES = {
    "fixed": mr.Loss({"pass": {0: 0, 1: 9}, "review": {0: 1, 1: 1}, "block": {0: 3, 1: 0}}),
    "by row": mr.Loss({"pass": {0: 0, 1: "amount"}, "review": {0: 1, 1: 1}, "block": {0: 3, 1: 0}}),
}
LIMITS = [
    ["count(review) <= 7 per day"],
    ["count(review or block) <= 20"],
    ["P(review) <= 10% per region", "count(block) <= 2 per day"],
]


def rows(**changes):
    random = np.random.default_rng(0)
    columns = {"p": random.beta(1, 3, 300), "amount": random.lognormal(2, 1, 300), "day": random.integers(5, size=300)}
    return numbered(columns | {"region": random.choice(["north", "O'Hare"], 300)} | changes)


def fitted(loss, limits):
    return mr.fit(mr.MinRisk(LOSSES[loss], limits=limits, confidence=None), rows(), model=mr.Scores(proba={1: "p"}))


@pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")
@pytest.mark.parametrize("limits", LIMITS, ids=" and ".join)
@pytest.mark.parametrize("loss", LOSSES)
def test_the_database_gives_the_same_places(database, loss, limits):
    policy, table = fitted(loss, limits), rows(region=["north", "O'Hare", "new"] * 100)
    if not ENGINES[database.dialect].helpers:
        with pytest.raises(mr.InputError, match="no quota or limit per group"):
            mr.to_sql(policy, database.dialect)
        return
    undecidable = table[:1].set_column(0, table.column_names[0], pa.array([300]))
    undecidable = undecidable.set_column(table.column_names.index("p"), "p", pa.array([None], pa.float64()))
    assert sql_actions(database, policy, pa.concat_tables([table, undecidable])) == [*policy.decide(table), None]


def test_a_budget_is_refused():
    with pytest.raises(mr.InputError, match="not a budget"):
        mr.to_sql(fitted("fixed", ["sum(amount | review) <= 50 per day"]), "duckdb")
