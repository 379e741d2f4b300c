"""The part of a ladder where the least-risk thresholds can lie. A histogram rules out the rest, unsorted."""

from itertools import pairwise

import numpy as np

from minrisk.basics.arrays import Bools, Floats
from minrisk.basics.parallel import map_blocks
from minrisk.theory.bayes import TIE
from minrisk.theory.roc import Ladder
from minrisk.theory.rule import bands

_BUCKETS = 2**15
_BLOCK = 2**18


def contending_ladder(scores: Floats, is_second: Bools, table: Floats) -> Ladder:
    """Only the steps near the best cuts under `table`, the loss per row. Its `below` counts every row."""
    keys = np.empty(len(scores), dtype=np.int16)
    centre = float(np.median(np.nan_to_num(scores[:: len(scores) // 255 + 1], posinf=0, neginf=0)))

    def count(start: int, stop: int) -> np.ndarray:
        _bucket(scores[start:stop], centre, keys[start:stop])
        keys[start:stop] |= is_second[start:stop]
        return np.bincount(keys[start:stop].view(np.uint16), minlength=2 * _BUCKETS)

    counts = np.roll(sum(map_blocks(count, len(scores), _BLOCK)), _BUCKETS).reshape(-1, 2)
    filled = np.flatnonzero(counts[:, 0] + counts[:, 1])
    counts = counts[filled].T
    kept, chosen = np.zeros(len(filled), dtype=bool), np.zeros(len(scores), dtype=bool)
    for lower, upper in pairwise(bands(table)[1]):
        first, last = _contenders(counts, table[lower] - table[upper])
        kept[first : last + 1] = True
        chosen |= (keys >= 2 * int(filled[first]) - _BUCKETS) & (keys <= 2 * int(filled[last]) + 1 - _BUCKETS)
    rows = np.flatnonzero(chosen) if kept.any() else np.arange(1)
    ladder = Ladder.of(scores[rows], is_second[rows])
    steps = np.empty(len(ladder), dtype=np.int16)
    _bucket(ladder.low, centre, steps)
    steps_in_bucket = np.diff(np.searchsorted(steps, 2 * filled - _BUCKETS), append=len(steps))
    ladder.below[:, 1:] += np.cumsum(counts * ~kept, axis=1).repeat(steps_in_bucket, axis=1)
    return ladder


def _bucket(scores: Floats, centre: float, keys: np.ndarray) -> None:
    """Even keys that never fall as the score rises: the top bits of its distance from `centre`, as a float32.

    That makes 64 buckets for each doubling of the distance, so scores crowded anywhere are spread out.
    """
    with np.errstate(over="ignore", under="ignore"):
        # Subtracting −0 turns a score of −0 into +0, so that the two share a bucket.
        distance = np.subtract(scores, centre or -0.0, out=np.empty(len(scores), np.float32), casting="same_kind")
    np.right_shift(distance.view(np.int32), 16, out=keys, casting="unsafe")
    keys ^= (keys >> 15) & 0x7FFF
    keys &= ~1


def _contenders(counts: np.ndarray, saving: Floats) -> tuple[int, int]:
    """The first and last bucket that may hold the best cut, and one more on each side to place its threshold."""
    at_edges = np.append(0, np.cumsum(saving @ counts))
    at_best = at_edges[:-1] + np.minimum(saving, 0) @ counts
    tolerance = 1e3 * TIE * (np.abs(saving) @ counts.sum(axis=1))
    contending = np.flatnonzero(at_best <= at_edges.min() + tolerance)
    return max(int(contending[0]) - 1, 0), min(int(contending[-1]) + 1, counts.shape[1] - 1)
