"""The result of monitoring in words and tables, for the terminal and the report."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from itertools import dropwhile
from typing import TYPE_CHECKING

from minrisk.basics.messages import Message, option
from minrisk.basics.privacy import FEWEST_ROWS
from minrisk.data.names import Label
from minrisk.limits.text import parse_limit
from minrisk.summary.record import Interval
from minrisk.summary.text.layout import Table, page, table_lines, wrapped
from minrisk.summary.text.phrases import amount, number, percent, period_words, short

if TYPE_CHECKING:
    from minrisk.monitoring.record import Monitoring

_MOST_NAMES, _MOST_PERIODS, _MOST_FINDINGS = 6, 12, 3
_VERDICTS = {"held": "held", "unclear": "out, but within chance", "broken": "broken", "unknown": "unknown"}


def headline(result: Monitoring) -> str:
    rows, periods = result.overall.rows, len(result.periods)
    where = f"{rows:,} {'row' if rows == 1 else 'rows'}" + (f" over {periods} periods" if periods > 1 else "")
    if result.ok and any(one.unsettled for one in result.findings):
        return f"Unclear: a limit may be broken in {where}"
    if not any(one.matters for one in result.findings):
        return f"OK: no change that matters in {where}"
    since = f" now, since {result.since}" if periods > 1 else ""
    return f"{'OK' if result.ok else 'Not OK'}{since}: {where}{' in all' if since else ''}"


def lead(result: Monitoring) -> list[tuple[str, str]]:
    """What an owner asks after whether it is all right, with the answers."""
    if result.ok and (doubt := next((one for one in result.findings if one.unsettled), None)):
        return [("Why", doubt.message)]
    lines, troubled = [("Cause", result.cause)], [span for span in result.periods if not span.ok]
    if result.ok and (past := next((one for one in result.findings if one.matters), None)):
        when = (
            f"Not OK in {len(troubled)} of the periods, from {troubled[0].start} to {troubled[-1].end}. "
            if troubled
            else ""
        )
        lines = [("Earlier", f"{when}{past.message}")]
    if result.total_cost:
        is_real = any(one.kind == "loss" and one.matters for one in result.findings)
        is_real = is_real or any(one.kind == "gain" for one in result.findings)
        basis = "" if is_real else ", by the policy's own probabilities"
        lines.append(("Cost", f"About {amount(float(f'{result.total_cost:.2g}'), result.unit, 2)} in all{basis}."))
    if any(words for _, words in lines):
        calm = sum(span.rows for span in dropwhile(lambda span: span.start != result.since, result.periods))
        lines.append(("To do", result.next_step or f"Nothing: the {calm:,} rows since no longer show it."))
    return [(question, words) for question, words in lines if words]


def other_findings(result: Monitoring, *, current: bool) -> list[str]:
    """Those that matter, after the one that leads."""
    return [one.message for one in result.findings[1:] if one.matters and one.current == current]


def money(result: Monitoring) -> tuple[str, int]:
    """What to call the figures, and the sign that makes them so: a loss below 0 is a gain."""
    usual = result.fitted_expected_loss[0] if result.fitted_expected_loss else result.overall.expected_loss
    return ("gain", -1) if usual < 0 else ("loss", 1)


def overall_table(result: Monitoring) -> Table:
    now, shares, prior = result.overall, result.fitted_action_share, result.fitted_prior
    rows = [
        [f"given {action}", percent(now.action_share[action]), _range(percent, shares[action] if shares else None)]
        for action in commonest(now.action_share)
    ]
    if now.action_mean is not None:
        rows = [[f"mean {result.actions[0]}", number(now.action_mean), _range(number, result.fitted_action_mean)]]
    if now.tests_used and (usual := result.fitted_tests_used):
        rows += [
            [f"uses of {test} per row", short(uses, 3), short(usual[test], 3)] for test, uses in now.tests_used.items()
        ]
        costs = (amount(one or 0, result.unit) for one in (now.test_cost, result.fitted_test_cost))
        rows.append(["cost of tests per row", *costs])
    (noun, sign), words = money(result), partial(_loss, result)
    rows.append(
        [f"expected {noun} per row", words(now.expected_loss), _range(words, result.fitted_expected_loss, sign)]
    )
    if now.risk is not None:
        rows.append([f"real {noun} per row", words(now.risk), words(result.fitted_risk)])
    if now.gain is not None and result.fitted_gain is not None:
        gains = (amount(gain, result.unit) for gain in (now.gain, result.fitted_gain))
        rows.append([f"gain over always {result.untreated}", *gains])
    if (estimate := now.estimated_prior) and prior:
        for label in commonest(estimate):
            rows.append([f"class {label}, estimated", percent(estimate[label]), percent(prior[label])])
    return Table("All the rows", ["", "these rows", "when fitted"], rows)


def commonest(shares: dict[Label, float]) -> list[Label]:
    """In the order that they came in."""
    largest = sorted(shares, key=lambda name: -shares[name])[:_MOST_NAMES]
    return [name for name in shares if name in largest]


def limit_table(result: Monitoring) -> Table | None:
    rows = []
    for limit in result.overall.limits:
        stated = parse_limit(limit.text)
        words = partial(short, digits=7 if limit.is_quota else 4)
        if not limit.is_quota and stated.kind != "mean":
            words = partial(percent, bound=stated.bound)
        rows.append(
            [limit.text, "" if limit.rate is None else words(limit.rate), _VERDICTS[limit.verdict or "unknown"]]
        )
    return Table("Limits", [], rows, words_last=True) if rows else None


def period_table(result: Monitoring, most: int | None = None) -> Table | None:
    if len(result.periods) < 2:
        return None
    actions = result.actions if len(result.actions) <= _MOST_NAMES else ()
    has_labels, shown = result.overall.risk is not None, result.periods[-most:] if most else result.periods
    noun, rows = money(result)[0], []
    header = ["", "state", "rows", *map(str, actions), f"expected {noun}", *([f"real {noun}"] if has_labels else [])]
    for span in shown:
        figures = [*(percent(span.action_share[action]) for action in actions), _loss(result, span.expected_loss)]
        if span.action_mean is not None:
            figures[0] = number(span.action_mean)
        if has_labels:
            figures.append(_loss(result, span.risk if span.labelled_rows >= FEWEST_ROWS else None))
        figures = figures if span.rows >= FEWEST_ROWS else [""] * len(figures)
        rows.append([period_words(span.start, span.end), span.verdict, f"{span.rows:,}", *figures])
    return Table("By period" if len(shown) == len(result.periods) else f"The last {most} periods", header, rows)


def monitoring_text(result: Monitoring) -> str:
    slight = [one.message for one in result.findings if not one.matters and not (one.unsettled and result.ok)]
    others = [f"Also: {words}" for words in other_findings(result, current=True)]
    others += [f"Ended: {words}" for words in other_findings(result, current=False)]
    sections = [
        [*filter(None, [result.title]), headline(result)],
        wrapped([f"{question}: {words}" for question, words in lead(result)]),
        table_lines(overall_table(result)),
        table_lines(limit_table(result)),
        table_lines(period_table(result, _MOST_PERIODS)),
        wrapped(_first(others), indent=""),
        wrapped([f"Note: {note}" for note in (*_first(slight), *result.notes)], indent=""),
    ]
    return page(sections)


def _first(messages: list[str]) -> list[str]:
    if (more := len(messages) - _MOST_FINDINGS) <= 1:
        return messages
    return [*messages[:_MOST_FINDINGS], Message(f"There are {more} more in {option('json')}.")]


def _range(words: Callable[[float], str], ends: Interval | None, order: int = 1) -> str:
    return " to ".join(dict.fromkeys(map(words, (ends or ())[::order])))


def _loss(result: Monitoring, value: float | None) -> str:
    return "" if value is None else amount(money(result)[1] * value, result.unit)
