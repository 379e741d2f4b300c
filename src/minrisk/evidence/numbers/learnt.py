"""A number's distribution from a row's features: regressions for its centre and its spread, and a shape."""

from functools import cached_property
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from minrisk.basics.arrays import Floats
from minrisk.basics.record import Record, Vector, require
from minrisk.data.rows import Rows
from minrisk.evidence.base import AVERAGE_ROW
from minrisk.evidence.contributions import Contributions
from minrisk.evidence.features import Names
from minrisk.evidence.forecaster import Forecaster
from minrisk.evidence.models.logistic.model import Logistic
from minrisk.evidence.models.trees.model import BoostedTrees
from minrisk.evidence.numbers.shape import Shape
from minrisk.theory.predictive import Predictive

SPREADS = (0.25, 4.0)
"""The least and the greatest that a row is given."""

Predictor = Annotated[Logistic | BoostedTrees, Field(discriminator="kind")]


class Regression(Record):
    function: Predictor
    """Its one score is the prediction."""

    def model_post_init(self, _: object) -> None:
        require(self.function.class_count == 1, "a regression must have one output")


class Blend(Record):
    """constant + Σ weights[i] · members[i]."""

    constant: float = 0.0
    weights: Vector
    members: tuple[Regression, ...]

    def model_post_init(self, _: object) -> None:
        require(len(self.weights) == len(self.members), "weights must have one entry per member")

    def predict(self, rows: Rows) -> Floats:
        predictions = (member.function.log_scores(rows)[:, 0] for member in self.members)
        return sum(map(np.multiply, self.weights, predictions), np.full(len(rows), self.constant))


class LearntForecast(Forecaster):
    kind: Literal["learnt-forecast"] = "learnt-forecast"
    origin: ClassVar[str] = AVERAGE_ROW
    features: Names
    centre: Blend
    spread: Blend
    shape: Shape

    def model_post_init(self, _: object) -> None:
        read = {name for member in (*self.centre.members, *self.spread.members) for name in member.function.columns}
        require(read == set(self.features), "features must be the columns that the regressions read")

    @property
    def columns(self) -> tuple[str, ...]:
        return self.features

    @cached_property
    def title(self) -> str:
        kinds = (member.function.kind for member in self.centre.members)
        names = dict.fromkeys("linear regression" if kind == "logistic" else "boosted trees" for kind in kinds)
        return " and ".join(names) or "a constant"

    def points(self, rows: Rows) -> Floats:
        return self.centre.predict(rows)

    def predict(self, rows: Rows) -> list[Predictive]:
        spreads = self.spread.predict(rows).clip(*SPREADS) if self.spread.members else None
        return [self.shape.predict(self.points(rows), spreads)]

    def contributions(self, rows: Rows) -> Contributions:
        """Of `points`."""
        start, parts = np.array([self.centre.constant]), np.zeros((len(self.columns), 1, len(rows)))
        for weight, member in zip(self.centre.weights, self.centre.members, strict=True):
            own = member.function.contributions(rows)
            start += weight * own.start
            parts[[self.columns.index(name) for name in member.function.columns]] += weight * own.parts
        return Contributions(start, parts)
