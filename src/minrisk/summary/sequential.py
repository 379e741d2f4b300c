"""The figures of a policy's tests: how often each is ordered, and what that costs."""

import numpy as np

from minrisk.basics.arrays import Floats
from minrisk.limits.limit import Limit
from minrisk.limits.verdict import Rate
from minrisk.summary.figures import named
from minrisk.summary.limits import Rates, checked
from minrisk.summary.record import Summary


def with_uses(summary: Summary, uses: Floats, paid: Floats, prior: Floats) -> Summary:
    """`uses` and `paid` are the mean uses and prices paid, c × tests. A class without rows has NaN, and prior 0."""
    seen = ~np.isnan(uses[:, 0])
    summary = summary.replace(
        test_cost=float(prior[seen] @ paid[seen].sum(axis=1)),
        cost_by_test=named(summary.tests, prior[seen] @ paid[seen]),
        tests_used=named(summary.tests, prior[seen] @ uses[seen]),
        class_tests_used={
            label: named(summary.tests, uses[j]) if seen[j] else None for j, label in enumerate(summary.classes)
        },
    )

    def at_face_value(limit: Limit) -> Rates | None:
        weights = (prior * limit.classes)[seen]
        if limit.test is None or not weights.any():
            return None
        return {None: Rate(float(weights @ uses[seen, limit.test] / weights.sum()))}

    return summary.replace(limit_checks=checked(summary, at_face_value))
