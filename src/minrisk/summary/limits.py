"""A summary's limits as masks over classes and actions, and whether some other rule would keep them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from minrisk.basics.arrays import Bools, Floats
from minrisk.criteria.limit_text import parse_limit
from minrisk.criteria.stated import Stated, stated
from minrisk.data.names import Label
from minrisk.solver.goal import SLACK
from minrisk.summary.record import Summary

Joints: TypeAlias = dict[str | None, list[Floats]]
"""P(class, action), c × k: over all the rows under the key None, and in each group under its column's name."""


@dataclass(frozen=True, eq=False)
class ShareLimit:
    """An error limit or, with no `label`, a capacity: P(counted | given) ≤ bound. The masks are c × k."""

    label: Label | None
    actions: tuple[Label, ...]
    bound: float
    counted: Bools
    given: Bools


def share_limits(summary: Summary) -> Iterator[ShareLimit]:
    limits = [(limit.label, limit.actions, limit.limit) for limit in summary.limits]
    for label, actions, bound in [*limits, *((None, (one,), share) for one, share in (summary.capacity or {}).items())]:
        within = np.array([label is None or label == other for other in summary.classes])
        given = np.outer(within, np.ones(len(summary.actions), dtype=bool))
        yield ShareLimit(label, actions, bound, given & [action in actions for action in summary.actions], given)


def correct_mask(summary: Summary) -> Bools:
    """c × k: which actions are correct for each class."""
    return np.array(
        [[action in summary.correct_actions[label] for action in summary.actions] for label in summary.classes]
    )


def stated_limits(summary: Summary) -> list[Stated]:
    """The limits of `limit_checks`, in their order."""
    if not summary.limit_checks:
        return []
    # A quota may count a test, and so none of the actions.
    steps, actions = (*summary.actions, *summary.tests), len(summary.actions)
    correct = np.pad(correct_mask(summary), ((0, 0), (0, len(summary.tests))))
    found = (stated(parse_limit(check.text), summary.classes, steps, correct) for check in summary.limit_checks)
    return [replace(one, counted=one.counted[:, :actions], given=one.given[:, :actions]) for one in found]


def overall(limit: Stated, rates: Sequence[float]) -> float | None:
    """A limit's value, from the rates of the groups in which some row meets its condition."""
    if not rates:
        return None
    if limit.kind == "difference":
        return max(rates) - min(rates)
    if limit.kind == "ratio":
        return min(rates) / max(rates) if max(rates) else 1.0
    return max(rates) if limit.at_most else min(rates)


def is_kept(limit: Stated, value: float | None) -> bool:
    return value is None or (value - limit.bound if limit.at_most else limit.bound - value) <= 10 * SLACK


def value_under(limit: Stated, joints: Joints) -> float | None:
    parts = joints.get(limit.per, joints[None])
    return overall(
        limit, [float(one[limit.counted].sum() / one[limit.given].sum()) for one in parts if one[limit.given].any()]
    )


class Allowance:
    """Tells whether some other rule would keep a summary's limits."""

    def __init__(self, summary: Summary) -> None:
        self._shares, self._stated = list(share_limits(summary)), stated_limits(summary)

    def allows(self, joints: Joints) -> bool:
        """A rule that knows nothing of a quota keeps it only by never using it."""
        [joint] = joints[None]
        return all(
            joint[limit.counted].sum() <= limit.bound * joint[limit.given].sum() * (1 + SLACK) for limit in self._shares
        ) and all(
            not joint[limit.counted].any() if limit.is_quota else is_kept(limit, value_under(limit, joints))
            for limit in self._stated
        )

    def best_single_action(self, joints: Joints, risks: Floats) -> int | None:
        """The action of least risk that keeps the limits when every row takes it. `joints` are those of any rule."""
        for action in np.argsort(risks, kind="stable").tolist():
            alone = np.arange(len(risks)) == action
            if self.allows({key: [np.outer(one.sum(axis=1), alone) for one in parts] for key, parts in joints.items()}):
                return action
        return None
