"""P(j | x, a) for a class that follows the action, or the distribution of a number that does."""

from abc import abstractmethod
from collections.abc import Iterable
from typing import ClassVar, Literal

import numpy as np

from minrisk.basics.arrays import Bools, Floats
from minrisk.basics.record import Record, Tensor, require
from minrisk.data.rows import Rows
from minrisk.evidence.base import AVERAGE_ROW, Evidence
from minrisk.evidence.contributions import Contributions
from minrisk.evidence.features import Composite
from minrisk.evidence.forecaster import Forecaster
from minrisk.evidence.models.average import Member
from minrisk.evidence.numbers.learnt import Predictor
from minrisk.evidence.numbers.shape import Shape
from minrisk.evidence.scores import AnswerColumns, ScoreColumns
from minrisk.theory.loss import Loss
from minrisk.theory.posterior import posterior
from minrisk.theory.predictive import Predictive

Region = Predictor | bool
"""Everywhere, nowhere, or where the second of two scores is the higher."""


def is_within(region: Region, rows: Rows) -> Bools:
    return np.full(len(rows), region) if isinstance(region, bool) else region.log_scores(rows).argmax(axis=1) == 1


class EffectTerm(Record):
    """Adds Σ_r loadings[a, j, r] · f_r(x) to the score of class j under action a. A number has one score."""

    function: Predictor
    loadings: Tensor

    def model_post_init(self, _: object) -> None:
        require(self.loadings.shape[2] == self.function.class_count, "loadings must cover the function's outputs")
        require((np.abs(self.loadings) < 1e50).all(), "a loading is too large")

    def on(self, rows: Rows) -> Floats:
        """k × c × n."""
        return self.loadings @ self.function.log_scores(rows).T


class Effects(Composite, Forecaster):
    tried: tuple[Region, ...]
    """For each action, where the log tried it often enough."""

    def supported(self, rows: Rows) -> Bools | None:
        if all(one is True for one in self.tried):
            return None
        return np.array([is_within(region, rows) for region in self.tried])

    @abstractmethod
    def scores(self, rows: Rows) -> Floats:
        """k × c × n: log P(j | x, a) up to a constant for each action and row. For a number, k × 1 × n means."""

    def predict(self, rows: Rows) -> list[Predictive]:
        return [Predictive(np.arange(len(own), dtype=float)[:, None], posterior(own.T).T) for own in self.scores(rows)]

    def _require_inputs(self, parts: Iterable[Evidence]) -> None:
        regions = [one for one in self.tried if not isinstance(one, bool)]
        require(all(one.class_count == 2 for one in regions), "where an action was tried must have two scores")
        read = {name for part in (*parts, *regions) for name in part.columns}
        require(set(self.inputs) == read, "inputs must be the columns read")


class LearntEffects(Effects):
    """The scores are a sum of terms: some that all the actions share, and some that tell them apart."""

    kind: Literal["effects"] = "effects"
    origin: ClassVar[str] = AVERAGE_ROW
    terms: tuple[EffectTerm, ...]
    shapes: tuple[Shape, ...] = ()
    """For a number: how it varies around each action's mean."""

    def model_post_init(self, _: object) -> None:
        require(len({term.loadings.shape[:2] for term in self.terms}) == 1, "the terms must have one shape")
        k, c, _ = self.terms[0].loadings.shape
        require(k == len(self.tried), "the terms must cover every action")
        shape_count = k if c == 1 else 0
        require(len(self.shapes) == shape_count, "a number must have a shape for each action, and classes none")
        self._require_inputs(term.function for term in self.terms)

    def suits(self, loss: Loss, changes_outcome: bool) -> bool:
        return changes_outcome and self.terms[0].loadings.shape[:2] == (len(loss.actions), len(loss.classes) or 1)

    @property
    def title(self) -> str:
        kinds = {term.function.kind for term in self.terms if term.function.columns}
        names = {"logistic": "regression", "boosted-trees": "boosted trees"}
        method = " and ".join(names[kind] for kind in names if kind in kinds) or "its average"
        return f"each action's outcome, by {method}"

    def scores(self, rows: Rows) -> Floats:
        return sum((term.on(rows) for term in self.terms[1:]), self.terms[0].on(rows))

    def predict(self, rows: Rows) -> list[Predictive]:
        if not self.shapes:
            return super().predict(rows)
        return [_around(means, shape) for (means,), shape in zip(self.scores(rows), self.shapes, strict=True)]

    def action_contributions(self, rows: Rows) -> list[Contributions]:
        """Each action's `scores`, by column. For classes, `.posterior()` turns them into parts of P(j | x, a)."""
        k, c, _ = self.terms[0].loadings.shape
        start, parts = np.zeros((k, c)), np.zeros((k, len(self.inputs), c, len(rows)))
        for term in self.terms:
            own = term.function.contributions(rows)
            start += term.loadings @ own.start
            parts[:, self.positions_of(term.function.columns)] += term.loadings[:, None] @ own.parts
        return [Contributions(*pair) for pair in zip(start, parts, strict=True)]


def _around(means: Floats, shape: Shape) -> Predictive:
    """Chance moves between the values above and below a row's mean until that holds exactly, bounds permitting.

    A shape corrects its centre, which would blur the small differences between actions.
    """
    means = shape.support.replace(whole=False).impose(means)
    rough = shape.predict(means)
    excess = rough.values - means
    over, under = rough.mean_of(excess.clip(0)), rough.mean_of((-excess).clip(0))
    straddles = (over > 0) & (under > 0)
    chances = rough.chances * np.where(straddles, np.where(excess > 0, under, over), 1.0)
    return Predictive(np.where(straddles, rough.values, means), chances / chances.sum(axis=0))


class ScoredEffects(Effects):
    """Another model's scores for each action."""

    kind: Literal["effect-scores"] = "effect-scores"
    title: ClassVar[str] = "the given scores for each action"
    members: tuple[Member, ...]

    def model_post_init(self, _: object) -> None:
        require(len(self.members) == len(self.tried), "each action must have its scores")
        require(len({one.evidence.class_count for one in self.members}) == 1, "the scores must have the same classes")
        for one in self.members:
            require(isinstance(one.evidence, ScoreColumns | AnswerColumns), "a member must be columns of scores")
            require(one.calibration.suits(one.evidence.class_count), "a member's calibration must suit the classes")
        self._require_inputs(one.evidence for one in self.members)

    def suits(self, loss: Loss, changes_outcome: bool) -> bool:
        shape = len(self.members), self.members[0].evidence.class_count
        return changes_outcome and shape == (len(loss.actions), len(loss.classes))

    @property
    def required_columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for one in self.members for name in one.evidence.required_columns))

    def scores(self, rows: Rows) -> Floats:
        return np.array([one.calibration.apply(one.evidence.log_scores(rows)).T for one in self.members])
