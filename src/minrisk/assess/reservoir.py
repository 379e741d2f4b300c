"""A random sample of each class's rows, of bounded size, for the figures that no sum gives."""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from minrisk.assess.decided_batch import DecidedBatch
from minrisk.basics.arrays import Floats, Ints
from minrisk.theory.posterior import log_posterior

_MOST_VALUES = 2**21
_MOST_ROWS = 100_000


@dataclass(frozen=True, eq=False)
class Kept:
    """Rows, along the last axis of every array. Unlabelled rows all have label 0."""

    draws: Floats
    labels: Ints
    weights: Floats
    chosen: Ints
    log_posteriors: Floats
    raw_log_posteriors: Floats | None
    """Before calibration, if there is any."""
    losses: Floats | None
    """k × c × n, if they depend on the row."""

    def take(self, index: Ints) -> "Kept":
        return Kept(*(None if array is None else array[..., index] for array in self._arrays()))  # type: ignore[arg-type]

    def reweighted(self, shares: Floats) -> "Kept":
        """With weights that sum to each label's share."""
        mass = np.bincount(self.labels, self.weights)
        return replace(self, weights=self.weights * shares[self.labels] / mass[self.labels])

    def thinned(self, count: int) -> "Kept":
        """About `count` rows that stand for all: a systematic sample, half by weight and half evenly by label."""
        if len(self.labels) <= count:
            return self
        mass = np.bincount(self.labels, self.weights)[self.labels]
        chance = self.weights / self.weights.sum() + self.weights / mass / len(np.unique(self.labels))
        order = np.lexsort((self.log_posteriors[0], self.chosen, self.labels))
        points = (np.arange(count) + 0.5) * 2 / count
        index, times = np.unique(order[np.searchsorted(np.cumsum(chance[order]), points)], return_counts=True)
        return replace(self.take(index), weights=times * 2 / count * (self.weights / chance)[index])

    def _arrays(self) -> list[Any]:
        return [getattr(self, field.name) for field in fields(self)]


class Reservoir:
    """Keeps the rows of each class that have the least draws, so neither batching nor merging changes the sample."""

    def __init__(self, classes: int) -> None:
        self._parts: list[Kept] = []
        self._cutoff = np.ones(classes)
        self._room = 0

    def add(self, block: DecidedBatch, draws: Floats) -> None:
        cases, classes = block.cases, len(self._cutoff)
        varying = not cases.losses.is_fixed
        values_per_class = 2 + (cases.losses.shape[0] if varying else 0)
        rows = min(_MOST_VALUES // (classes * values_per_class), _MOST_ROWS)
        self._room = max(rows // (1 if cases.labels is None else classes), 5)
        labels = np.zeros(len(draws), dtype=np.intp) if cases.labels is None else cases.labels
        index = np.flatnonzero(draws <= self._cutoff[labels])
        draws, decider = draws[index], block.decider
        # The low digits of a draw are independent of whether it was kept.
        parts = decider.rule.part_for(draws * 2**24 % 1)
        chosen = np.array([actions[index] for _, actions in block.choices])[parts, np.arange(len(index))]
        after = log_posterior(block.scores.take(index, axis=1).T).T
        before = None
        # A score of arbitrary scale claims no probability until it is calibrated.
        if decider.belief.calibration.method != "none" and getattr(decider.evidence, "scale", None) != "score":
            before = log_posterior(cases.raw.T.take(index, axis=1).T + decider.belief.shift).T
        losses = cases.losses.take(index).array if varying else None
        self._extend([Kept(draws, labels[index], block.cases.row_weights[index], chosen, after, before, losses)], rows)

    def merge(self, other: "Reservoir") -> None:
        self._room = other._room
        self._extend(other._parts, 0)

    def rows(self) -> Kept:
        self._trim()
        return self._parts[0]

    def _extend(self, parts: list[Kept], slack: int) -> None:
        self._parts += parts
        if len(self._parts) > 200 or sum(len(part.draws) for part in self._parts[1:]) > slack:
            self._trim()

    def _trim(self) -> None:
        if any(part.raw_log_posteriors is not None for part in self._parts):
            # One fold may be calibrated and another not.
            self._parts = [
                part if part.raw_log_posteriors is not None else replace(part, raw_log_posteriors=part.log_posteriors)
                for part in self._parts
            ]
        columns = zip(*(part._arrays() for part in self._parts), strict=True)
        whole = Kept(*(None if arrays[0] is None else np.concatenate(arrays, axis=-1) for arrays in columns))  # type: ignore[arg-type]
        order = np.argsort(whole.labels + whole.draws)
        labels = whole.labels[order]
        rank = np.arange(len(order)) - np.searchsorted(labels, np.arange(len(self._cutoff)))[labels]
        last = order[rank == self._room - 1]
        self._cutoff[whole.labels[last]] = whole.draws[last]
        self._parts = [whole.take(order[rank < self._room])]
