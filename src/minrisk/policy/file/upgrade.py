"""From each released format to the next. A step works on plain JSON, and is never edited once it is released."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from minrisk.data.names import matches
from minrisk.limits.read import percent_text
from minrisk.limits.text import quoted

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
    """Format 2 kept error limits, capacities, limits on tests, stated rates and quotas each in a place of its own."""
    summary = content["summary"]
    checks = _format_2_limits(summary, content["capacities"])
    for text in content.get("quotas", ()):
        if text not in [check["text"] for check in checks]:
            raise KeyError(text)
    on_method = ("The average is ", "Loss per row out of fold")
    notes = [{"text": one, "kind": "method"} if one.startswith(on_method) else one for one in summary.get("notes", ())]
    views = ["limits", "capacity", "test_limits", "checks", "multiplier", "class_error_bound", "price", "limit_costs"]
    return _without(content, ["capacities", "limits_errors", "quotas"]) | {
        "overflows_safely": False,
        "limits": [
            {"text": one["text"], "promise": one["promise"], "price": one.get("multiplier") or 0} for one in checks
        ],
        "summary": _without(summary, views) | {"limit_checks": checks, "notes": notes},
    }


def _format_2_limits(summary: Content, capacities: list[Content]) -> list[Content]:
    classes, steps = summary["classes"], [*summary["actions"], *summary.get("tests", ())]
    # With groups, another rate was proved than the one printed; and rows without labels were not allowed for.
    is_void = summary.get("unlabelled_rows") or any(
        "mean, over groups" in str(note) for note in summary.get("notes", ())
    )
    promise = "aimed" if summary.get("confidence") is None or is_void else "certified"
    measured = {(one["label"], *one["actions"]): one for one in summary.get("checks", ())}

    def names(role: str, labels: Sequence[Any]) -> str:
        return " or ".join(
            f"{role}={quoted(one)}" if matches(one, classes) and matches(one, steps) else quoted(one) for one in labels
        )

    def cap(actions: Sequence[Any], labels: Sequence[Any], limit: float, **figures: Any) -> Content:
        event = names("action", actions) if len(actions) <= 3 or matches("error", [*classes, *steps]) else "error"
        text = f"P({event}{' | ' if labels else ''}{names('class', labels)}) <= {percent_text(float(limit))}"
        outcome = _without(measured.get((labels[0] if labels else None, *actions), {}), ["label"])
        terms = {
            "text": text,
            "kind": "rate",
            "limit": limit,
            "promise": "aimed",
            "actions": actions,
            "classes": labels,
        }
        return terms | figures | outcome

    checks = []
    for one in summary.get("limits", ()):
        figures = {"rate": one.get("rate"), "multiplier": one.get("multiplier"), "upper_bound": one.get("bound")}
        checks.append(cap(one["actions"], [one["label"]], one["limit"], promise=promise, **figures))
    checks += [cap([one["action"]], [], one["share"], multiplier=one["price"]) for one in capacities]
    for one in summary.get("limit_checks", ()):
        has_new_prior = any(f"{one['text']} moves with" in str(warning) for warning in summary.get("warnings", ()))
        own = "aimed" if has_new_prior else promise
        checks.append(one | {"promise": "enforced" if one["kind"] in ("count", "sum") else own})
    # The costs were listed like the limits, with the quotas last.
    rates_first = sorted(checks, key=lambda check: check["promise"] == "enforced")
    for check, one in zip(rates_first, summary.get("limit_costs", ()), strict=False):
        check["cost"] = one["cost"]
    for one in summary.get("test_limits", ()):
        labels = [] if len(one["classes"]) == len(classes) else one["classes"]
        checks.append(cap([one["test"]], labels, one["limit"], **_without(one, ["test", "classes", "limit"])))
    return checks


def _without(content: Content, keys: Sequence[str]) -> Content:
    return {key: value for key, value in content.items() if key not in keys}


_STEPS: dict[int, Callable[[Content], Content]] = {1: _from_format_1, 2: _from_format_2}


def upgraded(content: Content) -> Content:
    """The same policy in the current format."""
    while (version := content["format_version"]) in _STEPS:
        content = _STEPS[version](content) | {"format_version": version + 1}
    return content
