"""What the four criteria share."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, ClassVar

import numpy as np

from minrisk.basics.arrays import Bools, as_float
from minrisk.basics.errors import InputError
from minrisk.basics.messages import option
from minrisk.basics.size_limits import MAX_LIMIT_TABLES, MAX_LIMITS, check_limit
from minrisk.data.grouping import Grouping
from minrisk.data.names import Label, listed, matches, position_of, suggestion
from minrisk.data.rows import Rows
from minrisk.limits.limit import Limit, Promise
from minrisk.limits.read import read_limit, share_text
from minrisk.limits.states import States
from minrisk.limits.text import Statement, mistake, parse_limit, quoted
from minrisk.solver.goal import Goal
from minrisk.theory.loss import Loss, unclear_actions


@dataclass(frozen=True, kw_only=True)
class Criterion:
    """What makes one rule better than another."""

    name: ClassVar[str]
    title: ClassVar[str]
    aim: ClassVar[str]
    """What it seeks, in a sentence."""
    rests_on_loss: ClassVar[bool] = False
    """Whether the user's loss alone settles the rule, so that it matters how far the loss may be misjudged."""
    counts_errors: ClassVar[bool] = False
    """Whether every wrong action loses 1."""
    guards_worst_case: ClassVar[bool] = False
    counts_regret: ClassVar[bool] = False
    """Whether a class's least loss is taken off its risk."""
    keeps_actions: ClassVar[bool] = False
    """Whether it promises something about each class, so that a new prior must change no action."""

    limits: Sequence[str] = ()
    confidence: float | None = 0.95
    capacity: Mapping[Any, float] | None = None
    randomize: bool = False

    def __post_init__(self) -> None:
        given = [self.limits] if isinstance(self.limits, str) else self.limits or ()
        if not isinstance(given, Iterable) or isinstance(given, Mapping):
            raise InputError(f"limits is a list of texts, such as ['P(bad | approve) <= 3%']; not {given!r}.")
        object.__setattr__(self, "limits", tuple(given))
        check_limit(len(self.limits), MAX_LIMITS, "limits", "Say several in one with 'per COLUMN', or leave some out.")
        for text in self.limits:
            parse_limit(text)
        if self.confidence is not None:
            checked_share(self.confidence, "The confidence", example=0.95)
        if self.capacity is not None:
            named = checked_mapping(self.capacity, "capacity", "{'review': 0.05}")
            shares = {name: checked_share(share, f"The capacity of {str(name)!r}") for name, share in named.items()}
            object.__setattr__(self, "capacity", shares)
        loss: Any = self.given_loss
        if not isinstance(loss, Loss) and (loss is not None or self.rests_on_loss):
            object.__setattr__(self, "loss", Loss(loss))

    @property
    def given_loss(self) -> Loss | None:
        """The user's loss, which also fixes the classes and their order."""
        return getattr(self, "loss", None)

    @property
    def columns(self) -> list[str]:
        """The names that the limits read. Where the unknown is a number, some are it and the action."""
        return [name for text in self.limits for name in parse_limit(text).columns]

    def loss_for(self, classes: Sequence[Label]) -> Loss:
        loss = self.given_loss or Loss.zero_one(classes)
        loss.require_classes("Deciding between classes")
        return loss

    def goal(self, loss: Loss, correct: Bools, rows: Rows | None = None, tests: Sequence[str] = ()) -> Goal:
        """`rows` supply the groups of any limit that holds per group, and `tests` are those that may be limited."""
        return self._goal(loss, correct, rows, tests, None)

    def forecast_goal(self, loss: Loss, rows: Rows | None) -> Goal:
        """Where the unknown is a number, or the action changes it."""
        if not self.rests_on_loss:
            raise InputError(
                f"{self.title} is defined by fixed classes, and here the unknown is a number or the action changes it. "
                "Use minimum risk with a loss, and state any promise as a limit."
            )
        if self.randomize and loss.choice is not None:
            raise InputError(f"A number can be tuned without drawing lots. Leave out {option('randomize')}.")
        if self.capacity and loss.choice is not None:
            raise InputError(
                f"{option('capacity')} limits the share of the rows that get a named action, and {loss.choice.name} "
                f"is a number. Limit its total instead, such as with 'sum({loss.choice.name}) <= 500 per day'."
            )
        states = States.of(map(parse_limit, self.limits), len(loss.classes), loss.choice.name if loss.choice else None)
        return self._goal(loss, np.zeros((len(states), len(loss.actions)), dtype=bool), rows, (), states)

    def _goal(self, loss: Loss, correct: Bools, rows: Rows | None, tests: Sequence[str], states: States | None) -> Goal:
        limits = self._read_limits(loss, correct, rows, tests, states)
        confidence = self.confidence if any(limit.promise == "certified" for limit in limits) else None
        goal = Goal.of(loss, correct, limits, grouping=_grouping_of(limits, rows), states=states)
        remedy = (
            "A limit per group makes one for each group, and a ratio or difference one for each pair. Merge groups."
        )
        check_limit(sum(not one.limit.is_simple for one in goal.constraints), MAX_LIMIT_TABLES, "rates to keep", remedy)
        return replace(goal, confidence=confidence, randomize=self.randomize)

    def own_limits(self, loss: Loss, correct: Bools) -> list[str]:
        """The texts that the criterion's own arguments stand for."""
        return []

    def _read_limits(
        self, loss: Loss, correct: Bools, rows: Rows | None, tests: Sequence[str], states: States | None
    ) -> tuple[Limit, ...]:
        """Every spelling becomes a text, and every text a `Limit`, with the promise that is asked of it."""
        steps = (*loss.actions, *tests)
        shares = by_position(self.capacity or {}, steps, "action", "the capacity")
        capacities = [share_text(f"action={quoted(steps[step])}", share) for step, share in shares.items()]
        limits = {}
        for text in [*self.own_limits(loss, correct), *capacities, *self.limits]:
            statement = parse_limit(text)
            if rows is not None and statement.per is not None:
                statement = replace(statement, per=_per_column(statement, rows))
            promise: Promise = "aimed" if self.confidence is None or text in capacities else "certified"
            limit = read_limit(statement, loss.classes, loss.actions, correct, tests, promise, states)
            limits[limit.text] = limit
            if states is None and names_error(limit.text) and _hides_errors(loss, correct):
                raise InputError(
                    f"The limit {limit.text} counts errors, but no cost depends on the class, so nothing shows what "
                    f"is one. Say which classes each action is right for, with {option('correct', ...)}."
                )
        return tuple(limits.values())


def names_error(limit: str) -> bool:
    return re.search(r"(?<![^ (])error(?![^ )])", limit) is not None


def _hides_errors(loss: Loss, correct: Bools) -> bool:
    """As where sets cost their size: the smallest would count as correct for every class."""
    ignores_class = all(cell == row[0] for row in loss.cells for cell in row)
    return ignores_class and bool((correct.all(axis=0) & unclear_actions(loss, correct)).any())


def _grouping_of(limits: Sequence[Limit], rows: Rows | None) -> Grouping | None:
    if not (per_group := [limit for limit in limits if limit.per is not None and not limit.is_quota]):
        return None
    if rows is None:
        raise InputError(
            f"The limit {per_group[0].text} holds per group, and only rows have groups. Use fit on a table, or solve "
            "each group on its own."
        )
    return Grouping.of(rows, dict.fromkeys(str(rate.per) for rate in per_group))


def _per_column(statement: Statement, rows: Rows) -> str:
    """In the table's own spelling."""
    name = str(statement.per)
    if not matches(name, rows.columns):
        problem = f"{rows.source} has no column {name!r}. {suggestion(name, rows.columns)}"
        raise mistake(statement.text, statement.text.rfind(name), problem)
    return rows.resolve(name)


def checked_criterion(criterion: object) -> Criterion:
    if not isinstance(criterion, Criterion):
        raise InputError(
            "The first argument must be a criterion: MinError(), MinRisk(loss), Minimax(loss) or "
            f"NeymanPearson(max_error); not {type(criterion).__name__}."
        )
    return criterion


def checked_share(value: Any, what: str, example: float = 0.05) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < as_float(value) < 1:
        hint = f"such as {example} for {example:.0%}"
        raise InputError(f"{what} is {value!r}. Give a number above 0 and below 1, {hint}.")
    return float(value)


def checked_mapping(value: Any, what: str, example: str) -> dict[Any, Any]:
    if not isinstance(value, Mapping):
        raise InputError(f"{what} must be given by name, such as {example}; not {value!r}.")
    return dict(value)


def by_position(values: Mapping[Any, Any], names: Sequence[Label], what: str, where: str) -> dict[int, Any]:
    found = {position_of(name, names, what, where): value for name, value in values.items()}
    if len(found) < len(values):
        raise InputError(f"In {where}, one {what} is named twice among {listed(values)}. Keep one.")
    return found
