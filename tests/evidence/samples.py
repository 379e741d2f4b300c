"""Small seeded tables, and shortcuts from them to models."""

import numpy as np

import minrisk as mr
from minrisk.basics.errors import InputError, held_warnings
from minrisk.data.frames import as_rows
from minrisk.evidence.base import Training
from minrisk.evidence.models.trees.fit import load_lightgbm
from minrisk.theory.posterior import posterior
from tests.support import need


def working_lightgbm():
    try:
        return load_lightgbm()
    except InputError:
        need(False, "OpenMP, for LightGBM")


def training(X, y, weights=None, classes=None):
    rows, y = as_rows(X), np.asarray(y)
    return Training(rows, classes or int(y.max()) + 1, labels=y, weights=weights, features=rows.columns)


def posteriors(evidence, X):
    return posterior(evidence.log_scores(as_rows(X)))


def fit(X, y, criterion=None, **options):
    """`mr.fit`, with its warnings left in the summary."""
    if options.get("model") == "boosted-trees":
        working_lightgbm()
    with held_warnings():
        return mr.fit(criterion or mr.MinError(), X, y, **options)


def plain_fit(X, y, model, **options):
    return fit(X, y, model=model, folds=0, calibrate="none", **options)


def blobs(n=300, d=3, c=3, seed=0):
    """Gaussian classes, each with its own correlated covariance."""
    random = np.random.default_rng(seed)
    y = np.arange(n) % c
    shapes = np.eye(d) + 0.4 * random.normal(size=(c, d, d))
    return random.normal(size=(c, d))[y] + np.einsum("nij,nj->ni", shapes[y], random.normal(size=(n, d))), y


def with_gaps(X, share=0.2, seed=0):
    return np.where(np.random.default_rng(seed).random(X.shape) < share, np.nan, X)


def mixed(n=150, c=2, seed=0):
    """Categories, numbers and a flag, all informative, with gaps."""
    random = np.random.default_rng(seed)
    y = random.permutation(np.arange(n) % c)
    colour = np.array(["red", "green", "blue", None])[np.where(random.random(n) < 0.5, y % 3, random.integers(0, 4, n))]
    table = {
        "colour": colour,
        "size": with_gaps(2.0 * y + random.normal(size=n), 0.1, seed + 1),
        "flag": (random.random(n) < 0.3 + 0.4 * (y == 0)).astype(float),
        "spread": random.normal(size=n) * (1 + y),
    }
    return table, y


def taken(X, index):
    return {name: column[index] for name, column in X.items()} if isinstance(X, dict) else X[index]
