"""Minimax: the least risk under the least favourable prior."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np

from minrisk.basics.arrays import Bools
from minrisk.basics.errors import InputError
from minrisk.criteria.base import Criterion, by_position, checked_mapping
from minrisk.data.rows import Rows
from minrisk.solver.goal import Goal
from minrisk.theory.loss import Loss


@dataclass(frozen=True)
class Minimax(Criterion):
    """The criterion of the least risk under the least favourable prior, max_P Σ_j P(j) R_j.

    Parameters
    ----------
    loss : Loss or dict, optional
        What each action costs under each class. By default every error costs 1.
    prior_range : dict, optional
        `{class: (low, high)}`: guard only against priors within these ranges.
    capacity : dict, optional
        `{action: share}`: the most rows that an action may take, on average.
    limits : list of str
        Limits as you would say them, such as `"P(bad | approve) <= 3%"` or `"count(review) <= 5 per day"`.
    confidence : float or None
        The chance that all the rates in `limits` hold together on new rows. None keeps them on the given rows only.
    regret : bool
        Judge each class by its regret: its risk, less the least loss that any action has under it.
    randomize : bool
        Allow a rule that draws lots, where that does better.

    Raises
    ------
    InputError
        If the loss or a range cannot be read.

    Examples
    --------
    >>> import minrisk as mr
    >>> from scipy.stats import norm
    >>> classes = {"ok": norm(0, 1), "bad": norm(2, 1)}
    >>> round(mr.solve(mr.Minimax(), classes, prior={"bad": 0.01}).summary.worst_case_risk, 4)
    0.1587
    """

    name = "minimax"
    title = "Minimax"
    aim = "The least loss in the worst case, for class shares that are unknown or may change."
    guards_worst_case = keeps_actions = True
    loss: Loss | None = None
    _: KW_ONLY
    prior_range: Mapping[Any, tuple[float, float]] | None = None
    regret: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.regret:
            for trait in ("name", "counts_regret"):
                object.__setattr__(self, trait, getattr(MinimaxRegret, trait))
        if self.prior_range is not None:
            ranges = checked_mapping(self.prior_range, "prior_range", "{'bad': (0.01, 0.2)}")
            object.__setattr__(self, "prior_range", {label: _interval(label, ends) for label, ends in ranges.items()})

    def goal(self, loss: Loss, correct: Bools, rows: Rows | None = None, tests: Sequence[str] = ()) -> Goal:
        low, high = np.zeros(len(correct)), np.ones(len(correct))
        for j, ends in by_position(self.prior_range or {}, loss.classes, "class", "the prior range").items():
            low[j], high[j] = ends
        if low.sum() > 1 + 1e-12 or high.sum() < 1 - 1e-12:
            raise InputError(
                f"No prior fits the prior range: its lower ends sum to {low.sum():g} and its upper ends to "
                f"{high.sum():g}. Widen it until 1 lies between those sums."
            )
        return replace(super().goal(loss, correct, rows, tests), prior_range=(low, high), counts_regret=self.regret)


class MinimaxRegret(Minimax):
    """The traits of `Minimax(regret=True)`, which summaries look up by name."""

    name = "minimax-regret"
    title = "Minimax regret"
    aim = "The least loss, in the worst case, beyond what knowing the class would bring."
    counts_regret = True


def _interval(label: Any, ends: Any) -> tuple[float, float]:
    problem = InputError(f"The prior range of {str(label)!r} is {ends!r}. Give (low, high), with 0 ≤ low ≤ high ≤ 1.")
    try:
        low, high = map(float, ends)
    except (TypeError, ValueError):
        raise problem from None
    if not 0 <= low <= high <= 1:
        raise problem
    return low, high
