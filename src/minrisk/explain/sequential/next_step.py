"""The working of one row's next step: the risks of acting now, and of each test."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from minrisk.basics.arrays import Floats
from minrisk.data.names import Label
from minrisk.decision.decider import Decider
from minrisk.decision.scored import Scored
from minrisk.explain.explanation import Explanation
from minrisk.summary.figures import named
from minrisk.summary.text.layout import Table, table_lines


@dataclass(frozen=True, repr=False, kw_only=True)
class StepExplanation(Explanation):
    """`action` and `runner_up` may be tests. The two tables hold the tests that can still be ordered.

    `test_risk` is the price plus the risk of the best policy after the test. Both are adjusted where the loss is.
    """

    test_price: dict[Label, float]
    test_risk: dict[Label, float]

    def _tables(self) -> list[list[str]]:
        if not self.test_risk:
            return [*super()._tables(), ["No test is left to order."]]
        rows = [
            [str(test), *(f"{value + 0:.6g}" for value in (price, self.test_risk[test] - price, self.test_risk[test]))]
            for test, price in self.test_price.items()
        ]
        risk = "risk" if self.adjusted_risk is None else "adjusted risk"
        heading = f"Tests: {risk} = price + the expected {risk} of the best policy after it"
        return [*super()._tables(), table_lines(Table(heading, ["test", "price", "after it", risk], rows))]

    def _compared(self) -> dict[Label, float]:
        return super()._compared() | self.test_risk


def weighed_tests(decider: Decider, part: int, cases: Scored, regrets: Floats, least_loss: float) -> dict[str, Any]:
    """The two tables, from one row's step risks. `least_loss` is what it would lose if its class were known."""
    belief, of_tests = decider.belief, regrets[len(decider.actions) :]
    prices = belief.expected(cases.raw, decider.standing(part, cases).prices.scaled(belief.rescale))[0]
    left = np.flatnonzero(np.isfinite(of_tests))
    tests = [decider.tests[test] for test in left]
    return {"test_price": named(tests, prices[left]), "test_risk": named(tests, least_loss + of_tests[left])}
