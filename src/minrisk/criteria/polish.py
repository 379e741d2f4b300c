"""Newton's method on the optimality conditions, where outcomes vary smoothly with W.

Column generation closes the gap in value; the duals, and so the boundaries, are then right only to its square root.
"""

import numpy as np

from minrisk.basics.arrays import Floats
from minrisk.criteria.goal import Dual
from minrisk.criteria.trials import Trial, Trials, excess


def polish(trials: Trials, dual: Dual) -> Trial | None:
    """One rule that is optimal to rounding, or None if there is none near `dual`."""
    from scipy.optimize import root

    goal, scale = trials.goal, trials.population.loss_range
    if goal.prior_range is None:
        free = dual.multipliers * goal.bounds > 1e-9 * scale
        start = np.log(dual.multipliers[free])
    else:
        free = (dual.prior > goal.prior_range[0] + 1e-6) & (dual.prior < goal.prior_range[1] - 1e-6)
        start = np.log(dual.prior[free][1:] / dual.prior[free][:1])
    if not len(start) or not dual.prior.any():
        return None

    def attempt(steps: Floats) -> Trial:
        values = np.exp(start + np.clip(steps - 1, -5, 5))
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
            return (trial.rates / goal.bounds - 1)[free]
        return np.diff(trial.outcome.class_risk[free]) / scale

    options = {"xtol": 1e-12, "eps": 1e-12, "factor": 0.1, "maxfev": 20 + 6 * len(start)}
    trial = attempt(root(residuals, np.ones(len(start)), method="hybr", options=options).x)
    optimal = abs(trial.value - trials.lower_bound(trial)) <= 1e-8 * scale
    return trial if optimal and not excess(trial.rates, goal.bounds) else None
