"""A quota's periods are the same in a database as in Python, and where Python refuses, the actions are NULL."""

from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import minrisk as mr
from tests.data import dated
from tests.data.test_quota_periods import (
    FREQUENCIES,
    LOSS,
    OWN_PERIODS,
    REFUSED,
    SCORES,
    SPELLINGS,
    TWO_DAYS,
    column_in,
)
from tests.deploy.compare import python_actions
from tests.deploy.databases import ZONE, numbered

FORMS = dated.DAYS | dated.CLOCKS | dated.ZONED
UNKNOWN_TO_SQL = {
    *("%Y年%m月%d日", "%G-W%V-%u", "%A, %B %d, %Y", "%d%m%Y", "%m%d%Y", "%y%m%d", "ordinal", "full width"),
    *("%Y%m%dT%H%M%S", "%a, %d %b %Y %H:%M:%S +0000", "%d%b%Y:%H:%M:%S"),
}


@pytest.fixture
def both(database):
    """Python's actions and the database's, under one place per period. A query is written once."""
    queries = {}

    def both(per, values):
        name = column_in(per)
        if per not in queries:
            limits, rows = [f"count(review) <= 1 per {per}"], {"p": [0.5], name: ["2024-01-01"]}
            policy = mr.fit(mr.MinRisk(LOSS, limits=limits), rows, model=SCORES)
            queries[per] = policy, mr.to_sql(policy, database.dialect)
        policy, query = queries[per]
        table = numbered({"p": np.linspace(0.9, 0.5, len(values)), name: values})
        database.load(table)
        return lambda: python_actions(policy, table), [row[-1] for row in sorted(database.run(query)[1])]

    return both


def some(database, cases):
    """Spark takes seconds to plan each query."""
    return list(cases)[:: 25 if database.dialect == "spark" else 1]


def test_each_unit_has_the_same_periods(database, both):
    for unit in some(database, sorted(FREQUENCIES, key="week".__ne__)):
        moments = pd.date_range("2023-12-29", periods=70, freq="17min" if unit == "hour" else "2221min")
        typed = [
            pa.array(moments, pa.timestamp("us")),
            [f"{one:%m/%d/%Y %I:%M %p}" for one in moments + pd.Timedelta("-9D")],
        ]
        for values in some(database, [*typed, list(map(dated.CLOCKS["epoch seconds"], moments.to_pydatetime()))]):
            in_python, in_sql = both(f"{unit}(t)", values)
            assert in_sql == in_python(), (unit, values[0])


def test_a_time_with_a_zone_is_in_the_sessions_zone(database, both):
    moments = pd.date_range("2024-03-15 00:30", periods=48, freq="h", tz=ZONE)
    values = list(map(str, moments)) if database.dialect == "sqlite" else pa.array(moments, pa.timestamp("us", "UTC"))
    assert [row for row, action in enumerate(both("day(t)", values)[1]) if action == "review"] == [0, 24]


def test_each_form_is_read_as_in_python_or_not_at_all(database, both):
    moments = dated.moments(12, timedelta(hours=11), datetime(2024, 2, 27))
    for form in some(database, FORMS):
        in_python, in_sql = both("day(t)", list(map(FORMS[form], moments)))
        assert in_sql == ([None] * 12 if form in UNKNOWN_TO_SQL else in_python()), form


def test_spellings_share_a_period_and_distinct_values_do_not(database, both):
    for per, values in some(database, [*(("day", values) for values in SPELLINGS), *OWN_PERIODS]):
        in_python, in_sql = both(per, values * 2)
        assert in_sql == in_python(), values


def test_what_python_refuses_gets_null(database, both):
    forms = ("%Y-%m-%d %H:%M", "%d %b %Y %H:%M", "%a, %d %b %Y %H:%M:%S +0000", "epoch seconds", "serial")
    finer = [("created", list(map(FORMS[form], TWO_DAYS[:3]))) for form in forms]
    for per, values, *_ in some(database, [*REFUSED, *finer, ("day", [np.nan, None])]):
        assert set(both(per, values)[1]) == {None}, values
