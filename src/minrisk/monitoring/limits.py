"""The policy's limits on rates, with the verdicts that `evaluate` gives."""

from collections.abc import Iterator

from minrisk.assess.evaluate import figures_prior
from minrisk.assess.intervals import Weighting
from minrisk.assess.limit_checks import Measured, check_limits
from minrisk.monitoring.record import Finding, LimitState
from minrisk.monitoring.window import Window
from minrisk.summary.figures import without_figures
from minrisk.summary.text.limit_words import limit_name, rate_words

_SIZEABLE = 0.1
"""A broken limit matters once it is out by this share of the room that it leaves."""


def checked_limits(window: Window) -> Iterator[tuple[LimitState, Finding | None]]:
    """Among many periods and checks some limit will seem broken, so a finding needs more proof."""
    summary = without_figures(window.policy.summary)
    prior, fitted_rows = figures_prior(window.policy, None), window.policy.summary.rows
    has_every_class = window.labelled.rows and window.labelled.mass.all()
    weighting = Weighting(prior, is_known=True) if prior is not None and has_every_class else None
    rows = Measured(window.labelled, window.every_row, weighting, window.at_random)
    strict = check_limits(summary, rows, fitted_rows, window.alpha)
    for check, stricter in zip(check_limits(summary, rows, fitted_rows), strict, strict=True):
        if check.is_quota:
            continue
        finding = None
        if check.rate is not None and stricter.verdict == "broken":
            excess = abs(check.rate - check.limit)
            # A limit bounds the rate over all periods, and one of them may stray as the fitted ones did.
            swing = max(window.swing("actions"), window.swing("loss")) if window.is_period else 0
            room = min(check.limit, 1 - check.limit)
            if check.kind == "mean":
                excess, room = excess / check.rate, 0.5
            matters = excess >= _SIZEABLE * room + swing * abs(room * (1 - room)) ** 0.5
            message = (
                f"The limit {limit_name(summary, check)} is broken: it is {rate_words(check)}, which chance does not "
                "explain."
            )
            advice = "Refit on rows like these." if matters else "That is slight; refit if it grows."
            finding = Finding(
                kind="limit", limit=check.text, matters=matters, effect=excess, message=message, advice=advice
            )
        yield LimitState(text=check.text, rate=check.rate, verdict=check.verdict), finding
