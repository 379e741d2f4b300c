"""CSV text as columns of text. Polars reads it, but would pad a short row, so each record's fields are counted."""

import csv
import io
import re
from collections.abc import Sequence
from functools import cached_property
from itertools import islice

import numpy as np
import polars as pl

from minrisk.basics.arrays import Bools, Ints

MAX_RECORD_CHARACTERS = 2**24
_QUOTE, _LF, _CR = b'"\n\r'
_QUOTED = r'"[^"]*+(?:""[^"]*+)*+"'


class Records:
    """The whole records at the start of some text. What follows them is left in `rest`.

    `widths` has each record's number of fields, and `lines` the number of lines before each, and after the last.
    `is_broken` says that `rest` has a faulty quote, which no further text can mend.
    """

    def __init__(self, text: str, separator: str) -> None:
        self.separator = separator
        end = max(text.rfind("\n"), text.rfind("\r", 0, -1)) + 1
        data, faulty = _standard(text[:end], separator)
        self.is_broken = re.match(_QUOTED, faulty) is not None
        marks = np.frombuffer(data.translate(None, bytes(set(range(256)) - {ord(separator), _LF, _QUOTE})), np.uint8)
        breaks = marks == _LF
        self.lines = np.arange(np.count_nonzero(breaks) + 1)
        last_line = self.lines[-1]
        if _QUOTE in data:
            is_outside = ~np.logical_xor.accumulate(marks == _QUOTE) & (marks != _QUOTE)
            self.lines, breaks = self.lines[np.append(True, is_outside[breaks])], breaks[is_outside]
        self.widths = np.diff(np.flatnonzero(breaks), prepend=-1)
        size = len(data)
        for _ in range(self.lines[-1], last_line + 1):
            size = data.rfind(b"\n", 0, size)
        self._data, self.rest = data[: size + 1], data[size + 1 :].decode() + faulty + text[end:]

    def sample(self, count: int) -> list[list[str]]:
        """The first records, whatever their widths, to find the header among."""
        csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_CHARACTERS))
        return list(islice(csv.reader(io.StringIO(self._data.decode()), delimiter=self.separator), count))

    def frame(self, chosen: Bools, width: int, kept: Sequence[int]) -> pl.DataFrame:
        """The `kept` columns of the `chosen` records, which have that `width`. An empty field is null."""
        data = self._data
        if not chosen.all():
            data = np.frombuffer(data, np.uint8)[np.repeat(chosen, np.diff(self._starts))].tobytes()
        # Under a header of our own, Polars cannot take the first bytes for a byte-order mark or a compressed file.
        header = self.separator.join(f'"{position}"' for position in range(width)) + "\n"
        return pl.read_csv(
            header.encode() + data,
            separator=self.separator,
            infer_schema=False,
            null_values=[""] if _QUOTE in data else None,
            columns=None if len(kept) == width else list(kept),
        )

    def are_blank(self, rows: Ints, width: int) -> Bools:
        """Which hold nothing but spaces. But in a file of one column, "" is how a missing value is written."""
        blank = re.compile(rf'(?:[\s{re.escape(self.separator)}]|"\s*"(?!"))*+')
        texts = (self._data[self._starts[row] : self._starts[row + 1]].decode().strip() for row in rows)
        return np.array([bool(blank.fullmatch(text)) and (width > 1 or text != '""') for text in texts], bool)

    @cached_property
    def _starts(self) -> Ints:
        return np.append(0, np.flatnonzero(np.frombuffer(self._data, np.uint8) == _LF) + 1)[self.lines]


def _standard(text: str, separator: str) -> tuple[bytes, str]:
    """Whole lines in the form that Polars reads; and the rest of them, from a quote that does not close its field.

    People also type `7, "Smith, Jo"` and `5" disk`, and old Macs end a line with a carriage return.
    """
    data = text.encode()
    if (_QUOTE not in data and _CR not in data) or _is_standard(np.frombuffer(data, np.uint8), ord(separator)):
        return data, ""
    ends, spaces = rf"{re.escape(separator)}\r\n", "" if separator == " " else " *"
    quoted = rf"{spaces}({_QUOTED}){spaces}(?=[{ends}])"
    sound = re.match(rf'(?:(?>{quoted}|(?!")[^{ends}]*)[{ends}])*', text)
    assert sound is not None

    def mended(found: re.Match[str]) -> str:
        if found[0] == "\r":
            return "\n"
        return found[1] or '"' + found[0].replace('"', '""') + '"'

    odd = rf'(?<![^{ends}])(?:{quoted}|[^"{ends}]++"[^{ends}]*)|\r(?!\n)'
    return re.sub(odd, mended, sound[0]).encode(), text[sound.end() :]


def _is_standard(data: np.ndarray, separator: int) -> bool:
    if data[-1] != _LF or (data[np.flatnonzero(data == _CR) + 1] != _LF).any():
        return False
    # For a quote at the very start, index −1 finds the last line's end.
    at = np.flatnonzero(data == _QUOTE)
    neighbours = np.append(data[at[::2] - 1], data[at[1::2] + 1])
    return bool(np.isin(neighbours, (separator, _LF, _CR, _QUOTE)).all())
