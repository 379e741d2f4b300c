"""A count or a budget for each period, which `decide` enforces on the rows that it is given."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from minrisk.basics.arrays import Bools, Floats, Ints
from minrisk.basics.errors import InputError
from minrisk.criteria.limit_text import QUOTAS, parse_limit
from minrisk.criteria.stated import Stated, stated
from minrisk.data.names import Label, name_key
from minrisk.data.quota_periods import meant_unit, quota_periods
from minrisk.data.rows import Rows
from minrisk.solver.assignment import Cap
from minrisk.theory.formula import Formula, evaluate_formula, formula_columns, formula_text

QUOTAS_VOID_RATES = "A quota changes actions after the rule, so the limits on rates may not hold and have no guarantee."


@dataclass(frozen=True, eq=False)
class Earlier:
    """Rows that were decided before, and which actions and tests each `took`."""

    rows: Rows
    took: Bools


@dataclass(frozen=True, eq=False)
class Quota:
    text: str
    actions: Bools
    bound: float
    per: str | None
    """The column of the periods. Without one, the whole input is a period."""
    unit: str | None
    """The day, month or like of that column's times. Without it, each value is a period."""
    amount: Formula | None
    """What a row uses up. Without it, 1."""

    @classmethod
    def of(cls, limit: Stated) -> "Quota":
        return cls(limit.text, limit.actions, limit.bound, limit.per, limit.unit, limit.amount)

    @property
    def columns(self) -> list[str]:
        return [*([] if self.per is None else [self.per]), *formula_columns(self.amount or 0.0)]

    def cap(self, rows: Rows, share: float = 1.0, earlier: Earlier | None = None) -> Cap:
        """`share` is the part of each period's rows that these are. What `earlier` rows have used is no room."""
        tables = [rows]
        if earlier is not None and (counted := earlier.took @ self.actions).any():
            tables.append(earlier.rows.where(counted))
        periods, *used = self._periods(tables)
        room = np.full(periods.max(initial=0) + 1, share * self.bound)
        for codes, table in zip(used, tables[1:], strict=True):
            room = np.maximum(room - np.bincount(codes, self._amounts(table), len(room))[: len(room)], 0)
        return Cap(self.actions, periods, self._amounts(rows), room.round() if self.amount is None else room)

    def _periods(self, tables: Sequence[Rows]) -> list[Ints]:
        """For each table, a number for each row's period."""
        if self.per is None:
            return [np.zeros(len(rows), np.intp) for rows in tables]
        columns = quota_periods(tables, self.per, self.unit)
        names = np.unique([name for column in columns for name in column.values])
        return [np.searchsorted(names, column.values)[column.codes] for column in columns]

    def _amounts(self, rows: Rows) -> Floats:
        if self.amount is None:
            return np.ones(len(rows))
        amounts = np.broadcast_to(evaluate_formula(self.amount, rows.numbers), len(rows))
        if not (usable := np.isfinite(amounts) & (amounts >= 0)).all():
            row = int(usable.argmin())
            found = "missing" if np.isnan(amounts[row]) else f"{amounts[row]:g}"
            raise InputError(
                f"In {rows.place(row)}, {formula_text(self.amount)} is {found}, and the limit {self.text} adds it up. "
                "Give a finite number, 0 or more."
            )
        return amounts


def read_quotas(texts: Iterable[str], classes: Sequence[Label], actions: Sequence[Label]) -> tuple[Quota, ...]:
    statements = [parse_limit(text) for text in texts]
    if rates := [one.text for one in statements if one.kind not in QUOTAS]:
        raise InputError(
            f"The limit {rates[0]} is a rate, which is built into the rule: give it to fit. Only a count or a sum can "
            "be given when deciding."
        )
    no_action_is_correct = np.zeros((len(classes), len(actions)), dtype=bool)
    return tuple(Quota.of(stated(one, classes, actions, no_action_is_correct)) for one in statements)


def replaced(own: Sequence[Quota], given: Sequence[Quota]) -> tuple[Quota, ...]:
    """A given quota takes the place of one that counts the same thing in the same periods; any other is added."""

    def subject(quota: Quota) -> tuple[object, ...]:
        periods = quota.per and (name_key(quota.per), quota.unit or meant_unit(quota.per))
        return quota.actions.tobytes(), name_key(formula_text(quota.amount or 1.0)), periods

    return (*(quota for quota in own if subject(quota) not in map(subject, given)), *given)
