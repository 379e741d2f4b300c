"""Sentences and tables, laid out for a terminal."""

import textwrap
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import NamedTuple

_WIDTH = 100


@dataclass(frozen=True)
class Table:
    """Each row starts with its name."""

    title: str
    header: list[str]
    rows: list[list[str]]
    words_last: bool = False
    """Whether the last column holds words, which are not lined up on the right as figures are."""

    @classmethod
    def of_columns(cls, title: str, columns: Mapping[str, Iterable[str]]) -> "Table":
        """A short column is filled out with blanks."""
        return cls(title, list(columns), [list(row) for row in zip_longest(*columns.values(), fillvalue="")])


class Passage(NamedTuple):
    """It is left out if it has no sentences."""

    sentences: Sequence[str]
    title: str = ""


def page(blocks: Iterable[list[str]]) -> str:
    """Blocks of lines, with a blank line between them."""
    return "\n\n".join("\n".join(map(printable, lines)) for lines in blocks if lines)


def wrapped(sentences: Sequence[str], indent: str = "  ") -> list[str]:
    wrapper = textwrap.TextWrapper(_WIDTH, indent, indent + "  ", break_long_words=False, break_on_hyphens=False)
    return [line for sentence in sentences for line in wrapper.wrap(sentence)]


def table_lines(table: Table | None) -> list[str]:
    if table is None:
        return []
    rows = [table.header, *table.rows] if table.header else table.rows
    widths = [max(map(width_of, column)) for column in zip(*rows, strict=True)]
    lines = [table.title]
    for row in rows:
        gaps = [" " * (width - width_of(cell)) for cell, width in zip(row, widths, strict=True)]
        cells = [row[0] + gaps[0], *(gap + cell for gap, cell in zip(gaps[1:], row[1:], strict=True))]
        lines.append("  ".join(["", *cells[:-1], row[-1] if table.words_last else cells[-1]]).rstrip())
    return lines


def width_of(text: str) -> int:
    """Columns in a terminal: Chinese characters take two, and combining accents none."""
    return sum(1 + (unicodedata.east_asian_width(char) in "WF") for char in text if not unicodedata.combining(char))


def printable(line: str) -> str:
    """A name must not break the line, or steer the terminal."""
    return "".join(" " if unicodedata.category(char) == "Cc" else char for char in line)
