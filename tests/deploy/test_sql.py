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


def test_names_with_quotes_stay_names_in_a_query_of_cuts(any_database):
    for name in (" ".join(AWKWARD[:5]), " ".join(AWKWARD[5:])):
        any_database.load(numbered({name: [0.1, 0.9]}), "a`b")
        policy = policy_of(mr.Loss.zero_one(["no", name]), score_columns("proba", None, name))
        assert any_database.run(mr.to_sql(policy, any_database.dialect, "a`b"))[1] == [(0, 0.1, "no"), (1, 0.9, name)]


def test_a_table_may_be_qualified(any_database):
    schemas = {"duckdb": "memory.main", "sqlite": "temp", "postgres": "pg_temp", "spark": "global_temp"}
    schema = schemas.get(any_database.dialect, "minrisk")
    any_database.load(numbered({"p": [0.5]}))
    if any_database.dialect == "spark":
        any_database.session.table("cases").createOrReplaceGlobalTempView("cases")
    query = mr.to_sql(policy_of(FIXED, SCORE), any_database.dialect, f"{schema}.cases")
    assert any_database.run(query)[1] == [(0, 0.5, "block")]


@pytest.mark.parametrize(
    ("actions", "expected"),
    [([-1, 1], [-1, 1]), ([False, True], [False, True]), ([0.1, 2.5], [0.1, 2.5]), ([0, "reject"], ["0", "reject"])],
)
def test_actions_keep_their_type_if_they_share_one(any_database, actions, expected):
    loss = mr.Loss.from_matrix([[0, 1], [1, 0]], rows="actions", actions=actions)
    assert sql_actions(any_database, policy_of(loss, SCORE), numbered({"p": [0.2, 0.8]})) == expected


def test_scores_may_be_floats_decimals_or_text(any_database):
    policy = policy_of(FIXED, SCORE)
    assert_same_actions(any_database, policy, {"p": pa.array([0.1, 0.09999999, None], pa.float32())})
    assert_same_actions(any_database, policy, {"p": ["0.1", "1e-3", "0.11", " 1 ", None]})
    if any_database.dialect != "sqlite":
        assert_same_actions(any_database, policy, {"p": [Decimal("0.1000"), Decimal("0.1001"), None]})


NO_NUMBERS = [
    "abc",
    "0.01x",
    "n/a?",
    "0,9",
    "1 2",
    "1e",
    "3d",
    "0f",
    "+",
    "..",
    "0_1",
    "0.1_0",
    "+-0",
    "1e0_0",
    "0x1",
    "nan(1)",
]


def test_a_score_that_is_no_number_never_counts_as_zero(any_database):
    scores = [*NO_NUMBERS, "", " ", None]
    assert sql_actions(any_database, policy_of(FIXED, SCORE), numbered({"p": scores})) == [None] * len(scores)


def test_a_feature_that_is_no_number_never_counts_as_zero_or_a_gap(database):
    rows = as_rows({"p": [0.0, 1.0, 2.0, 3.5] * 10})
    training = Training(rows, 2, labels=np.array([0, 0, 1, 1] * 10), features=("p",))
    policy = policy_of(FIXED, MODELS["naive-bayes"](training))
    found = sql_actions(database, policy, numbered({"p": [*NO_NUMBERS, "", "0"]}))
    assert found == [None] * len(NO_NUMBERS) + ["block", "pass"]


def test_text_beyond_the_range_of_a_double_is_infinite_or_zero(any_database):
    scores = ["1e400", "-1e400", "1e-400", "1.8e308", "1.7976931348623157e308", "3e-324", "-1" + "0" * 400, "0e999"]
    assert_same_actions(any_database, policy_of(FIXED, score_columns("logit", None, "p")), {"p": scores})
    assert_same_actions(any_database, policy_of(FIXED, SCORE), {"p": [*scores, "1"]})


def test_a_boolean_column_is_a_number(any_database):
    assert_same_actions(any_database, policy_of(FIXED, SCORE), {"p": [True, False, None]})
    if ENGINES[any_database.dialect].helpers:
        assert_same_actions(any_database, policy_of(PER_ROW, SCORE), {"p": [0.9] * 3, "amount": [True, False, None]})


def test_a_column_that_the_table_lacks_is_an_error(any_database):
    with pytest.raises(Exception, match=r"(?i)column"):
        sql_actions(any_database, policy_of(FIXED, SCORE), numbered({"q": [0.5]}))


@pytest.mark.parametrize("dialect", sorted(set(ENGINES) - set(TESTED)))
def test_other_dialects_parse_and_say_that_they_are_untested(dialect):
    with pytest.warns(mr.MinriskWarning, match="not tested"):
        query = mr.to_sql(policy_of(PER_ROW if ENGINES[dialect].helpers else FIXED, SCORE), dialect, "risk.cases")
    assert "not tested" in query
    assert sqlglot.parse_one(query, dialect).named_selects[-1].lower() == "action"


@pytest.mark.filterwarnings("ignore:Queries for")
@pytest.mark.parametrize("dialect", ["bigquery", "snowflake"])
def test_engines_that_cast_no_boolean_to_a_double_are_not_asked_to(dialect):
    query = sqlglot.parse_one(mr.to_sql(policy_of(PER_ROW, SCORE), dialect), dialect)
    converted = [node for node in query.find_all(sqlglot.exp.Column) if node.table == "src"]
    takers = {node.parent.sql(dialect).replace(node.sql(dialect), "x") for node in converted}
    assert takers in ({"TO_JSON_STRING(x)", "CAST(x AS STRING)"}, {"TO_VARIANT(x)", "CAST(x AS VARCHAR)"})


@pytest.mark.filterwarnings("ignore:Queries for")
def test_bigquerys_limits_on_length_are_told_with_the_size():
    def with_action_of(length):
        return policy_of(mr.Loss.zero_one(["a" * length, "b"]), SCORE)

    with pytest.warns(mr.MinriskWarning, match=r"has 400,\d{3} characters, and bigquery allows 256,000 in a view"):
        mr.to_sql(with_action_of(400_000), "bigquery")
    with pytest.raises(mr.InputError, match=r"has 1,700,\d{3} characters, and bigquery allows 1,024,000\."):
        mr.to_sql(with_action_of(1_700_000), "bigquery")


def test_tsql_has_unicode_labels_bits_and_no_zero_for_blank_text():
    with pytest.warns(mr.MinriskWarning, match="not tested"):
        text, truth = (
            mr.to_sql(policy_of(mr.Loss.zero_one(x), SCORE), "tsql") for x in (["it's", "拒"], [False, True])
        )
    assert "THEN N'it''s'" in text
    assert "ELSE N'拒'" in text
    assert "THEN CAST(0 AS BIT)" in truth
    assert "ELSE CAST(1 AS BIT)" in truth
    assert "LIKE '%[0-9]%'" in text


@pytest.mark.parametrize(
    ("table", "names"),
    [
        ("risk.cases", {"RISK", "CASES", "AMOUNT", "p bad", "ACTION"}),
        ('"risk"."cases"', {"risk", "cases", "amount", "p bad", "action"}),
    ],
)
def test_snowflakes_plain_names_are_upper_case_unless_the_table_is_quoted(table, names):
    with pytest.warns(mr.MinriskWarning, match="not tested"):
        query = mr.to_sql(policy_of(PER_ROW, score_columns("proba", None, "p bad")), "snowflake", table)
    identifiers = sqlglot.parse_one(query, "snowflake").find_all(sqlglot.exp.Identifier)
    assert {one.name for one in identifiers if one.quoted} == names


def test_an_old_sqlglot_is_refused_with_the_remedy(monkeypatch):
    monkeypatch.setattr("minrisk.deploy.sql.render.version", lambda _: "25.20.2")
    with pytest.raises(mr.InputError, match=r'25\.20\.2 is installed.*pip install "sqlglot>=30"'):
        mr.to_sql(policy_of(FIXED, SCORE), "duckdb")


def test_a_random_rule_is_refused_with_the_alternatives():
    policy = policy_of(FIXED, SCORE)
    rule = Rule((TableRule.plain(2, 2), TableRule.constant(0, 2, 2)), np.array([0.5, 0.5]))
    with pytest.raises(mr.InputError, match=r"random rule.*randomize=True.*spark"):
        mr.to_sql(replace(policy, decider=replace(policy.decider, rule=rule)), "duckdb")


def test_another_model_is_refused_by_name():
    rows = as_rows({"x": np.random.default_rng(0).normal(size=40)})
    policy = policy_of(FIXED, MODELS["kernel"](Training(rows, 2, labels=np.arange(40) % 2, features=("x",))))
    with pytest.raises(mr.InputError, match=r"(?i)kernel.*model='logistic'"):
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
        (policy_of(PER_ROW, SCORE), {"dialect": "mysql"}, "one score column, a fixed loss"),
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
