import pickle

import numpy as np
import pytest
from sklearn import config_context
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import GridSearchCV, KFold, TunedThresholdClassifierCV, cross_val_predict, cross_val_score
from sklearn.naive_bayes import GaussianNB

import minrisk as mr
from tests.estimator.examples import FIXED, PER_ROW, loan_model, loans, per_row_risks

X, y = loans()
FOLDS = [test for _, test in KFold(4).split(X)]


def incurred(p_bad):
    chosen = per_row_risks(X["amount"], p_bad).argmin(axis=1)
    return per_row_risks(X["amount"], y == "bad")[np.arange(len(y)), chosen]


@pytest.mark.parametrize("given", [PER_ROW, PER_ROW.to_dict(), mr.MinRisk(PER_ROW)], ids=["loss", "dict", "criterion"])
def test_it_gives_minus_the_loss_of_the_bayes_rule_with_each_rows_own_losses(given):
    losses = incurred(cross_val_predict(loan_model(), X, y, cv=KFold(4), method="predict_proba")[:, 0])
    scorer = pickle.loads(pickle.dumps(mr.risk_scorer(given)))
    scores = cross_val_score(loan_model(), X, y, cv=KFold(4), scoring=scorer)
    np.testing.assert_allclose(scores, [-losses[fold].mean() for fold in FOLDS])


def test_a_search_over_a_decision_classifier_scores_what_it_decides():
    classifier, grid = mr.DecisionClassifier(mr.MinRisk(PER_ROW), loan_model()), {"calibrate": ["affine"]}
    search = GridSearchCV(classifier, grid, scoring=mr.risk_scorer(PER_ROW), cv=KFold(2)).fit(X, y)
    first = classifier.set_params(calibrate="affine").fit(X[200:], y[200:])
    evaluated = mr.evaluate(first.policy_, first.policy_input(X[:200]), y[:200])
    assert search.cv_results_["split0_test_score"][0] == pytest.approx(-evaluated.risk)


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("several", [False, True])
def test_a_search_hands_it_the_weights(routing, several):
    weights, debt, scorer = np.arange(len(y)) % 5, X[["debt", "amount"]], mr.risk_scorer(PER_ROW)
    with config_context(enable_metadata_routing=routing):
        model = GaussianNB().set_fit_request(sample_weight=True) if routing else GaussianNB()
        search = GridSearchCV(model, {}, scoring={"score": scorer} if several else scorer, cv=KFold(4), refit=False)
        search.fit(debt, y, sample_weight=weights)
    given = {"sample_weight": weights}
    proba = cross_val_predict(GaussianNB(), debt, y, cv=KFold(4), method="predict_proba", params=given)
    expected = [np.average(incurred(proba[:, 0])[fold], weights=weights[fold]) for fold in FOLDS]
    assert search.cv_results_["mean_test_score"][0] == pytest.approx(-np.mean(expected))


def test_a_fold_may_lack_a_class_or_hold_one_that_the_model_never_saw():
    X, y = load_iris(return_X_y=True)
    model, scorer = GaussianNB().fit(X[:100], y[:100]), mr.risk_scorer(mr.MinError())
    assert scorer(model, X[:50], y[:50]) == 0
    assert scorer(model, X, y) == pytest.approx(-1 / 3)


def test_other_criteria_score_the_best_threshold_on_the_rows():
    model = loan_model().fit(*loans(seed=1))
    p_bad, bad = model.predict_proba(X)[:, 0], (y == "bad").to_numpy()
    declined = p_bad >= np.append(p_bad, 2)[:, None]
    miss, alarm = 1 - declined[:, bad].mean(axis=1), declined[:, ~bad].mean(axis=1)
    assert mr.risk_scorer(mr.Minimax(FIXED))(model, X, y) == pytest.approx(-np.maximum(5 * miss, alarm).min())
    assert mr.risk_scorer(mr.NeymanPearson({"bad": 0.1}))(model, X, y) == pytest.approx(-alarm[miss <= 0.1].min())


def test_a_capacity_costs_more_than_none():
    model = loan_model().fit(X, y)
    capped = mr.risk_scorer(mr.MinRisk(PER_ROW, capacity={"review": 0.05}))(model, X, y)
    without = mr.Loss({action: row for action, row in PER_ROW.to_dict().items() if action != "review"})
    assert mr.risk_scorer(without)(model, X, y) < capped < mr.risk_scorer(PER_ROW)(model, X, y)


def test_what_it_cannot_score_is_named():
    debt = X[["debt"]]
    with pytest.raises(mr.InputError, match="RidgeClassifier has no predict_proba"):
        mr.risk_scorer(FIXED)(RidgeClassifier().fit(debt, y), debt, y)
    with pytest.raises(mr.InputError, match="Unknown column 'amount'"):
        mr.risk_scorer(PER_ROW)(LogisticRegression().fit(debt, y), debt, y)
    with pytest.raises(mr.InputError, match="Unknown class 'False'"):
        mr.risk_scorer(FIXED)(LogisticRegression().fit(debt, y == "bad"), debt, y)
    with pytest.raises(mr.InputError, match="Every weight is zero"):
        mr.risk_scorer(FIXED)(LogisticRegression().fit(debt, y), debt, y, np.zeros(len(y)))
    with pytest.raises(ValueError, match="inconsistent numbers of samples"):
        mr.risk_scorer(FIXED)(LogisticRegression().fit(debt, y), debt, y[:1])
    with pytest.raises(mr.InputError, match="A loss is"):
        mr.risk_scorer([[0, 1], [1, 0]])


def test_a_search_for_a_threshold_is_told_what_to_use_instead():
    scorer = mr.risk_scorer(FIXED)
    with pytest.raises(mr.InputError, match=r"Use DecisionClassifier\(criterion, model\)"):
        TunedThresholdClassifierCV(loan_model(), scoring=scorer).fit(X, y)
    assert not hasattr(scorer, "_score_func")
