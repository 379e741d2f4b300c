"""Reading the batches of a file or a cluster one way: each is shown a few times that stand for all the others."""

from collections.abc import Iterable
from typing import Self

from minrisk.data.dates import readings_of, telling
from minrisk.data.rows import Rows
from minrisk.data.times import has_digits


class OtherTimes:
    def __init__(self, names: Iterable[str]) -> None:
        """`names` are as the tables spell them."""
        self.by_column: dict[str, list[str]] = {name: [] for name in names}

    def add(self, rows: Rows) -> Self:
        for name in self.by_column:
            self._add(name, map(str, rows.written(name).values))
        return self

    def merge(self, other: Self) -> Self:
        for name, texts in other.by_column.items():
            self._add(name, texts)
        return self

    @property
    def are_settled(self) -> bool:
        """Whether no further row could change how a column is read, other than to have it refused."""
        return all(map(_is_settled, self.by_column.values()))

    def _add(self, name: str, texts: Iterable[str]) -> None:
        # A word is refused in its own batch, where its row is known, or is a period's name.
        self.by_column[name] = telling([*self.by_column[name], *filter(has_digits, texts)])


def _is_settled(texts: list[str]) -> bool:
    whole = [dates for dates in readings_of(texts) if dates.is_whole]
    return bool(texts) and len(whole) <= 1 and all(dates.rank is None for dates in whole)
