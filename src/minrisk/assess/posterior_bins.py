"""Condensing the measured rows into a histogram small enough for a policy file and a report."""

import numpy as np

from minrisk.assess.class_section import RowSample
from minrisk.assess.histogram import Histogram
from minrisk.basics.arrays import Bools, Floats, Ints
from minrisk.basics.privacy import FEWEST_ROWS, pools_of_enough
from minrisk.summary.profile import Cells
from minrisk.theory.bayes import least_regret
from minrisk.theory.loss_values import LossValues

MOST_CLASSES = 20
_MOST_CELLS, _LEAST_CELLS, _MOST_VALUES = 1_500, 100, 30_000
_MOST_ROWS = 30_000
_NARROW = 1e-3


def ordered_cells(histogram: Histogram, fixed_loss: Floats, prior: Floats, are_private: bool) -> Cells | None:
    """Two classes: neighbouring bins are pooled evenly, and not across a threshold of the Bayes rule.

    If the rows `are_private`, no cell has too few of them; only for that is a threshold ever crossed.
    """
    posteriors, mass, rows = histogram.filled()
    if are_private and rows.sum() < FEWEST_ROWS:
        return None
    share, cell = (mass / mass.sum(axis=1, keepdims=True)).mean(axis=0), np.arange(mass.shape[1])
    action = least_regret(LossValues(fixed_loss).regret().conditional_risk(posteriors.T).T)
    if len(cell) > _MOST_CELLS:
        cell = _runs(np.floor((np.cumsum(share) - share / 2) * _MOST_CELLS), action)
    if are_private:
        cell_rows, band = np.bincount(cell, rows).astype(np.intp), _runs(action)[np.unique(cell, return_index=True)[1]]
        pools = [pools_of_enough(cell_rows[band == one]) for one in range(band[-1] + 1)]
        cell = _runs(np.concatenate(pools), band)[cell]
        cell = pools_of_enough(np.bincount(cell, rows).astype(np.intp))[cell]
    if cell[-1] + 1 < len(cell):
        posteriors, mass = _rounded(_means(posteriors, share, cell), 6), _totals(mass, cell)
    return Cells(prior=prior, posterior=_rounded(posteriors, 13), mass=_rounded(mass, 7))


def _runs(*keys: np.ndarray) -> Ints:
    """Number the stretches in which no key changes."""
    return np.append(0, np.cumsum(np.diff(keys).any(axis=0)))


def pooled_cells(
    sample: RowSample, has_labels: bool, mean_loss: Floats, prior: Floats, fewest: int = FEWEST_ROWS
) -> Cells | None:
    """Rows that are alike in their action, posteriors and losses share a cell, of `fewest` or more."""
    classes = len(prior)
    cell_values = classes * (2 + (0 if sample.losses is None else len(sample.losses)))
    most = min(_MOST_VALUES // cell_values, _MOST_CELLS)
    if classes > MOST_CLASSES or most < _LEAST_CELLS or len(sample) < fewest:
        return None
    sample = sample.thinned(_MOST_ROWS)
    posteriors = np.exp(sample.log_posteriors)
    # Distance should follow what can change an action: a small posterior matters where much is at stake.
    stakes = posteriors * (np.ptp(mean_loss, axis=0) + 1e-6 * (np.ptp(mean_loss) or 1))[:, None]
    axes = (stakes / stakes.sum(axis=0)) ** 0.7
    if sample.losses is not None:
        varying = sample.losses[np.ptp(sample.losses, axis=2) > 0]
        axes = np.vstack([axes, np.arcsinh(varying / (np.abs(varying).mean(axis=1, keepdims=True) / 10)) / 8])
    cell = _partition(axes, sample.chosen, most, fewest)
    membership = np.arange(classes)[:, None] == sample.strata if has_labels else posteriors
    mass, losses = _totals(membership * sample.weights, cell), None
    if not mass.any(axis=1).all():
        return None
    if sample.losses is not None:
        means = _means(sample.losses.reshape(-1, len(cell)), sample.weights, cell).reshape(-1, classes, mass.shape[1])
        losses = np.where(np.ptp(sample.losses, axis=2, keepdims=True) > 0, _rounded(means, 3), sample.losses[:, :, :1])
    means = _means(posteriors, sample.weights, cell)
    # Below this, only a loss ratio of over a million could matter; zeros keep the file small.
    means[means < 1e-7 * prior[:, None]] = 0
    return Cells(prior=prior, posterior=_rounded(means, 3), mass=_rounded(mass / mass.max(), 5), losses=losses)


def _partition(axes: Floats, first: Ints, most: int, fewest: int) -> Ints:
    """Each row's cell: from the cells `first`, the most spread out are halved along their widest axis, in rounds."""
    sizes, rows = np.bincount(first), np.arange(len(first))
    cell = np.unique(np.where(sizes[first] < fewest, sizes.argmax(), first), return_inverse=True)[1]
    while (count := cell.max() + 1) < most:
        sizes = np.bincount(cell)
        means = _totals(axes, cell) / sizes
        spreads = _totals(axes**2, cell) - sizes * means**2
        widest, spread = spreads.argmax(axis=0), np.where(sizes >= 2 * fewest, spreads.max(axis=0), 0)
        halved = np.argsort(-spread, kind="stable")[: min(most - count, count // 2 + 1)]
        halved = halved[spread[halved] > sizes[halved] * _NARROW**2]
        if not len(halved):
            break
        other_half, axis = np.arange(count), widest[cell]
        other_half[halved] = count + np.arange(len(halved))
        is_above = _upper_halves(axes[axis, rows] - means[axis, cell], cell, halved, fewest)
        cell = np.where(is_above, other_half[cell], cell)
    return cell


def _upper_halves(offsets: Floats, cell: Ints, halved: Ints, fewest: int) -> Bools:
    """The rows above their cell's mean. Where that would leave a half too small, the cut moves inwards."""
    is_above, sizes = offsets > 0, np.bincount(cell)
    above = np.bincount(cell, is_above).astype(np.intp)
    for one in halved[np.minimum(above, sizes - above)[halved] < fewest]:
        members = np.flatnonzero(cell == one)
        wanted = min(max(above[one], fewest), sizes[one] - fewest)
        is_above[members[np.argsort(-offsets[members], kind="stable")]] = np.arange(sizes[one]) < wanted
    return is_above


def _totals(values: Floats, cell: Ints) -> Floats:
    return np.array([np.bincount(cell, row) for row in values])


def _means(values: Floats, weights: Floats, cell: Ints) -> Floats:
    return _totals(values * weights, cell) / np.bincount(cell, weights)


def _rounded(values: Floats, digits: int) -> Floats:
    """Through text, so that the numbers are short when written."""
    return np.array([float(f"{value:.{digits}g}") for value in values.ravel().tolist()]).reshape(values.shape)
