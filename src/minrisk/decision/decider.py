"""The arithmetic of a policy, on one block of rows: evidence, calibration, prior, rule."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.basics.parallel import block_rows
from minrisk.data.grouping import Grouping
from minrisk.data.names import Label
from minrisk.data.reading import Reading
from minrisk.data.rows import Rows
from minrisk.decision.plan import LargestScore, Plan, plan_of
from minrisk.decision.quota import with_given
from minrisk.decision.reference import Reference
from minrisk.evidence.base import Evidence
from minrisk.evidence.calibration.maps import Calibration, Uncalibrated
from minrisk.evidence.known.split import SplitByX
from minrisk.evidence.scores import ScoreColumns
from minrisk.limits.limit import Limit
from minrisk.theory.bayes import bayes_rule, bayes_rule_on, largest_score
from minrisk.theory.group_rule import GroupRule
from minrisk.theory.loss import Loss
from minrisk.theory.loss_values import LossValues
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
    limits: tuple[Limit, ...] = ()
    keeps_actions: bool = False
    """Whether a new prior leaves the actions as they are."""
    array_columns: tuple[str, ...] | None = None
    """The names that the columns of a plain array stand for."""
    reading: Reading = field(default_factory=Reading)
    """What the user said about the columns' values when fitting. Use `batches.reading_of`, which completes it."""
    split: SplitByX | None = None
    """Known distributions: where x itself, and not just its posteriors, settles the action."""
    grouping: Grouping | None = None
    """The columns that limits hold per value of, which the rule therefore reads."""
    reference: Reference | None = None
    """What the rows were like, for checking an input against. No action depends on it."""

    @cached_property
    def quotas(self) -> tuple[Limit, ...]:
        return tuple(limit for limit in self.limits if limit.is_quota)

    @cached_property
    def shares(self) -> tuple[Limit, ...]:
        """The limits that a hard capacity keeps exactly."""
        return tuple(limit for limit in self.limits if limit.is_share and limit.test is None)

    @cached_property
    def limits_errors(self) -> bool:
        """Whether the rule was set to keep rates which any change of its actions would void."""
        return any(not (limit.is_quota or limit.is_capacity) for limit in self.limits if limit.test is None)

    @property
    def classes(self) -> tuple[Label, ...]:
        return self.loss.classes

    @property
    def actions(self) -> tuple[Label, ...]:
        return self.loss.actions

    @property
    def table_columns(self) -> tuple[str, ...]:
        """The columns that the table W depends on; none if it is the same for every row."""
        return (*self.loss.columns, *(self.grouping.values if self.grouping else ()))

    @property
    def limit_columns(self) -> tuple[str, ...]:
        """The columns that the limits read."""
        of_quotas = (name for quota in self.quotas for name in quota.columns)
        return (*(self.grouping.values if self.grouping else ()), *of_quotas)

    def with_quotas(self, texts: str | Iterable[str] | None) -> "Decider":
        """Each replaces the quota that counts the same thing in the same periods, if there is one."""
        if not texts:
            return self
        texts = [texts] if isinstance(texts, str) else texts
        return replace(self, limits=with_given(self.limits, texts, self.loss, self.tests))

    @property
    def without_quotas(self) -> "Decider":
        """For points that are no real input, such as those of a plot."""
        return replace(self, limits=tuple(one for one in self.limits if not one.is_quota)) if self.quotas else self

    def losses(self, rows: Rows) -> LossValues:
        """λ for these rows, with their groups."""
        return losses_with_groups(self.loss, self.grouping, rows)

    def within(self, groups: Ints) -> "Decider":
        """What this does to the rows in these groups, one of each column, as a decider that reads no group."""
        parts = tuple(part.within(groups) if isinstance(part, GroupRule) else part for part in self.rule.parts)
        unpriced = self.unpriced.within(groups) if isinstance(self.unpriced, GroupRule) else self.unpriced
        return replace(self, rule=replace(self.rule, parts=parts), unpriced=unpriced, grouping=None)

    @property
    def tests(self) -> tuple[str, ...]:
        """The tests that it may order. Only a `SequentialDecider` has any."""
        return ()

    @property
    def steps(self) -> tuple[Label, ...]:
        """What `choose` gives positions in."""
        return self.actions + self.tests

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """The columns that it reads, in the order of a plain array."""
        read = dict.fromkeys(self.evidence.columns + self.loss.columns + self.limit_columns)
        return tuple(dict.fromkeys([*(name for name in self.array_columns or () if name in read), *read]))

    def columns_in(self, names: Sequence[str]) -> list[str]:
        """What it reads of a table that has the columns `names`: those that it needs, and any results."""
        optional = set(self.evidence.columns) - set(self.evidence.needed_columns)
        needed = [name for name in self.columns if name not in optional]
        return list(dict.fromkeys([*needed, *self.evidence.optional_columns(names)]))

    @property
    def has_optional_columns(self) -> bool:
        return bool(self.tests) or self.evidence.needed_columns != self.evidence.columns

    @cached_property
    def block_size(self) -> int:
        """How many rows to decide at a time."""
        classes, actions = len(self.classes), len(self.actions)
        return block_rows(len(self.columns) + (classes * actions if self.table_columns else max(classes, actions)))

    @cached_property
    def plans(self) -> list[Plan]:
        return [part if self.grouping else plan_of(part, self.loss, self.rule_shift) for part in self.rule.parts]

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

    def posterior_of(self, rows: Rows) -> Floats:
        return self.posterior(self.evidence.log_scores(rows))

    def choose(self, rows: Rows, draws: Floats | None = None) -> Ints:
        """Positions of the actions. A random rule needs one uniform draw per row."""
        if draws is None and (given := self._given_posteriors) is not None:
            columns, rule = given
            return bayes_rule_on(
                columns.probabilities(rows).T, None, self._fixed_regrets or rule.regrets(self.losses(rows))
            )
        raw, losses = self.evidence.log_scores(rows), self.losses(rows)
        if draws is None or not self.rule.is_random:
            chosen = self.split_by_x(self.choose_by(0, raw, losses), rows)
        else:
            chosen, parts = np.empty(len(rows), dtype=np.intp), self.rule.part_for(draws)
            for part in np.unique(parts):
                drawn = parts == part
                chosen[drawn] = self.choose_by(part, raw[drawn], losses.take(np.flatnonzero(drawn)))
        if self.novelty is not None:
            chosen[self.novelty.flags(self.evidence.log_likelihood(rows))] = self.novelty.action
        return chosen

    def choose_by(self, part: int, raw: Floats, losses: LossValues) -> Ints:
        """What one part of the rule does, novelty aside."""
        plan = self.plans[part]
        if isinstance(plan, ThresholdRule):
            return plan.choose(log_odds(raw))
        scores = self.calibration.apply(raw)
        if isinstance(plan, LargestScore):
            return largest_score(scores + plan.bias if plan.is_biased else scores)
        return bayes_rule(scores + self.rule_shift, self._fixed_regrets or plan.regrets(losses))

    def split_by_x(self, chosen: Ints, rows: Rows) -> Ints:
        """The rule's actions, with those of `split` in their place wherever it has one."""
        return chosen if self.split is None else self.split.choose_rows(self.evidence, rows, chosen)

    def table(self, rule: PureRule, losses: LossValues) -> LossValues:
        """W, rescaled to go with the posteriors under `prior`."""
        if isinstance(rule, ThresholdRule):
            return LossValues(rule.table(losses.array, self.posterior(two_class_scores(rule.thresholds))))
        rescale = np.exp(self.rule_shift - self.shift)
        return rule.table(losses).scaled(rescale)

    def _shift_to(self, prior: Floats | None) -> Floats:
        if self.source_prior is None or prior is None:
            return np.zeros(len(self.loss.classes))
        return prior_shift(self.source_prior, prior)

    @cached_property
    def _fixed_regrets(self) -> LossValues | None:
        """Where every row has the same W. For one row, working it out would take a quarter of the time."""
        rule = self.rule.parts[0]
        is_fixed = not (self.table_columns or self.rule.is_random)
        return rule.regrets(self.loss.fixed_values) if isinstance(rule, TableRule) and is_fixed else None

    @cached_property
    def _given_posteriors(self) -> tuple[ScoreColumns, TableRule] | None:
        """Probabilities that reach W unchanged need not go to logs and back, which is most of the work."""
        evidence, rule = self.evidence, self.rule.parts[0]
        if not (isinstance(evidence, ScoreColumns) and evidence.scale == "proba" and isinstance(rule, TableRule)):
            return None
        unchanged = isinstance(self.calibration, Uncalibrated) and not (evidence.offset.any() or self.rule_shift.any())
        return (evidence, rule) if unchanged and self.novelty is None and self.plans[0] is rule else None


def losses_with_groups(loss: Loss, grouping: Grouping | None, rows: Rows) -> LossValues:
    values = loss.values(rows)
    return values if grouping is None else replace(values, groups=grouping.groups(rows))
