"""Exploring: a share of the rows get another action than the rule's own, evenly among the others.

With k actions, that is the same as giving share × k / (k − 1) of the rows any of the k, whatever the rule says.
"""

import numpy as np

from minrisk.basics.arrays import Floats, Ints


def overruled_share(explore: float, actions: int) -> float:
    """The share of the rows whose action is drawn from all k."""
    return explore and explore * actions / (actions - 1)


def explored(own: Ints, draws: Floats, explore: float, actions: int) -> Ints:
    """Each row's action, from the rule's `own` and a uniform draw."""
    steps = 1 + (draws / explore * (actions - 1)).astype(np.intp)
    return np.where(draws < explore, (own + steps) % actions, own)


def with_exploring(chances: Floats, explore: float) -> Floats:
    """From the chance of each action under the rule alone, rows × actions."""
    return chances * (1 - explore) + (1 - chances) * explore / max(chances.shape[1] - 1, 1)


def cost_of_exploring(risk: float, action_risks: Floats, explore: float) -> float:
    """The `risk` less the rule's own, where risk = (1 − u) own + u × the mean of the actions' risks."""
    overruled = overruled_share(explore, len(action_risks))
    return float(overruled * (action_risks.mean() - risk) / (1 - overruled))
