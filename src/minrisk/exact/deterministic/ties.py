"""A count keeps to a threshold on the likelihood ratio. Where several values tie at it, one cut of x parts them."""

from itertools import permutations

import numpy as np

from minrisk.basics.arrays import Floats
from minrisk.evidence.known.split import Stretches
from minrisk.exact.populations.points import Enumeration
from minrisk.solver.programme import Programme


def best_cut(programme: Programme, space: Enumeration, tables: list[Floats]) -> Stretches | None:
    """One of the random rule's `tables` decides below the cut, and another above. None if none keeps the limits."""
    goal, classes, found = programme.goal, len(programme.prior), []
    options = [(table, space.actions(table).astype(np.intp)) for table in tables]
    for (low_table, below), (high_table, above) in permutations(options, 2):
        tied = np.flatnonzero(below != above)[:-1]
        changes = programme.coefficients[:, :, below[tied]] - programme.coefficients[:, :, above[tied]]
        effects = np.einsum("cn,ecn->ne", space.masses[:, tied], changes).cumsum(axis=0)
        risks, rates = np.hsplit(effects + programme.effect(space.rate_of(above, len(high_table))), [classes])
        values = np.where(goal.excess(rates) > 0, np.inf, goal.value(risks, programme.prior))
        if np.isfinite(values).any():
            last = tied[values.argmin()]
            switches = np.count_nonzero(np.diff(np.append(below[: last + 1], above[last + 1 :])))
            cut = Stretches(
                axis=0, cuts=space.values[last : last + 2].mean(axis=0), tables=np.array([low_table, high_table])
            )
            found.append(((switches, values.min()), cut))
    # The plainest rule comes first: "9 or more", not "0, or 10 or more".
    return min(found, key=lambda pair: pair[0])[1] if found else None
