"""What a summary says, as tables and sentences. The printed summary, the notebook and the report only lay them out."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from minrisk.basics.messages import Message, option
from minrisk.data.names import Label
from minrisk.evidence.base import NO_OBSERVATION
from minrisk.summary.text.alternatives import alternatives, comparison_words, saving_words
from minrisk.summary.text.forecasts import evppi_table, forecast_table, forecast_words, premise_words
from minrisk.summary.text.layout import Passage, Table
from minrisk.summary.text.limit_words import limit_lines
from minrisk.summary.text.phrases import (
    action_words,
    amount,
    class_words,
    either,
    first_of,
    measured_words,
    number,
    percent,
    period_words,
    short,
    span,
    stated_percent,
)
from minrisk.summary.text.rejects import aside_actions, aside_share, error_cells
from minrisk.summary.text.sequential import sequential_words, tests_table

if TYPE_CHECKING:
    from minrisk.summary.record import ImmaturePeriod, Period, SafeRange, Summary

MOST_LISTED = 12


def sections(summary: Summary, *, warnings: bool = True) -> list[Table | Passage | None]:
    """The rule, what it costs, what it does to each class, and what it promises."""
    return [
        Passage(premise_words(summary)),
        Passage(comparison_words(summary), "Against the rule in use today"),
        Passage([*summary.rule, *rule_in_features(summary)], "Rule"),
        outline(summary),
        Passage(direction_words(summary), "Main features, each with the others unchanged"),
        risk_table(summary),
        leaves_table(summary),
        period_table(summary),
        evppi_table(summary),
        tests_table(summary),
        action_table(summary),
        Passage(remarks(summary)),
        Passage(promises(summary), "Promises"),
        group_table(summary),
        candidate_table(summary),
        Passage([f"Note: {note}" for note in summary.notes]),
        Passage([f"Warning: {warning}" for warning in summary.warnings if warnings]),
    ]


def title(summary: Summary) -> str:
    return f"{summary.traits.title} policy"


def subtitle(summary: Summary) -> str:
    calibration = None if summary.calibration in (None, "none") else f"{summary.calibration} calibration"
    return ", ".join(filter(None, [summary.model, calibration]))


def risk_table(summary: Summary) -> Table | None:
    """The loss per row beside the alternatives'."""
    if summary.risk is None:
        return None
    digits = 4 if summary.measured_on == "exact" else 3
    doubt = f"({span(summary.risk_interval)})" if summary.risk_interval and summary.rows else ""
    doubt = f"(standard error {summary.standard_error:.1g})" if summary.standard_error else doubt
    rows = [["this policy", number(summary.risk, digits), doubt]]
    for one in alternatives(summary):
        rows.append([one.name, number(one.risk, digits), saving_words(summary, one, None, digits, brief=False)])
    heading = f"Loss per row, {measured_words(summary)}"
    if summary.prior_given and summary.measured_on not in ("exact", "simulation"):
        heading += ", at the given prior"
    heading += " (95% intervals)" if summary.risk_interval and summary.has_outcomes else ""
    return Table(heading, [], rows, words_last=True)


def action_table(summary: Summary) -> Table | None:
    """Actions against classes. A large problem gives only the classes that add most to the risk."""
    if not (summary.action_rate and summary.prior and summary.class_risk):
        return forecast_table(summary)
    prior, risks, errors = summary.prior, summary.class_risk, summary.class_error or {}
    labels, actions = list(summary.classes), summary.actions if len(summary.actions) <= MOST_LISTED else ()
    heading = "Actions taken on each class" if actions else "Errors on each class" if errors else "Loss on each class"
    if len(labels) > MOST_LISTED:
        weighs = not summary.traits.guards_worst_case
        labels = sorted(labels, key=lambda label: -(prior[label] if weighs else 1) * (risks[label] or 0))[:MOST_LISTED]
        heading += f" (the {MOST_LISTED} costliest of {len(summary.classes):,})"

    def cells(error: float | None, shares: Mapping[Label, float]) -> dict[str, str]:
        return {str(action): percent(shares[action]) for action in actions} or error_cells(summary, error, shares)

    totals, rows = cells(summary.error or 0, summary.action_share or {}), []
    for label in labels:
        rates, risk = summary.action_rate[label], risks[label]
        if rates is None or risk is None:
            rows.append([str(label), "no rows", *[""] * (len(totals) + 1)])
        else:
            rows.append([str(label), percent(prior[label]), *cells(errors.get(label), rates).values(), number(risk)])
    rows.append(["all rows", "", *totals.values(), number(summary.risk or 0)])
    return Table(heading, ["class", "share", *totals, "loss"], rows)


def leaves_table(summary: Summary) -> Table | None:
    if not summary.risk_by_leaves or summary.full_risk is None:
        return None
    risks = [*summary.risk_by_leaves.items(), ("the full policy", summary.full_risk)]
    rows = [[str(size), number(risk)] for size, risk in risks]
    return Table("What a short rule costs, on the same rows", ["most leaves", "loss"], rows)


def detection_words(summary: Summary) -> list[str]:
    """Left out where rows are set aside: a sick row that is sent for a test is neither caught nor missed."""
    if aside_share(summary, summary.action_share) > 0:
        return []
    if summary.positive is None or summary.sensitivity is None or summary.model == NO_OBSERVATION:
        return []
    figures = [
        ("sensitivity", summary.sensitivity),
        ("specificity", summary.specificity),
        ("positive predictive value", summary.positive_predictive_value),
        ("negative predictive value", summary.negative_predictive_value),
    ]
    listed = ", ".join(f"{name} {percent(value)}" for name, value in figures if value is not None)
    return [f"As a test for {class_words(summary.positive, summary.target)}: {listed}."]


def promises(summary: Summary, unit: str | None = None, *, for_owner: bool = False) -> list[str]:
    """What the criterion set out to keep, how that fared, and what it costs. An owner is spared the notation."""
    lines = _minimax(summary, unit) if summary.traits.guards_worst_case else []
    lines += limit_lines(summary, unit, for_owner)
    if summary.explore:
        words = f"It explores: {stated_percent(summary.explore)} of rows get another action than the rule's, at random."
        if (cost := summary.explore_cost) is not None:
            words += f" That {'costs' if cost >= 0 else 'saves'} {amount(abs(cost), unit)} per row, which is included."
        lines.append(words)
    if summary.determinism_cost is not None and summary.determinism_cost > 1e-3 * abs(summary.risk or 0):
        saving = amount(summary.determinism_cost, unit)
        lines.append(Message(f"A rule that draws lots ({option('randomize')}) could do better by {saving}."))
    return lines


def rule_in_features(summary: Summary) -> list[str]:
    """The rule as a textbook gives it, where it has such a form."""
    lines = []
    if summary.regions and summary.regions != summary.rule:
        lines += ["That is:", *summary.regions]
    if summary.likelihood_ratio_threshold is not None and summary.measured_on in ("exact", "simulation"):
        first, second = summary.classes
        lines.append(
            f"As a likelihood-ratio test: {summary.correct_actions[first][0]} when p(x|{first}) / p(x|{second}) > "
            f"{short(summary.likelihood_ratio_threshold, 6)}."
        )
    return lines


def outline(summary: Summary) -> Passage | None:
    """Its title keeps it apart from the rule. A short rule needs no outline."""
    if summary.outline_agreement is None or summary.outline == summary.rule:
        return None
    what = "first step" if summary.tests else "action"
    quotas = ", before any quota" if any(check.is_quota for check in summary.limit_checks) else ""
    agreement = f"it gives the policy's {what} on {percent(summary.outline_agreement)} of held-out rows{quotas}"
    return Passage(summary.outline, f"In outline (not the rule: {agreement})")


def direction_words(summary: Summary) -> list[str]:
    return [f"{name} pushes {words}" for name, words in (summary.feature_direction or {}).items()]


def theory_words(summary: Summary) -> list[str]:
    """What only known distributions can tell."""
    figures = [
        ("Bayes risk", summary.bayes_risk),
        ("Bayes error", summary.bayes_error),
        ("its Chernoff bound", summary.chernoff_bound),
        ("its Bhattacharyya bound", summary.bhattacharyya_bound),
    ]
    listed = ", ".join(f"{name} {number(value, 4)}" for name, value in figures if value is not None)
    return [f"The least that any rule reaches at this prior: {listed}."] if listed else []


def remarks(summary: Summary) -> list[str]:
    """What follows the tables, in a few sentences."""
    lines = [
        *forecast_words(summary),
        *sequential_words(summary),
        *detection_words(summary),
        *_accepted_words(summary),
        *theory_words(summary),
        *_room_words(summary),
    ]
    if summary.miscalibration_loss and is_clearly_miscalibrated(summary):
        lines.append(f"About {number(summary.miscalibration_loss, 2)} of the loss per row is due to miscalibration.")
    return lines


def is_clearly_miscalibrated(summary: Summary) -> bool:
    """Whether miscalibration costs enough to matter, and more than the doubt in the risk itself."""
    low, high = summary.risk_interval or (0, 0)
    return (summary.miscalibration_loss or 0) > max((high - low) / 2, 0.02 * abs(summary.risk or 0))


def range_name(summary: Summary, one: SafeRange) -> str:
    label = class_words(one.label, summary.target)
    return f"share of {label}" if one.action is None else f"loss of {action_words(one.action)} on {label}"


def range_words(one: SafeRange) -> str:
    shown = percent if one.action is None else short
    low, high = (None if end is None else shown(end) for end in (one.low, one.high))
    if low is None or high is None:
        return f"{low} or more" if low else f"up to {high}" if high else "anything"
    return f"{low} to {high}"


def candidate_table(summary: Summary) -> Table | None:
    rows = [
        [one.model, number(one.log_loss), "chosen" if one.chosen else "dropped" if one.dropped else ""]
        for one in summary.candidates
    ]
    title = "Models compared, out of fold (lower is better)"
    if any(one.dropped for one in summary.candidates):
        title += "; those far behind on one fold were dropped"
    return Table(title, ["model", "log loss", ""], rows) if rows else None


def period_table(summary: Summary) -> Table | None:
    if not summary.periods:
        return None
    periods = summary.periods
    every: list[Period | ImmaturePeriod] = [*periods, *summary.immature_periods]
    columns = {"period": [period_words(one.start, one.end) for one in every]}
    columns["rows"] = [f"{one.rows:,}" for one in every]
    if any(one.labelled_share < 1 for one in every):
        columns["labelled"] = [percent(one.labelled_share) for one in every]
    columns["loss"] = [number(one.risk) for one in periods] + ["too early"] * len(summary.immature_periods)
    columns["95% interval"] = [span(one.risk_interval) for one in periods]
    if periods[0].against_risk is not None:
        columns["today's loss"] = [number(one.against_risk or 0) for one in periods]
    if summary.positive is not None:
        name = f"share of {class_words(summary.positive, summary.target)}"
        columns[name] = [percent(one.prior[summary.positive]) for one in periods]
    return Table.of_columns("By period", columns)


def group_table(summary: Summary) -> Table | None:
    if not summary.groups:
        return None
    actions = summary.actions if 1 < len(summary.actions) <= 4 else ()
    # Where each action has a column, those that set rows aside need no second one.
    errors = slice(1 if actions else None)
    header = ["group", "rows", "loss", "95% interval", *[*error_cells(summary, None, None)][errors], *map(str, actions)]
    rated = [at for at, check in enumerate(summary.limit_checks) if check.kind == "rate"]
    header += [summary.limit_checks[at].text.rpartition(")")[0] + ")" for at in rated]
    rows = []
    for group in summary.groups:
        name = "(missing)" if group.name is None else group.name
        row = [name, f"{group.rows:,}", number(group.risk), span(group.risk_interval)]
        row += [*error_cells(summary, group.error, group.action_share).values()][errors]
        row += [percent(group.action_share[action]) for action in actions]
        checks = [group.limit_checks[at] for at in rated]
        row += ["" if check.rate is None else percent(check.rate, check.limit) for check in checks]
        if rated:
            verdicts = {check.verdict for check in group.limit_checks}
            row.append(next((word for word in ("broken", "unclear", "unknown", "held") if word in verdicts), ""))
        rows.append(row)
    return Table("By group", [*header, "limits"] if rated else header, rows)


def _accepted_words(summary: Summary) -> list[str]:
    """A reject counts as an error, so the error among the other rows is told too, where one error is like another."""
    aside, share = aside_actions(summary), aside_share(summary, summary.action_share)
    if summary.error is None or not 0 < share < 1 - 1e-9 or not _gives_answers(summary):
        return []
    wrong = max(summary.error - share, 0) / (1 - share)
    return [f"{percent(share)} of rows get {either(aside)}. Of the others, {percent(wrong)} get a wrong action."]


def _gives_answers(summary: Summary) -> bool:
    """Whether its actions name the classes, or all mistakes cost alike. A prudent refusal is no wrong answer."""
    aside, losses = aside_actions(summary), summary.mean_loss or {}
    answers = [action for action in summary.actions if action not in aside]
    costs = {loss for action in answers for loss in losses.get(action, {}).values()}
    return set(answers) <= set(summary.classes) or len(costs) <= 2


def _room_words(summary: Summary) -> list[str]:
    """Two classes: the safe ranges of the positive's share and of the largest loss. The report has the others."""
    ranges = summary.safe_ranges or ()
    losses = [one for one in ranges if one.action is not None]
    if not summary.traits.rests_on_loss or len(summary.classes) != 2 or not losses:
        return []
    chosen = [max(losses, key=lambda one: one.value)]
    chosen += [one for one in ranges if one.action is None and one.label == summary.positive]
    listed = ", or ".join(f"the {range_name(summary, one)} is {range_words(one)}" for one in chosen)
    return [f"It stays within 5% of the best policy if {listed}."]


def _minimax(summary: Summary, unit: str | None) -> list[str]:
    lines = []
    if summary.worst_case_risk is not None:
        ranges = (summary.prior_range or {}).items()
        within = " and ".join(
            f"{class_words(label, summary.target)} is {stated_percent(a)} to {stated_percent(b)} of rows"
            for label, (a, b) in ranges
        )
        where = "the given range of priors" if len(ranges) > 3 else f"priors where {within}" if within else "all priors"
        interval = f" (95% interval {span(summary.worst_case_interval, unit)})" if summary.worst_case_interval else ""
        if summary.traits.counts_regret and summary.worst_case_regret is not None:
            regret = amount(summary.worst_case_regret, unit)
            lines.append(f"The worst regret (the loss beyond what knowing the class would bring) is {regret}.")
        lines.append(f"The worst loss per row, over {where}, is {amount(summary.worst_case_risk, unit)}{interval}.")
        now = summary.prior or {}
        if outside := [label for label, (low, high) in ranges if not low - 1e-9 <= now[label] <= high + 1e-9]:
            name = class_words(outside[0], summary.target)
            lines.append(
                f"The figures above count {name} as {percent(now[outside[0]])} of rows. That is "
                "outside the range, so their loss may be higher than this."
            )
    if summary.least_favorable_prior:
        shares = sorted(summary.least_favorable_prior.items(), key=lambda item: -item[1])
        texts = [f"{percent(share)} {class_words(label, summary.target)}" for label, share in shares]
        gap = "" if summary.gap is None else f" The solver's gap is {summary.gap:.2g}."
        lines.append(f"The least favourable prior is {first_of(texts, MOST_LISTED)}.{gap}")
    return lines
