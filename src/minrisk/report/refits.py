"""What the policy's own procedure gives at other bounds and prices, guarantee and all. Nothing is interpolated."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from minrisk.basics.errors import InfeasibleError, InputError, held_warnings
from minrisk.criteria.base import Criterion
from minrisk.limits.read import percent_text
from minrisk.policy.policy import Origin, Policy
from minrisk.report.command import limit_arguments, with_limit_flags
from minrisk.summary.limit_records import LimitCheck
from minrisk.summary.record import Summary
from minrisk.summary.text.phrases import amount, percent, short, stated_percent
from minrisk.summary.text.plain_limits import plain_limit

_MOST_LIMITS, _MOST_TESTS, _MOST_SHARES = 2, 3, 4
_SMALL = [0.0001, 0.0002, 0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.03, 0.05, 0.1, 0.2, 0.3]
_BOUNDS = [*_SMALL, 0.5, *(round(1 - bound, 4) for bound in reversed(_SMALL))]
_PRICES = {"half": 0.5, "now": 1, "double": 2}


class Refit(NamedTuple):
    """`outcome` is the summary, or why there is none. `command` is None where no flag can ask for it."""

    name: str
    outcome: Summary | str
    is_own: bool
    command: list[str] | None = None


class Refits(NamedTuple):
    title: str
    setting: str
    rows: list[Refit]


def refits(policy: Policy, command: list[str]) -> list[Refits]:
    """For the dearest limits and the most used tests. None for a policy that was loaded: it has no rows."""
    if (origin := policy.origin) is None:
        return []
    summary, uses = policy.summary, policy.summary.tests_used or {}
    binding = [check for check in summary.limit_checks if check.cost != 0 and not check.is_quota]
    found = []
    for check in sorted(binding, key=lambda check: -(check.cost or 0))[:_MOST_LIMITS]:
        title = f"The limit that {plain_limit(summary, check.text)}"
        found.append(Refits(title, "bound", [*_at_bounds(origin, summary, check, command)]))
    for test in sorted(uses, key=lambda test: -uses[test])[:_MOST_TESTS]:
        if origin.tests[test].cost != 0:
            found.append(Refits(f"The price of {test}", "price", [*_at_prices(origin, summary, test)]))
    return found


def figures(summary: Summary, unit: str | None) -> dict[str, str]:
    if summary.risk is None:
        return {}
    cells = {"loss per row": amount(summary.risk, unit)}
    if summary.against is not None:
        cells["saving over today"] = amount(summary.against.saving, unit)
    if len(summary.actions) <= _MOST_SHARES:
        cells |= {f"get {action}": percent(share) for action, share in (summary.action_share or {}).items()}
    for test, uses in (summary.tests_used or {}).items():
        cells[f"get the test {test}"] = percent(uses) if uses <= 1 else f"{short(uses)} times"
    # A guarantee's backtest leaves out the periods that it could not certify, and those differ by bound.
    return cells | {"rows measured": f"{summary.rows:,}"} if summary.rows else cells


def _at_bounds(origin: Origin, summary: Summary, check: LimitCheck, command: list[str]) -> Iterator[Refit]:
    for bound, name, text in _near(check):
        moved = check.replace(text=text, limit=bound)
        checks, is_own = [moved if one is check else one for one in summary.limit_checks], bound == check.limit
        # Error limits are among the texts now.
        cleared: dict[str, Any] = {"max_error": {}} if hasattr(origin.criterion, "max_error") else {}
        criterion = replace(origin.criterion, **limit_arguments(checks), **cleared)
        outcome = summary if is_own else _outcome(origin, criterion, origin.tests)
        yield Refit(name, outcome, is_own, with_limit_flags(command, summary.criterion, checks))


def _near(check: LimitCheck) -> Iterator[tuple[float, str, str]]:
    """Bounds round a limit's own, each in words and as the limit's text."""
    if check.kind == "mean":
        for bound in (factor * check.limit for factor in _PRICES.values()):
            yield bound, short(bound, 6), f"{check.text.rpartition(' ')[0]} {bound:.12g}"
        return
    lower, higher = [one for one in _BOUNDS if one < check.limit], [one for one in _BOUNDS if one > check.limit]
    for bound in [*lower[-2:], check.limit, *higher[:2]]:
        text = check.text.replace(f"= {percent_text(check.limit)}", f"= {percent_text(bound)}")
        yield bound, stated_percent(bound), text


def _at_prices(origin: Origin, summary: Summary, name: str) -> Iterator[Refit]:
    for words, factor in _PRICES.items():
        cost = _times(origin.tests[name].cost, factor)
        tests = {**origin.tests, name: replace(origin.tests[name], cost=cost)}
        outcome = summary if factor == 1 else _outcome(origin, origin.criterion, tests)
        yield Refit(short(cost, 6) if isinstance(cost, float) else words, outcome, factor == 1)


def _times(cost: Any, factor: float) -> Any:
    if isinstance(cost, Mapping):
        return {label: _times(own, factor) for label, own in cost.items()}
    return f"{factor} * ({cost})" if isinstance(cost, str) else factor * float(cost)


def _outcome(origin: Origin, criterion: Criterion, tests: Any) -> Summary | str:
    try:
        with held_warnings():
            return origin.make(criterion, tests).summary
    except (InfeasibleError, InputError) as error:
        return f"Refused. {str(error).partition('. ')[0].removesuffix('.')}."
