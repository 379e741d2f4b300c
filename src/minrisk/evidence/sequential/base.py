"""Evidence of which some must be bought: what any source of priced tests supplies."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from minrisk.basics.arrays import Bools, Floats, Ints
from minrisk.basics.record import Record
from minrisk.data.names import matches, name_key
from minrisk.data.rows import Rows
from minrisk.evidence.base import Evidence
from minrisk.theory.loss_values import LossValues
from minrisk.theory.next_step import stages_of

Uses = Annotated[int, Field(ge=1)] | None
"""How often something may be done. None is no limit."""

_DONE = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}


class Offer(Record):
    """A test that can be ordered up to `repeat` times."""

    name: str = Field(min_length=1)
    repeat: Uses = 1

    @abstractmethod
    def result_columns(self, use: int) -> tuple[str, ...]:
        """Where the result of this use goes; the first use is 1."""

    def value_names(self) -> tuple[str, ...]:
        """What a function that does the test calls the columns that it returns."""
        return self.result_columns(1)


def done_column(test: str) -> str:
    """True there means that the test is not to be ordered again, whether or not it gave a result."""
    return f"{test}_done"


class Results(NamedTuple):
    """What some rows hold, read once. A replay asks what they say with only some of it in view."""

    counts: Ints
    """How many results of each test each row has, n × tests."""
    log_scores: Callable[[Ints, Ints], Floats]
    """Of `(index, seen)`: for those rows, from what is free and the first `seen` results of each test."""


class SequentialEvidence(Evidence):
    """`columns` are what is seen for free. `log_scores` also uses whatever results a row has."""

    horizon: Uses = None
    """The most tests in all."""
    tests: tuple[Offer, ...]

    @abstractmethod
    def results(self, rows: Rows) -> Results: ...

    @abstractmethod
    def prices(self, rows: Rows) -> LossValues:
        """What each test costs under each class: tests × c, or for each row."""

    @abstractmethod
    def holds_results(self, column: str) -> bool: ...

    @cached_property
    def first_stage(self) -> Floats:
        return stages_of(np.array([offer.repeat or np.inf for offer in self.tests], float), self.horizon or np.inf)

    def log_scores(self, rows: Rows) -> Floats:
        results = self.results(rows)
        return results.log_scores(np.arange(len(rows)), results.counts)

    def optional_columns(self, names: Sequence[str]) -> list[str]:
        done = {name_key(done_column(offer.name)) for offer in self.tests}
        of_tests = [name for name in names if name_key(name) in done or self.holds_results(name)]
        return [*super().optional_columns(names), *of_tests]

    def uses(self, rows: Rows) -> Ints:
        """How often each row has had each test, n × tests. A test that is marked as done counts as one use more."""
        return self.results(rows).counts + self.closed(rows)

    def closed(self, rows: Rows) -> Bools:
        """Which tests each row marks as done, n × tests."""
        closed = np.zeros((len(rows), len(self.tests)), dtype=bool)
        for test, offer in enumerate(self.tests):
            if matches(done_column(offer.name), rows.columns):
                column = rows.categories(done_column(offer.name))
                marks = np.array([*(_DONE.get(name_key(value), -1) for value in column.values), 0])[column.codes]
                rows.refuse(marks < 0, done_column(offer.name), "must say true or false, or be left empty.")
                closed[:, test] = marks
        return closed
