"""The beliefs that results can lead to, each kept once, and the chances of moving between them."""

from collections.abc import Callable
from typing import Any

import numpy as np

from minrisk.basics.arrays import Bools, Floats, Ints
from minrisk.exact.sequential.chain import Work
from minrisk.exact.sequential.experiment import Experiment, keys_of, relative
from minrisk.exact.sequential.induction import TooLargeError
from minrisk.exact.sequential.stages import after
from minrisk.theory.posterior import posterior

MOST_MOVES = 5_000_000
_MOST_VALUES = 2**25
_MOST_ROUNDS = 5_000


class BeliefGraph:
    """A node is a stage and a belief. The graph only grows, so that one serves every loss that is tried.

    A class whose log-likelihood is `reach` below the best is dropped. That can only lower the regret.
    """

    def __init__(self, tests: tuple[Experiment, ...], reach: float, most_moves: int) -> None:
        classes = tests[0].masses.shape[1]
        self._tests, self._reach = tests, reach
        self.work = Work(min(most_moves, _MOST_VALUES // classes), "moves between beliefs")
        self._numbers: dict[int, int] = {}
        self._nodes = [(np.zeros((0, len(tests) + 1)), np.zeros((0, classes)))]
        self._moves = [(np.zeros(0, np.intp), np.zeros(0, np.intp), np.zeros(0))]
        self._expanded = [np.zeros(0, np.intp)]
        self._gather()

    def __len__(self) -> int:
        return len(self._numbers)

    def find(self, stages: Floats, logs: Floats) -> Ints:
        """Each row's node, or −1."""
        keys, where = np.unique(keys_of(self._within_reach(logs), stages), return_inverse=True)
        return self._numbers_of(keys)[where]

    def add(self, stages: Floats, logs: Floats) -> Ints:
        """Each row's node, made if it is new."""
        numbers = self._add(stages, logs)
        self._gather()
        return numbers

    def grow(self, nodes: Ints, rounds: int, may_test: Callable[[Floats, Floats], Bools]) -> None:
        """Add what follows `nodes` within so many tests, going on only from where `may_test(stages, beliefs)`."""
        if rounds > _MOST_ROUNDS:
            raise TooLargeError.of(rounds, _MOST_ROUNDS, "tests in a row")
        stages, logs = self.stages[nodes], self.logs[nodes]
        for _ in range(rounds):
            if not len(nodes):
                break
            nodes, stages, logs = self._expand(nodes, stages, logs)
            open = may_test(stages, posterior(logs))
            nodes, stages, logs = nodes[open], stages[open], logs[open]
        self._gather()

    def _expand(self, nodes: Ints, stages: Floats, logs: Floats) -> tuple[Ints, Floats, Floats]:
        """Add the moves from `nodes`, and return the nodes that are new."""
        self.work.spend(int((stages[:, :-1] > 0).sum(axis=0) @ [len(test) for test in self._tests]))
        beliefs, before = posterior(logs), (len(self), len(self._nodes))
        for t, test in enumerate(self._tests):
            able = np.flatnonzero(stages[:, t])
            chances = beliefs[able] @ test.masses.T
            source, result = np.nonzero(chances)
            targets = self._add(after(stages[able], t)[source], logs[able[source]] + test.logs[result])
            self._moves.append((nodes[able[source]] * len(self._tests) + t, targets, chances[source, result]))
        self._expanded.append(nodes)
        stages, logs = map(np.concatenate, zip(*self._nodes[before[1] :], strict=True))
        return np.arange(before[0], len(self)), stages, logs

    def _add(self, stages: Floats, logs: Floats) -> Ints:
        logs = self._within_reach(logs)
        keys, first, where = np.unique(keys_of(logs, stages), return_index=True, return_inverse=True)
        numbers = self._numbers_of(keys)
        new = np.flatnonzero(numbers < 0)
        numbers[new] = np.arange(len(self), len(self) + len(new))
        self._numbers.update(zip(keys[new].tolist(), numbers[new].tolist(), strict=True))
        self._nodes.append((stages[first[new]], logs[first[new]]))
        return numbers[where]

    def _numbers_of(self, keys: np.ndarray) -> Ints:
        return np.array([self._numbers.get(key, -1) for key in keys.tolist()], dtype=np.intp)

    def _within_reach(self, logs: Floats) -> Floats:
        logs = relative(logs)
        return np.where(logs < -self._reach, -np.inf, logs)

    def _gather(self) -> None:
        from scipy.sparse import csr_array

        self.stages, self.logs = map(np.concatenate, zip(*self._nodes, strict=True))
        sources, targets, chances = map(np.concatenate, zip(*self._moves, strict=True))
        self._nodes, self._moves = [(self.stages, self.logs)], [(sources, targets, chances)]
        self.beliefs = posterior(self.logs)
        self.is_expanded = np.zeros(len(self), dtype=bool)
        self.is_expanded[np.concatenate(self._expanded)] = True
        self.moves: Any = csr_array((chances, (sources, targets)), shape=(len(self) * len(self._tests), len(self)))
        """Row `node × tests + test` holds the chance of each next node."""
