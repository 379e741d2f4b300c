"""A number's distribution from columns that another model has filled."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import ClassVar, Literal

import numpy as np

from minrisk.basics.arrays import Floats
from minrisk.basics.errors import InputError
from minrisk.basics.record import Vector, require
from minrisk.data.rows import Rows
from minrisk.evidence.features import Names, refuse_cells, training_matrix
from minrisk.evidence.forecaster import Forecaster
from minrisk.evidence.numbers.levels import LEVELS, edges_around, interpolation
from minrisk.evidence.numbers.shape import Shape, Support
from minrisk.evidence.scores import column_named
from minrisk.theory.predictive import Predictive

_ROWS_CHECKED = 10_000


@dataclass(frozen=True, kw_only=True)
class Forecast:
    """Columns of X that hold another model's forecast of a number, to pass to `fit` as `model=`.

    Give exactly one of `point`, `quantiles` and `draws`. With a target, a point's errors are learnt, and quantiles and
    draws are recalibrated if that does better on unseen rows; `calibrate="none"` takes those two as they are, as does a
    fit without a target. The columns may have no gaps. An array's columns go by position, from 0.

    Parameters
    ----------
    point : str, optional
        The column with one predicted value. It needs a target, and a model that was not trained on these rows.
    quantiles : mapping, optional
        `{level: column}`, for two or more levels between 0 and 1. Quantiles that cross are put in order. Beyond the
        outermost, the tails are exponential.
    draws : sequence of str, optional
        Two or more columns, each with one draw from the row's distribution.

    Raises
    ------
    InputError
        If none or several of the three are given, if there are under two quantiles or draws, or if a level is not
        between 0 and 1.

    Examples
    --------
    >>> import minrisk as mr
    >>> point = mr.Forecast(point="predicted")
    >>> band = mr.Forecast(quantiles={0.1: "q10", 0.5: "q50", 0.9: "q90"})
    >>> posterior = mr.Forecast(draws=[f"draw_{i}" for i in range(200)])
    """

    point: str | int | None = None
    quantiles: Mapping[float, str | int] | None = None
    draws: Sequence[str | int] | None = None

    def __post_init__(self) -> None:
        if sum(given is not None for given in (self.point, self.quantiles, self.draws)) != 1:
            raise InputError("Give exactly one of point, quantiles and draws.")
        if self.quantiles is not None:
            if not isinstance(self.quantiles, Mapping) or len(self.quantiles) < 2:
                raise InputError(
                    f"quantiles is {self.quantiles!r}. Give two or more levels, each with its column. "
                    "Give a single column as the point."
                )
            for level in self.quantiles:
                if not isinstance(level, Real) or not 0 < float(level) < 1:
                    raise InputError(f"A quantile's level is {level!r}. Give a number between 0 and 1, such as 0.9.")
        if self.draws is not None and (isinstance(self.draws, str) or np.ndim(self.draws) != 1 or len(self.draws) < 2):
            raise InputError(f"draws is {self.draws!r}. Give a list of two or more columns.")

    @property
    def wanted(self) -> tuple[list[str], list[str]]:
        """The columns that it names, and its patterns, of which it has none."""
        return [str(column) for column in self._columns], []

    @property
    def _columns(self) -> list[str | int]:
        if self.quantiles is not None:
            return [self.quantiles[level] for level in sorted(self.quantiles)]
        return [self.point] if self.point is not None else list(() if self.draws is None else self.draws)

    def bind(self, rows: Rows) -> "ForecastColumns":
        names = tuple(column_named(rows, column) for column in self._columns)
        if repeated := [name for name in names if names.count(name) > 1]:
            raise InputError(f"The forecast names the column {repeated[0]!r} twice. Name each column once.")
        levels = None if self.quantiles is None else np.array(sorted(self.quantiles), dtype=float)
        if levels is not None:
            some = training_matrix(rows.block(0, min(len(rows), _ROWS_CHECKED)), names)
            if len(crossed := np.flatnonzero((np.diff(some) < 0).sum(axis=0) > max(0.9 * len(some), 1))):
                low, high = crossed[0], crossed[0] + 1
                raise InputError(
                    f"In nearly every row {names[low]!r}, the {levels[low]:g} quantile, is above {names[high]!r}, the "
                    f"{levels[high]:g} quantile. Check which column goes with which level."
                )
        return ForecastColumns(names=names, levels=levels)


class ForecastColumns(Forecaster):
    """Quantiles at `levels`, or else draws, of which a point is one."""

    kind: Literal["forecast"] = "forecast"
    refuses_gaps: ClassVar[bool] = True
    names: Names
    levels: Vector | None = None
    tails_stop_at_zero: bool = False
    """Except in a row whose own quantiles go below it."""
    support: Support = Support()
    shape: Shape | None = None
    """If it is recalibrated, only a row's mean and its mean absolute deviation are used."""
    usual_deviation: float = 0.0

    def model_post_init(self, _: object) -> None:
        require(self.names and self.usual_deviation >= 0, "names must be given, and usual_deviation not be negative")
        if self.levels is not None:
            require(len(self.levels) == len(self.names) > 1, "levels must have one entry per column, and two or more")
            require((np.diff(self.levels, prepend=0, append=1) > 0).all(), "levels must increase from 0 to 1")

    @property
    def columns(self) -> tuple[str, ...]:
        return self.names

    @property
    def title(self) -> str:
        if len(self.names) == 1:
            return "a point forecast"
        return ("draws" if self.levels is None else "quantiles") + (", recalibrated" if self.shape else "")

    def points(self, rows: Rows) -> Floats:
        given = self.given(rows)
        return given.mean_of(given.values)

    def predict(self, rows: Rows) -> list[Predictive]:
        if self.shape is None:
            given = self.given(rows)
            return [Predictive(self.support.impose(given.values), given.chances)]
        centres, deviations = self.moments(rows).T
        return [self.shape.predict(centres, self.spreads(deviations))]

    def moments(self, rows: Rows) -> Floats:
        """Each row's mean and mean absolute deviation, n × 2."""
        given = self.given(rows)
        means = given.mean_of(given.values)
        return np.column_stack([means, given.mean_of(np.abs(given.values - means))])

    def spreads(self, deviations: Floats) -> Floats | None:
        """Never 0, since a forecast that is certain may still be wrong."""
        return 0.05 + 0.95 * deviations / self.usual_deviation if self.usual_deviation else None

    def given(self, rows: Rows) -> Predictive:
        values = self.read(rows).T
        if self.levels is None:
            return Predictive(values, np.full((len(values), 1), 1 / len(values)))
        weights, chances = self.filling
        filled = np.maximum.accumulate(values[0] + weights @ (values - values[0]))
        if self.tails_stop_at_zero:
            np.maximum(filled, np.where(values[0] < 0, -np.inf, 0.0), out=filled)
        return Predictive(filled, chances)

    def read(self, rows: Rows) -> Floats:
        """n × columns, each row in order."""
        values = training_matrix(rows, self.names)
        refuse_cells(np.isnan(values), rows, self.names, "is empty. Give every row its forecast.")
        return np.sort(values, axis=1)

    @cached_property
    def filling(self) -> tuple[Floats, Floats]:
        """Quantiles are joined by straight lines in the logit of the level."""
        assert self.levels is not None
        apart = np.abs(LEVELS[:, None] - self.levels).min(axis=1) > 1e-9
        levels = np.union1d(LEVELS[apart], self.levels)
        known, wanted = (np.log(some / (1 - some)) for some in (self.levels, levels))
        return interpolation(known, wanted), np.diff(edges_around(levels))[:, None]


def given_forecast(forecast: Forecast, rows: Rows) -> ForecastColumns:
    """As it is. If no quantile of these rows is below 0, the tails that are added stop there too."""
    if forecast.point is not None:
        raise InputError(
            "A point forecast does not say how far off it may be. Give a target with the true values, so that its "
            "errors can be learnt; or give quantiles or draws."
        )
    bound = forecast.bind(rows)
    least = bound.in_blocks(lambda block: bound.read(block)[:, 0], rows)
    if bound.levels is not None and len(least) and least.min() >= 0:
        return bound.replace(tails_stop_at_zero=True)
    return bound
