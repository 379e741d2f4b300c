"""Where a rule changes its action along one continuous axis."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from minrisk.basics.arrays import Bools, Floats, Ints

Probe: TypeAlias = Callable[[Floats], tuple[Ints, Floats]]
"""For each x: the action (−1 where there is none), and by what share it beats the next best, from 0 to 1."""

_SECTIONS = 64
_CAREFUL_ROUNDS = 5
_MOST_CELLS = 512
_FLAT = 1e-9
_SIGN = np.int64(-(2**63))


def grid_around(landmarks: Floats, steps: int) -> Floats:
    """`steps` points per gap between landmarks, then ever wider steps, to 10,000 times their range either side."""
    inner = landmarks[:-1, None] + np.diff(landmarks)[:, None] * np.arange(steps) / steps
    reach = (np.ptp(landmarks) or 1.0) * 10 ** np.linspace(-3, 4, 141)
    grid = np.concatenate([landmarks[0] - reach, inner.ravel(), landmarks, landmarks[-1] + reach])
    return np.unique(grid[np.isfinite(grid)])


def action_changes(probe: Probe, grid: Floats, on_grid: tuple[Ints, Floats]) -> tuple[Floats, Ints]:
    """The points at which the action changes, ascending, and the action in each interval.

    Cells are cut into sections until they are one float wide. A cell is cut if the action differs at its ends, or if
    the margin dips nearby as though a narrow region lay hidden in it.
    """
    x, actions, margins = grid[None], on_grid[0][None], on_grid[1][None]
    cuts, rounds = [np.zeros(0)], 0
    while True:
        changed = actions[:, 1:] != actions[:, :-1]
        marked = changed | _near_dips(margins, changed)
        # At the scale of rounding the action flickers, so from there on each cell counts for one change at most.
        rough = (margins.max(axis=1) < _FLAT) | (rounds >= _CAREFUL_ROUNDS) | (marked.sum() > _MOST_CELLS)
        if rounds and rough.any():
            marked[rough] = changed[rough] & (changed[rough].cumsum(axis=1) == 1)
        low, high = float_ranks(x[:, :-1][marked]), float_ranks(x[:, 1:][marked])
        done = high - 1 <= low
        cuts.append(ranked_floats(low[done & changed[marked]]))
        if done.all():
            break
        x, rounds = _sections(low[~done], high[~done]), rounds + 1
        actions, margins = probe(x.ravel())
        actions, margins = actions.reshape(x.shape), margins.reshape(x.shape)
    return _intervals(probe, np.sort(np.concatenate(cuts)), grid)


def exact_changes(choice_at: Callable[[Floats], Ints], low: float, high: float) -> tuple[Floats, Ints]:
    """The last float before each change of choice, and the choice in each interval. None may take two intervals."""
    ranks = float_ranks(np.array([low, high]))
    choices = choice_at(ranked_floats(ranks))
    while len(at := np.flatnonzero((choices[:-1] != choices[1:]) & (ranks[:-1] + 1 < ranks[1:]))):
        left, right = ranks[at], ranks[at + 1]
        middles = (left >> 1) + (right >> 1) + (left & right & 1)
        choices = np.insert(choices, at + 1, choice_at(ranked_floats(middles)))
        ranks = np.insert(ranks, at + 1, middles)
    return without_idle_cuts(ranked_floats(ranks[:-1]), choices)


def without_idle_cuts(cuts: Floats, choices: Ints) -> tuple[Floats, Ints]:
    """Neighbouring intervals that have one choice become one."""
    differs = choices[1:] != choices[:-1]
    return cuts[differs], choices[np.append(True, differs)]


def rounded(cuts: Floats, grid: Floats) -> Floats:
    """A cut that is a short decimal but for the allowance for ties, as that decimal: 0.5, not 0.500000000001."""
    widths = local_widths(cuts, grid)
    short = np.array([round(float(cut), 4 - int(np.log10(width))) for cut, width in zip(cuts, widths, strict=True)])
    return np.where(np.abs(short - cuts) < 1e-8 * widths, short, cuts) + 0.0


def local_widths(x: Floats, grid: Floats) -> Floats:
    """The span of the few cells around each x: the scale on which the densities vary there."""
    cells = np.searchsorted(grid, x)
    return grid[np.minimum(cells + 2, len(grid) - 1)] - grid[np.maximum(cells - 3, 0)]


def _near_dips(margins: Floats, changed: Bools) -> Bools:
    """The cells within two of a least margin that is small beside its neighbours' and is no change of action."""
    padded = np.pad(margins, ((0, 0), (2, 2)), mode="edge")
    around = np.array([padded[:, shift : shift + margins.shape[1]] for shift in (0, 1, 3, 4)])
    rise = around.max(axis=0) - margins
    dips = (margins <= around[1:3].min(axis=0)) & (margins < 30 * rise) & (rise > _FLAT)
    dips[:, 1:] &= ~changed
    dips[:, :-1] &= ~changed
    near = dips[:, 1:] | dips[:, :-1]
    near[:, 1:] |= dips[:, :-2]
    near[:, :-1] |= dips[:, 2:]
    return near


def _intervals(probe: Probe, cuts: Floats, grid: Floats) -> tuple[Floats, Ints]:
    # A support's edge may be a single point with an action of its own.
    cuts = cuts[np.diff(cuts, prepend=-np.inf) > np.maximum(1e-13 * np.abs(cuts), 1e-290)]
    edges = np.concatenate([grid[:1], cuts, grid[-1:]])
    actions = probe(edges[:-1] / 2 + edges[1:] / 2)[0]
    return without_idle_cuts(cuts, actions)


def _sections(low: np.ndarray, high: np.ndarray) -> Floats:
    """Evenly spaced among the floats, which serves a cell that spans many orders of magnitude as well as any other."""
    stride = np.maximum(high // _SECTIONS - low // _SECTIONS, 1)
    ranks = np.minimum(low[:, None] + stride[:, None] * np.arange(_SECTIONS + 1), high[:, None])
    ranks[:, -1] = high
    return ranked_floats(ranks)


def float_ranks(x: Floats) -> np.ndarray:
    """Each float's place among all floats, counted from 0.0."""
    bits = x.view(np.int64)
    return np.where(bits < 0, _SIGN - bits, bits)


def ranked_floats(ranks: np.ndarray) -> Floats:
    return np.where(ranks < 0, _SIGN - ranks, ranks).view(np.float64)
