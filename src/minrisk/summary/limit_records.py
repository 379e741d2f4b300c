"""How a limit fared. `LimitCheck` is the record; the others are views of it, for the textbook's kinds of limit."""

from collections.abc import Iterable
from typing import Any, TypeVar

from minrisk.basics.record import Figures
from minrisk.data.names import Label
from minrisk.limits.limit import Promise
from minrisk.limits.text import QUOTAS, LimitKind
from minrisk.limits.verdict import Verdict

LOOSER = 1.1
_View = TypeVar("_View", bound=Figures)


class LimitCheck(Figures):
    """A limit, and how it fared. Before anything is measured, only its terms are filled in.

    `rate` is in the limit's own terms: of the worst group, if it holds in each; the ratio or the difference between the
    groups; or the largest count or sum of any period. It is None, and the limit held, if no row met its condition.
    """

    text: str
    kind: LimitKind
    limit: float
    promise: Promise
    per: str | None = None
    actions: tuple[Label, ...] = ()
    """If it only caps how often these actions, or this test, are taken on the `classes`."""
    classes: tuple[Label, ...] = ()
    """Empty for all the rows."""
    multiplier: float | None = None
    upper_bound: float | None = None
    cost: float | None = None
    """By how much the loss per row would fall without it, the others being kept. It is 0 if it does not bind."""
    looser_gain: float | None = None
    """By how much what the criterion minimises would fall, were the bound `LOOSER` times as large."""
    rate: float | None = None
    verdict: Verdict | None = None
    rates: dict[str, float | None] | None = None
    """Each group's own."""

    @property
    def is_quota(self) -> bool:
        return self.kind in QUOTAS

    @property
    def label(self) -> Label | None:
        return self.classes[0] if len(self.classes) == 1 else None

    def viewed_as(self, view: type[_View], **own: Any) -> _View:
        """The view's fields are this record's of the same name, but for its `own`."""
        return view(**{name: getattr(self, name) for name in view.model_fields if name not in own}, **own)


class ErrorLimit(Figures):
    """At most `limit` of the rows of class `label` take one of `actions`."""

    label: Label
    actions: tuple[Label, ...]
    limit: float
    rate: float | None
    bound: float | None
    multiplier: float | None


class LimitOnTest(Figures):
    """At most `limit` of the rows of these `classes` get the `test`."""

    test: str
    classes: tuple[Label, ...]
    limit: float
    multiplier: float | None
    rate: float | None
    verdict: Verdict | None


class Check(Figures):
    """Whether an error limit, or a capacity, which has no `label`, held on the measured rows."""

    label: Label | None
    actions: tuple[Label, ...]
    limit: float
    promise: Promise
    rate: float
    verdict: Verdict


class LimitCost(Figures):
    text: str
    cost: float


def checks_of(limits: Iterable[LimitCheck], actions: tuple[Label, ...]) -> tuple[Check, ...]:
    on_actions = (one for one in limits if one.actions and one.actions[0] in actions and len(one.classes) < 2)
    return tuple(one.viewed_as(Check) for one in on_actions if one.rate is not None and one.verdict is not None)
