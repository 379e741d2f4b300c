"""Many trees evaluated a feature at a time, instead of a level at a time.

Every split rules out the leaves on the side that a row does not take, and one leaf of each tree survives. A table
holds, for each interval between a feature's thresholds, the leaves that the splits on it spare, as bits.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import repeat
from typing import NamedTuple

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.compiled import GROVE_TREES, kernels, switch
from minrisk.evidence.models.trees.tree import MOST_LEAVES, Feature, Tree

_GROVE_ROWS = 2048
_FEW_ROWS = 8


class Grove(NamedTuple):
    """So few trees that their tables stay in the cache."""

    trees: Sequence[Tree]
    tables: list[tuple[int, Floats, np.ndarray]]
    """For each feature that they split on: its position, and what `_spared` gives."""


class Forest:
    """A value is put in its bin once, among all the trees' thresholds. Each grove has a table row for each bin."""

    def __init__(self, trees: Sequence[Tree], features: Sequence[Feature]) -> None:
        trees = sorted(trees, key=lambda tree: tree.output)
        self.groves = [_grove(trees[i : i + GROVE_TREES], features) for i in range(0, len(trees), GROVE_TREES)]
        self._lay_out_bins(len(features))
        self._lay_out_tables()
        self._lay_out_leaves()

    def _lay_out_bins(self, features: int) -> None:
        """A bin is known by its upper edge. Each feature's last is infinite, and holds the gaps."""
        edges = [[np.array([np.inf])] for _ in range(features)]
        for grove in self.groves:
            for feature, some, _ in grove.tables:
                edges[feature].append(some)
        self._edges_of = [np.unique(np.concatenate(some)) for some in edges]
        self._edges = np.concatenate(self._edges_of)
        counts = [len(some) for some in self._edges_of]
        self._first_edge = np.cumsum([0, *counts])
        # Complex numbers sort by their real part first, so one search serves every feature.
        self._keys = np.repeat(np.arange(features, dtype=complex), counts)
        self._keys.imag = self._edges
        self._key_of_feature = np.arange(features, dtype=complex)[None]

    def _lay_out_tables(self) -> None:
        """All the tables in one array. Its first row spares every leaf, for a feature that a grove does not use."""
        rows = 1 + sum(len(table) for grove in self.groves for _, _, table in grove.tables)
        self._spared = np.full((rows, GROVE_TREES), 2**MOST_LEAVES - 1, np.uint32)
        self._row_of = np.zeros((len(self.groves), len(self._edges)), np.uint32)
        first = 1
        for grove, row_of in zip(self.groves, self._row_of, strict=True):
            for place, (feature, edges, table) in enumerate(grove.tables):
                bins = slice(*self._first_edge[feature : feature + 2])
                row_of[bins] = first + edges.searchsorted(self._edges[bins])
                view = self._spared[first : first + len(table), : len(grove.trees)]
                view[:] = table
                grove.tables[place] = feature, edges, view
                first += len(table)

    def _lay_out_leaves(self) -> None:
        """A run is a grove's consecutive trees of one output: the grove, the first tree, the stop and the output."""
        self._leaves = np.zeros((len(self.groves), GROVE_TREES, MOST_LEAVES))
        runs: list[tuple[int, ...]] = []
        for number, grove in enumerate(self.groves):
            for place, tree in enumerate(grove.trees):
                self._leaves[number, place, : len(tree.leaves)] = tree.leaves
            outputs, firsts = np.unique([tree.output for tree in grove.trees], return_index=True)
            runs += zip(repeat(number), firsts, [*firsts[1:], len(grove.trees)], outputs)
        self._runs = np.array(runs, np.uint32)
        self._first_leaf = MOST_LEAVES * np.arange(len(self.groves) * GROVE_TREES).reshape(-1, GROVE_TREES)
        # The trees that only fill up the last grove have leaves of 0, so they may join any output.
        self._outputs, first_runs = np.unique(self._runs[:, 3], return_index=True)
        self._first_of_output = self._runs[first_runs, :2] @ np.array([GROVE_TREES, 1])

    def add_to(self, scores: Floats, values: Floats) -> None:
        """`scores` is c × n. `values` is n × features, with NaN at gaps."""
        # What NumPy takes beyond the kernel, for a call and for a row.
        if switch.is_on(saving=3e-5 + len(values) * (3e-8 * values.shape[1] + 1e-8 * self._first_leaf.size)):
            arrays = self._edges, self._first_edge, self._row_of, self._spared, self._leaves, self._runs
            kernels("trees").add_leaves(np.ascontiguousarray(values), *arrays, scores)
        elif len(values) <= _FEW_ROWS:
            self._add_at_once(scores, np.fmin(values, np.inf))
        else:
            self._add_by_feature(scores, np.fmin(values.T, np.inf, order="C"))

    def _add_at_once(self, scores: Floats, values: Floats) -> None:
        """In the fewest calls of NumPy, which on a few rows cost more than the work."""
        keys = self._key_of_feature.repeat(len(values), axis=0)
        keys.imag = values
        rows = self._row_of.take(self._keys.searchsorted(keys), axis=1).T
        alive = np.bitwise_and.reduce(self._spared.take(rows, axis=0), axis=0)
        leaves = self._leaves.take(self._first_leaf + _lowest_bit(alive)).reshape(len(values), self._first_leaf.size)
        scores[self._outputs] += np.add.reduceat(leaves, self._first_of_output, axis=1).T

    def _add_by_feature(self, scores: Floats, columns: Floats) -> None:
        bins = [edges.searchsorted(column) for edges, column in zip(self._edges_of, columns, strict=True)]
        for number, grove in enumerate(self.groves):
            runs, row_of = self._runs[self._runs[:, 0] == number], self._row_of[number]
            first, *others = (row_of[self._first_edge[i] :].take(bins[i]).astype(np.intp) for i, _, _ in grove.tables)
            for start in range(0, scores.shape[1], _GROVE_ROWS):
                rows = slice(start, start + _GROVE_ROWS)
                alive = self._spared.take(first[rows], axis=0)
                for other in others:
                    alive &= self._spared.take(other[rows], axis=0)
                leaves = self._leaves.take(self._first_leaf[number] + _lowest_bit(alive))
                scores[runs[:, 3], rows] += np.add.reduceat(leaves, runs[:, 1].astype(np.intp), axis=1).T


def _lowest_bit(bits: np.ndarray) -> Ints:
    """The surviving leaf. Any higher bits stand for leaves that its tree does not have."""
    return np.bitwise_count(~bits & (bits - 1))


class _Split(NamedTuple):
    tree: int
    threshold: float
    members: tuple[int, ...]
    gap_left: int
    under_left: int
    under_right: int


def _grove(trees: Sequence[Tree], features: Sequence[Feature]) -> Grove:
    splits = defaultdict(list)
    for t, tree in enumerate(trees):
        under = tree.leaves_under()
        arrays = (array.tolist() for array in (tree.feature, tree.threshold, tree.gap_left, tree.left, tree.right))
        for i, (feature, threshold, gap, left, right) in enumerate(zip(*arrays, strict=True)):
            splits[feature].append(_Split(t, threshold, tree.members.get(i, ()), gap, under[left], under[right]))
    return Grove(trees, [(i, *_spared(some, features[i], len(trees))) for i, some in splits.items()])


def _spared(splits: list[_Split], feature: Feature, trees: int) -> tuple[Floats, np.ndarray]:
    """The upper edge of each interval, and the leaves that it spares, (intervals + a gap) × trees."""
    tree, threshold, members, gap_left, under_left, under_right = zip(*splits, strict=True)
    if feature.categories is None:
        edges = np.unique([*threshold, np.finfo(float).max])
        goes_left = edges[:, None] <= np.array(threshold)
    else:
        edges = np.arange(feature.category_count, dtype=float)
        goes_left = np.zeros((len(edges), len(splits)), dtype=bool)
        for i, some in enumerate(members):
            goes_left[list(some), i] = True
    goes_left = np.vstack([goes_left, gap_left])
    spared = ~np.where(goes_left, np.array(under_right, np.uint32), np.array(under_left, np.uint32))
    used, first = np.unique(tree, return_index=True)
    table = ~np.zeros((len(spared), trees), np.uint32)
    table[:, used] = np.bitwise_and.reduceat(spared, first, axis=1)
    return edges, table
