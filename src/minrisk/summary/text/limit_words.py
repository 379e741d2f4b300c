"""Each limit in a few sentences: what is promised, how it fared, and what it costs."""

from __future__ import annotations

from math import isclose
from typing import TYPE_CHECKING

from minrisk.summary.limit_records import LOOSER, LimitCheck
from minrisk.summary.text.phrases import about, amount, class_words, either, number, percent, short, stated_percent
from minrisk.summary.text.plain_limits import plain_limit

if TYPE_CHECKING:
    from minrisk.summary.record import Summary

VERDICTS = {"held": "held", "unclear": "over, but within sampling error", "broken": "BROKEN"}


def limit_lines(summary: Summary, unit: str | None, for_owner: bool) -> list[str]:
    """An owner is spared the notation."""
    lines = []
    for check in summary.limit_checks:
        text = _cap_words(summary, check) or (plain_limit(summary, check.text) if for_owner else check.text)
        sentences = [_promise(summary, check, text), _outcome(summary, check), _cost_words(check.cost, unit)]
        if check.multiplier and not (for_owner and check.classes):
            sentences.append(_slope_words(summary, check, check.multiplier, unit))
        lines.append(" ".join(filter(None, sentences)))
    return lines


def limit_name(summary: Summary, check: LimitCheck) -> str:
    """What follows the words "The limit"."""
    return f"that {_cap_words(summary, check)}" if check.actions else check.text


def rate_words(check: LimitCheck) -> str:
    """A limit's measured value, with the groups that set it."""
    if check.rate is None:
        return "no row meets its condition"
    if check.is_quota:
        return f"at most {short(check.rate, 7)}"
    if check.kind == "mean":
        return f"{short(check.rate, 4)} per row"
    rates = {name: rate for name, rate in (check.rates or {}).items() if rate is not None}
    is_met_exactly = check.verdict == "held" and isclose(check.rate, check.limit, rel_tol=1e-4)
    value = percent(check.rate, None if is_met_exactly else check.limit)
    if not rates:
        return value
    if check.kind == "rate":
        worst = min(rates, key=lambda name: abs(rates[name] - (check.rate or 0)))
        return f"{value} at worst (where {check.per} is {worst})"
    low, high = min(rates, key=rates.__getitem__), max(rates, key=rates.__getitem__)
    return f"{value} ({percent(rates[low])} for {low}, {percent(rates[high])} for {high})"


def overflow_words(summary: Summary) -> str:
    """What the rows get that a quota turns away."""
    return "their next best action" if summary.overflow is None else either(summary.overflow)


def _cap_words(summary: Summary, check: LimitCheck) -> str | None:
    if not check.actions:
        return None
    whose = " or ".join(class_words(label, summary.target) for label in check.classes) or "all"
    is_test = check.actions[0] in summary.tests
    taken = f"get the test {check.actions[0]}" if is_test else f"are given {either(check.actions)}"
    return f"at most {stated_percent(check.limit)} of {whose} rows {taken}"


def _promise(summary: Summary, check: LimitCheck, text: str) -> str:
    if check.promise == "enforced":
        instead = overflow_words(summary)
        cut = f"rows that gain least get {instead}" if summary.choice is None else "units that gain least are cut"
        spare = "" if summary.overflow is None else f", and spare places may go to rows that the rule gives {instead}"
        return f"Enforced when deciding: {text}. The {cut}{spare}."
    if summary.measured_on in ("exact", "simulation"):
        return f"{text}." if text == check.text else f"{text[0].upper()}{text[1:]}."
    if check.promise == "aimed" or summary.confidence is None:
        return f"Aim, with no guarantee: {text}."
    # The bound is the most that any rule could have had and passed, which says little of one with room to spare.
    if check.upper_bound is not None and check.cost != 0:
        text += f" (upper bound {percent(check.upper_bound, check.limit)})"
    if summary.certified_on is not None:
        text += ", while rows stay like those from {} to {}".format(*summary.certified_on)
    return f"With {stated_percent(summary.confidence)} confidence, {text}."


def _outcome(summary: Summary, check: LimitCheck) -> str | None:
    if check.verdict is None and check.rate is None:
        return None
    if check.verdict == "unknown":
        if check.rate is not None:
            return f"Measured: {rate_words(check)}, on too few rows to judge."
        lacking = (
            "the rows without a label could settle it either way" if summary.unlabelled_rows else "no row shows it"
        )
        return f"Measured: unknown, since {lacking}."
    if not summary.has_outcomes or check.verdict is None:
        return f"{'Expected' if summary.measured_on == 'model' else 'Achieved'}: {rate_words(check)}."
    verdict = VERDICTS[check.verdict]
    if check.verdict == "unclear" and (check.rate or 0) < check.limit:
        verdict = "under, but within sampling error"
    return f"Measured: {rate_words(check)}, {verdict}."


def _cost_words(cost: float | None, unit: str | None) -> str | None:
    if cost is None:
        return None
    return f"It costs {about(cost, unit)} per row." if cost else "It does not bind, so it costs nothing."


def _slope_words(summary: Summary, check: LimitCheck, multiplier: float, unit: str | None) -> str | None:
    is_test = check.actions[0] in summary.tests
    if check.cost == 0 or (is_test and summary.rows):
        # A learnt policy changes in jumps, so its surcharge says little of what a test is worth.
        return "The limit binds: fit without it to see what it costs." if is_test and check.cost is None else None
    if check.promise == "certified" and not check.classes and check.rate is not None and check.rate < check.limit / 2:
        # The proof held the rule this far back, and more room is not what it lacks.
        return None
    if not check.classes and _saves_its_price(summary, multiplier):
        return f"Room for one more row would save about {amount(multiplier, unit)}."
    if check.looser_gain is None:
        return f"Its multiplier is {short(multiplier, 4)}."
    effect = "gain nothing"
    if check.looser_gain > 1e-9 * abs(summary.risk or 0):
        effect = f"lower the remaining error or loss by about {number(check.looser_gain)}"
    return f"Allowing {stated_percent(LOOSER * check.limit)} would {effect} (multiplier {short(multiplier, 4)})."


def _saves_its_price(summary: Summary, price: float) -> bool:
    """Not where the criterion minimises something else, or where ties leave room that the rule cannot use."""
    unused_share = (summary.determinism_cost or 0) / price
    return not summary.traits.keeps_actions and unused_share <= (2 / summary.rows if summary.rows else 1e-4)
