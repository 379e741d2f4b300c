"""How much one column, alone, says about the class."""

import numpy as np

from minrisk.basics.arrays import Floats
from minrisk.data.cases import Cases
from minrisk.evidence.base import Training
from minrisk.evidence.thinning import capped_by_class
from minrisk.stats.independence import cells_of, cross_table, independence

GIVES_AWAY = 0.95
"""The share of a blind guess's errors that a column must avoid, alone, to be suspect."""
_MOST_ROWS = 3_000
_BINS = 24
_FEWEST_OF_A_CLASS = 10


def glance(cases: Training) -> Training:
    """Enough rows of each class to judge a column by."""
    return cases.take(capped_by_class(cases.labels, None, max(_MOST_ROWS // cases.class_count, 20), 0)[0])


def class_counts(cases: Training, name: str) -> Floats:
    """Rows by cell and class. A cell is a category, a range of numbers, one common number, or the missing values."""
    if cases.rows.is_numeric(name):
        bins = min(_BINS, max(len(cases) // 20, 2))
        cells = cells_of(cases.rows.numbers(name), bins, 1 / bins)
    else:
        cells = np.unique(cases.rows.categories(name).codes, return_inverse=True)[1]
    return cross_table(cells, cases.labels)


def error_removed(counts: Floats) -> float:
    """The share of a blind guess's errors that the cells avoid, with classes weighed alike and each row left out."""
    counts = counts[:, counts.sum(axis=0) >= _FEWEST_OF_A_CLASS]
    if (classes := counts.shape[1]) < 2:
        return 0.0
    shares, without_one = counts / counts.sum(axis=0), (counts - 1) / (counts.sum(axis=0) - 1)
    second, first = np.sort(shares, axis=1)[:, -2:].T
    rival = np.where(shares == first[:, None], second[:, None], first[:, None])
    error = float((shares * (without_one <= rival)).sum()) / classes
    return 1 - error / (1 - 1 / classes)


def gives_away_the_action(cases: Cases, name: str) -> bool:
    assert cases.taken is not None
    by_action = cases.viewed_as(Training, labels=cases.taken, class_count=int(cases.taken.max()) + 1, features=(name,))
    return error_removed(class_counts(glance(by_action), name)) >= GIVES_AWAY


def is_beyond_chance(counts: Floats) -> bool:
    return independence(counts)[0] < 1e-4
