"""Where rows end, with each result hidden until it is ordered. With no tests, that is after one step."""

from dataclasses import dataclass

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
