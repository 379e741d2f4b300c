"""A short rule: a tree of plain conditions, whose leaves each have posteriors and one action."""

from typing import ClassVar, Literal

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.basics.record import IntVector, Matrix, Tensor, require
from minrisk.data.rows import Rows
from minrisk.evidence.contributions import Contributions
from minrisk.evidence.forecaster import Forecaster
from minrisk.evidence.models.forks import Fork, leaf_count, leaves_of, paths
from minrisk.evidence.models.trees.tree import TreeEvidence
from minrisk.theory.loss import Loss
from minrisk.theory.posterior import log_posterior
from minrisk.theory.predictive import Predictive


class ShortRule(TreeEvidence):
    """A leaf's action is the best for its rows as a whole. No amount or group moves it: the tree is the whole rule."""

    kind: Literal["short-rule"] = "short-rule"
    title: ClassVar[str] = "a short rule"
    root: Fork | None
    actions: IntVector
    masses: Matrix
    """P(leaf, class)."""
    tables: Tensor | None = None
    """E[W | leaf, class], leaves × actions × classes, where W differs from row to row. A new prior needs it."""

    def model_post_init(self, _: object) -> None:
        require(len(self.actions) == len(self.masses) == leaf_count(self.root), "each leaf needs an action and masses")
        require(self.masses.size and self.masses.min() > 0, "masses must be positive")
        features = dict(zip(self.columns, self.features, strict=True))
        for fork, _answer in (step for path in paths(self.root) for step in path):
            require(fork.column in features, "a fork must name one of the features")
            named = features[fork.column].categories
            require(set(fork.members) <= set(range(len(named or ()))), "a member must be a category")
            require(named is None or fork.cut is None, "categories have no cut")

    @property
    def class_count(self) -> int:
        return self.masses.shape[1]

    def leaves(self, rows: Rows) -> Ints:
        return leaves_of(self.root, {feature.column: feature.read(rows) for feature in self.features}, len(rows))

    def choose(self, rows: Rows) -> Ints:
        return self.actions[self.leaves(rows)]

    def log_scores(self, rows: Rows) -> Floats:
        return log_posterior(np.log(self.masses))[self.leaves(rows)]

    def contributions(self, rows: Rows) -> Contributions:
        """Each fork on a row's way moves the log posteriors, and its column gets the credit."""
        ways, parts = list(paths(self.root)), np.zeros((len(self.columns), *self.masses.T.shape))
        for leaf, way in enumerate(ways):
            under = [[other[:depth] == way[:depth] for other in ways] for depth in range(len(way) + 1)]
            logs = log_posterior(np.log(np.array(under) @ self.masses))
            for (fork, _), move in zip(way, np.diff(logs, axis=0), strict=True):
                parts[self.columns.index(fork.column), :, leaf] += move
        return Contributions(logs[0], parts[:, :, self.leaves(rows)])


class ShortForecast(Forecaster):
    """A short rule under a forecast. Each leaf holds the pooled forecasts of its rows, to measure and explain by."""

    kind: Literal["short-forecast"] = "short-forecast"
    title: ClassVar[str] = ShortRule.title
    tree: ShortRule
    values: Tensor
    chances: Tensor
    """Each is forecasts × m × leaves: one forecast, or one for each action."""

    def model_post_init(self, _: object) -> None:
        is_whole = self.values.shape == self.chances.shape and self.values.shape[2] == len(self.tree.actions)
        require(is_whole and np.allclose(self.chances.sum(axis=1), 1), "each leaf needs values and their chances")

    @property
    def columns(self) -> tuple[str, ...]:
        return self.tree.columns

    def suits(self, loss: Loss, changes_outcome: bool) -> bool:
        forecasts, values, _ = self.values.shape
        return forecasts == (len(loss.actions) if changes_outcome else 1) and len(loss.classes) in (0, values)

    def predict(self, rows: Rows) -> list[Predictive]:
        leaves = self.tree.leaves(rows)
        return [Predictive(*(part[:, leaves] for part in own)) for own in zip(self.values, self.chances, strict=True)]
