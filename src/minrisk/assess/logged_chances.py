"""Whether the chances that a log states can be those by which it chose."""

from dataclasses import replace

import numpy as np

from minrisk.basics.errors import warn
from minrisk.data.cases import Cases, group_size
from minrisk.data.names import Label
from minrisk.summary.text.phrases import percent

_STANDARD_ERRORS, _SIZEABLE = 5.0, 0.1


def without_false_chances(cases: Cases, actions: tuple[Label, ...]) -> Cases:
    """Weighted by one over their chance, an action's rows stand for all on which it was possible, and for no more."""
    if cases.taken is None or cases.propensity is None or not len(cases) or not np.ptp(cases.taken):
        return cases
    counts = cases.row_counts
    for at, action in enumerate(actions):
        is_taken = cases.taken == at
        excess = is_taken / cases.propensity - 1
        if len(actions) == 2:
            # Here each row states both chances, so too few rows of an action show as well as too many.
            excess = is_taken - np.where(is_taken, cases.propensity, 1 - cases.propensity)
        error = np.sqrt(counts @ excess**2 * group_size(cases.groups))
        usual = counts.sum() if len(actions) > 2 else min(counts @ is_taken, counts @ ~is_taken)
        if counts @ excess > max(_STANDARD_ERRORS * error, _SIZEABLE * usual):
            warn(
                f"{percent(counts @ is_taken / counts.sum())} of the rows got {str(action)!r}, which is far more than "
                "the logged chances allow. So those were set aside, and the chances estimated. A row's propensity must "
                "be the chance of the action that it got, whichever that was."
            )
            return replace(cases, propensity=None, propensity_is_logged=False)
    return cases
