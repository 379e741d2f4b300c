"""A goal, with each test as one more action."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from minrisk.basics.arrays import Bools, Floats
from minrisk.solver.constraint import Constraint
from minrisk.solver.goal import Goal, Outcome, Solution
from minrisk.theory.loss import Loss
from minrisk.theory.rule import PureRule, Rule, TableRule


def with_tests(goal: Goal, tests: Sequence[str], costs: Floats) -> Goal:
    """The tests follow the actions, and the limits on their use follow the other constraints. `costs` is tests × c."""

    def widened(mask: Bools, value: bool = False) -> Bools:
        return np.pad(mask, ((0, 0), (0, len(tests))), constant_values=value)

    # A row may take several tests, but only one action. So a condition is on the actions alone.
    constraints = [replace(one, counted=widened(one.counted), given=widened(one.given)) for one in goal.constraints]
    for limit in goal.limits:
        if limit.test is not None and not limit.is_quota:
            is_budget = limit.kind == "mean"
            counted = np.hstack(
                [limit.counted, np.outer(limit.classes, is_budget | (np.arange(len(tests)) == limit.test))]
            )
            amounts = np.hstack([limit.counted, costs.T]) if is_budget else 1.0
            constraints.append(Constraint(limit, counted, widened(limit.given), limit.bound, amounts=amounts))
    prices = {name: dict(zip(goal.loss.classes, row, strict=True)) for name, row in zip(tests, costs, strict=True)}
    loss = Loss({**goal.loss.to_dict(), **prices})
    return replace(goal, loss=loss, correct=widened(goal.correct, True), constraints=tuple(constraints))


def rule_parted(rule: PureRule, actions: int) -> tuple[TableRule, Floats]:
    """The rule on stopping; and what it adds to the tests' prices, tests × c."""
    assert isinstance(rule, TableRule)
    stopping = replace(rule, penalty=rule.penalty[:actions], price=rule.price[:actions])
    if stopping.group_penalty is not None:
        stopping = replace(stopping, group_penalty=stopping.group_penalty[:, :actions])
    return stopping, (rule.penalty + rule.price[:, None])[actions:]


def parted(whole: Solution, actions: int) -> tuple[Solution, Floats]:
    """The solution for the actions; and what each part of its rule adds to the tests' prices, parts × tests × c."""
    parts, surcharges = zip(*(rule_parted(part, actions) for part in whole.rule.parts), strict=True)
    solution = replace(
        whole,
        rule=Rule(parts, whole.rule.shares),
        table=rule_parted(whole.table, actions)[0],
        outcome=whole.outcome and Outcome(whole.outcome.action_rate[:, :actions], whole.outcome.class_risk),
    )
    return solution, np.array(surcharges)
