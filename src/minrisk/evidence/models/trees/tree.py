"""One decision tree as plain arrays, and the features that it splits on."""

from functools import cached_property
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from minrisk.basics.arrays import Floats
from minrisk.basics.record import IntVector, Record, Vector, require
from minrisk.data.rows import Rows
from minrisk.evidence.base import AVERAGE_ROW, Evidence
from minrisk.evidence.categories import category_positions
from minrisk.evidence.features import Names, finite_matrix

MOST_LEAVES = 32


class Feature(Record):
    """A column of numbers, or of `categories`, spelt as `category_text` spells them."""

    column: str
    categories: Names | None = None
    pooled: bool = False
    """Whether all other categories count as one more."""

    @property
    def category_count(self) -> int:
        return len(self.categories or ()) + self.pooled

    def read(self, rows: Rows) -> Floats:
        """The numbers, or the positions among the categories. NaN at a gap, and for a category that has none."""
        if self.categories is None:
            return finite_matrix(rows, [self.column])[:, 0]
        positions = category_positions(rows.categories(self.column), self.categories, self.pooled)
        return np.where(positions < 0, np.nan, positions)


class TreeEvidence(Evidence):
    """One tree or many, whose splits read `features`."""

    origin: ClassVar[str] = AVERAGE_ROW
    features: tuple[Feature, ...]

    @cached_property
    def columns(self) -> tuple[str, ...]:
        return tuple(feature.column for feature in self.features)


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
