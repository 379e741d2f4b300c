"""scikit-learn's own checks of an estimator."""

import pytest
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, parametrize_with_checks

import minrisk as mr

MIN_ERROR = mr.DecisionClassifier(mr.MinError(reject=0.2), RidgeClassifier(solver="lsqr", tol=1e-14))
MINIMAX = mr.DecisionClassifier(mr.Minimax(), LogisticRegression(), cv=2)


@parametrize_with_checks([MIN_ERROR, MINIMAX])
def test_scikit_learn_check(estimator, check, monkeypatch):
    # Without this the check of array namespaces skips itself.
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")
    if estimator.criterion.name == "minimax" and check.func.__name__ == "check_classifiers_train":
        # The one departure: `predict` follows the decision, which need not be the most probable class.
        with pytest.raises(AssertionError) as failure:
            check(estimator)
        assert any("np.argmax(y_prob, axis=1), y_pred" in str(entry.statement) for entry in failure.traceback)
    else:
        check(estimator)


def test_columns_must_keep_their_names():
    check_dataframe_column_names_consistency("DecisionClassifier", MINIMAX)
