"""Boosted trees by leaf bitmasks. `evidence/models/trees/forest.py` explains the method, and lays out the arrays."""

import numpy as np
from numba.extending import register_jitable

from minrisk.basics.arrays import Floats, Ints
from minrisk.compiled import GROVE_TREES
from minrisk.compiled.jit import kernel
from minrisk.compiled.lanes import lowest_bit, spare

_TILE = 256


@kernel
def add_leaves(
    values: Floats,
    edges: Floats,
    first_edge: Ints,
    row_of: np.ndarray,
    spared: np.ndarray,
    leaves: Floats,
    runs: np.ndarray,
    scores: Floats,
) -> None:
    """Add each row's leaves to `scores`, c × n. `values` is n × features, with NaN at gaps.

    Positions are unsigned, so that Numba does not test each for counting from the end.
    """
    features, tile = values.shape[1], min(_TILE, len(values))
    bins, table_rows = np.empty((tile, features), np.uint32), np.empty(features, np.uint32)
    alive = np.empty(GROVE_TREES, np.uint32)
    for start in range(0, len(values), _TILE):
        count = min(_TILE, len(values) - start)
        for feature in range(features):
            first, span = np.uintp(first_edge[feature]), np.uintp(first_edge[feature + 1] - first_edge[feature])
            for row in range(count):
                bins[row, feature] = _bin(values[np.uintp(start + row), feature], edges, first, span)
        for run in range(len(runs)):
            grove, first, stop, output = runs[run]
            for row in range(count):
                for feature in range(features):
                    table_rows[feature] = row_of[grove, bins[row, feature]]
                spare(alive, spared, table_rows)
                total = 0.0
                for tree in range(first, stop):
                    total += leaves[grove, tree, lowest_bit(alive[tree])]
                scores[output, np.uintp(start + row)] += total


@register_jitable
def _bin(value: float, edges: Floats, first: np.uintp, span: np.uintp) -> np.uintp:
    """The first of `span` edges that the value does not pass, or for NaN the last. No branch can be mispredicted."""
    one = np.uintp(1)
    while span > one:
        half = span >> one
        first += half * np.uintp(not edges[first + half - one] >= value)
        span -= half
    return first
