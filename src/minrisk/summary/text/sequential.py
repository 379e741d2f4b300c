"""What a summary says of its tests."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from minrisk.summary.text.layout import Table
from minrisk.summary.text.phrases import number, short

if TYPE_CHECKING:
    from minrisk.summary.record import Summary

_MOST_CLASSES = 6


def tests_table(summary: Summary) -> Table | None:
    if not (summary.tests_used and summary.cost_by_test and summary.class_tests_used):
        return None
    by_class = summary.class_tests_used if len(summary.classes) <= _MOST_CLASSES else {}
    figures = {"cost": summary.cost_by_test, "EVSI": summary.evsi, "loss alone": summary.alone_risk}
    columns = {"uses": summary.tests_used} | {f"if {label}": own or {} for label, own in by_class.items()}
    columns |= {name: own for name, own in figures.items() if own}
    rows = [[test, *(short(own[test], 4) if test in own else "" for own in columns.values())] for test in summary.tests]
    return Table("Tests, per row", ["test", *columns], rows)


def price_line(tests: Sequence[str], costs: Sequence[Sequence[float | str]]) -> str:
    """`costs` has each test's price under each class."""
    texts = [dict.fromkeys(cost if isinstance(cost, str) else short(cost, 12) for cost in own) for own in costs]
    prices = [" or ".join(own) + (" by class" if len(own) > 1 else "") for own in texts]
    return "prices: " + ", ".join(f"{test} {price}" for test, price in zip(tests, prices, strict=True))


def fixed_set_words(uses: dict[str, int]) -> str:
    return " and ".join(test if count == 1 else f"{count:,} × {test}" for test, count in uses.items()) or "no test"


def sequential_words(summary: Summary) -> list[str]:
    lines = []
    if summary.evpi is not None and summary.classes:
        lines.append(
            f"Knowing the class would be worth {short(summary.evpi, 4)} per row (EVPI). A test's EVSI is what one use "
            "of it alone is worth, before its price."
        )
    if summary.alone_risk:
        lines.append("A test's loss alone is that of giving it, and no other, to every row, with no limit kept.")
    # With a single test, or with `stop_bounds`, the rule itself is these two cuts.
    if summary.test_between is not None and len(summary.tests) > 1 and summary.stop_bounds is None:
        low, high = (probability(end) for end in summary.test_between)
        lines.append(f"A first test pays while P({summary.classes[1]}) is between {low} and {high}.")
    if summary.wald_bounds is not None:
        first, second = summary.classes
        own = (
            "" if summary.stop_bounds is None else f"The policy stops when it leaves {_interval(summary.stop_bounds)}. "
        )
        lines.append(
            f"Take the sum of log p(x|{second}) / p(x|{first}) over the results. {own}Wald's approximate bounds are "
            f"{_interval(summary.wald_bounds)}."
        )
    is_solved = summary.tests and summary.measured_on in ("exact", "simulation")
    if is_solved and not summary.traits.guards_worst_case and (summary.gap or 0) > 1e-5 * abs(summary.risk or 0):
        lines.append(
            f"The policy is approximate: the best may lose up to {number(summary.gap or 0, 2)} less (the gap)."
        )
    return lines


def probability(value: float) -> str:
    """Four digits of the distance from the nearer of 0 and 1."""
    return short(value, 4) if value < 0.99 else f"{1 - float(f'{1 - value:.3g}'):.12g}"


def _interval(ends: tuple[float, float]) -> str:
    return f"({ends[0]:.4f}, {ends[1]:.4f})"
