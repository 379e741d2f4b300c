"""The mean of a number as a function of a row: linear, or boosted trees. Both are stored as a class's score is."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from minrisk.basics.arrays import Floats
from minrisk.data.splits import folds
from minrisk.evidence.base import Training
from minrisk.evidence.models.logistic.fit import coded, decoded, side_by_side
from minrisk.evidence.models.logistic.model import Logistic
from minrisk.evidence.models.trees.fit import boosted
from minrisk.evidence.models.trees.model import BoostedTrees
from minrisk.evidence.numbers.learnt import Predictor

_PENALTIES = np.geomspace(1e6, 1e-3, 28)
_PENALTY_FOLDS = 5

Regressor: TypeAlias = Callable[[Training, Floats], Predictor]
"""Fits one value for each row. The one score of its result is the prediction."""


def fit_linear(training: Training, values: Floats, curves: bool = True) -> Logistic:
    """Ridge regression of `values`, one for each row. With `curves`, a numeric column's line may bend."""
    training = _of_one_class(training)
    codings, mean = coded(training, curves), np.average(values, weights=training.weights)
    if not codings or not np.ptp(values):
        return Logistic(intercepts=np.array([mean]), terms=())
    return decoded(codings, ridge(side_by_side(codings), values, training)[None])


def fit_trees(training: Training, values: Floats, **changes: Any) -> BoostedTrees:
    """Boosted trees for the squared error of `values`, one for each row. `changes` are to LightGBM's settings."""
    mean = np.average(values, weights=training.weights)
    # LightGBM holds its targets in single precision, and its settings are made for a scale of about 1.
    scale = values.std() or 1.0
    settings = {"objective": "regression", "max_delta_step": 0.0} | changes
    unit = boosted(_of_one_class(training), (values - mean) / scale, np.zeros(1), np.zeros(len(values)), settings)
    trees = tuple(tree.replace(leaves=scale * tree.leaves) for tree in unit.trees)
    return unit.replace(intercepts=mean + scale * unit.intercepts, trees=trees)


def _of_one_class(training: Training) -> Training:
    return replace(training, class_count=1, labels=np.zeros(len(training), np.intp))


def ridge(design: Any, values: Floats, training: Training) -> Floats:
    """The coefficients and then the intercept, under the penalty that held-out rows or groups favour."""
    weights, errors = training.row_weights, np.zeros(len(_PENALTIES))
    for train, test in folds(training.regrouped(), _PENALTY_FOLDS, training.seed):
        path = _ridge_path(design[train], values[train], weights[train])
        errors += weights[test] @ (design[test] @ path[:-1] + path[-1] - values[test, None]) ** 2
    return _ridge_path(design, values, weights)[:, errors.argmin()]


def _ridge_path(design: Any, values: Floats, weights: Floats) -> Floats:
    """β = (XᵀWX + αI)⁻¹ XᵀWy for centred X and y, and then the intercept: a column for each penalty α."""
    total = weights.sum()
    centre, mean = weights @ design / total, weights @ values / total
    gram = design.T @ (design * weights[:, None])
    gram = (gram if isinstance(gram, np.ndarray) else gram.toarray()) - total * np.outer(centre, centre)
    eigenvalues, axes = np.linalg.eigh(gram)
    along = (weights * (values - mean)) @ design @ axes
    slopes = axes @ (along[:, None] / (eigenvalues.clip(0)[:, None] + _PENALTIES))
    return np.vstack([slopes, mean - centre @ slopes])
