"""Saying which limits cannot be met, and how near one can come."""

import numpy as np

from minrisk.basics.arrays import Bools, Floats
from minrisk.basics.errors import InfeasibleError
from minrisk.data.names import listed
from minrisk.solver.goal import SLACK, Goal
from minrisk.solver.limit import ALL_ROWS, Limit


def conflict(
    goal: Goal, nearest: Floats, remedy: str = "", involved: Bools | None = None, found: str = "was found that meets"
) -> InfeasibleError:
    """`nearest` are values of the limits that can be met together. `involved` marks those that pull on each other."""
    is_over = nearest > np.array([limit.bound for limit in goal.limits]) * (1 + SLACK) + 1e-15
    parts, named = [], []
    for origin, is_own in goal.origins.items():
        own = np.flatnonzero(is_own).tolist()
        worst = own[int(np.nan_to_num(nearest[own], nan=-np.inf).argmax())]
        limit = goal.limits[worst]
        if (is_over if involved is None else involved)[own].any():
            named.append(origin.text)
        reachable = rounded_up(nearest[worst]) if is_over[worst] else limit.bound
        if not origin.is_stated:
            actions = listed(goal.loss.actions[i] for i in np.flatnonzero(limit.actions))
            subject = "capacity of" if limit.label is None else f"{str(goal.loss.classes[limit.label])!r} given"
            parts.append(f"{subject} {actions}: {reachable:.4g} (asked: {limit.bound:g})")
        elif is_over[worst]:
            share = 1 - reachable if origin.is_floor else reachable
            parts.append(f"{100 * share:.6g}% for {origin.text}{in_group(goal, limit)}")
    problem = "The limits conflict: no rule was found that meets them all."
    if goal.has_stated_limits and named:
        problem = f"No rule {found} {' together with '.join(named)}."
    nearest_words = f" The nearest that can be met: {'; '.join(parts)}." if parts else ""
    return InfeasibleError(
        f"{problem}{nearest_words} {remedy or 'Loosen a limit, or use evidence that parts the classes better.'}"
    )


def in_group(goal: Goal, limit: Limit, group: int | None = None) -> str:
    """Words such as " (where region is north)"; none for a limit on all the rows."""
    if goal.grouping is None or limit.group == ALL_ROWS:
        return ""
    column, value = goal.grouping.names[limit.group if group is None else group]
    if limit.rival is None or group is not None:
        return f" (where {column} is {value!r})"
    return f" ({value!r} against {goal.grouping.names[limit.rival][1]!r})"


def rounded_up(rate: float) -> float:
    unit = 10.0 ** (np.floor(np.log10(rate)) - 2)
    return min(float(np.ceil(rate / unit - 1e-6) * unit), 1.0)
