"""Monitoring, where the rows are."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from minrisk.data.rows import Rows
from minrisk.deploy.spark.batches import column, header_of, merged, resolved
from minrisk.deploy.spark.periods import by_whole_periods, other_times
from minrisk.monitoring.judge import judge
from minrisk.monitoring.monitor import monitoring_roles
from minrisk.monitoring.record import Monitoring
from minrisk.monitoring.tally import Tally, tally_of
from minrisk.policy.policy import Policy

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


def monitor(
    policy: Policy,
    frame: "DataFrame",
    y: str | None = None,
    *,
    time: str | None = None,
    every: Any = None,
    groups: str | None = None,
    counts: str | None = None,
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
    time, every, groups, counts : optional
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
    roles = monitoring_roles(policy, y, time, every, groups, counts)
    names = resolved(header_of(frame), [*policy.columns, *roles.columns, *roles.unnamed])

    def tally(batches: Iterator[Rows], partition: int) -> Tally:
        return tally_of(policy, batches, roles, every, seed=partition)

    times = other_times(frame, policy.decider, time)
    if quotas := policy.decider.quotas:
        frame = by_whole_periods(frame.select(*map(column, names)), policy.decider, times)
    return judge(policy, merged(frame, names, tally, whole=bool(quotas), other_times=times) or Tally(policy))
