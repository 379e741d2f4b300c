"""Policies on score columns take the same action in SQL as in Python, on every row."""

from itertools import product

import numpy as np
import pytest

import minrisk as mr
from minrisk.evidence.calibration.maps import Affine, Curve, Isotonic
from minrisk.theory.rule import TableRule, ThresholdRule
from tests.deploy.compare import EXTREMES, assert_same_actions, policy_of, score_columns, spoiled, sql_actions, storable
from tests.deploy.databases import numbered

REVIEW = mr.Loss({"pass": {"ok": 0, "bad": 10}, "review": {"ok": 0.5, "bad": 0.5}, "block": {"ok": 2, "bad": 0}})
LOANS = mr.Loss(
    {
        "approve": {"ok": 0, "bad": "0.6 * amount"},
        "review": {"ok": 20, "bad": 20},
        "decline": {"ok": "0.1 * amount", "bad": 0},
    }
)
CURVE = Curve(knots=[-4, -1, 0.5, 3], values=[-5, -1.5, -0.2, 2], below=2, above=1, reach=3)
CALIBRATIONS = {
    "none": lambda c: None,
    "flatter": lambda c: Affine(scale=0.3, bias=np.linspace(0.4, -0.4, c)),
    "sharper": lambda c: Affine(scale=2.5, bias=np.linspace(-0.4, 0.4, c)),
    "floored": lambda c: Affine(scale=1.2, bias=np.linspace(0.2, 0, c), floor=1e-3),
    "isotonic": lambda c: Isotonic(curves=[CURVE.replace(values=CURVE.values + j / 5) for j in range(c - (c == 2))]),
}


def around(*points):
    """Each point and the doubles on both sides of it."""
    return [x for point in points for x in (np.nextafter(point, -np.inf), point, np.nextafter(point, np.inf))]


def random_scores(scale, classes, random, rows=300):
    logits = random.normal(0, 2.5, (rows, classes))
    if scale != "proba":
        return {f"s{j}": spoiled(column, random) for j, column in enumerate(logits.T)}
    logits[::3] *= 300
    proba = np.exp(logits - logits.max(axis=1, keepdims=True))
    proba *= random.uniform(0.989, 1.011, (rows, 1)) / proba.sum(axis=1, keepdims=True)
    return {f"s{j}": spoiled(column, random, 0.05) for j, column in enumerate(proba.T)}


def test_the_tuned_rule_is_exported_with_its_calibration_and_null_stays_null(any_database):
    random = np.random.default_rng(0)
    truth = random.uniform(0.01, 0.99, 3000)
    data = {"p": truth**3, "y": np.where(random.random(3000) < truth, "bad", "ok")}
    loss = mr.Loss({"pass": {"ok": 0, "bad": 9}, "block": {"ok": 1, "bad": 0}})
    policy = mr.fit(mr.MinRisk(loss), data, "y", model=mr.Scores(proba={"bad": "p"}))
    # Uncalibrated, the threshold would be 0.1; calibrated, it is near 0.1³.
    found = sql_actions(any_database, policy, numbered({"p": [1e-5, 0.05, 0.4, None]}))
    assert found == ["pass", "block", "block", None]


@pytest.mark.parametrize(("scale", "names"), [("proba", (None, "s")), ("proba", ("s", None)), ("logit", ("s", None))])
def test_one_score_and_a_fixed_loss_agree_to_the_last_bit(any_database, scale, names):
    policy = policy_of(REVIEW, score_columns(scale, *names))
    edges = [0.05, 0.75, 0.25, 0.95, np.log(19), -np.log(3), 1.01, 1.010000000001]
    near = [edge * (1 + step * 1e-13) for edge in edges for step in range(-20, 21)]
    assert_same_actions(
        any_database, policy, {"s": storable(any_database, EXTREMES) + around(*edges) + near}, distinct=3
    )


def test_thresholds_on_a_raw_score_are_exact_at_any_size(any_database):
    random = np.random.default_rng(1)
    sizes = [5e-324, 1.7e308, *10 ** random.uniform(-320, 308, 150), *random.random(100)]
    thresholds = np.unique([0.0, *sizes, *np.negative(sizes[:20])])
    rule = ThresholdRule(thresholds, np.arange(len(thresholds) + 1) % 3)
    policy = policy_of(REVIEW, score_columns("score", None, "s"), rule=rule)
    assert_same_actions(any_database, policy, {"s": storable(any_database, EXTREMES) + around(*thresholds)}, distinct=3)


@pytest.mark.parametrize(("calibration", "scale"), list(zip(CALIBRATIONS, ["proba", "logit"] * 3, strict=False)))
def test_losses_per_row_with_weights_penalties_and_prices(database, calibration, scale):
    random = np.random.default_rng(2)
    rule = TableRule(np.array([0.7, 1.6]), np.array([[0, 3.0], [0, 0], [0, 0]]), np.array([0, 1.5, 0]))
    evidence = score_columns(scale, None, "s0", offset=[0.0, -0.3])
    priors = {"source_prior": np.array([0.5, 0.5]), "rule_prior": np.array([0.7, 0.3])}
    policy = policy_of(LOANS, evidence, CALIBRATIONS[calibration](2), rule, **priors)
    columns = random_scores(scale, 2, random) | {"amount": spoiled(random.lognormal(6, 2, 300), random)}
    assert_same_actions(database, policy, columns, distinct=3)


def test_every_extreme_score_with_every_extreme_amount(database):
    scores, amounts = zip(*product(EXTREMES, repeat=2), strict=True)
    policy = policy_of(LOANS, score_columns("logit", None, "s"))
    assert_same_actions(database, policy, {"s": scores, "amount": amounts}, distinct=3)


@pytest.mark.parametrize(("calibration", "scale"), list(product(CALIBRATIONS, ["proba", "logit"])))
def test_many_classes_under_each_calibration(database, calibration, scale):
    random = np.random.default_rng(3)
    loss = mr.Loss.zero_one(list("abcd"), reject=0.4 if scale == "proba" else None)
    policy = policy_of(loss, score_columns(scale, "s0", "s1", "s2", "s3"), CALIBRATIONS[calibration](4))
    assert_same_actions(database, policy, random_scores(scale, 4, random), distinct=4)


def test_more_classes_than_a_function_takes_arguments(database):
    top = np.resize([0.3, 0.9], 33)
    columns = {f"s{j}": np.where(4 * np.arange(33) == j, top, (1 - top) / 129) for j in range(130)}
    policy = policy_of(mr.Loss.zero_one([f"c{j}" for j in range(130)], reject=0.4), score_columns("proba", *columns))
    assert_same_actions(database, policy, columns, distinct=17)


def test_ties_go_to_the_action_listed_first(database):
    tenths = [(a / 10, b / 10, (10 - a - b) / 10) for a in range(11) for b in range(11 - a)]
    columns = dict(zip("abc", zip(*tenths, strict=True), strict=True))
    policy = policy_of(mr.Loss.zero_one(list("abc"), reject=0.6), score_columns("proba", *"abc"))
    expected = ["abc"[row.index(max(row))] for row in tenths]
    assert sql_actions(database, policy, numbered(columns)) == expected


def test_posteriors_that_underflow_still_part_two_free_actions(database):
    loss = mr.Loss.from_matrix([[0, 1, 0], [0, 0, 1]], rows="actions", actions=["x", "y"])
    columns = {"a": [0.0] * 4, "b": [-2000.0, -1000.0, -np.inf, -5000.0], "c": [-1000.0, -2000.0, -np.inf, -np.inf]}
    policy = policy_of(loss, score_columns("logit", *"abc"))
    assert sql_actions(database, policy, numbered(columns)) == ["x", "y", "x", "y"]


def test_a_threshold_on_two_columns(database):
    rule = ThresholdRule(np.array([-1000.0, 0.121]), np.array([0, 1, 2]))
    first, second = zip(*product(EXTREMES, repeat=2), strict=True)
    policy = policy_of(REVIEW, score_columns("logit", "a", "b"), rule=rule)
    assert_same_actions(database, policy, {"a": first, "b": second}, distinct=3)


@pytest.mark.parametrize(
    "formula", ["a / b", "min(a / b, 3) - max(a * b, -2)", "a - (b - 1) * -3 / 7", "1 / (1 / a + 1 / b)"]
)
def test_formulas_divide_by_zero_and_overflow_as_in_python(database, formula):
    loss = mr.Loss({"x": {0: 0, 1: formula}, "y": {0: 0.7, 1: 0}})
    # SQLite stores -0.0 as 0.
    values = [x for x in EXTREMES if database.dialect != "sqlite" or str(x) != "-0.0"]
    a, b = zip(*product(values, repeat=2), strict=True)
    policy = policy_of(loss, score_columns("proba", None, "p"))
    assert_same_actions(database, policy, {"p": [0.4] * len(a), "a": a, "b": b})


def test_whole_numbers_are_not_divided_as_whole_numbers(database):
    loss = mr.Loss({"x": {0: 0, 1: "a / b"}, "y": {0: 0.4, 1: 0}})
    table = numbered({"s": [0, 0, 0], "a": [1, 1, 2**62 + 1], "b": [2, 3, 2**62]})
    assert sql_actions(database, policy_of(loss, score_columns("logit", None, "s")), table) == ["y", "x", "y"]


def test_the_deepest_formula_is_not_too_deep(database):
    loss = mr.Loss({"x": {0: 0, 1: "1 + a * (" * 24 + "a" + ")" * 24}, "y": {0: 2, 1: 0}})
    columns = {"p": [0.5] * 4, "a": [0.1, 0.9, 1e300, None]}
    assert_same_actions(database, policy_of(loss, score_columns("proba", None, "p")), columns)


@pytest.mark.parametrize("kind", ["confidence", "logprob"])
def test_an_answer_and_its_sureness_give_the_same_actions(database, kind):
    answers, sureness = ["A", " b", "C", "no idea", "", None], [0.0, 0.2, 0.55, 0.9, 1.0, 1.5, -0.1, -0.5, -900, None]
    given = {"answer": ["A", "B", "C"], "sure": [0.5 if kind == "confidence" else -0.5] * 3}
    model = mr.Scores(answer="answer", **{kind: "sure"})
    policy = mr.fit(mr.MinError(reject=0.3), given, ["A", "B", "C"], model=model, calibrate="none", folds=0)
    table = {"answer": [one for one in answers for _ in sureness], "sure": sureness * len(answers)}
    assert_same_actions(database, policy, table, distinct=4)
