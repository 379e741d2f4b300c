"""A note is plain text with a kind, by which a front end can place it."""

from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import PlainSerializer, PlainValidator, SerializationInfo

from minrisk.basics.record import Record

Kind: TypeAlias = Literal["general", "method", "flattery"]
"""`method` says how the model or the rule was chosen, and `flattery` that the figures may be too good."""


class Note(str):
    kind: Kind

    def __new__(cls, text: str, kind: Kind = "general") -> Self:
        note = super().__new__(cls, text)
        note.kind = kind
        return note


class _Stored(Record):
    text: str
    kind: Kind


def _read(value: Any) -> Note:
    if isinstance(value, str):
        return value if isinstance(value, Note) else Note(value)
    return Note(**dict(_Stored.model_validate(value)))


def _written(note: Note, info: SerializationInfo) -> str | dict[str, str]:
    """Only what is to be read back, as a policy file is, holds the kind."""
    return {"text": str(note), "kind": note.kind} if info.round_trip and note.kind != "general" else str(note)


Notes: TypeAlias = tuple[Annotated[Note, PlainValidator(_read), PlainSerializer(_written)], ...]
