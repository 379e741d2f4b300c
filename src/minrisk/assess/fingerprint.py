"""Knowing the rows that a policy was fitted on when they come again, in any order and any container."""

import numpy as np

from minrisk.basics.arrays import Bools, Floats
from minrisk.basics.privacy import FEWEST_ROWS
from minrisk.data.cases import Cases
from minrisk.data.draws import row_hashes
from minrisk.decision.decider import Decider
from minrisk.summary.profile import Fingerprint

_MOST_COLUMNS = 4
_DIGESTS = 2**48
_MOST_SUMS = 1_024
_LARGEST_UNSEEN = 0.35
"""Rows count as new only if an overlap of this share of them would show."""


def fingerprint_of(decider: Decider, cases: Cases) -> Fingerprint:
    columns = {name: cases.rows.is_numeric(name) for name in decider.columns[:_MOST_COLUMNS]}
    hashes = _hashes(columns, cases)
    sums = _signed_sums(hashes, min(len(cases) // FEWEST_ROWS, _MOST_SUMS)) if len(cases) >= FEWEST_ROWS else None
    return Fingerprint(columns=columns, rows=len(cases), digest=int(hashes.sum()) % _DIGESTS, sums=sums)


def digest(columns: dict[str, bool], cases: Cases) -> int:
    """A sum over the rows, so the digests of batches add up to that of the whole."""
    return int(_hashes(columns, cases).sum())


def run_of(fitted_on: Fingerprint, cases: Cases) -> Bools | None:
    """Which of the cases were fitted on, if those are all here and next to each other."""
    totals = np.cumsum(np.append(np.uint64(0), _hashes(fitted_on.columns, cases)))
    digests = (totals[fitted_on.rows :] - totals[: -fitted_on.rows]) % np.uint64(_DIGESTS)
    if not len(starts := np.flatnonzero(digests == fitted_on.digest)):
        return None
    return np.isin(np.arange(len(cases)), starts[0] + np.arange(fitted_on.rows))


def shows_no_overlap(fitted_on: Fingerprint, cases: Cases) -> bool:
    """The product of two tables' signed sums estimates how many rows they share (a count sketch)."""
    if fitted_on.sums is None:
        return False
    products = fitted_on.sums * _signed_sums(_hashes(fitted_on.columns, cases), len(fitted_on.sums))
    by_chance = 2 * np.sqrt(fitted_on.rows * len(cases) / len(products))
    return bool(products.sum() < by_chance < _LARGEST_UNSEEN * len(cases))


def _signed_sums(hashes: np.ndarray, count: int) -> Floats:
    """A hash's last bit is its sign, and the others choose its sum."""
    tallies = np.bincount((hashes % np.uint64(2 * count)).astype(np.intp), minlength=2 * count)
    return (tallies[1::2] - tallies[::2]).astype(float)


def _hashes(columns: dict[str, bool], cases: Cases) -> np.ndarray:
    hashes = cases.known_labels.astype(np.uint64) if cases.values is None else (cases.values + 0.0).view(np.uint64)
    return row_hashes(cases.rows, columns, hashes)
