"""Some of the rows, copied out of their table so that they can be pooled, altered and decided again."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.data.frames import MappingRows
from minrisk.data.rows import Rows
from minrisk.decision.batches import read_rows
from minrisk.decision.decider import Decider


@dataclass(frozen=True, eq=False)
class Sample:
    draws: Floats
    """A uniform number for each row. The rows below any cutoff are a random sample."""
    periods: Floats
    posteriors: Floats
    columns: dict[str, np.ndarray]
    groups: Ints | None

    @classmethod
    def joined(cls, parts: Sequence["Sample"]) -> "Sample":
        arrays = zip(*((part.draws, part.periods, part.posteriors) for part in parts), strict=True)
        draws, periods, posteriors = map(np.concatenate, arrays)
        columns = {name: np.concatenate([part.columns[name] for part in parts]) for name in parts[0].columns}
        groups = [part.groups for part in parts if part.groups is not None]
        return cls(draws, periods, posteriors, columns, np.concatenate(groups) if groups else None)

    def __len__(self) -> int:
        return len(self.draws)

    def take(self, index: Ints) -> "Sample":
        columns = {name: values[index] for name, values in self.columns.items()}
        groups = None if self.groups is None else self.groups[index]
        return Sample(self.draws[index], self.periods[index], self.posteriors[index], columns, groups)

    def rows(self, decider: Decider, replaced: dict[str, np.ndarray] | None = None) -> Rows:
        return read_rows(decider, MappingRows(self.columns | (replaced or {}), len(self)))


def copied_columns(decider: Decider, rows: Rows) -> dict[str, np.ndarray]:
    """Numbers as floats, and categories as objects."""
    known = {column.name: column.kind == "numbers" for column in decider.reference.columns} if decider.reference else {}
    known |= dict.fromkeys(decider.evidence.required_columns + decider.loss.columns, True)
    columns = {}
    for name in decider.without_quotas.columns:
        if known[name] if name in known else name not in decider.limit_columns and rows.is_numeric(name):
            columns[name] = rows.numbers(name)
        else:
            columns[name] = rows.categories(name).per_row()
    return columns
