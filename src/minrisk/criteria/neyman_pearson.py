"""Neyman-Pearson: the least remaining error or risk, with chosen errors held under limits."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from minrisk.basics.arrays import Bools
from minrisk.basics.errors import InputError
from minrisk.criteria.base import (
    Criterion,
    as_loss,
    by_position,
    capacity_limits,
    checked_capacity,
    checked_mapping,
    checked_share,
)
from minrisk.criteria.to_limits import share_limit
from minrisk.solver.goal import Goal
from minrisk.theory.loss import Loss


@dataclass(frozen=True)
class NeymanPearson(Criterion):
    """The criterion of the least remaining error or loss, with chosen errors held under limits.

    Parameters
    ----------
    max_error : dict
        `{class: rate}` limits a class's errors, and `{class: {action: rate}}` one action on that class.
    loss : Loss or dict, optional
        What to minimise. By default, the errors of the other classes.
    confidence : float or None
        The chance that all the limits hold together on new rows. None keeps them on the given rows only. Known
        distributions need no margin, and ignore it.
    capacity : dict, optional
        `{action: share}`: the most rows that an action may take, on average.
    limits : list of str
        Limits as you would say them, such as `"P(bad | approve) <= 3%"` or `"count(review) <= 5 per day"`.
    randomize : bool
        Allow a rule that draws lots, where that does better.

    Raises
    ------
    InputError
        If there is no limit, or a rate is not between 0 and 1.

    Examples
    --------
    >>> import minrisk as mr
    >>> from scipy.stats import norm
    >>> classes = {"ok": norm(0, 1), "bad": norm(2, 1)}
    >>> round(mr.solve(mr.NeymanPearson({"ok": 0.05}), classes).summary.boundaries[0], 3)
    1.645
    """

    name = "neyman-pearson"
    title = "Neyman-Pearson"
    aim = "The least error or loss that keeps the chosen errors within their limits."
    keeps_actions = True
    max_error: Mapping[Any, float | Mapping[Any, float]]
    _: KW_ONLY
    loss: Loss | None = None
    capacity: Mapping[Any, float] | None = None
    randomize: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        given = checked_mapping(self.max_error, "max_error", "{'bad': 0.05}")
        if not given or any(rate == {} for rate in given.values()):
            raise InputError("Neyman-Pearson needs a limit. Give --max-error CLASS=RATE, or max_error={class: rate}.")
        object.__setattr__(self, "max_error", {label: _rates(label, rate) for label, rate in given.items()})
        object.__setattr__(self, "capacity", checked_capacity(self.capacity))
        if self.loss is not None:
            object.__setattr__(self, "loss", as_loss(self.loss))

    def own_goal(self, loss: Loss, correct: Bools) -> Goal:
        limits, weighed = [], np.ones(len(correct), dtype=bool)
        for j, rate in by_position(self.max_error, loss.classes, "class", "the error limits").items():
            weighed[j] = False
            if isinstance(rate, Mapping):
                rates = by_position(rate, loss.actions, "action", "the error limits")
                each = np.eye(len(loss.actions), dtype=bool)
                limits += [share_limit(loss, each[i], bound, j) for i, bound in rates.items()]
            elif correct[j].all():
                raise InputError(
                    f"Every action costs the same under class {str(loss.classes[j])!r}, so none is an error. "
                    "Name the action to limit, as CLASS:ACTION=RATE."
                )
            else:
                limits.append(share_limit(loss, ~correct[j], rate, j))
        if self.loss is not None or not weighed.any():
            weighed[:] = True
        return Goal(
            loss,
            correct,
            weighed,
            (*limits, *capacity_limits(self.capacity, loss)),
            randomize=self.randomize,
        )


def _rates(label: Any, rate: Any) -> float | dict[Any, float]:
    what = f"The error limit of {str(label)!r}"
    if isinstance(rate, Mapping):
        return {action: checked_share(value, what) for action, value in rate.items()}
    return checked_share(rate, what)
