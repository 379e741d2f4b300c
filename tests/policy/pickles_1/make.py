"""Made this folder's files, with commit 42bd9e2's package on the path: `python -m tests.policy.pickles_1.make`.

They are never made again. The pickles name `Ramp` and `Bump`, so those stay here.
"""

import gzip
import json
import pickle
import tempfile
import warnings
from pathlib import Path

import joblib
import numpy as np
from scipy import special, stats
from sklearn.base import BaseEstimator, ClassifierMixin

import minrisk as mr
from tests.policy import samples

FOLDER = Path(__file__).parent
SAMPLES = sorted(path.stem for path in (FOLDER.parent / "format_1" / "policies").iterdir())
ROWS = samples.table(30, seed=1)
ROWS |= {"x1": ROWS["x"], "x2": ROWS["amount"].round().clip(0, 2)}
ARRAY = ROWS["x"][:, None]


class Ramp(ClassifierMixin, BaseEstimator):
    """A classifier whose pickle depends on no version of scikit-learn."""

    def __init__(self, slope=1.0):
        self.slope = slope

    def fit(self, X, y):
        self.classes_, self.middle_ = np.unique(y), X.mean()
        return self

    def predict_proba(self, X):
        return special.expit(self.slope * (X - self.middle_) * [1, -1])


class Bump:
    """A caller's own distribution: two unit normals."""

    def __init__(self, centre):
        self.centre = centre

    def logpdf(self, x):
        return stats.norm.logpdf(x, self.centre).sum(axis=1)

    def rvs(self, size, random_state):
        return random_state.normal(self.centre, size=(size, 2))


def with_labels(ok, bad):
    rows, loss = samples.table(150, seed=0), {ok: {ok: 0, bad: 4}, bad: {ok: 1, bad: 0}}
    criterion = mr.NeymanPearson({ok: 0.4}, loss=loss, capacity={bad: 0.3}, confidence=None, randomize=True)
    return mr.fit(criterion, rows["x"][:, None], np.where(rows["class"] == "ok", ok, bad), model="gaussian")


def compound(shift):
    parts = [{"distribution": "norm", "loc": shift}, {"distribution": "laplace"}]
    return [{"distribution": "mixture", "weights": [0.7, 0.3], "components": parts}, {0: 0.2, 1: 0.5, 2: 0.3}]


POLICIES = {name: samples.MAKERS[name] for name in SAMPLES} | {
    "bool-labels": lambda: with_labels(False, True),
    "int-labels": lambda: with_labels(7, 3),
    "no-labels": lambda: mr.fit(mr.MinRisk(samples.FIXED), ROWS, model=samples.P),
    "compound": lambda: mr.solve(mr.MinError(), {"ok": compound(0), "bad": compound(2)}),
    "vectors": lambda: mr.solve(
        mr.MinError(), {"ok": stats.multivariate_normal([0, 1]), "bad": stats.multivariate_t([2, 1], df=4)}
    ),
    "no-observation": lambda: mr.solve(mr.Minimax(samples.FIXED, randomize=True), {"ok": None, "bad": None}),
    "own-object": lambda: mr.solve(mr.MinError(), {"ok": Bump(0.0), "bad": Bump(1.5)}),
    "own-histogram": lambda: mr.solve(
        mr.MinError(), {"ok": stats.norm(), "bad": stats.rv_histogram(([1, 3], [0, 1, 2]), density=True)}
    ),
}
UNSAVABLE = ("own-object", "own-histogram")


def behaviour(policy):
    return samples.behaviour(policy, ROWS) | {"summary": policy.summary.to_dict()}


def classifier_behaviour(classifier):
    return {
        "actions": classifier.decide(ARRAY).tolist(),
        "classes": classifier.predict(ARRAY).tolist(),
        "posterior": classifier.predict_proba(ARRAY)[:, 1].tolist(),
        "summary": classifier.policy_.summary.to_dict(),
    }


def main():
    def store(name, value):
        (FOLDER / f"{name}.pickle.gz").write_bytes(gzip.compress(pickle.dumps(value), mtime=0))

    expected = {}
    for name, maker in POLICIES.items():
        # Used first, so that the pickle holds what the policy has cached.
        expected[name] = behaviour(policy := maker())
        store(name, policy)
        if name not in UNSAVABLE:
            with tempfile.TemporaryDirectory() as folder:
                policy.save(path := Path(folder) / "policy.json")
                expected[name]["file"] = path.read_text()
    rows = samples.table(150, seed=0)
    X, y, criterion = rows["x"][:, None], rows["class"], mr.MinRisk(samples.FIXED, capacity={"review": 0.1})
    classifier = mr.DecisionClassifier(criterion, Ramp(), calibrate="affine").fit(X, y)
    expected["classifier"] = classifier_behaviour(classifier)
    joblib.dump(classifier, FOLDER / "classifier.joblib", compress=3)
    (FOLDER / "expected.json.gz").write_bytes(gzip.compress(json.dumps(expected).encode(), mtime=0))


if __name__ == "__main__":
    # Under its own name, so that the pickles do not name __main__.
    from tests.policy.pickles_1 import make

    with warnings.catch_warnings(action="ignore", category=mr.MinriskWarning):
        make.main()
