"""The one record of a problem and its figures, shared by `policy.summary`, `evaluate` and `--json`."""

from functools import partial
from typing import Annotated, Any, Literal, TypeAlias, TypeVar

from pydantic import AfterValidator, ValidationInfo

from minrisk.basics.names import Label
from minrisk.basics.record import Record

T = TypeVar("T")
MeasuredOn: TypeAlias = Literal["exact", "simulation", "cross-validation", "held-out", "training", "model"]


def _keyed_by(field: str, values: dict[Label, Any], info: ValidationInfo) -> dict[Label, Any]:
    """JSON keys are text; give them back the types of the classes or actions."""
    typed = {str(name).lower() if isinstance(name, bool) else str(name): name for name in info.data.get(field, ())}
    return {typed.get(key, key) if isinstance(key, str) else key: value for key, value in values.items()}


ByClass = Annotated[dict[Label, T], AfterValidator(partial(_keyed_by, "classes"))]
ByAction = Annotated[dict[Label, T], AfterValidator(partial(_keyed_by, "actions"))]


class ErrorLimit(Record):
    """At most `limit` of the rows of class `label` take one of `actions`."""

    label: Label
    actions: tuple[Label, ...]
    limit: float
    rate: float | None = None
    bound: float | None = None
    multiplier: float | None = None


class Candidate(Record):
    """One of the models that `auto` compared."""

    model: str
    log_loss: float
    chosen: bool


class Summary(Record):
    """Read a figure as `summary.risk` or `summary["risk"]`. One that does not apply is None."""

    criterion: Literal["min-error", "min-risk", "minimax", "neyman-pearson"]
    classes: tuple[Label, ...]
    actions: tuple[Label, ...]
    correct_actions: ByClass[tuple[Label, ...]]
    prior: ByClass[float] | None = None
    prior_given: bool = False
    limits: tuple[ErrorLimit, ...] = ()
    confidence: float | None = None
    capacity: ByAction[float] | None = None
    prior_range: ByClass[tuple[float, float]] | None = None

    rule: tuple[str, ...] = ()
    model: str | None = None
    calibration: str | None = None
    candidates: tuple[Candidate, ...] = ()

    measured_on: MeasuredOn | None = None
    rows: int | None = None
    risk: float | None = None
    risk_interval: tuple[float, float] | None = None
    class_risk: ByClass[float | None] | None = None
    error: float | None = None
    class_error: ByClass[float | None] | None = None
    action_share: ByAction[float] | None = None
    action_rate: ByClass[ByAction[float] | None] | None = None
    mean_loss: ByAction[ByClass[float | None]] | None = None
    baseline_risk: float | None = None
    baseline_action: Label | None = None
    most_probable_risk: float | None = None

    worst_case_risk: float | None = None
    least_favorable_prior: ByClass[float] | None = None
    gap: float | None = None
    determinism_cost: float | None = None
    multiplier: ByClass[float] | None = None
    class_error_bound: ByClass[float] | None = None
    price: ByAction[float] | None = None
    likelihood_ratio_threshold: float | None = None
    boundaries: list[float] | None = None

    warnings: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    def __getitem__(self, key: str) -> Any:
        if key not in type(self).model_fields:
            raise KeyError(key)
        return getattr(self, key)

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return self.model_dump(mode="json")

    def __str__(self) -> str:
        from minrisk.policy.text import summary_text

        return summary_text(self)
