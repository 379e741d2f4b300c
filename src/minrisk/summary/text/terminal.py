"""A summary as plain text."""

from __future__ import annotations

from typing import TYPE_CHECKING

from minrisk.summary.text import findings
from minrisk.summary.text.alternatives import comparison_words
from minrisk.summary.text.forecasts import premise_words
from minrisk.summary.text.layout import printable, table_lines, wrapped

if TYPE_CHECKING:
    from minrisk.summary.record import Summary


def summary_text(summary: Summary, *, warnings: bool = True) -> str:
    """The rule, what it costs, what it does to each class, and what it promises."""
    outline, directions = findings.outline_words(summary), findings.direction_words(summary)
    sections = [
        [findings.title(summary) + (f" ({details})" if (details := findings.subtitle(summary)) else "")],
        wrapped(premise_words(summary), indent=""),
        ["Against the rule in use today", *wrapped(comparison_words(summary))] if summary.against else [],
        ["Rule", *wrapped([*summary.rule, *findings.rule_in_features(summary)])],
        [*outline[:1], *wrapped(outline[1:])],
        ["Main features, each with the others unchanged", *wrapped(directions)] if directions else [],
        table_lines(findings.risk_table(summary), words_last=True),
        table_lines(findings.leaves_table(summary)),
        table_lines(findings.period_table(summary)),
        table_lines(findings.sequential_table(summary)),
        table_lines(findings.action_table(summary)),
        wrapped(findings.remarks(summary), indent=""),
        ["Promises", *wrapped(promises)] if (promises := findings.promises(summary)) else [],
        table_lines(findings.group_table(summary)),
        table_lines(findings.candidate_table(summary)),
        wrapped([f"Note: {note}" for note in summary.notes], indent=""),
        wrapped([f"Warning: {warning}" for warning in summary.warnings if warnings], indent=""),
    ]
    return "\n\n".join("\n".join(map(printable, lines)) for lines in sections if lines)
