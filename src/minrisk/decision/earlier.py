"""The argument `after`: rows that are already decided, whose places count against the quotas."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from minrisk.basics.errors import InputError, warn
from minrisk.basics.messages import option
from minrisk.data.containers import is_series
from minrisk.data.frames import ArrayRows, as_rows, is_unnamed
from minrisk.data.labels import index_among
from minrisk.data.names import listed, matches
from minrisk.data.rows import Rows
from minrisk.decision.batches import reading_of
from minrisk.decision.decider import Decider
from minrisk.decision.quota import Earlier

ACTION, SECOND_ACTION, PROPENSITY = "action", "action_2", "propensity"
"""The columns that `decide` adds: the action, under either name; and its chance, if the policy explores."""


def earlier_columns(decider: Decider) -> list[str]:
    """What rows that are already decided must have."""
    return list(dict.fromkeys([ACTION, *(name for quota in decider.quotas for name in quota.columns)]))


def read_earlier(decider: Decider, after: Any) -> Earlier | None:
    """None if no place is used."""
    if after is None or (isinstance(after, list | tuple) and not after):
        return None
    if not decider.quotas:
        warn(f"The policy has no quota, so {option('after')} changes nothing.")
        return None
    needed = earlier_columns(decider)
    wanted = f"Give the rows that are already decided, with the columns {listed(needed)}"
    if isinstance(after, str) or (is_unnamed(after) and not getattr(getattr(after, "dtype", None), "names", None)):
        raise InputError(f"after is no table with named columns. {wanted}; or [] if there are none.")
    rows = as_rows(after, needed).read_as(reading_of(decider))
    if not len(rows):
        return None
    if not isinstance(after, Rows):
        rows.source = "after="
    if absent := [name for name in needed if not matches(name, rows.columns)]:
        raise InputError(f"There is no column {listed(absent)} in {rows.source}. {wanted}.")
    if matches(SECOND_ACTION, rows.columns):
        raise InputError(
            f"There are the columns {ACTION!r} and {SECOND_ACTION!r} in {rows.source}, and either could hold what the "
            f"rows got. Keep that one alone, as {ACTION!r}."
        )
    actions = rows.labels(ACTION)
    rows.refuse(actions.codes < 0, ACTION, "is missing. Give the action that the row got, or leave the row out.")
    if decider.loss.choice is not None:
        return Earlier(rows, rows.numbers(ACTION)[:, None])
    took = index_among(actions, decider.steps, rows, "action")[:, None] == np.arange(len(decider.steps))
    if decider.tests:
        # A row that has reached its action shows its tests by their results.
        took[:, len(decider.actions) :] |= decider.sequential.uses(rows) > 0
    return Earlier(rows, took)


def earlier_for(decider: Decider, X: Any, rows: Rows, after: Any) -> Earlier | None:
    """`read_earlier`, for a caller's `X`. Records come one to a call, and each call would get a whole quota."""
    if after is None and decider.quotas and _is_record(X, rows):
        raise InputError(
            f"The limit {decider.quotas[0].text} counts places across rows, and one record cannot show how many are "
            f"used. Give after=, the rows that are already decided, each with its {ACTION!r}; or after=[] for none."
        )
    return read_earlier(decider, after)


def _is_record(X: Any, rows: Rows) -> bool:
    """A dict of single values, or a pandas row."""
    return len(rows) == 1 and isinstance(rows, ArrayRows) and (isinstance(X, Mapping) or is_series(X))
