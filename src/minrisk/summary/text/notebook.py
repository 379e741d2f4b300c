"""A summary as HTML, for a notebook. It sets no colours, so that it suits any theme."""

from __future__ import annotations

from collections.abc import Sequence
from html import escape
from typing import TYPE_CHECKING

from minrisk.summary.text import findings
from minrisk.summary.text.alternatives import comparison_words
from minrisk.summary.text.findings import Table
from minrisk.summary.text.forecasts import premise_words

if TYPE_CHECKING:
    from minrisk.summary.record import Summary

_LEFT = ' style="text-align:left"'


def summary_html(summary: Summary) -> str:
    parts = [
        f"<p><strong>{escape(findings.title(summary))}</strong> {escape(findings.subtitle(summary))}</p>",
        _items([*premise_words(summary), *comparison_words(summary)]),
        _items([*summary.rule, *findings.rule_in_features(summary)]),
        _items(findings.outline_words(summary)),
        _items(findings.direction_words(summary)),
        _items([f"Warning: {warning}" for warning in summary.warnings]),
        _table(findings.risk_table(summary)),
        _table(findings.leaves_table(summary)),
        _table(findings.period_table(summary)),
        _table(findings.sequential_table(summary)),
        _table(findings.action_table(summary)),
        _items([*findings.remarks(summary), *findings.promises(summary)]),
        _table(findings.group_table(summary)),
        _table(findings.candidate_table(summary)),
        _items(summary.notes),
    ]
    # These classes stop Jupyter and Sphinx from reading the dollar signs in a name as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _items(sentences: Sequence[str]) -> str:
    return f"<ul>{''.join(f'<li>{escape(sentence)}</li>' for sentence in sentences)}</ul>" if sentences else ""


def _table(table: Table | None) -> str:
    if table is None:
        return ""
    head = "".join(f"<th{'' if place else _LEFT}>{escape(cell)}</th>" for place, cell in enumerate(table.header))
    body = "".join(
        f"<tr><th{_LEFT}>{escape(name)}</th>{''.join(f'<td>{escape(cell)}</td>' for cell in cells)}</tr>"
        for name, *cells in table.rows
    )
    return (
        f'<p>{escape(table.title)}</p><table style="margin-left:0">'
        f"{f'<thead><tr>{head}</tr></thead>' if head else ''}<tbody>{body}</tbody></table>"
    )
