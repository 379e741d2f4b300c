"""The weights a and biases b that give softmax(Σ_e a_e terms_e + b) the least log loss, by Newton's method."""

from abc import ABC, abstractmethod
from collections.abc import Iterable

import numpy as np

from minrisk.basics.arrays import Floats, Ints

_MOST_STEPS, _MOST_HALVINGS, _MOST_PASSES = 100, 40, 10
_IN_CACHE = 2**15
_MANY_CLASSES = 250
"""Where two ways of solving for the biases take as long, for each right-hand side."""


class LogLoss(ABC):
    """`terms` are e × c × n, and a point holds a and then b. `mask` is −∞ where a row rules a class out, else 0."""

    def __init__(self, terms: Floats, labels: Ints, weights: Floats, mask: Floats | None = None) -> None:
        self.terms, self.weights, self.mask = terms, weights, mask
        self.own = terms[:, labels, np.arange(len(labels))]
        self.class_weight = np.bincount(labels, weights, terms.shape[1])

    @abstractmethod
    def penalty(self, a: Floats, b: Floats) -> tuple[float, Floats, Floats]:
        """What is added to the log loss, with its slope and its curvature along each of a and b."""

    def allowed(self, a: Floats, change: Floats) -> Floats:
        """As much of a `change` to a as one step may make."""
        return change

    def least(self, starts: Iterable[Floats], enough: float, biased: bool = True) -> tuple[float, Floats]:
        """The least cost and its point, from the best of the `starts`. A step that promises under `enough` is last."""
        cost, proba, point = min(((*self._at(start), start) for start in starts), key=lambda tried: tried[0])
        for _ in range(_MOST_STEPS):
            step, promised = self._step(point, proba, biased)
            if promised < enough + 1e-13 * cost:
                return cost, point + step
            for _ in range(_MOST_HALVINGS):
                new_cost, proba = self._at(point + step)
                if new_cost < cost:
                    break
                step /= 2
            else:
                break
            cost, point = new_cost, point + step
        return cost, point

    def _at(self, point: Floats) -> tuple[float, Floats]:
        a, b = point[: len(self.terms)], point[len(self.terms) :]
        odds = np.einsum("e,ecn->cn", a, self.terms)
        odds += b[:, None]
        if self.mask is not None:
            odds += self.mask
        top = odds.max(axis=0)
        odds -= top
        total = np.exp(odds, out=odds).sum(axis=0)
        odds /= total
        cost = self.weights @ (np.log(total) + top - np.dot(a, self.own)) - self.class_weight @ b
        return float(cost + self.penalty(a, b)[0]), odds

    def _step(self, point: Floats, proba: Floats, biased: bool) -> tuple[Floats, float]:
        """Newton's step, and twice the fall in cost that it promises."""
        e, c, n = self.terms.shape
        _, slopes, curves = self.penalty(point[:e], point[e:])
        expected = np.einsum("cn,ecn->en", proba, self.terms)
        mass, curve, cross = proba @ self.weights, np.zeros((e, e)), np.empty((e, c))
        slopes = slopes + np.concatenate([(expected - self.own) @ self.weights, mass - self.class_weight])
        size = max(_IN_CACHE // (max(e, 1) * n), 1)
        for some in (slice(start, start + size) for start in range(0, c, size)):
            deviations = self.terms[:, some] - expected[:, None]
            pulls = deviations * proba[some]
            pulls *= self.weights
            flat = e, proba[some].size
            curve += pulls.reshape(flat) @ deviations.reshape(flat).T
            cross[:, some] = pulls.sum(axis=2)
        # For any change of a, the best change of b is `free + tied @ change`.
        free, tied = np.zeros(c), np.zeros((c, e))
        if biased:
            diagonal, sides = mass * (1 + 1e-13) + curves[e:], np.column_stack([slopes[e:], cross.T])
            solved = -_solved(diagonal, proba, self.weights, sides)
            free, tied = solved[:, 0], solved[:, 1:]
        # The small additions keep the curvature positive in spite of rounding.
        curve += cross @ tied + np.diag(curves[:e] + 1e-14 * curve.diagonal() + 1e-100)
        change = self.allowed(point[:e], -np.linalg.solve(curve, slopes[:e] + cross @ free))
        step = np.concatenate([change, free + tied @ change])
        return step, -float(slopes @ step)


def _solved(diagonal: Floats, proba: Floats, weights: Floats, sides: Floats) -> Floats:
    """H⁻¹ `sides`, where H = diag(`diagonal`) − Σ w p p' is the curvature in the biases."""
    if len(diagonal) > _MANY_CLASSES * sides.shape[1]:
        from scipy.sparse import diags_array
        from scipy.sparse.linalg import LinearOperator, cg

        # To form H takes n c² operations. Conjugate gradients take a few passes of n c, unless the classes cluster.
        shape, own = (len(diagonal),) * 2, diagonal - np.einsum("cn,cn,n->c", proba, proba, weights)
        hessian = LinearOperator(shape, lambda b: diagonal * b - proba @ (b @ proba * weights), dtype=float)
        tries = [cg(hessian, side, rtol=1e-5, maxiter=_MOST_PASSES, M=diags_array(1 / own)) for side in sides.T]
        if not any(has_failed for _, has_failed in tries):
            return np.column_stack([solved for solved, _ in tries])
    # BLAS multiplies a matrix by its own transpose in half the time.
    rooted = proba * np.sqrt(weights)
    return np.asarray(np.linalg.solve(np.diag(diagonal) - rooted @ rooted.T, sides), dtype=float)
