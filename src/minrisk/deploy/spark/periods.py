"""Times on Spark: all partitions read them one way, and each period of a quota is brought into one partition."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from minrisk.data.other_times import OtherTimes
from minrisk.data.quota_periods import quota_periods
from minrisk.data.rows import Rows
from minrisk.decision.batches import reading_of
from minrisk.decision.decider import Decider
from minrisk.deploy.spark.batches import BatchRows, column, header_of, merged, resolved, total, with_plain_names

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

_GLANCE = 1_000


def other_times(
    frame: "DataFrame", decider: Decider, time: str | None = None, beside: Rows | None = None
) -> dict[str, list[str]]:
    """`BatchRows.other_times`. It takes a pass over the rows only where the first few leave a column in doubt."""
    names, kinds = resolved(header_of(frame), [time, *(quota.per for quota in decider.quotas)]), dict(frame.dtypes)
    if not (names := [name for name in names if not kinds[name].startswith(("date", "timestamp"))]):
        return {}
    reading = reading_of(decider)
    first = BatchRows.of(frame.select(*map(column, names)).limit(_GLANCE).toArrow(), names)
    times = OtherTimes(names).add(first.read_as(reading))
    if beside is not None:
        times.add(beside)

    def of_partition(batches: Iterator[BatchRows], partition: int) -> OtherTimes | None:
        return total(OtherTimes(names).add(rows.read_as(reading)) for rows in batches)

    if not times.are_settled and len(first) == _GLANCE:
        times.merge(merged(frame, names, of_partition) or times)
    return times.by_column


def by_whole_periods(frame: "DataFrame", decider: Decider, times: Mapping[str, Sequence[str]]) -> "DataFrame":
    """Where no quota's periods contain all the others', as months do days, all the rows go to one partition."""
    from pyspark.sql import functions, types

    if any(quota.per is None for quota in decider.quotas):
        return frame.repartition(1)
    header, reading = header_of(frame), reading_of(decider)
    periods = list(dict.fromkeys((header.resolve(str(quota.per)), quota.unit) for quota in decider.quotas))
    names = list(dict.fromkeys(name for name, _ in periods))
    positions, keys = list(map(frame.columns.index, names)), [f"key{i}" for i in range(len(periods))]

    def with_keys(batches: Iterator[Any]) -> Iterator[Any]:
        import pyarrow as pa

        for batch in batches:
            rows = BatchRows.of(batch.select(positions), names, times).read_as(reading)
            for (name, unit), key in zip(periods, keys, strict=True):
                [found] = quota_periods([rows], name, unit)
                batch = batch.append_column(key, pa.array(found.values, pa.string()).take(found.codes))
            yield batch

    plain = with_plain_names(frame)
    schema = types.StructType([*plain.schema, *(types.StructField(key, types.StringType()) for key in keys)])
    keyed = plain.mapInArrow(with_keys, schema)

    def contains(outer: str, inner: str) -> bool:
        spread = keyed.groupBy(inner).agg(functions.countDistinct(outer).alias("periods"))
        return spread.where("periods > 1").isEmpty()

    widest = next((outer for outer in keys if all(inner == outer or contains(outer, inner) for inner in keys)), None)
    return keyed.repartition(widest or 1).drop(*keys).toDF(*frame.columns)
