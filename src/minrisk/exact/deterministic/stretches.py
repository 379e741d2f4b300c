"""A continuous x does the work of lots: where a random rule would draw, cut x in the proportions of its chances."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.evidence.known.split import Stretches
from minrisk.exact.populations.axis import Axis
from minrisk.exact.populations.changes import local_widths, without_idle_cuts
from minrisk.solver.programme import Programme

_BLOCKS = (1, 2, 4, 16)
_WINDOWS = (1.0, 1.0, 1e-1, 1e-2, 1e-3, 1e-4, 1e-5)

_Layout = tuple[Floats, Ints]
"""Cuts, and the option that each interval between them takes."""


def best_stretches(programme: Programme, axis: Axis, cuts: Floats, chances: Floats, good_enough: float) -> Stretches:
    """`chances`, intervals × options, are the random rule's between the `cuts`. The search ends at `good_enough`."""
    tried = []
    for layout in _layouts(programme, axis, cuts, chances):
        tried.append((programme.excess_and_value(axis.action_rate(*layout)), layout))
        if tried[-1][0] <= (0.0, good_enough):
            break
    best_cuts, options = min(tried, key=lambda pair: pair[0])[1]
    return Stretches(axis=axis.position, cuts=best_cuts, tables=axis.tables[options])


def _layouts(programme: Programme, axis: Axis, cuts: Floats, chances: Floats) -> Iterator[_Layout]:
    """The first is exact if the classes' densities are in proportion wherever lots were drawn, as they mostly are.

    If not, the cuts are moved within ever narrower windows; and then each stretch is shared out in several blocks.
    """
    for blocks in _BLOCKS:
        layout = _shared_out(axis, cuts, chances, blocks)
        yield layout
        for window in _WINDOWS:
            if (moved := _moved(programme, axis, layout, window)) is not None:
                yield (layout := moved)


def _shared_out(axis: Axis, cuts: Floats, chances: Floats, blocks: int = 1) -> _Layout:
    """Each run of intervals with the same options gives each of them its expected mass, in one piece for each block."""
    edges, masses = np.concatenate([axis.grid[:1], cuts, axis.grid[-1:]]), axis.mass(cuts)
    runs = [(used, list(run)) for used, run in groupby(range(len(chances)), lambda s: _used(chances[s]))]
    ends: list[float] = []
    options: list[int] = []
    for (used, run), (next_used, _) in zip(runs, [*runs[1:], (set(), [])], strict=True):
        # Going on with the last option, and ending with one that the next run has, saves cuts.
        order = sorted(used, key=lambda option: (options[-1:] != [option], option in next_used, option))
        pieces = [option for block in range(blocks) for option in (order[::-1] if block % 2 else order)]
        wanted = (masses[run] @ chances[run])[pieces] / blocks
        low, high = edges[run[0]], edges[run[-1] + 1]
        for piece, option in enumerate(pieces):
            is_last = piece == len(pieces) - 1 or len(used) == 1
            ends.append(high if is_last else axis.cut(low, high, wanted[: piece + 1].sum(), wanted[piece + 1 :].sum()))
            options.append(option)
    stops = np.maximum.accumulate(ends)
    is_wide = np.diff(stops, prepend=-np.inf) > 0
    return without_idle_cuts(stops[is_wide][:-1], np.array(options)[is_wide])


def _used(chances: Floats) -> set[int]:
    return set(np.flatnonzero(chances).tolist())


def _moved(programme: Programme, axis: Axis, layout: _Layout, window: float) -> _Layout | None:
    """Let a linear programme hand part of a small cell on either side of each cut to the other side's option."""
    cuts, options = layout
    if not len(cuts):
        return None
    gaps = np.diff(cuts, prepend=-np.inf, append=np.inf)
    reach = window * np.minimum(local_widths(cuts, axis.grid), np.minimum(gaps[:-1], gaps[1:]) / 3)
    finer = np.column_stack([cuts - reach, cuts, cuts + reach]).ravel()
    # Of the intervals that `finer` makes, every third lies between two windows.
    taken = np.repeat(options, 3)[1:-1]
    cells = np.flatnonzero(np.arange(len(taken)) % 3)
    own, other = taken[cells], np.column_stack([options[1:], options[:-1]]).ravel()
    effects = programme.effect(axis.rates(finer))
    change = effects[cells, other] - effects[cells, own]
    current = effects[np.arange(len(taken)), taken].sum(axis=0)
    shares, _ = programme.solve(current, np.stack([np.zeros_like(change), change], axis=1), whole=False)
    if shares is None:
        return None
    chances = np.eye(len(axis.tables))[taken]
    chances[cells, own], chances[cells, other] = shares.T
    return _shared_out(axis, finer, chances)
