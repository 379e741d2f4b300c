"""What a policy would have done on rows whose results are all known: each stays hidden until it is ordered."""

from dataclasses import dataclass

import numpy as np

from minrisk.basics.arrays import Bools, Floats, Ints
from minrisk.decision.sequential.decider import Offered, SequentialDecider


@dataclass(frozen=True, eq=False)
class Replay:
    actions: Ints
    uses: Ints
    """How often each test was ordered, n × tests."""
    raw: Floats
    """The evidence's own log scores on stopping."""
    lacked: Bools
    """Whether a test was ordered of which the row holds neither a result nor word that it gave none."""

    def take(self, index: Ints | slice) -> "Replay":
        return Replay(self.actions[index], self.uses[index], self.raw[index], self.lacked[index])


def replay(decider: SequentialDecider, part: int, offered: Offered, marked_done: Bools) -> Replay:
    """A test whose result a row lacks is paid for, gives nothing, and is not ordered again."""
    counts, actions = offered.results.counts, len(decider.actions)
    seen, closed = np.zeros_like(counts), np.zeros(counts.shape, dtype=bool)
    chosen, raw = np.empty(len(counts), dtype=np.intp), np.empty((len(counts), len(decider.classes)))
    going = np.arange(len(counts))
    while len(going):
        standing = decider.standing(part, offered, going, seen[going], closed[going])
        chosen[going], raw[going] = decider.next_steps(part, standing, offered), standing.raw
        going = going[chosen[going] >= actions]
        cells = going, chosen[going] - actions
        closed[cells] = seen[cells] == counts[cells]
        seen[cells] += ~closed[cells]
    return Replay(chosen, seen + closed, raw, np.logical_or.reduce(closed & ~marked_done, axis=1))


def as_rationed(decided: Ints, offered: Offered, marked_done: Bools) -> Replay:
    """The replay that `rationing.Queue.replayed` has already made of these rows."""
    uses, counts = decided[:, 1:], offered.results.counts
    raw = offered.results.log_scores(np.arange(len(uses)), np.minimum(uses, counts))
    return Replay(decided[:, 0], uses, raw, np.logical_or.reduce((uses > counts) & ~marked_done, axis=1))
