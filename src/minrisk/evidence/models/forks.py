"""A small tree of plain conditions on a table's own columns. None is a leaf; leaves are numbered, yes before no."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TypeAlias

import numpy as np

from minrisk.basics.arrays import Bools, Floats, Ints
from minrisk.basics.record import Record


class Fork(Record):
    """Asks whether a number is at most `cut`, or a category's position among `members`. `gap` answers for a gap."""

    column: str
    cut: float | None = None
    members: tuple[int, ...] = ()
    gap: bool = False
    yes: "Fork | None" = None
    no: "Fork | None" = None

    def is_met(self, values: Floats) -> Bools:
        is_met = np.isin(values, self.members) if self.cut is None else values <= reach(self.cut)
        return is_met | np.isnan(values) if self.gap else is_met


Path: TypeAlias = tuple[tuple[Fork, bool], ...]


def reach(cut: float) -> float:
    """Single precision holds 0.3 as 0.30000001…, which must still be at most 0.3."""
    return max(cut, float(np.float32(cut))) if abs(cut) < 1e4 and float(f"{cut:.6g}") == cut else cut


def paths(fork: Fork | None, above: Path = ()) -> Iterator[Path]:
    """For each leaf, the forks that lead to it, with their answers."""
    if fork is None:
        yield above
    else:
        yield from paths(fork.yes, (*above, (fork, True)))
        yield from paths(fork.no, (*above, (fork, False)))


def leaf_count(fork: Fork | None) -> int:
    return 1 if fork is None else leaf_count(fork.yes) + leaf_count(fork.no)


def leaves_of(fork: Fork | None, values: Mapping[str, Floats], rows: int) -> Ints:
    """Each row's leaf. `values` are as `Feature.read` gives them."""
    if fork is None:
        return np.zeros(rows, np.intp)
    yes, no = leaves_of(fork.yes, values, rows), leaves_of(fork.no, values, rows)
    return np.where(fork.is_met(values[fork.column]), yes, leaf_count(fork.yes) + no)


def merged(fork: Fork | None, actions: Sequence[int]) -> tuple[Fork | None, list[int]]:
    """The tree without the forks whose leaves all agree, and the actions of the leaves that remain."""
    if fork is None or len(set(actions)) == 1:
        return None, [actions[0]]
    middle = leaf_count(fork.yes)
    (yes, first), (no, second) = merged(fork.yes, actions[:middle]), merged(fork.no, actions[middle:])
    return fork.model_copy(update={"yes": yes, "no": no}), first + second
