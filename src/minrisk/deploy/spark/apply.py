"""Deciding and evaluating, where the rows are."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from minrisk.assess.accumulator import Accumulator
from minrisk.assess.evaluate import accumulate, evaluate_accumulated
from minrisk.basics.errors import InputError, held_warnings
from minrisk.data.names import Label
from minrisk.data.rows import Rows
from minrisk.deploy.output import check_free, column_values
from minrisk.deploy.spark.batches import batch_rows, header_of, merged, resolved, with_plain_names
from minrisk.policy.policy import Policy, checked_policy
from minrisk.summary.record import Summary
from minrisk.theory.prior import prior_vector

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


def decide(
    policy: Policy,
    frame: "DataFrame",
    *,
    id: str | None = None,
    seed: int = 0,
    on_missing: Label | None = None,
    output: str = "action",
) -> "DataFrame":
    """`frame` with one more column, `output`: what `policy.decide` gives each row, under any partitioning.

    A random rule needs `id`, the column that keys its draws. The result is lazy: a bad row fails the job that reads it.
    """
    policy, header = checked_policy(policy), header_of(frame)
    check_free(output, header.columns)
    if id is None and policy.decider.rule.is_random:
        raise InputError("A random rule draws by each row's key, and Spark's rows have no numbers. Give id=COLUMN.")
    names = resolved(header, [id, *policy.columns]) or [header.columns[0]]
    # Deciding no rows checks the other arguments, and issues any warning here and once.
    policy.action_index(header, seed=seed, on_missing=on_missing)
    positions, actions = list(map(frame.columns.index, names)), column_values(policy.actions)

    def with_actions(batches: Iterator[Any]) -> Iterator[Any]:
        import pyarrow as pa

        for batch in batches:
            rows = batch_rows(batch.select(positions), names)
            with held_warnings():
                chosen = policy.action_index(rows, id=id, seed=seed, on_missing=on_missing)
            yield batch.append_column("action", pa.array(actions).take(chosen))

    from pyspark.sql import types

    kinds = {str: types.StringType, int: types.LongType, float: types.DoubleType, bool: types.BooleanType}
    plain = with_plain_names(frame)
    schema = types.StructType([*plain.schema, types.StructField("action", kinds[type(actions[0])]())])
    return plain.mapInArrow(with_actions, schema).toDF(*frame.columns, output)


def evaluate(
    policy: Policy,
    frame: "DataFrame",
    y: str,
    *,
    sample_weight: str | None = None,
    by: str | None = None,
    reweight: Mapping[Any, float] | None = None,
) -> Summary:
    """`minrisk.evaluate` in one pass over `frame`. `y`, `sample_weight` and `by` name its columns."""
    policy, header = checked_policy(policy), header_of(frame)
    if y is None:
        raise InputError("Evaluating needs labels. Give the name of their column as y.")
    names = resolved(header, [*policy.columns, y, sample_weight, by])
    if reweight is not None:
        prior_vector(reweight, policy.classes, "the reweighting")

    def accumulator(batches: Iterator[Rows], partition: int) -> Accumulator:
        return accumulate(policy, batches, y, weight=sample_weight, by=by, seed=partition)

    return evaluate_accumulated(
        policy, merged(frame, names, accumulator) or Accumulator(policy.summary), reweight=reweight
    )
