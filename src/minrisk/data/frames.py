"""Callers' arrays, dicts and data frames as `Rows`."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from numbers import Real
from typing import Any

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.basics.errors import InputError
from minrisk.data.names import listed
from minrisk.data.rows import Categories, Rows, picked


def as_rows(data: Any, names: Sequence[str] | None = None) -> Rows:
    """`names` label the columns of an array; without them they are `x`, or `x1`, `x2`, …"""
    if isinstance(data, np.ndarray):
        return _array_rows(data, names)
    if isinstance(data, Rows):
        return data
    if is_unnamed(data):
        return _array_rows(as_array(data), names)
    if isinstance(data, Mapping):
        return _mapping_rows(data)
    if isinstance(data, Sequence) and not isinstance(data, str):
        keys = dict.fromkeys(key for record in data for key in record)
        return _mapping_rows({key: [record.get(key) for record in data] for key in keys})
    import narwhals as nw

    native = nw.from_native(data, eager_only=True, allow_series=True, pass_through=True)
    if isinstance(native, nw.Series):
        if names is not None and hasattr(data, "keys") and set(names) <= set(data.keys()):
            return _mapping_rows(dict(data))
        return _array_rows(as_array(data), names)
    if not isinstance(native, nw.DataFrame):
        raise InputError(
            f"X must be an array, a dict of columns, or a pandas, Polars or Arrow table, not {type(data).__name__}."
        )
    return FrameRows(native)


def is_unnamed(data: Any) -> bool:
    """Whether the columns of `data` have positions only."""
    if isinstance(data, list | tuple):
        return not (data and isinstance(data[0], Mapping))
    return isinstance(data, np.ndarray | Real)


@lru_cache(maxsize=32)
def default_names(width: int) -> tuple[str, ...]:
    return ("x",) if width == 1 else tuple(f"x{position + 1}" for position in range(width))


def as_array(values: Any) -> np.ndarray:
    """Any sequence or series as an array; numbers mixed with text keep their types."""
    if isinstance(values, np.ndarray):
        return values
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise InputError("The rows differ in length. Give every row one value per column.") from error
    return np.asarray(values, dtype=object) if array.dtype.kind == "U" else array


def categories_of(values: np.ndarray) -> Categories:
    if values.dtype.kind in "iub" and len(values) and int(values.min()) >= 0 and int(values.max()) < 2**16:
        # Labels are mostly small whole numbers, which need no sorting.
        numbers = values.astype(np.intp, copy=False)
        present = np.bincount(numbers) > 0
        codes = numbers if present.all() else (np.cumsum(present) - 1)[numbers]
        return Categories(codes, tuple(np.flatnonzero(present).astype(values.dtype).tolist()))
    if values.dtype.kind in "iubf":
        distinct, codes = np.unique(values, return_inverse=True)
        known = distinct[~np.isnan(distinct)]
        return Categories(np.where(codes < len(known), codes, -1), tuple(known.tolist()))
    seen: dict[Any, int] = {}
    codes = np.fromiter((seen.setdefault(value, len(seen)) for value in values.tolist()), np.intp, len(values))
    present = np.array([not _is_missing(value) for value in seen], dtype=bool)
    plain = [value.item() if isinstance(value, np.generic) else value for value in seen if not _is_missing(value)]
    return Categories(
        np.where(present, np.cumsum(present) - 1, -1)[codes],
        tuple(value if isinstance(value, str | int | float) else str(value) for value in plain),
    )


def _is_missing(value: Any) -> bool:
    if isinstance(value, str):
        return not value.strip()
    return value is None or type(value).__name__ == "NAType" or bool(value != value)


class _HeldRows(Rows):
    """Rows whose columns can each be had as an array. `_index` holds their positions in the caller's table."""

    _index: range | Ints

    def __len__(self) -> int:
        return len(self._index)

    def values(self, name: str) -> np.ndarray:
        raise NotImplementedError

    def is_numeric(self, name: str) -> bool:
        values = self.values(name)
        if values.dtype != object:
            return values.dtype.kind in "iuf"
        return all(_is_missing(value) or (isinstance(value, Real) and not isinstance(value, bool)) for value in values)

    def numbers(self, name: str) -> Floats:
        values = self.values(name)
        if values.dtype.kind in "iufb":
            return values.astype(np.float64, copy=False)
        numbers = np.empty(len(values))
        for row, value in enumerate(values.astype(str) if values.dtype.kind in "mM" else values.tolist()):
            try:
                numbers[row] = np.nan if _is_missing(value) else float(value)
            except (TypeError, ValueError):
                raise InputError(
                    f"In {self.place(row)}, column {name!r} holds {value!r}, which is not a number. "
                    "Correct it, or leave it empty."
                ) from None
        return numbers

    def categories(self, name: str) -> Categories:
        return categories_of(self.values(name))

    def place(self, row: int) -> str:
        return f"row {self._index[row] + 1} of {self.source} (index {self._index[row]})"


class ArrayRows(_HeldRows):
    def __init__(self, array: np.ndarray, columns: tuple[str, ...], index: range | Ints | None = None) -> None:
        self._array, self.columns = array, columns
        self._index = range(len(array)) if index is None else index

    def values(self, name: str) -> np.ndarray:
        return self._array[:, self.position(name)]

    def matrix(self, names: Sequence[str]) -> Floats:
        if self._array.dtype.kind not in "iufb":
            return super().matrix(names)
        chosen = self._array if tuple(names) == self.columns else self._array[:, [self.position(n) for n in names]]
        return chosen.astype(np.float64, copy=False)

    def block(self, start: int, stop: int) -> Rows:
        return ArrayRows(self._array[start:stop], self.columns, self._index[start:stop])

    def take(self, index: Ints) -> Rows:
        """A copy, so that `matrix` stays free of cost."""
        return ArrayRows(self._array[index], self.columns, picked(self._index, index))


class MappingRows(_HeldRows):
    def __init__(self, arrays: Mapping[str, np.ndarray], index: range | Ints) -> None:
        self._arrays, self.columns, self._index = arrays, tuple(arrays), index

    def values(self, name: str) -> np.ndarray:
        return self._arrays[self.resolve(name)]

    def block(self, start: int, stop: int) -> Rows:
        return MappingRows({name: array[start:stop] for name, array in self._arrays.items()}, self._index[start:stop])


class FrameRows(_HeldRows):
    """A narwhals data frame. Each column is converted once."""

    def __init__(self, frame: Any, index: range | Ints | None = None) -> None:
        self._frame, self.columns = frame, tuple(map(str, frame.columns))
        self._index = range(len(frame)) if index is None else index
        self._values: dict[str, np.ndarray] = {}
        self._categories: dict[str, Categories] = {}

    def is_numeric(self, name: str) -> bool:
        import narwhals as nw

        dtype = self._series(name).dtype
        return dtype.is_numeric() or (dtype in (nw.Object, nw.Unknown) and super().is_numeric(name))

    def values(self, name: str) -> np.ndarray:
        if name not in self._values:
            self._values[name] = self._series(name).to_numpy()
        return self._values[name]

    def categories(self, name: str) -> Categories:
        if name not in self._categories:
            series = self._series(name)
            # With gaps, NumPy would make floats of whole numbers and round the long ones.
            exact = series.dtype.is_integer() and series.null_count()
            self._categories[name] = categories_of(np.array(series.to_list(), object) if exact else self.values(name))
        return self._categories[name]

    def block(self, start: int, stop: int) -> Rows:
        return self if stop - start == len(self) else FrameRows(self._frame[start:stop], self._index[start:stop])

    def _series(self, name: str) -> Any:
        return self._frame.get_column(self._frame.columns[self.position(name)])


def _array_rows(array: np.ndarray, names: Sequence[str] | None) -> Rows:
    if type(array) is not np.ndarray:
        array = np.ma.filled(array.astype(float), np.nan) if np.ma.isMaskedArray(array) else np.asarray(array)
    if array.dtype.names:
        return _mapping_rows({name: array[name] for name in array.dtype.names})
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


def _mapping_rows(columns: Mapping[Any, Any]) -> Rows:
    arrays = {str(name): np.atleast_1d(as_array(values)) for name, values in columns.items()}
    shapes = {array.shape for array in arrays.values()}
    if len(shapes) > 1 or any(len(shape) > 1 for shape in shapes):
        raise InputError(f"The columns of X must be flat and of one length, but their shapes are {sorted(shapes)}.")
    return MappingRows(arrays, range(shapes.pop()[0] if shapes else 1))
