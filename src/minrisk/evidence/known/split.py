"""Where the best deterministic rule must look at x itself, because equal posteriors get different actions."""

from abc import abstractmethod
from functools import cached_property
from typing import Annotated, Literal, TypeAlias

import numpy as np
from pydantic import Field

from minrisk.basics.arrays import Floats, Ints
from minrisk.basics.record import IntVector, Matrix, Record, Tensor, Vector
from minrisk.data.rows import Rows
from minrisk.evidence.base import Evidence
from minrisk.theory.bayes import bayes_rule
from minrisk.theory.loss_values import LossValues


class _SplitByX(Record):
    @abstractmethod
    def choose(self, points: Floats, log_likelihood: Floats, otherwise: Ints) -> Ints:
        """Positions of the actions. A point that the split does not cover keeps its action in `otherwise`."""

    def choose_rows(self, evidence: Evidence, rows: Rows, otherwise: Ints) -> Ints:
        from minrisk.evidence.known.classes import KnownClasses

        assert isinstance(evidence, KnownClasses)
        points = evidence.points(rows)
        return self.choose(points, evidence.log_densities(points), otherwise)


class Stretches(_SplitByX):
    """A continuous `axis` of x, cut into stretches. In stretch s, take the action of least Σ_j tables[s]_ij p(x|j)."""

    kind: Literal["stretches"] = "stretches"
    axis: int
    cuts: Vector
    tables: Tensor

    def suits(self, axes: int, actions: int, classes: int) -> bool:
        is_shaped = 0 <= self.axis < axes and self.tables.shape == (len(self.cuts) + 1, actions, classes)
        return is_shaped and bool((np.diff(self.cuts) > 0).all() and (self.tables >= 0).all())

    def choose(self, points: Floats, log_likelihood: Floats, otherwise: Ints) -> Ints:
        x, chosen = points[:, self.axis], otherwise.astype(np.intp)
        stretches = np.where(np.isnan(x), -1, np.searchsorted(self.cuts, x))
        for stretch, table in enumerate(self.tables):
            if (inside := stretches == stretch).any():
                chosen[inside] = bayes_rule(log_likelihood[inside], LossValues(table))
        return chosen


class Listing(_SplitByX):
    """An action, by position, for each of these `outcomes` of a discrete x."""

    kind: Literal["listing"] = "listing"
    outcomes: Matrix
    actions: IntVector

    def suits(self, axes: int, actions: int, classes: int) -> bool:
        is_shaped = len(self.actions) > 0 and self.outcomes.shape == (len(self.actions), axes)
        return is_shaped and bool(self.actions.min() >= 0 and self.actions.max() < actions)

    def choose(self, points: Floats, log_likelihood: Floats, otherwise: Ints) -> Ints:
        (listed, actions), keys = self._sorted, _keys(points)
        nearest = np.searchsorted(listed[:-1], keys)
        return np.where(listed[nearest] == keys, actions[nearest], otherwise)

    @cached_property
    def _sorted(self) -> tuple[np.ndarray, Ints]:
        keys, first = np.unique(_keys(self.outcomes), return_index=True)
        return keys, self.actions[first]


SplitByX: TypeAlias = Annotated[Stretches | Listing, Field(discriminator="kind")]


def _keys(points: Floats) -> np.ndarray:
    """Each point's bytes as one value that can be sorted. Adding 0 turns −0 into 0."""
    return np.ascontiguousarray(points + 0.0).view(f"S{8 * points.shape[1]}").ravel()
