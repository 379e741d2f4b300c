"""`bayes_action` in one pass over the probabilities."""

from minrisk.basics.arrays import Floats, Ints
from minrisk.compiled.jit import kernel
from minrisk.compiled.lanes import least_regret_at


@kernel
def fill_least_regret(
    chosen: Ints, proba: Floats, by_class: tuple[tuple[float, ...], ...], tie: float, rounding: float
) -> bool:
    """Give each row the first action that ties with the least. False if some row is no probabilities."""
    lowest = 0
    for row in range(len(chosen)):
        chosen[row] = action = least_regret_at(by_class, proba, row, tie, rounding)
        lowest = min(lowest, action)
    return lowest == 0
