"""A summary as HTML, for a notebook. It sets no colours, so that it suits any theme."""

from __future__ import annotations

from html import escape
from typing import TYPE_CHECKING

from minrisk.summary.text import findings
from minrisk.summary.text.layout import Passage, Table

if TYPE_CHECKING:
    from minrisk.summary.record import Summary

_LEFT = ' style="text-align:left"'


def summary_html(summary: Summary) -> str:
    parts = [f"<p><strong>{escape(findings.title(summary))}</strong> {escape(findings.subtitle(summary))}</p>"]
    parts += [_table(one) if isinstance(one, Table) else _passage(one) for one in findings.sections(summary) if one]
    # These classes stop Jupyter and Sphinx from reading the dollar signs in a name as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _passage(passage: Passage) -> str:
    title = f"<p>{escape(passage.title)}</p>" if passage.title else ""
    items = "".join(f"<li>{escape(sentence)}</li>" for sentence in passage.sentences)
    return f"{title}<ul>{items}</ul>" if items else ""


def _table(table: Table) -> str:
    head = "".join(f"<th{'' if place else _LEFT}>{escape(cell)}</th>" for place, cell in enumerate(table.header))
    body = "".join(
        f"<tr><th{_LEFT}>{escape(name)}</th>{''.join(f'<td>{escape(cell)}</td>' for cell in cells)}</tr>"
        for name, *cells in table.rows
    )
    return (
        f'<p>{escape(table.title)}</p><table style="margin-left:0">'
        f"{f'<thead><tr>{head}</tr></thead>' if head else ''}<tbody>{body}</tbody></table>"
    )
