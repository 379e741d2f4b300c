"""Each row's action, where that is a number."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Real

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.basics.errors import InfeasibleError, InputError
from minrisk.basics.messages import option
from minrisk.data.rows import Rows
from minrisk.decision.batches import by_rule, incomplete
from minrisk.decision.decider import Decider
from minrisk.decision.loss_on_rows import LossOnRows
from minrisk.decision.quota import Earlier, cap_of
from minrisk.decision.scored import with_groups
from minrisk.solver.assignment import Cap
from minrisk.solver.shared_amount import share_out
from minrisk.theory.amounts import AmountProblem
from minrisk.theory.amounts_search import allowed
from minrisk.theory.formula import Operation
from minrisk.theory.loss_values import LossValues
from minrisk.theory.predictive import Predictive

_ROWS_AT_ONCE, _ROUNDING = 20_000, 1e-9
_PRICE = "\0price of state {}"
"""A name that no column has."""


def amounts_for(decider: Decider, rows: Rows, on_missing: object, earlier: Earlier | None) -> Floats:
    """Incomplete rows take `on_missing`, and the others share what room that leaves."""
    amounts, whole = np.zeros(len(rows)), np.ones(len(rows), dtype=bool)
    if on_missing is not None:
        whole = ~incomplete(decider, rows)
        amounts[~whole] = _fallback(decider, on_missing)
    caps = [cap_of(quota, rows, earlier=earlier) for quota in decider.quotas]
    caps = [_less(cap, amounts).take(np.flatnonzero(whole)) for cap in caps]
    amounts[whole] = shared_out([(decider, rows.where(whole))], caps)
    return amounts


def shared_out(blocks: Sequence[tuple[Decider, Rows]], caps: Sequence[Cap]) -> Floats:
    """Consecutive blocks of rows, each with its decider, as the folds of a fit have."""
    amounts = np.concatenate([by_rule(decider, rows, None) for decider, rows in blocks])
    for cap in caps:
        tight = np.flatnonzero((cap.used_by(amounts) > cap.room)[cap.periods])
        tight = tight[np.argsort(cap.periods[tight], kind="stable")]
        # A few whole periods at a time, since each row's forecast must be held while its period is shared out.
        firsts = np.searchsorted(cap.periods[tight], cap.periods[tight[_ROWS_AT_ONCE::_ROWS_AT_ONCE]])
        for some in filter(len, np.split(tight, firsts)):
            amounts[np.sort(some)] = _within(blocks, np.sort(some), cap)
    return amounts


def _within(blocks: Sequence[tuple[Decider, Rows]], index: Ints, cap: Cap) -> Floats:
    beliefs, columns, start = [], [], 0
    for decider, rows in blocks:
        own = rows.take(index[(index >= start) & (index < start + len(rows))] - start)
        start += len(rows)
        if len(own):
            assert decider.forecast is not None
            on_rows, [rule] = LossOnRows(decider.loss, decider.forecast.states, own), decider.rule.parts
            no_loss = with_groups(LossValues(np.zeros((1, len(on_rows.states), len(own)))), decider.grouping, own)
            first, *others = decider.belief.table(rule, no_loss).array[0]
            beliefs.append(decider.forecast.evidence.predict(own)[0])
            columns.append(on_rows.columns | {_PRICE.format(at): price - first for at, price in enumerate(others)})
    joined = {name: np.concatenate([own[name] for own in columns]) for name in columns[0]}
    belief = Predictive.joined(beliefs)
    problem = AmountProblem.of(decider.loss, belief, joined)
    priced = [Operation("*", (_PRICE.format(at), state)) for at, state in enumerate(on_rows.states.formulas)]
    if priced:
        problem = replace(problem, formula=Operation("+", (problem.formula, *priced)))
    # Of rows that gain alike from the last unit, the largest forecast takes it, in whatever order they came.
    order = np.lexsort((*joined.values(), cap.amounts[index], -belief.mean_of(belief.values)))
    return share_out(problem.take(order), cap.take(index[order]))[np.argsort(order)]


def _less(cap: Cap, amounts: Floats) -> Cap:
    room = cap.room - cap.used_by(amounts)
    # In floats, three times 0.1 is more than 0.3.
    if (room < -_ROUNDING * cap.room).any():
        raise InfeasibleError(f"Incomplete rows alone take more than {cap.name} allows. Give them less, or allow more.")
    return replace(cap, room=room.clip(0))


def _fallback(decider: Decider, given: object) -> float:
    if certified := [limit.text for limit in decider.limits if limit.promise == "certified"]:
        raise InfeasibleError(
            f"Any number of rows may have missing values, so one amount for them could break the guarantee of "
            f"{certified[0]}. Decide those rows apart, or fit again with {option('confidence', None)}."
        )
    try:
        amount = float(given) if isinstance(given, Real | str) else np.nan
    except ValueError:
        amount = np.nan
    if not np.isfinite(amount):
        raise InputError(f"{option('on_missing', given)} is not usable. This policy's action is a number: give one.")
    choice = decider.loss.choice
    assert choice is not None
    if not np.isclose(nearest := allowed(choice, np.array(amount)), amount, rtol=_ROUNDING, atol=0):
        raise InputError(
            f"{option('on_missing', given)} is outside the bounds or the steps of {choice.name}. Give one that may be "
            f"chosen, such as {nearest:g}."
        )
    return amount
