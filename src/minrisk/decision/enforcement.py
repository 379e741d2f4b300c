"""Changing as few and as cheap actions as it takes to keep quotas, budgets and hard capacities on one whole input."""

from dataclasses import replace
from itertools import compress
from math import ceil

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.basics.errors import InputError, warn
from minrisk.basics.messages import option
from minrisk.data.names import listed
from minrisk.data.rows import Rows
from minrisk.decision.batches import incomplete
from minrisk.decision.decider import Decider
from minrisk.decision.queue import OPEN, Queue
from minrisk.decision.quota import Earlier, cap_of
from minrisk.limits.overflow import only_leave
from minrisk.solver.assignment import Cap, capped_by
from minrisk.theory.rule import Rule, ThresholdRule


def enforced(
    decider: Decider,
    rows: Rows,
    draws: Floats | None,
    fallback: int | None,
    order: Floats | None,
    earlier: Earlier | None,
    hard_capacity: bool = False,
) -> Ints:
    """Incomplete rows take `fallback` and novel rows their action. The others share the room that is left."""
    settled = np.full(len(rows), OPEN)
    if fallback is not None:
        settled[incomplete(decider, rows)] = fallback
    if decider.tests and not (whole := settled == OPEN).all():
        # They order no test, so they need not have the columns that a test's quota reads.
        settled[whole] = enforced(
            decider, rows.where(whole), None, None, None if order is None else order[whole], earlier
        )
        return settled
    caps = [cap_of(quota, rows, earlier=earlier) for quota in decider.quotas]
    if hard_capacity:
        caps += _hard_capacities(decider, len(rows))
        decider = _without_prices(decider.keeping_rates(decider.shares, "A hard capacity"))
    elif earlier is not None and not decider.tests and not only_leave(decider.guarded, capped_by(caps)):
        # Places go to the first that come, and not to those that gain most, as they did when the rule was found.
        decider = decider.keeping_rates((), "Deciding a period in parts")
    if not len(rows):
        return settled
    uses = decider.sequential.uses(rows) if decider.tests else np.zeros((len(rows), 0), dtype=np.intp)
    return Queue.of(decider, rows, draws, order).next_steps(settled, uses, caps, are_whole=earlier is None)


def _without_prices(decider: Decider) -> Decider:
    """Hard capacities take their place, unless that would change a rule whose rates are to stay as they are."""
    if decider.overflows_safely:
        return decider
    rule, has_prices = decider.rule.parts[decider.rule.shares.argmax()], any(limit.price for limit in decider.shares)
    # Thresholds were set on labels. Their multipliers belong to the ROC hull, and mean nothing to these posteriors.
    keeps_rule = isinstance(rule, ThresholdRule) and (bool(decider.guarded) or not has_prices)
    return replace(decider, rule=Rule.pure(rule if keeps_rule else decider.unpriced or rule), split=None)


def _hard_capacities(decider: Decider, n: int) -> list[Cap]:
    if not decider.shares:
        raise InputError(f"A hard capacity needs a policy with a capacity. Fit it with {option('capacity', ...)}.")
    caps = []
    for limit in decider.shares:
        # The allowance keeps 0.29 × 100 from rounding down to 28.
        name, most = listed(compress(decider.actions, limit.actions)), int(limit.bound * n * (1 + 1e-12))
        if n and not most:
            warn(
                f"A capacity of {100 * limit.bound:.3g}% leaves no place for {name} among {n:,} row(s). Decide on at "
                f"least {ceil((1 - 1e-12) / limit.bound):,} at once, or without {option('hard_capacity')}."
            )
        words = f"the capacity of {name}, {most:,} rows,"
        caps.append(Cap(limit.actions, np.zeros(n, np.intp), np.ones(n), np.array([float(most)]), words))
    return caps
