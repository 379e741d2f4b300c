"""Cases with their losses, and then with their scores: what a rule is found on, and what it is judged on."""

from dataclasses import dataclass

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.data.cases import Cases
from minrisk.decision.decider import Novelty
from minrisk.evidence.base import Evidence
from minrisk.theory.loss_values import LossValues


@dataclass(frozen=True, eq=False, kw_only=True)
class CostedCases(Cases):
    losses: LossValues
    """λ, as it is known when deciding."""
    realised: LossValues | None = None
    """What each action really cost, where that is known only afterwards."""

    @property
    def paid(self) -> LossValues:
        """The loss that the figures come from."""
        return self.realised or self.losses

    def mean_loss(self) -> Floats:
        """E[λ_ij | j], k × c; without labels, the mean over all the rows."""
        if self.losses.is_fixed:
            return self.losses.array
        members = True if self.labels is None else self.labels == np.arange(self.class_count)[:, None]
        return self.losses.class_means(self.row_weights * members)

    def scored_by(self, evidence: Evidence, with_densities: bool) -> "Scored":
        densities = evidence.in_blocks(evidence.log_likelihood, self.rows) if with_densities else None
        return self.viewed_as(Scored, raw=evidence.in_blocks(evidence.log_scores, self.rows), log_likelihood=densities)


@dataclass(frozen=True, eq=False, kw_only=True)
class Scored(CostedCases):
    raw: Floats
    """The evidence's own log scores, n × c."""
    log_likelihood: Floats | None = None

    def forced(self, novelty: Novelty | None) -> Ints | None:
        """The action of each novel row, whatever the rule says; −1 for the others."""
        if novelty is None or self.log_likelihood is None:
            return None
        return np.where(novelty.flags(self.log_likelihood), novelty.action, -1)
