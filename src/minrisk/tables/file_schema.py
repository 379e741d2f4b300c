"""What the batches of one file share."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from minrisk.data.names import position_of
from minrisk.tables.numbers import Decimals, Notation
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

    @cached_property
    def header(self) -> list[str]:
        """The names of the kept columns as the file has them: perhaps padded, empty or repeated."""
        return [self.file_header[position] for position in self.kept]

    @cached_property
    def named(self) -> list[int]:
        return [column for column, name in enumerate(self.header) if name.strip()]

    @cached_property
    def columns(self) -> tuple[str, ...]:
        return tuple(self.header[column].strip() for column in self.named)

    def notation(self, column: int) -> Notation:
        return self.decimals.notation(self.kept[column])

    def is_text(self, column: int) -> bool:
        return self.kept[column] in self._text_positions

    @cached_property
    def _text_positions(self) -> set[int]:
        names = [name.strip() for name in self.file_header]
        return {position_of(name, names, "column", "--text") for name in self.options.text}
