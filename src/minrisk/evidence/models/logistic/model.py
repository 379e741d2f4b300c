"""Logistic regression: each column adds its own effect to the log scores."""

from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from minrisk.basics.arrays import Floats
from minrisk.basics.record import Matrix, Record, Vector, require
from minrisk.data.rows import Rows
from minrisk.evidence.base import AVERAGE_ROW, Evidence
from minrisk.evidence.categories import category_positions
from minrisk.evidence.contributions import Contributions
from minrisk.evidence.features import Names, finite_matrix

_LARGEST = 1e150
"""Values are clipped to this and coefficients may not pass it, so that no score overflows."""


class _Effect(Record):
    column: str
    missing: Vector
    """What a gap adds to each class's score."""
    typical: Vector | None = None
    """What the column adds on average, where it has a value: the start of its contribution. Format 1 lacks it."""

    @property
    def baseline(self) -> Floats:
        """Unless training had gaps, a gap adds the average."""
        return self.missing if self.typical is None else self.typical

    def _require_table(self, table: Floats, *width: int) -> None:
        require(table.shape == (len(self.missing), *width), f"the effects of {self.column!r} have the wrong shape")
        require((np.abs(table) < _LARGEST).all() and (np.abs(self.missing) < _LARGEST).all(), "an effect is too large")
        require(self.baseline.shape == self.missing.shape, "typical must have one entry per class")
        require((np.abs(self.baseline) < _LARGEST).all(), "typical is too large")


class LinearEffect(_Effect):
    """A numeric column adds slopes[j] · x."""

    kind: Literal["linear"] = "linear"
    slopes: Vector

    def model_post_init(self, _: object) -> None:
        self._require_table(self.slopes)

    def on(self, rows: Rows) -> Floats:
        x = finite_matrix(rows, [self.column])[:, 0].clip(-_LARGEST, _LARGEST)
        return np.where(np.isnan(x), self.missing[:, None], self.slopes[:, None] * x)


class CurveEffect(_Effect):
    """A numeric column adds the straight lines through (knots, effects[j]), level beyond the end knots."""

    kind: Literal["curve"] = "curve"
    knots: Vector
    effects: Matrix

    def model_post_init(self, _: object) -> None:
        self._require_table(self.effects, len(self.knots))
        require(len(self.knots) and (np.abs(self.knots) < _LARGEST).all(), "knots must be given, and not so large")
        require((np.diff(self.knots) > 1 / _LARGEST).all(), "knots must increase")

    def on(self, rows: Rows) -> Floats:
        x = finite_matrix(rows, [self.column])[:, 0]
        return np.where(np.isnan(x), self.missing[:, None], [np.interp(x, self.knots, one) for one in self.effects])


class CategoryEffect(_Effect):
    """A category adds effects[j, its position].

    One that is not listed adds the last effect if the rare ones were `pooled`, and else 0, the average effect.
    """

    kind: Literal["category"] = "category"
    categories: Names
    pooled: bool = False
    effects: Matrix

    def model_post_init(self, _: object) -> None:
        self._require_table(self.effects, len(self.categories) + self.pooled)

    @property
    def baseline(self) -> Floats:
        return np.zeros(len(self.missing))

    def on(self, rows: Rows) -> Floats:
        column = rows.categories(self.column)
        table = np.column_stack([self.effects, self.missing, np.zeros(len(self.missing))])
        positions = category_positions(column, self.categories, self.pooled)
        return table[:, np.where(column.codes < 0, self.effects.shape[1], positions)]


Effect = Annotated[LinearEffect | CurveEffect | CategoryEffect, Field(discriminator="kind")]


class Logistic(Evidence):
    """log_scores_j = intercepts[j] + Σ_terms effect_j. The model 'logistic' has no curves; 'auto' also tries them."""

    kind: Literal["logistic"] = "logistic"
    origin: ClassVar[str] = AVERAGE_ROW
    intercepts: Vector
    terms: tuple[Effect, ...]

    def model_post_init(self, _: object) -> None:
        require(len(self.intercepts) and (np.abs(self.intercepts) < _LARGEST).all(), "intercepts are out of range")
        require(all(len(term.missing) == self.class_count for term in self.terms), "each term must cover every class")
        require(len(set(self.columns)) == len(self.terms), "a column must have one term only")

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(term.column for term in self.terms)

    @property
    def class_count(self) -> int:
        return len(self.intercepts)

    @property
    def title(self) -> str:
        curved = any(isinstance(term, CurveEffect) for term in self.terms)
        return "logistic regression with curves" if curved else "logistic regression"

    def log_scores(self, rows: Rows) -> Floats:
        scores = np.repeat(self.intercepts[:, None], len(rows), axis=1)
        for term in self.terms:
            scores += term.on(rows)
        return scores.T

    def contributions(self, rows: Rows) -> Contributions:
        """β (x − x̄) for a linear term; for any term, its effect less its average effect."""
        parts = [term.on(rows) - term.baseline[:, None] for term in self.terms]
        start = self.intercepts + sum(term.baseline for term in self.terms)
        return Contributions(start, np.reshape(parts, (len(parts), self.class_count, len(rows))))
