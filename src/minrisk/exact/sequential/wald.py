"""Two classes with a limit on each one's error: what a sequential test is usually compared with."""

import numpy as np

from minrisk.basics.arrays import Floats
from minrisk.exact.sequential.kernel import ratios_of
from minrisk.solver.goal import SLACK


def wald_bounds(limits: Floats) -> tuple[float, float]:
    """log β/(1 − α) and log (1 − β)/α, for errors of at most α on the first class and β on the second."""
    alpha, beta = limits
    return float(np.log(beta / (1 - alpha))), float(np.log((1 - beta) / alpha))


def loss_within(limits: Floats, masses: Floats) -> float:
    """0 if some threshold on the likelihood ratio keeps both limits, else ∞."""
    below = np.cumsum(masses[np.argsort(ratios_of(masses))], axis=0)
    first_error, second_error = np.append(1.0, 1 - below[:, 0]), np.append(0.0, below[:, 1])
    is_kept = (first_error <= limits[0] * (1 + SLACK)) & (second_error <= limits[1] * (1 + SLACK))
    return 0.0 if is_kept.any() else np.inf
