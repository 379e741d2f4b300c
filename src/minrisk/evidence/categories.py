"""Which of a column's categories a model knows by name. The rare ones share a pool, and their names are not kept."""

from collections.abc import Mapping, Sequence

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.data.names import category_text
from minrisk.data.rows import Categories
from minrisk.evidence.base import Training

WEIGHT, ROWS = 0, 1


def category_tallies(training: Training, name: str) -> dict[str, Floats]:
    """Each class's `WEIGHT` and `ROWS`, 2 × c, in each category that occurs, by the category's one spelling."""
    column, c = training.rows.categories(name), training.class_count
    cells, size = (column.codes + 1) * c + training.labels, (len(column.values) + 1) * c
    tables = [np.bincount(cells, weights, size).reshape(-1, c)[1:] for weights in (training.weights, None)]
    table = np.stack(tables, axis=1).astype(float)
    tallies: dict[str, Floats] = {}
    for code in np.flatnonzero(table[:, ROWS].any(axis=1)):
        text = category_text(column.values[code])
        tallies[text] = tallies.get(text, 0.0) + table[code]
    return tallies


def named_categories(
    tallies: Mapping[str, Floats], fewest_rows: int, most: int | None = None
) -> tuple[tuple[str, ...], bool]:
    """The `most` heaviest that have enough rows, in the order of their text; and whether the rest fill a pool."""
    common = [text for text, tally in tallies.items() if tally[ROWS].sum() >= fewest_rows]
    named = set(sorted(common, key=lambda text: (-tallies[text][WEIGHT].sum(), text))[:most])
    rest = sum(tally[ROWS].sum() for text, tally in tallies.items() if text not in named)
    return tuple(sorted(named)), bool(rest >= fewest_rows)


def category_positions(column: Categories, named: Sequence[str], pooled: bool) -> Ints:
    """Each row's position among the `named`, after which comes the pool. −1 at a gap, and for others with no pool."""
    positions = column.positions_in(named)
    return np.where((positions < 0) & (column.codes >= 0), len(named), positions) if pooled else positions
