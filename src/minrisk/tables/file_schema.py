"""What the batches of one file share."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from minrisk.basics.messages import option
from minrisk.data.names import position_of
from minrisk.data.numerals import Notation
from minrisk.data.reading import Reading, Words
from minrisk.tables.numbers import Decimals
from minrisk.tables.options import ReadOptions


@dataclass(frozen=True, eq=False)
class Layout:
    """`kept` are the positions in `file_header` of the columns that are read. `unit` is what the file numbers."""

    source: str
    file_header: Sequence[str]
    kept: Sequence[int]
    options: ReadOptions
    decimals: Decimals
    unit: str = "row"
    typed: Collection[int] = ()
    """The positions of the columns whose text is text by the file's own word, unlike a CSV file's."""
    currencies: dict[str, set[str]] = field(default_factory=dict)
    """The signs that each column has shown so far."""

    @cached_property
    def header(self) -> list[str]:
        """The names of the kept columns as the file has them: perhaps padded, empty or repeated."""
        return [self.file_header[position] for position in self.kept]

    @cached_property
    def frame_names(self) -> list[str]:
        """The same, as Polars and Parquet accept them: none empty, none repeated."""
        taken, seen, names = set(self.file_header), set(), []
        for position, name in zip(self.kept, self.header, strict=True):
            if not name.strip() or name in seen:
                name = f"{name.strip() or 'column'}_{position + 1}"
                while name in taken:
                    name += "_"
                taken.add(name)
            seen.add(name)
            names.append(name)
        return names

    @cached_property
    def named(self) -> list[int]:
        return [column for column, name in enumerate(self.header) if name.strip()]

    @cached_property
    def columns(self) -> tuple[str, ...]:
        return tuple(self.header[column].strip() for column in self.named)

    def notation(self, column: int) -> Notation:
        return self.decimals.notation(self.kept[column])

    def is_typed(self, column: int) -> bool:
        return self.kept[column] in self.typed

    @cached_property
    def reading(self) -> Reading:
        options, names = self.options, [name.strip() for name in self.file_header]
        reading = Reading(tuple(options.text), _words(options.missing), _words(options.not_missing))
        for column, argument in reading.named_columns():
            position_of(column, names, "column", option(argument))
        return reading


def _words(texts: Sequence[str]) -> Words:
    """From WORD or COLUMN=WORD. A leading = makes the rest one word for every column, though it hold another =."""
    words = []
    for text in texts:
        column, _, word = ("", "", text[1:]) if text.startswith("=") else text.replace("＝", "=").rpartition("=")
        words.append((column.strip() or None, word.strip()))
    return tuple(words)
