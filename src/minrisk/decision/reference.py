"""What the rows that a policy was fitted on were like. No bin, edge or category stands for fewer than 10 of them.

A column has two parts. Its `shares` describe the rows as they were mixed. Its `most_missing` and `most_strange` bound
the shares in any one class, and so in any mix of the classes: a batch that passes them is no mere change of prior.
"""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from minrisk.basics.arrays import Floats, Ints
from minrisk.basics.privacy import FEWEST_ROWS
from minrisk.basics.record import Record, Vector, require
from minrisk.data.rows import Rows
from minrisk.evidence.categories import category_positions

_Share = Annotated[float, Field(ge=0, le=1)]


class _Column(Record):
    name: str
    shares: Vector
    """Each bin's share of all the rows. With `missing` they sum to 1."""
    missing: _Share
    most_missing: _Share
    most_strange: _Share


class NumberColumn(_Column):
    """A value is strange if it lies beyond the `fences`, which are well outside the values of every class."""

    kind: Literal["numbers"] = "numbers"
    edges: Vector
    """Between the bins. A value on an edge belongs to the bin below."""
    fences: tuple[float, float]
    most_lowest: _Share = 1.0
    """The most of any class that lies in the lowest two bins, where a column in too large a unit ends up."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        require(len(self.shares) == len(self.edges) + 1, "each bin must have a share")
        require((self.edges[1:] > self.edges[:-1]).all() and self.fences[0] <= self.fences[1], "edges must ascend")
        return self

    @property
    def low(self) -> float:
        return low_edge(self.edges)

    def bins(self, rows: Rows) -> Ints:
        """Each row's bin; −1 if its value is missing."""
        return number_bins(rows.numbers(self.name), self.edges)


class CategoryColumn(_Column):
    """A value is strange if it is none of the `categories`. All such values share the last bin."""

    kind: Literal["categories"] = "categories"
    categories: tuple[str, ...]
    known: _Share = 0.0
    deciding: _Share = 0.0
    """Where many values are rare: the rows whose value the model knows, and those whose action depends on that."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        require(len(self.shares) == len(self.categories) + 1, "each category, and the rest, must have a share")
        return self

    def bins(self, rows: Rows) -> Ints:
        """Each row's bin; −1 if its value is missing."""
        return category_bins(rows, self.name, self.categories)

    def luck(self, sampled: float) -> Floats:
        """The most of each category's share that new rows may give to the last bin instead.

        A category was named for having ten rows, so where many have about ten, it is the lucky ones that were.
        """
        named = self.shares[:-1]
        luck = named * (FEWEST_ROWS / np.maximum(named * sampled, FEWEST_ROWS)) ** 2
        return np.asarray(luck * min(1, 2 * self.shares[-1] / max(luck.sum(), 1e-12)))


Column = Annotated[NumberColumn | CategoryColumn, Field(discriminator="kind")]


class Swing(Record):
    """How far the fitted periods of one length strayed from all the rows, beyond chance, in a row's deviations."""

    span: float = Field(gt=0)
    are_dates: bool
    """If so, `span` is in seconds."""
    columns: dict[str, float]
    figures: dict[str, float]
    """By the kind of finding."""


class Reference(Record):
    rows: int = Field(gt=0)
    """How many rows the policy was fitted on."""
    sampled: int = Field(gt=0)
    """How many independent, equally weighted rows the columns' shares are worth."""
    group_size: float = Field(default=1.0, ge=1)
    """The size of the average row's group."""
    columns: tuple[Column, ...]
    action_shares: Vector | None = None
    action_mean: float | None = None
    expected_loss: float | None = None
    """What the final rule does on these rows, which may be far from what the folds' rules did. All are None where the
    summary's figures are the final rule's already, and after a new prior."""
    volumes: dict[str, tuple[float, float]] = Field(default_factory=dict)
    """By each quota's text: the rows in its average period, and in its busiest."""
    levels: Vector | None = None
    """A temperature moves the mean posterior off the class shares. These factors bring it back, on these rows."""
    swings: tuple[Swing, ...] = ()
    ordered: dict[str, "Reference"] = Field(default_factory=dict)
    """For each test, the rows that ordered it, with its results as their columns."""
    agreement: _Share | None = None
    """In one of those: how often the test points to the same class as the other evidence."""


def levelled(posteriors: Floats, levels: Floats | None) -> Floats:
    """For estimating class shares: where the classes overlap, a mean that is 2 points off puts that 50 points off."""
    if levels is None:
        return posteriors
    scaled = posteriors * levels
    return np.asarray(scaled / scaled.sum(axis=1, keepdims=True))


def low_edge(edges: Floats) -> float:
    """The top of the lowest two bins. A column with few values, or negative ones, has none."""
    return float(edges[1]) if len(edges) > 4 and edges[0] >= 0 else -np.inf


def number_bins(values: Floats, edges: Floats) -> Ints:
    return np.where(np.isnan(values), -1, np.searchsorted(edges, values))


def category_bins(rows: Rows, name: str, categories: tuple[str, ...]) -> Ints:
    return category_positions(rows.categories(name), categories, pooled=True)
