"""What a summary says where the unknown is a number, or the action changes it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from minrisk.summary.text.alternatives import single_action
from minrisk.summary.text.layout import Table
from minrisk.summary.text.phrases import action_words, number, percent, short, span

if TYPE_CHECKING:
    from minrisk.summary.record import Summary

_MOST_LISTED = 12


def forecast_table(summary: Summary) -> Table | None:
    """Each named action's share, and the loss of giving it to every row."""
    if not (summary.action_risk and summary.action_share):
        return None
    shares, untried = summary.chance_best or summary.action_share, summary.unsupported_share or {}
    actions = sorted(summary.actions, key=lambda action: len(shares) > _MOST_LISTED and -shares[action])[:_MOST_LISTED]
    share = "chance of being best" if summary.chance_best else "policy's share"
    loss = "expected loss" if summary.chance_best else "loss if given to all"
    columns = {"action": [str(action) for action in actions], share: [percent(shares[action]) for action in actions]}
    columns[loss] = [number(summary.action_risk[action]) for action in actions]
    if intervals := summary.action_risk_interval:
        columns["95% interval"] = [span(intervals[action]) for action in actions]
    if any(untried.values()):
        columns["hardly tried on"] = [percent(untried.get(action, 0)) for action in actions]
    return Table.of_columns("Each action", columns)


def premise_words(summary: Summary) -> list[str]:
    """What must be read before any figure."""
    if summary.propensity != "estimated":
        return []
    return [
        "The chances of the logged actions were estimated. So every figure rests on this table holding all that drove "
        "the old choices, which no data can check. It does if they were drawn by lot."
    ]


def targeting_words(summary: Summary) -> list[str]:
    single, _, interval = single_action(summary)
    if single is None or summary.effective_rows is None:
        return []
    verdict = "proven" if interval is not None and interval[0] > 0 else "not proven"
    comparison = f"is {verdict} better than giving every row {action_words(single)}."
    if single == summary.baseline_action or not (summary.action_share and summary.action_risk):
        return [f"Targeting {comparison}"]
    # The limits bar the best single action, so even a draw by lot may beat the one that is left.
    by_lot = sum(share * summary.action_risk[action] for action, share in summary.action_share.items())
    return [f"The policy {comparison} Its shares, given out by lot with no targeting, would lose {number(by_lot)}."]


def forecast_words(summary: Summary, *, with_targeting: bool = True) -> list[str]:
    lines = _information_words(summary)
    if summary.action_mean is not None:
        lines.append(f"The mean {summary.choice} is {number(summary.action_mean)}.")
    if not summary.changes_outcome or summary.effective_rows is None:
        return lines
    lines += targeting_words(summary) if with_targeting else []
    lines.append(
        "Only the rows whose logged action is the policy's show what it brings. They are worth "
        f"{summary.effective_rows:,.0f} rows."
    )
    if any((summary.unsupported_share or {}).values()):
        lines.append(
            "The rule never gives an action to rows like those on which its log hardly tried it. Where a figure "
            "needs such an action, its interval allows for any outcome of it."
        )
    return lines


def evppi_table(summary: Summary) -> Table | None:
    if summary.evppi is None or summary.evppi_standard_error is None:
        return None
    worth, errors = summary.evppi, summary.evppi_standard_error
    names = sorted(worth, key=lambda name: -worth[name])[:_MOST_LISTED]
    rows = [[name, number(worth[name]), f"{errors[name]:.1g}"] for name in names]
    return Table("Knowing one column alone (EVPPI)", ["column", "worth", "standard error"], rows)


def _information_words(summary: Summary) -> list[str]:
    """Where a number has a prior or draws: what measuring it is worth, and knowing it."""
    lines, count = [], summary.observations
    if count == 0:
        lines.append("It is best not to measure: no number of observations is worth its cost.")
    elif count is not None:
        subject = "One observation is" if count == 1 else f"{count:,} observations are"
        if summary.evsi:
            lines.append(f"{subject} worth {short(summary.evsi['measurement'], 4)} (EVSI).")
        if summary.test_cost:
            lines.append(f"The policy's loss includes {short(summary.test_cost, 4)} for measuring.")
    if summary.evpi is not None and not summary.classes:
        known = summary.target if summary.evppi is None else "every unknown"
        lines.append(f"Knowing {known} would be worth {short(summary.evpi, 4 if summary.evppi is None else 3)} (EVPI).")
    return [" ".join(lines)] if lines else []
