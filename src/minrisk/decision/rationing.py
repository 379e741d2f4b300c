"""Quotas on tests. In each round, a period's places go to the rows that gain most, and the others do without."""

from collections.abc import Sequence

import numpy as np

from minrisk.basics.arrays import Bools, Floats, Ints
from minrisk.data.rows import Rows
from minrisk.decision.batches import incomplete
from minrisk.decision.decider import Decider
from minrisk.decision.quota import Earlier, cap_of
from minrisk.solver.assignment import Cap


class Queue:
    """Consecutive blocks of rows that share the places. Each block has its decider, as the folds of a fit do."""

    def __init__(
        self, blocks: Sequence[tuple[Decider, Rows]], caps: Sequence[Cap], order: Floats | None = None
    ) -> None:
        self._blocks = [(decider, decider.scored(rows)) for decider, rows in blocks]
        self._starts = np.cumsum([0, *(len(rows) for _, rows in blocks)])
        self._actions = len(blocks[0][0].actions)
        self._caps = [(int(cap.actions.argmax()) - self._actions, cap) for cap in caps]
        self._order = np.arange(self._starts[-1]) if order is None else order
        self.counts = np.concatenate([cases.tested.results.counts for _, cases in self._blocks if cases.tested])

    def next_steps(self, seen: Ints, closed: Bools, had: Bools, going: Ints) -> Ints:
        """For the rows `going`. `had` marks the tests that have taken up a place already."""
        closed, steps, gains, asking = closed.copy(), np.full(len(seen), -1), np.zeros(len(seen)), going
        while len(asking):
            steps[asking], gains[asking] = self._wishes(asking, seen, closed)
            refused = np.zeros(len(seen), dtype=bool)
            for test, cap in self._caps:
                wanting = np.flatnonzero((steps == self._actions + test) & ~refused)
                beyond = self._beyond(cap, wanting, gains, had[:, test])
                closed[beyond, test] = refused[beyond] = True
            asking = np.flatnonzero(refused)
        return steps[going]

    def replayed(self) -> Ints:
        """Each row's action and then its uses of each test, with every result hidden until it is ordered."""
        uses, chosen = np.zeros_like(self.counts), np.empty(len(self.counts), dtype=np.intp)
        going = np.arange(len(chosen))
        while len(going):
            chosen[going] = self.next_steps(np.minimum(uses, self.counts), uses > self.counts, uses > 0, going)
            going = going[chosen[going] >= self._actions]
            uses[going, chosen[going] - self._actions] += 1
        return np.column_stack([chosen, uses])

    def peaks(self, replayed: Ints) -> list[float]:
        """The most of each quota that any period uses."""
        return [float(cap.used_by(replayed[:, 1 + test] > 0).max()) for test, cap in self._caps]

    def _wishes(self, index: Ints, seen: Ints, closed: Bools) -> tuple[Ints, Floats]:
        """Each row's step, and what its best test gains over the best step without that test."""
        steps, gains = [], []
        parts = np.split(index, np.searchsorted(index, self._starts[1:-1]))
        for (decider, cases), start, own in zip(self._blocks, self._starts, parts, strict=False):
            if len(own):
                asked = cases.take(own - start).after(np.where(closed[own], -1, seen[own]))
                standing = decider.standing(0, asked)
                steps.append(decider.next_steps(0, asked))
                regrets = decider.planners[0].regrets_of_tests(standing)
                is_wished = steps[-1][:, None] == self._actions + np.arange(regrets.shape[1])
                otherwise = np.minimum(standing.stop_regret(), np.where(is_wished, np.inf, regrets).min(axis=1))
                gains.append(otherwise - np.where(is_wished, regrets, 0.0).sum(axis=1))
        return np.concatenate(steps), np.concatenate(gains)

    def _beyond(self, cap: Cap, wanting: Ints, gains: Floats, had: Bools) -> Ints:
        """Those of the rows `wanting` that find no place, when they queue by their gain for each unit of the quota."""
        room, amounts = cap.room - cap.used_by(had), cap.amounts[wanting]
        worth = np.divide(gains[wanting], amounts, out=np.full(len(wanting), np.inf), where=amounts > 0)
        queue, beyond = wanting[np.lexsort((self._order[wanting], -worth))], []
        for row, period, amount in zip(
            *(one.tolist() for one in (queue, cap.periods[queue], cap.amounts[queue])), strict=True
        ):
            if amount > room[period]:
                beyond.append(row)
            else:
                room[period] -= amount
        return np.array(beyond, dtype=np.intp)


def queue_of(decider: Decider, rows: Rows, order: Floats | None = None, earlier: Earlier | None = None) -> Queue:
    size = decider.block_size
    blocks = [(decider, rows.block(start, min(start + size, len(rows)))) for start in range(0, len(rows), size)]
    return Queue(blocks, [cap_of(quota, rows, earlier=earlier) for quota in decider.quotas], order)


def rationed(
    decider: Decider, rows: Rows, own: Ints | None, fallback: int | None, order: Floats | None, earlier: Earlier | None
) -> Ints:
    """`enforcement.enforced`, for tests. A row that has a test's result, or marks it as done, has used a place."""
    assert own is not None
    whole = np.arange(len(rows)) if fallback is None else np.flatnonzero(~incomplete(decider, rows))
    if not len(whole):
        return own
    rows, chosen = rows.take(whole), own.copy()
    queue = queue_of(decider, rows, None if order is None else order[whole], earlier)
    closed = decider.sequential.closed(rows)
    chosen[whole] = queue.next_steps(queue.counts, closed, closed | (queue.counts > 0), np.arange(len(rows)))
    return chosen
