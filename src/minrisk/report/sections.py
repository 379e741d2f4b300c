"""The tables and sentences that only the report has."""

from math import isclose
from typing import Any

from minrisk.limits.limit import Limit
from minrisk.policy.policy import Policy
from minrisk.summary.limits import limits_of
from minrisk.summary.record import SafeRange, Summary
from minrisk.summary.text.alternatives import alternatives, saving_words
from minrisk.summary.text.findings import range_name, range_words
from minrisk.summary.text.layout import Table
from minrisk.summary.text.phrases import about, amount, measured_words, number, percent, short
from minrisk.summary.text.rejects import error_cells

_MOST_RANGES, _MOST_COLUMNS = 16, 40
_MEASUREMENTS = {
    "exact": "They are integrals over the given distributions, and are as good as those are.",
    "simulation": "They are averages over draws from the given distributions.",
    "cross-validation": "Each row was judged by a model and a rule that were made without it.",
    "backtest": "Each period was judged by a model and a rule that were made from the labels known before it.",
    "held-out": "They are a fair guide only if the model was not fitted on these rows, and future rows are like them.",
    "training": "Expect new rows to do somewhat worse.",
    "model": "No labels checked them: if the probabilities are wrong, so are they.",
}


def risk_bars(summary: Summary, unit: str | None) -> list[tuple[Any, ...]]:
    """The policy, then the alternatives: the words, and the bar and its interval as (left, width) in % of the track."""
    if summary.risk is None:
        return []
    # Under known distributions, a simple rule that loses just as much is this rule by another name.
    others = [other for other in alternatives(summary) if summary.rows or not isclose(other.risk, summary.risk)]
    risks = [summary.risk, *(other.risk for other in others)]
    ends = [0.0, *risks, *(summary.risk_interval or ())]

    def places(first: float, second: float) -> tuple[float, float]:
        low, high = (100 * (value - min(ends)) / (max(ends) - min(ends) or 1) for value in sorted([first, second]))
        return round(low, 2), round(high - low, 2)

    likely = " and ".join(amount(end, unit) for end in summary.risk_interval or ())
    own = ("this policy", amount(summary.risk, unit), f"probably between {likely}" if likely and summary.rows else "")
    bars = [(own, places(0, summary.risk), summary.risk_interval and places(*summary.risk_interval))]
    for other in others:
        words = (other.name, amount(other.risk, unit), saving_words(summary, other, unit, 3, brief=True))
        bars.append((words, places(0, other.risk), None))
    return bars


def class_table(summary: Summary) -> Table | None:
    if not (summary.class_risk and summary.prior):
        return None
    classes = summary.classes
    columns = {"class": [str(label) for label in classes]}
    if summary.class_rows:
        columns["rows"] = [f"{summary.class_rows[label]:,}" for label in classes]
    columns["share"] = [percent(summary.prior[label]) for label in classes]
    if summary.defines_errors:
        columns["correct action"] = [", ".join(map(str, summary.correct_actions[label][:3])) for label in classes]
    rates = summary.action_rate or {}
    errors = [error_cells(summary, (summary.class_error or {}).get(label), rates.get(label)) for label in classes]
    for position, name in enumerate(errors[0]):
        columns[f"{name} instead" if position else name] = [cells[name] for cells in errors]
    if intervals := summary.class_error_interval:
        name = "95% interval" if len(errors[0]) == 1 else "95% interval of both"
        columns[name] = [" to ".join(map(percent, intervals.get(label) or ())) for label in classes]
    columns["loss per row"] = ["" if risk is None else number(risk) for risk in map(summary.class_risk.get, classes)]
    return Table.of_columns("", columns)


def range_table(summary: Summary) -> Table | None:
    """Of many losses, those with the least room."""
    priors = [one for one in summary.safe_ranges or () if one.action is None and not moving_limits(summary)]
    losses = [one for one in summary.safe_ranges or () if one.action is not None]
    title = ""
    if len(losses) > _MOST_RANGES:
        title = f"Of {len(losses)} losses, the {_MOST_RANGES // 2} with the least room"
        losses = sorted(losses, key=_room)[: _MOST_RANGES // 2]
    rows = [[range_name(summary, one), short(one.value), range_words(one)] for one in losses]
    rows += [[range_name(summary, one), percent(one.value), range_words(one)] for one in priors]
    return Table(title, ["value", "now", "range in which this policy is near the best"], rows) if rows else None


def moving_limits(summary: Summary) -> list[Limit]:
    return [limit for limit in limits_of(summary) if limit.moves_with_prior]


def method(policy: Policy, summary: Summary, rule: tuple[str, ...]) -> list[tuple[str, str]]:
    """`rule` is as the first screen words it."""
    columns = ", ".join(policy.columns[:_MOST_COLUMNS]) or "none"
    if len(policy.columns) > _MOST_COLUMNS:
        columns += f" and {len(policy.columns) - _MOST_COLUMNS:,} more"
    if policy.tests:
        columns += ", besides the results of the tests"
    items = [
        ("Aim", summary.traits.aim),
        ("Columns read", columns),
        ("Evidence", summary.model or ""),
    ]
    if rule != summary.rule:
        items.append(("Rule", "; ".join(summary.rule)))
    if summary.calibration not in (None, "none"):
        items.append(("Calibration", str(summary.calibration)))
    if summary.measured_on is not None:
        words = measured_words(summary)
        items.append(("Figures", f"{words[0].upper()}{words[1:]}. {_MEASUREMENTS[summary.measured_on]}"))
    if summary.rows is not None and not summary.is_forecast:
        shares = "Given, and the rows are reweighted to them." if summary.prior_given else "Those of the rows."
        items.append(("Class shares", shares))
    if summary.propensity is not None:
        words = (
            "Doubly robust: what the model expects of each action, corrected by what the action taken really brought, "
            f"over its chance. Those chances were {summary.propensity}."
        )
        items.append(("Outcomes", words))
    if summary.has_outcomes:
        errors = "" if summary.is_forecast else ", and exact binomial intervals for errors"
        words = (
            f"A paired bootstrap for losses and savings{errors}. They cover the luck of these rows, not a change in "
            "the rows to come."
        )
        items.append(("Intervals", words))
    return items


def limit_table(summary: Summary, unit: str | None) -> Table | None:
    rows = [[limit.text, about(limit.cost, unit) if limit.cost else "nothing"] for limit in summary.limit_costs]
    return Table("", ["limit", "what it costs per row"], rows) if rows else None


def _room(one: SafeRange) -> float:
    return min((abs(end - one.value) for end in (one.low, one.high) if end is not None), default=float("inf"))
