"""Rows that are copies of each other, as a join or an upsampling leaves them."""

from collections.abc import Sequence

import numpy as np

from minrisk.basics.arrays import Ints
from minrisk.basics.messages import option, worded
from minrisk.data.cases import Cases, positions_of
from minrisk.data.draws import row_hashes, some_of
from minrisk.data.rows import Rows

_FEWEST_COPIES = 0.03
_CHANCE = 0.01
"""A repeat is a copy if its values, drawn independently, would come together less often than this in all the rows."""
_MOST_DISAGREEING = 0.05
_FEWEST_UNLIKE = 10
_MOST_REPEATS = 20
_GLANCE = 30_000
INDEPENDENT = worded("groups", python=option("groups", False), command_line=option("groups", None))


def same_rows(cases: Cases, columns: Sequence[str], least_share: float) -> Ints | None:
    """A code that rows share if they are equal in these columns and in time. None if under `least_share` repeat."""
    hashes = np.zeros(len(cases), np.uint64) if cases.times is None else (cases.times.values + 0.0).view(np.uint64)
    for count, name in enumerate(columns, 1):
        hashes = row_hashes(cases.rows, {name: cases.rows.is_numeric(name)}, hashes)
        # A few columns tell the rows of most tables apart.
        if count in (2, 4, 16, len(columns)) and np.mean(np.diff(np.sort(hashes)) == 0) < least_share:
            return None
    return np.unique(hashes, return_inverse=True)[1]


def copies_of(
    cases: Cases, columns: Sequence[str], scores: Sequence[str] = (), least_share: float = _FEWEST_COPIES
) -> Ints | None:
    """A code that only copies share, if they are enough to matter. Rows that repeat by chance are no copies.

    `scores` are another model's columns, which are compared beside the others.
    """
    n, every = len(cases), [*scores, *columns]
    if n > 2 * _GLANCE:
        some = cases.take(some_of(n, _GLANCE))
        if copies_of(some, columns, scores, least_share * _GLANCE / n) is None:
            return None
    if n < 2 or not every or (same := same_rows(cases, every, least_share)) is None:
        return None
    # Rows that differ in the number, or in the action taken, are no copies.
    outcomes = [one for one in (cases.known_labels, cases.values, cases.taken) if one is not None]
    labels = outcomes[0] if len(outcomes) == 1 else np.unique(outcomes, axis=1, return_inverse=True)[1].ravel()
    repeats, firsts = np.bincount(same), np.unique(same, return_index=True)[1]
    if n > _MOST_REPEATS * len(repeats):
        return None
    # Scores alone cannot show how likely a tie is. Those that very many rows share are saturated.
    is_telling = repeats <= _MOST_REPEATS
    if columns:
        # The scores depend on each other, and count as one column.
        parts = [_value_codes(cases, part) for part in (scores, *([name] for name in columns))]
        log_chance = sum(np.log(np.bincount(codes) / n)[codes[firsts]] for codes in parts)
        is_telling = np.log(n) + log_chance < np.log(_CHANCE)
    is_copied = is_telling & (repeats > 1)
    if (repeats[is_copied] - 1).sum() < least_share * n:
        return None
    # Unlike copies, rows that only tie differ in class, and about as often as they do from the next row.
    own = labels[firsts]
    mixed = np.count_nonzero(np.bincount(same, labels != own[same])[is_copied])
    order = _by_confidence(cases.take(firsts), scores)
    unlike = np.count_nonzero((own[order] != np.roll(own[order], 1))[is_copied[order]])
    if mixed > min(_MOST_DISAGREEING * is_copied.sum(), unlike / 4) or (not columns and unlike < _FEWEST_UNLIKE):
        return None
    # Common rows were copied as often as the others, so each stands for a few originals.
    alike = np.unique(same * (labels.max() + 1) + labels, return_inverse=True)[1]
    sizes, order = np.bincount(alike), np.argsort(alike, kind="stable")
    originals = np.where(is_telling[same], 1, np.maximum(np.round(sizes / repeats[is_telling].mean()), 1)[alike])
    return (np.cumsum(sizes) - sizes)[alike] + np.argsort(order) % originals.astype(np.intp)


def firsts_of(codes: Ints) -> Ints:
    """Where each code first stands, in order."""
    return np.sort(np.unique(codes, return_index=True)[1])


def originals_of(rows: Rows, columns: Sequence[str], kept: Sequence[Cases]) -> Ints:
    """For each row, the first that equals it in these columns. The `kept` cases are their own originals."""
    same = _value_codes(Cases(rows, 1), list(dict.fromkeys(map(rows.resolve, columns))))
    originals: Ints = np.unique(same, return_index=True)[1][same]
    positions = positions_of(*kept)
    originals[positions] = positions
    return originals


def _value_codes(cases: Cases, columns: Sequence[str]) -> Ints:
    kinds = {name: cases.rows.is_numeric(name) for name in columns}
    return np.unique(row_hashes(cases.rows, kinds, np.zeros(len(cases), np.uint64)), return_inverse=True)[1]


def _by_confidence(cases: Cases, scores: Sequence[str]) -> Ints:
    """An order in which neighbours have the same likeliest class, and nearly the same score for it."""
    if not (numeric := list(filter(cases.rows.is_numeric, scores))):
        return np.arange(len(cases))
    values, answers = cases.rows.matrix(numeric), _value_codes(cases, [name for name in scores if name not in numeric])
    return np.lexsort((values.max(axis=1), values.argmax(axis=1), answers))
