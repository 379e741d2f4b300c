"""A column of NumPy, pandas, Polars or Arrow: as an array if its type is a number's, else as distinct values.

Nothing here says what a value means; `values.py` does.
"""

from typing import Any

import numpy as np

from minrisk.basics.errors import InputError
from minrisk.data.rows import Categories


def library_of(column: Any) -> str:
    """`numpy`, `pandas`, `polars` or `pyarrow`; for anything else, its own package."""
    return "pandas" if hasattr(column, "factorize") else type(column).__module__.partition(".")[0]


def is_series(column: Any) -> bool:
    return library_of(column) in ("pandas", "polars", "pyarrow") and not hasattr(column, "columns")


def as_array(values: Any) -> np.ndarray:
    """Any sequence or series as an array; numbers mixed with text keep their types, and gaps stay gaps."""
    if isinstance(values, np.ma.MaskedArray):
        kind = float if values.dtype.kind in "iuf" else object
        return np.where(np.ma.getmaskarray(values), np.nan, values.data.astype(kind))
    if isinstance(values, np.ndarray):
        return values
    if is_series(values) and library_of(values) == "pyarrow" and hasattr(values, "null_count"):
        values = _decoded(values)
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise InputError("The rows differ in length. Give every row one value per column.") from error
    return np.asarray(values, dtype=object) if array.dtype.kind in "US" else array


def is_categorical(column: Any) -> bool:
    """Whether the column's type says that it holds categories."""
    kind = str(column.type if library_of(column) == "pyarrow" else column.dtype)
    return kind.lower().startswith(("categor", "enum", "dictionary"))


def typed_numbers(column: Any) -> np.ndarray | None:
    """The column as numbers or truth values, with NaN at gaps. None if its type is another, such as text."""
    library = library_of(column)
    if library == "polars":
        if column.dtype.is_decimal() or str(column.dtype).endswith("Int128"):
            # Through text, 0.1 is the same float as in a CSV file.
            column = column.cast(str).cast(float)
        return column.to_numpy() if column.dtype.is_numeric() else None
    if library == "pyarrow":
        import pyarrow as pa

        if pa.types.is_decimal(column.type):
            column = column.cast(pa.string()).cast(pa.float64())
        return np.asarray(column) if pa.types.is_integer(column.type) or pa.types.is_floating(column.type) else None
    if column.dtype.kind not in "iufb":
        return None
    if isinstance(column.dtype, np.dtype):
        return column if library == "numpy" else column.to_numpy()
    return None if column.dtype.kind == "b" else column.to_numpy(np.float64, na_value=np.nan)


def with_zones_as_text(column: Any) -> Any:
    """Polars and Arrow would hand out a time with a zone in UTC. As text it keeps its own clock."""
    library = library_of(column)
    if library == "polars" and getattr(column.dtype, "time_zone", None):
        return column.cast(str)
    if library == "pyarrow" and getattr(column.type, "tz", None):
        return column.cast("string")
    return column


def distinct_values(column: Any) -> Categories:
    """The column's values as they are held. A TypeError means that they are lists or the like."""
    library = library_of(column)
    if library == "polars":
        return _polars_distinct(column)
    if library == "pyarrow":
        return _arrow_distinct(_decoded(column))
    if library == "pandas" and not isinstance(column.dtype, np.dtype):
        try:
            codes, values = column.factorize()
        except NotImplementedError:
            return _array_distinct(np.asarray(column, dtype=object))
        return Categories(codes.astype(np.intp, copy=False), tuple(values.tolist()))
    return _array_distinct(np.asarray(column))


def _array_distinct(values: np.ndarray) -> Categories:
    if values.dtype.kind in "iub" and len(values) and int(values.min()) >= 0 and int(values.max()) < 2**16:
        # Labels are mostly small whole numbers, which need no sorting.
        numbers = values.astype(np.intp, copy=False)
        present = np.bincount(numbers) > 0
        codes = numbers if present.all() else (np.cumsum(present) - 1)[numbers]
        return Categories(codes, tuple(np.flatnonzero(present).astype(values.dtype).tolist()))
    if values.dtype.kind in "iubfmM":
        distinct, codes = np.unique(values, return_inverse=True)
        known = distinct[~np.isnan(distinct)]
        # `tolist` would make plain integers of nanoseconds.
        listed = list(known) if values.dtype.kind in "mM" else known.tolist()
        return Categories(np.where(codes < len(known), codes, -1), tuple(listed))
    seen: dict[Any, int] = {}
    codes = np.fromiter((seen.setdefault(value, len(seen)) for value in values.tolist()), np.intp, len(values))
    return Categories(codes, tuple(seen))


def _polars_distinct(column: Any) -> Categories:
    if column.dtype.is_nested():
        raise TypeError(column.dtype)
    if column.dtype.is_temporal() or column.dtype.is_float() or str(column.dtype) in ("Object", "Null"):
        return _array_distinct(column.to_numpy())
    if is_categorical(column):
        column = column.cast(str)
    values = column.drop_nulls().unique(maintain_order=True)
    if not len(values):
        return Categories(np.full(len(column), -1, np.intp), ())
    codes = column.replace_strict(values, type(column)(np.arange(len(values))), default=-1, return_dtype=int)
    return Categories(codes.fill_null(-1).to_numpy().astype(np.intp, copy=False), tuple(values.to_list()))


def _arrow_distinct(column: Any) -> Categories:
    import pyarrow as pa

    if pa.types.is_timestamp(column.type) or pa.types.is_duration(column.type) or pa.types.is_floating(column.type):
        return _array_distinct(np.asarray(column))
    try:
        coded = (column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column).dictionary_encode()
    except pa.ArrowNotImplementedError:
        return _array_distinct(np.fromiter(column.to_pylist(), object, len(column)))
    return Categories(np.asarray(coded.indices.fill_null(-1)).astype(np.intp), tuple(coded.dictionary.to_pylist()))


def _decoded(column: Any) -> Any:
    """Arrow would hand NumPy the gaps of a dictionary column as its last category."""
    import pyarrow as pa

    if not pa.types.is_dictionary(column.type):
        return column
    kind = column.type.value_type
    if pa.types.is_string_view(kind):
        kind = pa.large_string()
        column = column.cast(pa.dictionary(column.type.index_type, kind))
    return column.cast(kind)
