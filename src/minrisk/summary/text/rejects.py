"""Telling rows that are set aside from rows that get a wrong answer. The keys `error` and `class_error` count both."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from minrisk.data.names import Label
from minrisk.summary.text.phrases import percent

if TYPE_CHECKING:
    from minrisk.summary.record import Summary


def aside_actions(summary: Summary) -> list[Label]:
    """Those that are correct for no class, such as reject, review or retest."""
    correct = {action for actions in summary.correct_actions.values() for action in actions}
    return [action for action in summary.actions if action not in correct]


def aside_share(summary: Summary, shares: Mapping[Label, float] | None) -> float:
    return sum((shares or {}).get(action, 0) for action in aside_actions(summary))


def error_cells(summary: Summary, error: float | None, shares: Mapping[Label, float] | None) -> dict[str, str]:
    """By their columns' names, for rows with this error and these shares of the actions. Blank if there is no error."""
    if not summary.defines_errors:
        return {}
    figures = {"error": error or 0}
    if aside := aside_actions(summary):
        name, share = str(aside[0]) if len(aside) == 1 else "set aside", aside_share(summary, shares)
        figures = {"wrong": max((error or 0) - share, 0), name: share}
    return {name: "" if error is None else percent(figure) for name, figure in figures.items()}
