"""What the what-if panel's script works from."""

from typing import Any

import numpy as np

from minrisk.assess.curve_inputs import Measured
from minrisk.assess.what_if import cell_losses, shifted_posteriors
from minrisk.policy.policy import Policy
from minrisk.report.command import LOSS_FILE
from minrisk.summary.figures import positive_class, stored_outcome
from minrisk.summary.profile import Cells, Profile
from minrisk.summary.record import Summary
from minrisk.theory.bayes import least_regret
from minrisk.theory.loss_values import LossValues

_MOST_CELLS, _MOST_IN_GRID = 15_000, 144


def panel_data(policy: Policy, summary: Summary, command: list[str], unit: str | None) -> dict[str, Any] | None:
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
        "taken": None if profile.cells is None else _taken(policy, profile.cells, measured),
        "isPlain": summary.is_plain and policy.decider.novelty is None and not policy.decider.quotas,
        "promised": summary.promised_risk,
        "priorGiven": summary.prior_given,
        "table": [list(row.values()) for row in policy.loss.to_dict().values()],
        "command": command,
        "lossFile": LOSS_FILE,
        "unit": unit,
    }


def _taken(policy: Policy, cells: Cells, measured: Measured) -> list[dict[str, Any]] | None:
    """Each part of the rule, with its share and its action in each cell. None if a cell does not settle the action."""
    decider = policy.decider
    if decider.grouping or decider.quotas or decider.novelty or decider.split:
        return None
    losses = LossValues(cell_losses(cells, measured.mean_loss) if policy.loss.columns else policy.loss.matrix)
    posteriors = shifted_posteriors(cells, cells.prior if decider.prior is None else decider.prior).T
    risks = [decider.table(part, losses).regret().conditional_risk(posteriors) for part in decider.rule.parts]
    return [
        {"share": share, "actions": least_regret(risk.T).tolist()}
        for share, risk in zip(decider.rule.shares.tolist(), risks, strict=True)
    ]
