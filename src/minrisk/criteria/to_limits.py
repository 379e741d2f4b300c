"""From what was asked for to the solver's limits."""

from collections.abc import Sequence
from itertools import permutations

import numpy as np

from minrisk.basics.arrays import Bools
from minrisk.basics.errors import InputError
from minrisk.criteria.limit_text import Statement, mistake, quoted
from minrisk.criteria.stated import Stated, percent_text
from minrisk.data.grouping import Grouping
from minrisk.data.names import matches, suggestion
from minrisk.data.rows import Rows
from minrisk.solver.limit import Limit, Origin
from minrisk.theory.loss import Loss


def share_limit(loss: Loss, actions: Bools, bound: float, label: int | None = None) -> Limit:
    """At most `bound` of the rows take the `actions`: a capacity or, within the class `label`, an error limit."""
    given = np.ones((len(loss.classes), len(actions)), dtype=bool)
    names = [quoted(loss.actions[i]) for i in np.flatnonzero(actions)]
    inside = " or ".join(names) if len(names) <= 3 else "error"
    if label is not None:
        given[np.arange(len(given)) != label] = False
        inside += f" | {quoted(loss.classes[label])}"
    origin = Origin("capacity" if label is None else "error", f"P({inside}) <= {percent_text(bound)}")
    return Limit(origin, given & actions, given, bound)


def limits_of(rate: Stated, grouping: Grouping | None) -> list[Limit]:
    """One limit; or one for each group; or, for a ratio or a difference, one for each ordered pair of groups."""
    assert rate.kind in ("rate", "ratio", "difference")
    origin = Origin(rate.kind, rate.text, is_floor=not rate.at_most)
    bound = rate.bound if rate.at_most else 1 - rate.bound
    counted = rate.counted if rate.at_most or rate.kind == "ratio" else rate.given & ~rate.counted
    if rate.per is None or grouping is None:
        return [Limit(origin, counted, rate.given, bound)]
    if rate.kind == "rate":
        return [Limit(origin, counted, rate.given, bound, group) for group in grouping.seen(rate.per)]
    return [Limit(origin, counted, rate.given, bound, *pair) for pair in permutations(grouping.seen(rate.per), 2)]


def grouping_of(rates: Sequence[Stated], rows: Rows | None) -> Grouping | None:
    if not (per_group := [rate for rate in rates if rate.per is not None]):
        return None
    if rows is None:
        raise InputError(
            f"The limit {per_group[0].text} holds per group, and only rows have groups. Use fit on a table, or solve "
            "each group on its own."
        )
    return Grouping.of(rows, dict.fromkeys(str(rate.per) for rate in per_group))


def per_column(statement: Statement, rows: Rows) -> str:
    name = str(statement.per)
    if not matches(name, rows.columns):
        problem = f"{rows.source} has no column {name!r}. {suggestion(name, rows.columns)}"
        raise mistake(statement.text, statement.text.rfind(name), problem)
    return rows.resolve(name)
