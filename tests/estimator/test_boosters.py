"""XGBoost and CatBoost depart from scikit-learn's conventions. These stand-ins depart in the same ways."""

import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

import minrisk as mr
from tests.estimator.examples import normals

NUMBERED, CODES = normals(300)
X = NUMBERED[:, 1:]
LATE_CLASS = np.where((np.arange(300) > 150) & (X[:, 0] > 2), 1, 2 * CODES)


class LikeXGBoost(ClassifierMixin, BaseEstimator):
    """Takes only the classes 0, 1, 2 and so on, and gives a column for each of `num_class`."""

    def __init__(self, num_class=None):
        self.num_class = num_class

    def fit(self, X, y):
        given = np.unique(y)
        if given.tolist() != list(range(len(given))):
            raise ValueError(f"Invalid classes inferred from unique values of `y`. Got {given}")
        self.inner_, self.classes_ = GaussianNB().fit(X, y), np.arange(self.num_class or len(given))
        return self

    def predict_proba(self, X):
        return np.pad(self.inner_.predict_proba(X), [(0, 0), (0, len(self.classes_) - len(self.inner_.classes_))])


class LikeCatBoost(GaussianNB):
    """Copies its list, so that `clone` refuses it."""

    def __init__(self, cat_features=(), warm_start=False):
        super().__init__()
        self.cat_features, self.warm_start = list(cat_features), warm_start


def assert_decides_as_naive_bayes(model, y, cv=5):
    found, expected = (mr.DecisionClassifier(mr.MinError(), one, cv=cv).fit(X, y) for one in (model, GaussianNB()))
    assert found.decide(X).tolist() == expected.decide(X).tolist()
    assert found.classes_.dtype == expected.classes_.dtype
    np.testing.assert_allclose(found.predict_proba(X), expected.predict_proba(X))
    assert found.policy_.summary.risk == pytest.approx(expected.policy_.summary.risk)


@pytest.mark.parametrize("y", [CODES == 1, np.array(["good", "bad"])[CODES], CODES + 1], ids=["truth", "names", "1, 2"])
@pytest.mark.parametrize(
    "model",
    [LikeXGBoost(), make_pipeline(LikeXGBoost()), GridSearchCV(LikeXGBoost(), {}, cv=2, scoring="neg_log_loss")],
    ids=["alone", "pipeline", "search"],
)
def test_a_model_that_takes_only_codes_takes_any_classes(model, y):
    assert_decides_as_naive_bayes(model, y)


def test_a_class_may_be_absent_from_a_fold_unless_the_model_insists_on_it():
    assert_decides_as_naive_bayes(LikeXGBoost(), LATE_CLASS, TimeSeriesSplit(3))
    with pytest.raises(mr.InputError, match=r"trains on no row of class '1'.*stratified splitter"):
        assert_decides_as_naive_bayes(LikeXGBoost(num_class=3), LATE_CLASS, TimeSeriesSplit(3))


def test_a_fitted_model_that_calls_true_1_is_frozen_and_scored():
    y = CODES == 1
    model, plain = LikeXGBoost().fit(X, y), GaussianNB().fit(X, y)
    frozen = mr.DecisionClassifier(mr.MinError(), FrozenEstimator(model), calibrate="none").fit(X, y)
    assert frozen.decide(X).dtype == bool
    assert frozen.decide(X).tolist() == plain.predict(X).tolist()
    assert mr.risk_scorer(mr.MinError())(model, X, y) == pytest.approx(plain.score(X, y) - 1)


def test_a_frozen_models_codes_are_not_guessed_from_names():
    frozen = mr.DecisionClassifier(mr.MinError(), FrozenEstimator(LikeXGBoost().fit(X, CODES)))
    with pytest.raises(mr.InputError, match="the codes that the model was trained on"):
        frozen.fit(X, np.array(["good", "bad"])[CODES])


def test_a_model_that_cannot_be_cloned_is_copied_unless_it_would_remember():
    model = LikeCatBoost(["kind"])
    assert_decides_as_naive_bayes(model, CODES)
    assert not hasattr(model, "classes_")
    with pytest.raises(mr.InputError, match="Give warm_start=False"):
        assert_decides_as_naive_bayes(LikeCatBoost(["kind"], warm_start=True), CODES)
