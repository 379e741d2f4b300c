"""What every source of evidence supplies, and what every model is trained on."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Annotated, ClassVar, Self

import numpy as np
from pydantic import AfterValidator

from minrisk.basics.arrays import Floats, Ints
from minrisk.basics.errors import InputError
from minrisk.basics.parallel import block_rows, map_blocks
from minrisk.basics.privacy import FEWEST_ROWS
from minrisk.basics.record import Record, Vector, records_in, require
from minrisk.data.cases import Cases
from minrisk.data.rows import Rows
from minrisk.evidence.contributions import Contributions, unveiled


def _shares(shares: Floats) -> Floats:
    require((shares > 0).all() and abs(shares.sum() - 1) < 1e-6, "must be positive and sum to 1")
    return shares


Shares = Annotated[Vector, AfterValidator(_shares)]

NO_OBSERVATION = "no observation"
"""The title of known classes of which nothing is seen."""
AVERAGE_ROW = "the average training row"
"""The origin of a model that is fitted without class densities."""


class Evidence(Record):
    """Turns rows into log posteriors. A subclass is plain data, validated on loading, and is listed in `kinds`.

    A row's scores never depend on the other rows. Methods are called on blocks of rows, from several threads.
    """

    kind: str
    has_densities: ClassVar[bool] = False
    refuses_gaps: ClassVar[bool] = False
    """In all the columns that it needs. To refuse them in only some, override `required_columns`."""

    @property
    @abstractmethod
    def columns(self) -> tuple[str, ...]:
        """The columns that it reads, in the order that a plain array must have."""

    @property
    @abstractmethod
    def class_count(self) -> int: ...

    @abstractmethod
    def log_scores(self, rows: Rows) -> Floats:
        """log P(j|x) up to a constant per row, n × c, under the prior that the evidence was made with.

        No NaN, no +∞, and something finite in each row. Column-major order is the fastest for the rule.
        """

    def log_likelihood(self, rows: Rows) -> Floats:
        """log p(x|j), n × c, in the data's own units. Only where `has_densities`."""
        raise InputError(f"This needs class densities, and {self.title} has none. Use a model such as 'gaussian'.")

    @property
    def origin(self) -> str | None:
        """Where `contributions` start, in words. None if the scores cannot be split by column."""
        return None

    def contributions(self, rows: Rows) -> Contributions:
        """`log_scores`, up to a constant per row, with a finite part for each of `columns`. Only with an `origin`.

        It raises an InputError if the evidence was stored without what this needs.
        """
        raise NotImplementedError

    def in_blocks(self, method: Callable[[Rows], Floats], rows: Rows) -> Floats:
        """`log_scores` or `log_likelihood`, on any number of rows."""
        size = block_rows(len(self.columns) + self.class_count)
        return np.concatenate(map_blocks(lambda start, stop: method(rows.block(start, stop)), len(rows), size))

    def require_storable(self) -> None:
        """Raise an InputError if a policy file cannot hold this."""
        # `known/python_objects.py` says what a source is.
        if source := next((vars(part)["source"] for part in records_in(self) if "source" in vars(part)), None):
            raise InputError(
                f"This policy cannot be saved: {source.where} is a Python object, and a policy file holds no code. "
                "Use a distribution that scipy.stats knows by name, a table or a mixture; or solve again where needed."
            )

    @property
    def required_columns(self) -> tuple[str, ...]:
        """The numeric columns that may have no gaps."""
        return self.needed_columns if self.refuses_gaps else ()

    @property
    def needed_columns(self) -> tuple[str, ...]:
        """Those of `columns` that a table must have."""
        return self.columns

    def optional_columns(self, names: Sequence[str]) -> list[str]:
        """The other columns that it reads, of a table that has these."""
        return []

    def completed(self, rows: Rows) -> Rows:
        """The rows, with any of `columns` that can be worked out from their other columns."""
        return rows

    @property
    def title(self) -> str:
        """What it is, in a few words."""
        return self.kind


class ClassDensities(Evidence):
    """Bayes' rule: log_scores_j = log p(x|j) + log prior[j]. A subclass supplies `log_likelihood`."""

    has_densities: ClassVar[bool] = True
    prior: Shares

    @property
    def class_count(self) -> int:
        return len(self.prior)

    def log_scores(self, rows: Rows) -> Floats:
        return self.log_likelihood(rows) + np.log(self.prior)

    @property
    def origin(self) -> str | None:
        return None if self.required_columns else "the prior"

    def contributions(self, rows: Rows) -> Contributions:
        return Contributions(np.log(self.prior), self.log_likelihood_parts(rows))

    def log_likelihood_parts(self, rows: Rows) -> Floats:
        """What each column adds to log p(x|j), columns × c × n. A gap adds 0."""
        return unveiled(self.log_likelihood, rows, self.columns)


@dataclass(frozen=True, eq=False, kw_only=True)
class Training(Cases):
    """Labelled cases for a model. A class may have no rows in a fold. Weights are positive, and count rows."""

    labels: Ints = field()
    features: tuple[str, ...]
    seed: int = 0
    fewest_rows: int = FEWEST_ROWS
    """How many rows, whatever their weights, a stored category, leaf or component must stand for."""
    fewest_in_class: int = FEWEST_ROWS
    """The same for a class's own mean and variance."""

    def with_fewest_times(self, factor: float) -> Self:
        """For rows that are a share of the table's, or several copies of each."""
        rows, in_class = (max(int(fewest * factor), 1) for fewest in (self.fewest_rows, self.fewest_in_class))
        return replace(self, fewest_rows=rows, fewest_in_class=in_class)

    @cached_property
    def group_count(self) -> int:
        """How many independent units there are: the groups, or without groups the rows."""
        return len(self) if self.groups is None else len(np.unique(self.groups))

    @property
    def is_grouped(self) -> bool:
        """Whether a model's inner choices must leave out whole groups. A lone group cannot be left out."""
        return 1 < self.group_count < len(self)

    def regrouped(self) -> Self:
        """For inner splits: unless it `is_grouped`, its rows count one by one."""
        return self if self.is_grouped else replace(self, groups=None)
