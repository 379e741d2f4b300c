"""What has become of the actions and the loss, whatever the cause."""

from collections.abc import Iterator

import numpy as np

from minrisk.assess.intervals import Weighting
from minrisk.assess.reliability import is_broken_promise
from minrisk.assess.row_outcomes import FORESEEN
from minrisk.assess.totals import BELOW, EXPECTED, PAID
from minrisk.basics.messages import option
from minrisk.monitoring.forecasts import bias_findings, gain_findings
from minrisk.monitoring.record import Finding
from minrisk.monitoring.window import FEWEST_JUDGED, Window, fitted_action_shares, fitted_expected_loss
from minrisk.stats.shares import normal_tail
from minrisk.summary.record import Summary
from minrisk.summary.text.phrases import action_words, amount, loses, percent

_SIZEABLE_RISE, _SIZEABLE_MISCALIBRATION = 0.2, 0.1
"""Shares of the avoidable loss."""
_NEARLY_ALL = 0.98
_FEWEST_TO_RECALIBRATE = 1_000


def action_findings(window: Window) -> Iterator[Finding]:
    if (fitted := fitted_action_shares(window.policy)) is None:
        return
    now, alpha = window.action_shares, window.alpha / (len(fitted) if len(fitted) > 2 else 1)
    usual = now.clip(*np.array(list(fitted.values())).T)
    leeway, ignored = window.swing("actions") * np.sqrt(abs(usual * (1 - usual))), window.ignored_effect[:-1]
    allowed = now.clip(usual - leeway + np.minimum(ignored, 0), usual + leeway + np.maximum(ignored, 0))
    moved = [one for one in range(len(usual)) if window.has_moved(now[one], allowed[one], window.effective_rows, alpha)]
    if not moved:
        return
    most = max(moved, key=lambda action: (round(abs(now[action] - usual[action]), 9), now[action] > usual[action]))
    message = (
        f"The share of the rows given {action_words(window.policy.actions[most])} is {percent(now[most])}, against "
        f"{percent(usual[most])} when fitted."
    )
    decisions = float(abs(now - usual).sum()) / 2
    yield Finding(
        kind="actions", matters=not window.has_improved, decisions=decisions, effect=decisions, message=message
    )


def loss_findings(window: Window, evaluation: Summary | None) -> Iterator[Finding]:
    """`evaluation` is that of these very rows, if there is one."""
    if window.every_row.rows >= FEWEST_JUDGED:
        yield from _expected_loss(window)
    if window.labelled.rows >= FEWEST_JUDGED:
        yield from _paid_loss(window, evaluation)
        yield from bias_findings(window)
        yield from gain_findings(window)


def _expected_loss(window: Window) -> Iterator[Finding]:
    if (fitted := fitted_expected_loss(window.policy)) is None:
        return
    now, usual, spread = window.expected_loss, fitted[1], window.every_row.spread(EXPECTED)
    leeway = window.swing("expected_loss") * spread**0.5 + max(window.ignored_effect[-1], 0)
    if _has_risen(window, now - usual - leeway, spread * (1 / window.effective_rows + 1 / window.fitted_rows)):
        belief = "forecast" if window.decider.forecast else "probabilities"
        message = (
            f"By its own {belief} the policy {_against(window, now, usual)} when fitted: these rows are harder, "
            "or more is at stake."
        )
        effect = (now - usual) / window.avoidable
        yield Finding(kind="expected_loss", matters=True, cost=now - usual, effect=effect, message=message)


def _paid_loss(window: Window, evaluation: Summary | None) -> Iterator[Finding]:
    totals, rows, summary = window.labelled, window.labelled.rows, window.policy.summary
    paid, promised = totals.mean(PAID), totals.mean(EXPECTED)
    foreseen = float(totals.total(FORESEEN).sum() / totals.total("squared weight").sum())
    # With few mistakes the rows show too little spread, and overconfident posteriors foresee too little.
    spread = max(totals.spread(PAID), foreseen)
    variance = spread / window.effective_labels
    if summary.risk is not None and not window.has_selected_labels:
        rise = paid + window.labelled.blind(BELOW, PAID) - summary.risk
        leeway = window.swing("loss") * spread**0.5 + max(window.ignored_effect[-1], 0)
        if _has_risen(window, rise - leeway, variance + spread / window.fitted_labels):
            message = f"The policy {_against(window, paid, summary.risk)} when fitted."
            yield Finding(kind="loss", matters=True, cost=rise, effect=rise / window.avoidable, message=message)
    if summary.is_forecast:
        yield from _beyond_the_forecast(window, spread)
        return
    lost = None if evaluation is None or rows < _FEWEST_TO_RECALIBRATE else evaluation.miscalibration_loss
    pays_to_recalibrate = lost is not None and lost > _SIZEABLE_MISCALIBRATION * window.avoidable
    is_broken = is_broken_promise(promised, paid, variance, window.expected_loss - window.avoidable)
    gap = abs(paid - promised) - (leeway := window.swing("calibration") * spread**0.5)
    if (leeway and gap <= 0) or not (pays_to_recalibrate or (is_broken and normal_tail(gap, variance) < window.alpha)):
        return
    message = f"On the labelled rows the policy {_against(window, paid, promised)} by its own probabilities."
    if shares := _other_class_shares(window):
        advice = shares
    elif pays_to_recalibrate:
        saving = amount(lost or 0, window.unit, 2)
        advice = f"Recalibrating would save about {saving}: fit on these rows with {option('calibrate', 'affine')}."
    elif paid < promised:
        advice = "They are too cautious; recalibrate at the next fit."
    elif lost is None:
        advice = "Recalibrate or refit on newer rows."
    else:
        advice = "Recalibrating would save little of that, so refit on newer rows."
    cost = lost if pays_to_recalibrate and lost else max(paid - promised, 0)
    matters, effect = pays_to_recalibrate or paid > promised, cost / window.avoidable
    yield Finding(kind="calibration", matters=matters, cost=cost, effect=effect, message=message, advice=advice)


def _beyond_the_forecast(window: Window, spread: float) -> Iterator[Finding]:
    """A forecast may have promised too much from the start, and the fit's figures allowed for that."""
    paid, promised, summary = window.labelled.mean(PAID), window.labelled.mean(EXPECTED), window.policy.summary
    usual = 0.0 if summary.risk is None or summary.promised_risk is None else summary.risk - summary.promised_risk
    gap = paid + window.labelled.blind(BELOW, PAID) - promised - max(usual, 0)
    surprises = window.labelled.sums[PAID] - window.labelled.sums[EXPECTED]
    variance = window.spread_of(surprises, spread) * (1 / window.effective_labels + 1 / window.fitted_labels)
    if _has_risen(window, gap - window.swing("calibration") * spread**0.5, variance):
        message = f"On the rows with outcomes the policy {_against(window, paid, promised)} by its own forecast."
        yield Finding(kind="calibration", matters=True, cost=gap, effect=gap / window.avoidable, message=message)


def _against(window: Window, now: float, usual: float) -> str:
    other = amount(abs(usual), window.unit)
    if (now < 0) != (usual < 0):
        other = f"a {'gain' if usual < 0 else 'loss'} of {other}"
    return f"{loses(now, window.unit)} per row, against {other}"


def _other_class_shares(window: Window) -> str:
    """Words on labels whose class shares are not the policy's, since recalibrating on them may then do harm."""
    prior = window.decider.prior
    if prior is None:
        return ""
    seen = Weighting.of(window.labelled).prior
    most = int((seen - prior).argmax())
    if not window.has_moved(seen[most], prior[most], window.effective_labels, 0.001):
        return ""
    label = str(window.policy.classes[most])
    now, expected = percent(seen[most]), percent(prior[most])
    words = f"Class {label!r} is {now} of the labelled rows, and the policy expects {expected}. "
    if window.labelled.rows < _NEARLY_ALL * window.every_row.rows:
        return words + "If that class gets its labels sooner, change nothing until the rest have come. If not, refit."
    shares = {window.policy.classes[most]: float(f"{seen[most]:.3g}")}
    remedy = f"try {option('with_prior', shares)}, or " if window.policy.summary.is_plain else ""
    return words + f"If that will last, {remedy}refit on newer rows."


def _has_risen(window: Window, rise: float, variance: float) -> bool:
    return rise > _SIZEABLE_RISE * window.avoidable and normal_tail(rise, variance) < window.alpha
