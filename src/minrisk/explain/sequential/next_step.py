"""The working of one row's next step: the risks of acting now, and of each test."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from minrisk.basics.arrays import Floats
from minrisk.data.names import Label
from minrisk.data.rows import Rows
from minrisk.decision.decider import Decider
from minrisk.explain.explanation import Explanation
from minrisk.summary.figures import named
from minrisk.summary.text.findings import Table
from minrisk.summary.text.layout import table_lines


@dataclass(frozen=True, repr=False, kw_only=True)
class StepExplanation(Explanation):
    """`action` and `runner_up` may be tests. The two tables hold the tests that can still be ordered.

    `test_risk` is the price plus the risk of the best policy after the test. Both are adjusted where the loss is.
    """

    test_price: dict[Label, float]
    test_risk: dict[Label, float]

    def _more_tables(self) -> list[list[str]]:
        if not self.test_risk:
            return [["No test is left to order."]]
        rows = [
            [str(test), *(f"{value + 0:.6g}" for value in (price, self.test_risk[test] - price, self.test_risk[test]))]
            for test, price in self.test_price.items()
        ]
        risk = "risk" if self.adjusted_risk is None else "adjusted risk"
        heading = f"Tests: {risk} = price + the expected {risk} of the best policy after it"
        return [table_lines(Table(heading, ["test", "price", "after it", risk], rows))]

    def _compared(self) -> dict[Label, float]:
        return super()._compared() | self.test_risk


def with_next_step(acting_now: Explanation, decider: Decider, row: Rows, draw: Floats | None) -> Explanation:
    """`acting_now` explains the best action on the results so far."""
    cases = decider.scored(row)
    steps = [int(decider.next_steps(part, cases)[0]) for part in range(len(decider.rule.parts))]
    part = 0 if draw is None else int(decider.rule.part_for(draw)[0])
    step, regrets = steps[part], decider.step_risks(part, cases)[0]
    of_actions, of_tests = np.split(regrets, [len(decider.actions)])
    least_loss = min((acting_now.adjusted_risk or acting_now.risk).values()) - of_actions.min()
    left = np.flatnonzero(np.isfinite(of_tests))
    runner_up = int(np.where(np.arange(len(regrets)) == step, np.inf, regrets).argmin())
    tests, prices = [decider.tests[test] for test in left], decider.standing(part, cases).prices
    chance = np.bincount(steps, decider.rule.shares, len(regrets)).astype(float)
    changed: dict[str, Any] = {
        "action": decider.steps[step],
        "runner_up": decider.steps[runner_up],
        "margin": max(float(regrets[runner_up] - regrets[step]), 0.0),
        "no_reasons": None,
        "chance": None if draw is None else named(decider.steps, chance),
    }
    return StepExplanation(
        **{one.name: getattr(acting_now, one.name) for one in fields(Explanation)} | changed,
        test_price=named(tests, decider.belief.expected(cases.raw, prices.scaled(decider.belief.rescale))[0, left]),
        test_risk=named(tests, least_loss + of_tests[left]),
    )
