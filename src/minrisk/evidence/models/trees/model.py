"""Boosted trees, as plain arrays that need no LightGBM to decide."""

from functools import cached_property
from typing import ClassVar, Literal

import numpy as np

from minrisk.basics.arrays import Floats
from minrisk.basics.errors import InputError
from minrisk.basics.record import Vector, require
from minrisk.data.rows import Rows
from minrisk.evidence.contributions import Contributions
from minrisk.evidence.features import finite_matrix
from minrisk.evidence.models.trees.forest import Forest
from minrisk.evidence.models.trees.shapley import Shapley
from minrisk.evidence.models.trees.tree import Tree, TreeEvidence


class BoostedTrees(TreeEvidence):
    """log_scores_j = intercepts[j] + the leaves of the trees whose output is j."""

    kind: Literal["boosted-trees"] = "boosted-trees"
    title: ClassVar[str] = "boosted trees"
    intercepts: Vector
    trees: tuple[Tree, ...]

    def model_post_init(self, _: object) -> None:
        require(len(self.intercepts) and (np.abs(self.intercepts) < 1e100).all(), "intercepts are out of range")
        require(len(set(self.columns)) == len(self.features), "features must not repeat a column")
        sizes = {i: one.category_count for i, one in enumerate(self.features) if one.categories is not None}
        for tree in self.trees:
            used = tree.feature.tolist()
            require(tree.output < self.class_count, "a tree's output must be a class")
            require(min(used) >= 0 and max(used) < len(self.features), "a split must name one of the features")
            on_categories = {i for i, feature in enumerate(used) if feature in sizes}
            require(tree.members.keys() == on_categories, "the splits on categories, and no others, must have members")
            for i, members in tree.members.items():
                require(all(0 <= member < sizes[used[i]] for member in members), "a member must be a category")

    @property
    def class_count(self) -> int:
        return len(self.intercepts)

    def log_scores(self, rows: Rows) -> Floats:
        values, scores = self._read(rows), self.intercepts[:, None].repeat(len(rows), axis=1)
        if self.trees:
            self._forest.add_to(scores, values)
        return scores.T

    def contributions(self, rows: Rows) -> Contributions:
        """Shapley values, as LightGBM's `pred_contrib` gives them."""
        # A gap is infinite from here on, which puts it in the last bin.
        columns = np.fmin(self._read(rows).T, np.inf, order="C")
        parts = np.zeros((len(columns), self.class_count, len(rows)))
        for shapley in self._shapleys:
            shapley.add_to(parts, columns)
        return Contributions(self.intercepts + sum(shapley.mean for shapley in self._shapleys), parts)

    def _read(self, rows: Rows) -> Floats:
        """n × features, as `Feature.read` gives each."""
        numeric, others = self._kinds
        if not others:
            return finite_matrix(rows, self.columns)
        values = np.empty((len(self.features), len(rows)))
        values[numeric] = finite_matrix(rows, [self.columns[i] for i in numeric]).T
        for i in others:
            values[i] = self.features[i].read(rows)
        return values.T

    @cached_property
    def _kinds(self) -> tuple[list[int], list[int]]:
        """The positions of the features that are numbers, and of those that are categories."""
        is_numeric = np.array([feature.categories is None for feature in self.features], dtype=bool)
        return np.flatnonzero(is_numeric).tolist(), np.flatnonzero(~is_numeric).tolist()

    @cached_property
    def _shapleys(self) -> list[Shapley]:
        if any(tree.leaf_rows is None for tree in self.trees):
            raise InputError(
                "Reasons need to know how many training rows reached each leaf, and these boosted trees were saved "
                "without that, in policy format 1. Fit the policy again."
            )
        groves = self._forest.groves if self.trees else []
        return [Shapley(grove.trees, grove.tables, self.class_count) for grove in groves]

    @cached_property
    def _forest(self) -> Forest:
        return Forest(self.trees, self.features)
