"""The best actions for one whole input when some actions may be given to only so many rows."""

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.basics.errors import InfeasibleError
from minrisk.theory.bayes import least_regret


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
