"""What every known distribution supplies."""

from abc import abstractmethod
from typing import ClassVar, Literal, TypeAlias

import numpy as np

from minrisk.basics.arrays import Bools, Floats
from minrisk.basics.record import Record

AxisKind: TypeAlias = Literal["continuous", "discrete", "on a simplex", "on a sphere"]
"""What a density is taken against. Densities of different sorts cannot be compared."""


class Distribution(Record):
    """The distribution of one class's observation. Points are n × d floats; `table.code_of` turns words into floats."""

    kind: str

    @property
    @abstractmethod
    def axes(self) -> tuple[AxisKind, ...]: ...

    @abstractmethod
    def log_density(self, x: Floats) -> Floats:
        """log p(x), with gaps (NaN) marginalised where `takes_gaps`."""

    @abstractmethod
    def draw(self, uniforms: Floats, rng: np.random.Generator) -> Floats:
        """A point for each row of `uniforms` (n × `draw_width`). `rng` serves where no inverse is at hand."""

    @property
    def draw_width(self) -> int:
        return len(self.axes)

    @property
    def takes_gaps(self) -> bool:
        return True

    def landmarks(self) -> list[Floats] | None:
        """Per axis: a discrete one's values; a continuous one's quantiles and edges. None if they are not known."""
        return None

    def words(self) -> list[tuple[str, ...]]:
        """Per axis, the values that are not numbers."""
        return [()] * len(self.axes)

    def normal(self) -> tuple[Floats, Floats] | None:
        """The mean and covariance, if it is Gaussian."""
        return None

    def tails(self, x: Floats) -> Floats:
        """P(X ≤ x) and P(X > x), 2 × n. Only for one continuous axis with `landmarks`."""
        raise NotImplementedError

    def covers(self, x: Floats) -> Bools:
        """Where a density of 0 can only be an underflow. Only for one continuous axis."""
        return np.zeros(len(x), dtype=bool)


class Nothing(Distribution):
    """No observation at all."""

    kind: Literal["none"] = "none"
    axes: ClassVar[tuple[AxisKind, ...]] = ()

    def log_density(self, x: Floats) -> Floats:
        return np.zeros(len(x))

    def draw(self, uniforms: Floats, rng: np.random.Generator) -> Floats:
        return uniforms

    def landmarks(self) -> list[Floats]:
        return []
