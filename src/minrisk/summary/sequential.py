"""The figures of a policy's tests: how often each is ordered, and what that costs."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from minrisk.basics.arrays import Floats
from minrisk.data.names import Label
from minrisk.limits.limit import Limit
from minrisk.limits.verdict import Rate
from minrisk.summary.figures import named
from minrisk.summary.limits import Rates, checked
from minrisk.summary.record import Summary


def use_figures(
    classes: Sequence[Label], tests: Sequence[str], uses: Floats, paid: Floats, prior: Floats
) -> dict[str, Any]:
    """`uses` and `paid` are the mean uses and prices paid, c × tests. A class without rows has NaN, and prior 0."""
    seen = ~np.isnan(uses[:, 0])
    return {
        "test_cost": float(prior[seen] @ paid[seen].sum(axis=1)),
        "cost_by_test": named(tests, prior[seen] @ paid[seen]),
        "tests_used": named(tests, prior[seen] @ uses[seen]),
        "class_tests_used": {label: named(tests, uses[j]) if seen[j] else None for j, label in enumerate(classes)},
    }


def with_uses(summary: Summary, uses: Floats, paid: Floats, prior: Floats) -> Summary:
    return with_use_checks(summary.replace(**use_figures(summary.classes, summary.tests, uses, paid, prior)), prior)


def with_use_checks(summary: Summary, prior: Floats) -> Summary:
    """The limits on tests, at the uses that the summary gives."""
    by_class = [(summary.class_tests_used or {})[label] for label in summary.classes]

    def at_face_value(limit: Limit) -> Rates | None:
        weights = prior * limit.classes * [own is not None for own in by_class]
        if limit.test is None or not weights.any():
            return None
        if limit.kind == "mean":
            return {None: Rate(summary.test_cost or 0.0)}
        test = summary.tests[limit.test]
        if limit.classes.all():
            return {None: Rate((summary.tests_used or {})[test])}
        return {None: Rate(float(np.average([own[test] if own else 0.0 for own in by_class], weights=weights)))}

    return summary.replace(limit_checks=checked(summary, at_face_value))
