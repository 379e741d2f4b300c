"""Knowing the rows that a policy was fitted on when they come again, in any order and any container."""

import numpy as np

from minrisk.data.cases import Cases
from minrisk.data.draws import row_hashes
from minrisk.decision.decider import Decider
from minrisk.summary.profile import Fingerprint

_MOST_COLUMNS = 4


def fingerprint_of(decider: Decider, cases: Cases) -> Fingerprint:
    columns = {name: cases.rows.is_numeric(name) for name in decider.columns[:_MOST_COLUMNS]}
    return Fingerprint(columns=columns, rows=len(cases), digest=digest(columns, cases) % 2**48)


def digest(columns: dict[str, bool], cases: Cases) -> int:
    """A sum over the rows, so the digests of batches add up to that of the whole."""
    assert cases.labels is not None
    hashes = cases.labels.astype(np.uint64)
    for name, is_numeric in columns.items():
        hashes = row_hashes(cases.rows, name, is_numeric, hashes)
    return int(hashes.sum())
