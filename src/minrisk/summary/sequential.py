"""The figures of a policy's tests: how often each is ordered, and what that costs."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from minrisk.basics.arrays import Floats
from minrisk.data.names import Label
from minrisk.summary.figures import named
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
    return summary.replace(**use_figures(summary.classes, summary.tests, uses, paid, prior))
