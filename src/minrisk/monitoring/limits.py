"""The policy's limits on rates, with the verdicts that `evaluate` gives."""

from collections.abc import Iterator
from dataclasses import replace

from minrisk.assess.evaluate import figures_prior
from minrisk.assess.intervals import Weighting
from minrisk.assess.limit_checks import MeasuredRows, check_limits
from minrisk.basics.messages import option
from minrisk.limits.limit import Limit
from minrisk.limits.verdict import FALSE_ALARM
from minrisk.monitoring.record import Finding, LimitState
from minrisk.monitoring.window import Window
from minrisk.summary.figures import without_figures
from minrisk.summary.limit_records import LimitCheck
from minrisk.summary.limits import limits_of
from minrisk.summary.text.limit_words import limit_name, rate_words

_SIZEABLE = 0.1
"""A limit that one period breaks matters once it is out by this share of the room that it leaves."""
_REFIT = "Refit on rows like these."


def checked_limits(window: Window) -> Iterator[tuple[LimitState, Finding | None]]:
    """What `evaluate` calls broken always matters. Among many periods one will seem to be, so those need more proof."""
    for limit in limits_of(window.policy.summary):
        if limit.is_quota:
            continue
        rows = _measured(window, limit)
        check = _check(window, limit, rows)
        finding = _finding(window, _check(window, limit, rows, window.alpha))
        is_unfair = window.has_selected_labels and limit.given.any(axis=0).sum() > 1
        if not (finding and finding.matters) and check.verdict != "held" and not (window.is_period or is_unfair):
            finding = _by_the_labelled(window, limit, rows, check) or finding
        if not (window.is_period or (finding and finding.matters)) and (broken := _finding(window, check)):
            finding = broken.replace(matters=True, advice=_REFIT)
        yield LimitState(text=check.text, rate=check.rate, verdict=check.verdict), finding


def limit_excess(window: Window, text: str) -> tuple[float, float] | None:
    """By how much the labelled rows break a limit, and about the variance of that."""
    limit = next(one for one in limits_of(window.policy.summary) if one.text == text)
    rows = replace(_measured(window, limit), at_random=True)
    check, rate = _check(window, limit, rows), rows.rate(limit)
    if check.rate is None or rate is None or rate.unsure or check.verdict == "unknown":
        return None
    share = (check.rate + limit.bound) / 2 if limit.kind in ("rate", "mean") else rate.value
    variance = abs(share * (rate.unit - share)) * len(check.rates or [0]) / rate.effective_rows
    if limit.kind in ("difference", "ratio"):
        variance *= 2 / (max(share, 0.01) ** 2 if limit.kind == "ratio" else 1)
    return (check.rate - limit.bound) * (1 if limit.at_most else -1), variance


def _measured(window: Window, limit: Limit) -> MeasuredRows:
    """Rows that are too recent for a label would only dilute a rate that needs one."""
    labelled, every_row = window.labelled, window.every_row
    if window.settled and limit.reads_classes:
        labelled, every_row = window.settled.totals, window.settled.every_row
    weighting = Weighting.of(labelled, figures_prior(window.policy, None)) if labelled.rows else None
    return MeasuredRows(labelled, every_row, weighting, window.at_random)


def _check(window: Window, limit: Limit, rows: MeasuredRows, alpha: float = FALSE_ALARM) -> LimitCheck:
    checks = check_limits(without_figures(window.policy.summary), rows, window.policy.summary.rows, alpha)
    return next(check for check in checks if check.text == limit.text)


def _finding(window: Window, check: LimitCheck) -> Finding | None:
    if check.rate is None or check.verdict != "broken":
        return None
    excess = abs(check.rate - check.limit)
    # A limit bounds the rate over all periods, and one of them may stray as the fitted ones did.
    swing = max(window.swing("actions"), window.swing("loss")) if window.is_period else 0
    room = min(check.limit, 1 - check.limit)
    if check.kind == "mean":
        excess, room = excess / check.rate, 0.5
    matters = excess >= _SIZEABLE * room + swing * abs(room * (1 - room)) ** 0.5
    name = limit_name(window.policy.summary, check)
    message = f"The limit {name} is broken: it is {rate_words(check)}, which chance does not explain."
    advice = _REFIT if matters else "That is slight; refit if it grows."
    return Finding(kind="limit", limit=check.text, matters=matters, effect=excess, message=message, advice=advice)


def _by_the_labelled(window: Window, limit: Limit, rows: MeasuredRows, check: LimitCheck) -> Finding | None:
    """`check` is with the kindest labels for the rows that lack one."""
    alone = _check(
        window, limit, replace(rows, at_random=True), window.alpha if check.verdict == "broken" else FALSE_ALARM
    )
    if not ((finding := _finding(window, alone)) and finding.matters):
        return None
    name, seen = limit_name(window.policy.summary, check), f"it is {rate_words(alone)} on the labelled rows"
    if check.verdict == "broken":
        message = f"The limit {name} is broken: {seen}, and {rate_words(check)} at best, whatever the other labels."
        return finding.replace(message=message)
    return finding.replace(
        matters=False,
        unsettled=True,
        message=f"The limit {name} may be broken: {seen}, but the missing labels could clear it.",
        advice=f"If they are missing by pure chance, give {option('at_random')}. If not, label more rows.",
    )
