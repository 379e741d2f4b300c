"""What is believed of each row's class: evidence, calibration and priors. All of a policy but its rule."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.data.rows import Rows
from minrisk.decision.plan import LargestScore, Plan, regrets_of
from minrisk.decision.scored import Scored
from minrisk.evidence.base import Evidence
from minrisk.evidence.calibration.maps import Calibration, Uncalibrated
from minrisk.evidence.scores import ScoreColumns
from minrisk.solver.goal import Goal
from minrisk.solver.sample import Sample
from minrisk.theory.bayes import bayes_rule, bayes_rule_on, largest_score
from minrisk.theory.loss import Loss
from minrisk.theory.loss_values import LossValues
from minrisk.theory.posterior import log_odds, posterior, two_class_scores
from minrisk.theory.prior import prior_shift
from minrisk.theory.roc import LOWEST
from minrisk.theory.rule import PureRule, TableRule, ThresholdRule


@dataclass(frozen=True)
class Novelty:
    """Rows whose log-likelihood is below `threshold` under every class take `action`, whatever the rule says."""

    action: int
    rate: float
    threshold: float


@dataclass(frozen=True, eq=False)
class Belief:
    """Deciding and enforcing ask a belief for `scored` to `forced`, as they come below. Solving asks for `sample`.

    The calibrated evidence gives posteriors under `source_prior`. Users see them under `prior`, and the rule sees
    them under `rule_prior`, which stays put when a minimax or Neyman-Pearson policy is given a new prior. All three
    are None for outside scores whose prior is unknown. `raw` is always the evidence's own log scores, rows × classes.
    """

    evidence: Evidence
    calibration: Calibration
    source_prior: Floats | None = None
    prior: Floats | None = None
    rule_prior: Floats | None = None
    novelty: Novelty | None = None

    def losses(self, loss: Loss, rows: Rows) -> LossValues:
        """λ for these rows, in the form that the other methods take."""
        return loss.values(rows)

    def scored(self, rows: Rows, losses: LossValues, raw: Floats | None = None) -> Scored:
        densities = None if self.novelty is None else self.evidence.log_likelihood(rows)
        raw = self.evidence.log_scores(rows) if raw is None else raw
        return Scored(rows, raw.shape[1], losses=losses, raw=raw, log_likelihood=densities)

    def table(self, rule: PureRule, losses: LossValues) -> LossValues:
        """W, rescaled to go with the posteriors under `prior`."""
        if isinstance(rule, ThresholdRule):
            return LossValues(rule.table(losses.array, self.posterior(two_class_scores(rule.thresholds))))
        return rule.table(losses).scaled(self.rescale)

    def expected(self, raw: Floats, table: LossValues) -> Floats:
        """Σ_j table_ij P(j|x), rows × actions."""
        return table.conditional_risk(self.posterior(raw))

    def least(self, plan: Plan, raw: Floats, losses: LossValues) -> Ints:
        """Each row's action of least expected W, found by the plan's shortcut."""
        if isinstance(plan, ThresholdRule):
            return plan.choose(log_odds(raw))
        scores = self.calibration.apply(raw)
        if isinstance(plan, LargestScore):
            return largest_score(scores + plan.bias if plan.is_biased else scores)
        return bayes_rule(scores + self.rule_shift, regrets_of(plan, losses))

    def least_on(self, plan: Plan, rows: Rows, losses: LossValues) -> Ints:
        """`least`, from the rows. Given probabilities need not go to logs and back, which is most of the work."""
        if self._given_posteriors is None or not isinstance(plan, LossValues | TableRule):
            return self.least(plan, self.evidence.log_scores(rows), losses)
        return bayes_rule_on(self._given_posteriors.probabilities(rows).T, None, regrets_of(plan, losses))

    def forced(self, cases: Scored) -> Ints | None:
        """The action of each novel row, whatever the rule says; −1 for the others."""
        if self.novelty is None or cases.log_likelihood is None:
            return None
        return np.where(cases.log_likelihood.max(axis=1) < self.novelty.threshold, self.novelty.action, -1)

    def sample(self, cases: Scored, goal: Goal) -> Sample:
        """The cases as the solver sees them."""
        return Sample(
            self.log_scores(cases.raw),
            cases.losses,
            None if cases.labels is None else self.prior,
            cases.labels,
            cases.weights,
            self.forced(cases),
            log_odds(cases.raw) if cases.class_count == 2 else None,
            self.ranks_only,
            cases.groups,
            0 if goal.grouping is None else len(goal.grouping.names),
            explore=goal.explore,
        )

    def with_novelty(self, novel: tuple[int, float] | None, scored: Scored) -> "Belief":
        """Set the threshold so that less than the rate of these rows fall below it."""
        if novel is None or scored.log_likelihood is None:
            return self
        likeliest = scored.log_likelihood.max(axis=1)
        threshold = np.quantile(likeliest, novel[1], method="inverted_cdf", weights=scored.weights)
        return replace(self, novelty=Novelty(*novel, max(float(threshold), LOWEST)))

    def log_scores(self, raw: Floats) -> Floats:
        """log P(j|x) under `prior`, up to a constant per row."""
        return self.calibration.apply(raw) + self.shift

    def posterior(self, raw: Floats) -> Floats:
        return posterior(self.log_scores(raw))

    def posterior_of(self, rows: Rows) -> Floats:
        return self.posterior(self.evidence.log_scores(rows))

    @property
    def ranks_only(self) -> bool:
        return isinstance(self.evidence, ScoreColumns) and self.evidence.scale == "score"

    @cached_property
    def _given_posteriors(self) -> ScoreColumns | None:
        """The columns, if they hold probabilities that reach the rule unchanged."""
        evidence = self.evidence
        if not (isinstance(evidence, ScoreColumns) and evidence.scale == "proba"):
            return None
        unchanged = isinstance(self.calibration, Uncalibrated) and not (evidence.offset.any() or self.rule_shift.any())
        return evidence if unchanged else None

    @cached_property
    def shift(self) -> Floats:
        """What moves calibrated log scores to `prior`."""
        return self._shift_to(self.prior)

    @cached_property
    def rule_shift(self) -> Floats:
        """What moves calibrated log scores to `rule_prior`."""
        return self._shift_to(self.rule_prior)

    @property
    def rescale(self) -> Floats:
        """The factor on each class's column of W that keeps the actions as they are under `prior`."""
        return np.exp(self.rule_shift - self.shift)

    def _shift_to(self, prior: Floats | None) -> Floats:
        if self.source_prior is None or prior is None:
            return np.zeros(self.evidence.class_count)
        return prior_shift(self.source_prior, prior)
