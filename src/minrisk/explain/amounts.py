"""A small, a typical and a large value of the columns that a loss or a price reads, at which to state a rule."""

from dataclasses import replace

import numpy as np

from minrisk.basics.arrays import Floats
from minrisk.basics.privacy import FEWEST_ROWS
from minrisk.data.frames import as_rows
from minrisk.data.rows import Rows
from minrisk.decision.decider import Decider
from minrisk.evidence.sequential.learnt import LearntTests
from minrisk.theory.loss import Loss

Amounts = dict[str, float]
_MOST_ROWS = 100_000


def amount_columns(decider: Decider) -> list[str]:
    tests = decider.evidence.tests if isinstance(decider.evidence, LearntTests) else ()
    return list(dict.fromkeys([*decider.loss.columns, *(name for test in tests for name in test.price_columns)]))


def round_amounts(decider: Decider, rows: Rows) -> tuple[Amounts, ...]:
    names = amount_columns(decider)
    columns = [_round_means(rows.numbers(name)[:: 1 + len(rows) // _MOST_ROWS]) for name in names]
    return tuple(dict(zip(names, values, strict=True)) for values in dict.fromkeys(zip(*columns, strict=True)))


def _round_means(values: Floats) -> list[float]:
    """Of the lowest, middle and highest fifth, each of ten rows or more, to the fewest digits that part them."""
    pools = np.array_split(np.sort(values), np.clip(len(values) // FEWEST_ROWS, 1, 5))
    means = np.array([pools[place].mean() for place in (0, len(pools) // 2, -1)])
    if (values == values.round()).all():
        means = means.round()
    for digits in range(1, 5):
        rounded = [float(f"{mean:.{digits}g}") for mean in means]
        if len(set(rounded)) == len(set(means)):
            break
    return rounded


def row_of(amounts: Amounts) -> Rows:
    return as_rows({name: [value] for name, value in (amounts or {"(no amount)": 0.0}).items()})


def with_fixed_loss(decider: Decider, amounts: Amounts) -> Decider:
    """What it does to the rows that have these amounts."""
    table = decider.loss.values(row_of(amounts)).by_row[:, :, 0]
    loss = Loss.from_matrix(table, rows="actions", actions=decider.actions, classes=decider.classes)
    return replace(decider, loss=loss)
