"""What `fit` checks of a policy that is to explore."""

from dataclasses import replace
from math import ceil
from numbers import Real
from typing import Any

from minrisk.basics.errors import InfeasibleError, InputError, warn
from minrisk.basics.messages import option
from minrisk.decision.decider import refuse_exploring
from minrisk.evidence.effects.chances import LEAST_SUPPORT
from minrisk.solver.goal import Goal
from minrisk.summary.text.phrases import percent
from minrisk.theory.exploring import overruled_share

_MOST_ACTIONS = 100


def exploring(goal: Goal, share: Any, has_tests: bool) -> Goal:
    if isinstance(share, bool) or not isinstance(share, Real) or not 0 <= float(share) < 0.5:
        raise InputError(f"{option('explore', share)} is not usable. Give a share below 0.5, such as 0.05 for 5%.")
    if not share:
        return goal
    refuse_exploring(goal.loss, goal.limits, has_tests)
    if not 2 <= (actions := len(goal.loss.actions)) <= _MOST_ACTIONS:
        raise InputError(
            f"Exploring takes from 2 to {_MOST_ACTIONS} actions, and there are {actions:,}. Leave out "
            f"{option('explore')}."
        )
    goal = replace(goal, explore=float(share))
    _refuse_broken_limits(goal)
    return goal


def _refuse_broken_limits(goal: Goal) -> None:
    """Whatever the rule, a rate among given classes counts the explored rows that land on a counted action."""
    overruled = overruled_share(goal.explore, len(goal.loss.actions))
    for one in goal.constraints:
        if one.rival is not None or one.limit.condition_moves:
            continue
        least = overruled * one.counted[one.given.any(axis=1)].mean(axis=1).min()
        if least > one.bound * (1 + 1e-9) or (0 < least > one.bound * (1 - 1e-9) and one.limit.promise == "certified"):
            reach = f"at least {percent(least)}" if one.limit.at_most else f"at most {percent(1 - least)}"
            raise InfeasibleError(
                f"No rule can keep {one.limit.text} with {option('explore', goal.explore)}: exploring alone makes it "
                f"{reach}. Explore well under {percent(goal.explore * one.bound / least)} of the rows, or loosen the "
                "limit."
            )


def warn_if_too_little(goal: Goal) -> None:
    others = len(goal.loss.actions) - 1
    if goal.explore and goal.explore / others < LEAST_SUPPORT - 1e-9:
        enough = ceil(100 * LEAST_SUPPORT * others - 1e-9) / 100
        remedy = f"Use {option('explore', enough)} or more." if enough < 0.5 else "That takes fewer actions."
        warn(
            f"Exploring gives each other action a chance of {percent(goal.explore / others)}, which is too small to "
            f"teach: a fit on this policy's log needs {percent(LEAST_SUPPORT)} to choose an action. {remedy}"
        )
