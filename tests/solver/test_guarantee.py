import re
import warnings
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binom
from sklearn.datasets import load_iris

import minrisk as mr
from benchmarks import guarantees
from benchmarks.guarantees import SCENARIOS, draw, logits
from minrisk.learn.fit import fit_task
from minrisk.learn.inputs import read_task
from minrisk.stats.binomial import allowed_errors, upper_bound

pytestmark = pytest.mark.filterwarnings("ignore:The probabilities promise")


@pytest.mark.parametrize("name", SCENARIOS)
def test_limits_break_no_more_often_than_the_confidence_allows(name):
    draws = 40 if SCENARIOS[name].draws > 200 else 12
    broken, refused, _ = SCENARIOS[name].simulate(draws, future_rows=20_000)
    assert guarantees.p_value(broken, draws) > 0.001
    assert refused <= draws / 4


def test_the_order_statistic_has_its_known_power_and_error():
    detected, broken = guarantees.power(guarantees.our_threshold, 1000)
    assert detected == pytest.approx(0.504, abs=0.01)
    assert guarantees.p_value(broken, 1000) > 0.001


def test_without_a_margin_the_simulation_does_see_broken_limits():
    unguarded = guarantees.Scenario(2, mr.NeymanPearson({0: 0.05}, confidence=None), logits("true") | {"folds": 0})
    assert guarantees.p_value(unguarded.simulate(30, future_rows=20_000)[0], 30) < 0.001


@pytest.mark.parametrize("rows", [59, 100, 1234])
def test_binomial_tails_agree_with_scipy(rows):
    allowed = allowed_errors(rows, 0.05, 0.05)
    assert binom.cdf(allowed, rows, 0.05) <= 0.05 < binom.cdf(allowed + 1, rows, 0.05)
    assert binom.cdf(allowed, rows, upper_bound(allowed, rows, 0.05)) == pytest.approx(0.05)


@pytest.mark.parametrize("criterion", [mr.NeymanPearson({0: 0.15}), mr.NeymanPearson({0: 0.15, 2: 0.2})])
def test_the_model_never_sees_the_rows_that_certify(criterion):
    X, y = draw(np.random.default_rng(0), 1 + len(criterion.max_error), 600)
    seen = set()

    def spy(training):
        seen.update(training.rows.numbers("x1").tolist())
        return mr.Gaussian()(training)

    task = read_task(criterion, {"x1": X["x1"], "x2": X["x2"]}, y, "auto", folds=5)
    policy = fit_task(replace(task, model=spy))
    unseen = np.array([value not in seen for value in X["x1"].tolist()])
    assert (policy.summary.measured_on, policy.summary.rows) == ("held-out", unseen.sum())
    errors = policy.decide(X)[unseen & (y == 0)] != 0
    assert policy.summary.class_error[0] == pytest.approx(errors.mean())
    assert upper_bound(errors.sum(), len(errors), 0.05) <= policy.summary.class_error_bound[0] + 1e-12 <= 0.15


def test_outside_scores_need_no_split_and_say_what_they_assume():
    X, y = draw(np.random.default_rng(0), 2, 59)
    policy = mr.fit(mr.NeymanPearson({0: 0.05}), X, y, **logits("true"))
    assert policy.summary.rows == 118
    assert not policy.decide(X)[y == 0].any()
    assert "new rows like those that certified it" in policy.summary.notes[0]
    assert "not trained on these rows" in policy.summary.notes[0]


def test_features_need_rows_to_learn_from_too():
    X, y = draw(np.random.default_rng(0), 2, 60)
    with pytest.raises(mr.InfeasibleError, match=r"there are 60, and 69 are needed \(59 to certify"):
        mr.fit(mr.NeymanPearson({0: 0.05}), X["x1"], y, model="gaussian")


def test_a_guarantee_is_refused_where_it_would_be_false():
    X, y = draw(np.random.default_rng(0), 2, 100)
    with pytest.raises(mr.InputError, match="unequal weights"):
        mr.fit(mr.NeymanPearson({0: 0.05}), X, y, sample_weight="amount", **logits("true"))
    with pytest.raises(mr.InputError, match="checked on labels"):
        mr.fit(mr.NeymanPearson({0: 0.05}), X, **logits("true"))
    by_class = mr.fit(mr.NeymanPearson({0: 0.05}), X, y, sample_weight=1 + y, **logits("true"))
    assert by_class.summary.confidence == 0.95


def test_flagging_everyone_comes_with_a_warning():
    y = np.arange(200) % 2
    with pytest.warns(mr.MinriskWarning, match="gives '1' to everyone"):
        policy = mr.fit(mr.NeymanPearson({1: 0.05}), np.zeros(200), y, model=mr.Scores(score={1: 0}))
    assert "everyone" in policy.summary.warnings[0]


@pytest.mark.parametrize("classes", [2, 3])
def test_limits_that_conflict_name_the_nearest_that_can_be_met(classes):
    X, y = draw(np.random.default_rng(0), classes, 1000)
    with pytest.raises(mr.InfeasibleError, match=r"nearest that can be met: [\d.]+% for P\(error \| class=0\) <= 2%"):
        mr.fit(mr.NeymanPearson({0: 0.02, 1: 0.02}), X, y, **logits("true"))


@pytest.mark.parametrize("option", [{"hard_capacity": True}, {"on_missing": "review"}])
def test_options_that_change_actions_give_no_row_the_limited_action(option):
    X, y = draw(np.random.default_rng(0), 2, 300)
    criterion = mr.NeymanPearson({1: {"pass": 0.1}}, loss=guarantees.REVIEW, capacity={"review": 0.1})
    policy = mr.fit(criterion, X, y, **logits("true"))
    with warnings.catch_warnings(action="ignore", category=mr.MinriskWarning):
        changed = policy.decide(X, **option)
    assert (policy.decide(X)[changed == "pass"] == "pass").all()


@pytest.mark.parametrize("confidence", [0.95, None])
def test_a_class_that_stands_apart_is_protected_at_no_cost(confidence):
    X, y = load_iris(return_X_y=True)
    for seed in range(6):
        policy = mr.fit(mr.NeymanPearson({0: 0.15}, confidence=confidence), X, y, model="gaussian-shared", seed=seed)
        assert np.mean(policy.decide(X) != y) < 0.06


def test_the_nearest_guaranteed_limits_can_be_met():
    X, y = draw(np.random.default_rng(0), 3, 400)
    with pytest.raises(mr.InfeasibleError) as conflict:
        mr.fit(mr.NeymanPearson({0: 0.05, 1: 0.05}), X, y, **logits("true"))
    nearest = dict(enumerate(float(part) / 100 for part in re.findall(r"([\d.]+)% for P", str(conflict.value))))
    assert mr.fit(mr.NeymanPearson(nearest), X, y, **logits("true")).summary.class_error[0] <= nearest[0] < 0.35


@pytest.mark.filterwarnings("ignore:A hard capacity")
def test_a_hard_capacity_with_room_to_spare_keeps_certified_thresholds():
    X, y = draw(np.random.default_rng(0), 2, 500)
    criterion = mr.NeymanPearson({1: {"pass": 0.05}}, loss=guarantees.REVIEW, capacity={"review": 0.9})
    policy = mr.fit(criterion, X, y, **logits("overconfident"))
    assert np.array_equal(policy.decide(X, hard_capacity=True), policy.decide(X))
