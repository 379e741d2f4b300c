"""How far each loss and each prior may be misjudged, one at a time, before the policy is 5% worse than the best.

Both risks are taken under the posteriors. Counted on labels, a single row can move a small risk by more than 5%.
"""

from collections.abc import Callable

import numpy as np

from minrisk.assess.class_section import RowSample
from minrisk.basics.arrays import Floats
from minrisk.evidence.models.short_rule import ShortRule
from minrisk.summary.record import SafeRange, Summary
from minrisk.theory.posterior import posterior

TOLERANCE = 0.05
MOST_CELLS = 400
_MOST_VALUES = 200_000


def safe_ranges(summary: Summary, sample: RowSample, mean_loss: Floats, prior: Floats) -> tuple[SafeRange, ...] | None:
    """None for a loss table too large to go through. No loss is listed if the policy is over 5% out as it stands."""
    # A short rule's posteriors cannot tell what the best policy would do.
    if mean_loss.size > MOST_CELLS or summary.model == ShortRule.title:
        return None
    sample = sample.thinned(min(_MOST_VALUES // mean_loss.size, 10_000))
    likelihood = np.exp(np.maximum(sample.log_posteriors, -100)) * sample.weights
    likelihood /= likelihood.sum(axis=1, keepdims=True)
    losses = mean_loss[:, :, None] if sample.losses is None else sample.losses
    parts, rows = losses * likelihood, np.arange(len(sample.chosen))
    risks, own = prior @ parts, parts[sample.chosen, :, rows].sum(axis=0)
    ranges = []
    if _is_near(prior @ own, risks.min(axis=0).sum()):
        for i, action in enumerate(summary.actions):
            others = np.delete(risks, i, axis=0).min(axis=0)
            for j, label in enumerate(summary.classes):
                value = float(mean_loss[i, j])
                per_unit = prior[j] * (parts[i, j] / value if value else likelihood[j])
                holds = _loss_test(risks[i], others, per_unit, prior @ own, per_unit[sample.chosen == i].sum())
                low, high = (_reach(holds, sign * np.ptp(mean_loss), value) for sign in (-1, 1))
                ranges.append(SafeRange(action=action, label=label, value=value, low=low, high=high))
    for j, label in enumerate(summary.classes):
        rest = np.where(np.arange(len(prior)) == j, 0, prior / (1 - prior[j]))
        if ends := _prior_range(np.stack([rest @ parts, parts[:, j]]), np.array([rest @ own, own[j]]), prior[j]):
            ranges.append(SafeRange(label=label, value=prior[j], low=ends[0], high=ends[1]))
    return tuple(ranges)


def _is_near(own: float, best: float) -> bool:
    return own - best <= TOLERANCE * abs(best) + 1e-12 * abs(own)


def _loss_test(
    risks: Floats, others: Floats, per_unit: Floats, own: float, own_per_unit: float
) -> Callable[[float], bool]:
    """Whether the policy is still near the best after a given change in one loss."""
    return lambda change: _is_near(own + change * own_per_unit, np.minimum(risks + change * per_unit, others).sum())


def _prior_range(risks: Floats, own: Floats, present: float) -> tuple[float | None, float | None] | None:
    """`risks` and `own` are for the other classes, which keep their proportions, and for this one."""

    def shares(log_odds: float) -> Floats:
        return posterior(np.array([[0, log_odds]]))[0]

    def holds(log_odds: float) -> bool:
        rest, this = mix = shares(log_odds)
        return _is_near(float(mix @ own), (rest * risks[0] + this * risks[1]).min(axis=0).sum())

    centre = float(np.log(present / (1 - present)))
    start = next((centre + away for away in sorted(np.arange(-8, 8, 0.25), key=abs) if holds(centre + away)), None)
    if start is None:
        return None
    low, high = (_reach(lambda away: holds(start + away), sign * 16, start, growths=0) for sign in (-1, 1))
    return None if low is None else shares(low)[1], None if high is None else shares(high)[1]


def _reach(holds: Callable[[float], bool], scale: float, origin: float, growths: int = 6) -> float | None:
    """`origin` plus the change, in the direction of `scale`, at which `holds` first fails; None if it never does."""
    inside = 0.0
    for outside in (scale * 8.0 ** np.arange(-3, growths + 1)).tolist():
        if not holds(outside):
            for _ in range(12):
                middle = (inside + outside) / 2
                inside, outside = (middle, outside) if holds(middle) else (inside, middle)
            return origin + inside
        inside = outside
    return None
