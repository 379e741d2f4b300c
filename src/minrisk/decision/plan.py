"""The cheapest exact way to apply one part of a rule. NumPy and SQL follow the same plan."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from minrisk.basics.arrays import Floats
from minrisk.theory.loss import Loss
from minrisk.theory.loss_values import LossValues
from minrisk.theory.rule import PureRule, TableRule, ThresholdRule


@dataclass(frozen=True, eq=False)
class LargestScore:
    """Where W is class-weighted 0-1, the rule is argmax_j s_j + bias_j, and needs no exponentials."""

    bias: Floats
    is_biased: bool


Plan: TypeAlias = ThresholdRule | LargestScore | LossValues | TableRule
"""Thresholds apply to the evidence's own log-odds; the others, to its calibrated log scores.

Where every row has the same W, the plan is its regrets. For one row, working them out would take a quarter of the time.
"""


def plan_of(rule: PureRule, loss: Loss, rule_shift: Floats) -> Plan:
    if isinstance(rule, ThresholdRule) or rule.group_penalty is not None or loss.columns or len(rule_shift) == 1:
        return rule
    regrets = rule.regrets(loss.fixed_values)
    weights, is_square = regrets.array.max(axis=0), len(loss.actions) == len(loss.classes)
    if is_square and weights.min() > 0 and np.array_equal(regrets.array, weights * (1 - np.eye(len(weights)))):
        bias = np.log(weights / weights.max()) + rule_shift
        return LargestScore(bias, bool(bias.any()))
    return regrets


def regrets_of(plan: LossValues | TableRule, losses: LossValues) -> LossValues:
    return plan if isinstance(plan, LossValues) else plan.regrets(losses)
