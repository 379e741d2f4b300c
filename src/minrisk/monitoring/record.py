"""What `monitor` returns."""

from typing import Any, Literal, TypeAlias

from pydantic import Field

from minrisk.basics.record import Figures
from minrisk.basics.stored_message import StoredMessage
from minrisk.data.names import Label
from minrisk.limits.verdict import Verdict
from minrisk.summary.record import ByAction, ByClass, Interval, Summary, Time

FindingKind: TypeAlias = Literal[
    "column",
    "prior",
    "volume",
    "limit",
    "actions",
    "expected_loss",
    "loss",
    "calibration",
    "bias",
    "gain",
    "results",
    "uses",
    "spending",
]


class Finding(Figures):
    """Something that changed by more than chance. One that does not `matter` is a note."""

    kind: FindingKind
    message: StoredMessage
    matters: bool
    advice: StoredMessage | None = None
    helps: bool = False
    """Whether it is a note because it lowers the loss."""
    unsettled: bool = False
    """Whether it is a note only because the missing labels could clear it."""
    current: bool = True
    """False if the latest rows show that it has ended."""
    column: str | None = None
    limit: str | None = None
    test: str | None = None
    decisions: float = 0.0
    """The share of the decisions that it changes."""
    cost: float | None = None
    """What it adds to the loss per row."""
    effect: float = 0.0
    """What findings are ranked by: `decisions`, plus `cost` as a share of the loss that a perfect rule would avoid."""
    periods: tuple[Time, ...] = ()
    """The starts of the periods that show it. The figures are the latest rows', or, once it has ended, the worst's."""


class LimitState(Figures):
    """A limit on these rows. The verdict is None where it needs labels that they lack."""

    text: str
    rate: float | None = None
    verdict: Verdict | None = None
    is_quota: bool = Field(default=False, exclude=True)


class Span(Figures):
    """The figures of one period, or of the whole input. `start` and `end` are its first and last times."""

    classes: tuple[Label, ...]
    actions: tuple[Label, ...]
    start: Time | None
    end: Time | None
    rows: int
    labelled_rows: int
    ok: bool
    verdict: Literal["ok", "not ok", "unknown"] = "ok"
    """Unknown where nothing was found, but the rows are too few to tell."""
    cost: float = 0.0
    """What the findings that matter cost over all these rows."""
    action_share: ByAction[float]
    action_mean: float | None = None
    """Where the action is a number."""
    gain: float | None = None
    """Over always taking `Monitoring.untreated`; None unless the log explores."""
    tests_used: dict[str, float] | None = None
    test_cost: float | None = None
    expected_loss: float
    estimated_prior: ByClass[float] | None
    risk: float | None
    limits: tuple[LimitState, ...]
    moved_columns: dict[str, float | None]
    """The share of the decisions that each one's move changes; None if that could not be found."""


class Monitoring(Figures):
    """Whether a policy is still right for some rows. Printing it gives that in words."""

    classes: tuple[Label, ...]
    actions: tuple[Label, ...]
    untreated: Label | None = None
    """Where the action changes the outcome: the one that stands for doing nothing."""
    ok: bool
    """The state now. Trouble that has ended stays among the `findings`."""
    since: Time | None = None
    """The start of the periods that have been in this state."""
    cause: StoredMessage | None = None
    total_cost: float | None = None
    """What the trouble has cost over all the rows, that which has ended included. None where it has no price."""
    next_step: StoredMessage | None = None
    title: str | None = None
    unit: str | None = None
    findings: tuple[Finding, ...]
    overall: Span
    periods: tuple[Span, ...]
    fitted_action_share: ByAction[Interval] | None
    fitted_expected_loss: Interval | None
    """Both run between the cross-validated figure and that of the final rule on the rows that it was fitted on."""
    fitted_action_mean: Interval | None = None
    fitted_risk: float | None
    fitted_gain: float | None = None
    fitted_tests_used: dict[str, float] | None = None
    fitted_test_cost: float | None = None
    fitted_prior: ByClass[float] | None
    notes: tuple[StoredMessage, ...]
    evaluation: Summary | None = Field(repr=False)
    """What `evaluate` gives for the labelled rows, at their own class shares."""

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return self.model_dump(mode="json", exclude={"evaluation": {"profile"}})

    def __str__(self) -> str:
        from minrisk.monitoring.text import monitoring_text

        return monitoring_text(self)

    def __repr__(self) -> str:
        return str(self)
