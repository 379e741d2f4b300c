"""What each limit costs: how far the loss would fall without it, the others staying where they are."""

from dataclasses import replace

import numpy as np

from minrisk.basics.errors import held_warnings
from minrisk.solver.dual import optimise, solve_goal
from minrisk.solver.goal import Goal, Outcome, Population
from minrisk.solver.limit import Origin


def limit_costs(goal: Goal, population: Population, delivered: Outcome, multipliers: np.ndarray) -> dict[Origin, float]:
    """The others stay at the values that the `delivered` rule gives them, so a guarantee's margin counts as cost."""
    # A cost is in loss per row, even where the criterion minimises the error of only some classes.
    goal = replace(goal, weighed=np.ones_like(goal.weighed))
    value, levels = float(goal.value(delivered.class_risk, population.prior)), goal.values(delivered, population.prior)
    held = [
        limit
        if np.isnan(level)
        else replace(limit, bound=float(np.clip(level if multiplier else max(level, limit.bound), 1e-9, 1)))
        for limit, level, multiplier in zip(goal.limits, levels, multipliers, strict=True)
    ]
    costs = {}
    for origin, own in goal.origins.items():
        cost = 0.0
        # A rule that gives every row one action has no multipliers to say which limits forced it.
        if multipliers[own].any() or np.ptp(delivered.action_rate, axis=0).max() < 1e-12:
            others = replace(goal, limits=tuple(one for one in held if one.origin != origin))
            cost = value - float(goal.value(best_outcome(others, population).class_risk, population.prior))
        costs[origin] = cost if cost > max(population.tolerance, 1e-6) * population.loss_range else 0.0
    return costs


def best_outcome(goal: Goal, population: Population) -> Outcome:
    """That of the best rule, random or not."""
    if goal.is_plain:
        outcome = solve_goal(goal, population).outcome
        assert outcome is not None
        return outcome
    with held_warnings():
        optimum = optimise(goal, population)
    return optimum.trials.blend(optimum.mixture)
