"""The first screen's sentences, for a reader who is no statistician."""

from datetime import date

from minrisk.evidence.sequential.known import KnownTests
from minrisk.explain.amounts import amount_columns
from minrisk.explain.group_text import lines_on_posteriors
from minrisk.explain.rule_text import has_dominant_action
from minrisk.explain.sequential.bands import bands_of_parts
from minrisk.explain.sequential.rule_text import rule_lines
from minrisk.explain.wording import Wording
from minrisk.policy.policy import Policy
from minrisk.summary.record import Summary
from minrisk.summary.text.alternatives import Alternative, alternatives, is_proven
from minrisk.summary.text.phrases import (
    amount,
    class_words,
    either,
    loses,
    measured_words,
    one_of,
    percent,
    period_words,
)

_MEASUREMENTS = {
    "exact": "The figures are worked out exactly from the given distributions",
    "simulation": "The figures are simulated from the given distributions",
    "cross-validation": "It was tried on {rows}, each judged by a model that had not seen it",
    "backtest": "It was tried on {rows}, each judged only by what was known before it",
    "held-out": "It was tried on {rows}",
    "training": "It was tried on the same {rows} that it learnt from, which flatters it",
    "model": "The figures are what the probabilities of {rows} lead one to expect; no outcomes checked them",
}


def decision_words(summary: Summary) -> str:
    classes = one_of([class_words(label, summary.target) for label in summary.classes] or [""], "classes")
    unknown = f"its class: {classes}" if summary.classes else summary.target or "the unknown"
    if summary.changes_outcome:
        unknown = f"the outcome, which the action changes: {classes if summary.classes else unknown}"
    chosen = either(summary.actions) if summary.choice is None else f"a number, {summary.choice}"
    words = f"For each case (a row of the data), this policy chooses {chosen}, without knowing {unknown}."
    if summary.tests:
        words += f" It may first pay for {one_of(summary.tests, 'tests')}, and the losses include that."
    return words


def data_words(summary: Summary, data_name: str | None) -> str:
    today = date.today()
    written = f"Report written on {today.day} {today:%B %Y}."
    if summary.measured_on is None:
        return written
    rows = "rows" if summary.rows is None else f"{summary.rows:,} {'row' if summary.rows == 1 else 'rows'}"
    if data_name:
        rows += f" of {data_name}"
    if summary.periods:
        rows += f" ({period_words(summary.periods[0].start, summary.periods[-1].end)})"
    return f"{_MEASUREMENTS[summary.measured_on].format(rows=rows)}. {written}"


def rule_words(policy: Policy) -> tuple[str, ...]:
    """The rule, with its probabilities as chances in percent. A rule in other terms stays as it is."""
    summary, decider = policy.summary, policy.decider
    wording = Wording(for_owner=True, target=summary.target)
    if isinstance(decider.evidence, KnownTests):
        return rule_lines(decider, bands_of_parts(decider, summary.is_plain), wording)
    is_known = decider.evidence.kind == "known"
    is_on_x = is_known and (decider.split is not None or not decider.columns or has_dominant_action(decider))
    # A policy of an earlier release knows no amounts to state its rule at.
    lacks_amounts = bool(amount_columns(decider)) and not summary.amounts
    if is_on_x or lacks_amounts or decider.short_rule is not None or decider.forecast is not None:
        return summary.rule
    return lines_on_posteriors(summary, decider, wording)


def headline(summary: Summary, unit: str | None) -> list[str]:
    """The saving over today's rule, or else over the best of the simple rules, and then how sure that is."""
    if summary.risk is None:
        return []
    if summary.is_plain and summary.measured_on in ("exact", "simulation") and not (summary.tests or summary.test_cost):
        result = (
            f"errs on {percent(summary.risk)} of cases"
            if summary.traits.counts_errors and summary.actions == summary.classes
            else f"{loses(summary.risk, unit)} per row"
        )
        return [f"The policy {result}.", "It is the Bayes rule: no rule does better on these distributions."]
    if not (others := alternatives(summary)):
        return [f"The policy {loses(summary.risk, unit)} per row."]
    other = others[0] if others[0].is_today else min(others, key=lambda one: one.risk)
    name = other.name if other.is_today else f"the best simple rule ({other.name})"
    saving = other.risk - summary.risk
    if abs(saving) <= 1e-9 * abs(other.risk):
        return [f"The policy {'gains' if summary.risk < 0 else 'loses'} as much as {name}."]
    if saving < 0:
        promises = ["That is the price of its promises."] if summary.traits.keeps_actions else []
        return [f"The policy costs {amount(-saving, unit)} more per row than {name}.", *promises]
    if not summary.has_outcomes:
        verb = "is expected to save" if summary.measured_on == "model" else "saves"
        return [f"The policy {verb} {amount(saving, unit)} per row over {name}."]
    doubt = "" if is_proven(summary, other) else ", but the saving is not proven"
    return [f"The policy saved {amount(saving, unit)} per row over {name}{doubt}.", _certainty(summary, other, unit)]


def bars_note(summary: Summary) -> str:
    words = f"Average loss per row, {measured_words(summary)}"
    if summary.prior_given and summary.rows:
        words += ", at the given class shares"
    words += '. "Probably" is a 95% interval.' if summary.risk_interval and summary.rows else "."
    risks = [summary.risk or 0, *(other.risk for other in alternatives(summary))]
    return f"{words} A loss below 0 is a gain." if min(risks) < 0 else words


def _certainty(summary: Summary, other: Alternative, unit: str | None) -> str:
    if other.saving_interval is None and summary.risk_interval is not None:
        return "How much of it could be luck is not worked out for this comparison."
    if other.saving_interval is None:
        return "These rows cannot tell how much it will save on the rows to come."
    low, high = other.saving_interval
    if low > 0:
        return (
            f"That is more than luck: the true saving is probably between {amount(low, unit)} and {amount(high, unit)}."
        )
    return f"It could be luck: the policy may save up to {amount(high, unit)}, or cost up to {amount(-low, unit)} more."
