"""On a cluster, a policy decides, measures and learns as it does on one machine."""

from dataclasses import replace
from datetime import UTC, date, datetime
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest

import minrisk as mr
from minrisk.deploy import spark as cluster
from minrisk.theory.rule import Rule, TableRule
from tests.deploy.compare import policy_of, score_columns

pytestmark = [
    pytest.mark.xdist_group("spark"),
    # mapInArrow issues this although no pandas is involved.
    pytest.mark.filterwarnings("ignore:PySpark does not yet fully support pandas:FutureWarning"),
]

ROWS = 6_000
LOSS = mr.Loss({"approve": {"good": 0, "bad": "0.6 * amount"}, "decline": {"good": "0.1 * amount", "bad": 0}})
SCORES = mr.Scores(proba={"bad": "p.bad"})
FIXED = policy_of(mr.Loss.zero_one([0, 1], reject=0.2), score_columns("proba", None, "p.bad"))
NOT_FEATURES = ["p.bad", "amount", "weight", "gappy", "kind", "flag"]


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(0)
    bad = np.sort(random.random(ROWS) < 0.3)
    x = random.normal(1.5 * bad, 1)
    return pa.table(
        {
            "id": np.arange(ROWS) + 2**60,
            "x": x,
            "z": 1e6 + random.normal(0.5 * x, 1 + bad),
            "gappy": pa.array(random.normal(x + bad, 1), mask=random.random(ROWS) < 0.05),
            "kind": np.array(["a", "b", "c"])[bad + random.integers(2, size=ROWS)],
            "flag": (random.random(ROWS) < 0.3 + 0.3 * bad).astype(int),
            "p.bad": 1 / (1 + 7 / 3 * np.exp(1.125 - 1.5 * x)),
            "amount": random.lognormal(6, 1, ROWS),
            "weight": random.integers(4, size=ROWS),
            "y": np.where(bad, "bad", "good"),
        }
    )


@pytest.fixture(scope="module")
def frame(spark, table):
    """Sorted by class, so that some partitions hold one class only."""
    return spark.createDataFrame(table).repartitionByRange(3, "id").cache()


def actions_of(decided):
    return decided.toArrow().sort_by("id")["action"].to_pylist()


def test_a_saved_policy_takes_the_same_actions(frame, table, tmp_path):
    fitted = mr.fit(mr.MinRisk(LOSS), table, "y", model="kernel", ignore=["id", "p.bad", "weight"], folds=0)
    fitted.save(tmp_path / "policy.json")
    assert actions_of(cluster.decide(mr.load(tmp_path / "policy.json"), frame)) == fitted.decide(table).tolist()


def test_a_random_rule_draws_alike_under_any_partitioning(frame, table):
    rule = Rule((TableRule.plain(3, 2), TableRule.constant(2, 3, 2)), np.array([0.6, 0.4]))
    policy = replace(FIXED, decider=replace(FIXED.decider, rule=rule))
    expected = list(map(str, policy.decide(table, id="id", seed=7)))
    assert expected != list(map(str, policy.decide(table, id="id", seed=8)))
    for parts in (frame.coalesce(1), frame.repartition(5, "kind"), frame.orderBy("x")):
        assert actions_of(cluster.decide(policy, parts, id="ID", seed=7)) == expected
    with pytest.raises(mr.InputError, match="Give id=COLUMN"):
        cluster.decide(policy, frame)


def test_a_policy_that_explores_adds_each_actions_chance(frame, table):
    policy = mr.fit(mr.MinError(), table.select(["gappy", "kind", "y"]), "y", model="logistic", explore=0.2)
    decided, given = cluster.decide(policy, frame, id="id"), policy.action_index(table, id="id")
    assert actions_of(decided) == [policy.actions[position] for position in given]
    chances = policy.chances(table)[np.arange(ROWS), given]
    assert decided.toArrow().sort_by("id")["propensity"].to_pylist() == chances.tolist()
    with pytest.raises(mr.InputError, match="Give id=COLUMN"):
        cluster.decide(policy, frame)


def test_other_columns_pass_through_and_actions_keep_their_type(spark):
    moment = datetime(2020, 1, 2, tzinfo=UTC)
    rows = [("007", Decimal("0.90"), date(2020, 1, 2), moment, [1, None], {"k": 1.5}, (2**62 + 1,), "old")]
    rows.append((None, None, None, None, None, None, None, None))
    schema = (
        "id string, `P.Bad` decimal(3,2), d date, t timestamp, a array<int>, m map<string,double>, s struct<n:long>"
    )
    given = spark.createDataFrame(rows, f"{schema}, action string")
    policy = policy_of(mr.Loss.zero_one([-1, 1]), FIXED.decider.evidence)
    decided = cluster.decide(policy, given, on_missing=-1, output="new action")
    assert decided.schema.fields[:-1] == given.schema.fields
    assert [tuple(row) for row in decided.collect()] == [(*r, a) for r, a in zip(given.collect(), [1, -1], strict=True)]
    with pytest.raises(mr.InputError, match="already has a column 'action'"):
        cluster.decide(policy, given)


@pytest.mark.parametrize("limits", [[], ["count(reject) <= 1 per id"]], ids=["no quota", "quota"])
def test_columns_that_arrow_cannot_carry_pass_through(spark, limits):
    term, wait = "make_ym_interval(-id, 2)", "make_interval(1, 2, 0, id, 0, 0, 0.000001)"
    others = [term, wait, f"array({term}, NULL)", f"map('k', struct({wait}))", "named_struct('a', id, 'a', 2)"]
    given = spark.range(2, numPartitions=1).selectExpr("id", "CAST(id AS DOUBLE) AS `p.bad`", *others)
    given = given.toDF("id", "p.bad", *"abcde")
    decided = cluster.decide(FIXED, given, limits=limits)
    assert decided.dtypes == [*given.dtypes, ("action", "string")]
    as_text = [f"CAST({name} AS STRING)" for name in "abcde"]
    expected = given.selectExpr("CAST(id AS STRING)", *as_text).collect()
    assert sorted(decided.selectExpr("action", *as_text).collect()) == expected


def test_an_interval_of_months_is_a_category(spark):
    term = "make_ym_interval(0, IF(id < 12, 1 - id % 2, id % 2)) AS term"
    given = spark.range(60, numPartitions=1).selectExpr(term, "id % 2 AS y")
    policy = cluster.fit(mr.MinError(), given, "y", model="naive-bayes", folds=0)
    assert cluster.evaluate(policy, given, "y").risk == pytest.approx(12 / 60)


def test_a_bad_row_is_named_by_its_values(spark):
    given = spark.createDataFrame([(7, 0.5, 0), (8, 1.7, 1)], "id long, `p.bad` double, y int")
    with pytest.raises(Exception, match=r"the row with id = 8, p.bad = 1.7.*a probability is 1.7"):
        cluster.decide(FIXED, given, id="id").collect()
    with pytest.raises(mr.InputError, match=r"^In the row with p.bad = 1.7, y = 1 .*a probability is 1.7"):
        cluster.evaluate(FIXED, given, "y")


def test_evaluate_gives_the_figures_of_one_machine(frame, table):
    policy = mr.fit(mr.MinRisk(LOSS), table[::3], "y", model=SCORES)
    options = {"sample_weight": "weight", "by": "kind", "reweight": {"bad": 0.1}}
    expected = mr.evaluate(policy, table, "y", **options)
    # Six partitions for three kinds leave some empty.
    found = cluster.evaluate(policy, frame.repartition(6, "kind"), "y", **options)
    assert found.rows == expected.rows
    for key in ("risk", "class_risk", "class_error", "action_share", "baseline_risk"):
        assert found[key] == pytest.approx(expected[key], rel=1e-9)
    assert found.risk_interval == pytest.approx(expected.risk_interval, rel=0.05)
    assert [group.risk for group in found.groups] == pytest.approx([group.risk for group in expected.groups])


def test_a_table_within_the_sample_gives_the_policy_of_one_machine(frame, table):
    criterion = mr.NeymanPearson({"bad": 0.05})
    found, expected = (
        cluster.fit(criterion, frame, "y", model=SCORES, id="id"),
        mr.fit(criterion, table, "y", model=SCORES),
    )
    assert found.summary.to_dict() == expected.summary.to_dict()


def test_a_sample_is_stated_and_does_not_depend_on_partitioning(frame, table):
    criterion = mr.MinRisk(LOSS)
    first, second = (
        cluster.fit(criterion, parts, "y", model=SCORES, sample=1_500, id="id")
        for parts in (frame, frame.repartition(2))
    )
    assert first.summary.to_dict() == second.summary.to_dict()
    assert first.summary.rows == pytest.approx(1_500, abs=120)
    assert f"sample of {first.summary.rows:,} of the 6,000 rows" in first.summary.notes[0]
    assert (first.decide(table) == mr.fit(criterion, table, "y", model=SCORES).decide(table)).mean() > 0.97


# Calibration would differ with the sample, so it is off, and naive Bayes is rightly called overconfident.
@pytest.mark.filterwarnings("ignore:The probabilities promise")
@pytest.mark.parametrize(
    ("model", "options"),
    [
        ("gaussian", {"ignore": NOT_FEATURES, "novel": {"reject": 0.01}}),
        (mr.Gaussian("shared", 0.2), {"ignore": NOT_FEATURES, "sample_weight": "weight", "prior": {"bad": 0.1}}),
        ("naive-bayes", {"ignore": ["p.bad"], "sample_weight": "weight"}),
    ],
)
def test_merged_statistics_give_the_model_of_all_the_rows(frame, table, model, options):
    criterion, options = mr.MinError(reject=0.3), {"model": model, "calibrate": "none", **options}
    found = cluster.fit(criterion, frame.drop("id"), "y", sample=500, **options)
    expected = mr.fit(criterion, table.drop(["id"]), "y", **options)
    assert found.summary.rows < 600
    assert found.summary.prior_given == ("prior" in options)
    np.testing.assert_allclose(found.posterior(table), expected.posterior(table), atol=1e-7)


@pytest.mark.filterwarnings("ignore:The probabilities promise")
def test_every_partition_is_read_as_the_sample_is(frame):
    # Alone, the first partition's whole numbers would be taken for codes. NULL is a class here, and no gap.
    given = frame.selectExpr(
        f"IF(id < {2**60 + 3000}, CAST(CAST(x AS INT) AS STRING), CAST(x AS STRING)) AS x",
        "COALESCE(gappy, -999) AS gappy",
        "IF(y = 'bad', 'NULL', y) AS y",
    )
    options = {"model": "naive-bayes", "calibrate": "none", "missing": -999}
    table = given.toArrow()
    found = cluster.fit(mr.MinError(), given, "y", sample=500, **options)
    expected = mr.fit(mr.MinError(), table, "y", **options)
    np.testing.assert_allclose(found.posterior(table), expected.posterior(table), atol=1e-7)
    assert cluster.evaluate(found, given, "y").risk == pytest.approx(mr.evaluate(expected, table, "y").risk)


def test_gaps_are_filled_by_em_on_the_rows_outside_the_sample(frame, table):
    options = {"model": "gaussian", "calibrate": "none"}
    found = cluster.fit(mr.MinError(), frame.select("id", "x", "gappy", "y"), "y", sample=200, id="id", **options)
    expected = mr.fit(mr.MinError(), table.select(["x", "gappy", "y"]), "y", **options)
    np.testing.assert_allclose(found.decider.evidence.covariances, expected.decider.evidence.covariances, atol=0.04)
    assert np.abs(found.posterior(table) - expected.posterior(table)).max() < 0.02


def test_a_class_that_the_sample_misses_is_not_silently_dropped(frame):
    rare = frame.selectExpr("id", "x", f"IF(id = {2**60}, 'rare', y) AS y")
    with pytest.raises(mr.InputError, match=r"none of class 'rare'. Raise sample="):
        cluster.fit(mr.MinError(), rare, "y", model="logistic", sample=100, id="id")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda frame: cluster.decide(FIXED, {"p.bad": [0.5]}), "takes a Spark DataFrame"),
        (lambda frame: cluster.decide(FIXED, frame.select("x")), "Unknown column 'p.bad' in the DataFrame"),
        (lambda frame: cluster.decide(FIXED, frame, on_missing="hold"), "Unknown action 'hold'"),
        (lambda frame: cluster.evaluate(FIXED, frame, frame["y"]), "by its name"),
        (lambda frame: cluster.evaluate(FIXED, frame.limit(0), "y"), "no rows"),
        (lambda frame: cluster.fit(mr.MinError(), frame, "y", sample=0.1), "number of rows"),
        (lambda frame: cluster.fit(mr.MinError(), frame, "y", model="gausian"), "Did you mean"),
        (lambda frame: cluster.fit(mr.MinError(), frame.selectExpr("array(x) AS v", "y"), "y"), "'v' holds arrays"),
        (
            lambda frame: cluster.fit(mr.MinError(), frame.selectExpr("x", "nullif(y, 'bad') AS y"), "y"),
            "is missing in",
        ),
    ],
)
def test_bad_input_gets_one_clear_message(frame, call, message):
    with pytest.raises(mr.InputError, match=message):
        call(frame)


@pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")
def test_quotas_groups_and_periods_do_not_depend_on_the_partitioning(spark, table):
    day = np.arange(ROWS) % 20
    table = table.append_column("day", pa.array(day)).append_column("week", pa.array(day // 7))
    table = table.append_column("who", pa.array(np.arange(ROWS) % 300))
    limits = ["count(decline) <= 30 per day", "sum(amount | decline) <= 70000 per week"]
    policy = mr.fit(mr.MinRisk(LOSS, limits=limits[:1]), table, model=SCORES)
    scattered = spark.createDataFrame(table).repartition(4, "kind")
    found = cluster.decide(policy, scattered, id="id", limits=limits[1:])
    assert actions_of(found) == policy.decide(table, id="id", limits=limits[1:]).tolist()
    options = {"groups": "who", "time": "week"}
    there, here = cluster.evaluate(policy, scattered, "y", **options), mr.evaluate(policy, table, "y", **options)
    assert (there.limit_checks[0].rate, there.risk) == (30, pytest.approx(here.risk))
    assert [period.risk for period in there.periods] == pytest.approx([period.risk for period in here.periods])
