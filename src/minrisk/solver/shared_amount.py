"""One capacity that the rows of each period share, as in `sum(order) <= 500 per day`.

Each period gets a price for room, at which its rows' own best amounts just fit.
"""

from dataclasses import dataclass, replace

import numpy as np

from minrisk.basics.arrays import Bools, Floats, Ints
from minrisk.basics.errors import InfeasibleError, InputError
from minrisk.basics.messages import option
from minrisk.solver.assignment import Cap
from minrisk.theory.amounts import AmountProblem, best_amounts, expected_at
from minrisk.theory.amounts_search import allowed, ties
from minrisk.theory.formula import Operation

_PRICE = "\0price"
_MOST_PRICES = 200
_MOST_TOP_UPS = 32
_GAP = 1e-10
"""How near the least loss is near enough, as a share of what the capacity costs."""
_HAIR = 1e-7
"""Of the room that the smallest step takes."""
_EPSILON = np.finfo(float).eps


def share_out(problem: AmountProblem, cap: Cap) -> Floats:
    """Each row's amount, such that in each period Σ size × amount ≤ room, in whatever order it is added up.

    The sizes are the cap's `amounts`. A price on an event, such as running short, belongs in the formula. A period
    whose best amounts fit keeps them. Otherwise the total expected loss is the least possible for a convex loss, with
    no step or with equal sizes; and else within what one row's change is worth.
    """
    choice, periods, sizes = problem.choice, cap.periods, cap.amounts
    if choice.low is None:
        raise InputError(
            f"Rows share a capacity, so {choice.name} needs a least value: one row could make room for the others by "
            f"going below 0. Give {option('low', 0)}."
        )
    rows = _Sharing(problem, periods, cap.room, sizes)
    needed = rows.total(sizes * choice.low)
    if (short := (needed - rows.room > 1e-12 * np.abs(needed)) & (rows.total(sizes) > 0)).any():
        raise InfeasibleError(
            f"With every {choice.name} at its least, {choice.low:g}, the rows take {needed[short][0]:.12g}, but there "
            f"is room for {rows.room[short][0]:.12g}. Raise the capacity, or lower {option('low')}."
        )
    if choice.step is not None:
        # In floats, three steps of 0.1 are more than 0.3. That must not cost a period its last step.
        rows = replace(rows, room=rows.room + _HAIR * choice.step * sizes.min(where=sizes > 0, initial=sizes.max()))
    amounts = np.array(np.broadcast_to(best_amounts(problem), len(periods)))
    if len(tight := np.flatnonzero(~rows.fit(amounts)[periods] & (sizes > 0))):
        amounts[tight] = _squeeze(rows.take(tight), np.full(len(tight), choice.low), amounts[tight])
    return amounts


@dataclass(frozen=True)
class _Sharing:
    problem: AmountProblem
    periods: Ints
    room: Floats
    sizes: Floats

    def take(self, index: Ints) -> "_Sharing":
        """`index` is ascending."""
        if len(index) == len(self.periods):
            return self
        return _Sharing(self.problem.take(index), self.periods[index], self.room, self.sizes[index])

    def total(self, terms: Floats) -> Floats:
        return np.bincount(self.periods, terms, len(self.room)).astype(float)

    def rounding(self, amounts: Floats) -> Floats:
        """By how much a period's sum may depend on the order of adding up."""
        return self.total(np.ones(len(amounts))) * _EPSILON * self.total(np.abs(self.sizes * amounts))

    def fit(self, amounts: Floats) -> Bools:
        terms = self.sizes * amounts
        is_exact = self.total(terms * 1024 % 1) == 0
        return self.total(terms) + np.where(is_exact, 0, self.rounding(amounts)) <= self.room

    def losses(self, amounts: Floats) -> Floats:
        found = expected_at(self.problem, amounts[None])[0]
        return np.where(np.isnan(found), np.inf, found)

    def best_at(self, prices: Floats) -> Floats:
        priced = Operation("+", (self.problem.formula, Operation("*", (_PRICE, self.problem.choice.name))))
        columns = {**self.problem.columns, _PRICE: prices[self.periods] * self.sizes}
        return best_amounts(replace(self.problem, formula=priced, columns=columns))


def _squeeze(rows: _Sharing, lows: Floats, free: Floats) -> Floats:
    with np.errstate(invalid="ignore", divide="ignore"):
        lean, rich = _bracket(rows, lows, free)
        amounts = _fill(rows, lean, rich, free)
        if len(over := np.flatnonzero(~rows.fit(amounts)[rows.periods])):
            safer = replace(rows, room=rows.room - 4 * rows.rounding(amounts)).take(over)
            amounts[over] = _fill(safer, lean[over], rich[over], free[over])
    return np.where(rows.fit(amounts)[rows.periods], amounts, lean)


def _bracket(rows: _Sharing, lows: Floats, free: Floats) -> tuple[Floats, Floats]:
    """Amounts that fit and amounts that do not, both best at one price for each period.

    The price tried is the one at which the two are equally good. If no amounts are better at it, it is the price.
    """
    ends = np.array([lows, free])
    least = rows.losses(free)
    losses = np.array([rows.losses(lows), least])
    prices, is_open = np.zeros(len(rows.room)), np.ones(len(rows.room), bool)
    for _ in range(_MOST_PRICES):
        saving, extra = rows.total(losses[0] - losses[1]), rows.total(rows.sizes * (ends[1] - ends[0]))
        is_open &= extra > 0
        if not len(index := np.flatnonzero(is_open[rows.periods])):
            break
        # A loss may be infinite at the low. Then the price rises until something else fits.
        prices = np.where(np.isfinite(saving), np.maximum(saving / extra, 0), 4 * prices + 1)
        some = rows.take(index)
        amounts = some.best_at(prices)
        loss = some.losses(amounts)
        gain = some.total(losses[0, index] - loss + prices[some.periods] * some.sizes * (ends[0, index] - amounts))
        is_open &= gain > some.total(_GAP * (loss - least[index]) + 64 * _EPSILON * np.abs(loss))
        moves, side = is_open[some.periods], np.where(some.fit(amounts)[some.periods], 0, 1)
        ends[side[moves], index[moves]], losses[side[moves], index[moves]] = amounts[moves], loss[moves]
    return ends[0], ends[1]


def _fill(rows: _Sharing, lean: Floats, rich: Floats, free: Floats) -> Floats:
    """Move whole rows from lean to rich while they fit, those that gain most for the room first; then use the rest."""
    spare = np.maximum(rows.room - rows.total(rows.sizes * lean), 0)
    extra = rows.sizes * np.maximum(rich - lean, 0)
    order = np.lexsort(((rows.losses(rich) - rows.losses(lean)) / extra, rows.periods))
    starts = np.flatnonzero(np.diff(rows.periods[order])) + 1
    taken = np.empty(len(lean))
    taken[order] = np.concatenate([np.cumsum(part) for part in np.split(extra[order], starts)])
    amounts = _top_up(rows, np.where((extra > 0) & (taken <= spare[rows.periods]), rich, lean), rich, free)
    if rows.problem.choice.step is not None:
        return amounts
    # Under a smooth loss it is better for every row to go part of the way. It also treats equal rows alike.
    blend = lean + np.fmin(spare / rows.total(extra), 1)[rows.periods] * extra / rows.sizes
    blend = allowed(rows.problem.choice, blend)
    is_as_good = ties(rows.total(rows.losses(blend)), rows.total(rows.losses(amounts)))
    return np.where(is_as_good[rows.periods], blend, amounts)


def _top_up(rows: _Sharing, amounts: Floats, rich: Floats, free: Floats) -> Floats:
    """Again and again, give what is left of a period's room to the row that gains most from it."""
    index = np.arange(len(amounts))
    for _ in range(_MOST_TOP_UPS):
        some, now = rows.take(index), amounts[index]
        spare = np.maximum(some.room - some.total(some.sizes * now), 0)
        most = allowed(rows.problem.choice, now + spare[some.periods] / some.sizes)
        offers = np.minimum([rich[index], free[index]], most)
        gains = some.losses(now) - np.array([some.losses(offer) for offer in offers])
        gains = np.where((gains > 0) & (offers > now), gains, 0)
        order = np.lexsort((-gains.max(axis=0), some.periods))
        winners = order[np.unique(some.periods[order], return_index=True)[1]]
        winners = winners[gains[:, winners].any(axis=0)]
        amounts[index[winners]] = offers[gains[:, winners].argmax(axis=0), winners]
        if not len(index := index[np.isin(some.periods, some.periods[winners])]):
            break
    return amounts
