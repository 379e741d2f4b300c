"""What only a forecast can show: a number that is chosen, a bias, and what a campaign gains."""

from collections.abc import Iterator

import numpy as np

from minrisk.assess.campaign import gain_over
from minrisk.assess.forecast_section import BLIND, FORECAST, TRIED, UNDER, UNEXPLORED, VALUE, are_scores
from minrisk.assess.row_outcomes import AMOUNT
from minrisk.assess.totals import ABOVE, BELOW, PAID
from minrisk.basics.messages import option
from minrisk.monitoring.record import Finding
from minrisk.monitoring.window import FEWEST_JUDGED, SIZEABLE_SHARE, Window, fitted_action_mean
from minrisk.policy.policy import Policy
from minrisk.stats.shares import normal_tail
from minrisk.summary.profile import Campaign
from minrisk.summary.text.phrases import action_words, amount, loses, number, percent

_SIZEABLE_MOVE = 0.1
"""Of the mean amount, in the amounts' standard deviations."""
_SIZEABLE_BIAS = 0.075
"""In the value's mean rank within its forecast. That is about a quarter of a standard deviation."""
_RANK_VARIANCE = 1 / 12
_SIZEABLE_FALL = 1 / 3
"""Of the gain."""
_FEW_UNSEEN = 0.05


def amount_findings(window: Window) -> Iterator[Finding]:
    if (fitted := fitted_action_mean(window.policy)) is None or window.every_row.rows < FEWEST_JUDGED:
        return
    now = window.every_row.mean(AMOUNT)
    usual, spread = float(np.clip(now, *fitted)), window.every_row.spread(AMOUNT)
    leeway, ignored = window.swing("actions") * spread**0.5, window.ignored_effect[0]
    move = abs(now - np.clip(now, usual - leeway + min(ignored, 0), usual + leeway + max(ignored, 0)))
    chance = 2 * normal_tail(move, spread * (1 / window.effective_rows + 1 / window.fitted_rows))
    if move > max(_SIZEABLE_MOVE * spread**0.5, SIZEABLE_SHARE * abs(usual)) and chance < window.alpha:
        message = f"The mean {window.policy.summary.choice} is {number(now)}, against {number(usual)} when fitted."
        effect = abs(now - usual) / max(abs(now), abs(usual))
        yield Finding(kind="actions", matters=not window.has_improved, decisions=effect, effect=effect, message=message)


def bias_of(window: Window) -> tuple[float, float]:
    """How far the values' mean rank in their forecasts is from the middle and from the fitted one; and its variance."""
    fitted = window.policy.summary.aggregates.reliability
    now, ends = window.labelled.mean(UNDER), [0.5, 0.5 if fitted is None else fitted.observed.mean()]
    spread = window.spread_of(window.labelled.sums[UNDER], _RANK_VARIANCE)
    variance = spread * (1 / window.effective_labels + 1 / window.fitted_rows)
    return float(abs(now - np.clip(now, min(ends), max(ends)))), variance


def bias_findings(window: Window) -> Iterator[Finding]:
    if UNDER not in (totals := window.labelled).sums:
        return
    bias, variance = bias_of(window)
    bias -= window.swing("bias") * _RANK_VARIANCE**0.5
    if bias > _SIZEABLE_BIAS and 2 * normal_tail(bias, variance) < window.alpha:
        message = (
            f"The forecast has become too {'low' if totals.mean(UNDER) < 0.5 else 'high'}: "
            f"{window.policy.summary.target or 'the value'} averages {number(totals.mean(VALUE))}, and its forecast "
            f"{number(totals.mean(FORECAST))}."
        )
        advice = "Refit on newer rows, with a column for whatever has changed."
        yield Finding(kind="bias", matters=True, effect=bias, message=message, advice=advice)


def fitted_campaign(policy: Policy) -> Campaign | None:
    return policy.summary.aggregates.campaign


def fitted_gain(policy: Policy) -> float | None:
    """Over giving every row the action that stands for doing nothing."""
    if (campaign := fitted_campaign(policy)) is None or policy.summary.action_risk is None:
        return None
    return policy.summary.action_risk[policy.actions[campaign.untreated]] - (policy.summary.risk or 0)


def shown_gain(window: Window) -> float | None:
    """The same on these rows, if their log can show it."""
    totals, campaign = window.labelled, fitted_campaign(window.policy)
    if campaign is None or not are_scores(totals) or max(map(totals.mean, (UNEXPLORED, BLIND))) >= _FEW_UNSEEN:
        return None
    return gain_over(totals, campaign.untreated)[0]


def fall_in_gain(window: Window) -> tuple[float, float] | None:
    """With the kindest outcomes for what the log hardly tried; and the variance of that."""
    campaign, fitted = fitted_campaign(window.policy), fitted_gain(window.policy)
    if campaign is None or fitted is None or not are_scores(window.labelled):
        return None
    gain, variance = gain_over(window.labelled, campaign.untreated)
    most = gain + window.labelled.blind(ABOVE, campaign.untreated) - window.labelled.blind(BELOW, PAID)
    # The rule varies with the fitted rows too.
    return fitted - most, variance + 2 * campaign.gain_error**2


def gain_findings(window: Window) -> Iterator[Finding]:
    campaign, fitted, found = fitted_campaign(window.policy), fitted_gain(window.policy), fall_in_gain(window)
    if campaign is None or fitted is None or found is None or not _has_tried_enough(window, campaign.untreated):
        return
    fall, variance = found
    if fall > _SIZEABLE_FALL * fitted > 0 and normal_tail(fall, variance) < window.alpha:
        untreated, now = action_words(window.policy.actions[campaign.untreated]), loses(fall - fitted, window.unit)
        message = (
            f"The actions no longer work as they did: beside giving every row {untreated}, the policy {now} per row, "
            f"against a gain of {amount(fitted, window.unit)} when fitted."
        )
        yield Finding(kind="gain", matters=True, cost=fall, effect=fall / window.avoidable, message=message)


def _has_tried_enough(window: Window, untreated: int) -> bool:
    """A few rows that stand for many give scores whose spread cannot be told from them."""
    return bool(window.labelled.mean(TRIED.format(untreated)) * window.effective_labels >= FEWEST_JUDGED)


def forecast_notes(window: Window) -> Iterator[str]:
    if not are_scores(totals := window.labelled):
        return
    if (blind := totals.mean(BLIND)) >= _FEW_UNSEEN:
        yield (
            f"On {percent(blind)} of the rows, this log hardly tried the policy's action. There the real loss is only "
            "the model's word, and no alarm rests on it."
        )
    elif (share := totals.mean(UNEXPLORED)) >= _FEW_UNSEEN:
        yield (
            f"This log does not explore: on {percent(share)} of the rows it hardly tried any action but the policy's. "
            "So it cannot show what the policy gains, though what the policy's own actions paid is still watched. To "
            f"see the gain, decide with {option('explore', ...)}."
        )
