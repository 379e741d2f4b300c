"""The roles that a policy was fitted with. They apply wherever their columns are present and leave no doubt."""

from dataclasses import replace
from typing import Any

import numpy as np

from minrisk.assess.roles import Roles, measuring_price
from minrisk.assess.timeline import MOST_PERIODS, Timeline
from minrisk.basics.errors import InputError
from minrisk.basics.messages import option
from minrisk.data.cases import Cases
from minrisk.data.dates import DAY, MONTH
from minrisk.data.names import matches
from minrisk.data.rows import Rows
from minrisk.data.times import Times, read_times
from minrisk.decision.earlier import ACTION, PROPENSITY, SECOND_ACTION
from minrisk.policy.policy import Policy, checked_policy
from minrisk.summary.profile import FittedRoles, FittedTimes

_SPANS = {"1min": 60, "1h": 3_600, "1d": DAY, "7d": 7 * DAY, "1mo": MONTH, "3mo": 3 * MONTH, "1y": 12 * MONTH}
_MOST_FITTED_PERIODS = 40


def fitted_roles(roles: Roles, cases: Cases, delay: float, features: tuple[str, ...]) -> FittedRoles:
    times = None
    if isinstance(roles.time, str) and cases.times is not None:
        are_dates, last = cases.times.are_dates, float(cases.times.values.max())
        times = FittedTimes(column=roles.time, are_dates=are_dates, last=last, delay=delay, every=_every(cases.times))
    groups: Any = roles.groups if isinstance(roles.groups, str) or roles.groups is False else None
    return FittedRoles(
        groups=groups,
        times=times,
        unlabelled_at_random=roles.unlabelled == "random",
        taken=roles.taken if isinstance(roles.taken, str) else None,
        propensity=roles.propensity if isinstance(roles.propensity, str) else None,
        drivers=() if roles.taken is None else features,
    )


def _every(times: Times) -> str | float:
    """The shortest round period that cuts these times into few, and is no finer than they are."""
    distinct = np.unique(times.values)
    least = max(np.ptp(distinct) / _MOST_FITTED_PERIODS, 0.9 * np.diff(distinct).min() if len(distinct) > 1 else 1)
    if times.are_dates:
        return next((name for name, span in _SPANS.items() if span >= least), "1y")
    return next(span for step in (1, 2, 5, 10) if (span := step * 10.0 ** np.floor(np.log10(least))) >= least)


def roles_of(policy: Policy) -> FittedRoles:
    return policy.summary.aggregates.roles


def roles_for(policy: Policy, **given: Any) -> Roles:
    """The caller's roles, and the policy's where the caller gave none. They are checked before any row is read."""
    fitted = roles_of(checked_policy(policy))
    own: dict[str, Any] = {"groups": fitted.groups, "time": fitted.times and fitted.times.column, "taken": fitted.taken}
    added = {role: name for role, name in own.items() if given.get(role) is None and name is not None}
    if given.get("unlabelled") == "skip" and fitted.unlabelled_at_random:
        added["unlabelled"] = "random"
    if given.get("propensity") is None and isinstance(taken := added.get("taken", given.get("taken")), str):
        # A column of chances belongs to one column of actions.
        pairs = {ACTION: PROPENSITY} | ({fitted.taken: fitted.propensity} if fitted.taken and fitted.propensity else {})
        if found := matches(taken, list(pairs)):
            added["propensity"] = list(pairs.values())[found[0]]
    roles = Roles(**given | added, drivers=fitted.drivers, price=measuring_price(policy), remembered=tuple(added))
    roles.refuse_counts_under(bool(policy.decider.quotas))
    return roles


def usable_in(policy: Policy, roles: Roles, rows: Rows, timeline: Timeline) -> Roles:
    """Less the remembered roles whose columns are absent. A remembered time that cannot be used is passed over."""
    roles = roles.present_in(rows.columns)
    if "taken" in roles.remembered and roles.taken is not None:
        _refuse_two_logs(roles.taken, rows)
    if "time" not in roles.remembered or roles.time is None or (fitted := roles_of(policy).times) is None:
        return roles
    try:
        times = read_times(rows, roles.time)
        if times.are_dates != fitted.are_dates or not timeline.has_room_for(times):
            raise InputError(f"Its times are unlike the fitted ones, or fill over {MOST_PERIODS:,} periods.")
    except InputError as error:
        timeline.passed_over = (
            f"The column {roles.time!r} was passed over, so there are no periods. {error.message.marked}"
        )
        return replace(roles, time=None)
    return roles


def _refuse_two_logs(remembered: str, rows: Rows) -> None:
    """A table that `decide` has added to may still hold the actions of an earlier campaign."""
    for name in (ACTION, SECOND_ACTION):
        if matches(name, rows.columns):
            new, old = (rows.categories(column).per_row() for column in (name, remembered))
            if list(map(str, new)) != list(map(str, old)):
                raise InputError(
                    f"The columns {remembered!r} and {name!r} differ, and either could hold the actions that these "
                    f"outcomes followed. Name it with {option('taken', ...)}."
                )
