"""The result of monitoring in words and tables, for the terminal and the report."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from minrisk.basics.messages import Message, option
from minrisk.limits.text import parse_limit
from minrisk.summary.record import Interval
from minrisk.summary.text.findings import Table
from minrisk.summary.text.layout import printable, table_lines, wrapped
from minrisk.summary.text.phrases import number, percent, short

if TYPE_CHECKING:
    from minrisk.monitoring.record import Monitoring, Span

_MOST_NAMES, _MOST_PERIODS, _MOST_FINDINGS = 6, 24, 8
_VERDICTS = {"held": "held", "unclear": "out, but within chance", "broken": "broken", "unknown": "unknown"}


def span_words(span: Span) -> str:
    start, end = str(span.start), str(span.end)
    if isinstance(span.start, str) and start[:10] != end[:10]:
        start, end = start[:10], end[:10]
    return start if start == end else f"{start} to {end}"


def headline(result: Monitoring) -> str:
    count, rows, periods = sum(one.matters for one in result.findings), result.overall.rows, len(result.periods)
    verdict = f"Not OK: {count} {'finding matters' if count == 1 else 'findings matter'}"
    where = f"{rows:,} {'row' if rows == 1 else 'rows'}" + (f" over {periods} periods" if periods > 1 else "")
    return f"{'OK: no change that matters' if result.ok else verdict} in {where}"


def overall_table(result: Monitoring) -> Table:
    now, shares, prior = result.overall, result.fitted_action_share, result.fitted_prior
    actions = sorted(result.actions, key=lambda action: -now.action_share[action])[:_MOST_NAMES]
    rows = [
        [f"given {action}", percent(now.action_share[action]), _range(percent, shares[action] if shares else None)]
        for action in result.actions
        if action in actions
    ]
    rows.append(["expected loss per row", number(now.expected_loss), _range(number, result.fitted_expected_loss)])
    if now.risk is not None:
        rows.append(["real loss per row", number(now.risk), _loss(result.fitted_risk)])
    if (estimate := now.estimated_prior) and prior:
        labels = sorted(result.classes, key=lambda label: -estimate[label])[:_MOST_NAMES]
        rows += [
            [f"class {label}, estimated", percent(estimate[label]), percent(prior[label])]
            for label in result.classes
            if label in labels
        ]
    return Table("All the rows", ["", "now", "when fitted"], rows)


def limit_table(result: Monitoring) -> Table | None:
    rows = []
    for limit in result.overall.limits:
        words = partial(short, digits=7) if limit.is_quota else partial(percent, bound=parse_limit(limit.text).bound)
        rows.append(
            [limit.text, "" if limit.rate is None else words(limit.rate), _VERDICTS[limit.verdict or "unknown"]]
        )
    return Table("Limits", [], rows) if rows else None


def period_table(result: Monitoring, most: int | None = None) -> Table | None:
    if len(result.periods) < 2:
        return None
    actions = result.actions if len(result.actions) <= _MOST_NAMES else ()
    has_labels, shown = result.overall.risk is not None, result.periods[-most:] if most else result.periods
    header = ["", "rows", *map(str, actions), "expected loss", *(["real loss"] if has_labels else []), ""]
    rows = [
        [
            span_words(span),
            f"{span.rows:,}",
            *(percent(span.action_share[action]) for action in actions),
            number(span.expected_loss),
            *([_loss(span.risk)] if has_labels else []),
            "ok" if span.ok else "not ok",
        ]
        for span in shown
    ]
    return Table("By period" if len(shown) == len(result.periods) else f"The last {most} periods", header, rows)


def monitoring_text(result: Monitoring) -> str:
    serious = [f"{rank}. {one.message}" for rank, one in enumerate(result.findings, start=1) if one.matters]
    slight = [one.message for one in result.findings if not one.matters]
    sections = [
        [headline(result)],
        wrapped(_first(serious)),
        table_lines(overall_table(result)),
        table_lines(limit_table(result), words_last=True),
        table_lines(period_table(result, _MOST_PERIODS), words_last=True),
        wrapped([f"Note: {note}" for note in (*_first(slight), *result.notes)], indent=""),
    ]
    return "\n\n".join("\n".join(map(printable, lines)) for lines in sections if lines)


def _first(messages: list[str]) -> list[str]:
    if (more := len(messages) - _MOST_FINDINGS) <= 1:
        return messages
    return [*messages[:_MOST_FINDINGS], Message(f"There are {more} more in {option('json')}.")]


def _range(words: Callable[[float], str], ends: Interval | None) -> str:
    return " to ".join(dict.fromkeys(map(words, ends or ())))


def _loss(value: float | None) -> str:
    return "" if value is None else number(value)
