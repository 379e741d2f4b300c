"""Evidence, calibration and priors: all of a policy but its rule."""

from dataclasses import dataclass, replace

import numpy as np

from minrisk.basics.arrays import Floats
from minrisk.criteria.base import Criterion
from minrisk.decision.decider import Decider, Novelty
from minrisk.decision.scored import Scored
from minrisk.evidence.base import Evidence
from minrisk.evidence.calibration.maps import Calibration
from minrisk.evidence.scores import ScoreColumns
from minrisk.solver.goal import Goal, Solution
from minrisk.solver.populations.rows import Sample
from minrisk.theory.posterior import log_odds
from minrisk.theory.prior import prior_shift
from minrisk.theory.roc import LOWEST


@dataclass(frozen=True, eq=False)
class PosteriorModel:
    evidence: Evidence
    calibration: Calibration
    source_prior: Floats | None
    prior: Floats | None
    novelty: Novelty | None = None

    @property
    def ranks_only(self) -> bool:
        return isinstance(self.evidence, ScoreColumns) and self.evidence.scale == "score"

    def with_novelty(self, novel: tuple[int, float] | None, scored: Scored) -> "PosteriorModel":
        """Set the threshold so that less than the rate of these rows fall below it."""
        if novel is None or scored.log_likelihood is None:
            return self
        likeliest = scored.log_likelihood.max(axis=1)
        threshold = np.quantile(likeliest, novel[1], method="inverted_cdf", weights=scored.weights)
        return replace(self, novelty=Novelty(*novel, max(float(threshold), LOWEST)))

    def sample(self, cases: Scored, goal: Goal) -> Sample:
        """The cases as the solver sees them."""
        scores = self.calibration.apply(cases.raw)
        if self.source_prior is not None and self.prior is not None:
            scores = scores + prior_shift(self.source_prior, self.prior)
        return Sample(
            scores,
            cases.losses,
            None if cases.labels is None else self.prior,
            cases.labels,
            cases.weights,
            cases.forced(self.novelty),
            log_odds(cases.raw) if scores.shape[1] == 2 else None,
            self.ranks_only,
            cases.groups,
            0 if goal.grouping is None else len(goal.grouping.names),
        )

    def decider(self, criterion: Criterion, goal: Goal, solution: Solution) -> Decider:
        multipliers = zip(goal.constraints, solution.dual.multipliers.tolist(), strict=True)
        prices = {one.limit: price for one, price in multipliers if one.limit.is_simple}
        limits = tuple(replace(limit, price=prices.get(limit, 0.0)) for limit in goal.limits)
        if any(limit.is_quota for limit in limits):
            limits = tuple(limit if limit.is_quota else replace(limit, promise="aimed") for limit in limits)
        on_actions = [limit for limit in goal.by_limit if limit.test is None]
        has_shares = any(limit.is_share for limit in on_actions)
        return Decider(
            goal.loss,
            self.evidence,
            self.calibration,
            solution.rule,
            source_prior=self.source_prior,
            prior=self.prior,
            rule_prior=self.prior,
            novelty=self.novelty,
            unpriced=replace(solution.table, price=np.zeros(len(goal.loss.actions))) if has_shares else None,
            limits=limits,
            keeps_actions=criterion.keeps_actions or not all(limit.is_capacity for limit in on_actions),
            grouping=goal.grouping,
        )
