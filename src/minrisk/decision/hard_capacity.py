"""The best actions for one whole input when some actions may be given to only so many rows."""

from math import ceil

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.basics.errors import InfeasibleError, InputError, warn
from minrisk.data.rows import Rows
from minrisk.decision.batches import incomplete, log_likelihoods, per_row
from minrisk.decision.decider import Decider
from minrisk.theory.bayes import least_regret
from minrisk.theory.rule import ThresholdRule


def within_capacity(decider: Decider, rows: Rows, fallback: int | None) -> Ints:
    """Incomplete rows take `fallback` and novel rows their action; the others share the places that are left."""
    if (unpriced := decider.unpriced) is None:
        raise InputError("A hard capacity needs a policy with a capacity. Fit it with --capacity ACTION=SHARE.")
    chosen = np.full(len(rows), -1)
    if fallback is not None:
        chosen[incomplete(decider, rows)] = fallback
    if (novelty := decider.novelty) is not None:
        whole = np.flatnonzero(chosen < 0)
        chosen[whole[novelty.flags(log_likelihoods(decider, rows.take(whole)))]] = novelty.action
    places = {}
    for capacity in decider.capacities:
        # The allowance keeps 0.29 × 100 from rounding down to 28.
        most, taken = int(capacity.share * len(rows) * (1 + 1e-12)), int((chosen == capacity.action).sum())
        if taken > most:
            raise InfeasibleError(
                f"{taken:,} rows take {str(decider.actions[capacity.action])!r} as novel or incomplete, and its "
                f"capacity is {most:,} rows. Give such rows another action, or raise the capacity."
            )
        if len(rows) and not most:
            warn(
                f"A capacity of {100 * capacity.share:.3g}% leaves no place for "
                f"{str(decider.actions[capacity.action])!r} among {len(rows):,} row(s). Decide on at least "
                f"{ceil((1 - 1e-12) / capacity.share):,} at once, or without --hard-capacity (hard_capacity in Python)."
            )
        places[capacity.action] = most - taken

    likeliest = int(decider.rule.shares.argmax())
    rule, has_prices = decider.rule.parts[likeliest], any(capacity.price for capacity in decider.capacities)
    # Thresholds were set on labels. Their multipliers belong to the ROC hull, and mean nothing to these posteriors.
    keeps_bands = isinstance(rule, ThresholdRule) and (decider.limits_errors or not has_prices)

    def adjusted_risks(block: Rows) -> Floats:
        raw, losses = decider.evidence.log_scores(block), decider.loss.values(block)
        table = decider.table(rule if keeps_bands else unpriced, losses)
        risks = table.regret().conditional_risk(decider.posterior(raw))
        if keeps_bands:
            own = decider.choose_by(likeliest, raw, losses)
            risks[np.arange(len(risks)), own] = np.nextafter(risks.min(axis=1), -1)
        return risks

    undecided = chosen < 0
    risks = per_row(decider, rows.where(undecided), len(decider.actions), adjusted_risks)
    chosen[undecided] = assign_within(risks, places)
    return chosen


def assign_within(risks: Floats, places: dict[int, int]) -> Ints:
    """Minimise the total of the n × k `risks`, giving action i to at most `places[i]` rows."""
    regrets = risks - risks.min(axis=1, keepdims=True)
    chosen = least_regret(regrets.T).astype(np.intp)
    counts = np.bincount(chosen, minlength=risks.shape[1])
    if all(counts[action] <= most for action, most in places.items()):
        return chosen
    free = np.setdiff1d(np.arange(risks.shape[1]), list(places))
    if len(free):
        chosen = free[least_regret(regrets[:, free].T)]
        fallback = regrets[np.arange(len(regrets)), chosen]
    elif sum(places.values()) >= len(risks):
        # Dearer than any chain of swaps, so that every row gets a place.
        fallback = np.full(len(risks), (len(places) + 1) * regrets.max() + 1)
    else:
        raise InfeasibleError(
            f"The capacities leave {sum(places.values()):,} places for {len(risks):,} rows. Leave one action uncapped."
        )
    # A row outside an action's best `total` could swap with an unplaced row inside them, so only those matter.
    total, candidates = sum(places.values()), {}
    for action in places:
        gain = fallback - regrets[:, action]
        best = np.argsort(-gain, kind="stable")[:total]
        candidates[action] = best[gain[best] > 0]
    rows = np.concatenate(list(candidates.values()))
    actions = np.repeat(list(candidates), [len(some) for some in candidates.values()])
    if len(places) > 1 and len(rows):
        taken = _transport(rows, actions, fallback[rows] - regrets[rows, actions], places)
        rows, actions = rows[taken], actions[taken]
    chosen[rows] = actions
    return chosen


def _transport(rows: Ints, actions: Ints, gains: Floats, places: dict[int, int]) -> np.ndarray:
    """Which (row, action) pairs to take. The vertices of this linear programme are whole numbers."""
    from scipy.optimize import linprog
    from scipy.sparse import csr_array, vstack

    pairs, ones = np.arange(len(rows)), np.ones(len(rows))
    once = csr_array((ones, (np.unique(rows, return_inverse=True)[1], pairs)))
    room = csr_array(np.array([actions == action for action in places], dtype=float))
    most = np.concatenate([np.ones(once.shape[0]), list(places.values())])
    result = linprog(-gains / gains.mean(), A_ub=vstack([once, room]), b_ub=most, method="highs-ipm")
    return result.x > 0.5
