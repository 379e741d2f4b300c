"""Made this folder's files at commit 572de6d, and makes later releases' for `python -m tests.policy.samples`.

They are never made again. The pickles name `Margin`, so that stays here.
"""

import gzip
import json
import pickle
import warnings

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, ClassifierMixin

import minrisk as mr
from tests.policy import samples
from tests.policy.pickles_1 import make as first

ROWS = samples.table(30, seed=1)
POLICIES = samples.MAKERS | {name: first.POLICIES[name] for name in ("bool-labels", "int-labels", "own-object")}


class Margin(ClassifierMixin, BaseEstimator):
    """A classifier with only a decision function, which reads the column x of a table."""

    def fit(self, X, y):
        self.classes_, self.middle_ = np.unique(y), X["x"].mean()
        return self

    def decision_function(self, X):
        return self.middle_ - X["x"].to_numpy()


def as_table(rows):
    return pl.DataFrame({name: rows[name] for name in ("x", "amount", "colour")})


def as_array(rows):
    return rows["x"][:, None]


# Each has a criterion, a model and the form of its input.
CLASSIFIERS = {
    "min-risk": lambda: (mr.MinRisk(samples.FIXED, capacity={"review": 0.1}), first.Ramp(), as_array),
    "min-error": lambda: (mr.MinError(reject=0.3), first.Ramp(), as_array),
    "minimax": lambda: (mr.Minimax(samples.FIXED, prior_range={"bad": (0.1, 0.5)}), first.Ramp(), as_array),
    "neyman-pearson": lambda: (mr.NeymanPearson({"bad": 0.3}, confidence=0.8), first.Ramp(), as_array),
    "limited": lambda: (
        mr.MinRisk(mr.Loss(samples.BY_ROW), limits=["P(review) <= 20% per colour"], confidence=None),
        Margin(),
        as_table,
    ),
}


def behaviour(name, policy):
    return samples.behaviour(policy, samples.input_for(name, ROWS)) | {"summary": policy.summary.to_dict()}


def classifier_behaviour(name, classifier):
    X = CLASSIFIERS[name]()[2](ROWS)
    return {
        "actions": classifier.decide(X).tolist(),
        "posterior": classifier.predict_proba(X)[:, 1].tolist(),
        "summary": classifier.policy_.summary.to_dict(),
    }


def fitted_classifier(name):
    criterion, model, form = CLASSIFIERS[name]()
    rows = samples.table(150, seed=0)
    return mr.DecisionClassifier(criterion, model).fit(form(rows), rows["class"])


def store_pickles(folder):
    def store(name, value):
        (folder / f"{name}.pickle.gz").write_bytes(gzip.compress(pickle.dumps(value), mtime=0))

    folder.mkdir()
    warnings.simplefilter("ignore", mr.MinriskWarning)
    expected = {}
    # Each is used first, so that the pickle holds what it has cached.
    for name, maker in POLICIES.items():
        expected[name] = behaviour(name, policy := maker())
        store(name, policy)
    for name in CLASSIFIERS:
        expected[f"classifier-{name}"] = classifier_behaviour(name, classifier := fitted_classifier(name))
        store(f"classifier-{name}", classifier)
    (folder / "expected.json.gz").write_bytes(gzip.compress(json.dumps(expected).encode(), mtime=0))
