"""No row is judged, or certifies a guarantee, by a model that has seen it."""

import numpy as np
import pytest
from scipy.stats import binom, norm
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    LeaveOneOut,
    PredefinedSplit,
    RepeatedKFold,
    ShuffleSplit,
    StratifiedKFold,
    TimeSeriesSplit,
    cross_val_predict,
)

import minrisk as mr
from tests.estimator.examples import PER_ROW, Memoriser, loan_model, loans, normals, per_row_risks, watched

X, y = normals(120)
PURGED = [(train[abs(train - test.mean()) > 25], test) for train, test in KFold(4).split(X)]


def test_the_risk_is_that_of_scikit_learns_out_of_fold_probabilities():
    (X, y), cv = loans(), StratifiedKFold(4, shuffle=True, random_state=3)
    summary = (
        mr.DecisionClassifier(mr.MinRisk(PER_ROW), loan_model(), cv=cv, calibrate="none").fit(X, y).policy_.summary
    )
    p_bad = cross_val_predict(loan_model(), X, y, cv=cv, method="predict_proba")[:, 0]
    chosen = per_row_risks(X["amount"], p_bad).argmin(axis=1)
    assert summary.measured_on == "cross-validation"
    assert summary.risk == pytest.approx(per_row_risks(X["amount"], y == "bad")[np.arange(len(y)), chosen].mean())


@pytest.mark.parametrize(
    "cv",
    [
        KFold(3),
        LeaveOneOut(),
        TimeSeriesSplit(3, gap=4),
        ShuffleSplit(4, test_size=0.3, random_state=0),
        ShuffleSplit(1, test_size=0.5, random_state=0),
        RepeatedKFold(n_splits=3, n_repeats=2, random_state=0),
        PredefinedSplit(np.arange(120) % 3 - 1),
        PURGED,
    ],
    ids=lambda cv: type(cv).__name__,
)
def test_each_row_is_scored_once_by_the_first_split_that_holds_it_out(cv):
    classifier, log = watched(mr.MinError(), X, y, cv)
    expected, scored = [], set()
    for train, test in cv.split(X) if hasattr(cv, "split") else cv:
        expected += [(set(train), set(test) - scored)] if set(test) - scored else []
        scored |= set(test)
    assert log == expected
    assert len(classifier.model_.seen_) == len(y)
    summary, rows = classifier.policy_.summary, sorted(scored)
    assert summary.rows == len(rows)
    assert summary.risk == pytest.approx(((X[rows, 1] > 1) != y[rows]).mean())
    assert (f"held out {len(rows)} of the 120" in " ".join(summary.notes)) == (len(rows) < 120)


@pytest.mark.parametrize("cv", [5, None, GroupKFold(5)], ids=repr)
def test_no_group_is_on_both_sides_of_a_split(cv):
    groups = np.array([f"patient {number % 17}" for number in range(len(y))])
    classifier, log = watched(mr.Minimax(), X, y, cv, groups=groups)
    assert len(log) == 5
    assert all(set(groups[list(learnt)]).isdisjoint(groups[list(scored)]) for learnt, scored in log)
    assert classifier.policy_.summary.rows == len(y)


@pytest.mark.parametrize("model", [LogisticRegression(), RidgeClassifier()], ids=repr)
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")
def test_a_time_series_may_start_without_some_classes(model, classes):
    labels = np.concatenate([np.zeros(60, int), np.arange(60) % 2 * (classes - 1), np.arange(480) % classes])
    features = np.eye(classes)[labels] * 6 + np.random.default_rng(0).normal(size=(600, classes))
    classifier = mr.DecisionClassifier(mr.MinError(), model, cv=TimeSeriesSplit(9)).fit(features, labels)
    assert classifier.score(features, labels) > 0.99
    assert classifier.policy_.summary.error >= 30 / 540


@pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")
def test_without_folds_the_model_is_fitted_once_and_the_figures_say_so():
    classifier, log = watched(mr.MinError(), X, y, cv=0)
    summary = classifier.policy_.summary
    assert log == [(set(range(120)), set(range(120)))]
    assert (summary.measured_on, summary.calibration, summary.risk) == ("training", "none", 0)


def test_a_cv_that_leaves_rows_out_suits_neither_a_frozen_model_nor_a_guarantee():
    frozen, cv = FrozenEstimator(LogisticRegression().fit(X, y)), ShuffleSplit(2, random_state=0)
    with pytest.raises(mr.InputError, match="cv must hold out every row"):
        mr.DecisionClassifier(mr.MinError(), frozen, cv=cv).fit(X, y)
    with pytest.raises(mr.InputError, match="never to be held out"):
        watched(mr.NeymanPearson({1: 0.2}), X, y, cv)


@pytest.mark.parametrize(
    ("cv", "message"),
    [
        (1, "cv is 1"),
        ("prefit", "cv is 'prefit'"),
        (0.2, "cv is 0.2"),
        (iter([]), "pass it as a list"),
        ([(range(60), range(59, 120))], "both trains and tests on the row at index 59"),
        ([(range(60), range(60, 121))], "Split 1 of cv is not a"),
        ([1, 2], "Split 1 of cv is not a"),
        ([(range(60), 60 + np.flatnonzero(y[60:]))], "never holds out a row of class '0'"),
    ],
)
def test_a_bad_cv_is_named(cv, message):
    with pytest.raises(mr.InputError, match=message):
        watched(mr.MinError(), X, y, cv)


@pytest.mark.parametrize("cv", [5, 0, KFold(3), list(KFold(3).split(range(400)))], ids=["5", "0", "KFold", "list"])
@pytest.mark.parametrize("loss", [None, {0: {0: 0, 1: "2 + 0.01 * x1"}, 1: {0: 1, 1: 0}}], ids=["thresholds", "table"])
@pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")
def test_no_fit_sees_the_rows_that_certify(cv, loss):
    X, y = normals(400)
    weights = (np.arange(400) % 10 > 0) * (1 + y)
    classifier, log = watched(mr.NeymanPearson({1: 0.2}, loss=loss), X, y, cv, sample_weight=weights)
    certifying = sorted(set(np.flatnonzero(weights)) - set(classifier.model_.seen_))
    assert all(learnt.isdisjoint(certifying) for learnt, _ in log)
    summary, missed = classifier.policy_.summary, classifier.decide(X[certifying])[y[certifying] == 1] == 0
    assert (summary.measured_on, summary.rows) == ("held-out", len(certifying))
    assert summary.class_error[1] == pytest.approx(missed.mean())
    assert binom.cdf(missed.sum(), len(missed), 0.2) <= 0.05


@pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")
def test_the_guarantee_holds_around_a_model_that_memorises():
    trials, grid = 100, norm.ppf((np.arange(2000) + 0.5) / 2000, loc=2)
    fresh = np.column_stack([np.full(len(grid), -1), grid])
    classifier = mr.DecisionClassifier(mr.NeymanPearson({1: 0.2}, confidence=0.8), Memoriser(), cv=0)
    misses = np.array([(classifier.fit(*normals(200, seed)).decide(fresh) == 0).mean() for seed in range(trials)])
    assert 0 < (misses > 0.2).sum() <= binom.ppf(0.99, trials, 0.2)
    assert misses.mean() > 0.1


@pytest.mark.parametrize("model", [Memoriser(), FrozenEstimator(Memoriser().fit(X[:9], y[:9]))], ids=["", "frozen"])
def test_a_guarantee_counts_groups_and_refuses_time_order(model):
    classifier, groups = mr.DecisionClassifier(mr.NeymanPearson({1: 0.2}), model), np.arange(120) // 4
    with pytest.raises(mr.InfeasibleError, match="Too few groups"):
        classifier.fit(X, y, groups=groups // 3)
    with pytest.raises(mr.InputError, match="time order"):
        classifier.set_params(cv=TimeSeriesSplit()).fit(X, y)
    classifier.set_params(criterion=mr.NeymanPearson({1: 0.2}, confidence=None), cv=3).fit(X, y, groups=groups)
    assert classifier.policy_.summary.confidence is None
