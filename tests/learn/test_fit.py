from itertools import product

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import minrisk as mr

LOANS = {"approve": {"good": 0, "bad": 5}, "decline": {"good": 1, "bad": 0}}
P_BAD = mr.Scores(proba={"bad": "p"})


def calibrated(rows=2000, seed=0):
    random = np.random.default_rng(seed)
    p = random.beta(1, 3, rows)
    return {"p": p, "amount": random.lognormal(size=rows)}, np.where(random.random(rows) < p, "bad", "good")


def blobs(rows=300, classes=3, seed=0):
    random = np.random.default_rng(seed)
    y = np.arange(rows) % classes
    return random.normal(size=(rows, 3)) + 1.5 * np.eye(classes, 3)[y], y


def random_problem(seed):
    random = np.random.default_rng(seed)
    classes, actions = random.integers(2, 5, 2)
    return random.dirichlet(np.ones(classes), 5), random.uniform(-3, 9, (actions, classes))


def policy_for(proba, matrix, classes=None):
    classes = range(matrix.shape[1]) if classes is None else classes
    loss = mr.Loss.from_matrix(matrix, rows="actions", classes=classes, actions=[f"a{i}" for i in range(len(matrix))])
    return mr.fit(mr.MinRisk(loss), proba, model=mr.Scores(proba={j: j for j in classes}))


def test_the_cell_example():
    loss = mr.Loss({"discharge": {"normal": 0, "abnormal": 6}, "treat": {"normal": 1, "abnormal": 0}})
    cell = {"normal": np.log([0.2]), "abnormal": np.log([0.4])}
    options = {"model": mr.Scores(loglik={name: name for name in cell}), "prior": {"normal": 0.9}}
    policy = mr.fit(mr.MinRisk(loss), cell, **options)
    assert policy.posterior(cell)[0] == pytest.approx([0.818182, 0.181818], abs=1e-6)
    assert policy.risks(cell)[0] == pytest.approx([1.090909, 0.818182], abs=1e-6)
    assert policy.summary.likelihood_ratio_threshold == pytest.approx(2 / 3)
    assert (policy.decide(cell)[0], mr.fit(mr.MinError(), cell, **options).decide(cell)[0]) == ("treat", "normal")


@pytest.mark.filterwarnings("ignore:The actions? .* can never be best")
@pytest.mark.parametrize("seed", range(20))
class TestProperties:
    def test_no_rule_beats_the_bayes_rule(self, seed):
        proba, matrix = random_problem(seed)
        risks = proba @ matrix.T
        best = min(risks[range(5), rule].mean() for rule in product(range(len(matrix)), repeat=5))
        policy = policy_for(proba, matrix)
        assert policy.summary.risk == pytest.approx(best) == risks[range(5), policy.action_index(proba)].mean()

    def test_zero_one_loss_is_minimum_error(self, seed):
        proba, _ = random_problem(seed)
        classes = range(proba.shape[1])
        by_error = mr.fit(mr.MinError(), proba, model=mr.Scores(proba={j: j for j in classes}))
        by_risk = policy_for(proba, 1 - np.eye(len(classes)))
        assert list(by_error.decide(proba)) == list(by_risk.action_index(proba)) == list(proba.argmax(axis=1))

    def test_order_scale_and_a_constant_per_class_change_no_decision(self, seed):
        proba, matrix = random_problem(seed)
        expected, random = list(policy_for(proba, matrix).decide(proba)), np.random.default_rng(seed)
        order = random.permutation(matrix.shape[1])
        assert list(policy_for(proba, matrix[:, order], order.tolist()).decide(proba)) == expected
        for changed in (matrix * 1e-9, matrix * 1e9, matrix + random.normal(0, 1e3, matrix.shape[1])):
            assert list(policy_for(proba, changed).decide(proba)) == expected


def test_the_rule_is_put_in_words():
    X, y = calibrated()
    summary = mr.fit(mr.MinRisk(LOANS), X, y, model=P_BAD).summary
    assert summary.rule == ("decline when P(bad) > 0.167", "approve otherwise")
    assert summary.measured_on == "cross-validation"
    losses = np.where(X["p"] > 1 / 6, y == "good", 5 * (y == "bad"))
    assert summary.risk == pytest.approx(losses.mean())
    assert summary.baseline_risk == pytest.approx(np.mean(y == "good"))
    assert summary.most_probable_risk == pytest.approx(np.where(X["p"] > 0.5, y == "good", 5 * (y == "bad")).mean())


def test_the_review_band_is_not_symmetric():
    loss = {"pass": {0: 0, 1: 10}, "flag": {0: 2, 1: 0}, "review": {0: 0.5, 1: 0.5}}
    p = np.array([0.0499, 0.0501, 0.7499, 0.7501])
    policy = mr.fit(mr.MinRisk(loss), p, model=mr.Scores(proba={1: 0}))
    assert list(policy.decide(p)) == ["pass", "review", "review", "flag"]


def test_probability_columns_are_matched_by_name():
    X = pd.DataFrame({"p_sick": [0.9, 0.2], "p_ok": [0.1, 0.8]})
    assert list(mr.fit(mr.MinError(), X, model=mr.Scores(proba="p_{class}")).decide(X)) == ["sick", "ok"]


def test_labels_keep_their_type_and_reject_collides_with_none():
    p = np.array([0.01, 0.5, 0.99])
    policy = mr.fit(mr.MinError(reject=0.1), p, [-1, 1, 1], model=mr.Scores(proba={1: 0}), calibrate="none")
    assert [(action, type(action)) for action in policy.decide(p)] == [(-1, int), ("reject", str), (1, int)]
    from_text = mr.fit(mr.MinRisk(mr.Loss.zero_one(["-1", "1"])), p, [-1, 1, 1], model=mr.Scores(proba={"1": 0}))
    assert from_text.classes == from_text.actions == (-1, 1)


def test_a_two_class_rule_is_exact_at_extreme_log_odds():
    odds = np.array([-1000, -691, -690, 1000])
    policy = mr.fit(mr.MinRisk({"a": {0: 0, 1: 1e150}, "b": {0: 1e-150, 1: 0}}), odds, model=mr.Scores(logit={1: 0}))
    assert list(policy.decide(odds)) == ["a", "a", "b", "b"]


@pytest.mark.parametrize("values", [[-0.1, -2.3], [np.nan, 0.5], [np.inf, 0], [0.3, 0.4], [1.2, -0.2]])
def test_what_is_no_probability_is_an_error_naming_the_row(values):
    with pytest.raises(mr.InputError, match="row 2"):
        mr.fit(mr.MinError(), [[0.5, 0.5], values], model=mr.Scores(proba={"a": 0, "b": 1}))


def test_a_score_of_any_scale_gets_thresholds_on_itself():
    score, y = np.array([1e3, 2e3, 3e3, 4e3, 9e5]), [0, 0, 1, 1, 1]
    policy = mr.fit(mr.MinError(), {"s": score}, y, model=mr.Scores(score={1: "s"}), calibrate="none", folds=0)
    assert (policy.summary.risk, policy.summary.rule[0]) == (0, "1 when s > 2500")
    assert 0 < policy.posterior({"s": score}).min() < 0.5
    mirrored = mr.fit(mr.MinError(), {"s": -score}, y, model=mr.Scores(score={0: "s"}), folds=0)
    assert list(mirrored.decide({"s": -score})) == y


def test_a_prior_moves_the_posteriors_and_reweights_the_figures():
    X, y = calibrated()
    policy = mr.fit(mr.MinRisk(LOANS), X, y, model=P_BAD, prior={"bad": 0.05}, calibrate="none")
    share, chosen = np.mean(y == "bad"), policy.decide(X)
    odds = X["p"] / (1 - X["p"]) * (0.05 / 0.95) / (share / (1 - share))
    assert policy.posterior(X)[:, 1] == pytest.approx(odds / (1 + odds))
    risk = 0.95 * np.mean(chosen[y == "good"] == "decline") + 0.05 * 5 * np.mean(chosen[y == "bad"] == "approve")
    assert policy.summary.risk == pytest.approx(risk)


def test_scores_trained_at_half_prevalence_are_used_at_one_percent():
    model = mr.Scores(proba={"bad": "p"}, trained_prior={"bad": 0.5})
    policy = mr.fit(mr.MinRisk(LOANS), {"p": [0.8]}, model=model, prior={"bad": 0.01})
    assert policy.posterior({"p": [0.8]})[0, 1] == pytest.approx(0.038835, abs=1e-6)


@pytest.mark.parametrize("own_share", [0.5, 0.1])
def test_unlabelled_rows_are_reweighted_to_the_prior_whatever_their_own_shares(own_share):
    random = np.random.default_rng(0)
    logit = 2 * random.normal(2.0 * (random.random(100_000) < own_share)) - 2
    model = mr.Scores(logit={1: 0}, trained_prior={0: 0.5, 1: 0.5})
    summary = mr.fit(mr.MinError(), logit, model=model, prior={1: 0.1}).summary
    assert summary.risk == pytest.approx(0.070061, abs=1e-3)


def test_losses_by_row_decide_each_row_by_its_own_amount():
    X, y = calibrated()
    loss = {"approve": {"good": 0, "bad": "0.6 * amount"}, "decline": {"good": "min(0.1 * amount, 0.2)", "bad": 0}}
    policy = mr.fit(mr.MinRisk(loss), X, y, model=P_BAD, calibrate="none")
    declined = 0.6 * X["amount"] * X["p"] > np.minimum(0.1 * X["amount"], 0.2) * (1 - X["p"])
    assert np.array_equal(policy.decide(X) == "decline", declined)


@pytest.mark.parametrize("criterion", [mr.MinError(), mr.Minimax(), mr.NeymanPearson({0: 0.3}, confidence=None)])
def test_cross_validated_figures_are_not_flattered(criterion):
    random = np.random.default_rng(0)
    X, y = random.normal(size=(200, 20)), np.arange(200) % 2
    with pytest.warns(mr.MinriskWarning, match="promise"):
        summary = mr.fit(criterion, X, y, model="gaussian", calibrate="none").summary
    assert summary.error > 0.42
    assert mr.fit(criterion, X, y, model="gaussian-shared", calibrate="none", folds=0).summary.error < 0.42


def test_rows_sorted_by_class_are_shuffled_into_the_folds():
    X, y = blobs()
    order = np.argsort(y)
    assert mr.fit(mr.MinError(), X[order], y[order], model="gaussian", folds=3).summary.error < 0.35


def test_weight_zero_drops_a_row_and_weight_two_repeats_it():
    (X, y), weights = blobs(), np.arange(300) // 7 % 3
    options = {"model": "gaussian", "calibrate": "none", "folds": 0}
    weighted = mr.fit(mr.MinError(), X, y, sample_weight=weights, **options)
    repeated = mr.fit(mr.MinError(), X.repeat(weights, axis=0), y.repeat(weights), groups=False, **options)
    assert weighted.posterior(X) == pytest.approx(repeated.posterior(X))
    assert weighted.summary.risk == pytest.approx(repeated.summary.risk)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table, dict])
def test_every_kind_of_table_gives_the_same_policy_and_is_left_unchanged(frame):
    X, y = blobs()
    X.flags.writeable = y.flags.writeable = False
    table = frame({"a": X[:, 0], "class": y, "b": X[:, 1], "c": X[:, 2]})
    policy = mr.fit(mr.MinError(), table, "class", model="gaussian")
    expected = mr.fit(mr.MinError(), X, y, model="gaussian").posterior(X)
    assert policy.posterior(table) == pytest.approx(expected)
    assert policy.posterior(X) == pytest.approx(expected)


def test_a_target_given_as_a_column_of_the_table_is_no_feature():
    X, y = blobs()
    table = pd.DataFrame({"a": X[:, 0], "class": y})
    assert mr.fit(mr.MinError(), table, table["class"], model="gaussian").columns == ("a",)


def test_an_array_keeps_its_width_when_columns_are_ignored():
    X, y = blobs()
    policy = mr.fit(mr.MinError(), X, y, model="gaussian", ignore=[1])
    assert np.array_equal(policy.decide(X), mr.fit(mr.MinError(), X[:, ::2], y, model="gaussian").decide(X[:, ::2]))


def test_novel_rows_take_their_action_at_the_stated_rate():
    X, y = blobs(3000)
    policy = mr.fit(mr.MinError(reject=0.9), X, y, model="gaussian", novel={"reject": 0.05})
    assert policy.decide([[30, -30, 0]])[0] == "reject"
    assert np.mean(policy.decide(blobs(30_000, seed=1)[0]) == "reject") == pytest.approx(0.05, abs=0.012)
    assert policy.summary.action_share["reject"] == pytest.approx(0.05, abs=0.005)


@pytest.mark.parametrize(
    ("rows", "idle"),
    [
        ([[0, 1], [1, 0], [0.5, 0.5]], True),
        ([[0, 1], [1, 0], [0.49, 0.49]], False),
        ([[0, 1, 1], [1, 0, 1], [1, 1, 0], [0.67, 0.67, 0.67]], True),
        ([[0, 1, 1], [1, 0, 1], [1, 1, 0], [0.66, 0.66, 0.66]], False),
        ([[0, "x1"], [1, 0], [1, "x1"]], True),
    ],
)
def test_an_action_that_can_never_be_best_is_warned_of(rows, idle, recwarn):
    proba = np.full((1, len(rows[0])), 1 / len(rows[0]))
    policy_for(proba, np.array(rows, dtype=object))
    assert [str(w.message).split(":")[0].removesuffix(" on these rows") for w in recwarn] == [
        f"The action 'a{len(rows) - 1}' can never be best"
    ] * idle


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y": ["good", "bad", "ugly", "bad"]}, "Unknown class 'ugly' in row 3"),
        ({"y": ["good"] * 4}, "only one class"),
        ({"y": ["good", None, "bad", "bad"]}, "row 2.*missing"),
        ({"y": "outcome"}, "Unknown column 'outcome'"),
        ({"y": None, "model": "gaussian"}, "needs labels"),
        ({"y": None, "prior": {"bad": 0.1}}, "trained_prior="),
        ({"y": None, "calibrate": "affine"}, "needs labels"),
        ({"y": None, "model": mr.Scores(loglik={"bad": "p"})}, "need priors"),
        ({"model": "gausian"}, "Did you mean 'gaussian'"),
        ({"model": object()}, "DecisionClassifier"),
        ({"prior": {"bad": 0.5, "good": 0.6}}, "sum to 1.1"),
        ({"folds": 1}, "folds is 1"),
        ({"seed": -1}, "seed"),
        ({"sample_weight": [1, -1, 1, 1]}, "row 2.*not a weight"),
        ({"novel": {"decline": 0.01}}, "class densities"),
        ({"novel": {"reject": 0.01}}, "loss.with_reject"),
        ({"X": {"p": []}, "y": []}, "no rows"),
        ({"criterion": LOANS}, "must be a criterion"),
    ],
)
def test_bad_input_is_named(arguments, message):
    good = {"criterion": mr.MinRisk(LOANS), "X": {"p": [0.1, 0.2, 0.6, 0.7]}, "y": ["good", "bad"] * 2, "model": P_BAD}
    with pytest.raises(mr.InputError, match=message):
        mr.fit(**good | arguments)


@pytest.mark.filterwarnings("ignore:The probabilities promise")
def test_a_column_given_under_the_wrong_class_is_warned_of():
    with pytest.warns(mr.MinriskWarning, match="run backwards"):
        mr.fit(mr.MinRisk(LOANS), *calibrated(300), model=mr.Scores(proba={"good": "p"}))


def test_a_sensitivity_given_as_an_error_limit_is_warned_of():
    with pytest.warns(mr.MinriskWarning, match="limit the error to 0.05"):
        mr.fit(mr.NeymanPearson({"bad": 0.95}), *calibrated(), model=P_BAD)


def test_a_limit_on_unlabelled_rows_holds_when_their_shares_are_not_the_trained_prior():
    random = np.random.default_rng(0)
    y = (random.random(100_000) < 0.05).astype(int)
    logit, model = 2 * random.normal(2 * y) - 2, mr.Scores(logit={1: 0}, trained_prior={0: 0.5})
    policy = mr.fit(mr.NeymanPearson({0: 0.05}, confidence=None), logit, model=model)
    assert policy.decide(logit)[y == 0].mean() == pytest.approx(0.05, abs=0.004)
    assert policy.summary.prior[1] == pytest.approx(0.5)
