"""Each row's action, where that is a number."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Real

import numpy as np

from minrisk.basics.arrays import Floats
from minrisk.basics.errors import InfeasibleError, InputError
from minrisk.basics.messages import option
from minrisk.data.rows import Rows
from minrisk.decision.batches import incomplete, per_row
from minrisk.decision.decider import Decider
from minrisk.decision.input_check import InputCheck, check_input
from minrisk.decision.quota import Earlier, cap_of
from minrisk.solver.assignment import Cap


def amounts_for(
    decider: Decider,
    rows: Rows,
    on_missing: object = None,
    earlier: Earlier | None = None,
    stream: InputCheck | None = None,
) -> Floats:
    """Incomplete rows take `on_missing`, and the others share what room that leaves."""
    amounts, whole = np.zeros(len(rows)), np.ones(len(rows), dtype=bool)
    if on_missing is not None:
        whole = ~incomplete(decider, rows)
        amounts[~whole] = _fallback(decider, on_missing)
    caps = [cap_of(quota, rows, earlier=earlier) for quota in decider.quotas]
    caps = [_less(cap, amounts).take(np.flatnonzero(whole)) for cap in caps]
    amounts[whole] = shared_out([(decider, rows.where(whole))], caps)
    check_input(decider, rows, np.zeros(len(rows), np.intp), stream)
    return amounts


def by_rule(decider: Decider, rows: Rows) -> Floats:
    """Whatever the quota."""

    def of_block(block: Rows) -> Floats:
        amounts = decider.at_amounts(decider.scored(block)).losses.amounts
        assert amounts is not None
        return amounts.T

    return per_row(decider, rows, 1, of_block)[:, 0]


def shared_out(blocks: Sequence[tuple[Decider, Rows]], caps: Sequence[Cap]) -> Floats:
    """Consecutive blocks of rows, each with its decider, as the folds of a fit have."""
    return np.concatenate([by_rule(decider, rows) for decider, rows in blocks])


def used_by_amounts(cap: Cap, amounts: Floats) -> Floats:
    return np.bincount(cap.periods, cap.amounts * amounts, len(cap.room)).astype(float)


def _less(cap: Cap, amounts: Floats) -> Cap:
    if ((room := cap.room - used_by_amounts(cap, amounts)) < 0).any():
        raise InfeasibleError(f"Incomplete rows alone take more than {cap.name} allows. Give them less, or allow more.")
    return replace(cap, room=room)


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
    return amount
