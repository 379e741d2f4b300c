"""The cheapest exact way to apply one part of a rule. NumPy and SQL follow the same plan."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from minrisk.basics.arrays import Floats
from minrisk.theory.loss import Loss
from minrisk.theory.rule import PureRule, TableRule, ThresholdRule


@dataclass(frozen=True, eq=False)
class LargestScore:
    """Where W is class-weighted 0-1, the rule is argmax_j s_j + bias_j, and needs no exponentials."""

    bias: Floats
    is_biased: bool


Plan: TypeAlias = ThresholdRule | LargestScore | TableRule
"""Thresholds apply to the evidence's own log-odds; the other two, to its calibrated log scores."""


def plan_of(rule: PureRule, loss: Loss, rule_shift: Floats) -> Plan:
    if not isinstance(rule, TableRule) or loss.columns or len(loss.actions) != len(loss.classes):
        return rule
    regrets = rule.regrets(loss.fixed_values).array
    weights = regrets.max(axis=0)
    if weights.min() > 0 and np.array_equal(regrets, weights * (1 - np.eye(len(weights)))):
        bias = np.log(weights / weights.max()) + rule_shift
        return LargestScore(bias, bool(bias.any()))
    return rule
