"""Decided rows as the totals take them: the part that is the same under every kind of belief."""

from dataclasses import replace

import numpy as np

from minrisk.assess.decided_batch import DecidedBatch
from minrisk.assess.totals import EXPECTED, SQUARED, Outcomes
from minrisk.basics.arrays import Floats
from minrisk.data.rows import Categories

FORESEEN, LEAST, AMOUNT = "foreseen", "least", "amount"
"""Moments: the variance that the belief gives the loss, times the row's weight; the loss that it expects of a rule that
knew the unknown; and the action, if that is a number."""
USES, SPENT, ALONE, SPENDING, LACKED = "uses of {}", "spent on {}", "only {}", "spending", "lacked"
"""Moments of a policy that orders tests: three for each test, by its position; what all of them cost; and the rows that
lacked a result."""


def expected_outcomes(batch: DecidedBatch) -> Outcomes:
    """What is known as soon as the rows are decided, in a single stratum."""
    expected, posteriors = batch.expected_losses(), batch.posteriors
    least = np.einsum("cn,cn->n", batch.cases.losses.by_row.min(axis=0), posteriors) + batch.cases.price
    moments = {EXPECTED: expected, SQUARED.format(EXPECTED): expected**2, LEAST: least}
    return replace(decisions_of(batch), moments=moments | step_moments(batch, (batch.spent * posteriors).sum(axis=1)))


def step_moments(batch: DecidedBatch, spent: Floats) -> dict[str, Floats]:
    """What the actions' shares do not tell: the number that was chosen, or the tests that were ordered."""
    if (amounts := batch.cases.losses.amounts) is not None:
        return {AMOUNT: amounts[0], SQUARED.format(AMOUNT): amounts[0] ** 2}
    if not batch.decider.tests:
        return {}
    cases, moments = batch.cases, {SPENDING: spent.sum(axis=0)}
    moments |= {USES.format(test): uses for test, uses in enumerate(batch.replay.uses)}
    moments |= {SQUARED.format(name): values**2 for name, values in moments.items()}
    # These are counted, whatever they weigh.
    moments[LACKED] = batch.replay.lacked * cases.row_counts / cases.row_weights
    return moments | {SPENT.format(test): own for test, own in enumerate(spent)}


def decisions_of(batch: DecidedBatch) -> Outcomes:
    """The breakdowns are by `Cases.by`, which has no name, and by each column that a limit holds per value of."""
    cases, grouping = batch.cases, batch.decider.grouping
    breakdowns: dict[str | None, Categories] = {} if cases.by is None else {None: cases.by}
    if grouping is not None and cases.losses.groups is not None:
        for (column, values), groups in zip(grouping.values.items(), cases.losses.groups.T, strict=True):
            seen = grouping.seen(column)
            breakdowns[column] = Categories(np.where(groups == seen.stop, -1, groups - seen.start), values)
    has_groups, weights = cases.groups is not None, cases.row_weights
    return Outcomes(batch.choices, weights, counts=cases.counts, has_groups=has_groups, breakdowns=breakdowns)
