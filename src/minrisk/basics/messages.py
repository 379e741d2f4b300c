"""The text of an error, a warning, a note or a finding, in the terms of whoever reads it.

`f"Add rows, or use {option('confidence', None)}."` reads "… use confidence=None." in Python, and
"… use --confidence none." on the command line.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Literal, Self, TypeAlias

from minrisk.basics.options import spelling_of

Kind: TypeAlias = Literal["general", "method", "flattery", "input", "infeasible", "run"]
"""`method` says how the model or the rule was chosen, and `flattery` that the figures may be too good. The last three
are the kinds of error."""

# Unicode sets these noncharacters aside for a program's own use, so no user's text is taken for a mark.
_OPEN, _PART, _CLOSE = "\ufdd0\ufdd1\ufdd2"
_MARK = re.compile(f"{_OPEN}(?P<option>\\w+){_PART}(?P<python>.*?){_PART}(?P<command_line>.*?){_CLOSE}", re.DOTALL)

_other_flags: ContextVar[Mapping[str, str] | None] = ContextVar("other_flags", default=None)
"""None while the reader is in Python."""


@contextmanager
def on_command_line(**other_flags: str) -> Iterator[None]:
    """Messages made or loaded meanwhile name flags. `other_flags` replace the usual ones of some options."""
    token = _other_flags.set(other_flags)
    try:
        yield
    finally:
        _other_flags.reset(token)


def option(name: str, *value: Any) -> str:
    """Refer to an option, in text that will become a `Message`. The value `...` shows what form one takes."""
    spelling = spelling_of(name)
    spelling = spelling._replace(flag=(_other_flags.get() or {}).get(name, spelling.flag))
    return worded(name, python=spelling.in_python(*value), command_line=spelling.on_command_line(*value))


def worded(name: str, *, python: str, command_line: str) -> str:
    """As `option`, where the front ends need different words. Each may refer to options."""
    python, command_line = spelt(python, "python"), spelt(command_line, "command_line")
    return f"{_OPEN}{name}{_PART}{python}{_PART}{command_line}{_CLOSE}"


def spelt(text: str, front_end: Literal["python", "command_line"]) -> str:
    """Marked text as one front end words it."""
    return _MARK.sub(lambda mark: mark[front_end], text)


class Message(str):
    """Plain text, spelt for the present front end. It keeps both spellings, for when it is stored or pickled."""

    kind: Kind
    marked: str
    """The text as it was given. Quote this in another message, so that its options stay options."""

    def __new__(cls, text: str, kind: Kind | None = None) -> Self:
        if isinstance(text, Message):
            kind = kind or text.kind
            text = text.marked
        message = super().__new__(cls, spelt(text, "python" if _other_flags.get() is None else "command_line"))
        message.marked, message.kind = text, kind or "general"
        return message

    def __reduce__(self) -> tuple[Any, ...]:
        return Message, (self.marked, self.kind)

    @property
    def option(self) -> str | None:
        """The first option that it refers to."""
        return mark["option"] if (mark := _MARK.search(self.marked)) else None
