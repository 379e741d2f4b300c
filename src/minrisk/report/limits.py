"""What the dearest limits cost, as curves that the reader can try another bound on."""

from typing import Any

import numpy as np

from minrisk import curves
from minrisk.assess.curve_inputs import summary_of
from minrisk.policy.policy import Policy
from minrisk.summary.profile import Profile

_MOST_LIMITS = 2


def limit_curves(policy: Policy, X: Any) -> list[curves.RiskByLimit]:
    """Of the limits on rates that bind. A limit per group needs the rows."""
    summary, needs_rows = policy.summary, policy.decider.grouping is not None
    if policy.tests or (X is None if needs_rows else (summary_of(policy).profile or Profile()).cells is None):
        return []
    binding = [limit for limit in summary.limit_checks if limit.cost and not limit.is_quota]
    dearest = sorted(binding, key=lambda limit: -(limit.cost or 0))[:_MOST_LIMITS]
    return [curves.risk_by_limit(policy, limit.text, X if needs_rows else None) for limit in dearest]


def curve_data(curve: curves.RiskByLimit) -> dict[str, Any] | None:
    """For the script: the bounds that some rule meets. None if the limit's own is not among them."""
    met = ~np.isnan(curve.risk)
    if met.sum() < 2 or not np.isclose(curve.bound[met], curve.stated).any():
        return None
    return {"stated": curve.stated, "bound": curve.bound[met].tolist(), "risk": curve.risk[met].tolist()}
