"""Errors and warnings. A message names the cause, the place and the remedy."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

from minrisk.basics.messages import Kind, Message

_LONGEST_START, _LONGEST_END = 1_200, 700


class _WithMessage(Exception):
    """`kind` says what sort of message it is, and `option` names the first option that it refers to, if any."""

    kind: Kind = "general"

    def __init__(self, message: str = "") -> None:
        self.message = message if isinstance(message, Message) else Message(str(message), self.kind)
        self.kind = self.message.kind
        super().__init__(self.message)

    @property
    def option(self) -> str | None:
        return self.message.option


class InputError(_WithMessage, ValueError):
    """The data, the loss, an argument or a file cannot be used as given."""

    kind = "input"

    def __str__(self) -> str:
        """A message may quote a value of any length. Its start holds the place, and its end the remedy."""
        message = super().__str__()
        if len(message) <= _LONGEST_START + _LONGEST_END:
            return message
        return f"{message[:_LONGEST_START]} … {message[-_LONGEST_END:]}"


class InfeasibleError(_WithMessage, ValueError):
    """The limits that were asked for cannot be met, or cannot be guaranteed on so few rows."""

    kind = "infeasible"


class RunError(_WithMessage, RuntimeError):
    """A test could not be done. `results` is the table that was given to `run`, with every result obtained so far."""

    kind = "run"

    def __init__(self, message: str, results: object = None) -> None:
        super().__init__(message)
        self.results = results


class MinriskWarning(_WithMessage, UserWarning):
    """The result stands, but something about it deserves a look."""


@contextmanager
def amended(kind: type[InputError | InfeasibleError], before: str = "", after: str = "") -> Iterator[None]:
    """Add what only the caller knows to the message of an error of this kind."""
    try:
        yield
    except kind as error:
        raise kind(before + error.message.marked + after) from None


def prefixed(words: str) -> AbstractContextManager[None]:
    """Put `words`, which say where the fault is, before the message of an `InputError`."""
    return amended(InputError, before=words)


_collector: ContextVar[list[str] | None] = ContextVar("warnings", default=None)


def warn(*messages: str) -> None:
    """Issue each as a warning, or hand it to the enclosing `held_warnings`."""
    held = _collector.get()
    for message in map(Message, messages):
        if held is None:
            warnings.warn(MinriskWarning(message), stacklevel=_levels_to_caller())
        elif message not in held:
            held.append(message)


def _levels_to_caller() -> int:
    """The `stacklevel` at which `warn` names the first line that is not ours."""
    frame, level = sys._getframe(1), 1
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] in ("minrisk", "contextlib"):
        frame, level = frame.f_back, level + 1
    return level


@contextmanager
def held_warnings() -> Iterator[list[str]]:
    """Collect our warnings instead of issuing them: to store them in a summary, or to quiet a fold."""
    held: list[str] = []
    token = _collector.set(held)
    try:
        yield held
    finally:
        _collector.reset(token)
