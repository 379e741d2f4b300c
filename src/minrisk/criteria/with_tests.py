"""A criterion's goal, with each test as one more action."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from minrisk.basics.arrays import Bools, Floats
from minrisk.basics.errors import InputError
from minrisk.criteria.base import Criterion
from minrisk.criteria.limit_text import QUOTAS, Event, Name, Statement, mistake, parse_limit, quoted
from minrisk.criteria.stated import names_an_action, percent_text, stated
from minrisk.data.names import Label, matches
from minrisk.evidence.sequential.base import Offer
from minrisk.solver.goal import Dual, Goal, Outcome, Solution
from minrisk.solver.limit import Limit, Origin
from minrisk.theory.loss import Loss
from minrisk.theory.rule import PureRule, Rule, TableRule


@dataclass(frozen=True, eq=False)
class UseLimit:
    """At most `bound` of the rows of these `classes` get the test."""

    test: int
    classes: Bools
    bound: float
    text: str


@dataclass(frozen=True, eq=False, kw_only=True)
class _Widened(Limit):
    """A row may take several tests, but only one action. So its condition is on the first `final` columns alone."""

    final: int

    @cached_property
    def condition_moves(self) -> bool:
        return names_an_action(self.given[:, : self.final])


@dataclass(frozen=True, eq=False)
class GoalWithTests:
    criterion: Criterion
    """The caller's, less its limits on the use of tests."""
    of_actions: Goal
    """What is asked of the final actions."""
    use_limits: tuple[UseLimit, ...]
    whole: Goal
    """What the solver sees. The tests follow the actions, and the limits on their use follow the other limits."""

    @classmethod
    def of(
        cls, criterion: Criterion, loss: Loss, correct: Bools, offers: Sequence[Offer], costs: Floats
    ) -> "GoalWithTests":
        """`costs` is tests × c."""
        names, final = [offer.name for offer in offers], len(loss.actions)
        criterion, use_limits = _without_use_limits(criterion, loss, offers)
        goal, steps, limits = criterion.goal(loss, correct), np.arange(final + len(names)), list[Limit]()
        for limit in goal.limits:
            counted, given = (np.pad(mask, ((0, 0), (0, len(names)))) for mask in (limit.counted, limit.given))
            limits.append(_Widened(limit.origin, counted, given, limit.bound, limit.group, limit.rival, final=final))
        for use in use_limits:
            counted, given = np.outer(use.classes, steps == final + use.test), np.outer(use.classes, steps < final)
            limits.append(_Widened(Origin("rate", use.text), counted, given, use.bound, final=final))
        prices = {name: dict(zip(loss.classes, row, strict=True)) for name, row in zip(names, costs, strict=True)}
        whole = replace(
            goal,
            loss=Loss({**loss.to_dict(), **prices}),
            correct=np.pad(correct, ((0, 0), (0, len(names))), constant_values=True),
            limits=tuple(limits),
        )
        return cls(criterion, goal, use_limits, whole)

    def parted(self, whole: Solution) -> tuple[Solution, Floats]:
        """The solution for the actions; and what each part of its rule adds to the tests' prices, parts × tests × c."""
        actions = len(self.of_actions.loss.actions)

        def on_stopping(rule: PureRule) -> TableRule:
            assert isinstance(rule, TableRule)
            return TableRule(rule.weight, rule.penalty[:actions], rule.price[:actions])

        parts = [part for part in whole.rule.parts if isinstance(part, TableRule)]
        solution = replace(
            whole,
            rule=Rule(tuple(map(on_stopping, parts)), whole.rule.shares),
            dual=Dual(whole.dual.prior, whole.dual.multipliers[: len(self.of_actions.limits)]),
            table=on_stopping(whole.table),
            outcome=whole.outcome and Outcome(whole.outcome.action_rate[:, :actions], whole.outcome.class_risk),
        )
        return solution, np.array([(part.penalty + part.price[:, None])[actions:] for part in parts])


def less_limits_on(tests: Any, criterion: Criterion) -> Criterion:
    """What is asked of the actions alone, for reading a task before its classes are known."""
    if not isinstance(tests, Mapping) or not isinstance(criterion, Criterion):
        return criterion
    if capacity := getattr(criterion, "capacity", None):
        kept = {name: share for name, share in capacity.items() if not matches(name, list(tests))}
        criterion = replace(criterion, capacity=kept)  # type: ignore[call-arg]
    return replace(
        criterion, limits=[text for text in criterion.limits if not _names_any(parse_limit(text), list(tests))]
    )


def _names_any(statement: Statement, names: Sequence[str]) -> bool:
    return any(matches(name, names) for event in (statement.event, statement.condition) for name in _names_in(event))


def _without_use_limits(
    criterion: Criterion, loss: Loss, offers: Sequence[Offer]
) -> tuple[Criterion, tuple[UseLimit, ...]]:
    names, everyone = [offer.name for offer in offers], np.ones(len(loss.classes), dtype=bool)
    capacity, found, others = dict(getattr(criterion, "capacity", None) or {}), [], []
    for name in [name for name in capacity if matches(name, names)]:
        share = capacity.pop(name)
        found.append(UseLimit(matches(name, names)[0], everyone, share, f"P({quoted(name)}) <= {percent_text(share)}"))
        criterion = replace(criterion, capacity=capacity)  # type: ignore[call-arg]
    for text in criterion.limits:
        statement = parse_limit(text)
        if statement.kind in QUOTAS:
            raise mistake(
                text,
                None,
                "a quota does not go with tests here. Limit a share, as in P(review) <= 5%, or give a test's quota "
                "when deciding.",
            )
        if _names_any(statement, names):
            found.append(_use_limit(statement, loss.classes, loss.actions, names))
        else:
            others.append(text)
    for limit in found:
        if (offer := offers[limit.test]).repeat != 1:
            raise InputError(
                f"The test {offer.name!r} can be repeated, so a share of the rows does not bound its use. Let it be "
                "done once, raise its cost, or give --horizon N (horizon=N)."
            )
    return replace(criterion, limits=others), tuple(found)


def _use_limit(statement: Statement, classes: Sequence[Label], actions: Sequence[Label], tests: list[str]) -> UseLimit:
    event, steps = statement.event, [*actions, *tests]
    is_simple = statement.kind == "rate" and statement.at_most and statement.per is None
    on_classes = all(matches(name, classes) for name in _names_in(statement.condition))
    if is_simple and on_classes and isinstance(event, Name) and (found := matches(event.text, tests)):
        limit = stated(statement, classes, steps, np.ones((len(classes), len(steps)), dtype=bool))
        if not names_an_action(limit.given):
            return UseLimit(found[0], limit.given[:, 0], limit.bound, limit.text)
    raise mistake(statement.text, None, "a test's use is limited as P(TEST) <= 20%, or as P(TEST | CLASS) <= 20%.")


def _names_in(event: Event | None) -> Iterator[str]:
    if isinstance(event, Name):
        yield event.text
    elif event is not None:
        for part in event.parts:
            yield from _names_in(part)
