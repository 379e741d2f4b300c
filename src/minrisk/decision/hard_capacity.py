"""The best actions for one whole input when some actions may be given to only so many rows."""

from typing import TYPE_CHECKING

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.basics.errors import InfeasibleError, InputError
from minrisk.data.rows import Rows
from minrisk.theory.bayes import conditional_risk, least_regret, regret
from minrisk.theory.rule import ThresholdRule

if TYPE_CHECKING:
    from minrisk.policy.policy import Policy


def within_capacity(policy: "Policy", rows: Rows, fallback: int | None) -> Ints:
    """Incomplete rows take `fallback` and novel rows their action; the others share the places that are left."""
    decider, unpriced = policy._decider, policy._decider.unpriced
    if unpriced is None or not policy.summary.capacity:
        raise InputError("A hard capacity needs a policy with a capacity. Fit it with --capacity ACTION=SHARE.")
    chosen = np.full(len(rows), -1)
    if fallback is not None:
        chosen[policy._incomplete(rows)] = fallback
    if (novelty := decider.novelty) is not None:
        whole = np.flatnonzero(chosen < 0)
        likelihood = policy._per_row(rows.take(whole), len(policy.classes), decider.evidence.log_likelihood)
        chosen[whole[novelty.flags(likelihood)]] = novelty.action
    places = {}
    for name, share in policy.summary.capacity.items():
        action = policy.actions.index(name)
        # The allowance keeps 0.29 × 100 from rounding down to 28.
        most, taken = int(share * len(rows) * (1 + 1e-12)), int((chosen == action).sum())
        if taken > most:
            raise InfeasibleError(
                f"{taken:,} rows take {str(name)!r} as novel or incomplete, and its capacity is {most:,} rows. "
                "Give such rows another action, or raise the capacity."
            )
        places[action] = most - taken

    likeliest = int(decider.rule.shares.argmax())
    rule = decider.rule.parts[likeliest]
    # Thresholds were set on labels. Their multipliers belong to the ROC hull, and mean nothing to these posteriors.
    keeps_bands = isinstance(rule, ThresholdRule) and (
        policy.summary.limits or not any((policy.summary.price or {}).values())
    )

    def adjusted_risks(block: Rows) -> Floats:
        raw, losses = decider.evidence.log_scores(block), policy.loss.values(block)
        risks = conditional_risk(
            decider.posterior(raw), regret(decider.table(rule if keeps_bands else unpriced, losses))
        )
        if keeps_bands:
            risks[np.arange(len(risks)), decider.choose_by(likeliest, raw, losses)] = np.nextafter(
                risks.min(axis=1), -1
            )
        return risks

    undecided = np.flatnonzero(chosen < 0)
    rest = rows if len(undecided) == len(rows) else rows.take(undecided)
    chosen[undecided] = assign_within(policy._per_row(rest, len(policy.actions), adjusted_risks), places)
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
