"""A stated limit without its notation: "at most 3% of the rows that get approve are bad"."""

from __future__ import annotations

from typing import TYPE_CHECKING

from minrisk.data.names import matches
from minrisk.limits.text import COMPARISON, Event, Name, parse_limit
from minrisk.summary.text.phrases import action_words, class_words, is_bare, short, stated_percent
from minrisk.theory.formula import formula_text

if TYPE_CHECKING:
    from minrisk.summary.record import Summary


def plain_limit(summary: Summary, text: str) -> str:
    """The text as it stands where its events are nested, since words would blur the brackets."""
    limit = parse_limit(text)
    if limit.kind == "mean":
        return f"the tests cost at most {short(limit.bound, 12)} per row, on average"
    event, condition = _event_words(summary, limit.event), _event_words(summary, limit.condition)
    if not event or condition is None:
        return text
    rows = f"the rows that {condition}" if condition else "all rows"
    each = "" if limit.per is None else f", for each {limit.per}"
    if limit.unit is not None:
        each = f", for each {limit.unit} of {limit.per}"
    if limit.kind == "count":
        return f"at most {short(limit.bound, 12)} rows {event}{each}"
    if limit.amount is not None:
        total = f"{formula_text(limit.amount)} adds up to at most {short(limit.bound, 12)}"
        return f"over the rows that {event}, {total}{each}"
    bound = stated_percent(limit.bound)
    if limit.kind == "rate":
        return f"at {'most' if limit.at_most else 'least'} {bound} of {rows} {event}{each}"
    share = f"of {rows}, the share that {event}"
    if limit.kind == "ratio":
        return f"{share} is, for each {limit.per}, at least {bound} of what it is for any other"
    return f"{share} differs by at most {bound.removesuffix('%')} percentage points from one {limit.per} to another"


def _event_words(summary: Summary, event: Event | None) -> str | None:
    if event is None:
        return ""
    if isinstance(event, Name):
        return _name_words(summary, event)
    parts = [part for part in event.parts if isinstance(part, Name)]
    if len(parts) < len(event.parts):
        return None
    if event.word == "not":
        return _name_words(summary, parts[0], is_denied=True)
    return f" {event.word} ".join(_name_words(summary, part) for part in parts)


def _name_words(summary: Summary, name: Name, is_denied: bool = False) -> str:
    if name.role == COMPARISON:
        return f"{'do not have' if is_denied else 'have'} {name.text}"
    if name.role != "action" and matches(name.text, summary.classes):
        words = class_words(name.text, summary.target)
        if summary.target is not None and is_bare(name.text):
            return f"{'do not have' if is_denied else 'have'} {words}"
        return f"are {'not ' if is_denied else ''}{words}"
    get = "do not get" if is_denied else "get"
    if matches(name.text, (*summary.actions, *summary.tests)):
        return f"{get} {action_words(name.text)}"
    return "get a correct action" if is_denied else "do not get a correct action"
