"""The figures of a policy's tests: how often each is ordered, and what that costs."""

from collections.abc import Sequence

import numpy as np

from minrisk.basics.arrays import Floats
from minrisk.criteria.with_tests import UseLimit
from minrisk.summary.figures import named
from minrisk.summary.record import LimitOnTest, Summary


def with_tests_stated(
    summary: Summary, tests: Sequence[str], limits: Sequence[UseLimit], multipliers: Floats
) -> Summary:
    """The last of the `multipliers` are those of the `limits`."""
    stated = (
        LimitOnTest(
            test=tests[limit.test],
            classes=tuple(summary.classes[j] for j in np.flatnonzero(limit.classes)),
            limit=limit.bound,
            multiplier=multiplier,
        )
        for limit, multiplier in zip(limits, multipliers[len(multipliers) - len(limits) :].tolist(), strict=True)
    )
    return summary.replace(tests=tuple(tests), test_limits=tuple(stated), likelihood_ratio_threshold=None, regions=())


def with_uses(summary: Summary, uses: Floats, paid: Floats, prior: Floats) -> Summary:
    """`uses` and `paid` are the mean uses and prices paid, c × tests. A class without rows has NaN, and prior 0."""
    seen, limits = ~np.isnan(uses[:, 0]), []
    for limit in summary.test_limits:
        weights = (prior * [label in limit.classes for label in summary.classes])[seen]
        rate = weights @ uses[seen, summary.tests.index(limit.test)] / weights.sum() if weights.any() else None
        limits.append(limit.replace(rate=rate))
    return summary.replace(
        test_cost=float(prior[seen] @ paid[seen].sum(axis=1)),
        cost_by_test=named(summary.tests, prior[seen] @ paid[seen]),
        tests_used=named(summary.tests, prior[seen] @ uses[seen]),
        class_tests_used={
            label: named(summary.tests, uses[j]) if seen[j] else None for j, label in enumerate(summary.classes)
        },
        test_limits=tuple(limits),
    )
