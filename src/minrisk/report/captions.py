"""A sentence or two on what each plot shows for this problem."""

from collections.abc import Sequence

import numpy as np

from minrisk import curves
from minrisk.assess.curve_inputs import CurveInputs
from minrisk.plot.outcomes import MOST_ANNOTATED, MOST_PRICED
from minrisk.plot.rule import drawn_bands
from minrisk.policy.policy import Policy
from minrisk.summary.limits import correct_mask
from minrisk.summary.record import Summary
from minrisk.summary.text.findings import is_clearly_miscalibrated
from minrisk.summary.text.limit_words import overflow_words
from minrisk.summary.text.phrases import action_words, class_words, either, loses, number, percent
from minrisk.summary.text.rejects import aside_actions, aside_share


def densities(policy: Policy) -> str:
    summary, aside = policy.summary, aside_actions(policy.summary)
    if not summary.defines_errors:
        return f"The background gives the action at each value.{_undrawn(policy)}"
    words = "The background gives the action at each value, and the filled areas are the rows that get a wrong one"
    if summary.error is not None and summary.rows is None and not _undrawn(policy):
        share = aside_share(summary, summary.action_share)
        words += f" ({percent(max(summary.error - share, 0))} of all)"
        words += f" or {either(aside)} ({percent(share)})" if aside else ""
    elif aside:
        words += f" or {either(aside)}"
    return f"{words}.{_undrawn(policy)}"


def regions(policy: Policy, names: Sequence[str], agreement: float | None) -> str:
    words = f"The colours give the action for each {names[0]} and {names[1]}; the solid lines are where it changes."
    if agreement is not None:
        words += f" This is one slice: the other columns change the action of about {1 - agreement:.0%} of rows."
    return words + _undrawn(policy)


def bands(policy: Policy, summary: Summary) -> str:
    taken = drawn_bands(policy)[1]
    choice = "takes the cheapest" if policy.summary.is_plain else "may leave the cheapest to keep its promise"
    words = f"Each line is what an action is expected to cost. The rule (thick) {choice}."
    words += _typical(policy) + _undrawn(policy)
    undrawn = [action for i, action in enumerate(policy.actions) if i not in taken]
    shares = summary.action_share or {}
    if elsewhere := [action for action in undrawn if shares.get(action)]:
        share = percent(sum(shares[action] for action in elsewhere))
        words += f" The line for {either(elsewhere)} is not taken in this picture, but {share} of all rows get it."
    if idle := [action for action in undrawn if shares.get(action) == 0]:
        words += f" No row gets {either(idle)}."
    return words


def triangle(policy: Policy) -> str:
    words = "Each point is one set of probabilities: the nearer a corner, the likelier its class."
    return f"{words} The colour is the action.{_typical(policy)}{_undrawn(policy)}"


def actions(summary: Summary) -> str:
    measured = CurveInputs.of(summary, "The report")
    rates, losses, paid = measured.outcome.action_rate, measured.mean_loss, summary.aggregates.paid
    words = "Each cell gives the share of a class that gets an action and, below, the loss on each such row."
    if paid is not None:
        words = "Each cell gives the share of a class that gets an action and, below, those rows' mean loss."
    if max(rates.shape) > MOST_PRICED:
        words = "Each cell gives the share of a class that gets an action."
    if max(rates.shape) > MOST_ANNOTATED:
        words = "The darker a cell, the more of that class gets that action."
    paid = rates * losses.T if paid is None else paid
    excess = measured.prior[:, None] * (paid - rates * losses.min(axis=0)[:, None]) * ~correct_mask(summary)
    j, i = divmod(int(excess.argmax()), len(losses))
    if excess[j, i] <= 0:
        return f"{words} No row got a costly action."
    rows = f"{percent(rates[j, i])} of {class_words(summary.classes[j], summary.target)} rows"
    part = percent(excess[j, i] / excess.clip(0).sum())
    cell = f"the {rows} that get {action_words(summary.actions[i])}"
    tests = ", not counting the tests' price" if summary.tests_used else ""
    return f"{words} The costliest cell is {cell}. It makes up {part} of the avoidable loss{tests}."


def class_risks(summary: Summary) -> str:
    risks = CurveInputs.of(summary, "The report").outcome.class_risk
    ends = (
        f"{number(risks[j])} for {class_words(summary.classes[j], summary.target)}"
        for j in (risks.argmin(), risks.argmax())
    )
    words = f"The loss per row runs from {' to '.join(ends)}."
    return f"{words} Minimax lowers the largest, at a cost to the rest." if summary.traits.guards_worst_case else words


def risk_by_prior(summary: Summary) -> str:
    curve = curves.risk_by_prior(summary)
    assert curve.minimax is not None
    label, hindsight = class_words(curve.label, summary.target), ", chosen in hindsight," if summary.class_rows else ""
    unbound = " Those rules keep none of the limits." if summary.limit_checks else ""
    return (
        f"Left as it is, the policy {loses(curve.policy_risk[0])} with no {label} rows, and "
        f"{loses(curve.policy_risk[-1])} with nothing else. The best rule for each share{hindsight} does worst at "
        f"{percent(curve.minimax[0])} {label}, where it {loses(curve.minimax[1])}.{unbound}{_which_loss(summary)}"
    )


def _which_loss(summary: Summary) -> str:
    if summary.aggregates.forecast is None:
        return ""
    return " This chart goes by the loss that the policy decides on, not the realised loss."


def roc(summary: Summary) -> str:
    curve = curves.roc(summary)
    (false, true), *wider = curve.operating_points
    caught = f"{percent(true)} of {class_words(curve.positive, summary.target)} rows"
    words = f"The policy catches {caught}, and flags {percent(false)} of the others."
    for false, true in wider:
        words += f" Counting the rows that get an action in between, that is {percent(true)} and {percent(false)}."
    words += f" The curve is what other thresholds would give; its area is {curve.area:.3f} (guessing gets 0.5)."
    if summary.aggregates.paid is not None:
        words += " The policy also weighs each row's own losses, so it may lie off the curve."
    return words


def risk_by_rejection(summary: Summary) -> str:
    curve = curves.risk_by_rejection(summary)
    if curve.risk is None or curve.action is None:
        rest = np.interp(0.1, curve.share[:-1], curve.remaining_risk[:-1])
        return (
            f"Setting aside the least sure 10% of rows would take the loss on the rest from "
            f"{number(curve.remaining_risk[0])} to {number(rest)}.{_which_loss(summary)}"
        )
    best, share = int(curve.risk.argmin()), (summary.action_share or {})[curve.action]
    hindsight = "in hindsight " if summary.class_rows else ""
    return (
        f"The policy gives {action_words(curve.action)} to {percent(share)} of rows. Giving it to none would lose "
        f"about {number(curve.risk[0])}; {hindsight}the loss is least, {number(curve.risk[best])}, at "
        f"{percent(curve.share[best])}.{' The curve keeps none of the limits.' if summary.limit_checks else ''}"
        f"{_which_loss(summary)}"
    )


def net_benefit(summary: Summary) -> str:
    curve = curves.net_benefit(summary)
    positive = class_words(curve.positive, summary.target)
    words = f"Net benefit is the {positive} rows caught, less false alarms at the threshold's odds."
    gain = curve.net_benefit - np.maximum(curve.treat_all, 0)
    if gain.max() <= 1e-9:
        return f"{words} The model does not beat acting on all or on none at any threshold."
    best, worse = gain.argmax(), np.flatnonzero(gain <= 1e-9)
    low, high = worse[worse < best].max(initial=-1) + 1, worse[worse > best].min(initial=len(gain)) - 1
    ends = f"{curve.threshold[low]:.2g} to {curve.threshold[high]:.2g}"
    return f"{words} The model beats acting on all or on none at thresholds from {ends}."


def reliability(summary: Summary) -> str:
    words = "On the diagonal, a probability comes true as often as it claims."
    if summary.promised_risk is not None and summary.risk is not None:
        words += f" These promise a loss of {number(summary.promised_risk)}, and deliver {number(summary.risk)}."
    if summary.miscalibration_loss:
        words += f" Recalibrating on these rows would save about {number(summary.miscalibration_loss, 2)} per row"
        words += "." if is_clearly_miscalibrated(summary) else ", too little to act on with these rows."
    elif summary.miscalibration_loss is not None:
        words += " Recalibrating on these rows would save nothing."
    return words


def _typical(policy: Policy) -> str:
    return " This is a row with the mean losses; each row has its own." if policy.loss.columns else ""


def _undrawn(policy: Policy) -> str:
    """What a picture of the rule leaves out."""
    words = " The rule draws lots, and this is its likeliest draw." if policy.decider.rule.is_random else ""
    if policy.decider.quotas:
        words += f" The quota is not drawn: once it is full, rows get {overflow_words(policy.summary)} instead."
    return words


def periods(summary: Summary) -> str:
    risks = [period.risk for period in summary.periods]
    words = f"The loss per row ran from {number(min(risks))} to {number(max(risks))}. Bars are 95% intervals."
    if summary.drift is None:
        return words
    return f"{words} That is more than chance, so the next period may lie outside them all."


def gain(summary: Summary) -> str:
    curve = curves.gain(summary)
    share, gained = curve.policy
    is_partial = any((summary.unsupported_share or {}).values())
    return (
        f"The rows that are expected to gain most are treated first, and the others get {action_words(curve.action)}. "
        f"The policy treats {percent(share)}, and {loses(-gained, None)} per row by it. The ranking is worth as much "
        "as the curve lies above the dashed line."
        + (" Rows on which the log hardly tried treating come last, and stay untreated." if is_partial else "")
    )


def overlap(summary: Summary) -> str:
    untried = summary.unsupported_share or dict.fromkeys(summary.actions, 0.0)
    words = f"The log can show what an action does only on rows that had some chance of it, here {summary.propensity}."
    if not untried[rarest := max(untried, key=lambda action: untried[action])]:
        return f"{words} Every action had at least 2% on all the rows, or nearly all."
    return f"{words} On {percent(untried[rarest])} of the rows, {action_words(rarest)} counts as hardly tried."


def quantiles(summary: Summary) -> str:
    bins = curves.reliability(summary)
    low, high = np.interp([0.1, 0.9], bins.claimed, bins.observed).tolist()
    return (
        f"A calibrated forecast lies on the diagonal. This one's middle 80% held {percent(high - low)} of the values; "
        f"{percent(low)} fell below that, and {percent(1 - high)} above."
    )
