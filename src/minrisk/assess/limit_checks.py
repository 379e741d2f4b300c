"""Whether each limit held on the measured rows, allowing for sampling error."""

import numpy as np

from minrisk.assess.class_totals import ClassTotals
from minrisk.assess.intervals import Weighting, binomial_interval, measured_rate
from minrisk.solver.goal import SLACK
from minrisk.summary.limits import share_limits
from minrisk.summary.record import Check, Summary, Verdict

_FALSE_ALARM = 0.05
"""The chance of calling any limit broken when all hold exactly."""


def check_limits(
    summary: Summary, totals: ClassTotals, weighting: Weighting, fitted_rows: float | None
) -> tuple[Check, ...]:
    """A capacity's price was set on `fitted_rows`, whose luck is sampling error too."""
    limits, checks = list(share_limits(summary)), []
    for limit in limits:
        if (measured := measured_rate(totals, weighting, limit.counted, limit.given)) is None:
            continue
        rate, rows = measured
        if limit.label is None:
            rows = 1 / (1 / rows + 1 / (fitted_rows or np.inf))
        verdict = _verdict(rate, binomial_interval(rate, rows, _FALSE_ALARM / len(limits))[0], limit.bound)
        checks.append(Check(label=limit.label, actions=limit.actions, limit=limit.bound, rate=rate, verdict=verdict))
    return tuple(checks)


def _verdict(value: float, least_plausible: float, bound: float) -> Verdict:
    if value <= bound + SLACK * abs(bound):
        return "held"
    return "broken" if least_plausible > bound else "unclear"
