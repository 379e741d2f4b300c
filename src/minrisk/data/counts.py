"""Lines that each stand for many independent cases."""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from minrisk.data.cases import Cases

View = TypeVar("View", bound=Cases)

_MOST_TO_FIT, _MOST_TO_MEASURE = 100_000, 1_000_000
"""Rows of one class, beyond which more would cost time and tell little."""


def drawn_out(lines: View, seed: int) -> View:
    """A row for each case, to fit on. Of a very large class, a random sample that is weighted to stand for all."""
    share = _share_kept(lines, _MOST_TO_FIT)
    return _repeated(lines, np.random.default_rng(seed).binomial(lines.row_counts.astype(np.int64), share), 1 / share)


def spread_out(lines: View) -> View:
    """A row for each case, to measure on. In a very large class a row stands for several, so totals stay exact."""
    rows = np.ceil(lines.row_counts * _share_kept(lines, _MOST_TO_MEASURE))
    return _repeated(lines, rows.astype(np.int64), lines.row_counts / np.maximum(rows, 1))


def _share_kept(lines: Cases, most: int) -> np.ndarray:
    labels = np.zeros(len(lines), np.intp) if lines.labels is None else lines.labels
    room = np.maximum(most, 4 * np.bincount(labels))
    return np.minimum(room / np.maximum(np.bincount(labels, lines.counts), 1), 1.0)[labels]


def _repeated(lines: View, times: np.ndarray, each: np.ndarray) -> View:
    is_whole = bool((each[times > 0] == 1).all())
    lines = replace(lines, counts=None) if is_whole else replace(lines, counts=each, weights=lines.row_weights * each)
    return lines.take(np.repeat(np.arange(len(lines)), times))
