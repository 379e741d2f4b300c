"""Changing as few and as cheap actions as it takes to keep quotas, budgets and hard capacities on one whole input."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import compress
from math import ceil

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.basics.errors import InfeasibleError, InputError, warn
from minrisk.basics.parallel import map_blocks
from minrisk.data.names import listed
from minrisk.data.rows import Rows
from minrisk.decision.batches import incomplete, log_likelihoods
from minrisk.decision.decider import Decider
from minrisk.decision.quota import Earlier, cap_of
from minrisk.solver.assignment import Cap, assign_within
from minrisk.theory.loss_values import LossValues
from minrisk.theory.rule import PureRule, ThresholdRule


def enforced(
    decider: Decider, rows: Rows, own: Ints | None, fallback: int | None, order: Floats | None, earlier: Earlier | None
) -> Ints:
    """`own` are the rule's actions; without them, its capacities are hard, and take the place of their prices.

    Incomplete rows take `fallback` and novel rows their action. The others share the room that is left.
    """
    caps = {f"the limit {quota.text}": cap_of(quota, rows, earlier=earlier) for quota in decider.quotas}
    caps |= _hard_capacities(decider, len(rows)) if own is None else {}
    fixed = np.full(len(rows), -1)
    if fallback is not None:
        fixed[incomplete(decider, rows)] = fallback
    if (novelty := decider.belief.novelty) is not None:
        whole = np.flatnonzero(fixed < 0)
        fixed[whole[novelty.flags(log_likelihoods(decider, rows.take(whole)))]] = novelty.action
    likeliest = int(decider.rule.shares.argmax())
    rule, has_prices = decider.rule.parts[likeliest], any(limit.price for limit in decider.shares)
    # Thresholds were set on labels. Their multipliers belong to the ROC hull, and mean nothing to these posteriors.
    keeps_rule = own is not None or (isinstance(rule, ThresholdRule) and (decider.limits_errors or not has_prices))
    open_rows, open_own = rows.where(fixed < 0), None if own is None else own[fixed < 0]
    risks = np.empty((len(open_rows), len(decider.actions)))

    def fill(start: int, stop: int) -> None:
        block = open_rows.block(start, stop)
        raw, losses = decider.evidence.log_scores(block), decider.losses(block)
        if not keeps_rule:
            risks[start:stop] = adjusted_risks(decider, decider.unpriced or rule, raw, losses, None)
            return
        chosen = decider.choose_by(likeliest, raw, losses) if open_own is None else open_own[start:stop]
        risks[start:stop] = adjusted_risks(decider, rule, raw, losses, chosen)

    if len(risks):
        map_blocks(fill, len(risks), decider.block_size)
    return within_caps(fixed, risks, caps, order)


def _hard_capacities(decider: Decider, n: int) -> dict[str, Cap]:
    if not decider.shares:
        raise InputError("A hard capacity needs a policy with a capacity. Fit it with --capacity ACTION=SHARE.")
    caps = {}
    for limit in decider.shares:
        # The allowance keeps 0.29 × 100 from rounding down to 28.
        name, most = listed(compress(decider.actions, limit.actions)), int(limit.bound * n * (1 + 1e-12))
        if n and not most:
            warn(
                f"A capacity of {100 * limit.bound:.3g}% leaves no place for {name} among {n:,} row(s). Decide on "
                f"at least {ceil((1 - 1e-12) / limit.bound):,} at once, or without --hard-capacity (hard_capacity "
                "in Python)."
            )
        cap = Cap(limit.actions, np.zeros(n, np.intp), np.ones(n), np.array([float(most)]))
        caps[f"the capacity of {name}, {most:,} rows,"] = cap
    return caps


def adjusted_risks(decider: Decider, rule: PureRule, raw: Floats, losses: LossValues, own: Ints | None) -> Floats:
    """Σ_j W_ij P(j|x) above the least, n × k. The rows' `own` actions come out best, whatever the rounding."""
    risks = decider.belief.table(rule, losses).regret().conditional_risk(decider.belief.posterior(raw))
    if own is not None:
        risks[np.arange(len(risks)), own] = np.nextafter(risks.min(axis=1), -1)
    return risks


def within_caps(fixed: Ints, risks: Floats, caps: Mapping[str, Cap], order: np.ndarray | None = None) -> Ints:
    """Rows with a `fixed` action keep it. The others, marked −1, have `risks`, and share the room that is left.

    `caps` go by the words that name them. Rows that gain the same get their places in `order`.
    """
    is_open = fixed < 0
    places = np.arange(len(risks)) if order is None else np.argsort(order[is_open], kind="stable")
    rows, left = np.flatnonzero(is_open)[places], []
    for words, cap in caps.items():
        room = cap.room - cap.take(np.flatnonzero(~is_open)).used(fixed[~is_open])
        if (room < 0).any():
            raise InfeasibleError(
                f"Novel or incomplete rows alone take more than {words} allows. Give such rows another action, or "
                "allow more."
            )
        left.append(replace(cap.take(rows), room=room))
    chosen = fixed.copy()
    if len(rows):
        chosen[rows] = assign_within(risks[places], left)
    return chosen
