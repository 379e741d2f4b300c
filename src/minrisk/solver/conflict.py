"""Saying which limits cannot be met, and how near one can come."""

import numpy as np

from minrisk.basics.arrays import Bools, Floats
from minrisk.basics.errors import InfeasibleError
from minrisk.basics.messages import option
from minrisk.solver.constraint import ALL_ROWS, Constraint
from minrisk.solver.goal import SLACK, Goal


def conflict(
    goal: Goal, nearest: Floats, remedy: str = "", involved: Bools | None = None, found: str = "was found that meets"
) -> InfeasibleError:
    """`nearest` are values of the limits that can be met together. `involved` marks those that pull on each other."""
    is_over = nearest > goal.value_bounds * (1 + SLACK) + 1e-15
    parts, named = [], []
    for limit, is_own in goal.by_limit.items():
        own = np.flatnonzero(is_own).tolist()
        worst = own[int(np.nan_to_num(nearest[own], nan=-np.inf).argmax())]
        if (is_over if involved is None else involved)[own].any():
            named.append(limit.text)
        if is_over[worst]:
            share = rounded_up(nearest[worst]) if limit.at_most else 1 - rounded_up(nearest[worst])
            value = f"{nearest[worst]:.4g}" if limit.kind == "mean" else f"{100 * share:.6g}%"
            if any(quota.text == limit.text for quota in goal.quotas):
                # A quota is priced into the rule as a share.
                value += " of the rows"
            parts.append(f"{value} for {limit.text}{in_group(goal, goal.constraints[worst])}")
    problem = f"No rule {found} {' together with '.join(named) or 'all the limits'}."
    if len(named) != 1:
        problem = f"The limits conflict. {problem}"
    nearest_words = f" The nearest that can be met: {'; '.join(parts)}." if parts else ""
    if goal.explore:
        nearest_words += f" That is with {option('explore', goal.explore)}, whose rows count too."
    return InfeasibleError(
        f"{problem}{nearest_words} {remedy or 'Loosen a limit, or use evidence that parts the classes better.'}"
    )


def in_group(goal: Goal, constraint: Constraint, group: int | None = None) -> str:
    """Words such as " (where region is north)"; none for a limit on all the rows."""
    if goal.grouping is None or constraint.group == ALL_ROWS:
        return ""
    column, value = goal.grouping.names[constraint.group if group is None else group]
    if constraint.rival is None or group is not None:
        return f" (where {column} is {value!r})"
    return f" ({value!r} against {goal.grouping.names[constraint.rival][1]!r})"


def rounded_up(rates: Floats) -> Floats:
    """To three digits."""
    unit = 10.0 ** (np.floor(np.log10(rates)) - 2)
    return np.minimum(np.ceil(rates / unit - 1e-6) * unit, 1.0)
