"""The least of a function of one amount, which need be neither convex nor smooth. Each column is its own problem."""

from collections.abc import Callable
from decimal import Decimal

import numpy as np

from minrisk.basics.arrays import Bools, Floats, Ints
from minrisk.basics.errors import InputError
from minrisk.basics.messages import option
from minrisk.theory.choice import Choice

_DECADES = 10.0 ** np.arange(-6, 10)[:, None]
_WIDTHS = np.array([[0.25], [1.0], [4.0]])
_GRID = 33
_DIPS = 4
_GOLDEN = (3 - 5**0.5) / 2
_PRECISION = 1e-10
_ROUNDING = 2e-14


def allowed(choice: Choice, amounts: Floats, *, up: bool = False) -> Floats:
    """The nearest amounts that may be chosen: within the bounds, and on the step below, or with `up` the step above."""
    amounts = np.clip(amounts, *bounds(choice))
    return amounts if choice.step is None else _on_step(choice, choice.step, amounts, up)


def bounds(choice: Choice) -> tuple[float, float]:
    """The least and the most that may be chosen."""
    low, high = -np.inf if choice.low is None else choice.low, np.inf if choice.high is None else choice.high
    return low, high if choice.step is None else float(_on_step(choice, choice.step, np.array(high), False))


def _on_step(choice: Choice, step: float, amounts: Floats, up: bool) -> Floats:
    origin = choice.low or 0.0
    places = max(-int(Decimal(repr(number)).as_tuple().exponent) for number in (origin, step))

    def after(steps: Floats) -> Floats:
        """Three steps of 0.1 are 0.3, and not 0.30000000000000004."""
        return np.round(origin + steps * step, places) if places < 13 else origin + steps * step

    steps = np.rint((amounts - origin) / step)
    return after(steps + (after(steps) < amounts) if up else steps - (after(steps) > amounts))


def distinct_allowed(choice: Choice, amounts: Floats) -> tuple[Floats, Ints]:
    """The allowed amounts next to these, ascending, and each column's count. A short column repeats its last."""
    points = allowed(choice, np.where(np.isfinite(amounts), amounts, 0.0))
    if choice.step is not None:
        points = np.vstack([points, allowed(choice, np.where(np.isfinite(amounts), amounts, 0.0), up=True)])
    points = np.sort(points, axis=0)
    most = points[-1].copy()
    repeated = points[1:] == points[:-1]
    points[1:][repeated] = np.inf
    counts = len(points) - repeated.sum(axis=0)
    return np.minimum(np.sort(points, axis=0)[: counts.max()], most), counts


def ties(losses: Floats, least: Floats) -> Bools:
    """Whether losses exceed the least by no more than rounding."""
    return losses <= least + _ROUNDING * np.abs(least)


@np.errstate(all="ignore")
def least_of(
    expected: Callable[[Floats], Floats], choice: Choice, starts: Floats, where: Callable[[int], str] = lambda _: ""
) -> Floats:
    """Each column's allowed amount of least loss; the least amount, if several tie.

    `expected` gives the losses of K × n amounts, with NaN where one is undefined. Every one of the S × n `starts` is
    tried, so they should hold the loss's kinks and jumps. So are amounts of every size; then the deepest dips are
    narrowed down. `where` words a column's place, for an error.
    """

    starts = np.where(np.isfinite(starts), starts, 0.0)
    size = np.where(starts.any(axis=0), np.abs(starts).max(axis=0), 1.0)

    def doubt(amounts: Floats) -> Floats:
        """Far out, large terms cancel, and their rounding must not pass for a gain."""
        return _ROUNDING * np.clip(amounts / size - 1, 0, _DECADES[-1])

    def loss_of(amounts: Floats) -> Floats:
        losses = expected(amounts)
        return np.where(np.isnan(losses), np.inf, losses * (1 + np.sign(losses) * doubt(amounts)))

    points, counts = distinct_allowed(choice, np.vstack([starts, *_scouts(choice, starts)]))
    losses = loss_of(points)
    if not (finite := np.isfinite(losses.min(axis=0))).all():
        raise InputError(
            f"The expected loss is undefined or infinite{where(int(finite.argmin()))}, at the best {choice.name} or at "
            f"every one. Check the formula's logs, roots and divisions, or give {option('low')} and {option('high')}."
        )
    dips = _deepest_dips(losses, counts)
    around = (np.take_along_axis(points, np.clip(dips + side, 0, counts - 1), axis=0) for side in (-1, 0, 1))
    found, found_losses = _narrow(loss_of, choice, np.take_along_axis(losses, dips, axis=0), *around)
    tied = ties(np.vstack([found_losses, losses]), found_losses.min(axis=0))
    best = np.where(tied, np.vstack([found, points]), np.inf).min(axis=0)
    # A loss that levels off beyond its last kink has only run out of digits.
    levels_off = ties(losses[-1] / (1 + np.sign(losses[-1]) * doubt(points[-1])), found_losses.min(axis=0))
    runs_up = levels_off & (best > allowed(choice, starts.max(axis=0), up=True))
    for bound, way, runs in (("low", "down", tied[len(found)]), ("high", "up", runs_up)):
        if getattr(choice, bound) is None and runs.any():
            raise InputError(
                f"No {choice.name} is best{where(int(runs.argmax()))}: the expected loss keeps falling, or stays "
                f"level, as {choice.name} goes {way}. Give {option(bound)}, or check the formula's signs."
            )
    return best


@np.errstate(all="ignore")
def refuse_poles(
    expected: Callable[[Floats], Floats], choice: Choice, zeros: Floats, where: Callable[[int], str]
) -> None:
    """Beside the K × n `zeros` of a divisor, a loss may fall ever faster, in a gap too narrow for a search to find."""
    for side in (-1, 1):
        beside = (zeros + side * gap * np.where(zeros == 0, 1.0, np.abs(zeros)) for gap in (1e-4, 1e-7, 1e-10))
        far, near, nearest = (expected(allowed(choice, amounts)) for amounts in beside)
        falls = near - nearest > 10 * np.abs(far - near) + 1e-3 * np.abs(near)
        if falls.any():
            zero, column = np.argwhere(falls)[0]
            raise InputError(
                f"No {choice.name} is best{where(column)}: the expected loss falls without end as {choice.name} nears "
                f"{zeros[zero, column] + 0:g}, where the formula divides by zero. Check the formula, or keep away "
                f"from there with {option('low')} or {option('high')}."
            )


def _scouts(choice: Choice, starts: Floats) -> list[Floats]:
    """Amounts just beyond the starts, of every size, and all over the bounds."""
    first, last = starts.min(axis=0), starts.max(axis=0)
    ends = [bound for bound in (choice.low, choice.high) if bound is not None]
    size = np.maximum(np.abs(starts).max(axis=0), max(map(abs, ends)) if len(ends) == 1 else 0)
    sizes = _DECADES * np.where(size > 0, size, 1.0)
    fixed = np.array([-1.0, 0.0, 1.0, *(np.linspace(ends[0], ends[1], _GRID) if len(ends) == 2 else ends)])
    beyond = _WIDTHS * (last - first)
    return [first - beyond, last + beyond, sizes, -sizes, np.repeat(fixed[:, None], len(size), axis=1)]


def _deepest_dips(losses: Floats, counts: Ints) -> Ints:
    """The places of the lowest points that lie below their neighbours. A column with few repeats its lowest."""
    is_dip = np.arange(len(losses))[:, None] < counts
    is_dip[1:] &= losses[1:] < losses[:-1]
    is_dip[:-1] &= losses[:-1] <= losses[1:]
    is_dip &= np.isfinite(losses)
    order = np.argsort(np.where(is_dip, losses, np.inf), axis=0, kind="stable")[: min(_DIPS, is_dip.sum(axis=0).max())]
    return np.where(np.take_along_axis(is_dip, order, axis=0), order, order[0])


def _narrow(
    loss_of: Callable[[Floats], Floats], choice: Choice, start_loss: Floats, left: Floats, start: Floats, right: Floats
) -> tuple[Floats, Floats]:
    """Golden-section search, which never gives up the best amount so far."""
    best, least, width = start, start_loss, right - left
    while True:
        rightward = right - best > best - left
        probe = best + _GOLDEN * (np.where(rightward, right, left) - best)
        if choice.step is not None:
            probe = np.where(rightward, allowed(choice, probe, up=True), allowed(choice, probe))
        active = (left < probe) & (probe < right) & (probe != best)
        if choice.step is None:
            active &= right - left > _PRECISION * width
        if not active.any():
            break
        loss = loss_of(probe)
        better = active & np.where(rightward, loss < least, loss <= least)
        edge = np.where(better, best, probe)
        left = np.where(active & (better == rightward), edge, left)
        right = np.where(active & (better != rightward), edge, right)
        best, least = np.where(better, probe, best), np.where(better, loss, least)
    # A start is exact, where the search may have strayed from it by rounding alone.
    stays = ties(start_loss, least) & (np.abs(best - start) < 1e-5 * width)
    return np.where(stays, start, best), least
