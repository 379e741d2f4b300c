"""Two classes: the bands of the log likelihood ratio in which each step is taken."""

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.decision.decider import Decider
from minrisk.decision.sequential.known import inductions_of
from minrisk.exact.sequential.graph_induction import GraphInduction
from minrisk.exact.sequential.grid_induction import GridInduction
from minrisk.exact.sequential.induction import Induction
from minrisk.exact.sequential.methods import grid_for
from minrisk.theory.posterior import posterior, two_class_scores

Bands = tuple[Floats, Ints]

MOST_PARTS = 3
"""Of a random rule, to be put in words one by one."""
_HAIR = 1e-6
_MOST_ROUNDS = 4
_MOST_MOVES = 200_000


def on_grid(policy: Induction) -> GridInduction:
    """A graph knows only the beliefs that can be reached. A grid gives the bands over all of them."""
    return policy if isinstance(policy, GridInduction) else grid_for(policy.design).solve(policy.stakes)


def bands_of_parts(decider: Decider, refine: bool) -> list[Bands | None]:
    policies = inductions_of(decider)
    has_bands = len(decider.classes) == 2 and len(policies) <= MOST_PARTS
    return [first_bands(policy, refine) if has_bands else None for policy in policies]


def first_bands(policy: Induction, refine: bool) -> Bands:
    """Before any test: the ratios at which the step changes, ascending, and the step in each band.

    A grid's ratios are good to about four decimals. `refine` makes those at which testing starts and ends exact.
    """
    cuts, steps = on_grid(policy).bands(policy.design.first)
    if refine and isinstance(policy, GraphInduction) and policy.graph.work.spent <= _MOST_MOVES:
        is_edge = np.diff(steps >= len(policy.stakes.regrets))
        cuts[is_edge] = _edges_of_testing(policy, cuts[is_edge])
    return cuts, steps


def _edges_of_testing(policy: Induction, cuts: Floats) -> Floats:
    """The secant method. With discrete results the gain from testing is linear in pieces, so it ends at the root."""
    if not len(cuts):
        return cuts
    for _ in range(_MOST_ROUNDS):
        logs = two_class_scores(np.concatenate([cuts - _HAIR, cuts + _HAIR]))
        beliefs, stages = posterior(logs), np.tile(policy.design.first, (len(logs), 1))
        gains = policy.stakes.stop_regret(beliefs) - policy.regrets_of_tests(stages, logs).min(axis=1)
        left, right = (gains / beliefs[:, 0]).reshape(2, -1)
        moves = _HAIR * np.divide(left + right, left - right, out=np.zeros(len(cuts)), where=left != right)
        # Where a free test gains nothing over a stretch, the slope is only rounding.
        moves[np.abs(moves) > 0.05] = 0.0
        cuts = cuts + moves
        if np.abs(moves).max() <= _HAIR:
            break
    return cuts
