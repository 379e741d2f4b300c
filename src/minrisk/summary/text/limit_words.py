"""The limits that an owner stated: how each fared, and what it costs."""

from __future__ import annotations

from typing import TYPE_CHECKING

from minrisk.summary.text.phrases import VERDICTS, about, stated_percent, stated_rate_words
from minrisk.summary.text.plain_limits import plain_limit

if TYPE_CHECKING:
    from minrisk.summary.record import LimitCheck, Summary


def stated_promises(summary: Summary, unit: str | None, in_words: bool) -> list[str]:
    costs, lines = {one.text: one.cost for one in summary.limit_costs}, []
    for check in summary.limit_checks:
        text = plain_limit(summary, check.text) if in_words else check.text
        lines.append(
            _promise(summary, check, text) + _outcome(summary, check) + cost_words(costs.get(check.text), unit)
        )
    return lines


def cost_words(cost: float | None, unit: str | None) -> str:
    """A sentence on a limit, with a space before it; none if its cost is not known."""
    if cost is None:
        return ""
    return f" It costs {about(cost, unit)} per row." if cost else " It does not bind, so it costs nothing."


def _promise(summary: Summary, check: LimitCheck, text: str) -> str:
    if check.is_quota:
        return f"Enforced when deciding: {text}. The rows that gain least get their next best action."
    if summary.measured_on in ("exact", "simulation"):
        return f"{text}." if text == check.text else f"{text[0].upper()}{text[1:]}."
    if summary.confidence is None:
        return f"Aim, with no guarantee: {text}."
    return f"With {stated_percent(summary.confidence)} confidence, {text}."


def _outcome(summary: Summary, check: LimitCheck) -> str:
    if check.verdict is None:
        return ""
    if summary.class_rows is None:
        return f" {'Expected' if summary.measured_on == 'model' else 'Achieved'}: {stated_rate_words(check)}."
    verdict = VERDICTS[check.verdict]
    if check.verdict == "unclear" and (check.rate or 0) < check.limit:
        verdict = verdict.replace("over", "under")
    return f" Measured: {stated_rate_words(check)}, {verdict}."
