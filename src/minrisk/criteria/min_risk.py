"""Minimum risk: the least mean loss."""

from dataclasses import dataclass

from minrisk.criteria.base import Criterion
from minrisk.theory.loss import Loss


@dataclass(frozen=True)
class MinRisk(Criterion):
    """The criterion of the least mean loss, R = Σ_j P(j) R_j.

    Parameters
    ----------
    loss : Loss or dict
        What each action costs under each class.
    capacity : dict, optional
        `{action: share}`: the most rows that an action may take, on average.
    limits : list of str
        Limits as you would say them, such as `"P(bad | approve) <= 3%"` or `"count(review) <= 5 per day"`.
    confidence : float or None
        The chance that all the rates in `limits` hold together on new rows. None keeps them on the given rows only.
    randomize : bool
        Allow a rule that draws lots, where that does better.

    Raises
    ------
    InputError
        If the loss cannot be read, or a capacity is not between 0 and 1.

    Examples
    --------
    >>> import minrisk as mr
    >>> from scipy.stats import norm
    >>> classes = {"ok": norm(0, 1), "bad": norm(2, 1)}
    >>> loss = mr.Loss({"pass": {"ok": 0, "bad": 9}, "block": {"ok": 1, "bad": 0}})
    >>> mr.solve(mr.MinRisk(loss), classes).summary.rule
    ('block when P(bad) > 0.1', 'pass otherwise')
    """

    name = "min-risk"
    title = "Minimum risk"
    aim = "The least expected loss: each row gets the action that is cheapest, given its probabilities."
    rests_on_loss = True
    loss: Loss
