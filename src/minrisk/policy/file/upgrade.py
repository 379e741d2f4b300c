"""From each released format to the next. A step works on plain JSON, and is never edited once it is released."""

from collections.abc import Callable
from typing import Any, TypeAlias

Content: TypeAlias = dict[str, Any]


def _from_format_1(content: Content) -> Content:
    """Format 1 kept some of what an action depends on in its summary."""
    summary = content["summary"]
    by_key = {str(action).lower() if isinstance(action, bool) else str(action): action for action in content["actions"]}
    by_key |= {str(action): action for action in content["actions"]}
    prices = summary.get("price") or {}
    return content | {
        "capacities": [
            {"action": by_key[key], "share": share, "price": prices.get(key, 0.0)}
            for key, share in (summary.get("capacity") or {}).items()
        ],
        "limits_errors": bool(summary.get("limits")),
        "keeps_actions": summary["criterion"] in ("minimax", "neyman-pearson"),
    }


def _from_format_2(content: Content) -> Content:
    return content


_STEPS: dict[int, Callable[[Content], Content]] = {1: _from_format_1, 2: _from_format_2}


def upgraded(content: Content) -> Content:
    """The same policy in the current format."""
    while (version := content["format_version"]) in _STEPS:
        content = _STEPS[version](content) | {"format_version": version + 1}
    return content
