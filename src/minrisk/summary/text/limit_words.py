"""The limits that an owner stated: how each fared, and what it costs."""

from __future__ import annotations

from typing import TYPE_CHECKING

from minrisk.summary.text.phrases import VERDICTS, number, stated_percent, stated_rate_words

if TYPE_CHECKING:
    from minrisk.summary.record import LimitCheck, Summary


def stated_promises(summary: Summary) -> list[str]:
    return [
        f"{_promise(summary, check)}{_outcome(summary, check)}{cost_words(summary, check.text)}"
        for check in summary.limit_checks
    ]


def cost_words(summary: Summary, text: str) -> str:
    """A sentence, with a space before it, on the limit that `text` names; none if its cost is not known."""
    cost = next((one.cost for one in summary.limit_costs if one.text == text), None)
    if cost is None:
        return ""
    return f" It costs about {number(cost, 2)} per row." if cost else " It does not bind, so it costs nothing."


def _promise(summary: Summary, check: LimitCheck) -> str:
    if check.is_quota:
        return f"Enforced when deciding: {check.text}. The rows that gain least get their next best action."
    if summary.measured_on in ("exact", "simulation"):
        return f"{check.text}."
    if summary.confidence is None:
        return f"Aim, with no guarantee: {check.text}."
    return f"With {stated_percent(summary.confidence)} confidence, {check.text}."


def _outcome(summary: Summary, check: LimitCheck) -> str:
    if check.verdict is None:
        return ""
    if summary.class_rows is None:
        return f" {'Expected' if summary.measured_on == 'model' else 'Achieved'}: {stated_rate_words(check)}."
    verdict = VERDICTS[check.verdict]
    if check.verdict == "unclear" and (check.rate or 0) < check.limit:
        verdict = verdict.replace("over", "under")
    return f" Measured: {stated_rate_words(check)}, {verdict}."
