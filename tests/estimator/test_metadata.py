"""Weights and other arguments of `fit` reach those that need them."""

import numpy as np
import pytest
from sklearn import config_context
from sklearn.ensemble import VotingClassifier
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.feature_selection import RFECV
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, PredefinedSplit, cross_validate
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import minrisk as mr
from tests.estimator.examples import Memoriser, normals

NUMBERED, y = normals(240)
X, FOLD = NUMBERED[:, 1:], np.arange(240) % 3
WEIGHTS = np.random.default_rng(1).integers(4, size=240) * (1 + (X[:, 0] > 2))


def logistic():
    return LogisticRegression(tol=1e-10)


def assert_weights_count_rows(model, **given):
    classifier = mr.DecisionClassifier(mr.Minimax(), model, calibrate="affine")
    again = np.repeat(np.arange(len(y)), WEIGHTS)
    classifier.set_params(cv=PredefinedSplit(FOLD[again])).fit(X[again], y[again])
    proba, actions, risk = classifier.predict_proba(X), classifier.decide(X), classifier.policy_.summary.risk
    classifier.set_params(cv=PredefinedSplit(FOLD)).fit(X, y, sample_weight=WEIGHTS, **given)
    np.testing.assert_allclose(classifier.predict_proba(X), proba, atol=1e-6)
    assert classifier.decide(X).tolist() == actions.tolist()
    assert classifier.policy_.summary.risk == pytest.approx(risk)


@pytest.mark.parametrize(
    "model",
    [
        make_pipeline(StandardScaler(), "passthrough", logistic()),
        GridSearchCV(make_pipeline(StandardScaler(), make_pipeline(logistic())), {}, cv=2),
    ],
    ids=["pipeline", "search"],
)
def test_without_routing_weights_reach_every_step(model):
    assert_weights_count_rows(model)


@config_context(enable_metadata_routing=True)
def test_with_routing_each_step_gets_what_it_asked_for():
    scaler, last = StandardScaler().set_fit_request(sample_weight="counts"), logistic()
    last.set_fit_request(sample_weight=None)
    with pytest.raises(UnsetMetadataPassedError, match="LogisticRegression"):
        assert_weights_count_rows(make_pipeline(scaler, last), counts=WEIGHTS)
    assert_weights_count_rows(make_pipeline(scaler, last.set_fit_request(sample_weight=True)), counts=WEIGHTS)


@config_context(enable_metadata_routing=True)
@pytest.mark.parametrize("cv", [2, GroupKFold(2)], ids=repr)
def test_with_routing_groups_reach_the_folds_within_a_cross_validation(cv):
    Memoriser.log.clear()
    classifier, groups = mr.DecisionClassifier(mr.MinError(), Memoriser(), cv=cv), np.arange(240) % 20
    cross_validate(classifier, NUMBERED, y, cv=GroupKFold(2), params={"groups": groups})
    assert len(Memoriser.log) == 6
    assert all(set(groups[list(learnt)]).isdisjoint(groups[list(scored)]) for learnt, scored in Memoriser.log)


def test_other_arguments_go_to_the_model_cut_to_its_rows():
    classifier, weights = mr.DecisionClassifier(mr.MinError(), make_pipeline(logistic())), WEIGHTS.tolist()
    classifier.fit(X, y, logisticregression__sample_weight=weights)
    np.testing.assert_allclose(classifier.model_[-1].coef_, logistic().fit(X, y, weights).coef_)


def test_a_model_that_takes_no_weights_is_warned_of_and_moved_to_their_prior():
    classifier = mr.DecisionClassifier(mr.MinError(), KNeighborsClassifier(40), calibrate="none")
    with pytest.warns(mr.MinriskWarning, match="KNeighborsClassifier was fitted without the sample weights"):
        classifier.fit(X, y, sample_weight=1 + 3 * y)
    moved = classifier.model_.predict_proba(X) * [1, 4]
    np.testing.assert_allclose(classifier.predict_proba(X), moved / moved.sum(axis=1, keepdims=True))


@pytest.mark.parametrize(
    "model",
    [
        OneVsRestClassifier(logistic()),
        RFECV(logistic(), cv=2),
        make_pipeline(StandardScaler(), OneVsRestClassifier(logistic())),
        VotingClassifier([("near", KNeighborsClassifier())], voting="soft"),
    ],
    ids=["one-vs-rest", "rfecv", "pipeline", "voting"],
)
def test_a_wrapper_that_refuses_weights_is_warned_of_and_fitted_without(model):
    classifier = mr.DecisionClassifier(mr.MinError(), model, cv=2)
    with pytest.warns(mr.MinriskWarning, match="was fitted without the sample weights"):
        classifier.fit(np.hstack([X, X**2]), y, sample_weight=1 + 3 * y)
    assert classifier.policy_.summary.prior[1] == pytest.approx(np.average(y, weights=1 + 3 * y))
