"""Boosted trees, as plain arrays that are evaluated in NumPy."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, ClassVar, Literal, NamedTuple

import numpy as np
from pydantic import Field

from minrisk.basics.arrays import Floats
from minrisk.basics.errors import InputError
from minrisk.basics.record import IntVector, Record, Vector, require
from minrisk.data.rows import Rows
from minrisk.evidence.base import Evidence
from minrisk.evidence.contributions import Contributions
from minrisk.evidence.features import Names, finite_matrix
from minrisk.evidence.models.trees.shapley import Shapley

MOST_LEAVES = 32
_GROVE_TREES = 128
_GROVE_ROWS = 1024


class Feature(Record):
    """A column of numbers, or of `categories`, spelt as `category_text` spells them."""

    column: str
    categories: Names | None = None

    def read(self, rows: Rows) -> Floats:
        """The numbers, or the positions among the categories. NaN at a gap, and for a category that is not listed."""
        if self.categories is None:
            return finite_matrix(rows, [self.column])[:, 0]
        positions = rows.categories(self.column).positions_in(self.categories)
        return np.where(positions < 0, np.nan, positions)


class Tree(Record):
    """Adds the value of a row's leaf to the score of class `output`.

    Split i sends a row left if its `feature[i]` is at most `threshold[i]`, or is among `members[i]` for categories, or
    is a gap and `gap_left[i]` is 1. A child k ≥ 0 is a later split, and k < 0 is leaf −1 − k. Split 0 is the root.
    """

    output: Annotated[int, Field(ge=0)]
    feature: IntVector
    threshold: Vector
    members: dict[int, tuple[int, ...]] = Field(default_factory=dict)
    gap_left: IntVector
    left: IntVector
    right: IntVector
    leaves: Vector
    leaf_rows: IntVector | None = None
    """How many training rows reached each leaf, which only contributions need. Format 1 lacks it."""

    def model_post_init(self, _: object) -> None:
        splits = len(self.leaves) - 1
        require(0 < splits < MOST_LEAVES, f"a tree must have 2 to {MOST_LEAVES} leaves")
        arrays = (self.feature, self.threshold, self.gap_left, self.left, self.right)
        require(all(len(array) == splits for array in arrays), "a tree must have one split fewer than it has leaves")
        children = self.left.tolist() + self.right.tolist()
        everything = [*range(-len(self.leaves), 0), *range(1, splits)]
        require(sorted(children) == everything, "each leaf, and each split but the first, must be a child just once")
        require(all(k < 0 or k > i % splits for i, k in enumerate(children)), "a split must come before its children")
        require(set(self.gap_left.tolist()) <= {0, 1}, "gap_left must hold 0 or 1")
        require(np.abs(self.leaves).max() < 1e100, "a leaf is too large")
        if self.leaf_rows is not None:
            require(len(self.leaf_rows) == len(self.leaves) and self.leaf_rows.min() >= 0, "leaf_rows must count rows")

    def leaves_under(self) -> dict[int, int]:
        """For each split and leaf, the leaves at or under it, as bits."""
        under = {-1 - leaf: 1 << leaf for leaf in range(len(self.leaves))}
        for i, (left, right) in reversed(list(enumerate(zip(self.left.tolist(), self.right.tolist(), strict=True)))):
            under[i] = under[left] | under[right]
        return under


class BoostedTrees(Evidence):
    """log_scores_j = intercepts[j] + the leaves of the trees whose output is j."""

    kind: Literal["boosted-trees"] = "boosted-trees"
    title: ClassVar[str] = "boosted trees"
    features: tuple[Feature, ...]
    intercepts: Vector
    trees: tuple[Tree, ...]

    def model_post_init(self, _: object) -> None:
        require(len(self.intercepts) and (np.abs(self.intercepts) < 1e100).all(), "intercepts are out of range")
        require(len(set(self.columns)) == len(self.features), "features must not repeat a column")
        sizes = {i: len(one.categories) for i, one in enumerate(self.features) if one.categories is not None}
        for tree in self.trees:
            used = tree.feature.tolist()
            require(tree.output < self.class_count, "a tree's output must be a class")
            require(min(used) >= 0 and max(used) < len(self.features), "a split must name one of the features")
            on_categories = {i for i, feature in enumerate(used) if feature in sizes}
            require(tree.members.keys() == on_categories, "the splits on categories, and no others, must have members")
            for i, members in tree.members.items():
                require(all(0 <= member < sizes[used[i]] for member in members), "a member must be a category")

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(feature.column for feature in self.features)

    @property
    def class_count(self) -> int:
        return len(self.intercepts)

    def log_scores(self, rows: Rows) -> Floats:
        columns = self._read(rows)
        scores = np.repeat(self.intercepts[:, None], len(rows), axis=1)
        for grove in self._groves:
            grove.add_to(scores, columns)
        return scores.T

    @property
    def origin(self) -> str:
        return "the average training row"

    def contributions(self, rows: Rows) -> Contributions:
        """Shapley values, as LightGBM's `pred_contrib` gives them."""
        columns = self._read(rows)
        parts = np.zeros((len(columns), self.class_count, len(rows)))
        for shapley in self._shapleys:
            shapley.add_to(parts, columns)
        return Contributions(self.intercepts + sum(shapley.mean for shapley in self._shapleys), parts)

    def require_contributions(self) -> None:
        if any(tree.leaf_rows is None for tree in self.trees):
            raise InputError(
                "Reasons need to know how many training rows reached each leaf, and these boosted trees were saved "
                "without that, in policy format 1. Fit the policy again."
            )

    def _read(self, rows: Rows) -> list[Floats]:
        """Only a gap is infinite from here on, which puts it in the last bin."""
        columns = [feature.read(rows) for feature in self.features]
        return [np.where(np.isnan(column), np.inf, column) for column in columns]

    @cached_property
    def _shapleys(self) -> list[Shapley]:
        return [Shapley(grove.trees, grove.tables, self.class_count) for grove in self._groves]

    @cached_property
    def _groves(self) -> list["_Grove"]:
        trees = sorted(self.trees, key=lambda tree: tree.output)
        return [_Grove(trees[i : i + _GROVE_TREES], self.features) for i in range(0, len(trees), _GROVE_TREES)]


class _Split(NamedTuple):
    tree: int
    threshold: float
    members: tuple[int, ...]
    gap_left: int
    under_left: int
    under_right: int


class _Grove:
    """Trees evaluated a feature at a time instead of a level at a time.

    Every split rules out the leaves on the side that a row does not take, and one leaf of each tree survives. A table
    per feature holds, for each interval between its thresholds, the leaves that its splits spare, as bits.
    """

    def __init__(self, trees: Sequence[Tree], features: Sequence[Feature]) -> None:
        splits = defaultdict(list)
        for t, tree in enumerate(trees):
            under = tree.leaves_under()
            arrays = (array.tolist() for array in (tree.feature, tree.threshold, tree.gap_left, tree.left, tree.right))
            for i, (feature, threshold, gap, left, right) in enumerate(zip(*arrays, strict=True)):
                splits[feature].append(_Split(t, threshold, tree.members.get(i, ()), gap, under[left], under[right]))
        self.trees = trees
        self.tables = [(i, *_spared(some, features[i], len(trees))) for i, some in splits.items()]
        sizes = np.array([len(tree.leaves) for tree in trees])
        self._all = ((1 << sizes) - 1).astype(np.uint32)
        self._leaves = np.concatenate([tree.leaves for tree in trees])
        self._first_leaf = np.cumsum(sizes) - sizes
        self._outputs, self._first_tree = np.unique([tree.output for tree in trees], return_index=True)

    def add_to(self, scores: Floats, columns: list[Floats]) -> None:
        for start in range(0, scores.shape[1], _GROVE_ROWS):
            rows = slice(start, start + _GROVE_ROWS)
            alive = np.tile(self._all, (len(columns[0][rows]), 1))
            for feature, edges, table in self.tables:
                alive &= table.take(edges.searchsorted(columns[feature][rows]), axis=0)
            alive -= 1
            values = self._leaves.take(self._first_leaf + np.bitwise_count(alive))
            scores[self._outputs, rows] += np.add.reduceat(values, self._first_tree, axis=1).T


def _spared(splits: list[_Split], feature: Feature, trees: int) -> tuple[Floats, np.ndarray]:
    """The upper edge of each interval, and the leaves that it spares, (intervals + a gap) × trees."""
    tree, threshold, members, gap_left, under_left, under_right = zip(*splits, strict=True)
    if feature.categories is None:
        edges = np.unique([*threshold, np.finfo(float).max])
        goes_left = edges[:, None] <= np.array(threshold)
    else:
        edges = np.arange(len(feature.categories), dtype=float)
        goes_left = np.zeros((len(edges), len(splits)), dtype=bool)
        for i, some in enumerate(members):
            goes_left[list(some), i] = True
    goes_left = np.vstack([goes_left, gap_left])
    spared = ~np.where(goes_left, np.array(under_right, np.uint32), np.array(under_left, np.uint32))
    used, first = np.unique(tree, return_index=True)
    table = ~np.zeros((len(spared), trees), np.uint32)
    table[:, used] = np.bitwise_and.reduceat(spared, first, axis=1)
    return edges, table
