"""Cross-validating a logistic regression whose folds' fits lie near the fit to all the rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.data.splits import Split
from minrisk.evidence.calibration.select import log_losses
from minrisk.theory.posterior import posterior

_SETTLED = 1e-3
_LEAST_PROGRESS = 0.6
"""While each step is at most this share of the last, the way that is left is about as short as the last step."""


class NearbyFits:
    """Newton's steps from scikit-learn's `model`, all with the curvature found there, so that each is one pass."""

    def __init__(self, model: Any, design: Any, labels: Ints, weights: Floats, splits: Sequence[Split]) -> None:
        self._start = np.column_stack([model.coef_, model.intercept_])
        dense = design if isinstance(design, np.ndarray) else design.toarray()
        self._columns = np.vstack([dense.T, np.ones(len(labels))])
        self._labels, self._weights = model.classes_.searchsorted(labels), weights
        # Of two classes, only the second has coefficients.
        self._to_classes = np.eye(len(model.classes_))[:, -len(self._start) :]
        self._seen = self._to_classes.T.take(self._labels, axis=1)
        proba, self._tests = self._proba(self._start), [test for _, test in splits]
        parts = [_hessian(self._columns[:, test], proba[:, test], weights[test]) for test in self._tests]
        self._hessians = [sum(parts) - own for own in parts]

    def held_out_loss(self, penalty: float) -> float | None:
        """None if some fold's fit is too far away to be reached so."""
        loss = 0.0
        for test, hessian in zip(self._tests, self._hessians, strict=True):
            if (fitted := self._without(test, hessian, penalty)) is None:
                return None
            scores = self._to_classes @ fitted @ self._columns[:, test]
            loss += float(self._weights[test] @ log_losses(scores.T, self._labels[test]))
        return loss

    def _without(self, test: Ints, hessian: Floats, penalty: float) -> Floats | None:
        fitted, weights, last = self._start, self._weights.copy(), np.inf
        weights[test] = 0.0
        ridge = np.full(fitted.shape, penalty)
        ridge[:, -1] = 0.0
        # Raising all the intercepts alike changes nothing, so that direction has no curvature of its own.
        inverse = np.linalg.inv(hessian + np.diag(ridge.ravel() + 1e-9 * weights.sum()))
        while last > _SETTLED:
            slope = ((self._proba(fitted) - self._seen) * weights) @ self._columns.T + ridge * fitted
            step = (inverse @ slope.ravel()).reshape(fitted.shape)
            if not (size := np.abs(step).max()) < _LEAST_PROGRESS * last:
                return None
            fitted, last = fitted - step, size
        return fitted

    def _proba(self, fitted: Floats) -> Floats:
        """Of the classes that have coefficients, by class and row."""
        scores = self._to_classes @ fitted @ self._columns
        return posterior(scores.T).T[-len(fitted) :]


def _hessian(columns: Floats, proba: Floats, weights: Floats) -> Floats:
    """Σ w (diag(p) − pp') ⊗ xx'."""
    from scipy.linalg import block_diag

    rooted = columns * np.sqrt(weights)
    by_class = rooted * proba[:, None]
    together = np.vstack(list(by_class))
    return np.asarray(block_diag(*(by_class @ rooted.T)) - together @ together.T)
