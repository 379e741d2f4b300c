"""A caller's table while results are filled into it. The table itself is never modified."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from minrisk.basics.arrays import Bools, Floats, Ints
from minrisk.data.frames import MappingRows, as_array, is_unnamed
from minrisk.data.names import matches, position_of
from minrisk.data.rows import Categories, Rows


class FilledRows(Rows):
    """`base`, with the `filled` columns laid over it."""

    def __init__(self, base: Rows, filled: dict[str, np.ndarray] | None = None) -> None:
        self.base, self.filled, self.source = base, filled or {}, base.source
        self.columns = tuple(dict.fromkeys([*base.columns, *self.filled]))

    @staticmethod
    def are_blank(columns: Sequence[np.ndarray]) -> Bools:
        """Where every one of the columns is missing."""
        blanks = [
            np.isnan(one) if one.dtype.kind == "f" else MappingRows({"x": one}, len(one)).categories("x").codes < 0
            for one in columns
        ]
        return np.all(blanks, axis=0)

    def values(self, name: str) -> np.ndarray:
        if (name := self.resolve(name)) in self.filled:
            return self.filled[name]
        if self.base.is_numeric(name):
            return self.base.numbers(name)
        return self.base.categories(name).per_row()

    def are_free(self, names: Sequence[str], index: Ints) -> Bools:
        present = [self.values(name)[index] for name in names if name in self.filled or matches(name, self.columns)]
        return self.are_blank(present) if present else np.ones(len(index), dtype=bool)

    def fill(self, name: str, index: Ints, values: np.ndarray) -> None:
        if not len(index):
            return
        if matches(name, self.columns):
            name = self.resolve(name)
            column = self.filled[name] if name in self.filled else self.values(name).copy()
        else:
            column, self.columns = np.full(len(self), np.nan), (*self.columns, name)
        if values.dtype.kind not in "iuf" and column.dtype != object:
            column = np.where(np.isnan(column), np.array(None), column.astype(object))
        column[index] = values
        self.filled[name] = column

    def __len__(self) -> int:
        return len(self.base)

    def position(self, name: str) -> int:
        if name in self.filled:
            return self.columns.index(name)
        return position_of(name, self.columns, "column", self.source)

    def place(self, row: int) -> str:
        return self.base.place(row)

    def is_numeric(self, name: str) -> bool:
        return self._holder(name).is_numeric(name)

    def stored_numbers(self, name: str) -> Floats:
        return self._holder(name).numbers(name)

    def categories(self, name: str) -> Categories:
        return self._holder(name).categories(name)

    def labels(self, name: str) -> Categories:
        return self._holder(name).labels(name)

    def written(self, name: str) -> Categories:
        return self._holder(name).written(name)

    def take(self, index: Ints) -> Rows:
        return FilledRows(self.base.take(index), {name: column[index] for name, column in self.filled.items()})

    def block(self, start: int, stop: int) -> Rows:
        return FilledRows(self.base.block(start, stop), {name: one[start:stop] for name, one in self.filled.items()})

    def _holder(self, name: str) -> Rows:
        name = self.resolve(name)
        return _Column(name, self.filled[name], self.base) if name in self.filled else self.base


class _Column(MappingRows):
    def __init__(self, name: str, values: np.ndarray, whole: Rows) -> None:
        super().__init__({name: values}, len(values))
        self._whole = whole

    def place(self, row: int) -> str:
        return self._whole.place(row)


def rows_of(X: Any, rows: FilledRows, index: Ints) -> Any:
    """Some rows of `X`, in its own form."""
    if is_unnamed(X):
        array = np.atleast_1d(as_array(X))
        return (array if len(array) == len(rows) else array[None])[index]
    if isinstance(X, Sequence):
        return [X[row] for row in index.tolist()]
    if (frame := _frame(X)) is not None:
        return frame[index].to_native()
    return {name: column[index] for name, column in _as_columns(X, rows).items()}


def with_columns(X: Any, rows: FilledRows) -> Any:
    """`X` with the filled columns, in its own form; an array becomes a dict of columns."""
    cells = {name: _cells(column) for name, column in rows.filled.items()}
    if isinstance(X, Sequence) and not is_unnamed(X):
        return [{**record, **{name: own[row] for name, own in cells.items()}} for row, record in enumerate(X)]
    if is_unnamed(X) or (frame := _frame(X)) is None:
        return _as_columns(X, rows) | cells
    import narwhals as nw

    added = [nw.new_series(name, own, backend=frame.implementation) for name, own in cells.items()]
    return frame.with_columns(added).to_native()


def _cells(column: np.ndarray) -> list[Any]:
    """A table's column has one type, so numbers among words become words."""
    blanks = FilledRows.are_blank([column])
    cells = [None if blank else cell for cell, blank in zip(column.tolist(), blanks, strict=True)]
    kinds = {type(cell) for cell in cells if cell is not None}
    convert = str if not kinds <= {bool, int, float} else float if len(kinds) > 1 else lambda cell: cell
    return [None if cell is None else convert(cell) for cell in cells]


def _as_columns(X: Any, rows: FilledRows) -> dict[Any, Any]:
    if isinstance(X, Mapping):
        return {name: np.atleast_1d(as_array(column)) for name, column in X.items()}
    return {name: rows.values(name) for name in rows.base.columns}


def _frame(X: Any) -> Any:
    import narwhals as nw

    frame = nw.from_native(X, eager_only=True, pass_through=True)
    return frame if isinstance(frame, nw.DataFrame) else None
