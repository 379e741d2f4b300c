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


def error_header(summary: Summary) -> list[str]:
    if not summary.defines_errors:
        return []
    aside = aside_actions(summary)
    if not aside:
        return ["error"]
    return ["wrong", str(aside[0]) if len(aside) == 1 else "set aside"]


def error_cells(summary: Summary, error: float | None, shares: Mapping[Label, float] | None) -> list[str]:
    """What goes under `error_header`, for rows with this error and these shares of the actions."""
    if error is None or not summary.defines_errors:
        return [""] * len(error_header(summary))
    if not aside_actions(summary):
        return [percent(error)]
    aside = aside_share(summary, shares)
    return [percent(max(error - aside, 0)), percent(aside)]
