"""What the user may say about a file. Each field is a flag of the command line."""

import codecs
from collections.abc import Sequence
from dataclasses import dataclass

from minrisk.basics.errors import InputError
from minrisk.basics.messages import option

_SEPARATOR_NAMES = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "pipe": "|", "space": " "}
_DECIMAL_MARKS = {"point": ".", "comma": ",", ".": ".", ",": ","}


@dataclass(frozen=True)
class ReadOptions:
    encoding: str = "utf-8"
    sheet: str | None = None
    separator: str | None = None
    decimal: str | None = None
    missing: Sequence[str] = ()
    text: Sequence[str] = ()
    not_missing: Sequence[str] = ()
    no_header: bool = False

    def __post_init__(self) -> None:
        try:
            "a".encode(self.encoding)
            codecs.getincrementaldecoder(self.encoding)
        except (LookupError, ValueError):
            raise InputError(
                f"Unknown {option('encoding', self.encoding)}. Use a name such as utf-8, cp1252, gb18030 or utf-16."
            ) from None
        mark = self.separator_mark
        if mark is not None and (len(mark) != 1 or not mark.isascii() or mark in '"\r\n'):
            raise InputError(f"{option('separator')} must be one ASCII character, such as ';', or 'tab', not {mark!r}.")
        if self.decimal is not None and self.decimal not in _DECIMAL_MARKS:
            raise InputError(f"{option('decimal')} must be 'point' or 'comma', not {self.decimal!r}.")

    @property
    def separator_mark(self) -> str | None:
        return None if self.separator is None else _SEPARATOR_NAMES.get(self.separator, self.separator)

    @property
    def decimal_mark(self) -> str | None:
        return None if self.decimal is None else _DECIMAL_MARKS[self.decimal]
