"""From a row's log scores to its action: `Decider.choose_by` in SQL."""

from math import isqrt, log

import numpy as np

from minrisk.basics.arrays import Floats
from minrisk.decision.decider import Decider
from minrisk.decision.plan import LargestScore
from minrisk.deploy.sql.expression import Operand, Value, bounded_exp, case, greatest, least, safe_log, total
from minrisk.deploy.sql.losses import loss_cells, regrets
from minrisk.deploy.sql.posteriors import below_top, calibrated, log_odds, log_sum_exp, moved
from minrisk.deploy.sql.steps import Steps
from minrisk.theory.bayes import TIE
from minrisk.theory.loss_values import LossValues
from minrisk.theory.rule import ThresholdRule

_ORDINARY = 1e50
"""A regret is ordinary if it lies between this and its inverse."""
_NEGLIGIBLE_LOG = -400.0
"""A posterior this small cannot part two risks, if the regrets are ordinary."""
_FEW_CLASSES = 16


def chosen_action(steps: Steps, decider: Decider, raw: list[Value], actions: list[Value]) -> Value:
    plan, rule, cells = decider.plans[0], decider.rule.parts[0], loss_cells(steps, decider.loss)
    if isinstance(rule, ThresholdRule):
        odds, bands = log_odds(steps, raw), [actions[i] for i in rule.actions]
        return _first([odds <= threshold for threshold in rule.thresholds.tolist()], bands)
    scores = calibrated(steps, decider.belief.calibration, raw)
    if isinstance(plan, LargestScore):
        scores = moved(steps, scores, plan.bias)
        bar = steps.name("bar", greatest(*scores) - TIE)
        return _first([score >= bar for score in scores], actions)
    shifted = below_top(steps, moved(steps, scores, decider.belief.rule_shift))
    if isinstance(plan, LossValues) and _needs_no_logs(plan.array):
        risks = _risks(steps, plan.array, shifted)
        bar = steps.name("bar", least(*risks) * (1 + TIE))
    else:
        risks = [_log_risk(steps, row, shifted) for row in regrets(steps, rule, cells, decider.grouping)]
        bar = steps.name("bar", least(*risks) + TIE)
    return _first([risk <= bar for risk in risks], actions)


def masses_of(steps: Steps, shifted: list[Value]) -> list[Value]:
    """The posteriors, up to a common factor."""
    return [steps.name("mass", bounded_exp(score, _NEGLIGIBLE_LOG)) for score in shifted]


def _first(conditions: list[Value], actions: list[Value]) -> Value:
    """The action of the first condition that holds, else the last action."""
    return case(*zip(conditions, actions[:-1], strict=False), otherwise=actions[-1])


def _needs_no_logs(table: Floats) -> bool:
    """If each class has just one action of no regret, at most one risk is tiny, so underflow changes no action."""
    costly, one_best_action = table[table > 0], ((table == 0).sum(axis=0) == 1).all()
    return bool(one_best_action and costly.min() > 1 / _ORDINARY and costly.max() < _ORDINARY)


def _risks(steps: Steps, table: Floats, shifted: list[Value]) -> list[Value]:
    """Σ_j regret_ij exp(s_j). Actions share their sums over runs of classes, so 0-1 loss takes no c² terms."""
    masses = masses_of(steps, shifted)
    size = _FEW_CLASSES if len(masses) <= _FEW_CLASSES else isqrt(len(masses))
    parts: list[list[Value]] = [[] for _ in table]
    for start in range(0, len(masses), size):
        run = slice(start, start + size)
        rows, which, uses = np.unique(table[:, run], axis=0, return_inverse=True, return_counts=True)
        sums = [total(r * mass for r, mass in zip(row, masses[run], strict=True) if r) for row in rows.tolist()]
        for part, position in zip(parts, which, strict=True):
            part.append(steps.name("part", sums[position]) if uses[position] > len(table) / 2 else sums[position])
    return [steps.name("risk", total(part)) for part in parts]


def _log_risk(steps: Steps, regrets: list[Operand], shifted: list[Value]) -> Value:
    """log Σ_j exp(log regret_j + s_j)."""
    terms = [
        score + (steps.name("log_regret", safe_log(regret)) if isinstance(regret, Value) else log(regret))
        for regret, score in zip(regrets, shifted, strict=True)
        if regret != 0
    ]
    return log_sum_exp(steps, "log_risk", terms)
