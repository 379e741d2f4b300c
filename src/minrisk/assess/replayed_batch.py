"""A decided batch whose policy orders tests. Each row is judged on where its replay ends, and pays for what it used."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from minrisk.assess.decided_batch import DecidedBatch
from minrisk.basics.arrays import Floats, Ints
from minrisk.data.cases import Cases
from minrisk.decision.decider import Decider
from minrisk.decision.scored import Scored
from minrisk.decision.sequential.decider import SequentialDecider
from minrisk.decision.sequential.replay import Replay, as_rationed, replay
from minrisk.theory.bayes import largest_score
from minrisk.theory.loss import Loss
from minrisk.theory.loss_values import LossValues


@dataclass(frozen=True, eq=False)
class ReplayedBatch(DecidedBatch):
    """The cases' scores are those on stopping, under the likeliest part of the rule."""

    replays: tuple[Replay, ...]
    prices: LossValues
    untested: Floats
    """The evidence's own log scores before any test."""

    @classmethod
    def replaying(cls, decider: SequentialDecider, cases: Scored) -> "ReplayedBatch":
        offered, marked_done = decider.offered(cases.rows), decider.evidence.closed(cases.rows)
        if cases.decided is None:
            replays = tuple(replay(decider, part, offered, marked_done) for part in range(len(decider.rule.parts)))
        else:
            replays = (as_rationed(cases.decided, offered, marked_done),)
        untested = offered.results.log_scores(np.arange(len(cases)), np.zeros_like(offered.results.counts))
        ended = replace(cases, raw=replays[int(decider.rule.shares.argmax())].raw)
        return cls(decider, ended, replays, offered.prices, untested)

    def take(self, index: Ints | slice) -> "ReplayedBatch":
        replays = tuple(one.take(index) for one in self.replays)
        return ReplayedBatch(
            self.decider, self.cases.take(index), replays, self.prices.take(index), self.untested[index]
        )

    @cached_property
    def choices(self) -> list[tuple[float, Ints]]:
        return [
            (share, one.actions) for share, one in zip(self.decider.rule.shares.tolist(), self.replays, strict=True)
        ]

    @cached_property
    def most_probable(self) -> Ints:
        """Before any test: the rule that this is compared with buys none."""
        return largest_score(self.decider.calibration.apply(self.untested) + self.decider.shift).astype(np.intp)

    @cached_property
    def uses(self) -> Floats:
        """Each row's mean uses of each test, tests × n."""
        return np.tensordot(self.decider.rule.shares, [one.uses.T for one in self.replays], 1)

    def own_losses(self, losses: LossValues) -> Floats:
        return super().own_losses(losses) + (self.prices.by_row * self.uses[:, None]).sum(axis=0)


def decided_batch(decider: Decider, cases: Cases, realised_loss: Loss | None = None) -> DecidedBatch:
    """`DecidedBatch.of`, for any decider."""
    batch = DecidedBatch.of(decider, cases, realised_loss)
    return ReplayedBatch.replaying(decider, batch.cases) if isinstance(decider, SequentialDecider) else batch
