"""Condensing the measured rows into a histogram small enough for a policy file and a report."""

import numpy as np

from minrisk.assess.reservoir import Kept
from minrisk.basics.arrays import Floats, Ints
from minrisk.summary.profile import Cells
from minrisk.theory.bayes import least_regret
from minrisk.theory.loss_values import LossValues

MOST_CLASSES = 20
_MOST_CELLS, _LEAST_CELLS, _MOST_VALUES = 1_500, 100, 30_000
_MOST_ROWS = 30_000
_NARROW = 1e-3


def ordered_cells(posteriors: Floats, mass: Floats, fixed_loss: Floats, prior: Floats) -> Cells:
    """Two classes: neighbouring bins are pooled evenly, but never across a threshold of the Bayes rule."""
    if mass.shape[1] > _MOST_CELLS:
        share = (mass / mass.sum(axis=1, keepdims=True)).mean(axis=0)
        step = np.floor((np.cumsum(share) - share / 2) * _MOST_CELLS)
        action = least_regret(LossValues(fixed_loss).regret().conditional_risk(posteriors.T).T)
        cell = np.append(0, np.cumsum((np.diff(step) != 0) | (np.diff(action) != 0)))
        posteriors, mass = _rounded(_means(posteriors, share, cell), 6), _totals(mass, cell)
    return Cells(prior=prior, posterior=_rounded(posteriors, 13), mass=_rounded(mass, 7))


def pooled_cells(kept: Kept, has_labels: bool, mean_loss: Floats, prior: Floats) -> Cells | None:
    """Rows that take one action, and are alike in their posteriors and their losses, share a cell."""
    classes = len(prior)
    cell_values = classes * (2 + (0 if kept.losses is None else len(kept.losses)))
    most = min(_MOST_VALUES // cell_values, _MOST_CELLS)
    if classes > MOST_CLASSES or most < _LEAST_CELLS:
        return None
    kept = kept.thinned(_MOST_ROWS)
    posteriors = np.exp(kept.log_posteriors)
    # Distance should follow what can change an action: a small posterior matters where much is at stake.
    stakes = posteriors * (np.ptp(mean_loss, axis=0) + 1e-6 * (np.ptp(mean_loss) or 1))[:, None]
    axes = (stakes / stakes.sum(axis=0)) ** 0.7
    if kept.losses is not None:
        varying = kept.losses[np.ptp(kept.losses, axis=2) > 0]
        axes = np.vstack([axes, np.arcsinh(varying / (np.abs(varying).mean(axis=1, keepdims=True) / 10)) / 8])
    cell = _partition(axes, kept.chosen, most)
    membership = np.arange(classes)[:, None] == kept.labels if has_labels else posteriors
    mass, losses = _totals(membership * kept.weights, cell), None
    if not mass.any(axis=1).all():
        return None
    if kept.losses is not None:
        means = _means(kept.losses.reshape(-1, len(cell)), kept.weights, cell).reshape(-1, classes, mass.shape[1])
        losses = np.where(np.ptp(kept.losses, axis=2, keepdims=True) > 0, _rounded(means, 3), kept.losses[:, :, :1])
    means = _means(posteriors, kept.weights, cell)
    # Below this, only a loss ratio of over a million could matter; zeros keep the file small.
    means[means < 1e-7 * prior[:, None]] = 0
    return Cells(prior=prior, posterior=_rounded(means, 3), mass=_rounded(mass / mass.max(), 5), losses=losses)


def _partition(axes: Floats, first: Ints, most: int) -> Ints:
    """Each row's cell: from the cells `first`, the most spread out are halved along their widest axis, in rounds."""
    cell, rows = np.unique(first, return_inverse=True)[1], np.arange(len(first))
    while (count := cell.max() + 1) < most:
        sizes = np.bincount(cell)
        means = _totals(axes, cell) / sizes
        spreads = _totals(axes**2, cell) - sizes * means**2
        widest, spread = spreads.argmax(axis=0), spreads.max(axis=0)
        halved = np.argsort(-spread, kind="stable")[: min(most - count, count // 2 + 1)]
        halved = halved[spread[halved] > sizes[halved] * _NARROW**2]
        if not len(halved):
            break
        other_half, axis = np.arange(count), widest[cell]
        other_half[halved] = count + np.arange(len(halved))
        cell = np.where(axes[axis, rows] > means[axis, cell], other_half[cell], cell)
    return cell


def _totals(values: Floats, cell: Ints) -> Floats:
    return np.array([np.bincount(cell, row) for row in values])


def _means(values: Floats, weights: Floats, cell: Ints) -> Floats:
    return _totals(values * weights, cell) / np.bincount(cell, weights)


def _rounded(values: Floats, digits: int) -> Floats:
    """Through text, so that the numbers are short when written."""
    return np.array([float(f"{value:.{digits}g}") for value in values.ravel().tolist()]).reshape(values.shape)
