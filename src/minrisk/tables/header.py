"""Finding the header row under any title rows, and the columns in it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from minrisk.basics.errors import InputError
from minrisk.basics.messages import option
from minrisk.data.names import absent_column, listed, name_key, position_of, suggestion
from minrisk.data.numerals import NO_NUMBER, readings

HEADER_SEARCH_ROWS = 200
SAMPLE_ROWS = 1_000
_NAMES_THAT_PROVE = 4
_LONG_AXIS = 6


@dataclass(frozen=True)
class Wanted:
    """The columns that a table must have. One of the `hints` marks the header too, but may be absent.

    `for_loss` are those of the `names` that a loss reads: a stray word in a loss file becomes one.
    `for_policy` are those that a policy reads. The `optional` columns are read too, if the table has them.
    """

    names: Sequence[str] = ()
    patterns: Sequence[str] = ()
    only: bool = False
    hints: Sequence[str] = ()
    for_loss: Sequence[str] = ()
    for_policy: Sequence[str] = ()
    optional: Sequence[str] = ()

    def header(self, rows: Sequence[Sequence[str]], source: str, no_header: bool) -> tuple[list[str], int]:
        """The columns' names, and how many of the `rows` come before the data."""
        if no_header:
            width = next((len(row) for row in rows if any(row)), 1)
            is_x = width == 1 and "x" in self.names
            return ["x"] if is_x else [f"x{position + 1}" for position in range(width)], 0
        position, vouched = self.header_row(rows)
        # A file that has several of the wanted names has a header, however odd.
        is_sure = self.hints or (vouched and len(self.names) >= _NAMES_THAT_PROVE)
        if not is_sure and _looks_like_data(rows[position], rows[position + 1 :]):
            raise InputError(
                f"{source} seems to have no header: its first row is {listed(rows[position], 5)}. Add "
                f"{option('no_header')} to name the columns x1, x2, …; or, if that row is the header, put a word in "
                "one of its names."
            )
        return list(rows[position]), position + 1

    def header_row(self, rows: Sequence[Sequence[str]]) -> tuple[int, bool]:
        """The header's position, and whether its names vouch for it. Otherwise it is the first well-filled row."""
        rows = rows[:HEADER_SEARCH_ROWS]
        filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
        most = max(filled, default=0)
        full = next((position for position, count in enumerate(filled) if 2 * count > most), 0)
        if not self._count:
            return full, False
        # A title may hold the name of a column, so sparse rows come last.
        order = sorted(range(len(rows)), key=lambda position: 2 * filled[position] <= most)
        closest, closest_count = full, 0
        for position in order:
            count = self._found_in(rows[position])
            if count and self._is_data(rows, position):
                continue
            if count == self._count:
                return position, True
            if count > closest_count:
                closest, closest_count = position, count
        return closest, False

    def kept(self, header: Sequence[str], source: str) -> list[int]:
        """The positions of the columns to read. A wanted column that is absent is an error."""
        names = [name.strip() for name in header]
        keys = [name_key(name) for name in names]
        named = [name for name in names if name]
        found = set()
        spellings: dict[str, list[int]] = {}
        for position, key in enumerate(keys):
            spellings.setdefault(key, []).append(position)
        for name in self.names:
            positions = spellings.get(name_key(name), [])
            if len(positions) == 1 and names[positions[0]]:
                found.add(positions[0])
                continue
            if name in self.for_policy and not positions:
                raise absent_column(name, self.for_policy, named, source)
            if name in self.for_loss and not positions:
                raise InputError(
                    f"The loss reads a column {name!r}, which {source} does not have. Add the column, or correct the "
                    f"loss, whose cells must be numbers or formulas. {suggestion(name, named)}"
                )
            alike = [names[position] for position in positions]
            if len(alike) > 1 and not set(alike) <= set(self.names):
                raise InputError(
                    f"The header of {source} has the columns {listed(alike)}, and letter case does not tell columns "
                    f"apart, so {name!r} could be either. Rename or remove one of them."
                )
            found.add(names.index(named[position_of(name.strip(), named, "column", source)]))
        for pattern in self.patterns:
            matching = {position for position, key in enumerate(keys) if _pattern_test(pattern).fullmatch(key)}
            if not matching:
                raise InputError(f"No column of {source} matches {pattern!r}. Its columns are {listed(named)}.")
            found |= matching
        present = {position for name in self.optional for position in spellings.get(name_key(name), [])}
        return sorted(found | present) if self.only and found else list(range(len(header)))

    def _is_data(self, rows: Sequence[Sequence[str]], position: int) -> bool:
        """Whether a row has a wanted name only as a value, as with `--target bad`, or an action named `action`."""
        row = rows[position]
        alike = [(at, other) for at, other in enumerate(rows) if len(other) == len(row) and at != position]
        above = [other for at, other in alike if at < position]
        # Only a row under something that could be a header can be data.
        if not any(any(other) and all(cell.strip() for cell in other[1:]) for other in above):
            return False
        if self.hints:
            return any(readings(cell.strip()) for cell in row)
        keys = set(map(name_key, self.names))
        columns = [column for column, cell in enumerate(row) if name_key(cell) in keys]
        return any(other[column] == row[column] for column in columns for _, other in alike)

    def _found_in(self, row: Sequence[str]) -> int:
        keys = {name_key(cell) for cell in row}
        patterns = sum(any(map(_pattern_test(pattern).fullmatch, keys)) for pattern in self.patterns)
        return sum(name_key(name) in keys for name in self.names) + patterns + (not keys.isdisjoint(self.hints))

    @property
    def _count(self) -> int:
        return len(self.names) + len(self.patterns) + bool(self.hints)


def _looks_like_data(row: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """Whether each cell is a number, or a word that comes again in its column.

    Numbers that count (0, 1, 2, as pandas writes) or that rise for long (wavelengths) are names.
    """
    cells = {column: cell.strip() for column, cell in enumerate(row) if cell.strip()}
    numbers = {column: min(found.values()) for column, cell in cells.items() if (found := readings(cell))}
    below = [other for other in below if len(other) == len(row) and other != row]
    words = (column for column, cell in cells.items() if column not in numbers and cell.lower() not in NO_NUMBER)
    if not numbers or not all(any(other[column].strip() == cells[column] for other in below) for column in words):
        return False
    if len(numbers) < len(cells):
        return True
    values = list(numbers.values())
    steps = {after - before for before, after in pairwise(values)}
    counts = all(cell.isdigit() for cell in cells.values()) and (steps == {1} or values == [0])
    return not counts and not (len(values) >= _LONG_AXIS and min(steps) > 0)


def _pattern_test(pattern: str) -> re.Pattern[str]:
    return re.compile(".+".join(map(re.escape, name_key(pattern).split("{class}"))))
