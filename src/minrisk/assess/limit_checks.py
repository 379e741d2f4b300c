"""Whether each limit held on the measured rows, allowing for sampling error."""

from typing import Literal

import numpy as np

from minrisk.assess.class_totals import ClassTotals
from minrisk.assess.intervals import Weighting, binomial_interval
from minrisk.data.names import Label
from minrisk.solver.goal import SLACK
from minrisk.summary.record import Check, Summary

_FALSE_ALARM = 0.05
"""The chance of calling any limit broken when all hold exactly."""


def check_limits(
    summary: Summary, totals: ClassTotals, weighting: Weighting, fitted_rows: int | None
) -> tuple[Check, ...]:
    """A capacity's price was set on `fitted_rows`, whose luck is sampling error too."""
    seen, rates, rows = totals.mass > 0, totals.outcome().action_rate, totals.effective_rows
    count = len(summary.limits) + len(summary.capacity or {})

    def check(label: Label | None, actions: tuple[Label, ...], limit: float, rate: float, rows: float) -> Check:
        verdict: Literal["held", "unclear", "broken"] = "held"
        if rate > limit * (1 + SLACK):
            verdict = "broken" if binomial_interval(rate, rows, _FALSE_ALARM / count)[0] > limit else "unclear"
        return Check(label=label, actions=actions, limit=limit, rate=rate, verdict=verdict)

    checks = []
    for limit in summary.limits:
        if seen[j := summary.classes.index(limit.label)]:
            rate = rates[j, [summary.actions.index(action) for action in limit.actions]].sum()
            checks.append(check(limit.label, limit.actions, limit.limit, float(rate), rows[j]))
    for action, share in (summary.capacity or {}).items():
        prior, by_class = weighting.prior[seen], rates[seen, summary.actions.index(action)]
        rate = float(prior @ by_class)
        # Reweighted rows count for as many as would give a plain share the same variance.
        spread = by_class * (1 - by_class) + (0 if weighting.is_known else (by_class - rate) ** 2)
        variance = float(prior**2 @ (spread / rows[seen]))
        worth = rate * (1 - rate) / variance if variance > 1e-30 else float(1 / np.sum(prior**2 / rows[seen]))
        checks.append(check(None, (action,), share, rate, 1 / (1 / worth + 1 / (fitted_rows or np.inf))))
    return tuple(checks)
