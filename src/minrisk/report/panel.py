"""What the what-if panel's script works from."""

from typing import Any

import numpy as np

from minrisk.assess.curve_inputs import CurveInputs
from minrisk.assess.what_if import cell_losses, shifted_posteriors
from minrisk.limits.limit import Limit
from minrisk.policy.policy import Policy
from minrisk.report.command import LOSS_FILE
from minrisk.report.sections import moving_limits
from minrisk.summary.figures import positive_class, stored_outcome
from minrisk.summary.profile import Cells
from minrisk.summary.record import Summary
from minrisk.summary.text.phrases import class_words
from minrisk.summary.text.plain_limits import plain_limit
from minrisk.theory.bayes import least_regret
from minrisk.theory.loss_values import LossValues

_MOST_CELLS, _MOST_IN_GRID = 15_000, 144


def panel_data(policy: Policy, summary: Summary, command: list[str], unit: str | None) -> dict[str, Any] | None:
    """None without figures for every class, for a loss table too large to embed, or where tests are ordered."""
    # Under another loss, a short rule would have other conditions.
    if policy.tests or policy.decider.short_rule is not None:
        return None
    size, profile = len(summary.classes) * len(summary.actions), summary.aggregates
    paid = profile.paid if profile.forecast is None else profile.forecast.paid
    if stored_outcome(summary) is None or size > _MOST_CELLS or (policy.loss.columns and paid is None):
        return None
    measured, cells = CurveInputs.of(summary, "The what-if panel").as_decided(), profile.cells
    # Each period of a backtest had its own prior, and the cells pool them: there is no one prior to move them from.
    pools_priors = summary.measured_on == "backtest" and not summary.prior_given
    if cells is not None and pools_priors and policy.decider.prior is not None:
        cells = cells.replace(prior=policy.decider.prior)
    has_thresholds = len(summary.classes) == 2 and not policy.loss.columns
    return {
        "classes": [str(label) for label in summary.classes],
        "classWords": [class_words(label, summary.target) for label in summary.classes],
        "actions": [str(action) for action in summary.actions],
        "loss": measured.mean_loss.tolist(),
        "prior": measured.prior.tolist(),
        "rate": np.round(measured.outcome.action_rate, 12).tolist(),
        "paid": paid.tolist() if paid is not None and policy.loss.columns else None,
        "cells": None if cells is None else cells.model_dump(),
        "poolsPriors": pools_priors,
        "hasRealisedLoss": profile.forecast is not None,
        "positive": positive_class(summary, measured.prior) if has_thresholds else None,
        "policyPrior": None if policy.decider.prior is None else policy.decider.prior.tolist(),
        "grid": size <= _MOST_IN_GRID,
        "taken": None if cells is None else _taken(policy, cells, measured),
        "isPlain": summary.is_plain and not (policy.decider.belief.novelty or policy.decider.quotas or summary.explore),
        "promised": summary.promised_risk,
        "priorGiven": summary.prior_given,
        "table": [list(row.values()) for row in policy.loss.to_dict().values()],
        "promises": [_promise(summary, limit) for limit in moving_limits(summary)],
        "command": command,
        "lossFile": LOSS_FILE,
        "unit": unit,
    }


def _promise(summary: Summary, limit: Limit) -> dict[str, Any]:
    """With the tables that give its rate at other class shares, if it is one rate."""
    has_rate = limit.kind == "rate" and limit.per is None
    tables = {"counted": limit.counted.tolist(), "given": limit.given.tolist()} if has_rate else {}
    return {"words": plain_limit(summary, limit.text), **tables}


def _taken(policy: Policy, cells: Cells, measured: CurveInputs) -> list[dict[str, Any]] | None:
    """Each part of the rule, with its share and its action in each cell. None if a cell does not settle the action."""
    decider = policy.decider
    if decider.grouping or decider.quotas or decider.belief.novelty or decider.split or decider.explore:
        return None
    losses = LossValues(cell_losses(cells, measured.mean_loss) if policy.loss.columns else policy.loss.matrix)
    posteriors = shifted_posteriors(cells, cells.prior if decider.prior is None else decider.prior).T
    risks = [decider.belief.table(part, losses).regret().conditional_risk(posteriors) for part in decider.rule.parts]
    return [
        {"share": share, "actions": least_regret(risk.T).tolist()}
        for share, risk in zip(decider.rule.shares.tolist(), risks, strict=True)
    ]
