"""Cases with their scores: what a rule is found on, and what it is judged on."""

from dataclasses import dataclass, replace

import numpy as np

from minrisk.assess.decided_batch import Judged
from minrisk.basics.arrays import Floats, Ints
from minrisk.decision.decider import Decider, Novelty
from minrisk.evidence.base import Evidence
from minrisk.evidence.calibration.maps import Calibration
from minrisk.evidence.scores import ScoreColumns
from minrisk.learn.assemble import make_decider
from minrisk.learn.crossfit import in_blocks
from minrisk.learn.inputs import Cases
from minrisk.solver.goal import Goal, Solution
from minrisk.solver.populations.rows import Sample
from minrisk.theory.posterior import log_odds
from minrisk.theory.prior import prior_shift
from minrisk.theory.roc import LOWEST


@dataclass(frozen=True, eq=False)
class Scored:
    cases: Cases
    raw: Floats
    """The evidence's own log scores."""
    log_likelihood: Floats | None = None

    @classmethod
    def by(cls, evidence: Evidence, cases: Cases, with_densities: bool) -> "Scored":
        densities = in_blocks(evidence.log_likelihood, cases.rows, evidence) if with_densities else None
        return cls(cases, in_blocks(evidence.log_scores, cases.rows, evidence), densities)

    def take(self, index: Ints) -> "Scored":
        densities = None if self.log_likelihood is None else self.log_likelihood[index]
        return Scored(self.cases.take(index), self.raw.T[:, index].T, densities)

    def judged(self, decider: Decider) -> Judged:
        cases = self.cases
        return Judged(decider, self.raw, cases.losses, cases.labels, cases.weights, self.flagged(decider.novelty))

    def flagged(self, novelty: Novelty | None) -> np.ndarray | None:
        return None if novelty is None or self.log_likelihood is None else novelty.flags(self.log_likelihood)


@dataclass(frozen=True, eq=False)
class Beliefs:
    """A policy less its rule."""

    evidence: Evidence
    calibration: Calibration
    source_prior: Floats | None
    prior: Floats | None
    novelty: Novelty | None = None

    @property
    def ranks_only(self) -> bool:
        return isinstance(self.evidence, ScoreColumns) and self.evidence.scale == "score"

    def with_novelty(self, novel: tuple[int, float] | None, scored: Scored) -> "Beliefs":
        """Set the threshold so that less than the rate of these rows fall below it."""
        if novel is None or scored.log_likelihood is None:
            return self
        likeliest = scored.log_likelihood.max(axis=1)
        threshold = np.quantile(likeliest, novel[1], method="inverted_cdf", weights=scored.cases.weights)
        return replace(self, novelty=Novelty(*novel, max(float(threshold), LOWEST)))

    def sample(self, scored: Scored) -> Sample:
        cases, scores, flagged = scored.cases, self.calibration.apply(scored.raw), scored.flagged(self.novelty)
        if self.source_prior is not None and self.prior is not None:
            scores = scores + prior_shift(self.source_prior, self.prior)
        return Sample(
            scores,
            cases.losses,
            None if cases.labels is None else self.prior,
            cases.labels,
            cases.weights,
            None if self.novelty is None or flagged is None else np.where(flagged, self.novelty.action, -1),
            log_odds(scored.raw) if scores.shape[1] == 2 else None,
            self.ranks_only,
        )

    def decider(self, goal: Goal, solution: Solution) -> Decider:
        return make_decider(
            goal, solution, self.evidence, self.calibration, self.source_prior, self.prior, self.novelty
        )
