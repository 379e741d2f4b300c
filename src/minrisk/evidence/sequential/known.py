"""Priced tests whose results have known distributions, and are independent given the class."""

import re
from functools import cached_property
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from minrisk.basics.arrays import Floats, Ints
from minrisk.basics.errors import InputError
from minrisk.basics.record import Vector, require
from minrisk.data.frames import default_names
from minrisk.data.names import name_key
from minrisk.data.rows import Rows
from minrisk.evidence.features import finite_matrix
from minrisk.evidence.known.classes import KnownClasses
from minrisk.evidence.known.compound import AnyDistribution
from minrisk.evidence.known.statistic import OfDraws, Statistic
from minrisk.evidence.known.table import codes_in
from minrisk.evidence.sequential.base import Offer, Results, SequentialEvidence
from minrisk.theory.loss_values import LossValues


class KnownTest(Offer):
    """`cost` and `distributions` have one entry per class."""

    cost: Vector
    distributions: tuple[AnyDistribution, ...]

    def model_post_init(self, _: object) -> None:
        require(len(self.cost) == len(self.distributions) and self.known.axes, "a test needs a result for each class")
        require((self.cost >= 0).all(), "a test's cost must not be negative")

    @cached_property
    def known(self) -> KnownClasses:
        count = len(self.distributions)
        return KnownClasses(prior=np.full(count, 1 / count), distributions=self.distributions)

    def result_columns(self, use: int) -> tuple[str, ...]:
        """`lab`, or `lab_1`, `lab_2`, … if it can be repeated; each with `_x1`, `_x2`, … if a result is a vector."""
        stem = f"{self.name}_{use}" if self.repeat != 1 else self.name
        return (stem,) if len(self.known.axes) == 1 else tuple(f"{stem}_{axis}" for axis in self.known.columns)

    def value_names(self) -> tuple[str, ...]:
        return (self.name,) if len(self.known.axes) == 1 else self.known.columns

    def place_of(self, column: str) -> tuple[int, int] | None:
        """The use and the axis that a column holds, if any. A column without a number counts as use 0."""
        found = self._pattern.fullmatch(name_key(column))
        if found is None or int(found["axis"] or 1) > len(self.known.axes):
            return None
        return int(found["use"] or 0), int(found["axis"] or 1) - 1

    def results(self, rows: Rows) -> tuple[Ints, Floats]:
        """How many results each row has, and the log-likelihood of its first 0, 1, 2, … of them: uses × n × c."""
        names = {place: name for name in rows.columns if (place := self.place_of(name)) is not None}
        uses = {use: position for position, use in enumerate(sorted({use for use, _ in names}))}
        points = np.full((len(uses), len(rows), len(self.known.axes)), np.nan)
        for (use, axis), name in names.items():
            points[uses[use], :, axis] = self._values(rows, name, axis)
        is_given = ~np.isnan(points).all(axis=2)
        (slot, row), given = np.nonzero(is_given), points[is_given]
        logs = np.zeros((len(uses) + 1, len(rows), len(self.distributions)))
        if len(given):
            own = self._log_densities(given)
            for bad in np.flatnonzero(self.known.unusable(given, own))[:1].tolist():
                columns = {axis: name for (use, axis), name in names.items() if uses[use] == slot[bad]}
                fault = self.known.fault(rows.take(row[[bad]]), columns, given[bad])
                raise InputError(f"In {rows.place(int(row[bad]))}, {fault}")
            logs[np.cumsum(is_given, axis=0)[is_given], row] = own
        return is_given.sum(axis=0), np.cumsum(logs, axis=0)

    def _values(self, rows: Rows, name: str, axis: int) -> Floats:
        if self.known.axes[axis] != "discrete" or (rows.is_numeric(name) and not self.known.words[axis]):
            return finite_matrix(rows, [name])[:, 0]
        return codes_in(rows, name)

    def _log_densities(self, points: Floats) -> Floats:
        logs = self.known.log_densities(points)
        if self.known.required_columns:
            logs[np.isnan(points).any(axis=1)] = -np.inf
        return logs

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        # A group that can match only nothing keeps the same names in every pattern.
        use = r"(?:_(?P<use>[1-9]\d{0,8}))?" if self.repeat != 1 else "(?P<use>)"
        axis = r"_x(?P<axis>[1-9]\d{0,8})" if len(self.known.axes) > 1 else "(?P<axis>)"
        return re.compile(re.escape(name_key(self.name)) + use + axis)


class KnownTests(SequentialEvidence, OfDraws):
    """`free` is what is seen before any test, and holds the prior."""

    kind: Literal["known-tests"] = "known-tests"
    has_densities: ClassVar[bool] = True
    title: ClassVar[str] = "known distributions"
    free: KnownClasses
    tests: tuple[KnownTest, ...] = Field(min_length=1)

    def model_post_init(self, _: object) -> None:
        for test in self.tests:
            require(len(test.cost) == self.class_count, "a test needs a result for each class")
            require(test.cost.all() or test.repeat or self.horizon, "a test without a limit needs a cost above 0")

    @property
    def columns(self) -> tuple[str, ...]:
        return self.free.columns

    @property
    def statistic(self) -> Statistic | None:
        return self.free.statistic

    @property
    def required_columns(self) -> tuple[str, ...]:
        return self.free.required_columns

    @property
    def class_count(self) -> int:
        return self.free.class_count

    @cached_property
    def costs(self) -> Floats:
        return np.array([test.cost for test in self.tests])

    def prices(self, rows: Rows) -> LossValues:
        return LossValues(self.costs)

    def holds_results(self, column: str) -> bool:
        return any(test.place_of(column) is not None for test in self.tests)

    def results(self, rows: Rows) -> Results:
        if rows.columns and not self.columns and rows.columns == default_names(len(rows.columns)):
            raise InputError(
                "Columns without names do not say which test each result is of. Pass a table with named columns, "
                f"such as {{{self.tests[0].result_columns(1)[0]!r}: [...]}}."
            )
        free = self.free.log_scores(rows)
        counts, by_test = zip(*(test.results(rows) for test in self.tests), strict=True)

        def log_scores(index: Ints, seen: Ints) -> Floats:
            return sum((logs[uses, index] for logs, uses in zip(by_test, seen.T, strict=True)), free[index])

        results = Results(np.array(counts).T, log_scores)
        if (is_impossible := np.isneginf(log_scores(np.arange(len(rows)), results.counts)).all(axis=1)).any():
            raise InputError(
                f"In {rows.place(int(is_impossible.argmax()))}, the results contradict each other: no class can "
                "produce them all. Correct one, or widen a distribution."
            )
        return results

    def log_likelihood(self, rows: Rows) -> Floats:
        return self.log_scores(rows) - np.log(self.free.prior)
