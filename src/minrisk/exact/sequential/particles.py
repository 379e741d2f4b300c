"""Following a policy by simulation. Each path counts for every class, in proportion to its likelihood there."""

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.exact.populations.simulation import REPLICATES
from minrisk.exact.sequential.experiment import Experiment, relative_logs
from minrisk.exact.sequential.induction import Induction
from minrisk.exact.sequential.stages import after
from minrisk.theory.next_step import played

_PATHS = 2**10
_MOST_VALUES = 2**21


def simulate(policy: Induction) -> Floats:
    """`Induction.rates` in each of some independent replicates. The draws are the same for every policy."""
    design, rng = policy.design, np.random.default_rng([policy.design.seed % 2**64, 1])
    classes, actions, count = design.class_count, len(policy.stakes.regrets), len(design.tests)
    paths = max(min(_PATHS, _MOST_VALUES // classes**2 // REPLICATES), 16)
    replicate = np.repeat(np.arange(REPLICATES), paths)
    masses = _observe(np.ones((len(replicate), classes)), design.free, _even_draws(replicate, rng))
    stages = np.tile(design.first, (len(masses), 1))

    def next_steps(chosen: Ints, going: Ints, _: Ints) -> Ints:
        for test in np.unique(chosen[going] - actions).tolist():
            own = going[chosen[going] == actions + test]
            masses[own] = _observe(masses[own], design.tests[test], _even_draws(replicate[own], rng))
            stages[own] = after(stages[own], test)
        return policy.steps(stages[going], relative_logs(masses[going]))

    chosen, uses = played(policy.steps(stages, relative_logs(masses)), next_steps, actions, count)
    totals = np.zeros((REPLICATES, actions + count, classes))
    np.add.at(totals, (replicate, chosen), masses)
    np.add.at(totals[:, actions:], replicate, uses[:, :, None] * masses[:, None])
    rates = totals.swapaxes(1, 2)
    return rates / rates[:, :, :actions].sum(axis=2, keepdims=True)


def _even_draws(replicate: Ints, rng: np.random.Generator) -> Floats:
    """Stratified uniform draws: a replicate's n paths get one from each nth of the range. `replicate` ascends."""
    counts = np.bincount(replicate)
    rank = np.argsort(replicate + rng.random(len(replicate))) - (np.cumsum(counts) - counts)[replicate]
    return (rank + rng.random(len(replicate))) / counts[replicate]


def _observe(masses: Floats, experiment: Experiment, draws: Floats) -> Floats:
    """Draw a class by each path's belief, and then a result of that class. The path keeps its weight."""
    weight = masses.sum(axis=1, keepdims=True)
    beliefs, rows = masses / weight, np.arange(len(masses))
    ends = np.cumsum(beliefs, axis=1)
    draws = draws * ends[:, -1]
    drawn = (draws[:, None] >= ends[:, :-1]).sum(axis=1)
    within = ((ends[rows, drawn] - draws) / beliefs[rows, drawn]).clip(1e-12, 1 - 1e-12)
    # The classes' distribution functions, laid end to end.
    result = np.searchsorted(np.cumsum(experiment.masses.T), drawn + within) % len(experiment)
    after_result = beliefs * experiment.masses[result]
    return weight * after_result / after_result.sum(axis=1, keepdims=True)
