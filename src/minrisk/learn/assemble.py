"""The summary of a solved goal, before anything is measured."""

import numpy as np

from minrisk.criteria.base import Criterion
from minrisk.data.names import Label
from minrisk.data.rows import Rows
from minrisk.decision.decider import Decider
from minrisk.explain.group_text import with_groups_described
from minrisk.solver.goal import Goal, Solution
from minrisk.solver.limit import Origin
from minrisk.summary.figures import named
from minrisk.summary.record import ErrorLimit, LimitCheck, LimitCost, Summary


def problem_summary(
    criterion: Criterion,
    goal: Goal,
    solution: Solution,
    decider: Decider,
    prior_given: bool,
    *,
    rows: Rows | None = None,
    costs: dict[Origin, float] | None = None,
) -> Summary:
    """The problem and its rule. `summary.figures.with_figures` adds what is measured."""
    classes, actions = goal.loss.classes, goal.loss.actions
    limits, capacity, price = [], {}, {}
    for position, (limit, multiplier) in enumerate(zip(goal.limits, solution.dual.multipliers.tolist(), strict=True)):
        counted = tuple(actions[i] for i in np.flatnonzero(limit.actions))
        if limit.origin.kind == "capacity":
            capacity[counted[0]], price[counted[0]] = limit.bound, multiplier
        elif limit.label is not None and not limit.origin.is_stated:
            bound = None if decider.quotas else (solution.error_bounds or {}).get(position)
            label = classes[limit.label]
            limits.append(
                ErrorLimit(label=label, actions=counted, limit=limit.bound, bound=bound, multiplier=multiplier)
            )
    keys, stated = _limit_keys(limits), criterion.stated(goal.loss, goal.correct, rows)
    ranges = {} if goal.prior_range is None else dict(zip(classes, zip(*goal.prior_range, strict=True), strict=True))
    summary = Summary(
        criterion=criterion.name,
        classes=classes,
        actions=actions,
        correct_actions={
            label: tuple(actions[i] for i in np.flatnonzero(row))
            for label, row in zip(classes, goal.correct, strict=True)
        },
        prior=None if decider.prior is None else named(classes, decider.prior),
        prior_given=prior_given,
        limits=tuple(limits),
        confidence=goal.confidence if solution.error_bounds and not decider.quotas else None,
        capacity=capacity or None,
        prior_range={label: ends for label, ends in ranges.items() if ends != (0, 1)} or None,
        model=decider.evidence.title,
        calibration=decider.calibration.method,
        least_favorable_prior=None if goal.prior_range is None else named(classes, solution.dual.prior),
        gap=solution.gap,
        determinism_cost=solution.determinism_cost,
        multiplier={key: limit.multiplier or 0.0 for key, limit in zip(keys, limits, strict=True)} or None,
        class_error_bound={key: limit.bound for key, limit in zip(keys, limits, strict=True) if limit.bound} or None,
        price=price or None,
        limit_checks=tuple(LimitCheck(text=one.text, kind=one.kind, limit=one.bound, per=one.per) for one in stated),
        limit_costs=tuple(LimitCost(text=origin.text, cost=cost) for origin, cost in (costs or {}).items()),
    )
    return with_groups_described(summary, decider)


def _limit_keys(limits: list[ErrorLimit]) -> list[Label]:
    """A limit goes by its class, or by `class:action` where the class has several."""
    labels = [limit.label for limit in limits]
    return [limit.label if labels.count(limit.label) == 1 else f"{limit.label}:{limit.actions[0]}" for limit in limits]
