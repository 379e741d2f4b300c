"""Monitoring, where the rows are."""

from typing import TYPE_CHECKING, Any

from minrisk.assess.watch import Watch
from minrisk.deploy.spark.apply import accumulated
from minrisk.monitoring.judge import judge
from minrisk.monitoring.monitor import monitoring_roles
from minrisk.monitoring.record import Monitoring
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
    return judge(policy, accumulated(policy, frame, roles, Watch(every)))
