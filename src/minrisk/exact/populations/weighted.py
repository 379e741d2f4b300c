"""Weighted rows that stand in for known distributions, so that whatever is drawn from rows can be drawn for them."""

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.data.rows import Rows
from minrisk.evidence.known.classes import KnownClasses
from minrisk.exact.populations.simulation import draw
from minrisk.exact.populations.spaces import points_of

_POINTS_PER_CLASS = 2**15
_LINE_POINTS = 2**13
_MOST_VALUES = 2**22


def weighted_rows(known: KnownClasses) -> tuple[Rows, Ints, Floats]:
    """The rows, each one's class and its weight. Each class's weights sum to 1; multiply them by a prior."""
    size = min(_POINTS_PER_CLASS, _MOST_VALUES // known.class_count // max(len(known.axes), known.class_count))
    size = 2 ** int(np.log2(max(size, 16)))
    if (listed := points_of(known, min(size, _LINE_POINTS), 4 * size)) is not None:
        points, masses = listed
    else:
        points = draw(known, size, np.random.default_rng(known.seed % 2**64))
        masses = np.repeat(np.eye(known.class_count), size, axis=1)
    labels, kept = np.nonzero((masses > 1e-15) & ~known.unusable(points, known.log_densities(points)))
    weights = masses[labels, kept]
    return known.rows_of(points[kept]), labels, weights / np.bincount(labels, weights)[labels]
