"""Newton's method on the optimality conditions, where outcomes vary smoothly with W.

Column generation closes the gap in value; the duals, and so the boundaries, are then right only to its square root.
"""

import numpy as np

from minrisk.basics.arrays import Bools, Floats
from minrisk.solver.goal import Dual
from minrisk.solver.trials import Trial, Trials

_NEAR = 1e-5
_TRACE = 1e-9


def polish(trials: Trials, dual: Dual) -> Trial | None:
    """One rule that is optimal to rounding, or None if there is none near `dual`."""
    goal = trials.goal
    if not dual.prior.any():
        return None
    if goal.prior_range is None:
        return _newton(trials, dual, dual.multipliers * goal.scales > 1e-9 * trials.population.loss_range)
    low, high = goal.prior_range
    inner = (dual.prior > low + _NEAR) & (dual.prior < high - _NEAR)
    if not inner.any():
        return None
    # A prior near an end belongs at that end. An easy class keeps a trace, or it would lose its whole region.
    prior = np.where(dual.prior < high - _NEAR, np.maximum(low, np.minimum(dual.prior, _TRACE)), high)
    prior[inner] = dual.prior[inner] * (1 - prior[~inner].sum()) / dual.prior[inner].sum()
    exact = _newton(trials, Dual(prior, dual.multipliers), inner)
    faint = (low == 0) & (dual.prior > _TRACE) & (dual.prior <= _NEAR)
    return exact if exact is not None or not faint.any() else _newton(trials, dual, inner | faint)


def _newton(trials: Trials, dual: Dual, free: Bools) -> Trial | None:
    """Only the `free` multipliers, or priors, move."""
    from scipy.optimize import root

    goal, scale = trials.goal, trials.population.loss_range
    start = np.log(dual.multipliers[free] if goal.prior_range is None else dual.prior[free][1:] / dual.prior[free][0])
    if not len(start):
        return None

    def attempt(steps: Floats) -> Trial:
        values = np.exp(start + np.clip(steps - 1, -10, 10))
        prior, multipliers = dual.prior.copy(), np.zeros_like(dual.multipliers)
        if goal.prior_range is None:
            multipliers[free] = values
        else:
            prior[free] = np.append(1.0, values) * prior[free].sum() / (1 + values.sum())
        return trials.attempt(Dual(prior, multipliers))

    def residuals(steps: Floats) -> Floats:
        """Binding limits are met exactly; classes whose prior is free have equal risks."""
        trial = attempt(steps)
        if goal.prior_range is None:
            return (goal.usage(trial.rates) - 1)[free]
        return np.diff(trial.outcome.class_risk[free]) / scale

    options = {"xtol": 1e-12, "eps": 1e-12, "factor": 0.1, "maxfev": 20 + 6 * len(start)}
    trial = attempt(root(residuals, np.ones(len(start)), method="hybr", options=options).x)
    optimal = abs(trial.value - trial.lower_bound) <= 1e-8 * scale
    return trial if optimal and not goal.excess(trial.rates) else None
