"""A table in which some values are out of view."""

from collections.abc import Mapping

import numpy as np

from minrisk.basics.arrays import Bools, Floats
from minrisk.data.rows import Categories, Rows


class HiddenRows(Rows):
    """`base`, with a gap wherever a column of `shown` is false. A column that no row shows need not be in `base`."""

    def __init__(self, base: Rows, shown: Mapping[str, Bools]) -> None:
        self._base, self._shown = base, shown
        self.columns, self.source = tuple(dict.fromkeys([*base.columns, *shown])), base.source

    def __len__(self) -> int:
        return len(self._base)

    def place(self, row: int) -> str:
        return self._base.place(row)

    def is_numeric(self, name: str) -> bool:
        return self._base.is_numeric(name)

    def stored_numbers(self, name: str) -> Floats:
        if (shown := self._shown.get(name)) is None:
            return self._base.numbers(name)
        return np.where(shown, self._base.numbers(name) if shown.any() else np.nan, np.nan)

    def categories(self, name: str) -> Categories:
        if (shown := self._shown.get(name)) is None:
            return self._base.categories(name)
        if not shown.any():
            return Categories(np.full(len(self), -1), ())
        column = self._base.categories(name)
        return Categories(np.where(shown, column.codes, -1), column.values)
