"""The arithmetic of a policy, on one block of rows: evidence, calibration, prior, rule."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.data.rows import Rows
from minrisk.evidence.base import Evidence
from minrisk.evidence.calibration.maps import Calibration, Uncalibrated
from minrisk.evidence.scores import ScoreColumns
from minrisk.theory.bayes import bayes_rule, bayes_rule_on, largest_score
from minrisk.theory.loss import Loss
from minrisk.theory.posterior import log_odds, posterior, two_class_scores
from minrisk.theory.prior import prior_shift
from minrisk.theory.rule import PureRule, Rule, TableRule, ThresholdRule


@dataclass(frozen=True)
class Novelty:
    """Rows whose log-likelihood is below `threshold` under every class take `action`, whatever the rule says."""

    action: int
    rate: float
    threshold: float

    def flags(self, log_likelihood: Floats) -> np.ndarray:
        return log_likelihood.max(axis=1) < self.threshold


@dataclass(frozen=True, eq=False)
class Decider:
    """Everything that determines an action.

    The calibrated evidence gives posteriors under `source_prior`. Users see them under `prior`, and the rule sees
    them under `rule_prior`, which stays put when a minimax or Neyman-Pearson policy is given a new prior. All three
    are None for outside scores whose prior is unknown.
    """

    loss: Loss
    evidence: Evidence
    calibration: Calibration
    rule: Rule
    source_prior: Floats | None = None
    prior: Floats | None = None
    rule_prior: Floats | None = None
    novelty: Novelty | None = None
    unpriced: TableRule | None = None
    """W less its prices, where there is a capacity: what a hard capacity minimises."""

    @cached_property
    def shift(self) -> Floats:
        """What moves calibrated log scores to `prior`."""
        return self._shift_to(self.prior)

    @cached_property
    def rule_shift(self) -> Floats:
        """What moves calibrated log scores to `rule_prior`."""
        return self._shift_to(self.rule_prior)

    def posterior(self, raw: Floats) -> Floats:
        """P(j|x) under `prior`, from the evidence's own log scores."""
        return posterior(self.calibration.apply(raw) + self.shift)

    def choose(self, rows: Rows, draws: Floats | None = None) -> Ints:
        """Positions of the actions. A random rule needs one uniform draw per row."""
        if draws is None and (given := self._given_posteriors) is not None:
            columns, rule = given
            return bayes_rule_on(columns.probabilities(rows).T, None, rule.regrets(self.loss.values(rows)))
        raw, losses = self.evidence.log_scores(rows), self.loss.values(rows)
        if draws is None:
            chosen = self.choose_by(0, raw, losses)
        else:
            chosen, parts = np.empty(len(rows), dtype=np.intp), self.rule.part_for(draws)
            for part in np.unique(parts):
                drawn = parts == part
                chosen[drawn] = self.choose_by(part, raw[drawn], losses if losses.ndim == 2 else losses[:, :, drawn])
        if self.novelty is not None:
            chosen[self.novelty.flags(self.evidence.log_likelihood(rows))] = self.novelty.action
        return chosen

    def choose_by(self, part: int, raw: Floats, losses: Floats) -> Ints:
        """What one part of the rule does, novelty aside."""
        rule = self.rule.parts[part]
        if isinstance(rule, ThresholdRule):
            return rule.choose(log_odds(raw))
        scores = self.calibration.apply(raw)
        if (bias := self._biases[part]) is not None:
            return largest_score(scores + bias if self._has_bias[part] else scores)
        return bayes_rule(scores + self.rule_shift, rule.regrets(losses))

    def table(self, rule: PureRule, losses: Floats) -> Floats:
        """W, rescaled to go with the posteriors under `prior`."""
        if isinstance(rule, ThresholdRule):
            return rule.table(losses, self.posterior(two_class_scores(rule.thresholds)))
        rescale = np.exp(self.rule_shift - self.shift)
        return rule.table(losses) * (rescale if losses.ndim == 2 else rescale[:, None])

    def _shift_to(self, prior: Floats | None) -> Floats:
        if self.source_prior is None or prior is None:
            return np.zeros(len(self.loss.classes))
        return prior_shift(self.source_prior, prior)

    @cached_property
    def _given_posteriors(self) -> tuple[ScoreColumns, TableRule] | None:
        """Probabilities that reach W unchanged need not go to logs and back, which is most of the work."""
        evidence, rule = self.evidence, self.rule.parts[0]
        if not (isinstance(evidence, ScoreColumns) and evidence.scale == "proba" and isinstance(rule, TableRule)):
            return None
        unchanged = isinstance(self.calibration, Uncalibrated) and not (evidence.offset.any() or self.rule_shift.any())
        return (evidence, rule) if unchanged and self.novelty is None and self._biases[0] is None else None

    @cached_property
    def _biases(self) -> list[Floats | None]:
        """Where W is class-weighted 0-1, the rule is argmax_j s_j + bias_j, and needs no exponentials."""
        return [self._bias(part) for part in self.rule.parts]

    @cached_property
    def _has_bias(self) -> list[bool]:
        return [bias is not None and bool(bias.any()) for bias in self._biases]

    def _bias(self, rule: PureRule) -> Floats | None:
        if isinstance(rule, ThresholdRule) or self.loss.columns or len(self.loss.actions) != len(self.loss.classes):
            return None
        regrets = rule.regrets(self.loss.matrix)
        weights = regrets.max(axis=0)
        if weights.min() > 0 and np.array_equal(regrets, weights * (1 - np.eye(len(weights)))):
            return np.log(weights / weights.max()) + self.rule_shift
        return None
