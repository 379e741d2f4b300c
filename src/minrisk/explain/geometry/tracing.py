"""Decision surfaces found numerically, for any policy that reads one, two or three numeric columns."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.basics.errors import InputError
from minrisk.criteria.base import by_position, checked_mapping
from minrisk.data.frames import as_rows
from minrisk.data.names import Label, listed
from minrisk.data.rows import Rows
from minrisk.decision.decider import Decider
from minrisk.evidence.known.classes import KnownClasses

_LINES = {1: 4096, 2: 256, 3: 40}
_HALVINGS = 36


def trace_surfaces(decider: Decider, limits: Mapping[str, tuple[float, float]]) -> dict[tuple[Label, Label], Floats]:
    """`{(action, action): points}`: where the two actions' regions meet within `limits`, `{column: (low, high)}`.

    Points are rows in the order of `decider.columns`, one wherever a surface crosses a line of a regular grid. A region
    that fits between the lines is missed. A random rule is traced for its likeliest draw.
    """
    decider.refuse_tests("Tracing surfaces", "Use plot.tree or plot.boundaries.")
    if decider.loss.choice is not None:
        raise InputError(f"The {decider.loss.choice.name} is a number, so it has no regions to trace. Use decide.")
    ends = _checked_limits(decider, limits)
    axes = [np.linspace(low, high, _LINES[len(ends)]) for low, high in ends]
    grid = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)
    actions = actions_at(decider, grid.reshape(-1, len(ends))).reshape(grid.shape[:-1])
    starts, stops = [], []
    for axis in range(len(ends)):
        changed = np.diff(actions, axis=axis) != 0
        starts.append(np.delete(grid, -1, axis)[changed])
        stops.append(np.delete(grid, 0, axis)[changed])
    inside, outside = np.concatenate(starts), np.concatenate(stops)
    near = actions_at(decider, inside)
    for _ in range(_HALVINGS):
        middle = inside / 2 + outside / 2
        same = (actions_at(decider, middle) == near)[:, None]
        inside, outside = np.where(same, middle, inside), np.where(same, outside, middle)
    pairs = np.sort([near, actions_at(decider, outside)], axis=0).T
    return {
        (decider.actions[first], decider.actions[second]): inside[(pairs == (first, second)).all(axis=1)]
        for first, second in np.unique(pairs[pairs[:, 0] >= 0], axis=0).tolist()
    }


def actions_at(decider: Decider, points: Floats, part: int | None = None) -> Ints:
    """The actions' positions at points in the order of `decider.columns`; −1 where no class can produce the point."""
    evidence = decider.evidence
    rows, usable = as_rows(points, decider.columns), np.ones(len(points), dtype=bool)
    if isinstance(evidence, KnownClasses):
        rows, usable = evidence.rows_of(points), ~evidence.unusable(points, evidence.log_densities(points))
    chosen = np.full(len(points), -1)
    if usable.any():
        chosen[usable] = actions_of_part(decider, rows.where(usable), part)
    return chosen


def actions_of_part(decider: Decider, rows: Rows, part: int | None = None) -> Ints:
    """With no exploring. A random rule uses the given `part`, or else its likeliest."""
    return decider.next_steps(int(decider.rule.shares.argmax()) if part is None else part, decider.scored(rows))


def _checked_limits(decider: Decider, limits: Any) -> Floats:
    columns = decider.columns
    if len(columns) not in _LINES:
        raise InputError(f"Surfaces are traced in one, two or three columns, and this policy reads {len(columns)}.")
    given = by_position(checked_mapping(limits, "limits", f"{{{columns[0]!r}: (-3, 3)}}"), columns, "column", "limits")
    problem = InputError(f"limits must give (low, high), with low below high, for each of {listed(columns)}.")
    try:
        ends = np.array([given[position] for position in range(len(columns))], dtype=float)
    except (KeyError, TypeError, ValueError):
        raise problem from None
    if ends.shape != (len(columns), 2) or not np.isfinite(ends).all() or (ends[:, 0] >= ends[:, 1]).any():
        raise problem
    return ends
