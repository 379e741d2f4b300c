"""A discrete x with no order: the best action for each outcome, by an integer programme."""

import numpy as np

from minrisk.basics.arrays import Ints
from minrisk.evidence.known.split import Listing
from minrisk.exact.populations.points import Enumeration
from minrisk.solver.goal import Dual
from minrisk.solver.programme import Programme

MOST_FREE = 256
"""The programme may change the actions of this many outcomes."""
_MOST_LISTED = 1024
"""Of more outcomes than this, only those whose action was in question are listed."""
_MOST_DRAWN = 50_000
_NEGLIGIBLE = 1e-8


def best_listing(
    programme: Programme, space: Enumeration, own: Ints, drawn: Ints, dual: Dual, known_value: float
) -> tuple[Listing | None, float]:
    """A listing that amends the actions `own`, and a value that no deterministic rule beats (−∞ if none is proved).

    `drawn` are the actions of one draw of the best random rule. Some deterministic rule is known to keep the limits
    at `known_value`, which may be ∞.
    """
    goal, actions = programme.goal, len(programme.goal.loss.actions)
    weights = np.concatenate([dual.prior, dual.multipliers])
    lagrangian = space.masses.T @ np.tensordot(weights, programme.coefficients, 1)
    lowest = lagrangian.min(axis=1).sum() - dual.multipliers @ goal.bounds
    # A rule's value is at least `lowest` plus its outcomes' regrets, which settles most outcomes at once.
    second_regret = np.diff(np.partition(lagrangian, 1, axis=1)[:, :2])[:, 0]
    is_settled = second_regret > (known_value - lowest) * (1 + 1e-9)
    mass = space.masses.max(axis=0)
    can_change = space.is_single & (mass > _NEGLIGIBLE * goal.scales.min(initial=1.0))
    unsettled = np.flatnonzero(~is_settled & can_change)
    free = unsettled[np.argsort(second_regret[unsettled] / mass[unsettled], kind="stable")[:MOST_FREE]]
    if not len(free):
        return None, known_value
    effects = np.einsum("cn,eck->nke", space.masses[:, free], programme.coefficients)
    # Where more outcomes tie than the programme can take, the draw shares out the others.
    is_drawn = len(free) < len(unsettled) and np.count_nonzero(drawn != own) <= _MOST_DRAWN
    for start in (drawn, own) if is_drawn else (own,):
        chosen = np.where(can_change, np.where(is_settled, lagrangian.argmin(axis=1), start), own)
        changes = effects - effects[np.arange(len(free)), chosen[free]][:, None]
        shares, bound = programme.solve(programme.effect(space.rate_of(chosen, actions)), changes, whole=True)
        if shares is not None:
            chosen[free] = shares.argmax(axis=1)
            listed = np.union1d(free, np.flatnonzero((chosen != own) | (len(own) <= _MOST_LISTED)))
            listing = Listing(outcomes=space.values[listed], actions=chosen[listed])
            return listing, bound if len(free) == len(unsettled) else -np.inf
    return None, -np.inf
