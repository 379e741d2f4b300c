"""Finding a key that repeats, such as a patient's or a shop's, by its values."""

from collections.abc import Sequence

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.data.cases import group_size
from minrisk.data.rows import Rows
from minrisk.evidence.base import Training
from minrisk.learn.screen import holds_dates, is_named_like_key, is_plainly_measured

_MOST_ROWS, _GLANCE, _MOST_COMPARED = 30_000, 256, 30
_FEWEST_NAMED, _FEWEST_EVEN, _FEWEST_UNEVEN, _VERY_MANY = 10, 15, 30, 100
"""Numbers of values. Fewer make a category."""
_SOMEWHAT_ALIKE, _MUCH_ALIKE = 0.03, 0.5
_IN_STEP = 0.9
_FALSE_ALARM, _FALSE_ALARM_IF_NAMED = 1e-5, 0.01
_LARGEST_EXACT = 2**53
"""Larger whole numbers, such as 64-bit keys, would run together as floats."""


def repeated_key(cases: Training, candidates: Sequence[str], columns: Sequence[str]) -> str | None:
    """The candidate whose values hold rows of like class, and that is neither a measurement nor a plain category."""
    if not (candidates := [name for name in candidates if not is_plainly_measured(cases.rows, name)]):
        return None
    sample = cases.take(np.random.default_rng(0).permutation(len(cases))[:_MOST_ROWS])
    strengths = {name: _strength(sample, name, columns) for name in candidates}
    keys = [name for name in candidates if strengths[name]]
    return max(keys, key=lambda name: (is_named_like_key(name), strengths[name]), default=None)


def _strength(sample: Training, name: str, columns: Sequence[str]) -> float:
    """How alike in class the rows of one value are; 0 if the column is no key."""
    is_named = is_named_like_key(name)
    if (codes := _codes(sample.rows, name, is_named)) is None:
        return 0.0
    shuffled = np.append(np.random.default_rng(0).permutation(codes.max() + 1), -1)[codes]
    commonest = np.argsort(-sample.class_weight)[:_MOST_COMPARED]
    classes = (sample.labels[:, None] == commonest).astype(float)
    alike = _likeness(shuffled, classes, _FALSE_ALARM_IF_NAMED if is_named else _FALSE_ALARM)
    if is_named or alike < _SOMEWHAT_ALIKE:
        return alike if is_named else 0.0
    # The next value of a measurement goes with much the same rows, and the next key with quite other ones.
    codes = codes if sample.rows.is_numeric(name) else shuffled
    is_abrupt = _likeness(codes, classes) > alike / 2
    if is_abrupt and (alike > _MUCH_ALIKE or len(codes) > _VERY_MANY * group_size(codes[codes >= 0])):
        return alike
    others = [other for other in columns if other != name and sample.rows.is_numeric(other)][:_MOST_COMPARED]
    ranks = (np.unique(sample.rows.numbers(other), return_inverse=True)[1] for other in others)
    # A column that just rises or falls with a measurement, such as last week's sales rounded, is no trait of a key.
    traits = (one for one in ranks if np.ptp(one) and abs(np.asarray(np.corrcoef(one, codes))[0, 1]) < _IN_STEP)
    are_its_own = (_likeness(codes, one[:, None].astype(float)) > _MUCH_ALIKE for one in traits)
    has_own_columns = (is_abrupt or alike > _MUCH_ALIKE) and any(are_its_own)
    return alike if has_own_columns else 0.0


def _codes(rows: Rows, name: str, is_named: bool) -> Ints | None:
    """The ranks of the values, and −1 for a gap; if they are text or whole numbers, and many."""
    if rows.is_numeric(name):
        first = rows.block(0, min(_GLANCE, len(rows))).numbers(name)
        # Amounts and terms are mostly round, and keys are not.
        if (first > np.floor(first)).any() or (not is_named and np.mean(first / 5 == np.floor(first / 5)) > 0.5):
            return None
        values = rows.numbers(name)
    if not rows.is_numeric(name) or (np.abs(values) >= _LARGEST_EXACT).any():
        values = np.where((codes := rows.categories(name).codes) < 0, np.nan, codes)
    is_present, codes = ~np.isnan(values), np.full(len(rows), -1)
    distinct, codes[is_present] = np.unique(values[is_present], return_inverse=True)
    if not _FEWEST_NAMED <= len(distinct) < is_present.sum() or holds_dates(rows, name):
        return None
    effective = is_present.sum() / group_size(codes[is_present])
    return codes if is_named or effective >= np.clip(len(distinct) / 2, _FEWEST_EVEN, _FEWEST_UNEVEN) else None


def _likeness(codes: Ints, values: Floats, false_alarm: float = _FALSE_ALARM) -> float:
    """The intraclass correlation of n × k `values`, with each code set against the next; 0 if within chance."""
    from scipy.special import fdtrc

    is_repeated = (codes >= 0) & (np.bincount(codes + 1)[codes + 1] > 1)
    _, codes, sizes = np.unique(codes[is_repeated], return_inverse=True, return_counts=True)
    if len(sizes) < _FEWEST_NAMED:
        return 0.0
    values = values[is_repeated]
    means = np.column_stack([np.bincount(codes, column) for column in values.T]) / sizes[:, None]
    within = ((values - means[codes]) ** 2).sum() / (len(codes) - len(sizes))
    pair_sizes = 1 / (1 / sizes[1:] + 1 / sizes[:-1])
    between = np.mean(pair_sizes * (np.diff(means, axis=0) ** 2).sum(axis=1))
    # The differences overlap, and only the rows with an unusual value say anything.
    unusual = np.count_nonzero((values != np.median(values, axis=0)).any(axis=1))
    freedom = min(2 * len(sizes) / 3, unusual / 2), min(len(codes) - len(sizes), unusual)
    if between <= within or fdtrc(*freedom, between / max(within, 1e-12)) > false_alarm:
        return 0.0
    variance = (between - within) / (2 * pair_sizes.mean())
    return float(variance / (variance + within))
