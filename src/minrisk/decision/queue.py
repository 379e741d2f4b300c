"""Rows that compete for places. In each round, a period's places go to the rows whose step risks gain most by them."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from minrisk.basics.arrays import Bools, Floats, Ints
from minrisk.basics.errors import InfeasibleError
from minrisk.basics.parallel import map_blocks
from minrisk.data.rows import Rows
from minrisk.decision.decider import Decider
from minrisk.decision.scored import Scored
from minrisk.solver.assignment import Cap, assign_within, capped_by
from minrisk.theory.next_step import played

OPEN = -1
"""Stands for the step of a row that is still to be decided."""


class Queue:
    """Consecutive blocks of rows, each with its decider, as the folds of a fit have.

    A random rule takes one of the `draws` for each row. Rows that gain the same get their places in `order`.
    """

    def __init__(
        self, blocks: Sequence[tuple[Decider, Rows | Scored]], draws: Floats | None, order: np.ndarray | None = None
    ) -> None:
        self._blocks, self._draws, self._starts = blocks, draws, np.cumsum([0, *(len(rows) for _, rows in blocks)])
        self._order = np.arange(self._starts[-1]) if order is None else np.argsort(order, kind="stable")
        self.on_asking: Callable[[Decider, Ints | slice, Scored, Ints], None] | None = None
        """It is shown some rows' decider, positions, scores and own steps, so that nobody need score them again."""
        self._actions, self._tests = len(blocks[0][0].actions), len(blocks[0][0].tests)

    @classmethod
    def of(cls, decider: Decider, rows: Rows, draws: Floats | None, order: Floats | None = None) -> "Queue":
        size, starts = decider.block_size, range(0, len(rows), decider.block_size)
        return cls([(decider, rows.block(start, min(start + size, len(rows)))) for start in starts], draws, order)

    def next_steps(self, settled: Ints, uses: Ints, caps: Sequence[Cap], *, are_whole: bool = True) -> Ints:
        """`settled`, with a step for each row that is OPEN. A row that has had a test has used one of its places.

        Unless the periods `are_whole`, spare places are kept for the rows still to come.
        """
        to_fill = capped_by(caps) if caps and are_whole else np.zeros(self._actions + self._tests, dtype=bool)
        if uses.any():
            caps = [replace(cap, room=(cap.room - used_by_tests(cap, uses)).clip(0)) for cap in caps]
        chosen, wanted, settled, uses = settled, settled.copy(), settled.copy(), uses.copy()
        # Column by column, since NumPy is slow along a short row.
        risks, asking = np.empty((len(settled), self._actions + self._tests), order="F"), settled == OPEN
        while asking.any():
            self._ask(asking, uses, wanted, risks, settled, to_fill)
            if caps and not (is_open := self._blocks[0][0].open_to_overflow(capped_by(caps))).all():
                capped = np.flatnonzero(asking & capped_by(caps)[wanted])
                is_allowed = is_open | (np.arange(len(is_open)) == wanted[capped, None])
                risks[capped] = np.where(is_allowed, risks[capped], np.inf)
            # A row that is refused a test plans again without it, so the tests' quotas can be met one at a time.
            binding = [cap for cap in caps if cap.is_over(wanted).any()][:1] if self._tests else caps
            chosen = self._within(binding, settled, risks)
            asking = (wanted >= self._actions) & (chosen != wanted)
            uses[asking, wanted[asking] - self._actions] = -1
        return chosen

    def replay(self, caps: Sequence[Cap]) -> Ints:
        """`Cases.decided`: each row's action and then its uses of each test."""

        def after(chosen: Ints, going: Ints, uses: Ints) -> Ints:
            return self.next_steps(np.where(chosen < self._actions, chosen, OPEN), uses, caps)[going]

        count = len(self._order)
        first = self.next_steps(np.full(count, OPEN), np.zeros((count, self._tests), dtype=np.intp), caps)
        return np.column_stack(played(first, after, self._actions, self._tests))

    def _ask(self, asking: Bools, uses: Ints, wanted: Ints, risks: Floats, settled: Ints, to_fill: Bools) -> None:
        """Fill in the rule's own steps and the step risks, and settle the novel rows."""

        def ask(block: int, _: int) -> None:
            (decider, rows), (start, stop) = self._blocks[block], self._starts[block : block + 2]
            if not (some := asking[start:stop]).any():
                return
            rows, index = rows.where(some), slice(start, stop) if some.all() else start + np.flatnonzero(some)
            cases = rows.after(uses[index]) if isinstance(rows, Scored) else decider.scored(rows, uses[index])
            wanted[index] = own = decider.drawn_steps(cases, None if self._draws is None else self._draws[index])
            if self.on_asking is not None:
                self.on_asking(decider, index, cases, own)
            unpriced, moves = decider.filling(to_fill)
            found = unpriced.step_risks(int(decider.rule.shares.argmax()), cases)
            # The rule's own step comes out best, whatever the rounding, but for the places that a row may move to.
            rivals = np.where(moves[own], np.inf, found) if moves.any() else found
            found[np.arange(len(own)), own] = np.nextafter(rivals.min(axis=1), -1)
            risks[index] = found
            if (forced := decider.belief.forced(cases)) is not None:
                settled[index] = forced

        map_blocks(ask, len(self._blocks), 1)

    def _within(self, caps: Sequence[Cap], settled: Ints, risks: Floats) -> Ints:
        """The open rows share the room that the others leave."""
        rows, left, chosen = self._order[settled[self._order] == OPEN], [], settled.copy()
        others = np.flatnonzero(settled != OPEN)
        for cap in caps:
            room = cap.room - cap.take(others).used(settled[others])
            if (room < 0).any():
                raise InfeasibleError(
                    f"Novel or incomplete rows alone take more than {cap.name} allows. Give such rows another "
                    "action, or allow more."
                )
            left.append(replace(cap.take(rows), room=room))
        if len(rows):
            chosen[rows] = assign_within(risks.T.take(rows, axis=1).T, left)
        return chosen


def used_by_tests(cap: Cap, uses: Ints) -> Floats:
    return cap.used_by((uses > 0) @ cap.actions[len(cap.actions) - uses.shape[1] :])
