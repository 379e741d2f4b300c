"""The tables and sentences that only the report has."""

from dataclasses import dataclass

from minrisk.policy.policy import Policy
from minrisk.summary.record import SafeRange, Summary
from minrisk.summary.text.findings import Table, range_name, range_words, risk_table
from minrisk.summary.text.phrases import measured_words, number, percent, short

_MOST_RANGES, _MOST_COLUMNS = 16, 40
_MEASUREMENTS = {
    "exact": "They are integrals over the given distributions, and are as good as those are.",
    "simulation": "They come from seeded quasi-random points of the given distributions.",
    "cross-validation": "Each row was judged by a model and a rule that were made without it.",
    "held-out": "They are a fair guide only if the model was not fitted on these rows, and future rows are like them.",
    "training": "Expect new rows to do somewhat worse.",
    "model": "No labels checked them: if the probabilities are wrong, so are they.",
}


@dataclass(frozen=True)
class Bar:
    """Places are percentages of the track."""

    name: str
    value: str
    words: str
    span: tuple[float, float]
    interval: tuple[float, float] | None


def risk_bars(summary: Summary) -> list[Bar]:
    """The policy first, then the alternatives."""
    table = risk_table(summary)
    risks = [risk for risk in (summary.risk, summary.most_probable_risk, summary.baseline_risk) if risk is not None]
    ends = [0.0, *risks, *(summary.risk_interval or ())]

    def places(first: float, second: float) -> tuple[float, float]:
        low, high = (100 * (value - min(ends)) / (max(ends) - min(ends) or 1) for value in sorted([first, second]))
        return round(low, 2), round(high - low, 2)

    intervals = [summary.risk_interval and places(*summary.risk_interval), None, None]
    rows = zip(table.rows if table else [], risks, intervals, strict=False)
    return [Bar(name, value, words, places(0, risk), interval) for (name, value, words), risk, interval in rows]


def fitting_warnings(policy: Policy) -> list[str]:
    return [f"When the policy was made: {warning}" for warning in policy.summary.warnings]


def class_table(summary: Summary) -> Table | None:
    if not (summary.class_error and summary.class_risk and summary.prior):
        return None
    rows, counts, intervals = [], summary.class_rows, summary.class_error_interval
    for label in summary.classes:
        error, risk, interval = summary.class_error[label], summary.class_risk[label], (intervals or {}).get(label)
        row = [str(label), *([f"{counts[label]:,}"] if counts else []), percent(summary.prior[label])]
        row += [", ".join(map(str, summary.correct_actions[label][:3])), "" if error is None else percent(error)]
        if intervals:
            row.append("" if interval is None else f"{percent(interval[0])} to {percent(interval[1])}")
        rows.append([*row, "" if risk is None else number(risk)])
    header = ["class", *["rows"] * bool(counts), "share", "correct action", "error"]
    return Table("", [*header, *["95% interval"] * bool(intervals), "loss per row"], rows)


def range_table(summary: Summary) -> Table | None:
    """Of many losses, those with the least room."""
    priors = [one for one in summary.safe_ranges or () if one.action is None]
    losses = [one for one in summary.safe_ranges or () if one.action is not None]
    title = ""
    if len(losses) > _MOST_RANGES:
        title = f"Of {len(losses)} losses, the {_MOST_RANGES // 2} with the least room"
        losses = sorted(losses, key=_room)[: _MOST_RANGES // 2]
    rows = [[range_name(one), short(one.value), range_words(one)] for one in losses]
    rows += [[range_name(one), percent(one.value), range_words(one)] for one in priors]
    return Table(title, ["value", "now", "range in which this policy is near the best"], rows) if rows else None


def method(policy: Policy, summary: Summary) -> list[tuple[str, str]]:
    columns = ", ".join(policy.columns[:_MOST_COLUMNS]) or "none"
    if len(policy.columns) > _MOST_COLUMNS:
        columns += f" and {len(policy.columns) - _MOST_COLUMNS:,} more"
    items = [("Aim", summary.traits.aim), ("Columns read", columns), ("Evidence", summary.model or "")]
    if summary.calibration not in (None, "none"):
        items.append(("Calibration", str(summary.calibration)))
    if summary.measured_on is not None:
        words = measured_words(summary)
        items.append(("Figures", f"{words[0].upper()}{words[1:]}. {_MEASUREMENTS[summary.measured_on]}"))
    if summary.rows is not None:
        shares = "Given, and the rows are reweighted to them." if summary.prior_given else "Those of the rows."
        items.append(("Class shares", shares))
    if summary.class_error_interval:
        words = (
            "A paired bootstrap for losses and savings, and exact binomial intervals for errors. They cover the luck "
            "of these rows, not a change in the rows to come."
        )
        items.append(("Intervals", words))
    return items


def _room(one: SafeRange) -> float:
    return min((abs(end - one.value) for end in (one.low, one.high) if end is not None), default=float("inf"))
