"""The best policy on a graph of beliefs, by policy iteration, growing the graph until its edge no longer matters."""

from functools import reduce
from typing import Any

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.exact.sequential.belief_graph import BeliefGraph
from minrisk.exact.sequential.chain import ROUNDING, Chain, Work
from minrisk.exact.sequential.induction import Stakes
from minrisk.theory.next_step import STOP, ordered_test

_SWEEPS = 24
_PASS_WORK = 100_000


class GraphPolicy:
    """An unexplored node, where a test might pay but has not been followed, is granted the truth at the least price.

    So the regrets are lower bounds; and they are exact where the policy's chance of meeting such a node is nil.
    """

    def __init__(self, graph: BeliefGraph, stakes: Stakes, work: Work, guess: Ints | None = None) -> None:
        """`guess` is what an earlier policy on this graph ordered."""
        self.graph, self._tests = graph, len(stakes.prices)
        self._prices = stakes.prices_at(graph.stages, graph.beliefs)
        stop = stakes.stop_regret(graph.beliefs)
        is_open = ordered_test(stop, self._prices) != STOP
        self.is_unexplored = is_open & ~graph.is_expanded
        self._on_leaving = np.where(self.is_unexplored, self._prices.min(axis=1), stop)
        self.ordered = np.full(len(graph), STOP)
        if guess is not None:
            self.ordered[: len(guess)] = np.where(is_open[: len(guess)], guess, STOP)
        self._evaluate(work)
        open = np.flatnonzero(is_open & graph.is_expanded)
        moves = graph.moves[self._rows(open)]
        while not np.array_equal(chosen := self._improved(open, moves, work), self.ordered[open]):
            self.ordered[open], before = chosen, self.regret
            self._evaluate(work)
            if (np.abs(before - self.regret) <= ROUNDING * before).all():
                break
        # What is asked of the finished policy is not rationed.
        self._chain.work = Work(2**62)

    @classmethod
    def explored(
        cls, graph: BeliefGraph, stakes: Stakes, starts: Ints, tolerance: float, guess: Ints | None = None
    ) -> "GraphPolicy":
        """Whichever test is ordered at one of `starts`, an unexplored node follows with a chance below `tolerance`."""
        starts, rounds, work = np.unique(starts), 16, Work()
        if len(nodes := starts[~graph.is_expanded[starts]]):
            graph.grow(nodes, rounds, stakes.may_test)
        while True:
            policy = cls(graph, stakes, work, guess)
            if not policy.is_unexplored.any():
                return policy
            met = policy.visits(graph.moves[policy._rows(starts)].sum(axis=0)) * policy.is_unexplored
            if met.sum() <= tolerance:
                return policy
            rounds, guess = rounds + rounds // 2, policy.ordered
            graph.grow(np.flatnonzero(met > 0.01 * tolerance / np.count_nonzero(met)), rounds, stakes.may_test)

    def regrets_of_tests(self) -> Floats:
        """At each node that is expanded, nodes × tests."""
        return self._prices + (self.graph.moves @ self.regret).reshape(-1, self._tests)

    def doubts(self) -> Floats:
        """For each node, the largest chance that one of its tests leads on to an unexplored node."""
        met = self.expected(self.is_unexplored.astype(float))
        return np.where(self.graph.is_expanded, (self.graph.moves @ met).reshape(-1, self._tests).max(axis=1), 1.0)

    def expected(self, amounts: Floats) -> Floats:
        """From each node, the expected sum of `amounts` over the nodes that the policy visits."""
        totals, leaving = amounts.copy(), np.where(self.ordered == STOP, amounts, 0.0)
        totals[self._testing] = self._chain.total(amounts[self._testing] + self._moves @ leaving)
        return totals

    def visits(self, arrivals: Floats) -> Floats:
        """How often the policy visits each node, if it sets out from each with the weights `arrivals`."""
        return arrivals + self._moves.T @ self._chain.total(arrivals[self._testing], backwards=True)

    def _rows(self, nodes: Ints) -> Ints:
        return (nodes[:, None] * self._tests + np.arange(self._tests)).ravel()

    def _evaluate(self, work: Work) -> None:
        self._testing = np.flatnonzero(self.ordered != STOP)
        self._moves = self.graph.moves[self._testing * self._tests + self.ordered[self._testing]]
        self._chain = Chain(self._moves[:, self._testing], work)
        paid = self._on_leaving.copy()
        paid[self._testing] = self._prices[self._testing, self.ordered[self._testing]]
        self.regret = self.expected(paid)

    def _improved(self, open: Ints, moves: Any, work: Work) -> Ints:
        """A better choice at the `open` nodes. Sweeps are cheaper than evaluations, so it looks several tests ahead."""
        regret, stop, prices = self.regret.copy(), self._on_leaving[open], self._prices[open]
        work.spend(_PASS_WORK)
        for _ in range(_SWEEPS):
            work.spend(moves.nnz + 4 * prices.size)
            tests = prices + (moves @ regret).reshape(-1, self._tests)
            least = reduce(np.minimum, tests.T, stop)
            if (least >= regret[open] * (1 - 100 * ROUNDING)).all():
                break
            regret[open] = least
        return ordered_test(stop, tests)
