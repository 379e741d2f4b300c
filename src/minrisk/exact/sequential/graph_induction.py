"""Exact backward induction for discrete results, with any number of classes."""

from functools import partial

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.exact.sequential.belief_graph import MOST_MOVES, BeliefGraph
from minrisk.exact.sequential.experiment import totals_by
from minrisk.exact.sequential.graph_policy import GraphPolicy
from minrisk.exact.sequential.induction import Design, Induction, Stakes, TooLargeError
from minrisk.theory.next_step import STOP


class Exact:
    """The method. It keeps its graph from one solution to the next, so only the latest may be asked anything."""

    def __init__(
        self, design: Design, tolerance: float = 1e-11, reach: float = np.inf, most_moves: int = MOST_MOVES
    ) -> None:
        """`tolerance` is the chance of going beyond what has been explored. The last two are the graph's."""
        self.design, self.tolerance = design, tolerance
        self.new_graph = partial(BeliefGraph, design.tests, reach, most_moves)
        self.graph = self.new_graph()
        self.latest: Ints | None = None

    def solve(self, stakes: Stakes) -> Induction:
        return GraphInduction(self, stakes)


class GraphInduction(Induction):
    def __init__(self, method: Exact, stakes: Stakes) -> None:
        super().__init__(method.design, stakes)
        graph, free = method.graph, method.design.free
        self._method, self.graph = method, graph
        stages = np.tile(self.design.first, (len(free), 1))
        self._starts = graph.find(stages, free.logs)
        if (self._starts < 0).any():
            self._starts = graph.add(stages, free.logs)
        open = self._starts[stakes.may_test(stages, graph.beliefs[self._starts])]
        self._policy = GraphPolicy.explored(graph, stakes, open, method.tolerance, method.latest)
        method.latest = self._policy.ordered
        self._arrivals = np.bincount(self._starts, free.masses.sum(axis=1), len(graph)).astype(float)
        self._known: tuple[Floats, np.ndarray] | None = None

    def regrets_of_tests(self, stages: Floats, logs: Floats) -> Floats:
        if self._known is None:
            self._known = self._policy.regrets_of_tests(), self._policy.doubts() <= 100 * self._method.tolerance
        (regrets, is_settled), nodes = self._known, self.graph.find(stages, logs)
        regrets = regrets[nodes]
        if len(others := np.flatnonzero((nodes < 0) | ~is_settled[nodes])):
            regrets[others] = self._afresh(stages[others], logs[others])
        return regrets

    def follow(self) -> Floats:
        graph, ordered, actions = self.graph, self._policy.ordered, len(self.stakes.regrets)
        visits = self._policy.visits(self._arrivals)
        met = np.flatnonzero(visits)
        steps = np.where(ordered[met] == STOP, self.stakes.actions(graph.logs[met]), actions + ordered[met])
        masses = visits[met, None] * graph.beliefs[met]
        return totals_by(steps, masses, actions + len(self.stakes.prices)).T[None]

    def gap(self) -> float:
        return 0.0

    def least_regret(self) -> float:
        return float(self._arrivals @ self._policy.regret)

    def _afresh(self, stages: Floats, logs: Floats) -> Floats:
        """For rows whose results the policy would not have led to. A graph of their own leaves ours as it is."""
        graph = self._method.new_graph()
        nodes = graph.add(stages, logs)
        try:
            return GraphPolicy.explored(graph, self.stakes, nodes, self._method.tolerance).regrets_of_tests()[nodes]
        except TooLargeError:
            if nodes.min() == nodes.max():
                raise
        regrets, low = np.empty((len(nodes), len(self.stakes.prices))), nodes <= nodes.max() // 2
        for half in (low, ~low):
            regrets[half] = self._afresh(stages[half], logs[half])
        return regrets
