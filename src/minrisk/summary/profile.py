"""Aggregates of the measured rows, which plots and the what-if panel work from. They hold no row."""

from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from minrisk.basics.arrays import Floats
from minrisk.basics.record import Matrix, Record, Tensor, Vector, require
from minrisk.solver.sample import Sample
from minrisk.theory.loss import Loss
from minrisk.theory.loss_values import LossValues


class Reliability(Record):
    """Bins of rows: the mean probability that was claimed, how often it came true, and the bin's share of the rows."""

    claimed: Vector
    observed: Vector
    share: Vector

    @model_validator(mode="after")
    def _check(self) -> Self:
        require(len(self.claimed) == len(self.observed) == len(self.share), "the bins must be equally many")
        return self


class Cells(Record):
    """A histogram of the posteriors. With two classes and a fixed loss, cells ascend in the second's posterior."""

    prior: Vector
    """What the posteriors were made under."""
    posterior: Matrix
    """P(j|cell), c × cells."""
    mass: Matrix
    """P(cell|j), c × cells, up to a factor per class."""
    losses: Tensor | None = None
    """Each cell's mean λ, k × c × cells, where the loss depends on the row. Never the realised loss."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        shape = self.posterior.shape
        require(self.mass.shape == shape and len(self.prior) == shape[0], "the cells must cover each class")
        require(self.losses is None or self.losses.shape[1:] == shape, "the losses must cover each cell")
        require((self.prior > 0).all() and (self.mass >= 0).all() and self.mass.any(axis=1).all(), "a class is empty")
        require((self.posterior >= 0).all() and np.all(self.posterior.any(axis=0)), "a cell has no posterior")
        return self

    @property
    def class_shares(self) -> Floats:
        """P(cell|j)."""
        return self.mass / self.mass.sum(axis=1, keepdims=True)

    def as_sample(self, prior: Floats, loss: Loss) -> Sample:
        """A row for each cell, with the classes mixed as under `prior`. `loss` is the one that is decided on."""
        scores = np.log(np.maximum(self.posterior.T * prior / self.prior, 1e-300))
        losses = loss.fixed_values if self.losses is None else LossValues(self.losses)
        return Sample(scores, losses, None, weights=prior @ self.class_shares)


class Fingerprint(Record):
    """A hash of all the rows that a policy was fitted on. `columns` says of each whether it was read as numbers."""

    columns: dict[str, bool]
    rows: int
    digest: int
    sums: Vector | None = None
    """Each row adds ±1 to one of these, by its hash. There are ten rows or more to a sum."""


class FittedTimes(Record):
    """`last` is the latest time of a labelled row, and `every` a period's length for monitoring."""

    column: str
    are_dates: bool
    last: float
    delay: float
    every: str | float


class FittedRoles(Record):
    """The roles of the columns that a policy was fitted on. `groups` is False if the rows were declared independent."""

    groups: str | Literal[False] | None = None
    times: FittedTimes | None = None
    unlabelled_at_random: bool = False
    taken: str | None = None
    propensity: str | None = None
    drivers: tuple[str, ...] = ()
    """The columns from which the chances of the actions taken are estimated."""


class DecidedLoss(Record):
    """The rows' figures under the loss that the policy decides on, where a realised loss gives the summary's."""

    mean_loss: Matrix
    """E[λ_ij | j], k × c."""
    paid: Matrix
    """Each action's part of each class's risk, c × k."""


class GainCurve(Record):
    """What treating the most promising rows brings, per row of all, over giving every row one action."""

    share: Vector
    """Of the rows that get their best other action. It ascends from 0 to 1."""
    gain: Vector
    low: Vector
    high: Vector
    """The ends of each point's 95% interval."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        require(len(self.share) == len(self.gain) == len(self.low) == len(self.high), "the points must be equally many")
        return self


class Overlap(Record):
    """How the chance that the log gave to each action is spread over the rows."""

    edges: Vector
    share: Matrix
    """Of the rows in each bin, k × bins."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        require(self.share.shape[1] == len(self.edges) - 1, "each bin must have a share")
        return self


class Campaign(Record):
    """Where the action changes the outcome."""

    untreated: int = Field(ge=0)
    """The position of the action that costs least for a given outcome, which stands for doing nothing."""
    gains: tuple[GainCurve, ...]
    """Over each action in turn."""
    gain_error: float
    """The standard error of the policy's own gain over the `untreated` action."""
    overlap: Overlap

    @model_validator(mode="after")
    def _check(self) -> Self:
        require(self.untreated < len(self.gains) == len(self.overlap.share), "the curves must cover each action")
        return self


class Profile(Record):
    fingerprint: Fingerprint | None = None
    roles: FittedRoles = FittedRoles()
    cells: Cells | None = None
    fine_cells: Cells | None = Field(default=None, exclude=True)
    """The same, but a cell may be one row. They serve the curves in memory, and reach no file."""
    paid: Matrix | None = None
    """Each action's part of each class's risk, c × k, where the loss depends on the row."""
    forecast: DecidedLoss | None = None
    campaign: Campaign | None = None
    reliability: Reliability | None = None
    """Of the second class's posterior with two classes, else of the largest posterior. Of a number: how often it fell
    below each quantile of its forecast."""
    raw_reliability: Reliability | None = None
    """The same before calibration, if there was any."""
