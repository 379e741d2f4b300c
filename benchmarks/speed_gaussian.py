"""Gaussian classes against scikit-learn: fitting, deciding, and deciding one row.

Name a form to race only its fit: python -m benchmarks.speed_gaussian [full] [shared] [diagonal]
"""

import sys
from functools import partial

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.naive_bayes import GaussianNB

import minrisk as mr
from benchmarks.harness import HEADER, floor, race, seconds

ROWS, COLUMNS, CLASSES = 1_000_000, 32, 10

# Each form's peer with every solver it has, the target ratios to fit and to decide, and the operations per row of each.
FORMS = {
    "full": (
        [QuadraticDiscriminantAnalysis(solver=solver) for solver in ("svd", "eigen")],
        (4, 2.5),
        (COLUMNS**2, CLASSES * COLUMNS**2),
    ),
    "shared": (
        [LinearDiscriminantAnalysis(solver=solver) for solver in ("svd", "lsqr", "eigen")],
        (6, 1.3),
        (COLUMNS**2, 2 * CLASSES * COLUMNS),
    ),
    "diagonal": ([GaussianNB()], (6, 12), (3 * COLUMNS, 4 * CLASSES * COLUMNS)),
}


def overlapping_classes():
    random = np.random.default_rng(0)
    y = random.integers(0, CLASSES, ROWS)
    X = random.normal(size=(ROWS, COLUMNS))
    for j in range(CLASSES):
        shape = np.eye(COLUMNS) + 0.03 * random.normal(size=(COLUMNS, COLUMNS))
        X[y == j] = X[y == j] @ shape + 0.3 * random.normal(size=COLUMNS)
    return X, y


def nearly_all_equal(ours, theirs):
    """Rows on a boundary may differ: the two add different ridges, and some solvers divide by n − 1."""
    return np.mean(ours != theirs) < 1e-4


def races_of(form, X, y):
    peers, targets, operations = FORMS[form]
    peer = min(peers, key=lambda peer: seconds(partial(peer.fit, X, y)))
    name = type(peer).__name__ + (f", {peer.solver}" if len(peers) > 1 else "")
    fit = partial(mr.fit, mr.MinError(), X, y, model=mr.Gaussian(form), folds=0, calibrate="none")
    yield race(
        f"Gaussian fit, {form}, 1M × {COLUMNS} × {CLASSES} ({name})",
        fit,
        partial(peer.fit, X, y),
        lambda ours, theirs: nearly_all_equal(ours.decide(X[:100_000]), theirs.predict(X[:100_000])),
        target=targets[0],
        floor=floor(X, y, operations=ROWS * operations[0]),
    )
    policy = fit()
    yield race(
        f"`action_index`, {form}",
        partial(policy.action_index, X),
        partial(peer.predict, X),
        nearly_all_equal,
        target=targets[1],
        floor=floor(X, operations=ROWS * operations[1]),
    )
    if form == "full":
        yield race(
            "`decide`, one row, full",
            partial(policy.decide, X[:1]),
            partial(peer.predict, X[:1]),
            np.array_equal,
            target=10,
            floor=floor(X[:1], operations=operations[1]),
            repeats=25,
        )


def races(only_fits=()):
    X, y = overlapping_classes()
    if only_fits:
        yield from (next(races_of(form, X, y)) for form in only_fits)
        return
    for form in FORMS:
        yield from races_of(form, X, y)


if __name__ == "__main__":
    print(HEADER)
    for result in races(sys.argv[1:]):
        print(result, flush=True)
