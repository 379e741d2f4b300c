"""Whether rows are a mixture of the classes as the policy knows them, which an estimate of the priors assumes."""

import numpy as np

from minrisk.basics.arrays import Floats
from minrisk.data.draws import some_of
from minrisk.data.names import listed
from minrisk.data.rows import Rows
from minrisk.decision.batches import posteriors
from minrisk.decision.decider import Decider
from minrisk.summary.record import Summary

_MOST_ROWS = 5_000
_CUTS = np.linspace(-2, 2, 9)
"""In standard deviations of the log-odds."""
_SOFTNESS, _LEAST_SPREAD, _FARTHEST = 0.25, 0.8, 5.0
_SIZEABLE, _CHANCE = 0.05, 1.5
_SIZEABLE_IN_A_COLUMN, _CHANCE_IN_A_COLUMN = 0.1, 2.0


def misfit(decider: Decider, summary: Summary, rows: Rows, found: Floats, estimate: Floats) -> str | None:
    """In words, what the class shares `estimate` leave unexplained in `rows`, whose posteriors are `found`."""
    some = some_of(len(rows), _MOST_ROWS)
    # Without labels, the mix of classes that the reference describes is not known.
    had_labels = summary.aggregates.reliability is not None
    if had_labels and (moved := _moved_columns(decider, rows.take(some), found[some], estimate)):
        return f"the values of {listed(moved, most=4)}"
    return "how the probabilities are spread" if _posteriors_moved(decider, summary, found[some], estimate) else None


def _moved_columns(decider: Decider, rows: Rows, found: Floats, estimate: Floats) -> list[str]:
    """Weighted back to the class shares that were fitted on, the rows should fill each column's bins as those did."""
    reference, prior, fitted = decider.reference, decider.prior, decider.belief.source_prior
    if reference is None or prior is None or fitted is None:
        return []
    weights = (found @ (fitted / prior)) / (found @ (estimate / prior))
    variance = weights @ weights / weights.sum() ** 2 + 1 / reference.sampled
    # No weight can bring back a class that is absent. The weights then fall short of 1 by its share.
    allowed = _SIZEABLE_IN_A_COLUMN + _CHANCE_IN_A_COLUMN * variance**0.5 + abs(1 - weights.mean())
    distances = {}
    for column in reference.columns:
        shares = np.bincount(column.bins(rows) + 1, weights, len(column.shares) + 1) / weights.sum()
        gaps = shares - np.append(column.missing, column.shares)
        distances[column.name] = np.abs(np.cumsum(gaps) if column.kind == "numbers" else gaps).max()
    return sorted((name for name in distances if distances[name] > allowed), key=lambda name: -distances[name])


def _posteriors_moved(decider: Decider, summary: Summary, found: Floats, estimate: Floats) -> bool:
    """Whether the posteriors lie further from the mixture's than chance allows. False if none were measured.

    The measure is the Kolmogorov distance for each class's log-odds. Its cuts are soft, since the measured posteriors
    came from other folds' models.
    """
    if (measured := _measured(decider, summary)) is None:
        return False
    known, made_under, class_shares = measured
    expected, usual, distance = estimate @ class_shares, made_under @ class_shares, 0.0
    for then, now in zip(_log_ratios(known, made_under).T, _log_ratios(found, decider.class_prior).T, strict=True):
        centre = usual @ then
        spread = max(float(usual @ (then - centre) ** 2) ** 0.5, _LEAST_SPREAD)
        above_then, above_now = (_above_cuts((values - centre) / spread) for values in (then, now))
        distance = max(distance, float(np.abs(above_then @ expected - above_now.mean(axis=1)).max()))
    variance = 1 / len(found)
    if summary.class_rows:
        variance += sum(estimate[j] ** 2 / max(summary.class_rows[label], 1) for j, label in enumerate(summary.classes))
    elif summary.rows:
        variance += float(estimate**2 @ (1 / made_under)) / summary.rows
    return distance > _SIZEABLE + _CHANCE * variance**0.5


def _measured(decider: Decider, summary: Summary) -> tuple[Floats, Floats, Floats] | None:
    """Posteriors (n × c), the prior that they were made under, and how each class is spread over them (c × n)."""
    if decider.evidence.kind == "known":
        from minrisk.evidence.known.classes import KnownClasses
        from minrisk.exact.populations.weighted import weighted_rows

        assert isinstance(decider.evidence, KnownClasses)
        rows, labels, weights = weighted_rows(decider.evidence)
        class_shares = (labels == np.arange(len(decider.classes))[:, None]) * weights
        return posteriors(decider, rows), decider.class_prior, class_shares
    if (cells := summary.aggregates.cells) is None:
        return None
    return cells.posterior.T, cells.prior, cells.class_shares


def _log_ratios(posterior: Floats, prior: Floats) -> Floats:
    """Each class's log-odds against the rest, under equal priors. Far tails, which no model knows well, are cut off."""
    even = posterior / prior
    even = even / even.sum(axis=1, keepdims=True)
    # Of many classes, the stored cells keep only the large posteriors well.
    least = np.exp(-_FARTHEST) if len(prior) == 2 else 0.1
    even = even.clip(least, 1 - least)
    return np.log(even / (1 - even))


def _above_cuts(values: Floats) -> Floats:
    return (1 + np.tanh((values - _CUTS[:, None]) / (2 * _SOFTNESS))) / 2
