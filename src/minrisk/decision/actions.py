"""Each row's action, with the options of `Policy.decide`."""

from typing import Any

import numpy as np

from minrisk.basics.arrays import Ints
from minrisk.basics.errors import warn
from minrisk.basics.parallel import map_blocks
from minrisk.data.draws import draws_by_id, draws_by_number
from minrisk.data.labels import read_ids
from minrisk.data.names import Label, position_of
from minrisk.data.rows import Rows
from minrisk.decision.batches import incomplete
from minrisk.decision.decider import Decider
from minrisk.decision.enforcement import enforced
from minrisk.decision.input_check import FEWEST_CHECKED, InputCheck
from minrisk.decision.quota import QUOTAS_VOID_RATES, Earlier
from minrisk.decision.rationing import rationed


def action_index(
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
) -> Ints:
    """If these rows are one batch of a longer input, add them to its `stream`, which warns of the whole."""
    fallback = None if on_missing is None else position_of(on_missing, decider.actions, "action", "on_missing")
    if decider.limits_errors and (hard_capacity or fallback is not None):
        option = "A hard capacity" if hard_capacity else "An action for rows with missing values"
        warn(f"{option} changes actions after the rule, so the error limits may not hold and have no guarantee.")
    elif decider.limits_errors and decider.quotas:
        warn(QUOTAS_VOID_RATES)
    if isinstance(id, str):
        rows.require([id])
    if hard_capacity:
        decider.refuse_tests("A hard capacity", "Leave it out: the capacity is kept on average.")
    chosen = None if hard_capacity else _by_rule(decider, rows, id, seed, fallback, first_row)
    if chosen is None or decider.quotas:
        # With keys, rows that gain the same get their places by lot, whatever the order of the input.
        order = draws_by_id(read_ids(id, rows), seed + 1) if id is not None and decider.quotas else None
        chosen = (rationed if decider.tests else enforced)(decider, rows, chosen, fallback, order, earlier)
    if stream is not None:
        stream.add(rows, chosen)
    elif len(chosen) >= FEWEST_CHECKED:
        check = InputCheck(decider)
        check.add(rows, chosen)
        check.warn()
    return chosen


def _by_rule(decider: Decider, rows: Rows, id: Any, seed: int, fallback: int | None, first_row: int) -> Ints:
    if len(rows) == 1 and fallback is None and not decider.rule.is_random:
        return decider.choose(rows)
    by_id = draws_by_id(read_ids(id, rows), seed) if id is not None and decider.rule.is_random else None
    chosen = np.empty(len(rows), dtype=np.intp)

    def decide(start: int, stop: int) -> None:
        block, draws = rows.block(start, stop), None
        if decider.rule.is_random:
            draws = draws_by_number(first_row + start, stop - start, seed) if by_id is None else by_id[start:stop]
        if fallback is None:
            chosen[start:stop] = decider.choose(block, draws)
            return
        chosen[start:stop] = fallback
        if len(whole := np.flatnonzero(~incomplete(decider, block))):
            chosen[start + whole] = decider.choose(block.take(whole), None if draws is None else draws[whole])

    if len(chosen):
        map_blocks(decide, len(chosen), decider.block_size)
    return chosen
