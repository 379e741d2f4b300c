"""Each row's action, with the options of `Policy.decide`."""

from itertools import compress
from typing import Any

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.basics.errors import InfeasibleError, InputError
from minrisk.basics.messages import option
from minrisk.data.draws import draws_by_id, draws_by_number, draws_with_values
from minrisk.data.labels import read_ids
from minrisk.data.names import Label, listed, position_of
from minrisk.data.rows import Rows
from minrisk.decision.amounts import amounts_for
from minrisk.decision.batches import by_rule, incomplete, per_row
from minrisk.decision.decider import Decider
from minrisk.decision.enforcement import enforced
from minrisk.decision.input_check import InputCheck, check_input
from minrisk.decision.quota import Earlier
from minrisk.limits.overflow import harmless_actions

_FEWEST_WITHOUT_KEYS, _ROWS_COMPARED = 20, 200


def actions_for(
    decider: Decider,
    rows: Rows,
    *,
    id: Any = None,
    seed: int = 0,
    hard_capacity: bool = False,
    on_missing: Label | None = None,
    first_row: int = 0,
    earlier: Earlier | None = None,
    stream: InputCheck | None = None,
) -> np.ndarray:
    """Each row's position in `steps`; or its amount, if the action is a number.

    If these rows are one batch of a longer input, add them to its `stream`, which warns of the whole.
    """
    if (choice := decider.loss.choice) is not None:
        if hard_capacity:
            decider.refuse_amounts(f"Give a limit such as sum({choice.name}) <= 500.")
        amounts = amounts_for(decider, rows, on_missing, earlier)
        check_input(decider, rows, np.zeros(len(rows), np.intp), stream)
        return amounts
    fallback = None if on_missing is None else position_of(on_missing, decider.actions, "action", "on_missing")
    if fallback is not None:
        _check_fallback(decider, fallback, hard_capacity)
    if isinstance(id, str):
        rows.require([id])
    if hard_capacity and decider.explore:
        raise InputError(
            "A hard capacity does not go with a policy that explores: it would change the rows' chances. Leave it out: "
            "the capacity is kept on average, with the explored rows counted."
        )
    if hard_capacity:
        decider.refuse_leaves("A hard capacity", "Leave it out: the capacity is kept on average.")
        decider.refuse_tests("A hard capacity", "Leave it out: the capacity is kept on average.")
    if decider.explore and id is None and not first_row:
        _require_distinct(decider, rows)
    draws = draws_of(decider, rows, id, seed, first_row)
    if hard_capacity or decider.quotas:
        # With keys, rows that gain the same get their places by lot, whatever the order of the input.
        order = draws_by_id(read_ids(id, rows), seed + 1) if id is not None and decider.quotas else None
        chosen = enforced(decider, rows, draws, fallback, order, earlier, hard_capacity)
    else:
        chosen = by_rule(decider, rows, draws, fallback)
    check_input(decider, rows, chosen, stream)
    return chosen


def _check_fallback(decider: Decider, fallback: int, hard_capacity: bool) -> None:
    """Any number of rows may lack a value, so their action must be one that cannot break a guarantee."""
    certified = [limit for limit in decider.guarded if limit.promise == "certified"]
    if (is_harmless := harmless_actions(certified, len(decider.actions)))[fallback]:
        return
    for limit in (*decider.quotas, *(decider.shares if hard_capacity else ())):
        # They might take more places than there are.
        is_harmless &= ~limit.actions
    instead = listed(compress(decider.actions, is_harmless))
    raise InfeasibleError(
        f"Giving {str(decider.actions[fallback])!r} to rows with missing values could break the guarantee of "
        f"{' and '.join(limit.text for limit in certified)}. "
        + (f"Give them {instead}, " if instead else "Decide those rows apart, ")
        + f"or fit again without the guarantee, with {option('confidence', None)}."
    )


def draws_of(decider: Decider, rows: Rows, id: Any, seed: int, first_row: int = 0) -> Floats | None:
    """Each row's uniform draw, if the rule is random or explores.

    Exploring goes by the row's values too. Otherwise the same lines of each day's file would explore, and a customer
    who was explored once would be every time.
    """
    if not (decider.rule.is_random or decider.explore):
        return None
    draws = draws_by_number(first_row, len(rows), seed) if id is None else draws_by_id(read_ids(id, rows), seed)
    return draws_with_values(draws, rows, decider.drawn_on) if decider.explore else draws


def _require_distinct(decider: Decider, rows: Rows) -> None:
    """Without keys, only their values set these rows' draws apart from those of the next call."""
    first = rows.block(0, min(len(rows), _ROWS_COMPARED))
    if 0 < len(rows) < _FEWEST_WITHOUT_KEYS:
        why = f"so few rows (under {_FEWEST_WITHOUT_KEYS})"
    elif 2 * len(np.unique(draws_with_values(np.zeros(len(first)), first, decider.drawn_on))) < len(first):
        why = "rows that are so much alike"
    else:
        return
    raise InputError(
        f"This policy explores, and {why} need a key to draw by: without one, like rows would get the same draw each "
        f"time, and the recorded chances would be false. Give {option('id', ...)}, with a new key for each decision."
    )


def chances(decider: Decider, rows: Rows, on_missing: Label | None = None) -> Floats:
    """How often each row gets each step, rows × steps. An incomplete row never explores."""
    decider.refuse_amounts()
    if decider.quotas:
        raise InputError(
            f"Under the quota {decider.quotas[0].text}, a row's action depends on the other rows, so it has no chance "
            f"of its own. Use {option('decide')}."
        )
    width = len(decider.steps)
    if on_missing is None:
        return per_row(decider, rows, width, decider.chances)
    found, is_incomplete = np.zeros((len(rows), width)), incomplete(decider, rows)
    found[is_incomplete, position_of(on_missing, decider.actions, "action", "on_missing")] = 1.0
    found[~is_incomplete] = per_row(decider, rows.where(~is_incomplete), width, decider.chances)
    return found


def propensities(decider: Decider, rows: Rows, taken: Ints, on_missing: Label | None = None) -> Floats:
    """The chance of the action that each row was given."""
    return chances(decider, rows, on_missing)[np.arange(len(rows)), taken]
