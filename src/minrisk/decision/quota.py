"""A count or a budget for each period, which `decide` enforces on the rows that it is given."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal

import numpy as np

from minrisk.basics.arrays import Bools, Floats, Ints
from minrisk.basics.errors import InputError
from minrisk.data.names import name_key
from minrisk.data.quota_periods import meant_unit, quota_periods
from minrisk.data.rows import Rows
from minrisk.limits.limit import Limit
from minrisk.limits.read import read_limit
from minrisk.limits.states import States
from minrisk.limits.text import parse_limit
from minrisk.solver.assignment import Cap
from minrisk.theory.formula import evaluate_formula, formula_text
from minrisk.theory.loss import Loss


@dataclass(frozen=True, eq=False)
class Earlier:
    """Rows that were decided before, and which actions and tests each `took`; or how much, of a number."""

    rows: Rows
    took: Bools | Floats


def cap_of(quota: Limit, rows: Rows, share: float = 1.0, earlier: Earlier | None = None) -> Cap:
    """`share` is the part of each period's rows that these are. What `earlier` rows have used is no room."""
    tables, units = [rows], np.zeros(0) if earlier is None else earlier.took @ quota.steps
    if earlier is not None and units.any():
        tables.append(earlier.rows.where(units != 0))
    periods, *used = _periods(quota, tables)
    scale = _scale(quota)
    room = np.full(periods.max(initial=0) + 1, share * quota.bound * scale)
    if quota.amount is None or scale != 1:
        room = room.round()
    for codes, table in zip(used, tables[1:], strict=True):
        spent = np.bincount(codes, units[units != 0] * _amounts(quota, table, scale), len(room))
        room = np.maximum(room - spent[: len(room)], 0)
    return Cap(quota.steps, periods, _amounts(quota, rows, scale), room, f"the limit {quota.text}", scale)


def _scale(quota: Limit) -> float:
    """A budget is counted in whole units of its bound's 15th digit, since 0.1 + 0.1 + 0.1 is more than 0.3 in floats.

    A count is whole already, and a number that is chosen may be any fraction.
    """
    if quota.amount is None or not quota.bound or (quota.states is not None and quota.states.choice is not None):
        return 1.0
    return 10.0 ** min(14 - Decimal(repr(quota.bound)).adjusted(), 300)


def _periods(quota: Limit, tables: Sequence[Rows]) -> list[Ints]:
    """For each table, a number for each row's period."""
    if quota.per is None:
        return [np.zeros(len(rows), np.intp) for rows in tables]
    columns = quota_periods(tables, quota.per, quota.unit)
    names = np.unique([name for column in columns for name in column.values])
    return [np.searchsorted(names, column.values)[column.codes] for column in columns]


def _amounts(quota: Limit, rows: Rows, scale: float) -> Floats:
    if quota.amount is None:
        return np.ones(len(rows))
    amounts = np.broadcast_to(evaluate_formula(quota.amount, rows.numbers), len(rows))
    if not (usable := np.isfinite(amounts) & (amounts >= 0)).all():
        row = int(usable.argmin())
        found = "missing" if np.isnan(amounts[row]) else f"{amounts[row]:g}"
        raise InputError(
            f"In {rows.place(row)}, {formula_text(quota.amount)} is {found}, and the limit {quota.text} adds it up. "
            "Give a finite number, 0 or more."
        )
    if scale == 1:
        return amounts
    # Rounded down, so that three thirds fit; but not 0.29 × 100 to 28. An amount that cannot fit must not overflow.
    return np.floor(np.minimum(amounts, 1e200 / scale) * scale * (1 + 2 * np.finfo(float).eps))


def with_given(
    own: Sequence[Limit], texts: Iterable[str], loss: Loss, tests: Sequence[str], states: States | None
) -> tuple[Limit, ...]:
    """A given quota takes the place of one that counts the same thing in the same periods; any other is added."""

    def subject(limit: Limit) -> tuple[object, ...]:
        periods = limit.per and (name_key(limit.per), limit.unit or meant_unit(limit.per))
        return limit.is_quota, limit.steps.tobytes(), name_key(formula_text(limit.amount or 1.0)), periods

    statements = [parse_limit(text) for text in texts]
    if rates := [one.text for one in statements if not one.is_quota]:
        raise InputError(
            f"The limit {rates[0]} is a rate, which is built into the rule: give it to fit. Only a count or a sum can "
            "be given when deciding."
        )
    if states is not None:
        states = States.of([*own, *statements], states.classes, states.choice)
    no_action_is_correct = np.zeros((len(states or loss.classes), len(loss.actions)), dtype=bool)
    names = loss.classes, loss.actions, no_action_is_correct, tests
    given = [read_limit(one, *names, states=states) for one in statements]
    return (*(limit for limit in own if subject(limit) not in map(subject, given)), *given)
