"""Errors and warnings. A message names the cause, the place and the remedy."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_LONGEST_START, _LONGEST_END = 1_200, 700


class InputError(ValueError):
    """The data, the loss, an argument or a file cannot be used as given."""

    def __str__(self) -> str:
        """A message may quote a value of any length. Its start holds the place, and its end the remedy."""
        message = super().__str__()
        if len(message) <= _LONGEST_START + _LONGEST_END:
            return message
        return f"{message[:_LONGEST_START]} … {message[-_LONGEST_END:]}"


class InfeasibleError(ValueError):
    """The limits that were asked for cannot be met, or cannot be guaranteed on so few rows."""


class RunError(RuntimeError):
    """A test could not be done. `results` is the table that was given to `run`, with every result obtained so far."""

    def __init__(self, message: str, results: object = None) -> None:
        super().__init__(message)
        self.results = results


class MinriskWarning(UserWarning):
    """The result stands, but something about it deserves a look."""


_collector: ContextVar[list[str] | None] = ContextVar("warnings", default=None)


def warn(message: str) -> None:
    """Issue a warning, or hand it to the enclosing `held_warnings`."""
    held = _collector.get()
    if held is None:
        warnings.warn(message, MinriskWarning, stacklevel=_levels_to_caller())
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
