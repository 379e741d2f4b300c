"""The columns that `decide --reasons` adds."""

from typing import Any

import numpy as np
import polars as pl

from minrisk.basics.arrays import Floats, Ints
from minrisk.explain.reasons import reasons
from minrisk.policy.policy import Policy
from minrisk.tables.file_rows import FileRows
from minrisk.tables.write import Named


def reason_columns(
    policy: Policy, rows: FileRows, count: int, taken: Ints, how: dict[str, Any]
) -> dict[str, Named | Floats]:
    """`taken` are these rows' actions, and `how` is what `Policy.action_index` was given to find them."""
    draw = {"id": how["id"], "seed": how["seed"], "first_row": rows.offset}
    columns = reasons(policy.decider, policy.summary, rows, count, taken, **draw).to_dict()
    del columns["action"]
    return {name: _as_text(values) if values.dtype == object else values for name, values in columns.items()}


def _as_text(values: np.ndarray) -> Named:
    """One column of reasons holds numbers and categories alike, and must have the same type in every batch."""
    positions: dict[str, int] = {}
    index = [None if value is None else positions.setdefault(str(value), len(positions)) for value in values.tolist()]
    # A null position gives an empty cell. The last name only makes a column of nothing but those a column of text.
    nullable: Any = pl.Series(index, dtype=pl.UInt32)
    return Named(nullable, [*positions, ""])
