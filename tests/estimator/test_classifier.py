import pickle

import numpy as np
import polars as pl
import pytest
from joblib import parallel_config
from scipy import sparse
from scipy.special import expit
from sklearn.datasets import load_iris
from sklearn.ensemble import VotingClassifier
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.metrics import pairwise_distances
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

import minrisk as mr
from tests.estimator.examples import FIXED, PER_ROW, loan_model, loans, normals, per_row_risks


@pytest.mark.parametrize("table", [lambda X: X, lambda X: pl.DataFrame(X.to_dict("list"))], ids=["pandas", "polars"])
def test_it_takes_the_bayes_action_on_the_models_probabilities(table):
    (X, y), (new, _) = loans(), loans(seed=1)
    classifier = mr.DecisionClassifier(mr.MinRisk(PER_ROW), loan_model(), calibrate="none").fit(table(X), y)
    proba = loan_model().fit(X, y).predict_proba(new)
    risks = per_row_risks(new["amount"], proba[:, 0])
    assert classifier.classes_.tolist() == ["bad", "good"]
    assert classifier.feature_names_in_.tolist() == list(X.columns)
    np.testing.assert_allclose(classifier.predict_proba(table(new)), proba)
    np.testing.assert_allclose(classifier.risks(table(new)), risks)
    assert classifier.decide(table(new)).tolist() == classifier.actions_[risks.argmin(axis=1)].tolist()
    assert set(classifier.decide(table(new))) == {"approve", "review", "decline"}


def test_predict_gives_the_class_that_the_best_action_besides_review_stands_for():
    X, y = loans()
    classifier = mr.DecisionClassifier(mr.MinRisk(PER_ROW), loan_model()).fit(X, y)
    p_bad = classifier.predict_proba(X)[:, 0]
    assert ((classifier.decide(X) == "review") & (p_bad > 0.25) & (p_bad < 0.5)).any()
    assert classifier.predict(X).tolist() == np.where(p_bad > 0.25, "bad", "good").tolist()


def test_predict_keeps_the_labels_type_where_decide_rejects():
    X, y = load_iris(return_X_y=True)
    classifier = mr.DecisionClassifier(mr.MinError(reject=0.1), GaussianNB()).fit(X, y)
    assert set(classifier.decide(X)) == {0, 1, 2, "reject"}
    np.testing.assert_array_equal(classifier.predict(X), classifier.predict_proba(X).argmax(axis=1), strict=True)


def test_predict_takes_the_most_probable_of_the_classes_that_share_an_action():
    X, y = load_iris(return_X_y=True)
    loss = mr.Loss({"keep": {2: 0, 0: 0, 1: 1}, "pull": {2: 9, 0: 9, 1: 0}})
    classifier = mr.DecisionClassifier(mr.MinRisk(loss), GaussianNB()).fit(X, y)
    proba = classifier.predict_proba(X)
    expected = np.where(proba[:, 1] > 0.9, 1, np.where(proba[:, 0] > proba[:, 2], 0, 2))
    assert classifier.predict(X).tolist() == expected.tolist()


@pytest.mark.parametrize("names", [(2, 10), (False, True), (0.0, 1.0)], ids=repr)
def test_labels_match_a_loss_files_text_and_keep_their_type(names):
    X, codes = normals(200)
    X, y, (low, high) = X[:, 1:], np.array(names)[codes], (str(name).removesuffix(".0") for name in names)
    loss = mr.Loss({high: {high: 0, low: 1}, low: {high: 4, low: 0}})
    classifier = mr.DecisionClassifier(mr.MinRisk(loss), GaussianNB(), calibrate="none").fit(X, y)
    flagged = GaussianNB().fit(X, y).predict_proba(X)[:, 1] > 0.2
    np.testing.assert_array_equal(classifier.predict(X), np.where(flagged, names[1], names[0]), strict=True)
    np.testing.assert_array_equal(classifier.decide(X), classifier.predict(X), strict=True)
    assert mr.risk_scorer(loss)(classifier, X, y) == pytest.approx(-np.where(codes, 4 * ~flagged, flagged).mean())


def test_a_prior_moves_the_models_probabilities_by_bayes_theorem():
    X, y = loans()
    classifier = mr.DecisionClassifier(mr.MinRisk(FIXED), loan_model(), calibrate="none", prior={"bad": 0.1}).fit(X, y)
    moved = classifier.model_.predict_proba(X) * [0.1, 0.9] / [(y == "bad").mean(), (y == "good").mean()]
    np.testing.assert_allclose(classifier.predict_proba(X), moved / moved.sum(axis=1, keepdims=True))


def test_a_trained_prior_undoes_balanced_class_weights():
    X, y = loans(3000)
    balanced = loan_model(LogisticRegression(class_weight="balanced"))
    classifier = mr.DecisionClassifier(mr.MinRisk(FIXED), balanced, calibrate="none", trained_prior={"bad": 0.5})
    plain = loan_model().fit(X, y).predict_proba(X)
    assert np.abs(classifier.fit(X, y).predict_proba(X) - plain).max() < 0.02
    assert np.abs(classifier.model_.predict_proba(X) - plain).max() > 0.15


@pytest.mark.parametrize("model", [RidgeClassifier(), SVC(kernel="linear")], ids=repr)
def test_a_decision_function_is_calibrated_into_the_maximum_likelihood_posterior(model):
    X, y = normals(1500)
    classifier = mr.DecisionClassifier(mr.MinError(), model).fit(X[:, 1:], y)
    # Rows so heavy that the penalty does not count.
    likeliest = LogisticRegression().fit(X[:, 1:], y, np.full(len(y), 1e9)).predict_proba(X[:, 1:])
    np.testing.assert_allclose(classifier.predict_proba(X[:, 1:]), likeliest, atol=0.02)


def test_an_overconfident_model_is_calibrated():
    X, y = normals(1500)
    copies = np.repeat(X[:, 1:], 8, axis=1)
    classifier = mr.DecisionClassifier(mr.MinError(), GaussianNB()).fit(copies, y)
    truth = expit(2 * X[:, 1] - 2)
    assert np.abs(classifier.model_.predict_proba(copies)[:, 1] - truth).max() > 0.3
    assert np.abs(classifier.predict_proba(copies)[:, 1] - truth).max() < 0.05


def test_the_model_gets_text_and_sparse_matrices_as_they_are():
    texts, y = ["win cash now", "cash prize", "lunch at noon", "notes from lunch"] * 10, ["spam"] * 2 + ["mail"] * 2
    whole = mr.DecisionClassifier(mr.MinError(), make_pipeline(CountVectorizer(), MultinomialNB())).fit(texts, y * 10)
    assert whole.decide(["a prize", "noon lunch"]).tolist() == ["spam", "mail"]
    counts = sparse.coo_array(CountVectorizer().fit_transform(texts))
    last = mr.DecisionClassifier(mr.MinError(), MultinomialNB()).fit(counts, y * 10)
    np.testing.assert_allclose(last.predict_proba(counts), whole.predict_proba(texts))


@pytest.mark.parametrize("criterion", [mr.MinError(), mr.NeymanPearson({1: 0.2})], ids=["all rows", "some held out"])
def test_precomputed_distances_give_what_the_features_do(criterion):
    (X, y), (new, _) = normals(300), normals(50, seed=1)
    X, new = X[:, 1:], new[:, 1:]
    direct = mr.DecisionClassifier(criterion, KNeighborsClassifier(25)).fit(X, y)
    given = mr.DecisionClassifier(criterion, KNeighborsClassifier(25, metric="precomputed")).fit(abs(X - X.T), y)
    assert given.policy_.summary.risk == direct.policy_.summary.risk
    assert given.decide(pairwise_distances(new, X)).tolist() == direct.decide(new).tolist()


@pytest.mark.parametrize(
    "criterion",
    [mr.MinRisk(PER_ROW, capacity={"review": 0.1}), mr.Minimax(FIXED), mr.NeymanPearson({"bad": 0.1}, loss=FIXED)],
    ids=lambda criterion: criterion.name,
)
def test_a_frozen_model_is_like_its_scores_given_to_fit(criterion):
    model, (X, y), (new, _) = loan_model().fit(*loans(seed=2)), loans(), loans(seed=1)

    def scored(X):
        return {"p": model.predict_proba(X)[:, 0], "amount": X["amount"]}

    coefficients = model[-1].coef_.copy()
    classifier = mr.DecisionClassifier(criterion, FrozenEstimator(model)).fit(X, y)
    policy = mr.fit(criterion, scored(X), y, model=mr.Scores(proba={"bad": "p"}))
    assert classifier.decide(new).tolist() == policy.decide(scored(new)).tolist()
    assert classifier.policy_.summary.risk == pytest.approx(policy.summary.risk)
    assert "not trained on these rows" in " ".join(classifier.policy_.summary.notes)
    np.testing.assert_array_equal(classifier.model_[-1].coef_, coefficients)


def test_a_frozen_model_needs_no_labels_for_the_bayes_rule():
    X, y = loans()
    model = loan_model().fit(X, y)
    classifier = mr.DecisionClassifier(mr.MinRisk(FIXED), FrozenEstimator(model)).fit(X)
    assert (classifier.decide(X) == "decline").tolist() == (model.predict_proba(X)[:, 0] > 1 / 6).tolist()
    assert classifier.policy_.summary.measured_on == "model"


@pytest.mark.filterwarnings("ignore:.*(far from the values|capacity)")
def test_decide_has_the_policys_options():
    X, y = loans()
    classifier = mr.DecisionClassifier(mr.MinRisk(PER_ROW, capacity={"review": 0.1}), loan_model()).fit(X, y)
    costly = X.assign(amount=500.0)
    assert (classifier.decide(costly) == "review").sum() > 40
    assert (classifier.decide(costly, hard_capacity=True) == "review").sum() == 40
    gappy = X.assign(amount=[np.nan, *X["amount"][1:]])
    assert classifier.decide(gappy, on_missing="review").tolist() == ["review", *classifier.decide(X)[1:]]


def test_a_random_rule_draws_by_a_column_of_X():
    X, y = loans()
    X = X.assign(debt=np.sign(X["debt"]), region="north", key=[f"k{i}" for i in range(len(X))])
    classifier = mr.DecisionClassifier(mr.Minimax(FIXED, randomize=True), loan_model()).fit(X, y)
    assert classifier.decide(X[::-1], id="key")[::-1].tolist() == classifier.decide(X, id="key").tolist()
    assert classifier.decide(X[::-1])[::-1].tolist() != classifier.decide(X).tolist()


def test_parallel_fitting_and_pickling_change_nothing():
    X, y = loans()
    alone = mr.DecisionClassifier(mr.Minimax(PER_ROW), loan_model()).fit(X, y)
    with parallel_config(backend="threading"):
        shared = mr.DecisionClassifier(mr.Minimax(PER_ROW), loan_model(), n_jobs=2).fit(X, y)
    assert shared.policy_.summary.risk == alone.policy_.summary.risk
    assert pickle.loads(pickle.dumps(shared)).decide(X).tolist() == alone.decide(X).tolist()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model": "gaussian"}, "For minrisk's own models, use mr.fit"),
        ({"model": LogisticRegression}, "must be a scikit-learn classifier"),
        ({"model": LinearRegression()}, "must be a scikit-learn classifier"),
        ({"model": VotingClassifier([("a", GaussianNB())])}, "neither predict_proba nor decision_function"),
        ({"model": make_pipeline(SVC(decision_function_shape="ovo"))}, "decision_function_shape='ovr'"),
        ({"model": RidgeClassifier(), "calibrate": "none"}, "no probability until it is calibrated"),
        ({"model": FrozenEstimator(GaussianNB().fit(np.eye(3)[:, :2], [0, 1, 2]))}, "Give rows of every class"),
        ({"criterion": FIXED}, "must be a criterion"),
        ({"criterion": mr.MinRisk(FIXED)}, "Unknown class '0'"),
        ({"criterion": mr.MinRisk({0: {0: 0, 1: "amount"}, 1: {0: 1, 1: 0}})}, "Unknown column 'amount'"),
        ({"criterion": mr.MinRisk({0: {0: 0, 1: "p_1"}, 1: {0: 1, 1: 0}})}, "names the model's output too"),
        ({"calibrate": "sigmoid"}, "Unknown calibration 'sigmoid'"),
    ],
)
def test_a_bad_parameter_is_named(changes, message):
    with pytest.raises(mr.InputError, match=message):
        mr.DecisionClassifier(**{"criterion": mr.MinError(), "model": GaussianNB()} | changes).fit(*normals(40))


def test_bad_arguments_of_fit_are_named():
    X, y = loans()
    classifier = mr.DecisionClassifier(mr.MinRisk(PER_ROW), loan_model())
    with pytest.raises(NotFittedError):
        classifier.decide(X)
    with pytest.raises(mr.InputError, match="Give that column's values"):
        classifier.fit(X.assign(status=y), "status")
    with pytest.raises(mr.InputError, match=r"row 1 .* is missing, and every row needs its class"):
        classifier.fit(X, [None, *y[1:]])
    with pytest.raises(mr.InputError, match="spell each class one way"):
        classifier.fit(X, ["Good", *y[1:]])
    with pytest.raises(mr.InputError, match=r"row 3 .* 'amount' is missing"):
        classifier.fit(X.assign(amount=X["amount"].mask(np.arange(len(X)) == 2)), y)
    with pytest.raises(mr.InputError, match="sparse matrix"):
        classifier.fit(sparse.eye_array(len(y)), y)
