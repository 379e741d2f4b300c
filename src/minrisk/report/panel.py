"""What the what-if panel's script works from."""

from typing import Any

import numpy as np

from minrisk.assess.curve_inputs import Measured
from minrisk.policy.policy import Policy
from minrisk.summary.figures import positive_class, stored_outcome
from minrisk.summary.profile import Profile
from minrisk.summary.record import Summary

_MOST_CELLS, _MOST_IN_GRID = 15_000, 144


def panel_data(policy: Policy, summary: Summary) -> dict[str, Any] | None:
    """None without figures for every class, for a loss table too large to embed, or where tests are ordered."""
    if policy.tests:
        return None
    size, profile = len(summary.classes) * len(summary.actions), summary.profile or Profile()
    if stored_outcome(summary) is None or size > _MOST_CELLS or (policy.loss.columns and profile.paid is None):
        return None
    measured = Measured.of(summary, "The what-if panel")
    has_thresholds = len(summary.classes) == 2 and not policy.loss.columns
    return {
        "classes": [str(label) for label in summary.classes],
        "actions": [str(action) for action in summary.actions],
        "loss": measured.mean_loss.tolist(),
        "prior": measured.prior.tolist(),
        "rate": np.round(measured.outcome.action_rate, 12).tolist(),
        "paid": None if profile.paid is None else profile.paid.tolist(),
        "cells": None if profile.cells is None else profile.cells.model_dump(),
        "positive": positive_class(summary, measured.prior) if has_thresholds else None,
        "policyPrior": None if policy.decider.prior is None else policy.decider.prior.tolist(),
        "grid": size <= _MOST_IN_GRID,
    }
