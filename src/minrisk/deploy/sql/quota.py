"""One count for each period, as a window function: its places go to the rows that gain most."""

import numpy as np

from minrisk.basics.arrays import Bools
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
    unpriced, moves = decider.filling(quota.actions)
    risks = _risks(steps, unpriced)

    def best(among: Bools) -> tuple[Value, Value]:
        """The least of these actions' risks, and the first action that has it."""
        *others, last = some = np.flatnonzero(among).tolist()
        risk = steps.name("least_risk", least(*(risks[i] for i in some)))
        return risk, case(*((risks[i] <= risk, actions[i]) for i in others), otherwise=actions[last])

    without, next_best = best(~quota.actions & decider.open_to_overflow(quota.actions))
    is_capped = call("in", own, *map(label, np.flatnonzero(quota.actions).tolist()))
    gains, moved_up = [(is_capped, greatest(without - best(quota.actions)[0], 0.0))], []
    for i in np.flatnonzero(moves.any(axis=1)).tolist():
        (placed, place), (staying, _) = best(moves[i]), best(~moves[i])
        wants_place = own.equals(label(i)) & (placed < staying)
        gains.append((wants_place, staying - placed))
        moved_up.append((wants_place, place))
    named = [(own.equals(label(i)), action) for i, action in enumerate(actions)]
    # Rows that want no place come last, and keep their action whatever their rank.
    rank = call("rank", call("coalesce", steps.if_decidable(case(*gains)), -1.0), *periods)
    return case(
        (rank <= label(int(quota.bound)), steps.if_decidable(case(*moved_up, *named))),
        otherwise=steps.if_decidable(case((is_capped, next_best), *named)),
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
