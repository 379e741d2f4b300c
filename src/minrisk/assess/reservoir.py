"""A random sample of each stratum's rows, of bounded size, for the figures that no sum gives."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Self, TypeVar

import numpy as np

from minrisk.basics.arrays import Floats, Ints

_MOST_PARTS = 200


@dataclass(frozen=True, eq=False)
class SampledRows:
    """Rows, along the last axis of every array. A subclass adds arrays, or dicts of them."""

    draws: Floats
    """A uniform number for each row. The rows below any cutoff are a random sample."""
    strata: np.ndarray

    def __len__(self) -> int:
        return len(self.draws)

    def take(self, index: Ints) -> Self:
        return type(self)(**_combined(lambda arrays: arrays[0].take(index, axis=-1), [vars(self)]))

    def followed_by(self, others: Sequence[Self]) -> Self:
        parts = [vars(part) for part in (self, *others)]
        return type(self)(**_combined(lambda arrays: np.concatenate(arrays, axis=-1), parts))


def _combined(combine: Callable[[list[Any]], np.ndarray], parts: list[Any]) -> Any:
    """`combine`, applied to the arrays that have the same name in each of the `parts`."""
    if isinstance(parts[0], dict):
        return {name: _combined(combine, [part[name] for part in parts]) for name in parts[0]}
    return None if parts[0] is None else combine(parts)


Held = TypeVar("Held", bound=SampledRows)


class Reservoir(Generic[Held]):
    """Keeps the rows of each stratum that have the least draws, so neither batching nor merging changes the sample."""

    def __init__(self) -> None:
        self._parts: list[Held] = []
        self._room, self._trimmed_to, self._strata = sys.maxsize, -1, 1
        self._full, self._cutoffs = np.array([np.inf]), np.ones(1)
        """The strata that have no room left, ascending, and the largest draw of each."""

    def wanted(self, draws: Floats, strata: np.ndarray, room: int) -> Ints:
        """The positions of the rows to add. A stratum's `room` never grows, so no other row is wanted later."""
        self._room, place = min(self._room, room), np.searchsorted(self._full, strata)
        return np.flatnonzero(draws <= np.where(self._full[place] == strata, self._cutoffs[place], 1))

    def add(self, sample: Held) -> None:
        self._parts.append(sample)
        if len(self._parts) > _MOST_PARTS or sum(map(len, self._parts[1:])) >= self._room * self._strata:
            self.rows()

    def merge(self, other: "Reservoir[Held]", room: int = sys.maxsize) -> None:
        self._room = min(self._room, other._room, room)
        for sample in other._parts:
            self.add(sample)

    def rows(self) -> Held:
        """In the order of their strata, and at random within each."""
        if len(self._parts) == 1 and self._trimmed_to == self._room:
            return self._parts[0]
        whole = self._parts[0].followed_by(self._parts[1:])
        codes = np.searchsorted(np.unique(whole.strata), whole.strata)
        order, sizes = np.argsort(codes + whole.draws), np.bincount(codes)
        rank = np.arange(len(order)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
        last = order[rank == self._room - 1]
        self._full, self._cutoffs = np.append(whole.strata[last], np.inf), np.append(whole.draws[last], 1)
        self._parts, self._strata = [whole.take(order[rank < self._room])], len(sizes)
        self._trimmed_to = self._room
        return self._parts[0]
