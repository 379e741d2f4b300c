"""What an exported query does with names and types, and what `to_sql` refuses."""

from dataclasses import replace
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest
import sqlglot

import minrisk as mr
from minrisk.data.frames import as_rows
from minrisk.deploy.sql.engines import ENGINES, TESTED
from minrisk.evidence.base import Training
from minrisk.evidence.models.gaussian.model import GaussianClasses
from minrisk.evidence.models.registry import MODELS
from minrisk.theory.rule import Rule, TableRule
from tests.deploy.compare import assert_same_actions, policy_of, score_columns, sql_actions
from tests.deploy.databases import numbered

FIXED = mr.Loss({"pass": {"ok": 0, "bad": 9}, "block": {"ok": 1, "bad": 0}})
PER_ROW = mr.Loss({"pass": {"ok": 0, "bad": "amount"}, "block": {"ok": 1, "bad": 0}})
SCORE = score_columns("proba", None, "p")
AWKWARD = ["it's", 'say "no"', "back\\slash\\", "a`b", "--x /*", "100% ?", "{x} :y $1", "two\nlines", "拒绝", "NULL"]


@pytest.mark.parametrize("loss", [FIXED, PER_ROW], ids=["fixed", "per row"])
def test_the_tables_columns_come_out_as_they_went_in(database, loss):
    table = numbered({"id": ["007", None], "p": [0.05, 0.5], "amount": [9, 9], "src": ["a", "b"]})
    database.load(table)
    query = mr.to_sql(policy_of(loss, SCORE), database.dialect, output="choice")
    names, rows = database.run(f"SELECT * FROM ({query}) AS decided WHERE choice = 'pass'")
    assert (names, rows) == ([*table.column_names, "choice"], [(0, "007", 0.05, 9, "a", "pass")])


def test_actions_with_quotes_stay_text(database):
    names = [*AWKWARD, "${spark.app.name}"]
    columns = {f"p{j}": column for j, column in enumerate(np.eye(len(names)))}
    policy = policy_of(mr.Loss.zero_one(names), score_columns("proba", *columns))
    assert sql_actions(database, policy, numbered(columns)) == names


def test_tables_and_columns_with_quotes_stay_names(database):
    names = [*AWKWARD, "a.b", "select"]
    table = numbered(dict(zip(names, np.eye(len(names)), strict=True)))
    database.load(table, 'my "own" `table`')
    policy = policy_of(mr.Loss.zero_one(range(len(names))), score_columns("proba", *names))
    header, rows = database.run(mr.to_sql(policy, database.dialect, 'my "own" `table`', output='what\'s "next"'))
    assert header == ["row", *names, 'what\'s "next"']
    assert [row[-1] for row in rows] == [row[0] for row in rows]


def test_a_table_may_be_qualified(database):
    schema = {"duckdb": "memory.main", "sqlite": "temp", "postgres": "pg_temp", "spark": "global_temp"}[
        database.dialect
    ]
    database.load(numbered({"p": [0.5]}))
    if database.dialect == "spark":
        database.session.table("cases").createOrReplaceGlobalTempView("cases")
    query = mr.to_sql(policy_of(FIXED, SCORE), database.dialect, f"{schema}.cases")
    assert database.run(query)[1] == [(0, 0.5, "block")]


@pytest.mark.parametrize(
    ("actions", "expected"),
    [([-1, 1], [-1, 1]), ([False, True], [False, True]), ([0.1, 2.5], [0.1, 2.5]), ([0, "reject"], ["0", "reject"])],
)
def test_actions_keep_their_type_if_they_share_one(database, actions, expected):
    loss = mr.Loss.from_matrix([[0, 1], [1, 0]], rows="actions", actions=actions)
    assert sql_actions(database, policy_of(loss, SCORE), numbered({"p": [0.2, 0.8]})) == expected


def test_scores_may_be_floats_decimals_or_text(database):
    policy = policy_of(FIXED, SCORE)
    assert_same_actions(database, policy, {"p": pa.array([0.1, 0.09999999, None], pa.float32())})
    assert_same_actions(database, policy, {"p": ["0.1", "1e-3", "0.11", " 1 ", None]})
    if database.dialect != "sqlite":
        assert_same_actions(database, policy, {"p": [Decimal("0.1000"), Decimal("0.1001"), None]})


def test_a_word_in_a_numeric_column_never_counts_as_zero(database):
    rows = as_rows({"p": [0.0, 1.0, 2.0, 3.5]})
    model = policy_of(FIXED, MODELS["naive-bayes"](Training(rows, 2, labels=np.array([0, 0, 1, 1]), features=("p",))))
    table = numbered({"p": ["abc", "0.01x"]})
    for policy in (policy_of(FIXED, SCORE), model):
        if database.dialect == "postgres":
            with pytest.raises(Exception, match="invalid input syntax"):
                sql_actions(database, policy, table)
        else:
            assert sql_actions(database, policy, table) == [None, None]


def test_a_column_that_the_table_lacks_is_an_error(database):
    with pytest.raises(Exception, match=r"(?i)column"):
        sql_actions(database, policy_of(FIXED, SCORE), numbered({"q": [0.5]}))


@pytest.mark.parametrize("dialect", sorted(set(ENGINES) - set(TESTED)))
def test_other_dialects_parse_and_say_that_they_are_untested(dialect):
    with pytest.warns(mr.MinriskWarning, match="not tested"):
        query = mr.to_sql(policy_of(PER_ROW if ENGINES[dialect].helpers else FIXED, SCORE), dialect, "risk.cases")
    assert "not tested" in query
    assert sqlglot.parse_one(query, dialect).named_selects[-1] == "action"


def test_a_random_rule_is_refused_with_the_alternatives():
    policy = policy_of(FIXED, SCORE)
    rule = Rule((TableRule.plain(2, 2), TableRule.constant(0, 2, 2)), np.array([0.5, 0.5]))
    with pytest.raises(mr.InputError, match=r"random rule.*--randomize.*spark"):
        mr.to_sql(replace(policy, decider=replace(policy.decider, rule=rule)), "duckdb")


def test_another_model_is_refused_by_name():
    rows = as_rows({"x": np.random.default_rng(0).normal(size=40)})
    policy = policy_of(FIXED, MODELS["kernel"](Training(rows, 2, labels=np.arange(40) % 2, features=("x",))))
    with pytest.raises(mr.InputError, match=r"(?i)kernel.*--model logistic"):
        mr.to_sql(policy, "duckdb")


def wide_gaussian(width, variance=1.0):
    return GaussianClasses(
        covariance="diagonal",
        features=[f"x{i}" for i in range(width)],
        prior=[0.5, 0.5],
        means=np.zeros((2, width)),
        covariances=np.full((2, 1, width), variance),
    )


@pytest.mark.parametrize(
    ("policy", "arguments", "message"),
    [
        ("policy.json", {}, "must be a policy"),
        (policy_of(FIXED, SCORE), {"dialect": "postgre"}, "Did you mean 'postgres'"),
        (policy_of(FIXED, SCORE), {"table": "a..b"}, "SCHEMA.NAME"),
        (policy_of(FIXED, SCORE), {"table": ""}, "SCHEMA.NAME"),
        (policy_of(FIXED, SCORE), {"output": "P"}, "already has a column"),
        (policy_of(FIXED, SCORE), {"dialect": "spark", "table": "${x}"}, "Rename it"),
        (policy_of(mr.Loss.zero_one(["a\0", "b"]), SCORE), {}, "Rename it"),
        (policy_of(PER_ROW, SCORE), {"dialect": "mysql"}, "one score column and a fixed loss"),
        (policy_of(FIXED, wide_gaussian(1, 1e-120)), {}, "'x0'.*Rescale"),
        (policy_of(FIXED, wide_gaussian(900)), {"dialect": "postgres"}, "allows 1,664"),
    ],
)
def test_what_cannot_be_exported_gets_one_clear_message(policy, arguments, message):
    with pytest.raises(mr.InputError, match=message):
        mr.to_sql(policy, **({"dialect": "duckdb"} | arguments))


def test_a_query_too_large_to_plan_is_refused(monkeypatch):
    monkeypatch.setattr("minrisk.deploy.sql.steps.MOST_TERMS", 1_000)
    with pytest.raises(mr.InputError, match="over 1,000 terms"):
        mr.to_sql(policy_of(FIXED, wide_gaussian(100)), "duckdb")
