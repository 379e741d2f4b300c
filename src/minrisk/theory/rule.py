"""The one kind of rule that every criterion ends in: α(x) = argmin_i Σ_j W_ij(x) P(j|x)."""

from dataclasses import dataclass
from itertools import pairwise
from typing import TypeAlias

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.theory.bayes import bayes_rule
from minrisk.theory.loss_values import LossValues


@dataclass(frozen=True, eq=False)
class TableRule:
    """The Bayes rule under the adjusted table W_ij = weight_j λ_ij + penalty_ij + price_i."""

    weight: Floats
    penalty: Floats
    price: Floats
    group_penalty: Floats | None = None
    """Where limits hold per group: W gains `group_penalty[g]`, k × c, for each group g that the row is in."""

    @classmethod
    def plain(cls, actions: int, classes: int) -> "TableRule":
        """W = λ."""
        return cls(np.ones(classes), np.zeros((actions, classes)), np.zeros(actions))

    @classmethod
    def constant(cls, action: int, actions: int, classes: int) -> "TableRule":
        """The same action for every row."""
        penalty = np.outer(np.arange(actions) != action, np.ones(classes))
        return cls(np.zeros(classes), penalty, np.zeros(actions))

    def table(self, losses: LossValues) -> LossValues:
        """W."""
        penalty = losses.expecting(LossValues(self.penalty + self.price[:, None]))
        table = losses.scaled(self.weight[: losses.shape[1]]) + penalty
        if self.group_penalty is not None:
            assert losses.groups is not None, "A rule per group needs the rows' groups, or must be fixed by `within`."
            for column in losses.groups.T:
                table += losses.expecting(LossValues(self.group_penalty.transpose(1, 2, 0).take(column, axis=2)))
        return table if losses.barred is None else LossValues(np.where(losses.barred[:, None], np.inf, table.array))

    def within(self, groups: Ints) -> "TableRule":
        """The rule for the rows that are in these groups, one of each column."""
        if self.group_penalty is None:
            return self
        return TableRule(self.weight, self.penalty + self.group_penalty[groups].sum(axis=0), self.price)

    def regrets(self, losses: LossValues) -> LossValues:
        # Taking the regret first keeps a small penalty from being rounded away beside a large common loss.
        return self.table(losses.regret()).regret()

    def choose(self, log_scores: Floats, losses: LossValues) -> Ints:
        """Positions of the actions for these log posteriors (up to a constant per row)."""
        return bayes_rule(log_scores, self.regrets(losses))


@dataclass(frozen=True, eq=False)
class ThresholdRule:
    """Two classes: bands of the evidence's own log-odds (second class against first, before calibration).

    A row takes `actions[b]`, where b counts the `thresholds` that its log-odds exceed. This is a Bayes rule too (see
    `table`), but thresholds stay exact where W would overflow, and no change of prior or calibration can move them.
    """

    thresholds: Floats
    actions: Ints

    def choose(self, odds: Floats) -> Ints:
        band = np.zeros(len(odds), dtype=np.intp)
        for threshold in self.thresholds:
            band += odds > threshold
        return self.actions[band]

    def table(self, losses: Floats, posteriors: Floats) -> Floats:
        """A W with these bands, given the posteriors at each threshold (thresholds × 2), on the scale of the loss."""
        table = np.zeros_like(losses)
        for (lower, upper), (first, second) in zip(pairwise(self.actions), posteriors, strict=True):
            spread = np.abs(losses[upper] - losses[lower]).sum() or 1.0
            table[self.actions[: list(self.actions).index(upper)], 1] += spread * first
            table[upper, 0] = table[lower, 0] + spread * second
        unused = np.setdiff1d(np.arange(len(losses)), self.actions)
        table[unused] = table.max(axis=0) + (np.ptp(losses) or 1.0)
        return table + losses.min(axis=0)


PureRule: TypeAlias = TableRule | ThresholdRule


@dataclass(frozen=True, eq=False)
class Rule:
    """One pure rule, or several of which each row draws one, with probabilities `shares`."""

    parts: tuple[PureRule, ...]
    shares: Floats

    @classmethod
    def pure(cls, part: PureRule) -> "Rule":
        return cls((part,), np.ones(1))

    @property
    def is_random(self) -> bool:
        return len(self.parts) > 1

    def table_rule(self, part: int = 0) -> TableRule:
        """One part, where it cannot be thresholds: under a forecast, with tests, or with more than two classes."""
        rule = self.parts[part]
        assert isinstance(rule, TableRule)
        return rule

    def part_for(self, draws: Floats) -> Ints:
        """Which part each uniform draw selects."""
        return np.searchsorted(np.cumsum(self.shares)[:-1], draws, side="right")


def bands(table: Floats) -> tuple[Floats, Ints]:
    """A two-class table as thresholds on the posterior log-odds, ascending, and the action in each band.

    Neighbouring actions a and b tie where P(second|x) / P(first|x) = (W_b1 − W_a1) / (W_a2 − W_b2).
    """
    order = np.lexsort((np.arange(len(table)), table[:, 1], table[:, 0]))
    thresholds: list[float] = []
    actions = [int(order[0])]
    for action in order[1:]:
        if table[action, 1] >= table[actions[-1], 1]:
            continue
        while True:
            last = actions[-1]
            crossing = np.log(table[action, 0] - table[last, 0]) - np.log(table[last, 1] - table[action, 1])
            if not thresholds or crossing > thresholds[-1] + 1e-12:
                break
            thresholds.pop()
            actions.pop()
        thresholds.append(float(crossing))
        actions.append(int(action))
    return np.array(thresholds), np.array(actions)
