"""Rows of named columns, whatever holds them. Inner code reads all data through this."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from minrisk.basics.arrays import Bools, Floats, Ints
from minrisk.basics.errors import InputError
from minrisk.data.matching import matcher
from minrisk.data.names import Label, absent_column, matches, position_of
from minrisk.data.reading import Reading


@dataclass(frozen=True)
class Categories:
    """A column as positions in its distinct `values`; −1 is a missing value."""

    codes: Ints
    values: tuple[Label, ...]

    def take(self, index: Ints | slice) -> "Categories":
        return Categories(self.codes[index], self.values)

    def per_row(self) -> np.ndarray:
        """Each row's value as an object; None where it is missing."""
        return np.array([*self.values, None], dtype=object)[self.codes]

    def positions_in(self, known: Sequence[str]) -> Ints:
        """Each row's position among `known`, spelt as `category_text` spells them; −1 if missing or unseen."""
        return np.array([*map(matcher(tuple(known)).position, self.values), -1])[self.codes]


class Rows(ABC):
    """A table that is never modified. Arrays that it returns may be views: do not write to them."""

    columns: tuple[str, ...]
    source: str = "the data"
    reading: Reading = Reading()
    needed: Sequence[str] = ()
    """The columns of the policy that reads these rows, for the message when one is absent."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def is_numeric(self, name: str) -> bool:
        """Whether a column holds numbers. Asked when fitting only; afterwards the model knows."""

    @abstractmethod
    def stored_numbers(self, name: str) -> np.ndarray:
        """`numbers` in any numeric type, so that a block can be cut out before it is converted."""

    @abstractmethod
    def categories(self, name: str) -> Categories:
        """A column as distinct values and codes. A time is spelt as `moment_text` spells it."""

    def labels(self, name: str) -> Categories:
        """A column of classes or keys. In a caller's own table, a word such as `NULL` names one, and is no gap."""
        return self.categories(name)

    def written(self, name: str) -> Categories:
        """A column for the reader of times: text is as it came, and a time keeps its own zone."""
        return self.categories(name)

    def numbers(self, name: str) -> Floats:
        """A column as floats, NaN where missing. A value that is no number is an error that names its row."""
        return self.stored_numbers(name).astype(np.float64, copy=False)

    def read_as(self, reading: Reading) -> "Rows":
        """These rows, with `reading` added to their own. A view of values that are already read stays as it is."""
        return self

    def row_numbers(self) -> Ints:
        """Where these rows are in the whole table."""
        return np.arange(len(self))

    def place(self, row: int) -> str:
        """A row as a message names it."""
        return f"row {row + 1} of {self.source}"

    def matrix(self, names: Sequence[str]) -> Floats:
        """Numeric columns side by side, n × len(names), in either memory order."""
        stacked = np.empty((len(names), len(self)))
        for position, name in enumerate(names):
            stacked[position] = self.stored_numbers(name)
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
        if known is not None:
            return known
        if name in self.needed and not matches(name, self.columns):
            raise absent_column(name, self.needed, self.columns, self.source)
        return position_of(name, self.columns, "column", self.source)

    def positions(self, names: Sequence[str]) -> list[int]:
        try:
            return list(map(self._positions.__getitem__, names))
        except KeyError:
            return list(map(self.position, names))

    def require(self, names: Iterable[str]) -> None:
        for name in names:
            self.position(name)

    def refuse(self, bad: Bools, name: str, problem: str) -> None:
        """Raise for the first row where `bad` holds. `problem` continues "In row …, column 'name' …"."""
        if bad.any():
            raise InputError(f"In {self.place(int(bad.argmax()))}, column {name!r} {problem}")

    @cached_property
    def _positions(self) -> dict[str, int]:
        return _positions_of(tuple(self.columns))


@lru_cache(maxsize=32)
def _positions_of(columns: tuple[str, ...]) -> dict[str, int]:
    counts = Counter(columns)
    return {name: i for i, name in enumerate(columns) if counts[name] == 1}


class Subset(Rows):
    """Some rows of another table. Messages keep the other table's row numbers."""

    def __init__(self, whole: Rows, index: Ints | slice) -> None:
        self._whole, self._index = whole, index
        self._numbers = range(len(whole))[index] if isinstance(index, slice) else index
        self.columns, self.source, self.reading = whole.columns, whole.source, whole.reading

    def __len__(self) -> int:
        return len(self._numbers)

    def is_numeric(self, name: str) -> bool:
        return self._whole.is_numeric(name)

    def stored_numbers(self, name: str) -> np.ndarray:
        return self._whole.stored_numbers(name)[self._index]

    def labels(self, name: str) -> Categories:
        return self._whole.labels(name).take(self._index)

    def written(self, name: str) -> Categories:
        return self._whole.written(name).take(self._index)

    def read_as(self, reading: Reading) -> Rows:
        whole = self._whole.read_as(reading)
        return self if whole is self._whole else Subset(whole, self._index)

    def categories(self, name: str) -> Categories:
        return self._whole.categories(name).take(self._index)

    def row_numbers(self) -> Ints:
        return np.asarray(self._numbers)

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
