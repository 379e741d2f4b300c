"""Neyman-Pearson: the least remaining error or risk, with chosen errors held under limits."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any

import numpy as np

from minrisk.basics.arrays import Bools
from minrisk.basics.errors import InputError
from minrisk.basics.messages import option
from minrisk.criteria.base import Criterion, by_position, checked_mapping, checked_share
from minrisk.data.names import matches
from minrisk.data.rows import Rows
from minrisk.limits.read import share_text
from minrisk.limits.text import quoted
from minrisk.solver.goal import Goal
from minrisk.theory.loss import Loss

_NEEDS_A_LIMIT = f"Neyman-Pearson needs a limit on a class's error. Give {option('max_error', ...)}."


@dataclass(frozen=True)
class NeymanPearson(Criterion):
    """The criterion of the least remaining error or loss, with chosen errors held under limits.

    Parameters
    ----------
    max_error : dict
        `{class: rate}` limits a class's errors, and `{class: {action: rate}}` one action on that class. They are short
        for `P(error | class) <= rate` and `P(action | class) <= rate` among the `limits`.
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
    max_error: Mapping[Any, float | Mapping[Any, float]] = field(default_factory=dict)
    _: KW_ONLY
    loss: Loss | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        given = checked_mapping(self.max_error, "max_error", "{'bad': 0.05}")
        if not (given or self.limits) or any(rate == {} for rate in given.values()):
            raise InputError(_NEEDS_A_LIMIT)
        object.__setattr__(self, "max_error", {label: _rates(label, rate) for label, rate in given.items()})

    def own_limits(self, loss: Loss, correct: Bools) -> list[str]:
        texts = []
        for j, rate in by_position(self.max_error, loss.classes, "class", "the error limits").items():
            if isinstance(rate, Mapping):
                rates = by_position(rate, loss.actions, "action", "the error limits")
                events = {f"action={quoted(loss.actions[i])}": bound for i, bound in rates.items()}
            elif correct[j].all():
                raise InputError(
                    f"Every action costs the same under class {str(loss.classes[j])!r}, so none is an error. "
                    "Name the action to limit, as CLASS:ACTION=RATE."
                )
            elif matches("error", (*loss.classes, *loss.actions)):
                # A name hides the word.
                events = {" or ".join(f"action={quoted(loss.actions[i])}" for i in np.flatnonzero(~correct[j])): rate}
            else:
                events = {"error": rate}
            texts += [share_text(event, bound, loss.classes[j]) for event, bound in events.items()]
        return texts

    def goal(self, loss: Loss, correct: Bools, rows: Rows | None = None, tests: Sequence[str] = ()) -> Goal:
        """Without a loss, it is the errors of the classes that have no limit that are minimised."""
        goal = super().goal(loss, correct, rows, tests)
        if not (limited := [limit.classes for limit in goal.limits if limit.is_error_limit]):
            raise InputError(_NEEDS_A_LIMIT)
        is_free = ~np.logical_or.reduce(limited)
        return replace(goal, weighed=is_free) if self.loss is None and is_free.any() else goal


def _rates(label: Any, rate: Any) -> float | dict[Any, float]:
    what = f"The error limit of {str(label)!r}"
    if isinstance(rate, Mapping):
        return {action: checked_share(value, what) for action, value in rate.items()}
    return checked_share(rate, what)
