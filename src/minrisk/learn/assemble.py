"""The decider and the summary of a solved goal, before anything is measured."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from minrisk.criteria.base import Criterion, names_error
from minrisk.data.names import Label
from minrisk.data.rows import Rows
from minrisk.decision.belief import Belief
from minrisk.decision.decider import Decider
from minrisk.decision.forecast_belief import ForecastBelief
from minrisk.evidence.forecaster import Forecaster
from minrisk.explain.amounts import round_amounts
from minrisk.explain.group_text import with_rule_described
from minrisk.limits.limit import Limit
from minrisk.solver.dual import plain_solution
from minrisk.solver.goal import Goal, Solution
from minrisk.summary.figures import named
from minrisk.summary.limits import record_of
from minrisk.summary.record import Summary
from minrisk.theory.loss import Loss, unclear_actions


def decider_of(belief: Belief, criterion: Criterion, goal: Goal, solution: Solution, **more: Any) -> Decider:
    """`more` are other fields of the decider."""
    multipliers = zip(goal.constraints, solution.dual.multipliers.tolist(), strict=True)
    prices = {one.limit: price for one, price in multipliers if one.limit.is_simple}
    limits = tuple(replace(limit, price=prices.get(limit, 0.0)) for limit in goal.limits)
    on_actions = [limit for limit in goal.by_limit if limit.test is None]
    has_shares = any(limit.is_share and limit.test is None for limit in goal.limits)
    return Decider(
        goal.loss,
        replace(belief, rule_prior=belief.prior),
        solution.rule,
        unpriced=replace(solution.table, price=np.zeros(len(goal.loss.actions))) if has_shares else None,
        limits=limits,
        keeps_actions=criterion.keeps_actions or not all(limit.is_capacity for limit in on_actions),
        grouping=goal.grouping,
        explore=goal.explore,
        **more,
    )


def problem_summary(
    criterion: Criterion,
    goal: Goal,
    solution: Solution,
    decider: Decider,
    prior_given: bool,
    costs: Mapping[Limit, float] | None = None,
    rows: Rows | None = None,
    target: str | None = None,
) -> Summary:
    """The problem and its rule. `summary.figures.with_figures` adds what is measured."""
    classes, actions = decider.classes, decider.actions
    proved = {goal.constraints[position].limit: bound for position, bound in (solution.error_bounds or {}).items()}
    checks, cost_of = [], {limit.text: cost for limit, cost in (costs or {}).items()}
    for asked, limit in zip(goal.limits, decider.limits, strict=True):
        upper_bound = proved[asked] if limit.promise == "certified" and limit.is_error_limit and limit.at_most else None
        record = record_of(limit, classes, actions, decider.tests)
        checks.append(record.replace(upper_bound=upper_bound, cost=cost_of.get(limit.text)))
    common: dict[str, Any] = {"criterion": criterion.name, "classes": classes, "actions": actions}
    common |= {"confidence": goal.confidence, "overflow": _overflow(decider), "model": decider.evidence.title}
    common |= {"gap": solution.gap, "determinism_cost": solution.determinism_cost, "limit_checks": tuple(checks)}
    common["explore"] = decider.explore or None
    if (forecast := decider.forecast) is not None:
        facts: dict[str, Any] = {"changes_outcome": forecast.changes_outcome, "choice": forecast.states.choice}
        summary = Summary(**common, **facts, correct_actions=dict.fromkeys(classes, ()), defines_errors=False)
        return with_rule_described(summary.replace(target=target), decider)
    ranges = {} if goal.prior_range is None else dict(zip(classes, zip(*goal.prior_range, strict=True), strict=True))
    summary = Summary(
        **common,
        tests=decider.tests,
        correct_actions={
            label: tuple(actions[i] for i in np.flatnonzero(row))
            for label, row in zip(classes, goal.correct, strict=True)
        },
        defines_errors=any(names_error(limit.text) for limit in goal.limits)
        or not unclear_actions(goal.loss, goal.correct).any(),
        prior=None if decider.prior is None else named(classes, decider.prior),
        prior_given=prior_given,
        prior_range={label: ends for label, ends in ranges.items() if ends != (0, 1)} or None,
        amounts=() if rows is None else round_amounts(decider, rows),
        calibration=decider.belief.calibration.method,
        least_favorable_prior=None if goal.prior_range is None else named(classes, solution.dual.prior),
    )
    return with_rule_described(summary, decider)


def plain_forecast(
    criterion: Criterion,
    loss: Loss,
    evidence: Forecaster,
    constant: float | None,
    array_columns: tuple[str, ...] | None = None,
) -> tuple[Decider, Summary]:
    """The rule of least expected loss, under a belief that was given. `constant` is the best amount for all."""
    goal = criterion.forecast_goal(loss, None)
    assert goal.states is not None
    solution = plain_solution(goal, np.ones(1))
    belief = ForecastBelief(evidence, states=goal.states, constant=constant)
    decider = decider_of(belief, criterion, goal, solution, array_columns=array_columns)
    target = loss.unknowns[0] if len(loss.unknowns) == 1 else None
    return decider, problem_summary(criterion, goal, solution, decider, False, target=target)


def _overflow(decider: Decider) -> tuple[Label, ...] | None:
    if not decider.overflows_safely:
        return None
    is_free = ~np.logical_or.reduce([quota.actions for quota in decider.quotas])
    is_open = decider.open_to_overflow(~is_free)
    return None if is_open[is_free].all() else tuple(compress(decider.actions, is_open & is_free))
