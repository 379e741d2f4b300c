"""Splitting CSV text into records. Polars takes blocks that are regular; Python's `csv` takes the others."""

import csv
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from minrisk.basics.arrays import Ints
from minrisk.basics.errors import InputError

MAX_RECORD_CHARACTERS = 2**24
_QUOTE, _LF, _CR = b'"\n\r'


class QuoteError(InputError):
    """A record cannot be split into fields."""


@dataclass(frozen=True)
class Block:
    """The whole records of some text, the line on which each starts, and the text that is left."""

    frame: pl.DataFrame
    lines: Ints
    rest: str
    rest_line: int


class Records:
    """Iterates over (line, fields). Unless the text is `final`, a last record that may go on is left in `rest`."""

    def __init__(self, text: str, separator: str, source: str, line: int = 1, *, final: bool) -> None:
        self._lines = io.StringIO(text, newline="").readlines()
        self._separator, self._source, self._first, self._final = separator, source, line, final
        self._used = 0

    def __iter__(self) -> Iterator[tuple[int, list[str]]]:
        csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_CHARACTERS))
        whole = self._lines if self._final or self.rest.endswith("\n") else self._lines[:-1]
        reader = csv.reader(whole, delimiter=self._separator, strict=True)
        try:
            for fields in reader:
                start, self._used = self._used, reader.line_num
                if ' "' in whole[start] and any(
                    field.startswith(" ") and field.lstrip()[:1] == '"' for field in fields
                ):
                    # Typed by hand, as in: 7, "Smith, Jo"
                    fields = next(csv.reader(whole[start : self._used], reader.dialect, skipinitialspace=True))
                yield self._first + start, fields
        except csv.Error:
            if self._final or reader.line_num < len(whole):
                raise QuoteError(
                    f'In line {self.rest_line} of {self._source}, a field opens with a quote (") but does not end '
                    'with one. Close the quote, and double any quote inside the field ("").'
                ) from None

    @property
    def rest(self) -> str:
        return "".join(self._lines[self._used :])

    @property
    def rest_line(self) -> int:
        return self._first + self._used


@dataclass(frozen=True)
class Splitter:
    """Turns the text under a header into columns of text. An empty field is null, and a blank row is skipped."""

    source: str
    separator: str
    names: Sequence[str]
    kept: Sequence[int]

    def split(self, text: str, line: int, *, final: bool) -> Block:
        return self.split_regular(text, line, final=final) or self.split_any(text, line, final=final)

    def split_any(self, text: str, line: int, *, final: bool) -> Block:
        records, width = Records(text, self.separator, self.source, line, final=final), len(self.names)
        rows, lines = [], []
        for start, fields in records:
            # In a file of one column, "" is how a missing value is written.
            if "".join(fields).strip() or (width == 1 and fields == [""]):
                if len(fields) != width:
                    raise self._ragged(start, len(fields))
                rows.append(fields)
                lines.append(start)
        columns = [pl.Series(self.names[i], [row[i] or None for row in rows], pl.String) for i in self.kept]
        return Block(pl.DataFrame(columns), np.array(lines, np.intp), records.rest, records.rest_line)

    def split_regular(self, text: str, line: int, *, final: bool) -> Block | None:
        """None unless every record has the header's width and standard quotes. Polars would pad a short one."""
        data, width = text.encode(), len(self.names)
        whole, separator, quoted = data.rfind(b"\n") + 1, ord(self.separator), _QUOTE in data
        if quoted or _CR in data:
            found = _record_ends(np.frombuffer(data, np.uint8, whole), separator, width)
        else:
            found = _line_ends(data, whole, separator, width)
        if found is None:
            return None
        size, lines_used = found
        if final and size < len(data):
            return None
        # Under a header of our own, Polars cannot take the first bytes for a byte-order mark or a compressed file.
        header = self.separator.join(f'"{position}"' for position in range(width)) + "\n"
        frame = pl.read_csv(
            b"".join((header.encode(), memoryview(data)[:size])),
            separator=self.separator,
            infer_schema=False,
            null_values=[""] if quoted else None,
            columns=None if len(self.kept) == width else list(self.kept),
        )
        if frame.height != len(lines_used) - 1 or _has_blank_row(frame):
            return None
        frame.columns = [self.names[position] for position in self.kept]
        return Block(frame, line + lines_used[:-1], data[size:].decode(), line + int(lines_used[-1]))

    def _ragged(self, line: int, count: int) -> InputError:
        width = len(self.names)
        if count < width:
            remedy = "Give every row all its fields, empty ones too, or remove the row if it is a note."
        elif width == 1 and self.separator == ",":
            remedy = "If its comma is a decimal mark, add --decimal comma."
        else:
            remedy = f"Put quotes around a value that holds {self.separator!r}."
        return InputError(
            f"The row in line {line} of {self.source} has {count} field(s), but the header has {width}. "
            f"{remedy} If fields are not parted by {self.separator!r}, give --separator."
        )


def _line_ends(data: bytes, whole: int, separator: int, width: int) -> tuple[int, Ints] | None:
    """`_record_ends` for text without quotes or carriage returns, whose separators and breaks must just repeat."""
    marks = data.translate(None, bytes(set(range(256)) - {separator, _LF}))
    count = marks.count(_LF)
    row = bytes([separator]) * (width - 1) + b"\n"
    regular = 0 < count * width <= len(marks) and marks.startswith(row * count)
    return (whole, np.arange(count + 1)) if regular else None


def _record_ends(data: np.ndarray, separator: int, width: int) -> tuple[int, Ints] | None:
    """The size of the whole records, and the number of lines before each and after the last. None if irregular."""
    breaks, quotes = data == _LF, data == _QUOTE
    if (data[np.flatnonzero(data == _CR) + 1] != _LF).any():
        return None
    field_ends = breaks | (data == separator)
    if quoted := quotes.any():
        # The text ends in a line break, which index −1 finds for a quote at the very start.
        at = np.flatnonzero(quotes)
        before, after = data[at[::2] - 1], data[at[1::2] + 1]
        if not (
            np.isin(before, (separator, _LF, _QUOTE)).all() and np.isin(after, (separator, _LF, _CR, _QUOTE)).all()
        ):
            return None
        field_ends &= ~np.logical_xor.accumulate(quotes)
    at = np.flatnonzero(field_ends)
    last_fields = np.flatnonzero(breaks[at])
    if not len(last_fields) or (np.diff(last_fields, prepend=-1) != width).any():
        return None
    ends = at[last_fields] + 1
    lines = np.searchsorted(np.flatnonzero(breaks), np.append(0, ends)) if quoted else np.arange(len(ends) + 1)
    return int(ends[-1]), lines


def _has_blank_row(frame: pl.DataFrame) -> bool:
    for position in range(frame.width):
        blank = frame.to_series(position).str.strip_chars().fill_null("") == ""
        if not blank.any():
            return False
        frame = frame.filter(blank)
    return True
