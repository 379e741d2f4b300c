"""A summary's limits: their records, their verdicts, and whether some other rule would keep them."""

from collections.abc import Callable, Mapping, Sequence
from itertools import compress
from typing import Any, TypeAlias

import numpy as np

from minrisk.basics.arrays import Bools, Floats, Ints
from minrisk.data.names import Label
from minrisk.limits.limit import Limit, rate_among
from minrisk.limits.read import read_limit
from minrisk.limits.states import States
from minrisk.limits.text import parse_limit
from minrisk.limits.verdict import FALSE_ALARM, Rate, judged
from minrisk.summary.limit_records import LimitCheck
from minrisk.summary.record import Summary

Joints: TypeAlias = dict[str | None, list[Floats]]
"""P(class, action), c × k: over all the rows under the key None, and in each group under its column's name."""
Rates: TypeAlias = Mapping[str | None, Rate | None]
"""A limit's rate in each group, or in all the rows under the key None. It is None where no row meets its condition."""


def correct_mask(summary: Summary) -> Bools:
    """c × k: which actions are correct for each class."""
    return np.array(
        [[action in summary.correct_actions[label] for action in summary.actions] for label in summary.classes]
    )


def class_actions(summary: Summary) -> Ints:
    """The action that goes with each class: of its correct ones, the first that is correct for the fewest others."""
    correct = correct_mask(summary)
    return np.where(correct, correct.sum(axis=0), np.inf).argmin(axis=1)


def record_of(limit: Limit, classes: Sequence[Label], actions: Sequence[Label], tests: Sequence[str]) -> LimitCheck:
    record = LimitCheck(text=limit.text, kind=limit.kind, limit=limit.bound, promise=limit.promise, per=limit.per)
    if not (limit.is_simple and limit.at_most):
        return record
    steps = list(compress((*actions, *tests), limit.steps))
    labels = [] if limit.classes.all() else list(compress(classes, limit.classes))
    return record.replace(actions=steps, classes=labels, multiplier=limit.price)


def limits_of(summary: Summary) -> list[Limit]:
    """The limits of `limit_checks`, in their order."""
    if not summary.limit_checks:
        return []
    states = states_of(summary) if summary.is_forecast else None
    correct = correct_mask(summary) if states is None else np.zeros((len(states), len(summary.actions)), dtype=bool)
    names = summary.classes, summary.actions, correct, summary.tests
    return [read_limit(parse_limit(check.text), *names, check.promise, states) for check in summary.limit_checks]


def states_of(summary: Summary) -> States:
    return States.of((parse_limit(check.text) for check in summary.limit_checks), len(summary.classes), summary.choice)


def checked(
    summary: Summary,
    measure: Callable[[Limit], Rates | None],
    fitted_rows: float | None = None,
    alpha: float = FALSE_ALARM,
) -> tuple[LimitCheck, ...]:
    """`limit_checks`, with the verdict on each rate that `measure` can give."""
    checks, rate_count = [], sum(not check.is_quota for check in summary.limit_checks)
    for check, limit in zip(summary.limit_checks, limits_of(summary), strict=True):
        if not limit.is_quota and (rates := measure(limit)) is not None:
            value, verdict = judged(limit, list(filter(None, rates.values())), alpha / rate_count, fitted_rows)
            by_group = {name: None if rate is None or rate.unsure else rate.value for name, rate in rates.items()}
            check = check.replace(rate=value, verdict=verdict, rates=None if None in rates else by_group)
        checks.append(check)
    return tuple(checks)


def with_limit_figures(summary: Summary, **figures: Mapping[str, Any]) -> Summary:
    """Each of the `figures` is a field of `LimitCheck`, by the limit's text. A limit that it omits keeps its own."""
    checks = []
    for check in summary.limit_checks:
        checks.append(check.replace(**{key: own[check.text] for key, own in figures.items() if check.text in own}))
    return summary.replace(limit_checks=tuple(checks))


def exact_rate(limit: Limit, joint: Floats) -> Rate | None:
    rate = float(rate_among(joint, limit.counted, limit.given))
    return None if np.isnan(rate) else Rate(rate)


def would_keep(limits: Sequence[Limit], joints: Joints) -> bool:
    """Whether some other rule, which orders no test and has these `joints`, would keep the limits."""
    return all(_keeps(limit, joints) for limit in limits)


def best_single_action(limits: Sequence[Limit], joints: Joints, risks: Floats) -> int | None:
    """The action of least risk that keeps the limits when every row takes it.

    Each column of the `joints` is P(class) under that action, or there is one column for all.
    """
    for action in np.argsort(risks, kind="stable").tolist():
        alone = np.arange(len(risks)) == action
        if would_keep(limits, {key: [one * alone for one in parts] for key, parts in joints.items()}):
            return action
    return None


def _keeps(limit: Limit, joints: Joints) -> bool:
    """A rule that knows nothing of a quota keeps it only by never using it."""
    if limit.is_quota:
        return not joints[None][0][limit.counted].any()
    rates = (exact_rate(limit, joint) for joint in joints.get(limit.per, joints[None]))
    return judged(limit, list(filter(None, rates)))[1] != "broken"
