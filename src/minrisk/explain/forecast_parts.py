"""What each feature adds to the expected losses, or to the amount chosen, by the way it moves the forecast."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from minrisk.basics.arrays import Floats
from minrisk.basics.errors import InputError
from minrisk.data.rows import Rows
from minrisk.decision.decider import Decider
from minrisk.decision.forecast_belief import ForecastBelief
from minrisk.decision.loss_on_rows import LossOnRows
from minrisk.theory.amounts import best_amounts
from minrisk.theory.predictive import Predictive
from minrisk.theory.rule import TableRule

_LEAST_MOVE = 1e-3
"""As a share of a forecast's range."""


def forecast_parts(decider: Decider, forecast: ForecastBelief, rule: TableRule, rows: Rows) -> Floats:
    """Columns × actions × n, in the loss as the rule adjusts it; or, of a numeric action, in its own unit.

    For a number, each part of the centre counts by the chord from the average row's centre to the row's own.
    """
    loss = decider.loss
    moves = forecast.evidence.action_contributions(rows)
    groups = None if decider.grouping is None else decider.grouping.groups(rows)
    if loss.classes:
        table = rule.table(replace(loss.values(rows), groups=groups)).by_row
        return np.stack([(own.posterior().parts * row).sum(axis=1) for own, row in zip(moves, table, strict=True)], 1)
    on_rows, beliefs = LossOnRows(loss, forecast.states, rows), forecast.evidence.predict(rows)

    def result(some: list[Predictive]) -> Floats:
        if loss.choice is None:
            return rule.table(replace(on_rows.table(some), groups=groups)).array[:, 0]
        # Steps would hide a small push. But between them, the loss may have no least value.
        with suppress(InputError):
            return best_amounts(replace(on_rows.problem(some[0]), choice=replace(loss.choice, step=None)))[None]
        return on_rows.best(some[0])[None]

    parts = np.array([own.parts[:, 0] for own in moves])
    least = _LEAST_MOVE * np.maximum([np.ptp(one.values, axis=0) for one in beliefs], 1e-9)
    runs = np.where(np.abs(parts.sum(axis=1)) > least, parts.sum(axis=1), least)
    return parts.swapaxes(0, 1) * (result(beliefs) - _moved_back(result, beliefs, runs)) / runs


def _moved_back(result: Callable[[list[Predictive]], Floats], beliefs: list[Predictive], runs: Floats) -> Floats:
    pairs = list(zip(beliefs, runs, strict=True))
    try:
        return result([replace(one, values=one.values - run) for one, run in pairs])
    except InputError:
        # The loss has no value so far down, as with a logarithm.
        return result([replace(one, values=np.maximum(one.values - run, one.values[0])) for one, run in pairs])
