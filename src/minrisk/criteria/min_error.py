"""Minimum error: the largest posterior wins."""

from collections.abc import Sequence
from dataclasses import dataclass

from minrisk.criteria.base import Criterion
from minrisk.data.names import Label, matches
from minrisk.limits.text import parse_limit
from minrisk.theory.loss import Loss


@dataclass(frozen=True, kw_only=True)
class MinError(Criterion):
    """The criterion of the fewest errors: each row gets its most probable class.

    Parameters
    ----------
    reject : float, optional
        Adds the action `reject` at this cost, where an error costs 1. A limit that names `reject` adds it too, and
        needs no cost: as many rows are answered as the limits allow.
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
        If a capacity is not between 0 and 1.

    Examples
    --------
    >>> import minrisk as mr
    >>> from scipy.stats import norm
    >>> classes = {"ok": norm(0, 1), "bad": norm(2, 1)}
    >>> mr.solve(mr.MinError(reject=0.2), classes).actions
    ('ok', 'bad', 'reject')
    """

    name = "min-error"
    title = "Minimum error"
    aim = "The fewest mistakes: each row gets its most probable class, unless rejecting it is cheaper."
    counts_errors = True
    reject: float | None = None

    def loss_for(self, classes: Sequence[Label]) -> Loss:
        names = [name for text in self.limits for name in parse_limit(text).names]
        if self.reject is None and matches("reject", names) and not matches("reject", classes):
            # It then loses what an error does, so a row is answered whenever the limits allow.
            return Loss.zero_one(classes, 1.0)
        return Loss.zero_one(classes, self.reject)
