"""A summary's limits as masks over classes and actions, and whether some other rule would keep them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from minrisk.basics.arrays import Bools, Floats
from minrisk.data.names import Label
from minrisk.solver.goal import SLACK
from minrisk.summary.record import Summary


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


def is_allowed(summary: Summary, joint: Floats) -> bool:
    """Whether a rule with this P(class, action), c × k, keeps the limits."""
    return all(
        joint[limit.counted].sum() <= limit.bound * joint[limit.given].sum() * (1 + SLACK)
        for limit in share_limits(summary)
    )


def allowed_single_action(summary: Summary, prior: Floats, risks: Floats) -> int | None:
    """Of the actions that keep the limits when every row takes them, the one of least risk."""
    actions = np.arange(len(risks))
    ranked = np.argsort(risks, kind="stable").tolist()
    return next((action for action in ranked if is_allowed(summary, np.outer(prior, actions == action))), None)
