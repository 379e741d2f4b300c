"""The one record of a problem and its figures, shared by `policy.summary`, `evaluate` and `--json`."""

from collections import Counter
from functools import partial
from typing import Annotated, Any, Literal, Self, TypeAlias, TypeVar

from pydantic import AfterValidator, Field, ValidationInfo, computed_field, model_validator

from minrisk.basics.record import Figures, Record, require
from minrisk.basics.stored_message import StoredMessage
from minrisk.criteria.base import Criterion
from minrisk.criteria.registry import CRITERIA
from minrisk.data.names import Label, listed
from minrisk.summary.limit_records import Check, ErrorLimit, LimitCheck, LimitCost, LimitOnTest, checks_of
from minrisk.summary.profile import Profile

T = TypeVar("T")
MeasuredOn: TypeAlias = Literal["exact", "simulation", "cross-validation", "backtest", "held-out", "training", "model"]
Interval: TypeAlias = tuple[float, float]
Time: TypeAlias = str | int | float
"""An ISO date or a plain number."""


def _keyed_by(field: str, values: dict[Label, Any], info: ValidationInfo) -> dict[Label, Any]:
    """JSON keys are text; give them back the types of the classes or actions."""
    if str not in set(map(type, values)):
        return values
    typed = {str(name): name for name in info.data.get(field, ())}
    # pydantic's versions differ in how they spell a truth value as a key.
    typed |= {text.lower(): name for text, name in typed.items() if isinstance(name, bool)}
    return {typed.get(key, key) if isinstance(key, str) else key: value for key, value in values.items()}


ByClass = Annotated[dict[Label, T], AfterValidator(partial(_keyed_by, "classes"))]
ByAction = Annotated[dict[Label, T], AfterValidator(partial(_keyed_by, "actions"))]
STATED = "stated"
Stated = Annotated[T, STATED]
"""A field of the problem or its rule. It stays when the policy is measured again."""


class Candidate(Record):
    """One of the models that `auto` compared."""

    model: str
    log_loss: float
    chosen: bool
    dropped: bool = False
    """It was far behind after one fold, and its log loss is on that fold alone."""


class SafeRange(Record):
    """Where one loss (or, with no `action`, one prior) may lie with the policy within 5% of the least risk.

    An end is None if there is none. A loss that depends on the row is scaled as a whole, and given by its mean.
    """

    action: Label | None = None
    label: Label
    value: float
    low: float | None
    high: float | None


class Group(Figures):
    """The figures of the rows that share one value of the `by` column. `name` is None where it is missing."""

    name: str | None
    classes: tuple[Label, ...]
    actions: tuple[Label, ...]
    rows: int
    risk: float
    risk_interval: Interval | None
    baseline_risk: float
    error: float | None
    class_error: ByClass[float | None] | None
    action_share: ByAction[float]
    limit_checks: tuple[LimitCheck, ...] = ()

    @computed_field
    @property
    def checks(self) -> tuple[Check, ...]:
        return checks_of(self.limit_checks, self.actions)


class Period(Figures):
    """The figures of the rows from `start` to `end`, both included."""

    classes: tuple[Label, ...]
    actions: tuple[Label, ...]
    start: Time
    end: Time
    rows: int
    risk: float
    risk_interval: Interval | None
    prior: ByClass[float]
    action_share: ByAction[float]
    against_risk: float | None = None
    labelled_share: float = 1.0


class ImmaturePeriod(Figures):
    """Too few of its rows have a label yet for any figure. `rows` are those that have one."""

    start: Time
    end: Time
    rows: int
    labelled_share: float


class Drift(Figures):
    """How far the loss per row moved between the best period and the worst, and the class shares' part in that."""

    change: float
    from_class_shares: float


class Comparison(Figures):
    """The rule in use today, on the same rows. `changes` is `{its action: {the policy's: share of all the rows}}`."""

    actions: tuple[Label, ...]
    risk: float
    saving: float
    saving_interval: Interval | None
    changes: ByAction[ByAction[float]]
    rows: int | None = None
    """If only some of the rows were compared: those that an old policy had not learnt from."""


class Summary(Figures):
    """A problem, its rule and its figures, as `policy.summary`, `evaluate` and `--json` give them.

    Read a figure as `summary.risk` or `summary["risk"]`. One that does not apply is None. The manual's reference lists
    the keys. Printing it gives the figures in words.

    Examples
    --------
    >>> import minrisk as mr
    >>> from scipy.stats import norm
    >>> policy = mr.solve(mr.MinError(), {"noise": norm(0, 1), "signal": norm(2, 1)})
    >>> round(policy.summary.risk, 4), policy.summary["measured_on"]
    (0.1587, 'exact')
    """

    criterion: Stated[str]
    classes: Stated[tuple[Label, ...]]
    actions: Stated[tuple[Label, ...]]
    correct_actions: Stated[ByClass[tuple[Label, ...]]]
    defines_errors: Stated[bool] = True
    """Whether every action is plainly right, wrong or set aside. If not, there are no error rates."""
    target: Stated[str | None] = None
    """The column that held the classes, if their names are bare, as 0 and 1 are; or the unknown number."""
    changes_outcome: Stated[bool] = False
    """Whether the class or the number is what follows the action."""
    choice: Stated[str | None] = None
    """The name of the action, if it is a number."""
    prior: Stated[ByClass[float] | None] = None
    prior_given: Stated[bool] = False
    confidence: Stated[float | None] = None
    certified_on: Stated[tuple[Time, Time] | None] = None
    """The first and the last time of the rows that certified the limits."""
    overflow: Stated[tuple[Label, ...] | None] = None
    """The actions for rows that a quota turns away, if others would raise a limited rate."""
    prior_range: Stated[ByClass[tuple[float, float]] | None] = None

    rule: Stated[tuple[str, ...]] = ()
    amounts: Stated[tuple[dict[str, float], ...]] = ()
    """Round values, from small to large, of the columns that the loss or a price reads. `rule` is stated at them."""
    regions: Stated[tuple[str, ...]] = ()
    outline: tuple[str, ...] = ()
    """A few plain conditions that come close to the rule, and are not the rule."""
    outline_agreement: Annotated[float, Field(ge=0, le=1)] | None = None
    model: Stated[str | None] = None
    calibration: Stated[str | None] = None
    candidates: tuple[Candidate, ...] = ()
    feature_importance: dict[str, Annotated[float, Field(ge=0)]] | None = None
    feature_direction: dict[str, str] | None = None
    """Which way each main feature pushes, as in "towards decline when high; towards approve when low"."""

    measured_on: MeasuredOn | None = None
    rows: int | None = None
    risk: float | None = None
    risk_interval: Interval | None = None
    known_key_risk: float | None = None
    class_risk: ByClass[float | None] | None = None
    error: float | None = None
    class_error: ByClass[float | None] | None = None
    action_share: ByAction[float] | None = None
    action_rate: ByClass[ByAction[float] | None] | None = None
    mean_loss: ByAction[ByClass[float | None]] | None = None
    full_risk: float | None = None
    """With `leaves`: the risk of the unrestricted policy, on the same rows."""
    risk_by_leaves: dict[int, float] | None = None
    baseline_risk: float | None = None
    baseline_action: Label | None = None
    most_probable_risk: float | None = None
    baseline_saving_interval: Interval | None = None
    most_probable_saving_interval: Interval | None = None
    allowed_baseline_risk: float | None = None
    allowed_baseline_action: Label | None = None
    allowed_baseline_saving_interval: Interval | None = None
    most_probable_is_allowed: bool | None = None
    against: Comparison | None = None
    periods: tuple[Period, ...] = ()
    immature_periods: tuple[ImmaturePeriod, ...] = ()
    drift: Drift | None = None
    unlabelled_rows: int | None = None
    all_rows_risk_bounds: Interval | None = None
    class_rows: ByClass[int] | None = None
    class_error_interval: ByClass[Interval | None] | None = None
    promised_risk: float | None = None
    miscalibration_loss: float | None = None
    limit_checks: tuple[LimitCheck, ...] = ()
    safe_ranges: tuple[SafeRange, ...] | None = None
    groups: tuple[Group, ...] = ()

    action_risk: ByAction[float] | None = None
    """Under a forecast: the risk of giving each named action to every row."""
    action_risk_interval: ByAction[Interval | None] | None = None
    action_mean: float | None = None
    """The mean of an action that is a number."""
    point_risk: float | None = None
    """The risk of acting as if the point forecast were sure."""
    point_saving_interval: Interval | None = None
    propensity: Literal["logged", "estimated"] | None = None
    unsupported_share: ByAction[float] | None = None
    effective_rows: float | None = None

    positive: Stated[Label | None] = None
    sensitivity: float | None = None
    specificity: float | None = None
    positive_predictive_value: float | None = None
    negative_predictive_value: float | None = None

    worst_case_risk: float | None = None
    worst_case_interval: Interval | None = None
    worst_case_regret: float | None = None
    least_favorable_prior: Stated[ByClass[float] | None] = None
    gap: Stated[float | None] = None
    determinism_cost: Stated[float | None] = None
    explore: Stated[float | None] = None
    explore_cost: float | None = None
    likelihood_ratio_threshold: Stated[float | None] = None
    boundaries: Stated[list[float] | None] = None

    observations: int | None = None
    """Of a measurement: how many are used."""
    chance_best: ByAction[float] | None = None
    evppi: dict[str, float] | None = None
    """From draws: what knowing each column alone would be worth."""
    evppi_standard_error: dict[str, float] | None = None

    standard_error: float | None = None
    class_standard_error: ByClass[float] | None = None
    bayes_error: float | None = None
    bayes_risk: float | None = None
    bhattacharyya_bound: float | None = None
    chernoff_bound: float | None = None

    tests: Stated[tuple[str, ...]] = ()
    test_cost: float | None = None
    cost_by_test: dict[str, float] | None = None
    tests_used: dict[str, float] | None = None
    class_tests_used: ByClass[dict[str, float] | None] | None = None
    evpi: float | None = None
    evsi: dict[str, float] | None = None
    alone_risk: dict[str, float] | None = None
    untested_risk: float | None = None
    untested_saving_interval: Interval | None = None
    fixed_risk: float | None = None
    fixed_saving_interval: Interval | None = None
    fixed_tests: dict[str, int] | None = None
    test_between: Interval | None = None
    stop_bounds: Interval | None = None
    wald_bounds: Interval | None = None

    warnings: tuple[StoredMessage, ...] = ()
    notes: tuple[StoredMessage, ...] = ()
    profile: Stated[Profile | None] = Field(default=None, repr=False)

    @model_validator(mode="after")
    def _check(self) -> Self:
        require(self.criterion in CRITERIA, f"criterion must be one of {listed(CRITERIA)}")
        by_test = [
            self.cost_by_test,
            self.tests_used,
            None if self.observations else self.evsi,
            *(self.class_tests_used or {}).values(),
        ]
        require(all(set(row) == set(self.tests) for row in by_test if row), "the figures must cover each test")
        for one in self.limit_checks:
            is_named = set(one.classes) <= set(self.classes) and set(one.actions) <= {*self.actions, *self.tests}
            require(is_named and (one.actions or not one.classes), "a limit must name classes and actions")
        shape, profile = (len(self.classes), len(self.actions)), self.aggregates
        if (cells := profile.cells) is not None:
            actions = shape[1] if cells.losses is None else len(cells.losses)
            require((len(cells.prior), actions) == shape, "the profile's cells must cover each class and action")
        require(profile.paid is None or profile.paid.shape == shape, "the profile must cover each class and action")
        if (forecast := profile.forecast) is not None:
            is_whole = forecast.paid.shape == forecast.mean_loss.T.shape == shape
            require(is_whole, "the profile's forecast must cover each class and action")
        return self

    def replace(self, **changes: Any) -> Self:
        """Tables of classes × actions that stay as they are, and may have a million cells, are not validated again."""
        if changes.keys() & {"classes", "actions"}:
            return super().replace(**changes)
        kept = {name: getattr(self, name) for name in ("action_rate", "mean_loss") if name not in changes}
        return super().replace(**dict.fromkeys(kept), **changes).model_copy(update=kept)

    @property
    def traits(self) -> type[Criterion]:
        """The criterion's class, which says what sets it apart from the others."""
        return CRITERIA[self.criterion]

    @property
    def aggregates(self) -> Profile:
        """The `profile`; or an empty one, as for a policy that was solved or never measured."""
        return self.profile or Profile()

    @property
    def is_forecast(self) -> bool:
        """Whether the rows have no fixed classes, so that no figure is by class."""
        return self.changes_outcome or not self.classes

    @property
    def has_outcomes(self) -> bool:
        """Whether the figures come from what happened, and not from what a model expects."""
        return self.class_rows is not None or (self.is_forecast and bool(self.rows) and self.measured_on != "model")

    @property
    def is_plain(self) -> bool:
        """Whether the criterion asks for the least risk and nothing else."""
        return not (self.traits.keeps_actions or self.limit_checks)

    # These keys are views of `limit_checks`, by the shape of each limit.

    @computed_field
    @property
    def limits(self) -> tuple[ErrorLimit, ...]:
        on_errors = (one for one in self.limit_checks if len(one.classes) == 1 and one.actions[0] in self.actions)
        return tuple(one.viewed_as(ErrorLimit, bound=one.upper_bound) for one in on_errors)

    @computed_field
    @property
    def multiplier(self) -> dict[Label, float] | None:
        return {key: limit.multiplier or 0.0 for key, limit in self._limits_by_class().items()} or None

    @computed_field
    @property
    def class_error_bound(self) -> dict[Label, float] | None:
        return {key: limit.bound for key, limit in self._limits_by_class().items() if limit.bound} or None

    @computed_field
    @property
    def capacity(self) -> dict[Label, float] | None:
        return {action: one.limit for action, one in self._capacities().items()} or None

    @computed_field
    @property
    def price(self) -> dict[Label, float] | None:
        return {action: one.multiplier or 0.0 for action, one in self._capacities().items()} or None

    @computed_field
    @property
    def test_limits(self) -> tuple[LimitOnTest, ...]:
        return tuple(
            one.viewed_as(
                LimitOnTest,
                test=str(one.actions[0]),
                classes=one.classes or self.classes,
                verdict=one.verdict if self.rows else None,
            )
            for one in self.limit_checks
            if one.actions and one.actions[0] in self.tests
        )

    @computed_field
    @property
    def checks(self) -> tuple[Check, ...]:
        return checks_of(self.limit_checks, self.actions) if self.has_outcomes else ()

    @computed_field
    @property
    def limit_costs(self) -> tuple[LimitCost, ...]:
        rates_first = sorted(self.limit_checks, key=lambda one: one.is_quota)
        return tuple(one.viewed_as(LimitCost) for one in rates_first if one.cost is not None)

    def _limits_by_class(self) -> dict[Label, ErrorLimit]:
        """A limit goes by its class, or by `class:action` where the class has several."""
        counts = Counter(one.label for one in self.limits)
        return {one.label if counts[one.label] == 1 else f"{one.label}:{one.actions[0]}": one for one in self.limits}

    def _capacities(self) -> dict[Label, LimitCheck]:
        shares = (one for one in self.limit_checks if len(one.actions) == 1 and not one.classes)
        return {one.actions[0]: one for one in shares if one.actions[0] in self.actions}

    def with_warnings(self, *messages: str) -> Self:
        return self.replace(warnings=(*self.warnings, *messages)) if messages else self

    def with_notes(self, *messages: str) -> Self:
        """A note that is there already is not made again."""
        return self.replace(notes=tuple(dict.fromkeys([*self.notes, *messages]))) if messages else self

    def to_dict(self) -> dict[str, Any]:
        """Give the figures as plain data.

        Returns
        -------
        dict
            What `--json` prints.

        Examples
        --------
        >>> import minrisk as mr
        >>> from scipy.stats import norm
        >>> policy = mr.solve(mr.MinError(), {"noise": norm(0, 1), "signal": norm(2, 1)})
        >>> policy.summary.to_dict()["classes"]
        ['noise', 'signal']
        """
        return self.model_dump(mode="json", exclude={"profile"})

    def __str__(self) -> str:
        from minrisk.summary.text.terminal import summary_text

        return summary_text(self)

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        from minrisk.summary.text.notebook import summary_html

        return summary_html(self)
