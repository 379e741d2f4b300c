"""Rows of named columns, whatever holds them. Inner code reads all data through this."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from minrisk.basics.arrays import Bools, Floats, Ints
from minrisk.basics.errors import InputError
from minrisk.data.names import Label, category_positions, category_text, position_of


@dataclass(frozen=True)
class Categories:
    """A column as positions in its distinct `values`; −1 is a missing value."""

    codes: Ints
    values: tuple[Label, ...]

    def take(self, index: Ints | slice) -> "Categories":
        return Categories(self.codes[index], self.values)

    def positions_in(self, known: Sequence[str]) -> Ints:
        """Each row's position among `known`, spelt as `category_text` spells them; −1 if missing or unseen."""
        lookup = category_positions(known)
        return np.array([*(lookup.get(category_text(value), -1) for value in self.values), -1])[self.codes]


class Rows(ABC):
    """A table that is never modified. Arrays that it returns may be views: do not write to them."""

    columns: tuple[str, ...]
    source: str = "the data"

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def is_numeric(self, name: str) -> bool:
        """Whether a column holds numbers. Asked when fitting only; afterwards the model knows."""

    @abstractmethod
    def numbers(self, name: str) -> Floats:
        """A column as floats, NaN where missing. A value that is no number is an error that names its row."""

    @abstractmethod
    def categories(self, name: str) -> Categories:
        """A column as distinct values and codes."""

    def place(self, row: int) -> str:
        """A row as a message names it."""
        return f"row {row + 1} of {self.source}"

    def matrix(self, names: Sequence[str]) -> Floats:
        """Numeric columns side by side, n × len(names), in either memory order."""
        stacked = np.empty((len(names), len(self)))
        for position, name in enumerate(names):
            stacked[position] = self.numbers(name)
        return stacked.T

    def block(self, start: int, stop: int) -> "Rows":
        """Consecutive rows, without a copy."""
        return self if start == 0 and stop == len(self) else Subset(self, slice(start, stop))

    def take(self, index: Ints) -> "Rows":
        return Subset(self, index)

    def where(self, chosen: Bools) -> "Rows":
        """The `chosen` rows; with no copy if those are all."""
        return self if chosen.all() else self.take(np.flatnonzero(chosen))

    def resolve(self, name: str) -> str:
        """This table's spelling of a column's name."""
        return self.columns[self.position(name)]

    def position(self, name: str) -> int:
        known = self._positions.get(name)
        return position_of(name, self.columns, "column", self.source) if known is None else known

    def require(self, names: Iterable[str]) -> None:
        for name in names:
            self.position(name)

    def refuse(self, bad: Bools, name: str, problem: str) -> None:
        """Raise for the first row where `bad` holds. `problem` continues "In row …, column 'name' …"."""
        if bad.any():
            raise InputError(f"In {self.place(int(bad.argmax()))}, column {name!r} {problem}")

    @cached_property
    def _positions(self) -> dict[str, int]:
        counts = Counter(self.columns)
        return {name: i for i, name in enumerate(self.columns) if counts[name] == 1}


class Subset(Rows):
    """Some rows of another table. Messages keep the other table's row numbers."""

    def __init__(self, whole: Rows, index: Ints | slice) -> None:
        self._whole, self._index = whole, index
        self._numbers = range(len(whole))[index] if isinstance(index, slice) else index
        self.columns, self.source = whole.columns, whole.source

    def __len__(self) -> int:
        return len(self._numbers)

    def is_numeric(self, name: str) -> bool:
        return self._whole.is_numeric(name)

    def numbers(self, name: str) -> Floats:
        return self._whole.numbers(name)[self._index]

    def categories(self, name: str) -> Categories:
        return self._whole.categories(name).take(self._index)

    def place(self, row: int) -> str:
        return self._whole.place(int(self._numbers[row]))

    def position(self, name: str) -> int:
        return self._whole.position(name)

    def take(self, index: Ints) -> Rows:
        return self._whole.take(picked(self._numbers, index))

    def block(self, start: int, stop: int) -> Rows:
        part = self._numbers[start:stop]
        return Subset(self._whole, slice(part.start, part.stop) if isinstance(part, range) else part)


def picked(numbers: range | Ints, index: Ints) -> Ints:
    """`numbers[index]`, without writing a range out."""
    return numbers.start + np.asarray(index) if isinstance(numbers, range) else numbers[index]
