"""A summary as plain text."""

from __future__ import annotations

from typing import TYPE_CHECKING

from minrisk.summary.text import findings
from minrisk.summary.text.layout import Passage, Table, page, table_lines, wrapped

if TYPE_CHECKING:
    from minrisk.summary.record import Summary


def summary_text(summary: Summary, *, warnings: bool = True) -> str:
    heading = findings.title(summary) + (f" ({details})" if (details := findings.subtitle(summary)) else "")
    return page([[heading], *map(_lines, findings.sections(summary, warnings=warnings))])


def _lines(section: Table | Passage | None) -> list[str]:
    if not isinstance(section, Passage):
        return table_lines(section)
    if section.title and section.sentences:
        return [section.title, *wrapped(section.sentences)]
    return wrapped(section.sentences, indent="")
