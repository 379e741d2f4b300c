"""Small problems, and a classifier that shows what it was shown."""

from typing import ClassVar

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import minrisk as mr

# The classes are not in scikit-learn's sorted order, so that a mix-up shows.
FIXED = mr.Loss({"approve": {"good": 0, "bad": 5}, "decline": {"good": 1, "bad": 0}})
PER_ROW = mr.Loss(
    {
        "approve": {"good": 0, "bad": "0.6 * amount"},
        "review": {"good": 6, "bad": 6},
        "decline": {"good": "0.2 * amount", "bad": 0},
    }
)


def loans(rows=400, seed=0):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "debt": random.normal(size=rows),
            "region": random.choice(["north", "south", "east"], rows),
            "amount": random.uniform(10, 200, rows),
        },
        index=random.permutation(rows) + 7,
    )
    bad = random.random(rows) < expit(2 * X["debt"] + (X["region"] == "south") - 1.5)
    return X, pd.Series(np.where(bad, "bad", "good"), index=X.index)


def loan_model(last=None):
    columns = make_column_transformer((StandardScaler(), ["debt"]), (OneHotEncoder(), ["region"]))
    return make_pipeline(columns, LogisticRegression() if last is None else last)


def per_row_risks(amount, p_bad):
    """Rows × (approve, review, decline), under PER_ROW."""
    amount = np.asarray(amount)
    return np.column_stack([0.6 * amount * p_bad, np.full(len(amount), 6), 0.2 * amount * (1 - p_bad)])


def normals(rows, seed=0):
    """Class j is N(2j, 1) in the second column. The first is the row's number."""
    random = np.random.default_rng(seed)
    y = random.integers(2, size=rows)
    return np.column_stack([np.arange(rows), random.normal(2 * y)]), y


class Memoriser(ClassifierMixin, BaseEstimator):
    """Is nearly sure of the rows of `normals` that it was trained on, and gives the true posterior for the others."""

    log: ClassVar = []
    """For each call of `predict_proba`: the numbers of the rows learnt from, and of those scored."""

    def fit(self, X, y):
        self.classes_, self.seen_ = np.unique(y), dict(zip(X[:, 0].astype(int).tolist(), y, strict=True))
        return self

    def predict_proba(self, X):
        numbers = X[:, 0].astype(int).tolist()
        self.log.append((set(self.seen_), set(numbers)))
        remembered = np.array([20 * self.seen_.get(number, 0.5) - 10 for number in numbers])
        second = expit(2 * X[:, 1] - 2 + remembered)
        return np.column_stack([1 - second, second])


def watched(criterion, X, y, cv=5, **given):
    """A fitted classifier around a Memoriser, and the log of its fit."""
    Memoriser.log.clear()
    return mr.DecisionClassifier(criterion, Memoriser(), cv=cv).fit(X, y, **given), list(Memoriser.log)
