"""Callers' arrays, dicts, records and data frames as `Rows`."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, lru_cache
from numbers import Real
from typing import Any

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.basics.errors import InputError
from minrisk.data.columns import ColumnRows, quick_floats
from minrisk.data.containers import as_array as as_array
from minrisk.data.containers import is_series, library_of
from minrisk.data.names import listed, name_key
from minrisk.data.numerals import without_codes
from minrisk.data.rows import Rows, Subset, picked

# A longer series is a column, whatever its index holds.
_MOST_FIELDS = 10_000
_WIDE = 50
_SINGLE_VALUES = frozenset({float, int, bool, str, type(None)})


def as_rows(data: Any, names: Sequence[str] | None = None) -> Rows:
    """`names` label the columns of an array; without them they are `x`, or `x1`, `x2`, …"""
    if isinstance(data, np.ndarray):
        return _array_rows(data, names)
    if isinstance(data, Mapping):
        return _one_record(data, list(data.values())) if _is_record(data, names) else _mapping_rows(data)
    if isinstance(data, Rows):
        return data
    if is_unnamed(data):
        return _array_rows(as_array(data), names)
    if isinstance(data, Sequence) and not isinstance(data, str):
        return _record_rows(data, names or ())
    if is_series(data) and hasattr(data, "__len__"):
        if hasattr(data, "keys") and _names_fields(data.keys().tolist(), names):
            return _one_record(data.keys().tolist(), data.tolist())
        return _array_rows(as_array(data), names)
    if library_of(data) == "pandas" and getattr(data, "shape", (0,))[0] == 1:
        # pandas takes longer to hand out a column than we take to decide a row.
        return _one_record(data.columns.tolist(), data.to_numpy(object)[0])
    import narwhals as nw

    if library_of(data) == "pyarrow" and type(data).__name__ == "RecordBatch":
        import pyarrow as pa

        data = pa.Table.from_batches([data])
    frame = nw.from_native(data, eager_only=True, pass_through=True)
    if not isinstance(frame, nw.DataFrame):
        raise InputError(
            f"X must be an array, a dict of columns, or a pandas, Polars or Arrow table, not {type(data).__name__}."
        )
    kind = _WidePandasRows if library_of(data) == "pandas" and frame.shape[1] >= _WIDE else MappingRows
    return kind(frame.to_native(), len(frame), frame.columns)


def is_unnamed(data: Any) -> bool:
    """Whether the columns of `data` have positions only."""
    if isinstance(data, list | tuple):
        return not (data and isinstance(data[0], Mapping))
    return isinstance(data, np.ndarray | Real)


@lru_cache(maxsize=32)
def default_names(width: int) -> tuple[str, ...]:
    return ("x",) if width == 1 else tuple(f"x{position + 1}" for position in range(width))


class _HeldRows(ColumnRows):
    """A caller's table. `index` holds the positions of these rows in it."""

    def __init__(self, columns: tuple[str, ...], index: range | Ints) -> None:
        super().__init__()
        self.columns, self._index = columns, index

    def __len__(self) -> int:
        return len(self._index)

    def place(self, row: int) -> str:
        return f"row {self._index[row] + 1} of {self.source} (index {self._index[row]})"


class ArrayRows(_HeldRows):
    def __init__(self, array: np.ndarray, columns: tuple[str, ...], index: range | Ints | None = None) -> None:
        super().__init__(columns, range(len(array)) if index is None else index)
        self._array = array

    def column(self, name: str) -> np.ndarray:
        return self._array[:, self.position(name)]

    def matrix(self, names: Sequence[str]) -> Floats:
        chosen = self._array if tuple(names) == self.columns else self._array[:, self.positions(names)]
        values = chosen if chosen.dtype.kind in "iufb" else quick_floats(chosen)
        if values is None or (self.reading.missing and any(column is not None for column, _ in self.reading.missing)):
            return super().matrix(names)
        if self.reading.missing:
            values = without_codes(values, [word for _, word in self.reading.missing])
        return values.astype(np.float64, copy=False)

    def block(self, start: int, stop: int) -> Rows:
        if start == 0 and stop == len(self):
            return self
        return self._like(self._array[start:stop], self._index[start:stop])

    def take(self, index: Ints) -> Rows:
        """A copy, so that `matrix` stays free of cost."""
        return self._like(self._array[index], picked(self._index, index))

    def _like(self, array: np.ndarray, index: range | Ints) -> Rows:
        rows = ArrayRows(array, self.columns, index)
        rows.reading, rows.needed = self.reading, self.needed
        return rows


class MappingRows(_HeldRows):
    """Arrays or series by name: a dict of them, or a data frame with its `keys`."""

    def __init__(self, table: Any, length: int, keys: Iterable[Any] | None = None) -> None:
        self._table, self._keys = table, tuple(table if keys is None else keys)
        super().__init__(tuple(map(str, self._keys)), range(length))

    def column(self, name: str) -> Any:
        return self._table[self._keys[self.position(name)]]


class _WidePandasRows(MappingRows):
    """pandas takes as long to hand out one column as to copy a block of thousands of numbers."""

    def matrix(self, names: Sequence[str]) -> Floats:
        values = self.numbers_at_once(names, slice(None))
        return super().matrix(names) if values is None else values

    def block(self, start: int, stop: int) -> Rows:
        return self if start == 0 and stop == len(self) else _WidePandasPart(self, slice(start, stop))

    def take(self, index: Ints) -> Rows:
        return _WidePandasPart(self, index)

    def numbers_at_once(self, names: Sequence[str], index: Ints | slice) -> Floats | None:
        """None if they are few, or if any needs more than a cast."""
        if len(names) < _WIDE or self.reading.missing:
            return None
        positions = self.positions(names)
        if not self._is_plain[positions].all():
            return None
        return self._table.iloc[index].iloc[:, positions].to_numpy(np.float64)

    @cached_property
    def _is_plain(self) -> np.ndarray:
        return np.array([isinstance(kind, np.dtype) and kind.kind in "iuf" for kind in self._table.dtypes])


class _WidePandasPart(Subset):
    _whole: _WidePandasRows

    def matrix(self, names: Sequence[str]) -> Floats:
        values = self._whole.numbers_at_once(names, self._index)
        return super().matrix(names) if values is None else values


def _array_rows(array: np.ndarray, names: Sequence[str] | None) -> Rows:
    if array.dtype.names:
        return _mapping_rows({name: array[name] for name in array.dtype.names})
    if type(array) is not np.ndarray:
        array = np.asarray(as_array(array))
    if array.ndim < 2:
        array = array.reshape((1, -1) if names is not None and len(names) > 1 else (-1, 1))
    if array.ndim > 2:
        raise InputError(f"X must be rows × columns, but its shape is {array.shape}.")
    if names is None or (not names and array.shape[1]):
        return ArrayRows(array, default_names(array.shape[1]))
    if array.shape[1] != len(names):
        raise InputError(
            f"X has {array.shape[1]} column(s), but {len(names)} are expected: {listed(names)}. "
            "Give them in that order, or pass a table with named columns."
        )
    return ArrayRows(array, tuple(names))


def _mapping_rows(given: Mapping[Any, Any]) -> Rows:
    columns = {
        str(name): one if is_series(one) else np.atleast_1d(np.asarray(as_array(one))) for name, one in given.items()
    }
    shapes = {getattr(column, "shape", None) or (len(column),) for column in columns.values()}
    if len(shapes) > 1 or any(len(shape) > 1 for shape in shapes):
        raise InputError(f"The columns of X must be flat and of one length, but their shapes are {sorted(shapes)}.")
    return MappingRows(columns, shapes.pop()[0] if shapes else 1)


def _record_rows(records: Sequence[Any], needed: Sequence[str]) -> Rows:
    """A field that only some of the records have is a gap in the others, unless it is `needed`."""
    for row, record in enumerate(records):
        if not isinstance(record, Mapping):
            raise InputError(f"Row {row + 1} of X is {type(record).__name__}, among dicts. Make every row a dict.")
    keys = dict.fromkeys(key for record in records for key in record)
    for key in keys.keys() & needed:
        if lacking := [row for row, record in enumerate(records) if key not in record]:
            raise InputError(
                f"The policy needs {key!r}, and record {lacking[0] + 1} of X has no such field. If its value is "
                "unknown, give it as None."
            )
    columns = {str(key): np.fromiter((one.get(key) for one in records), object, len(records)) for key in keys}
    return MappingRows(columns, len(records))


def _one_record(keys: Any, values: Any) -> Rows:
    names = tuple(keys)
    if set(map(type, names)) != {str}:
        names = tuple(map(str, names))
    # Among other types, a whole number or a truth value may be a category, and must stay what it is.
    kind = float if set(map(type, values)) == {float} else object
    return ArrayRows(np.fromiter(values, kind, len(values))[None], names)


def _is_record(data: Mapping[Any, Any], names: Sequence[str] | None) -> bool:
    """Whether a dict holds one row and not columns. A field that is not read may hold anything, such as a list."""
    if set(map(type, data.values())) <= _SINGLE_VALUES:
        return True
    read = [data[name] for name in names or () if name in data] or data.values()
    return all(isinstance(value, str | bytes) or not hasattr(value, "__len__") for value in read)


def _names_fields(index: list[Any], names: Sequence[str] | None) -> bool:
    """Whether a pandas series is a row, with the columns' names as its index."""
    if not names:
        return False
    if set(names) <= set(index):
        return True
    if len(names) == 1:
        return len(index) <= _MOST_FIELDS and name_key(names[0]) in {name_key(k) for k in index if isinstance(k, str)}
    if all(isinstance(key, str) for key in index):
        # A policy that was fitted on an array knows no names, and takes the values in order.
        return tuple(names) != default_names(len(names)) or not set(names).isdisjoint(index)
    return set(names) <= set(map(str, index))
