"""Quotas on Spark: each period's rows are brought into one partition, which is then decided as a whole."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from minrisk.data.times import period_keys
from minrisk.decision.quota import Quota
from minrisk.deploy.spark.batches import BatchRows, header_of, with_plain_names

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


def by_whole_periods(frame: "DataFrame", quotas: Sequence[Quota]) -> "DataFrame":
    """Where no quota's periods contain all the others', as months do days, all the rows go to one partition."""
    from pyspark.sql import functions, types

    if any(quota.per is None for quota in quotas):
        return frame.repartition(1)
    header = header_of(frame)
    names = list(dict.fromkeys(header.resolve(str(quota.per)) for quota in quotas))
    positions, keys = list(map(frame.columns.index, names)), [f"key{i}" for i in range(len(names))]

    def with_keys(batches: Iterator[Any]) -> Iterator[Any]:
        import pyarrow as pa

        for batch in batches:
            rows = BatchRows.of(batch.select(positions), names)
            for name, key in zip(names, keys, strict=True):
                # Spark would part two spellings of one period.
                column = rows.categories(name)
                texts = pa.array([*period_keys(name, column.values), ""], pa.string())
                batch = batch.append_column(key, texts.take(column.codes % len(texts)))
            yield batch

    plain = with_plain_names(frame)
    schema = types.StructType([*plain.schema, *(types.StructField(key, types.StringType()) for key in keys)])
    keyed = plain.mapInArrow(with_keys, schema)

    def contains(outer: str, inner: str) -> bool:
        spread = keyed.groupBy(inner).agg(functions.countDistinct(outer).alias("periods"))
        return spread.where("periods > 1").isEmpty()

    widest = next((outer for outer in keys if all(inner == outer or contains(outer, inner) for inner in keys)), None)
    return keyed.repartition(widest or 1).drop(*keys).toDF(*frame.columns)
