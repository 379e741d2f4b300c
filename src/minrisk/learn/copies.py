"""Rows that are copies of each other, as a join or an upsampling leaves them."""

import numpy as np

from minrisk.basics.arrays import Ints
from minrisk.data.cases import Cases
from minrisk.data.draws import row_hashes

_FEWEST_COPIES = 0.03
_CHANCE = 0.01
"""A repeat is a copy if its values, drawn independently, would come together less often than this in all the rows."""
_MOST_DISAGREEING = 0.05
_MOST_REPEATS = 20


def same_rows(cases: Cases, columns: tuple[str, ...], least_share: float) -> Ints | None:
    """A code that rows share if they are equal in these columns. None if under `least_share` repeat an earlier one."""
    hashes = np.zeros(len(cases), np.uint64)
    for count, name in enumerate(columns, 1):
        hashes = row_hashes(cases.rows, name, cases.rows.is_numeric(name), hashes)
        # A few columns tell the rows of most tables apart.
        if count in (2, 4, 16, len(columns)) and np.mean(np.diff(np.sort(hashes)) == 0) < least_share:
            return None
    return np.unique(hashes, return_inverse=True)[1]


def copies_of(cases: Cases, columns: tuple[str, ...]) -> Ints | None:
    """A code that only copies share, if they are enough to matter. Rows that repeat by chance are no copies."""
    assert cases.labels is not None
    if len(cases) < 2 or (same := same_rows(cases, columns, _FEWEST_COPIES)) is None:
        return None
    n, repeats = len(cases), np.bincount(same)
    log_chance = np.full(n, np.log(n))
    for name in columns:
        values = row_hashes(cases.rows, name, cases.rows.is_numeric(name), np.zeros(n, np.uint64))
        _, value, counts = np.unique(values, return_inverse=True, return_counts=True)
        log_chance += np.log(counts / n)[value]
    is_copy = (repeats[same] > 1) & (log_chance < np.log(_CHANCE))
    originals = len(np.unique(same[is_copy]))
    if is_copy.sum() - originals < _FEWEST_COPIES * n or n > _MOST_REPEATS * len(repeats):
        return None
    # Columns that depend on each other make repeats likelier than they seem. Unlike copies, those differ in class.
    with_class = len(np.unique(same[is_copy] * cases.class_count + cases.labels[is_copy]))
    if with_class - originals > _MOST_DISAGREEING * originals:
        return None
    return np.where(is_copy, same, len(repeats) + np.arange(n))
