"""Watching a policy on the rows that it decides."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from minrisk.assess.evaluate import accumulate
from minrisk.assess.remembered import roles_for, roles_of
from minrisk.assess.roles import Roles
from minrisk.assess.watch import Watch
from minrisk.basics.errors import InputError
from minrisk.basics.messages import option
from minrisk.data.names import position_of
from minrisk.decision.batches import read_rows
from minrisk.monitoring.judge import judge
from minrisk.monitoring.record import Monitoring
from minrisk.policy.policy import Policy


def monitor(
    policy: Policy,
    X: Any,
    y: Any = None,
    *,
    time: Any = None,
    every: Any = None,
    groups: Any = None,
    counts: Any = None,
    unlabelled: str = "skip",
    taken: Any = None,
    propensity: Any = None,
    ignore: str | Sequence[str] = (),
    title: str | None = None,
    unit: str | None = None,
) -> Monitoring:
    """Check whether a policy is still right for the rows that it now decides. Labels are optional.

    Parameters
    ----------
    policy : Policy
        The policy in service.
    X : table, dict of columns or array
        The rows.
    y : array or str, optional
        Each row's class or number, or the name of its column. It may be missing in any of the rows.
    time : array or str, optional
        Each row's date, timestamp or period number. Each period is then judged too.
    every : str, timedelta or number, optional
        The length of a period, such as "7d" or "1mo". By default each distinct time is a period; where `time` is
        left to the policy, which remembers that column and `groups`, it chooses the length too.
    groups : array, str or False, optional
        Which rows belong together, such as those of one customer. A group then counts as one row's evidence.
    counts : array or str, optional
        How many independent cases each line stands for.
    unlabelled : "skip", "random" or "error"
        As in `evaluate`: "random" says that labels are missing by pure chance, so the labelled rows stand for all.
    taken, propensity : array or str, optional
        As in `evaluate`: the action that each row got, and its chance. The policy remembers their columns.
    ignore : str or list of str, optional
        Columns that are known to move. Neither their moves nor what those do to the actions raise an alarm.
    title, unit : str, optional
        The heading of the result's report, and what the losses are counted in, such as "€" or "minutes".

    Returns
    -------
    Monitoring
        With `ok` (the state now), `since`, `cause`, `total_cost`, `next_step`, `findings`, `periods` and `to_dict()`.

    Raises
    ------
    InputError
        If there are no rows, a column is absent, or a value cannot be read.

    Examples
    --------
    >>> import minrisk as mr
    >>> import numpy as np
    >>> random = np.random.default_rng(0)
    >>> age, debt = random.normal(size=(2, 2000))
    >>> bad = debt + random.normal(size=2000) > age
    >>> policy = mr.fit(mr.MinError(), {"age": age, "debt": debt}, bad, model="logistic")
    >>> result = mr.monitor(policy, {"age": age, "debt": debt + 1})
    >>> result.ok, result.findings[0].column
    (False, 'debt')
    """
    roles, watch = roles_and_watch(
        policy, y, every, unlabelled, time=time, groups=groups, counts=counts, taken=taken, propensity=propensity
    )
    rows, ignored = read_rows(policy.decider, X), ignored_columns(policy, ignore)
    return judge(policy, accumulate(policy, [rows], roles, watch=watch), ignored, title, unit)


def roles_and_watch(policy: Policy, y: Any, every: Any, unlabelled: str, **columns: Any) -> tuple[Roles, Watch]:
    """The arguments, checked before any row is read."""
    if y is None and unlabelled == "skip":
        unlabelled = "error"
    roles = roles_for(policy, y=y, unlabelled=unlabelled, **columns)
    if y is None:
        # They serve only to read outcomes, and rows that are still to be acted on have neither.
        roles = replace(roles, taken=None, propensity=None)
    if every is not None and roles.time is None:
        raise InputError(f"Periods need each row's time. Give {option('time', ...)}, or leave out {option('every')}.")
    fitted = roles_of(policy).times
    return roles, Watch(fitted.every if every is None and fitted and "time" in roles.remembered else every)


def ignored_columns(policy: Policy, ignore: str | Sequence[str] | None) -> tuple[str, ...]:
    names = [ignore] if isinstance(ignore, str) else ignore or ()
    columns = [*policy.columns, *(policy.decider.evidence.optional_columns(names) if policy.tests else ())]
    return tuple(columns[position_of(name, columns, "column", option("ignore"))] for name in names)
