"""Classes as one kind of belief: their rows as the totals take them, and the aggregates that only posteriors give."""

from dataclasses import dataclass, replace

import numpy as np

from minrisk.assess.decided_batch import DecidedBatch
from minrisk.assess.histogram import Histogram
from minrisk.assess.reservoir import Reservoir, SampledRows
from minrisk.assess.row_outcomes import ALONE, FORESEEN, decisions_of, step_moments
from minrisk.assess.totals import AGAINST, CROWDING, EXPECTED, PAID, SQUARED, Outcomes, Totals
from minrisk.basics.arrays import Floats, Ints
from minrisk.stats.thinning import thinned
from minrisk.theory.loss_values import LossValues
from minrisk.theory.posterior import log_posterior

MOST_PROBABLE = "most probable"
"""A rival: the action that goes with the most probable class."""
_MOST_VALUES, _MOST_ROWS = 2**21, 100_000


def class_outcomes(batch: DecidedBatch, losses: LossValues, class_action: Ints) -> Outcomes:
    """Each class is a stratum. Without labels, a row belongs to every class in proportion to its posterior."""
    cases, labels, own = batch.cases, batch.cases.labels, batch.own_losses(losses)
    decisions = replace(decisions_of(batch), fixed_loss=losses.fixed)
    rivals = {MOST_PROBABLE: class_action[batch.most_probable]}
    if labels is None:
        return replace(
            decisions,
            has_groups=False,
            strata=np.arange(cases.class_count)[:, None],
            membership=batch.posteriors,
            paid=None if losses.is_fixed else losses.array,
            series={PAID: own},
            moments=step_moments(batch, batch.spent),
            rivals=rivals,
        )
    decided_on = own if losses is cases.losses else batch.own_losses(cases.losses)
    believed = decided_on * batch.posteriors
    paid, expected = own[labels, np.arange(len(labels))], believed.sum(axis=0)
    variance = np.maximum((believed * decided_on).sum(axis=0) - expected**2, 0)
    series = {PAID: paid, EXPECTED: expected}
    if cases.crowding is not None:
        series[CROWDING] = cases.crowding
    if cases.logged is not None:
        rivals[AGAINST] = cases.logged
    of_tests = step_moments(batch, batch.spent[:, labels, np.arange(len(labels))])
    of_tests |= {ALONE.format(test): batch.paid_with_only(test, losses) for test in range(len(batch.decider.tests))}
    return replace(
        decisions,
        strata=labels.astype(np.intp, copy=False),
        paid=None if losses.is_fixed else losses.at_classes(labels),
        series=series,
        moments={SQUARED.format(PAID): paid**2, FORESEEN: cases.row_weights * variance} | of_tests,
        rivals=rivals,
    )


@dataclass(frozen=True, eq=False)
class RowSample(SampledRows):
    """Some rows of each class. The strata are their labels, or all 0 if they have none."""

    weights: Floats
    chosen: Ints
    log_posteriors: Floats
    raw_log_posteriors: Floats
    """Before any calibration."""
    losses: Floats | None
    """k × c × n, if they depend on the row."""

    def reweighted(self, shares: Floats) -> "RowSample":
        """With weights that sum to each label's share."""
        mass = np.bincount(self.strata, self.weights)
        return replace(self, weights=self.weights * shares[self.strata] / mass[self.strata])

    def thinned(self, most: int) -> "RowSample":
        if len(self) <= most:
            return self
        order = np.lexsort((self.log_posteriors[0], self.chosen, self.strata))
        index, weights = thinned(self.strata, self.weights, order, most)
        return replace(self.take(index), weights=weights)


class ClassSection:
    """What the reliability, the curves and the safe ranges are found from."""

    def __init__(self, class_action: Ints, actions: int) -> None:
        self.class_action = class_action
        self.reservoir: Reservoir[RowSample] = Reservoir()
        self.histogram: Histogram | None = None
        self.as_decided = Totals(len(class_action), actions)
        """Under the loss that the rule decides on. It is filled only where a realised loss gives the other totals."""
        self.prior: Floats | None = None
        """What the posteriors were made under."""
        self.has_labels, self.is_calibrated = True, False

    def outcomes(self, batch: DecidedBatch) -> Outcomes:
        return class_outcomes(batch, batch.cases.paid, self.class_action)

    def add(self, batch: DecidedBatch, draws: Floats) -> None:
        cases = batch.cases
        self.has_labels, self.prior = cases.labels is not None, batch.decider.prior
        self._sample(batch, draws)
        if cases.realised is not None:
            self.as_decided.add(class_outcomes(batch, cases.losses, self.class_action), draws)
        if cases.class_count == 2 and cases.losses.is_fixed:
            self.histogram = self.histogram or Histogram()
            self.histogram.add(batch)

    def merge(self, other: "ClassSection") -> None:
        self.has_labels, self.prior, self.is_calibrated = other.has_labels, other.prior, other.is_calibrated
        self.reservoir.merge(other.reservoir)
        self.as_decided.merge(other.as_decided)
        if other.histogram is not None:
            self.histogram = self.histogram or Histogram()
            self.histogram.merge(other.histogram)

    def _sample(self, batch: DecidedBatch, draws: Floats) -> None:
        cases, decider, classes = batch.cases, batch.decider, batch.cases.class_count
        values_per_class = 2 + (0 if cases.losses.is_fixed else cases.losses.shape[0])
        rows = min(_MOST_VALUES // (classes * values_per_class), _MOST_ROWS)
        labels = np.zeros(len(draws), dtype=np.intp) if cases.labels is None else cases.labels
        index = self.reservoir.wanted(draws, labels, max(rows // (classes if self.has_labels else 1), 5))
        # The low digits of a draw are independent of whether it was kept.
        parts = decider.rule.part_for(draws[index] * 2**24 % 1)
        chosen = np.array([actions[index] for _, actions in batch.choices])[parts, np.arange(len(index))]
        before = after = log_posterior(batch.scores.take(index, axis=1).T).T
        # A score of arbitrary scale claims no probability until it is calibrated.
        if decider.belief.calibration.method != "none" and getattr(decider.evidence, "scale", None) != "score":
            before, self.is_calibrated = log_posterior(cases.raw.T.take(index, axis=1).T + decider.belief.shift).T, True
        losses = None if cases.losses.is_fixed else cases.losses.take(index).array
        sample = RowSample(draws[index], labels[index], cases.row_weights[index], chosen, after, before, losses)
        self.reservoir.add(sample)
