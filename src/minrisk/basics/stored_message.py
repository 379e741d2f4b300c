"""A message as a field of a record."""

from typing import Annotated, Any, TypeAlias

from pydantic import Field, PlainSerializer, PlainValidator, SerializationInfo

from minrisk.basics.messages import Kind, Message, spelt, worded
from minrisk.basics.record import Record


class _Stored(Record):
    text: str
    kind: Kind
    option: str | None = Field(default=None, pattern=r"^[a-z_]+$")
    command_line: str | None = None


def _read(value: Any) -> Message:
    if isinstance(value, str):
        return Message(value)
    stored = _Stored.model_validate(value)
    if stored.option is None:
        return Message(stored.text, stored.kind)
    marked = worded(stored.option, python=stored.text, command_line=stored.command_line or stored.text)
    return Message(marked, stored.kind)


def _written(text: str, info: SerializationInfo) -> str | dict[str, str]:
    """Only what is to be read back, as a policy file is, holds more than the text."""
    message = Message(text)
    if not info.round_trip or (message.kind == "general" and message.option is None):
        return str(message)
    stored = {"text": spelt(message.marked, "python"), "kind": message.kind}
    if message.option is None:
        return stored
    return stored | {"option": message.option, "command_line": spelt(message.marked, "command_line")}


StoredMessage: TypeAlias = Annotated[str, PlainValidator(_read), PlainSerializer(_written)]
"""Takes any text, and holds a `Message`."""
