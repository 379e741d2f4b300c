"""Ordering tests through the caller's functions, until every row has its action."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from minrisk.basics.arrays import Ints
from minrisk.basics.errors import InputError, RunError, held_warnings, prefixed
from minrisk.data.filled import FilledRows, rows_of, with_columns
from minrisk.data.frames import as_array, as_rows, is_unnamed
from minrisk.data.names import listed, matches, position_of
from minrisk.decision.actions import actions_for, draws_of
from minrisk.decision.batches import by_rule, read_rows
from minrisk.decision.decider import Decider
from minrisk.decision.earlier import earlier_for
from minrisk.evidence.sequential.base import done_column
from minrisk.theory.next_step import played

TestFunction = Callable[[Any], Any]


class Run:
    """One call of `Policy.run`. `X` stays in the caller's own form, in which the functions get their rows."""

    def __init__(self, decider: Decider, X: Any, functions: Any, after: Any) -> None:
        rows = read_rows(decider, X)
        self._decider, self._X, self._rows = decider, X, FilledRows(rows)
        self._functions = _by_test(functions, decider.tests)
        self._earlier = earlier_for(decider, X, rows, after)

    def actions(self, id: Any, seed: int, on_missing: Any) -> Ints:
        decider, actions = self._decider, len(self._decider.actions)
        decide = partial(actions_for, decider, self._rows, id=id, seed=seed, on_missing=on_missing)
        first, draws = decide(earlier=self._earlier), draws_of(decider, self._rows, id, seed)

        def after(chosen: Ints, going: Ints, _: Ints) -> Ints:
            for test in np.unique(chosen[going] - actions).tolist():
                self._order(test, np.flatnonzero(chosen == actions + test))
            if not decider.quotas:
                return by_rule(decider, self._rows.take(going), None if draws is None else draws[going])
            with held_warnings():
                return decide(earlier=self._earlier)[going]

        try:
            return played(first, after, actions, len(decider.tests))[0]
        except KeyboardInterrupt as interrupt:
            interrupt.results = self.results()  # type: ignore[attr-defined]
            raise
        except Exception as error:
            raise RunError(
                f"{str(error).rstrip('.')}. The results so far are in this error's .results: pass that to run as X, "
                "and no test is paid for twice.",
                self.results(),
            ) from (error.__cause__ if isinstance(error, _CallError) else error)

    def results(self) -> Any:
        return with_columns(self._X, self._rows)

    def _order(self, test: int, index: Ints) -> None:
        offer, name = self._decider.sequential.tests[test], self._decider.tests[test]
        asked = rows_of(self._X, self._rows, index)
        try:
            returned = self._functions[test](asked)
        except Exception as error:
            raise _CallError(f"The function for {name!r} failed with {type(error).__name__}: {error}") from error
        with prefixed(f"The function for {name!r} returned the wrong rows. "):
            values = _columns_of(returned, asked, offer.value_names(), len(index))
        is_blank, use = FilledRows.are_blank(values), 0
        self._rows.fill(done_column(name), index[is_blank], is_blank[is_blank])
        waiting = np.flatnonzero(~is_blank)
        while len(waiting):
            columns = offer.result_columns(use := use + 1)
            is_free = self._rows.are_free(columns, index[waiting]) | (offer.repeat == 1)
            for column, own in zip(columns, values, strict=True):
                self._rows.fill(column, index[waiting[is_free]], own[waiting[is_free]])
            waiting = waiting[~is_free]


class _CallError(Exception):
    pass


def _by_test(functions: Any, tests: tuple[str, ...]) -> dict[int, TestFunction]:
    """Checked before any is called, so that nothing is paid for in vain."""
    if not tests:
        raise InputError("This policy orders no tests, so there is nothing to run. Use policy.decide(X).")
    if not isinstance(functions, Mapping) or not all(map(callable, functions.values())):
        raise InputError(f"Give each test's function by name, as in run(X, {{{tests[0]!r}: function}}).")
    found = {position_of(name, tests, "test", "the functions"): function for name, function in functions.items()}
    if absent := [name for test, name in enumerate(tests) if test not in found]:
        raise InputError(f"The policy may order {listed(absent)}, which has no function. Give one for every test.")
    return found


def _columns_of(returned: Any, asked: Any, names: tuple[str, ...], count: int) -> list[np.ndarray]:
    """What a function returned, as one array for each of the test's columns."""
    if returned is None:
        raise InputError("It returned None. Return one result per row, with None for a row that gave nothing")
    have_indexes = hasattr(returned, "iloc") and hasattr(asked, "iloc") and len(returned) == count
    if have_indexes and list(returned.index) not in (list(asked.index), list(range(count))):
        raise InputError("Their index is not that of the rows that it was given. Keep those rows, in their order")
    is_table = isinstance(returned, Mapping) or hasattr(returned, "columns")
    if is_table or (isinstance(returned, list | tuple) and not is_unnamed(returned)):
        table = FilledRows(as_rows(returned))
        is_lone = len(names) == len(table.columns) == 1 and not matches(names[0], table.columns)
        columns = [table.values(name) for name in (table.columns if is_lone else names)]
    else:
        array = np.atleast_1d(as_array(returned))
        array = array[:, None] if array.ndim == 1 else array
        if array.shape[1:] != (len(names),):
            raise InputError(f"Their shape is {array.shape}. Return {len(names)} value(s) for each of {count:,} rows")
        columns = list(array.T)
    if len(columns[0]) != count:
        raise InputError(f"It was given {count:,} rows, and returned {len(columns[0]):,}. Return one result per row")
    return columns
