"""The boundaries of a policy that was fitted to one continuous column."""

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.data.rows import Rows
from minrisk.decision.decider import Decider
from minrisk.evidence.scores import ScoreColumns
from minrisk.exact.populations.changes import action_changes, grid_around
from minrisk.explain.geometry.tracing import actions_at
from minrisk.explain.region_text import with_intervals
from minrisk.summary.record import Summary

_MOST_ROWS = 100_000


def with_boundaries(summary: Summary, decider: Decider, rows: Rows) -> Summary:
    """`rows` say where to look. Unchanged unless the evidence models one continuous column and the loss is fixed."""
    columns = decider.evidence.columns
    if len(columns) != 1 or isinstance(decider.evidence, ScoreColumns) or decider.loss.columns or decider.tests:
        return summary
    if decider.short_rule is not None or not rows.is_numeric(columns[0]):
        return summary
    x = rows.numbers(columns[0])[:: 1 + len(rows) // _MOST_ROWS]
    x = np.unique(x[np.isfinite(x)])
    if len(x) <= 2:
        return summary
    grid = grid_around(np.union1d(np.quantile(x, np.linspace(0, 1, 193)), np.linspace(x[0], x[-1], 65)), 8)
    parts = [_changes(decider, grid, part) for part in range(len(decider.rule.parts))]
    return with_intervals(summary, columns[0], parts, decider.rule.shares, grid)


def _changes(decider: Decider, grid: Floats, part: int) -> tuple[Floats, Ints]:
    def probe(x: Floats) -> tuple[Ints, Floats]:
        return actions_at(decider, x[:, None], part), np.ones(len(x))

    return action_changes(probe, grid, probe(grid))
