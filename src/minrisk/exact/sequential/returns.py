"""Two classes: tests without a limit lead back to the same stage, which makes a linear equation on the grid."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.exact.sequential.induction import TooLargeError
from minrisk.exact.sequential.kernel import Kernel

Orders = Sequence[tuple[Floats, Kernel]]
"""For each test, the share of each point at which it is ordered, and its kernel."""

_MOST_MOVES = 2**20
_DENSE = 512
_RESTART, _CYCLES = 300, 4


def total_ahead(orders: Orders, beliefs: Floats, amounts: Floats, guess: Floats) -> Floats:
    """From each point, the expected sum of `amounts` over the points that are visited."""

    def ahead(values: Floats) -> Floats:
        return np.sum([share * (beliefs * kernel.expected(values)).sum(axis=0) for share, kernel in orders], axis=0)

    if (points := _few_points(orders)) is None:
        return _fixed_point(ahead, amounts, guess)
    totals = amounts.copy()
    totals[points] = 0.0
    moves = sum(kernel.among(points, (share * beliefs)[:, points]) for share, kernel in orders)
    totals[points] = _solved(moves, (amounts + ahead(totals))[points])
    return totals


def total_visits(orders: Orders, arrivals: Floats) -> Floats:
    """How often each point is visited under each class, 2 × size."""

    def moved(masses: Floats) -> Floats:
        return np.sum([kernel.moved(masses * share) for share, kernel in orders], axis=0)

    if (points := _few_points(orders)) is None:
        return _fixed_point(moved, arrivals, arrivals)
    visits = np.zeros_like(arrivals)
    for j, only in enumerate(np.eye(2)):
        moves: Any = sum(kernel.among(points, np.outer(only, share[points])) for share, kernel in orders)
        visits[j, points] = _solved(moves.T, arrivals[j, points])
    return arrivals + moved(visits)


def _few_points(orders: Orders) -> Ints | None:
    """The points at which a test is ordered, if the moves from them are few enough to write down."""
    points = np.flatnonzero(np.any([share for share, _ in orders], axis=0))
    return points if len(points) * sum(len(kernel.moves) for _, kernel in orders) <= _MOST_MOVES else None


def _solved(moves: Any, first: Floats) -> Floats:
    from scipy.sparse import eye_array
    from scipy.sparse.linalg import spsolve

    if len(first) <= _DENSE:
        return np.linalg.solve(np.eye(len(first)) - moves.toarray(), first)
    return spsolve((eye_array(len(first)) - moves).tocsc(), first)


def _fixed_point(move: Callable[[Floats], Floats], first: Floats, guess: Floats) -> Floats:
    """The x for which x = first + move(x), where `move` is linear."""
    from scipy.sparse.linalg import LinearOperator, gmres

    if not (scale := np.abs(first).max()):
        return first
    operator = LinearOperator((first.size,) * 2, lambda x: x - move(x.reshape(first.shape)).ravel(), dtype=float)
    target, start = first.ravel() / scale, guess.ravel() / scale
    x, failed = gmres(operator, target, start, rtol=1e-12, restart=_RESTART, maxiter=_CYCLES)
    if failed and np.abs(operator @ x - target).max() > 1e-9:
        raise TooLargeError.of(_RESTART * _CYCLES + 1, _RESTART * _CYCLES, "rounds of sums to take")
    return scale * x.reshape(first.shape)
