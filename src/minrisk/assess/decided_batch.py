"""Scored cases with what a policy made of them: the input of every measurement."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.data.cases import Cases
from minrisk.decision.decider import Decider
from minrisk.decision.scored import Scored
from minrisk.theory.bayes import largest_score
from minrisk.theory.loss import Loss
from minrisk.theory.loss_values import LossValues
from minrisk.theory.posterior import posterior


@dataclass(frozen=True, eq=False)
class DecidedBatch:
    """One batch or fold. Folds have their own deciders, each made without that fold's labels.

    Without labels, each row belongs to every class in proportion to its posterior. Classes are on the first axis.
    """

    decider: Decider
    cases: Scored

    @classmethod
    def of(cls, decider: Decider, cases: Cases, realised_loss: Loss | None = None) -> "DecidedBatch":
        evidence, rows = decider.evidence, cases.rows
        densities = None if decider.novelty is None else evidence.log_likelihood(rows)
        raw, losses = evidence.log_scores(rows), decider.losses(rows)
        realised = None if realised_loss is None else realised_loss.values(rows, cases.labels)
        return cls(
            decider, cases.viewed_as(Scored, raw=raw, losses=losses, realised=realised, log_likelihood=densities)
        )

    def take(self, index: Ints | slice) -> "DecidedBatch":
        return DecidedBatch(self.decider, self.cases.take(index))

    @cached_property
    def choices(self) -> list[tuple[float, Ints]]:
        """Each part of the rule: its probability, and its action for every row. Figures average over the parts."""
        if self.cases.decided is not None:
            return [(share, self.cases.decided) for share in self.decider.rule.shares.tolist()]
        parts, forced = [], self.cases.forced(self.decider.novelty)
        for part, share in enumerate(self.decider.rule.shares.tolist()):
            # Rules return the narrowest integers that will do, which would overflow as indices into a table.
            chosen = self.decider.choose_by(part, self.cases.raw, self.cases.losses).astype(np.intp)
            chosen = self.decider.split_by_x(chosen, self.cases.rows)
            parts.append((share, chosen if forced is None else np.where(forced < 0, chosen, forced)))
        return parts

    @cached_property
    def scores(self) -> Floats:
        return np.ascontiguousarray((self.decider.calibration.apply(self.cases.raw) + self.decider.shift).T)

    @cached_property
    def posteriors(self) -> Floats:
        return posterior(self.scores.T).T

    @cached_property
    def most_probable(self) -> Ints:
        return largest_score(self.scores.T).astype(np.intp)

    def own_losses(self, losses: LossValues) -> Floats:
        """What the rule's action would cost under each class, c × n."""
        first, *others = (share * losses.of_actions(chosen) for share, chosen in self.choices)
        return sum(others, first)
