"""The policy's promises, on the rows that can show each: all of them if it names no class, else the labelled."""

from collections.abc import Iterator

from minrisk.limits.limit import Limit
from minrisk.limits.verdict import FALSE_ALARM, judged
from minrisk.monitoring.record import Finding, LimitState
from minrisk.monitoring.window import Window
from minrisk.summary.limits import limits_of
from minrisk.summary.record import Summary
from minrisk.summary.text.phrases import percent

_SIZEABLE = 0.1
"""A broken limit matters once it is out by this share of the room that it leaves."""


def rate_limits(summary: Summary) -> list[Limit]:
    return [limit for limit in limits_of(summary) if not limit.is_quota]


def checked_limits(window: Window, limits: list[Limit]) -> Iterator[tuple[LimitState, Finding | None]]:
    for limit in limits:
        if (measured := window.rates(limit)) is None:
            yield LimitState(text=limit.text), None
            continue
        value, verdict = judged(limit, measured, FALSE_ALARM / len(limits), window.policy.summary.rows)
        # The verdict is that of `evaluate`. An alarm takes more, since monitoring makes many checks.
        _, strictly = judged(limit, measured, window.alpha / len(limits), window.policy.summary.rows)
        finding = _finding(limit, value) if value is not None and strictly == "broken" else None
        yield LimitState(text=limit.text, rate=value, verdict=verdict), finding


def _finding(limit: Limit, value: float) -> Finding:
    excess = abs(value - limit.bound)
    matters = excess >= _SIZEABLE * min(limit.bound, 1 - limit.bound)
    remedy = "Refit on rows like these." if matters else "That is slight; refit if it grows."
    rate = percent(value, limit.bound)
    message = f'The limit "{limit.text}" is broken: it is {rate}, which chance does not explain. {remedy}'
    return Finding(kind="limit", limit=limit.text, matters=matters, effect=excess, message=message)
