"""A sufficient statistic of some independent draws: it tells of the class all that they do."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Literal

import numpy as np
from pydantic import Field

from minrisk.basics.arrays import Floats
from minrisk.basics.errors import InputError
from minrisk.basics.record import Record, require
from minrisk.data.filled import FilledRows
from minrisk.data.frames import default_names
from minrisk.data.names import listed, name_key
from minrisk.data.rows import Rows
from minrisk.evidence.base import Evidence
from minrisk.evidence.features import finite_matrix, refuse_cells
from minrisk.evidence.known.compound import AnyDistribution, require_alike, shared_words
from minrisk.evidence.known.table import code_of, codes_in

MOST_DRAWS = 1_000_000


class Statistic(Record):
    """Of `draws` draws, each with the distributions `one`. Squares are about `centre`; counts are of the `values`."""

    name: Literal["sum", "mean", "sum_of_squares", "count"]
    draws: int = Field(ge=2, le=MOST_DRAWS)
    one: tuple[AnyDistribution, ...] = Field(min_length=1)
    centre: float = 0.0
    values: tuple[str, ...] = ()

    def model_post_init(self, _: object) -> None:
        require_alike(self.one, [f"draw {j + 1}" for j in range(len(self.one))])
        require(bool(self.values) == (self.name == "count"), "a count needs its values")
        require(self._width == 1 or (self._width and self.name == "mean"), "only a mean is taken of vectors")

    @cached_property
    def columns(self) -> tuple[str, ...]:
        if self.values:
            return tuple(f"count_{value}" for value in self.values)
        return (self.name,) if self._width == 1 else tuple(f"mean_{axis}" for axis in default_names(self._width))

    @cached_property
    def draw_columns(self) -> tuple[str, ...]:
        """`x1`, `x2`, …, one draw after another."""
        return default_names(self.draws * self._width)

    def is_given_in(self, rows: Rows) -> bool:
        """Whether the rows hold the statistic itself, and not the draws."""
        present = set(map(name_key, rows.columns))
        if set(map(name_key, self.columns)) <= present:
            return True
        if not present.issuperset(self.draw_columns):
            raise InputError(
                f"This policy reads {listed(self.columns)}, or else all the draws, in the columns x1 to "
                f"{self.draw_columns[-1]}. Add either to {rows.source}, whose columns are {listed(rows.columns)}."
            )
        return False

    def of_draws(self, rows: Rows) -> Floats:
        draws = self._read(rows).reshape(len(rows), self.draws, self._width)
        points = draws.reshape(-1, self._width)
        is_possible = np.any([one.log_density(points) > -np.inf for one in self.one], axis=0)
        is_bad = (np.isnan(points) | ~is_possible[:, None]).reshape(len(rows), -1)
        problem = f"is missing, or cannot occur. The policy is for exactly {self.draws:,} draws."
        refuse_cells(is_bad, rows, self.draw_columns, problem)
        if self.name == "count":
            return (draws == [code_of(value) for value in self.values]).sum(axis=1).astype(float)
        if self.name == "sum_of_squares":
            return ((draws - self.centre) ** 2).sum(axis=1)
        return draws.sum(axis=1) if self.name == "sum" else draws.mean(axis=1)

    def _read(self, rows: Rows) -> Floats:
        if not any(shared_words(self.one)):
            return finite_matrix(rows, self.draw_columns)
        return np.column_stack([codes_in(rows, name) for name in self.draw_columns])

    @property
    def _width(self) -> int:
        return len(self.one[0].axes)


class OfDraws(Evidence):
    """Where `columns` are a `statistic`, rows may hold either it or the draws. A subclass supplies `statistic`."""

    if TYPE_CHECKING:

        @property
        def statistic(self) -> Statistic | None: ...

    @property
    def draw_columns(self) -> tuple[str, ...] | None:
        return None if self.statistic is None else self.statistic.draw_columns

    @property
    def needed_columns(self) -> tuple[str, ...]:
        return self.columns if self.statistic is None else ()

    def optional_columns(self, names: Sequence[str]) -> list[str]:
        read = () if self.statistic is None else {*map(name_key, self.columns), *self.statistic.draw_columns}
        return [name for name in names if name_key(name) in read]

    def completed(self, rows: Rows) -> Rows:
        if self.statistic is None or not len(rows) or self.statistic.is_given_in(rows):
            return rows
        return FilledRows(rows, dict(zip(self.columns, self.statistic.of_draws(rows).T, strict=True)))
