"""Deciding, evaluating and monitoring, where the rows are."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import partial
from inspect import signature
from typing import TYPE_CHECKING, Any, Literal

from minrisk.assess.accumulator import Accumulator
from minrisk.assess.evaluate import accumulate, evaluate_passes, figures_prior
from minrisk.assess.evaluate import evaluate as evaluate_in_memory
from minrisk.assess.remembered import roles_for
from minrisk.assess.roles import Roles
from minrisk.assess.watch import Watch
from minrisk.basics.errors import InputError, held_warnings
from minrisk.data.names import Label, matches
from minrisk.data.rows import Rows
from minrisk.decision.actions import propensities
from minrisk.decision.batches import read_rows
from minrisk.decision.earlier import PROPENSITY, earlier_columns, read_earlier
from minrisk.deploy.output import check_free, column_values
from minrisk.deploy.spark.batches import (
    BatchRows,
    as_one,
    column,
    header_of,
    in_types,
    merged,
    resolved,
    with_plain_names,
)
from minrisk.deploy.spark.periods import by_whole_periods, other_times
from minrisk.monitoring.judge import judge
from minrisk.monitoring.monitor import ignored_columns, roles_and_watch
from minrisk.monitoring.record import Monitoring
from minrisk.policy.policy import Policy, checked_policy
from minrisk.summary.record import Summary

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

_ROWS_TO_ESTIMATE_CHANCES = 200_000


def decide(
    policy: Policy,
    frame: "DataFrame",
    *,
    id: str | None = None,
    seed: int = 0,
    on_missing: Label | None = None,
    output: str = "action",
    limits: Iterable[str] = (),
    after: Any = None,
) -> "DataFrame":
    """Add a column to a Spark DataFrame with the action that `policy.decide` gives each row.

    Partitioning changes no action; under a quota, that needs `id` to break ties.
    The result is lazy, so a bad row fails the job that reads it.

    Parameters
    ----------
    policy : Policy
        The policy to apply. The executors need minrisk installed.
    frame : pyspark.sql.DataFrame
        The rows, with every column that the policy reads.
    id : str, optional
        A column of keys. A random rule and exploring need one, and draw by it. A bad row's message shows it first.
    seed : int, default 0
        The seed of a random rule's draws.
    on_missing : str or int, optional
        The action for a row that lacks a score or a column of the loss. By default such a row is an error.
    output : str, default "action"
        The name of the added column.
    limits : list of str, optional
        Quotas or budgets, as in `Policy.decide`. Under any quota the rows are shuffled, to keep each period together.
    after : pyspark.sql.DataFrame or table, optional
        Rows that are already decided, as in `Policy.decide`. They are sent to every executor, so give just those of
        the periods that are still open.

    Returns
    -------
    pyspark.sql.DataFrame
        `frame` with the column `output` added last; and then `propensity`, if the policy explores.

    Raises
    ------
    InputError
        If a column is absent, `output` is taken, `on_missing` is no action, or a random rule has no `id`.

    Examples
    --------
    >>> import minrisk as mr
    >>> from minrisk.deploy import spark as mrs
    >>> policy = mr.load("screening.json")  # doctest: +SKIP
    >>> mrs.decide(policy, cases).groupBy("action").count().show()  # doctest: +SKIP
    """
    # The executors get the policy as it would be saved, and add the quotas themselves.
    saved, header = checked_policy(policy), header_of(frame)
    limits = [limits] if isinstance(limits, str) else list(limits or ())
    policy = replace(saved, decider=saved.decider.with_quotas(limits))
    check_free(output, header.columns)
    explores = bool(policy.decider.explore)
    if explores and matches(PROPENSITY, [*header.columns, output]):
        raise InputError(f"A policy that explores adds the column {PROPENSITY!r}, and that name is taken. Rename it.")
    if id is None and (policy.decider.rule.is_random or explores):
        what = "Exploring" if explores else "A random rule"
        raise InputError(f"{what} draws by each row's key, and Spark's rows have no numbers. Give id=COLUMN.")
    names = resolved(header, [id, *policy.decider.columns_in(header.columns)]) or [header.columns[0]]
    # Deciding no rows checks the other arguments, and issues any warning here and once.
    policy.decide(header, seed=seed, on_missing=on_missing)
    positions, actions = list(map(frame.columns.index, names)), column_values(policy.decider.steps)
    how: dict[str, Any] = {"id": id, "seed": seed, "on_missing": on_missing}
    is_number = policy.loss.choice is not None
    given_types = [field.dataType for field in frame.schema]

    after = _collected(after, policy)
    earlier = read_earlier(policy.decider, after)
    times = other_times(frame, policy.decider, beside=None if earlier is None else earlier.rows)
    if quotas := policy.decider.quotas:
        frame = by_whole_periods(frame, policy.decider, times)

    def with_actions(batches: Iterator[Any]) -> Iterator[Any]:
        import pyarrow as pa

        for batch in as_one(batches) if quotas else batches:
            rows = BatchRows.of(batch.select(positions), names, times)
            with held_warnings():
                chosen = (saved.decide if is_number else saved.action_index)(rows, **how, limits=limits, after=after)
            decided = batch.append_column("action", pa.array(chosen) if is_number else pa.array(actions).take(chosen))
            if explores:
                chances = propensities(saved.decider, read_rows(saved.decider, rows), chosen, on_missing)
                decided = decided.append_column(PROPENSITY, pa.array(chances))
            yield decided

    from pyspark.sql import types

    kinds = {str: types.StringType, int: types.LongType, float: types.DoubleType, bool: types.BooleanType}
    plain = with_plain_names(frame)
    schema = types.StructType(
        [*plain.schema, types.StructField("action", kinds[float if is_number else type(actions[0])]())]
    )
    added = [output]
    if explores:
        schema, added = schema.add(PROPENSITY, types.DoubleType()), [output, PROPENSITY]
    return in_types(plain.mapInArrow(with_actions, schema), given_types).toDF(*frame.columns, *added)


def _collected(after: Any, policy: Policy) -> Any:
    """A DataFrame of earlier rows as an Arrow table, with its times in the session's zone as the executors see them."""
    import pyarrow as pa
    from pyspark.sql import DataFrame

    if not isinstance(after, DataFrame):
        return after
    results = policy.decider.evidence.optional_columns(after.columns)
    names = resolved(header_of(after), [*earlier_columns(policy.decider), *results])
    table = after.select(*map(column, names)).toArrow()
    local = pa.timestamp("us", after.sparkSession.conf.get("spark.sql.session.timeZone"))
    return pa.table([one.cast(local) if getattr(one.type, "tz", None) else one for one in table.columns], names)


def evaluate(
    policy: Policy, frame: "DataFrame", y: str, *, reweight: Mapping[Any, float] | None = None, **roles: Any
) -> Summary:
    """Measure a policy on a labelled Spark DataFrame, in one pass. Only a small total reaches the driver.

    Parameters
    ----------
    policy : Policy
        The policy to measure.
    frame : pyspark.sql.DataFrame
        The rows, with every column that the policy reads.
    y : str
        The column of true classes.
    reweight : dict, optional
        Class shares, as `{class: share}`, to which the figures are reweighted.
    **roles
        The other arguments of `minrisk.evaluate`, such as `sample_weight`, `by` and `groups`, with columns given by
        name. A group's rows may lie in any partitions.

    Returns
    -------
    Summary
        The figures of `minrisk.evaluate`. Their intervals vary a little with the partitioning.

    Raises
    ------
    InputError
        If a column is absent, there are no rows, or a row has a bad value or an unknown class.

    Examples
    --------
    >>> import minrisk as mr
    >>> from minrisk.deploy import spark as mrs
    >>> policy = mr.load("screening.json")  # doctest: +SKIP
    >>> print(mrs.evaluate(policy, cases, "diagnosis"))  # doctest: +SKIP
    """
    if y is None:
        raise InputError("Evaluating needs labels. Give the name of their column as y.")
    signature(evaluate_in_memory).bind(policy, frame, y, **roles)
    prior = figures_prior(checked_policy(policy), reweight)
    return evaluate_passes(policy, partial(accumulated, policy, frame), roles_for(policy, y=y, **roles), prior)


def monitor(
    policy: Policy,
    frame: "DataFrame",
    y: str | None = None,
    *,
    time: str | None = None,
    every: Any = None,
    groups: str | Literal[False] | None = None,
    counts: str | None = None,
    unlabelled: str = "skip",
    taken: str | None = None,
    propensity: str | None = None,
    ignore: str | Sequence[str] = (),
    title: str | None = None,
    unit: str | None = None,
) -> Monitoring:
    """Check a policy on a Spark DataFrame, in one pass. Only sums and a bounded sample of the rows reach the driver.

    Parameters
    ----------
    policy : Policy
        The policy in service.
    frame : pyspark.sql.DataFrame
        The rows, with every column that the policy reads.
    y : str, optional
        The column of true classes. It may be null in any of the rows.
    time, every, groups, counts, unlabelled, taken, propensity, ignore, title, unit : optional
        As in `minrisk.monitor`, with columns given by name.

    Returns
    -------
    Monitoring
        That of `minrisk.monitor`. The figures that come from the sample vary a little with the partitioning.

    Raises
    ------
    InputError
        If a column is absent, there are no rows, or a row has a bad value or an unknown class.

    Examples
    --------
    >>> import minrisk as mr
    >>> from minrisk.deploy import spark as mrs
    >>> policy = mr.load("screening.json")  # doctest: +SKIP
    >>> print(mrs.monitor(policy, cases, time="date", every="7d"))  # doctest: +SKIP
    """
    roles, watch = roles_and_watch(
        policy, y, every, unlabelled, time=time, groups=groups, counts=counts, taken=taken, propensity=propensity
    )
    ignored = ignored_columns(policy, ignore)
    return judge(policy, accumulated(policy, frame, roles, watch), ignored, title, unit)


def accumulated(policy: Policy, frame: "DataFrame", roles: Roles, watch: Watch | None = None) -> Accumulator:
    """`accumulate` on each partition, merged."""
    header = header_of(frame)
    roles = roles.present_in(header.columns)
    for_roles = [*roles.columns, *roles.optional_in(header.columns), *roles.unnamed]
    names = resolved(header, [*policy.decider.columns_in(header.columns), *for_roles])
    roles.realised_for(policy.loss)

    def accumulator(batches: Iterator[Rows], partition: int) -> Accumulator:
        return accumulate(policy, batches, roles, partition, deepcopy(watch))

    times = other_times(frame, policy.decider, roles.time)
    if quotas := policy.decider.quotas:
        frame = by_whole_periods(frame.select(*map(column, names)), policy.decider, times)
    elif estimates := roles.taken is not None:
        # Each partition judges the log's chances by its own rows, so it must be a large and fair sample.
        frame = frame.repartition(1 + frame.count() // _ROWS_TO_ESTIMATE_CHANCES)
    return merged(frame, names, accumulator, whole=bool(quotas or estimates), other_times=times) or Accumulator(
        policy.summary
    )
