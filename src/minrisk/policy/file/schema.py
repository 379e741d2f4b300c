"""What the current format of the policy file holds, and what must be true of it."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from minrisk.basics.record import Matrix, Record, Tensor, Vector, require
from minrisk.data.names import Label
from minrisk.data.reading import Reading
from minrisk.decision.reference import Reference
from minrisk.decision.sequential.lookahead import AnyLookahead
from minrisk.evidence.calibration.maps import Calibration
from minrisk.evidence.forecaster import Forecaster
from minrisk.evidence.kinds import AnyEvidence
from minrisk.evidence.known.split import SplitByX
from minrisk.evidence.models.short_rule import ShortRule
from minrisk.evidence.sequential.base import SequentialEvidence
from minrisk.limits.limit import Promise
from minrisk.limits.states import States
from minrisk.limits.text import parse_limit
from minrisk.summary.record import Summary
from minrisk.theory.choice import Choice

FORMAT = "minrisk-policy"
FORMAT_VERSION = 3
NUMBER = "loss"
"""The one column of a loss that has no classes."""
_LARGEST = 1e306

_Share = Annotated[float, Field(gt=0, le=1)]
_Prior = dict[str, _Share] | None


class StoredTable(Record):
    kind: Literal["table"] = "table"
    share: _Share = 1.0
    weight: Vector
    penalty: Matrix
    price: Vector
    group_penalty: Tensor | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        tables = [self.weight, self.penalty, self.price, *([] if self.group_penalty is None else [self.group_penalty])]
        require(all((abs(table) < _LARGEST).all() for table in tables), "the rule's numbers are too large to add up")
        return self


class StoredThresholds(Record):
    kind: Literal["thresholds"] = "thresholds"
    share: _Share = 1.0
    thresholds: Vector
    actions: tuple[Label, ...]


class StoredNovel(Record):
    action: Label
    rate: _Share
    threshold: float


class StoredLimit(Record):
    text: str
    promise: Promise
    price: float


class StoredForecast(Record):
    """What sets a number, or an outcome that the action changes, apart from fixed classes."""

    unknowns: tuple[str, ...]
    choice: Choice | None
    changes_outcome: bool
    constant: float | None


class StoredPolicy(Record):
    format: str
    format_version: int
    classes: tuple[Label, ...]
    actions: tuple[Label, ...]
    loss: dict[str, dict[str, float | str]]
    correct: dict[str, tuple[str, ...]] | None = None
    forecast: StoredForecast | None = None
    source_prior: _Prior
    prior: _Prior
    rule_prior: _Prior
    rule: tuple[Annotated[StoredTable | StoredThresholds, Field(discriminator="kind")], ...]
    split: SplitByX | None = None
    unpriced: StoredTable | None
    limits: tuple[StoredLimit, ...]
    overflows_safely: bool
    keeps_actions: bool
    explore: Annotated[float, Field(ge=0, lt=0.5)] = 0.0
    drawn_on: tuple[tuple[str, bool], ...] = ()
    groups: dict[str, tuple[str, ...]] | None = None
    novel: StoredNovel | None
    array_columns: tuple[str, ...] | None
    reading: Reading = Reading()
    reference: Reference | None = None
    calibration: Calibration
    evidence: AnyEvidence
    lookahead: AnyLookahead | None = None
    summary: Summary

    @model_validator(mode="after")
    def _check(self) -> Self:
        classes, actions, names = len(self.classes), len(self.actions), set(map(str, self.classes))
        require(
            set(self.loss) == set(map(str, self.actions)) and len(self.loss) == actions, "loss must have each action"
        )
        is_whole = all(set(row) == (names or {NUMBER}) for row in self.loss.values())
        require(len(names) == classes and is_whole, "loss must have each class")
        require((self.forecast is not None) == isinstance(self.evidence, Forecaster), "a forecast needs its evidence")
        states = classes
        if self.forecast is not None:
            require(bool(classes) != bool(self.forecast.unknowns), "the unknown must be a class or a number")
            classes, states = 1, len(States.of((parse_limit(one.text) for one in self.limits), classes, None))
        priors = [prior for prior in (self.source_prior, self.prior, self.rule_prior) if prior is not None]
        require(len(priors) in (0, 3), "the three priors must be all given or all null")
        for prior in priors:
            require(
                set(prior) == names and abs(sum(prior.values()) - 1) < 1e-6, "a prior must sum to 1 over the classes"
            )
        require(self.evidence.class_count == classes, f"evidence must cover {classes} classes")
        require(self.calibration.suits(classes), f"calibration must cover {classes} classes")
        require(abs(sum(part.share for part in self.rule) - 1) < 1e-6, "the shares of the rule must sum to 1")
        for part in (*self.rule, self.unpriced):
            if isinstance(part, StoredTable):
                fits = len(part.weight) in (classes, states) and part.penalty.shape == (actions, states)
                require(fits and part.price.shape == (actions,), "the rule must be actions × classes")
                require(part.weight.min() >= 0, "the rule's weights must not be negative")
                groups = sum(len(values) + 1 for values in (self.groups or {}).values())
                is_by_group = part.group_penalty is None or part.group_penalty.shape == (groups, actions, states)
                require(is_by_group, "group_penalty must be groups × actions × classes")
            elif part is not None:
                self._check_thresholds(part)
        if self.novel is not None:
            require(
                self.novel.action in self.actions and self.evidence.has_densities, "novel needs an action and densities"
            )
        if self.split is not None:
            suits = self.split.suits(len(self.evidence.columns), actions, classes)
            require(suits and self.evidence.kind == "known" and len(self.rule) == 1, "split must suit the problem")
        require(all((self.groups or {}).values()), "a column of groups must have values")
        if isinstance(tree := getattr(self.evidence, "tree", self.evidence), ShortRule):
            fits = tree.tables is None or tree.tables.shape == (len(tree.actions), actions, classes)
            require(fits and set(tree.actions) <= set(range(actions)), "each leaf must take one of the actions")
        self._check_tests()
        self._check_summary()
        return self

    def _check_tests(self) -> None:
        evidence, lookahead = self.evidence, self.lookahead
        tests = tuple(offer.name for offer in evidence.tests) if isinstance(evidence, SequentialEvidence) else ()
        require(bool(tests) == (lookahead is not None), "tests and a lookahead go together")
        require(self.summary.tests == tests, "summary must name each test")
        if lookahead is not None and isinstance(evidence, SequentialEvidence):
            shape = len(self.rule), len(tests), len(self.classes)
            require(lookahead.suits(evidence) and lookahead.surcharges.shape == shape, "lookahead must suit the tests")
            are_tables = all(isinstance(part, StoredTable) for part in self.rule)
            require(are_tables and self.prior and self.novel is None, "tests need a rule of tables, and priors")

    def _check_thresholds(self, part: StoredThresholds) -> None:
        fixed = all(isinstance(cell, float) for row in self.loss.values() for cell in row.values())
        require(len(self.classes) == 2 and fixed, "thresholds need two classes and a fixed loss")
        require((part.thresholds[1:] > part.thresholds[:-1]).all(), "thresholds must ascend")
        known = set(part.actions) & set(self.actions)
        require(len(part.actions) == len(known) == len(part.thresholds) + 1, "each band needs its own action")

    def _check_summary(self) -> None:
        summary, classes, actions = self.summary, set(self.classes), set(self.actions)
        require(
            (summary.classes, summary.actions) == (self.classes, self.actions), "summary must describe this problem"
        )
        by_class = [
            summary.correct_actions,
            summary.prior,
            summary.class_risk,
            summary.class_error,
            summary.action_rate,
        ]
        by_action = [summary.action_share, summary.mean_loss, *(summary.action_rate or {}).values()]
        require(
            all(set(row) == classes for row in [*by_class, *(summary.mean_loss or {}).values()] if row is not None),
            "summary must cover each class",
        )
        require(all(set(row) == actions for row in by_action if row is not None), "summary must cover each action")
        figures = ["measured_on", "risk"]
        if self.forecast is None:
            figures += ["baseline_risk", "baseline_action", "class_risk", "action_share", "action_rate", "mean_loss"]
        if summary.defines_errors:
            figures += ["error", "class_error"]
        require(len({summary[key] is None for key in figures}) == 1, "summary must have all its figures or none")
        stored = [(limit.text, limit.promise) for limit in self.limits]
        require(stored == [(one.text, one.promise) for one in summary.limit_checks], "summary must have each limit")
