"""A value means in a database what it means in Python, whatever its type, spelling or encoding."""

from datetime import UTC, date, datetime

import numpy as np
import pyarrow as pa
import pytest

import minrisk as mr
from minrisk.basics.errors import held_warnings
from minrisk.data.frames import as_rows
from minrisk.data.reading import Reading
from minrisk.deploy import spark as cluster
from minrisk.deploy.sql.engines import ENGINES
from minrisk.evidence.base import Training
from minrisk.evidence.models.registry import MODELS
from tests.deploy.compare import assert_same_actions, policy_of, python_actions, score_columns, sql_actions
from tests.deploy.databases import numbered


def action_for_each(categories):
    """A policy whose action is the position of the category in `kind`, and −1 for any other value."""
    y = np.arange(50 * len(categories)) % len(categories)
    rows = as_rows({"kind": [categories[i] for i in y]}).read_as(Reading.of(text="kind", not_missing="NA"))
    training = Training(rows, len(categories), labels=y, features=("kind",))
    matrix = [*(1 - np.eye(len(categories))), [0.2] * len(categories)]
    loss = mr.Loss.from_matrix(matrix, rows="actions", actions=[*range(len(categories)), -1])
    return policy_of(loss, MODELS["naive-bayes"](training))


TIMES = [datetime(2024, 1, 2, 3, 4, 5, 600_000), datetime(2024, 1, 2), datetime(2024, 1, 2, 3, 4, 5)]
ZONED_TIMES = [time.replace(tzinfo=UTC) for time in TIMES]
NANOSECONDS = [str(np.datetime64(time, "ns").astype(np.int64)) for time in TIMES]
LONG = 2**62
MEANINGS = {
    "truth": (["true", "false"], {"t": 0, "F": 1, "Yes": 0, "1.0": 0, "0": 1, "maybe": -1}),
    "truth as a boolean": (["no", "yes"], {True: 1, False: 0}),
    "f beside m": (["f", "m"], {"F": 0, "false": -1, "0": -1}),
    "case": (["yes", "Red", "red", "Éire"], {"YES": 0, "Red": 1, "red": 2, "RED": -1, "ÉIRE": 3, "E\u0301ire": 3}),
    "codes as text": (["01", "7", "07", "1.50", "100000"], {"1": 0, "7.0": 1, "07": 2, "007": -1, "1.5": 3, "1E5": -1}),
    "codes as integers": (["01", "02", f"0{LONG}"], {1: 0, 2: 1, 3: -1, LONG: 2, LONG + 1: -1}),
    "codes as doubles": (["01", "0.10", "10000000"], {1.0: 0, 0.1: 1, 1e7: 2, 2.5: -1}),
    "NA as a category": (["NA", "EU"], {"NA": 0, "eu": 1, "N/A": -1}),
    "times": (TIMES, dict(zip(TIMES, range(3), strict=True))),
    "times with a zone": (TIMES, dict(zip(ZONED_TIMES, range(3), strict=True))),
    "times as text": (TIMES, {"2024-01-02T03:04:05.600Z": 0, "2024-01-02": 1, "2024-01-02T04:04:05+01:00": 2, "x": -1}),
    "times that do not exist": (TIMES, {"2023-02-29 03:04:05Z": -1, "0000-00-00 00:00:00+00": -1, "2024-01-02": 1}),
    "a leap day": (["2024-02-29 23:00:00", "x"], {"2024-02-29 22:00:00-01:00": 0, "2024-02-29 25:00:00Z": -1}),
    "dates": (TIMES, {date(2024, 1, 2): 1, date(2024, 1, 3): -1}),
    "times in format 1": (NANOSECONDS, dict(zip(TIMES, range(3), strict=True))),
}


@pytest.mark.parametrize(("categories", "meanings"), MEANINGS.values(), ids=MEANINGS)
def test_a_category_is_found_in_any_spelling_or_type(database, categories, meanings):
    policy, table = action_for_each(categories), numbered({"kind": [*meanings, None]})
    assert sql_actions(database, policy, table) == python_actions(policy, table) == [*meanings.values(), -1]


@pytest.mark.parametrize("database", ["postgres"], indirect=True)
@pytest.mark.parametrize("style", ["German", "SQL, DMY", "Postgres, MDY"])
@pytest.mark.parametrize("kind", ["times", "times with a zone", "times as text", "dates"])
def test_a_sessions_style_of_dates_changes_no_action(database, style, kind):
    categories, meanings = MEANINGS[kind]
    database.load(numbered({"kind": list(meanings)}))
    database.connection.execute(f"SET DateStyle = '{style}'")
    query = mr.to_sql(action_for_each(categories), "postgres")
    assert database.run(f"SELECT action FROM ({query}) AS decided ORDER BY row")[1] == [(i,) for i in meanings.values()]


IGNORING_CASE = {"duckdb": "NOCASE", "sqlite": "NOCASE", "postgres": "pg_temp.any_case", "spark": "UTF8_LCASE"}


def test_a_collation_that_ignores_case_changes_no_action(database):
    if database.dialect == "postgres":
        options = "provider = icu, locale = 'und-u-ks-level2', deterministic = false"
        database.connection.execute(f"CREATE COLLATION pg_temp.any_case ({options})")
    database.load(numbered({"given": ["Red", "red", "RED", "0.9", "0d"]}), "plain")
    view = (
        f"CREATE OR REPLACE TEMPORARY VIEW collated AS SELECT given COLLATE {IGNORING_CASE[database.dialect]} AS kind"
    )
    if database.dialect == "spark":
        database.session.sql(f"{view} FROM plain")
    else:
        database.connection.execute(f"{view.replace('OR REPLACE ', '')} FROM plain")
    by_category = mr.to_sql(action_for_each(["Red", "red", "2024-01-02"]), database.dialect, "collated")
    assert [row[-1] for row in database.run(by_category)[1]] == [0, 1, -1, -1, -1]
    by_score = mr.to_sql(
        policy_of(mr.Loss.zero_one("ab"), score_columns("proba", None, "kind")), database.dialect, "collated"
    )
    assert [row[-1] for row in database.run(by_score)[1]] == [None, None, None, "b", None]


def learns_gaps(values, **options):
    """A policy for which the three `values` mean a, b and gap."""
    y = np.resize(["a", "b", "gap"], 300)
    with held_warnings():
        return mr.fit(mr.MinError(), {"x": list(values) * 100}, y, model="logistic", folds=0, **options)


def test_the_usual_words_for_a_gap_are_gaps(database):
    for policy in (learns_gaps(["red", "blue", None]), learns_gaps([1.5, 2.5, None])):
        words = ["NA", " N/A ", "NULL", "?", "\\N", "NaN", "", None]
        assert sql_actions(database, policy, numbered({"x": words})) == ["gap"] * len(words)


@pytest.mark.parametrize(
    ("known", "given"),
    [
        ([1.5, 2.5], pa.array([1.5, 2.5, -999, -99.9], pa.float32())),
        ([1.5, 2.5], ["1.5", "2.5", "-999.0", "unknown"]),
        (["red", "blue"], ["red", "blue", "-999.0", "unknown"]),
    ],
    ids=["single precision", "numbers as text", "categories"],
)
def test_the_markers_that_the_policy_remembers_are_gaps(database, known, given):
    policy, table = learns_gaps([*known, None], missing={"x": [-999, -99.9, "unknown"]}), numbered({"x": given})
    assert sql_actions(database, policy, table) == python_actions(policy, table) == ["a", "b", "gap", "gap"]


def test_a_score_that_is_a_marker_gets_no_action(any_database):
    policy = mr.fit(
        mr.MinRisk(mr.Loss.zero_one("ab")), {"s": [-1.0, 1.0]}, model=mr.Scores(logit={"b": "s"}), missing=-999
    )
    assert sql_actions(any_database, policy, numbered({"s": [-998.0, -999.0, 2.0]})) == ["a", None, "b"]


@pytest.mark.filterwarnings("ignore:Queries for")
@pytest.mark.parametrize("dialect", [name for name, engine in ENGINES.items() if engine.helpers])
def test_a_query_is_ascii_if_the_users_names_are(dialect):
    query = mr.to_sql(action_for_each(["red", "01", TIMES[0]]), dialect)
    assert query.isascii()
    assert query.replace("\n", "").isprintable()


def test_a_postgres_database_need_not_be_in_unicode(western_postgres):
    kinds = ["café", " red\t", "\N{NO-BREAK SPACE}café", "u3000", "CAFÉ", None]
    assert_same_actions(western_postgres, action_for_each(["red", "café", "蓝"]), {"kind": kinds}, distinct=3)


@pytest.mark.xdist_group("spark")
@pytest.mark.filterwarnings("ignore:PySpark does not yet fully support pandas:FutureWarning")
@pytest.mark.parametrize("kind", ["truth", "codes as integers", "NA as a category", "times with a zone"])
def test_a_spark_dataframes_categories_mean_the_same(spark, kind):
    categories, meanings = MEANINGS[kind]
    frame = spark.createDataFrame(numbered({"kind": list(meanings)})).coalesce(1)
    decided = cluster.decide(action_for_each(categories), frame).toArrow().sort_by("row")
    assert decided["action"].to_pylist() == list(meanings.values())
