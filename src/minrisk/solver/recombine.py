"""A deterministic rule for limits per group, put together from one part for each group.

A small group's rate moves in large steps, so nudging all the multipliers together seldom keeps every limit at once.
But a group's actions depend on its own penalties alone. So each group is offered a range of them, and an integer
programme picks one for each.
"""

from dataclasses import replace

import numpy as np

from minrisk.basics.arrays import Floats
from minrisk.solver.constraint import ALL_ROWS, Constraint
from minrisk.solver.goal import Dual
from minrisk.solver.programme import least_whole
from minrisk.solver.trials import Trials

_SIZES = np.geomspace(3e-3, 30, 40)
_SEARCH = {"mip_rel_gap": 1e-3, "mip_max_nodes": 300}
_WORTH_TRYING = 2e-3
"""The share of the loss's range by which the best deterministic rule so far must fall short."""


def recombine(trials: Trials, start: Dual, least: float | None = None) -> None:
    """Adds the rule to `trials`, if there is one. No rule's value is below `least`, or else below the least seen."""
    goal, scale = trials.goal, trials.population.loss_range
    if goal.randomize or goal.grouping is None or len(goal.grouping.values) > 1:
        return
    best, least = trials.best(), min(trial.value for trial in trials.seen) if least is None else least
    if not goal.excess(best.rates) and best.value < least + _WORTH_TRYING * scale:
        return
    base = trials.rule(start)
    assert base.group_penalty is not None
    per_group = {one.limit: one for one in goal.constraints if one.group != ALL_ROWS}
    tables = [_own_table(one) for one in per_group.values()]
    steps = scale * np.concatenate([_SIZES, -_SIZES])
    changes: Floats = np.concatenate([0 * tables[0][None], *(np.multiply.outer(steps, table) for table in tables)])
    outcomes = [trials.population.outcome(replace(base, group_penalty=base.group_penalty + one)) for one in changes]
    # The constant rules' risks are the mean losses.
    mean_loss = np.array([trial.outcome.class_risk for trial in trials.seen[: len(base.price)]])
    risks = np.einsum("ogck,c,kc->go", [one.by_group[:ALL_ROWS] for one in outcomes], start.prior, mean_loss)
    usage = np.stack([trials.tables.means_by_group(one) for one in outcomes], axis=1)
    if (picked := _pick(risks / scale, usage / goal.scales, goal.bounds / goal.scales)) is not None:
        trials.add(replace(base, group_penalty=base.group_penalty + changes[picked]), start)


def _own_table(one: Constraint) -> Floats:
    """What, added to a group's W, lowers its rate: k × c."""
    return (one.counted - one.given * (one.bound if one.limit.condition_moves else 0.0)).T.astype(float)


def _pick(risks: Floats, usage: Floats, bounds: Floats) -> list[int] | None:
    """One option for each group. `risks` are groups × options, and `usage` is groups × options × limits."""
    from scipy.sparse import csr_array

    distinct = [np.unique(np.column_stack(own), axis=0, return_index=True)[1] for own in zip(risks, usage, strict=True)]
    groups, options = np.repeat(np.arange(len(risks)), list(map(len, distinct))), np.concatenate(distinct)
    one_each = np.ones(len(risks))
    matrix = np.vstack([groups == np.arange(len(risks))[:, None], usage[groups, options].T])
    # The solver's own tolerance would let a bound be passed.
    lower, upper = np.append(one_each, np.full(len(bounds), -np.inf)), np.append(one_each, bounds - 2e-6 * (bounds > 0))
    found = least_whole(risks[groups, options], csr_array(matrix), lower, upper, _SEARCH)
    return None if found is None else options[found > 0.5].tolist()
