"""A Spark DataFrame's partitions as `Rows`, and one total of what is measured on each."""

import pickle
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import reduce
from typing import TYPE_CHECKING, Any, Protocol, Self, TypeVar

from minrisk.basics.errors import InputError
from minrisk.data.frames import MappingRows, as_rows
from minrisk.data.rows import Rows

if TYPE_CHECKING:
    from pyspark.sql import Column, DataFrame
    from pyspark.sql.types import DataType

SOURCE = "the DataFrame"
_VALUES_SHOWN = 3


class Mergeable(Protocol):
    def merge(self, other: Self) -> Self: ...


M = TypeVar("M", bound=Mergeable)


class BatchRows(MappingRows):
    """A DataFrame's rows have no numbers, so a message shows a row's first values instead."""

    source = SOURCE
    numeric: frozenset[str] | None = None
    """The columns of numbers, if a sample has settled them. Each batch might judge a column of text differently."""

    @classmethod
    def of(
        cls, batch: Any, names: Sequence[str] = (), other_times: Mapping[str, Sequence[str]] | None = None
    ) -> "BatchRows":
        """`batch` is an Arrow table or record batch, and `names` replace those of its columns."""
        import pyarrow as pa

        table = pa.table(batch.columns, names=list(names or batch.column_names))
        rows = cls(table, len(table), table.column_names)
        rows.other_times = other_times or {}
        return rows

    def is_numeric(self, name: str) -> bool:
        return super().is_numeric(name) if self.numeric is None else name in self.numeric

    def place(self, row: int) -> str:
        shown = [(name, self._table[name][int(row)].as_py()) for name in self.columns[:_VALUES_SHOWN]]
        return f"the row with {', '.join(f'{name} = {value!r:.40}' for name, value in shown)}"


def header_of(frame: object) -> Rows:
    """The DataFrame's columns with no rows, for checking names before any job starts."""
    try:
        from pyspark.sql import DataFrame
    except ImportError:
        raise InputError("This needs Spark. Install it with: pip install 'pyspark[sql]'") from None
    if not isinstance(frame, DataFrame):
        raise InputError(
            f"This takes a Spark DataFrame, not {type(frame).__name__}. For a table in memory, use policy.decide, "
            "minrisk.evaluate or minrisk.fit."
        )
    header = as_rows({name: [] for name in frame.columns})
    header.source = SOURCE
    return header


def resolved(header: Rows, names: Iterable[Any]) -> list[str]:
    """The DataFrame's spellings of the names that are not None, each once."""
    given = [name for name in names if name is not None]
    if others := [name for name in given if not isinstance(name, str)]:
        raise InputError(f"On Spark, give a column by its name, not as {type(others[0]).__name__}.")
    return list(dict.fromkeys(map(header.resolve, given)))


def column(name: str) -> "Column":
    """Unquoted, a dot would mean a field of a struct."""
    from pyspark.sql.functions import col

    return col(f"`{name.replace('`', '``')}`")


def with_plain_names(frame: "DataFrame") -> "DataFrame":
    """`mapInArrow` fails on names that hold dots or repeat, and on types that Arrow lacks."""
    plain = frame.toDF(*(f"c{position}" for position in range(len(frame.columns))))
    return in_types(plain, [_arrow_can_carry(field.dataType) for field in plain.schema])


def in_types(plain: "DataFrame", kinds: Sequence["DataType"]) -> "DataFrame":
    """The first columns are cast to `kinds`, where theirs differ."""
    from pyspark.sql.types import StructField, StructType

    pairs = zip(plain.schema, kinds, strict=False)
    changed = StructType([StructField(field.name, kind) for field, kind in pairs if field.dataType != kind])
    # Spark refuses to cast text to a type that has no room for NULL.
    return plain.withColumns({field.name: column(field.name).cast(field.dataType) for field in changed.toNullable()})


def _arrow_can_carry(kind: "DataType") -> "DataType":
    """`kind`, or a type that it can be cast to and from without loss."""
    from pyspark.sql import types

    match kind:
        case types.YearMonthIntervalType() | types.CalendarIntervalType():
            return types.StringType()
        case types.ArrayType():
            return types.ArrayType(_arrow_can_carry(kind.elementType), kind.containsNull)
        case types.MapType():
            keys, values = _arrow_can_carry(kind.keyType), _arrow_can_carry(kind.valueType)
            return types.MapType(keys, values, kind.valueContainsNull)
        case types.StructType():
            inner = [_arrow_can_carry(field.dataType) for field in kind]
            if inner != [field.dataType for field in kind] or len(set(kind.names)) < len(kind):
                return types.StructType([types.StructField(f"c{i}", one) for i, one in enumerate(inner)])
    return kind


def as_one(batches: Iterator[Any]) -> Iterator[Any]:
    """A partition's Arrow batches, joined."""
    import pyarrow as pa

    if parts := [batch for batch in batches if len(batch)]:
        yield from pa.Table.from_batches(parts).combine_chunks().to_batches()


def merged(
    frame: "DataFrame",
    names: Sequence[str],
    measure: Callable[[Iterator[BatchRows], int], M | None],
    whole: bool = False,
    other_times: Mapping[str, Sequence[str]] | None = None,
) -> M | None:
    """The total of `measure(batches, partition)` over the partitions. Only that total reaches the driver.

    With `whole`, a partition comes as one batch.
    """

    def measure_partition(batches: Iterator[Any]) -> Iterator[Any]:
        from pyspark import TaskContext

        context = TaskContext.get()
        partition = context.partitionId() if context else 0
        coming = as_one(batches) if whole else batches
        rows = (BatchRows.of(batch, names, other_times) for batch in coming if len(batch))
        yield _packed(partition, lambda: measure(rows, partition))

    def merge_partitions(batches: Iterator[Any]) -> Iterator[Any]:
        parts = (_unpacked(part.as_py()) for batch in batches for part in batch["part"])
        yield _packed(0, lambda: total(parts))

    schema = "partition long, part binary"
    parts = with_plain_names(frame.select(*map(column, names))).mapInArrow(measure_partition, schema)
    # In order, so that the same DataFrame gives the same last digits.
    results = parts.repartition(1).sortWithinPartitions("partition").mapInArrow(merge_partitions, schema).collect()
    return total(_unpacked(result.part) for result in results)


def total(parts: Iterable[M | None]) -> M | None:
    """The parts that are not None, merged one at a time so that few are in memory."""
    present = (part for part in parts if part is not None)
    first = next(present, None)
    return None if first is None else reduce(lambda so_far, part: so_far.merge(part), present, first)


def _packed(partition: int, compute: Callable[[], object]) -> Any:
    """Bad input travels as a value, so that the caller gets our message and not a failed job's stack trace."""
    import pyarrow as pa

    try:
        result = compute()
    except InputError as error:
        result = error
    return pa.record_batch({"partition": [partition], "part": [pickle.dumps(result)]})


def _unpacked(part: bytes) -> Any:
    if isinstance(result := pickle.loads(part), InputError):
        raise result
    return result
