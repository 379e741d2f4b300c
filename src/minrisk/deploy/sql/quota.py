"""One count for each period, as a window function: its places go to the rows that gain most."""

import numpy as np

from minrisk.basics.errors import InputError
from minrisk.basics.messages import option
from minrisk.decision.decider import Decider
from minrisk.deploy.sql.evidence import log_scores
from minrisk.deploy.sql.expression import Operand, Value, call, case, greatest, label, least, total
from minrisk.deploy.sql.forecasts import forecast_risks
from minrisk.deploy.sql.losses import loss_cells, regrets
from minrisk.deploy.sql.periods import row_period
from minrisk.deploy.sql.posteriors import below_top, calibrated, moved
from minrisk.deploy.sql.rule import masses_of
from minrisk.deploy.sql.steps import Steps
from minrisk.limits.limit import Limit
from minrisk.theory.rule import ThresholdRule


def within_quota(steps: Steps, decider: Decider, position: Value, actions: list[Value]) -> Value:
    """`position` is that of the rule's own action."""
    quota, own = _only_count(decider), steps.name("choice", position)
    periods = [] if quota.per is None else row_period(steps, quota.per, quota.unit)
    risks, free = (
        _risks(steps, decider),
        np.flatnonzero(~quota.actions & decider.open_to_overflow(quota.actions)).tolist(),
    )
    capped = np.flatnonzero(quota.actions).tolist()
    without = steps.name("risk_without", least(*(risks[i] for i in free)))
    is_capped = call("in", own, *map(label, capped))
    gain = greatest(without - least(*(risks[i] for i in capped)), 0.0)
    named = case(*((own.equals(label(i)), action) for i, action in enumerate(actions)))
    next_best = case(*((risks[i] <= without, actions[i]) for i in free[:-1]), otherwise=actions[free[-1]])
    # Rows that want no place come last, and keep their action whatever their rank.
    rank = call("rank", call("coalesce", steps.if_decidable(case((is_capped, gain))), -1.0), *periods)
    return case(
        (rank <= label(int(quota.bound)), steps.if_decidable(named)),
        otherwise=steps.if_decidable(case((is_capped, next_best), otherwise=named)),
    )


def _only_count(decider: Decider) -> Limit:
    quota, *others = decider.quotas
    takes_novel_rows = decider.belief.novelty is not None and quota.actions[decider.belief.novelty.action]
    if others or quota.amount is not None or quota.actions.all() or takes_novel_rows:
        raise InputError(
            "SQL can enforce one count, on actions that novel rows do not take; not a budget or several quotas. Use "
            f"{option('decide')} or minrisk.deploy.spark.decide."
        )
    return quota


def _risks(steps: Steps, decider: Decider) -> list[Value]:
    """`Decider.step_risks`: unlike an action, a gain is compared between rows, so the posteriors must sum to 1."""
    if decider.forecast is not None:
        return forecast_risks(steps, decider)
    rule, rescale = decider.rule.parts[0], decider.belief.rescale.tolist()
    scores = calibrated(steps, decider.belief.calibration, log_scores(steps, decider.evidence))
    masses = masses_of(steps, below_top(steps, moved(steps, scores, decider.belief.shift)))
    table: list[list[Operand]]
    if isinstance(rule, ThresholdRule):
        table = decider.belief.table(rule, decider.loss.fixed_values).regret().array.tolist()
        rescale = [1.0] * len(masses)
    else:
        table = regrets(steps, rule, loss_cells(steps, decider.loss), decider.grouping)
    whole = steps.name("whole", total(masses))
    shares = [steps.name("posterior", mass * factor / whole) for mass, factor in zip(masses, rescale, strict=True)]
    risks = []
    for row in table:
        terms = [steps.arithmetic("*", share, cell) for share, cell in zip(shares, row, strict=True) if cell]
        risks.append(steps.name("risk", total(terms)))
    return risks
