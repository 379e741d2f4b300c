"""Whether the posteriors can be trusted: their reliability, the risk that they promise, and what their errors cost."""

import numpy as np

from minrisk.assess.class_section import RowSample
from minrisk.basics.arrays import Floats
from minrisk.basics.messages import option
from minrisk.basics.privacy import pools_of_enough
from minrisk.data.cases import Cases
from minrisk.data.frames import as_rows
from minrisk.evidence.calibration.maps import Calibration
from minrisk.evidence.calibration.select import fit_calibration
from minrisk.stats.shares import share_gap
from minrisk.summary.profile import Reliability
from minrisk.summary.record import Summary
from minrisk.summary.text.phrases import number, percent
from minrisk.theory.bayes import bayes_rule
from minrisk.theory.loss_values import LossValues

_BINS = 10
_STANDARD_ERRORS = 3.5
_SIZEABLE = 0.2
"""A promise is broken when it is out by more than chance allows, and by this share of the avoidable loss."""
_MOST_RECALIBRATED = 10_000


def reliability(log_posteriors: Floats, sample: RowSample) -> Reliability:
    """Bins are halfway between equally wide and equally full, so that neither rare nor sure classes crowd them."""
    claim = np.ones(len(sample), dtype=np.intp) if len(log_posteriors) == 2 else log_posteriors.argmax(axis=0)
    claimed = np.exp(log_posteriors[claim, np.arange(len(claim))])
    order = np.argsort(claimed)
    claimed, weights, came_true = claimed[order], sample.weights[order], (sample.strata == claim)[order]
    below = (np.cumsum(weights) - weights)[np.searchsorted(claimed, claimed)] / weights.sum()
    position = (below + (claimed - claimed[0]) / (np.ptp(claimed) or 1)) / 2
    bins = np.minimum(position * _BINS, _BINS - 1).astype(np.intp)
    bins = pools_of_enough(np.bincount(bins))[bins]
    mass, *totals = (np.bincount(bins, weights * values) for values in (1, claimed, came_true))
    mean_claimed, observed = (np.round(total[mass > 0] / mass[mass > 0], 6) for total in totals)
    return Reliability(claimed=mean_claimed, observed=observed, share=np.round(mass[mass > 0] / mass.sum(), 6))


def miscalibration_loss(sample: RowSample, mean_loss: Floats, seed: int) -> float:
    """The risk of the Bayes rule on the posteriors, less its risk once they are recalibrated.

    Each half of the rows is recalibrated on the other. It is 0 where recalibrating gains no more than chance would.
    """

    def recalibration(rows: RowSample, method: str) -> Calibration:
        rows = rows.thinned(min(_MOST_RECALIBRATED, 300_000 // len(rows.log_posteriors)))
        weights = rows.weights * rows.weights.sum() / (rows.weights @ rows.weights)
        cases = Cases(as_rows(rows.log_posteriors.T), len(rows.log_posteriors), rows.strata, weights)
        return fit_calibration(method, rows.log_posteriors.T, cases, slice(None), seed)

    def paid(rows: RowSample, log_posteriors: Floats) -> Floats:
        losses = LossValues(mean_loss if rows.losses is None else rows.losses)
        return losses.paid(bayes_rule(log_posteriors, losses.regret()), rows.strata)

    if (method := recalibration(sample, "auto").method) == "none":
        return 0.0
    # The rows are in random order within each class.
    halves, saved = [sample.take(np.arange(first, len(sample), 2)) for first in (0, 1)], 0.0
    for half, other in (halves, halves[::-1]):
        before = half.log_posteriors.T
        after = recalibration(other, method).apply(before)
        saved += float(half.weights @ (paid(half, before) - paid(half, after)))
    return max(float(saved / sample.weights.sum()), 0.0)


def is_broken_promise(promised: float, delivered: float, variance: float, least_possible: float) -> bool:
    gap, avoidable = abs(delivered - promised), max(delivered, promised) - least_possible
    return gap > _STANDARD_ERRORS * variance**0.5 and gap > _SIZEABLE * avoidable + 1e-9 * abs(delivered)


def changed_shares(summary: Summary, prior: Floats, expected: Floats | None, rows: float) -> str | None:
    """A sentence on the class whose share is furthest from the policy's prior, if that is well beyond chance."""
    if expected is None:
        return None
    spread = np.sqrt(expected * (1 - expected))
    j = int((shifts := np.abs(prior - expected) / spread).argmax())
    if shifts[j] <= _SIZEABLE * spread[j] or abs(share_gap(prior[j], rows, expected[j])) <= _STANDARD_ERRORS:
        return None
    return (
        f"Class {str(summary.classes[j])!r} counts for {percent(prior[j])} here, and the policy expects "
        f"{percent(expected[j])}. If these are the shares to expect, give them with {option('with_prior')}."
    )


def broken_promise_warning(summary: Summary, promised: float, delivered: float, cause: str | None) -> str:
    words = (
        f"The probabilities promise a loss of {number(promised)} per row, but the policy delivers {number(delivered)}."
    )
    if summary.miscalibration_loss == 0:
        words += " Recalibrating on these rows would not lower that loss."
    elif summary.miscalibration_loss is not None:
        words += f" About {number(summary.miscalibration_loss, 2)} of that is due to miscalibration."
    if cause is not None:
        return f"{words} {cause}"
    if summary.calibration in (None, "none") and not summary.tests_used:
        return words + f" Fit with labels and {option('calibrate', 'affine')}, or on rows more like these."
    return words + " Fit another model, or on rows more like these."
