"""Fitted models take the same action in SQL as in Python: with gaps, unseen categories and wild values too."""

from functools import cache

import numpy as np
import pytest

import minrisk as mr
from minrisk.basics.errors import held_warnings
from minrisk.data.frames import as_rows
from minrisk.decision.belief import Novelty
from minrisk.evidence.base import Training
from minrisk.evidence.calibration.maps import Affine, Uncalibrated
from minrisk.evidence.models.average import Average, Member
from minrisk.evidence.models.logistic.fit import fit_logistic
from minrisk.evidence.models.registry import MODELS
from minrisk.evidence.scores import LikelihoodColumns
from tests.deploy.compare import EXTREMES, assert_same_actions, policy_of, python_actions, spoiled, sql_actions
from tests.deploy.databases import numbered
from tests.evidence.samples import working_lightgbm

LOSS = mr.Loss.zero_one(["a", "b", "c"], reject=0.35)
NUMERIC = ("x", "small", "far")
KINDS = ["red", "it's", "7", "10", "true", "蓝"]
SPELLINGS = [
    None,
    "",
    " ",
    " red\t",
    "Red",
    "7.0",
    "7.",
    "07",
    "10.00",
    "1",
    "TRUE",
    "unseen",
    "\N{IDEOGRAPHIC SPACE}蓝",
]


def population(seed, rows):
    random = np.random.default_rng(seed)
    y = random.integers(3, size=rows)
    x = random.normal(y, 1 + y / 3)
    columns = {
        "x": x,
        "small": 1e-6 * random.normal(0.5 * x + (y == 1), 1.5 - y / 3),
        "far": 1e6 + random.normal(y == 2, 1),
        "flag": (random.random(rows) < 0.2 + 0.3 * y).astype(float),
        "kind": np.array(KINDS, object)[(2 * y + random.geometric(0.5, rows) - 1) % 6],
    }
    return columns, y


@cache
def fitted(model):
    if model == "boosted-trees":
        working_lightgbm()
    columns, y = population(0, 900)
    if not model.startswith("gaussian"):
        columns["x"][:80][y[:80] == 0] = np.nan
        columns["kind"][80:160][y[80:160] == 1] = None
    training = Training(
        as_rows(columns), 3, labels=y, features=NUMERIC if model.startswith("gaussian") else tuple(columns)
    )
    return fit_logistic(training, curves=True) if model == "curves" else MODELS[model](training)


def new_rows(extremes=EXTREMES):
    random, (columns, _) = np.random.default_rng(1), population(1, 400)
    numbers = {name: spoiled(columns[name], random, 0.06, extremes) for name in (*NUMERIC, "flag")}
    return numbers | {"kind": spoiled(columns["kind"], random, 0.4, SPELLINGS)}


@pytest.mark.parametrize("model", ["logistic", "curves", "naive-bayes", "gaussian-diagonal", "boosted-trees"])
def test_models_that_take_gaps(database, model):
    policy = policy_of(LOSS, fitted(model), Affine(scale=0.9, bias=[0.1, 0, -0.1]))
    assert_same_actions(database, policy, new_rows(), distinct=4)


@pytest.mark.parametrize("model", ["gaussian", "gaussian-shared"])
def test_with_covariances_a_gap_gives_null_and_the_export_says_so(database, model):
    policy, table = policy_of(LOSS, fitted(model)), numbered(new_rows())
    with pytest.warns(mr.MinriskWarning, match="a row with a gap"):
        found = sql_actions(database, policy, table)
    gaps = np.isnan(as_rows(table).matrix(NUMERIC)).any(axis=1)
    assert gaps.any()
    assert found == [None if gap else action for gap, action in zip(gaps, python_actions(policy, table), strict=True)]


@pytest.mark.parametrize("model", ["gaussian", "gaussian-shared"])
def test_one_gaussian_column_at_a_tie_at_a_gap_and_far_away(database, model):
    rows = as_rows({"x": np.repeat([-1.0, 0, 1, 2, 3, 4], 4)})
    training = Training(rows, 2, labels=np.repeat([0, 1], 12), features=("x",))
    policy = policy_of(mr.Loss.zero_one("ab"), MODELS[model](training))
    assert_same_actions(database, policy, {"x": [1.4, 1.5, 1.6, *EXTREMES]})


def test_an_average_of_models(database):
    members = [
        Member(evidence=fitted("logistic"), calibration=Uncalibrated()),
        Member(evidence=fitted("naive-bayes"), calibration=Affine(scale=0.8, bias=[0, 0.2, 0], floor=1e-4)),
    ]
    average = Average(inputs=fitted("logistic").columns, members=members, weights=[0.3, 0.7])
    policy = policy_of(LOSS, average)
    assert_same_actions(database, policy, new_rows(), distinct=4)
    # A planner that pasted each helper column into this filter would never finish.
    query = f"SELECT COUNT(*) FROM ({mr.to_sql(policy, database.dialect)}) AS decided WHERE action = 'a'"
    assert database.run(query)[1] == [(python_actions(policy, numbered(new_rows())).count("a"),)]


@pytest.mark.parametrize(
    "criterion",
    [mr.Minimax(), mr.NeymanPearson({"True": 0.1}), mr.MinError(reject=0.1, capacity={"reject": 0.2})],
    ids=["minimax", "error limit", "capacity"],
)
def test_a_tuned_rule_agrees_on_its_own_rows_which_lie_at_its_thresholds(database, criterion, tmp_path):
    columns, y = population(4, 500)
    discrete = {"flag": columns["flag"], "kind": columns["kind"], "x": columns["x"].round()}
    with held_warnings():
        policy = mr.fit(criterion, discrete, (y == 2).astype(str), model="naive-bayes", folds=0)
        policy.with_prior({"True": 0.2}).save(tmp_path / "policy.json")
    assert_same_actions(database, mr.load(tmp_path / "policy.json"), discrete)


@pytest.mark.filterwarnings("ignore:In SQL, a row with a gap")
@pytest.mark.parametrize("model", ["naive-bayes", "gaussian-shared", "likelihoods"])
def test_novel_rows_take_their_action(database, model):
    likelihoods = LikelihoodColumns(scale="loglik", names=("x", "small", "flag"), offset=[0.5, 0, -0.5])
    evidence = likelihoods if model == "likelihoods" else fitted(model)
    threshold = np.quantile(evidence.log_likelihood(as_rows(population(2, 200)[0])).max(axis=1), 0.2)
    policy = policy_of(mr.Loss.zero_one("abc", reject=9), evidence, novelty=Novelty(3, 0.2, float(threshold)))
    assert_same_actions(database, policy, new_rows(EXTREMES[2:]), distinct=3)


def test_categories_stored_as_numbers_and_booleans(database):
    random = np.random.default_rng(3)
    y = random.integers(2, size=400)
    text = {
        "zip": np.array(["10", "200", "3"])[y + random.integers(2, size=400)],
        "member": y + random.random(400) > 0.8,
    }
    policy = policy_of(
        mr.Loss.zero_one("ab", reject=0.2),
        MODELS["naive-bayes"](Training(as_rows(text), 2, labels=y, features=tuple(text))),
    )
    for zips in ([10, 200, 3, None, 2], [10.0, 200.0, 3.0, None, 0.5]):
        assert_same_actions(database, policy, {"zip": zips * 3, "member": [True, False, None] * 5}, distinct=3)


@pytest.mark.parametrize("trained", [[False, True], ["0", "1"]])
@pytest.mark.parametrize("given", [[False, True], ["FALSE", "True"], [0, 1], [0.0, 1.0], ["0", "1"]])
def test_true_and_false_are_one_and_zero(database, trained, given):
    y = np.arange(100) % 2
    training = Training(as_rows({"member": np.array(trained)[y]}), 2, labels=y, features=("member",))
    policy = policy_of(mr.Loss.zero_one("ab", reject=0.2), MODELS["naive-bayes"](training))
    columns = {"member": [*given, None]}
    assert python_actions(policy, numbered(columns)) == ["a", "b", "reject"]
    assert_same_actions(database, policy, columns)


def test_a_model_of_no_columns_gives_the_priors_action(database):
    training = Training(as_rows({"x": [1.0] * 3}), 2, labels=np.array([0, 1, 1]), features=("x",))
    for model in ("gaussian", "naive-bayes"):
        policy = policy_of(mr.Loss.zero_one([0, 1]), MODELS[model](training))
        assert sql_actions(database, policy, numbered({"x": [1.0, None]})) == [1, 1]
