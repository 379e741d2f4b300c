"""What each limit costs: how far the loss would fall without it, the others staying where they are."""

from dataclasses import replace

import numpy as np

from minrisk.basics.errors import held_warnings
from minrisk.limits.limit import Limit
from minrisk.solver.dual import optimise
from minrisk.solver.goal import Goal, Outcome, Population
from minrisk.theory.rule import TableRule

_NEGLIGIBLE = 1e-12


def limit_costs(goal: Goal, population: Population, delivered: Outcome, multipliers: np.ndarray) -> dict[Limit, float]:
    """The others stay at the values that the `delivered` rule gives them, so a guarantee's margin counts as cost."""
    # Tuning shrinks a slack limit's multiplier, but never to 0. Beside a loss on every class, that changes nothing.
    binds = multipliers > (_NEGLIGIBLE * population.loss_range if goal.weighed.all() else 0)
    # A cost is in loss per row, even where the criterion minimises the error of only some classes.
    goal = replace(goal, weighed=np.ones_like(goal.weighed))
    value, levels = float(goal.value(delivered.class_risk, population.prior)), goal.values(delivered, population.prior)
    reached = np.clip(np.where(binds, levels, np.maximum(levels, goal.value_bounds)), 1e-9, 1)
    held = goal.with_bounds({position: level for position, level in enumerate(reached.tolist()) if not np.isnan(level)})
    costs = {}
    for limit, own in goal.by_limit.items():
        cost = 0.0
        # A rule that gives every row one action, or bars one, has no multipliers to say which limits forced it.
        is_forced = np.ptp(delivered.action_rate, axis=0).max() < 1e-12 or not (levels[own] > 0).all()
        # Nor has a threshold that replaced the free rule, because that rule failed its test.
        may_be_replaced = limit.promise == "certified" and goal.has_free_rule and not multipliers.any()
        if multipliers[own].any() or is_forced or may_be_replaced:
            cost = value - float(goal.value(best_outcome(held.without(limit), population).class_risk, population.prior))
        costs[limit] = cost if cost > max(population.tolerance, 1e-6) * population.loss_range else 0.0
    return costs


def best_outcome(goal: Goal, population: Population) -> Outcome:
    """That of the best rule, random or not."""
    if goal.is_plain:
        return population.outcome(TableRule.plain(*goal.correct.T.shape))
    with held_warnings():
        optimum = optimise(goal, population)
    return optimum.trials.blend(optimum.mixture)
