"""A limit that an owner has stated, with its names matched to the classes and the actions."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import reduce

import numpy as np

from minrisk.basics.arrays import Bools
from minrisk.basics.size_limits import MAX_FORMULA_LENGTH, check_limit
from minrisk.criteria.limit_text import QUOTAS, Event, Kind, Name, Statement, mistake, quoted
from minrisk.data.names import Label, matches, name_key, suggestion
from minrisk.theory.formula import Formula, formula_text

_ERROR = "error"
_BINDING = {"or": 0, "and": 1, "not": 2}


@dataclass(frozen=True, eq=False)
class Stated:
    """The masks are c × k, and `counted` lies within `given`."""

    text: str
    """In one spelling, however it was typed."""
    kind: Kind
    counted: Bools
    given: Bools
    at_most: bool
    bound: float
    per: str | None
    amount: Formula | None
    unit: str | None = None

    @property
    def is_quota(self) -> bool:
        """A count or a sum, which `decide` enforces row by row. The others are rates, which the rule is set to keep."""
        return self.kind in QUOTAS

    @property
    def actions(self) -> Bools:
        """The actions that use up a quota."""
        return self.counted[0]


def stated(statement: Statement, classes: Sequence[Label], actions: Sequence[Label], correct: Bools) -> Stated:
    events, kind = _Events(statement.text, classes, actions, correct), statement.kind
    given = np.ones_like(correct) if statement.condition is None else events.mask(statement.condition)
    counted = events.mask(statement.event) & given
    if problem := _problem(statement, counted, given):
        raise mistake(statement.text, None, problem)
    inside = events.text(statement.event)
    if statement.condition is not None:
        inside += f" | {events.text(statement.condition)}"
    if statement.amount is not None:
        inside = f"{formula_text(statement.amount)} | {inside}"
    if kind in QUOTAS:
        quantity, bound = f"{kind}({inside})", f"{Decimal(repr(statement.bound)).normalize():f}"
    else:
        quantity, bound = f"{'' if kind == 'rate' else f'{kind} '}P({inside})", percent_text(statement.bound)
    per = ""
    if statement.per is not None:
        per = f" per {statement.unit}({quoted(statement.per)})" if statement.unit else f" per {quoted(statement.per)}"
    text = f"{quantity} {'<=' if statement.at_most else '>='} {bound}{per}"
    # A policy stores this spelling, which may be longer than the one that was typed.
    check_limit(len(text), MAX_FORMULA_LENGTH, "characters in a limit, written out", "Split it into several limits.")
    return Stated(
        text, kind, counted, given, statement.at_most, statement.bound, statement.per, statement.amount, statement.unit
    )


def percent_text(share: float) -> str:
    """Text that parses back to the same float."""
    return f"{Decimal(repr(share)).scaleb(2).normalize():f}%"


def names_an_action(mask: Bools) -> bool:
    return bool((mask != mask[:, :1]).any())


def _problem(statement: Statement, counted: Bools, given: Bools) -> str | None:
    if statement.kind in QUOTAS:
        if (counted != counted[0]).any():
            return f"a {statement.kind} is enforced while deciding, when no class is known. Name actions only."
        return None if names_an_action(counted) else "it must count some of the actions, and leave some other free."
    if statement.bound == (1 if statement.at_most else 0):
        return "every rule keeps that bound. Tighten it, or leave the limit out."
    if not given.any():
        return "no row can meet its condition."
    if not counted.any() or (counted == given).all():
        return f"under its condition the event {'always' if counted.any() else 'never'} happens, whatever the rule."
    if not names_an_action(counted) and not names_an_action(given):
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

    def mask(self, event: Event) -> Bools:
        if not isinstance(event, Name):
            parts = [self.mask(part) for part in event.parts]
            return (
                ~parts[0]
                if event.word == "not"
                else reduce(np.logical_and if event.word == "and" else np.logical_or, parts)
            )
        role, position = self._meaning(event)
        if role == _ERROR:
            return ~self.correct
        mask = np.zeros_like(self.correct)
        (mask if role == "class" else mask.T)[position] = True
        return mask

    def text(self, event: Event, within: int = 0) -> str:
        if isinstance(event, Name):
            role, position = self._meaning(event)
            if role == _ERROR:
                return _ERROR
            name = (self.classes if role == "class" else self.actions)[position]
            return f"{role}={quoted(name)}" if len(self._meanings(str(name))) > 1 else quoted(name)
        parts = [self.text(part, _BINDING[event.word]) for part in event.parts]
        text = f"not {parts[0]}" if event.word == "not" else f" {event.word} ".join(parts)
        return f"({text})" if _BINDING[event.word] < within else text

    def _meanings(self, text: str) -> list[tuple[str, int]]:
        found = [("class", j) for j in matches(text, self.classes)] + [
            ("action", i) for i in matches(text, self.actions)
        ]
        return found or ([(_ERROR, 0)] if name_key(text) == _ERROR else [])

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
            fitting = by_role[name.role] if name.role else list(dict.fromkeys([*self.classes, *self.actions, _ERROR]))
            problem = f"there is no {name.role or 'class or action'} {name.text!r}. {suggestion(name.text, fitting)}"
        raise mistake(self.limit, name.place, problem)
