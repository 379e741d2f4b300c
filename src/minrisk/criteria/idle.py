"""Actions that no posterior makes best. Usually a cell of the loss is mistyped."""

import numpy as np

from minrisk.basics.arrays import Bools, Floats
from minrisk.basics.errors import warn
from minrisk.basics.messages import option
from minrisk.data.names import listed
from minrisk.solver.goal import Goal
from minrisk.theory.loss_values import LossValues, regret
from minrisk.theory.rule import bands

_MOST_PROGRAMMES = 100
"""The exact answer takes a linear programme for each action, with a row for each other action."""


def warn_of_idle_actions(goal: Goal, losses: LossValues, spared: int | None = None) -> None:
    """A limit may call on a dear action, and so may novel rows, whose action is `spared`."""
    if goal.limits or goal.states is not None:
        return
    idle = [goal.loss.actions[i] for i in np.flatnonzero(idle_actions(losses)) if i != spared]
    if idle:
        subject = f"The action {listed(idle)}" if len(idle) == 1 else f"The actions {listed(idle)}"
        warn(
            f"{subject} can never be best{'' if losses.is_fixed else ' on these rows'}: whatever the probabilities, "
            f"another action costs no more. Check the loss; or, if the action changes the class, give "
            f"{option('taken', ...)}."
        )


def idle_actions(values: LossValues) -> Bools:
    """Exact for a fixed loss with two classes or few actions. Else, those that one other beats in every cell."""
    losses = values.array
    actions = np.arange(len(losses))
    if not values.is_fixed or (losses.shape[1] > 2 and len(losses) > _MOST_PROGRAMMES):
        cells = losses.reshape(len(losses), -1)
        return np.array([_is_beaten(cells, action) for action in range(len(cells))])
    if losses.shape[1] == 2:
        return ~np.isin(actions, bands(losses)[1])
    regrets = regret(losses)
    idle = ~np.isin(actions, regrets.argmin(axis=0))
    for action in np.flatnonzero(idle):
        # Ties go to the action listed first, so a later copy is no rival.
        rivals = (actions < action) | (regrets != regrets[action]).any(axis=1)
        idle[action] = _best_lead(regrets[rivals] - regrets[action]) <= 1e-9
    return idle


def _is_beaten(cells: Floats, action: int) -> bool:
    """Whether another action is no dearer in any cell, and either cheaper in one or listed earlier."""
    own, rivals = cells[action], np.arange(len(cells))
    # Most rivals fail on this action's best cell, or on one of the first.
    for cell in (int(own.argmin()), *range(min(len(own), 8))):
        rivals = rivals[cells[rivals, cell] <= own[cell]]
    rivals = rivals[(cells[rivals] <= own).all(axis=1)]
    return bool((rivals < action).any() or (cells[rivals] < own).any())


def _best_lead(leads: Floats) -> float:
    """max over posteriors p of min_i leads_i · p, each rival's lead on its own scale."""
    from scipy.optimize import linprog

    rivals, classes = leads.shape
    leads = leads / np.maximum(np.abs(leads).max(axis=1, keepdims=True), 1e-300)
    return -linprog(
        np.append(np.zeros(classes), -1),
        A_ub=np.column_stack([-leads, np.ones(rivals)]),
        b_ub=np.zeros(rivals),
        A_eq=[np.append(np.ones(classes), 0)],
        b_eq=[1],
        bounds=[(0, None)] * classes + [(None, None)],
    ).fun
