"""The rules that a policy is compared with, and what it saves over each."""

from __future__ import annotations

from dataclasses import dataclass
from math import isclose
from typing import TYPE_CHECKING

from minrisk.data.names import Label
from minrisk.summary.text.phrases import action_words, amount, loses, percent, short, span
from minrisk.summary.text.sequential import fixed_set_words

if TYPE_CHECKING:
    from minrisk.summary.record import Interval, Summary

TODAY = "the rule in use today"
_MOST_CHANGES = 4


@dataclass(frozen=True)
class Alternative:
    name: str
    risk: float
    saving_interval: Interval | None
    is_today: bool = False


def alternatives(summary: Summary) -> list[Alternative]:
    """Today's rule first. A simple rule that would break the policy's limits is no alternative."""
    found, is_unlimited = [], not summary.limit_checks
    # A comparison on some of the rows does not belong beside the figures of all.
    if (today := summary.against) is not None and today.rows is None:
        found.append(Alternative(TODAY, today.risk, today.saving_interval, is_today=True))
    if summary.fixed_tests and summary.fixed_risk is not None:
        name = f"{fixed_set_words(summary.fixed_tests)} for every row"
        found.append(Alternative(name, summary.fixed_risk, summary.fixed_saving_interval))
    if summary.untested_risk is not None and not isclose(summary.untested_risk, summary.baseline_risk or 0):
        found.append(Alternative("no test", summary.untested_risk, summary.untested_saving_interval))
    if summary.most_probable_risk is not None and (is_unlimited or summary.most_probable_is_allowed):
        found.append(
            Alternative("most probable class", summary.most_probable_risk, summary.most_probable_saving_interval)
        )
    if is_unlimited and summary.point_risk is not None:
        found.append(Alternative("acting on the point forecast", summary.point_risk, summary.point_saving_interval))
    if not (summary.classes or summary.rows or summary.observations) and summary.risk == summary.baseline_risk:
        # With nothing observed, the policy is the baseline.
        return found
    action, risk, interval = single_action(summary)
    if risk is not None:
        words = f"{summary.choice} {short(action, 6)}" if summary.choice and isinstance(action, float) else action
        found.append(Alternative(f"always {words}", risk, interval))
    return found


def single_action(summary: Summary) -> tuple[Label | None, float | None, Interval | None]:
    """The best action for every row that keeps the limits, its risk, and the interval of the saving over it."""
    if summary.limit_checks:
        return summary.allowed_baseline_action, summary.allowed_baseline_risk, summary.allowed_baseline_saving_interval
    return summary.baseline_action, summary.baseline_risk, summary.baseline_saving_interval


def saving_words(summary: Summary, other: Alternative, unit: str | None, digits: int, *, brief: bool) -> str:
    """A `brief` one leaves out the interval."""
    saving, interval = other.risk - (summary.risk or 0), other.saving_interval
    if max(abs(saving), *map(abs, interval or (0,))) <= 1e-9 * abs(other.risk):
        return "the same"
    if saving >= 0:
        words = f"the policy saves {amount(saving, unit, digits)}"
        words += f" ({span(interval)})" if interval and not brief else ""
        doubt = ": not proven" if interval or brief else ", with no interval to prove it"
        return words if is_proven(summary, other) else words + doubt
    words = f"the policy costs {amount(-saving, unit, digits)} more"
    words += f" ({span((-interval[1], -interval[0]))})" if interval and not brief else ""
    return f"{words}, for its promises" if summary.traits.keeps_actions else words


def is_proven(summary: Summary, other: Alternative) -> bool:
    """Figures without labels are what the probabilities expect, and make no claim of proof either way."""
    if other.saving_interval is None:
        return not summary.has_outcomes
    return other.saving_interval[0] > 0


def comparison_words(summary: Summary, unit: str | None = None) -> list[str]:
    """What changing from today's rule would bring, and for whom."""
    if (today := summary.against) is None:
        return []
    low, high = today.saving_interval or (0, 0)
    size = amount(abs(today.saving), unit)
    verb = f"saves {size}" if today.saving >= 0 else f"costs {size} more"
    own, subject = summary.risk or 0, "The policy"
    if today.rows is not None:
        own, subject = today.risk - today.saving, f"On the {today.rows:,} rows that are new to both, the policy"
    words = f"{subject} {verb} per row: it {loses(own, unit)}, and {TODAY} {loses(today.risk, unit)}."
    if today.saving_interval is None:
        is_by_period = summary.periods and summary.periods[0].against_risk is not None
        ahead = [period for period in summary.periods if period.risk < (period.against_risk or 0)]
        periods = f" It did better in {len(ahead)} of {len(summary.periods)} periods." if is_by_period else ""
        words += f"{periods} No saving is proven for the rows to come."
    elif low > 0:
        words += f" The saving is more than chance (95% interval {span((low, high), unit)})."
    elif high < 0:
        words += f" That is more than chance (95% interval {span((-high, -low), unit)})."
    else:
        words += f" No saving is proven: it could be anywhere from {span((low, high), unit)} (95% interval)."
    if today.saving < 0 and summary.limit_checks:
        words += " The policy must keep its limits, and today's rule may break them."
    if summary.choice is not None:
        return [words]
    moves = [
        (share, f"{percent(share)} from {action_words(theirs)} to {action_words(ours)}")
        for theirs, shares in today.changes.items()
        for ours, share in shares.items()
        if share and ours != theirs
    ]
    if not moves:
        same = "The policy gives every row the action that it gets today."
        # They may still pay different prices to measure or to test.
        return [same] if isclose(own, today.risk) else [words, same]
    moves.sort(key=lambda move: -move[0])
    listed = ", ".join(text for _, text in moves[:_MOST_CHANGES]) + (", …" if len(moves) > _MOST_CHANGES else ".")
    return [words, f"It would treat {percent(sum(share for share, _ in moves))} of rows differently: {listed}"]
