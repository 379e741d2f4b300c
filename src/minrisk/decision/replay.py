"""Following rows to their actions, with each result hidden until it is ordered. With no tests, that is one step."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from minrisk.basics.arrays import Bools, Floats, Ints
from minrisk.theory.loss_values import LossValues


@dataclass(frozen=True, eq=False)
class Replay:
    actions: Ints
    """Under each part of the rule, parts × n."""
    uses: Floats
    """The mean uses of each test, tests × n."""
    prices: LossValues
    raw: Floats
    """The evidence's own log scores on stopping, under the likeliest part."""
    lacked: Bools
    """Whether a test was ordered of which the row holds neither a result nor word that it gave none."""

    def take(self, index: Ints | slice) -> "Replay":
        of_steps = self.actions[:, index], self.uses[:, index], self.prices.take(index)
        return Replay(*of_steps, self.raw[index], self.lacked[index])


def played(first: Ints, after: Callable[[Ints, Ints, Ints], Ints], actions: int, tests: int) -> tuple[Ints, Ints]:
    """Each row's action and its uses of each test, n × tests, from its `first` step.

    `after(chosen, going, uses)` gives the next steps of the rows `going`, whose `chosen` step was a test.
    """
    # Rules return the narrowest integers that will do, which would overflow as indices into a table.
    chosen, uses = first.astype(np.intp), np.zeros((len(first), tests), dtype=np.intp)
    while len(going := np.flatnonzero(chosen >= actions)):
        uses[going, chosen[going] - actions] += 1
        chosen[going] = after(chosen, going, uses)
    return chosen, uses
