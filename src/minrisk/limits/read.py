"""From a limit's text to its table, by matching its names to the classes, the actions and the tests."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import reduce

import numpy as np

from minrisk.basics.arrays import Bools
from minrisk.basics.size_limits import MAX_FORMULA_LENGTH, check_limit
from minrisk.data.names import Label, matches, name_key, suggestion
from minrisk.limits.limit import Limit, Promise, names_an_action
from minrisk.limits.states import States
from minrisk.limits.text import COMPARISON, TEST_COST, Event, Name, Statement, mistake, names_in, quoted
from minrisk.theory.formula import Formula, Operation, formula_columns, formula_text

_ERROR = "error"
_BINDING = {"or": 0, "and": 1, "not": 2}


def read_limit(
    statement: Statement,
    classes: Sequence[Label],
    actions: Sequence[Label],
    correct: Bools,
    tests: Sequence[str] = (),
    promise: Promise = "aimed",
    states: States | None = None,
) -> Limit:
    """`promise` is the one asked for. A quota is enforced whatever is asked, and a test's use is only aimed at."""
    if statement.kind == "mean":
        return _budget(statement, correct, len(tests))
    kind, test = statement.kind, _test_counted(statement, classes, tests)
    if test is not None:
        promise, correct = "aimed", np.pad(correct, ((0, 0), (0, len(tests))))
    events = _Events(statement.text, classes, actions if test is None else [*actions, *tests], correct, states)
    given, condition_text = events.read(statement.condition)
    happens, event_text = events.read(statement.event)
    counted, amount = happens & given, statement.amount
    if statement.is_quota and states is not None and states.choice is not None:
        amount = _unit_size(statement, states.choice)
    elif problem := _problem(statement, counted, given, is_forecast=states is not None):
        raise mistake(statement.text, None, problem)
    amount_text = "" if statement.amount is None else formula_text(statement.amount)
    inside = " | ".join(filter(None, [amount_text, event_text, condition_text]))
    if statement.is_quota:
        quantity, bound, promise = f"{kind}({inside})", _number_text(statement.bound), "enforced"
    else:
        quantity, bound = f"{'' if kind == 'rate' else f'{kind} '}P({inside})", percent_text(statement.bound)
    per = ""
    if statement.per is not None:
        per = f" per {statement.unit}({quoted(statement.per)})" if statement.unit else f" per {quoted(statement.per)}"
    text = f"{quantity} {'<=' if statement.at_most else '>='} {bound}{per}"
    # A policy stores this spelling, which may be longer than the one that was typed.
    check_limit(len(text), MAX_FORMULA_LENGTH, "characters in a limit, written out", "Split it into several limits.")
    stated, is_counted_test = replace(statement, text=text, amount=amount), np.arange(len(tests)) == test
    counted, given = counted[:, : len(actions)], given[:, : len(actions)]
    return Limit(**vars(stated), counted=counted, given=given, promise=promise, tests=is_counted_test, states=states)


def _unit_size(statement: Statement, choice: str) -> Formula:
    """What each unit of a chosen number adds to a sum."""
    amount = statement.amount
    factors = amount.operands if isinstance(amount, Operation) and amount.operator == "*" else (amount,)
    if choice not in factors or formula_columns(amount or 0.0).count(choice) > 1 or statement.names:
        problem = f"a capacity adds up the {choice}, as in sum({choice}) <= 500 or sum({choice} * size) <= 500."
        raise mistake(statement.text, None, problem)
    return Operation("*", (1.0, *(factor for factor in factors if factor is not None and factor != choice)))


def share_text(event: str, bound: float, label: Label | None = None) -> str:
    """The text that `--capacity` and, with a class's `label`, `--max-error` stand for."""
    condition = "" if label is None else f" | class={quoted(label)}"
    return f"P({event}{condition}) <= {percent_text(bound)}"


def _budget(statement: Statement, correct: Bools, tests: int) -> Limit:
    """It is only aimed at: nothing bounds what a new row's tests may cost, so no sample can prove their mean."""
    is_of_costs = isinstance(statement.event, Name) and name_key(statement.event.text) == name_key(TEST_COST)
    if not is_of_costs or statement.condition is not None or statement.per is not None:
        raise mistake(statement.text, None, f"a mean is one budget for all the rows, as in mean({TEST_COST}) <= 0.002.")
    if not tests:
        raise mistake(statement.text, None, "there are no tests to pay for. Give tests, or leave the limit out.")
    stated = replace(statement, text=f"mean({TEST_COST}) <= {_number_text(statement.bound)}")
    every = np.ones_like(correct)
    return Limit(**vars(stated), counted=~every, given=every, promise="aimed", tests=np.ones(tests, bool))


def _number_text(value: float) -> str:
    return f"{Decimal(repr(value)).normalize():f}"


def _test_counted(statement: Statement, classes: Sequence[Label], tests: Sequence[str]) -> int | None:
    event, conditions = statement.event, names_in(statement.condition)
    if not any(matches(name, tests) for name in statement.names):
        return None
    is_a_cap = statement.is_quota or (statement.kind == "rate" and statement.at_most and statement.per is None)
    if is_a_cap and isinstance(event, Name) and all(matches(name, classes) for name in conditions):
        return matches(event.text, tests)[0]
    if statement.is_quota:
        raise mistake(statement.text, None, "it counts a test together with something else. Give each test its own.")
    raise mistake(statement.text, None, "a test's use is limited as P(TEST) <= 20%, or as P(TEST | CLASS) <= 20%.")


def percent_text(share: float) -> str:
    """Text that parses back to the same float."""
    return f"{Decimal(repr(share)).scaleb(2).normalize():f}%"


def _problem(statement: Statement, counted: Bools, given: Bools, is_forecast: bool) -> str | None:
    if statement.event is None:
        return "expected '|' and the action whose amounts count, as in sum(amount | approve)."
    if statement.is_quota:
        if (counted != counted[0]).any():
            return f"a {statement.kind} is enforced while deciding, when no outcome is known. Name actions only."
        return None if names_an_action(counted) else "it must count some of the actions, and leave some other free."
    if statement.bound == (1 if statement.at_most else 0):
        return "every rule keeps that bound. Tighten it, or leave the limit out."
    if not given.any():
        return "no row can meet its condition."
    if not counted.any() or (counted == given).all():
        return f"under its condition the event {'always' if counted.any() else 'never'} happens, whatever the rule."
    if statement.kind != "rate" and is_forecast and not given.all():
        return f"under a forecast, a {statement.kind} can have no condition. Give every group one bound instead."
    if not (is_forecast or names_an_action(counted) or names_an_action(given)):
        return "it names no action, so no rule can change its rate."
    if statement.kind != "rate" and names_an_action(given):
        return (
            f"a {statement.kind} cannot have an action or 'error' in its condition, since no table of losses expresses "
            "that. Condition on classes only, or give every group one bound: P(…) <= 3% per COLUMN."
        )
    return None


@dataclass(frozen=True, eq=False)
class _Events:
    limit: str
    classes: Sequence[Label]
    actions: Sequence[Label]
    correct: Bools
    states: States | None

    def read(self, event: Event | None, within: int = 0) -> tuple[Bools, str]:
        """Where it happens, c × k; and its one spelling, inside an operator that binds as tightly as `within`."""
        if event is None:
            return np.ones_like(self.correct), ""
        if isinstance(event, Name):
            return self._read_name(event)
        masks, texts = zip(*(self.read(part, _BINDING[event.word]) for part in event.parts), strict=True)
        if event.word == "not":
            return ~masks[0], f"not {texts[0]}"
        mask = reduce(np.logical_and if event.word == "and" else np.logical_or, masks)
        text = f" {event.word} ".join(texts)
        return mask, f"({text})" if _BINDING[event.word] < within else text

    def _read_name(self, name: Name) -> tuple[Bools, str]:
        if name.role == COMPARISON:
            if self.states is None or self.classes:
                problem = "a comparison needs a number as the unknown. Name a class or an action; or use 'per COLUMN'."
                raise mistake(self.limit, name.place, problem)
            return np.outer(self.states.where(name.text), np.ones(len(self.actions), bool)), name.text
        role, position = self._meaning(name)
        if role == _ERROR:
            return ~self.correct, _ERROR
        mask, label = np.zeros_like(self.correct), (self.classes if role == "class" else self.actions)[position]
        (mask if role == "class" else mask.T)[position] = True
        return mask, f"{role}={quoted(label)}" if len(self._meanings(str(label))) > 1 else quoted(label)

    def _meanings(self, text: str) -> list[tuple[str, int]]:
        found = [("class", j) for j in matches(text, self.classes)] + [
            ("action", i) for i in matches(text, self.actions)
        ]
        return found or ([(_ERROR, 0)] if name_key(text) == _ERROR and self.states is None else [])

    def _meaning(self, name: Name) -> tuple[str, int]:
        found = [one for one in self._meanings(name.text) if name.role in (None, one[0])]
        if len(found) == 1:
            return found[0]
        if len({role for role, _ in found}) > 1:
            spelt = quoted(name.text)
            problem = f"{name.text!r} is both a class and an action. Write class={spelt} or action={spelt}."
        elif found:
            problem = f"{name.text!r} could be several names. Spell it exactly."
        else:
            by_role = {"class": self.classes, "action": self.actions}
            every = [*self.classes, *self.actions, *([_ERROR] if self.states is None else [])]
            fitting = by_role[name.role] if name.role else list(dict.fromkeys(every))
            problem = f"there is no {name.role or 'class or action'} {name.text!r}. {suggestion(name.text, fitting)}"
        raise mistake(self.limit, name.place, problem)
