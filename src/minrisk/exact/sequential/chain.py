"""Sums along the paths of a Markov chain that ends."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from minrisk.basics.arrays import Floats
from minrisk.exact.sequential.induction import TooLargeError

ROUNDING = 1e-14
_MOST_FACTORED = 2**15
_FACTORING = 150
"""About how many products with a sparse matrix cost as much as factoring it."""


@dataclass
class Work:
    """Arithmetic is counted, not timed, so that every machine refuses the same problems."""

    limit: int = 1_500_000_000
    what: str = "sums to take"
    spent: int = 0

    def spend(self, work: int) -> None:
        self.spent += work
        if self.spent > self.limit:
            raise TooLargeError.of(self.spent, self.limit, self.what)


class Chain:
    """Sums b + P b + P² b + … for the sparse moves P among the nodes at which a policy goes on."""

    def __init__(self, moves: Any, work: Work) -> None:
        from scipy.sparse import eye_array
        from scipy.sparse.linalg import splu

        self._moves, self.work, self._factors = moves, work, None
        if 0 < moves.nnz <= _MOST_FACTORED:
            work.spend(_FACTORING * moves.nnz)
            self._factors = splu((eye_array(moves.shape[0]) - moves).tocsc(), relax=1, panel_size=1)

    def total(self, first: Floats, backwards: bool = False) -> Floats:
        from scipy.sparse import eye_array, tril
        from scipy.sparse.linalg import spsolve_triangular

        if self._factors is not None:
            return self._factors.solve(first, "T" if backwards else "N").clip(0)
        if 0 < self._moves.nnz <= 16 * len(first) and not tril(self._moves).nnz:
            # Every move leads to a later node.
            self.work.spend(_FACTORING * self._moves.nnz)
            staying = eye_array(len(first)) - self._moves
            return spsolve_triangular(staying.T if backwards else staying, first, lower=backwards, unit_diagonal=True)
        moves, total, term = self._moves.T if backwards else self._moves, first.copy(), first
        while term.max(initial=0) > ROUNDING * np.max(total, initial=0):
            self.work.spend(moves.nnz)
            term = moves @ term
            total += term
        return total
