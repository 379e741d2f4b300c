"""Leaving out the columns that cannot help a model: empty ones, constant ones, identifiers and dates."""

import re
from dataclasses import replace

import numpy as np

from minrisk.data.names import listed
from minrisk.data.rows import Rows
from minrisk.evidence.base import Training

_GLANCE = 256
_FEWEST_TO_JUDGE = 20
_MOSTLY = 0.95
_SPARSEST_NUMBERING = 4
_IDENTIFIER_NAME = re.compile(r"(?i:(.*[\W_])?(id|uid|uuid)|id[\W_].*|index|key|row|unnamed: 0|)|.*[a-z](Id|ID)")
_DATE = re.compile(r"(\d{4}([-/])\d\d\2\d\d|\d\d?([-/.])\d\d?\3\d{4})([ T]\d.*)?")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")

_EMPTY = "no values"
_CONSTANT = "the same value in every row"
_IDENTIFIER = "a different value in nearly every row, like an identifier"
_DATES = "dates, which new rows will not repeat. To use a date, make a number of it, such as an age in days"


def screened(training: Training) -> tuple[Training, list[str]]:
    """The training set without such columns, and a sentence for each kind that was left out."""
    rows = training.rows
    first = rows.block(0, min(_GLANCE, len(rows)))
    flaws = {name: _flaw(rows, first, name) for name in training.features}
    if all(flaws.values()):
        # With nothing else to go on, a column that counts 1, 2, 3, … is meant as the feature.
        counters = [name for name in flaws if flaws[name] == _IDENTIFIER and not _IDENTIFIER_NAME.fullmatch(name)]
        flaws |= {name: None for name in counters if rows.is_numeric(name)}
    notes = []
    for flaw in (_EMPTY, _CONSTANT, _IDENTIFIER, _DATES):
        if names := [name for name in flaws if flaws[name] == flaw]:
            subject = f"column {listed(names)}: it has" if len(names) == 1 else f"columns {listed(names)}: each has"
            notes.append(f"Left out the {subject} {flaw}.")
    notes += [note for name in flaws if not rows.is_numeric(name) and (note := _numbers_as_text(rows, name))]
    features = tuple(name for name in flaws if not flaws[name])
    return (replace(training, features=features) if notes else training), notes


def _flaw(rows: Rows, first: Rows, name: str) -> str | None:
    if not rows.is_numeric(name):
        column = rows.categories(name)
        counts = np.bincount(column.codes[column.codes >= 0])
        distinct, present = np.count_nonzero(counts), counts.sum()
        if distinct < 2:
            return _EMPTY if not distinct else _CONSTANT if present == len(rows) else None
        if distinct >= _FEWEST_TO_JUDGE and all(_DATE.fullmatch(str(one)) for one in column.values):
            return _DATES
        return _IDENTIFIER if present >= _FEWEST_TO_JUDGE and distinct >= _MOSTLY * present else None
    # The first rows clear nearly every column, without a pass over the rest.
    return _numeric_flaw(first, name) and _numeric_flaw(rows, name)


def _numbers_as_text(rows: Rows, name: str) -> str | None:
    """Whole numbers alone may well be codes. Fractions, or a stray word among numbers, suggest a measurement."""
    values = [str(value).strip() for value in rows.categories(name).values[:_GLANCE]]
    words = [value for value in values if not _NUMBER.fullmatch(value)]
    if len(values) < _FEWEST_TO_JUDGE or len(words) > 0.1 * len(values):
        return None
    if not words and all(float(value).is_integer() for value in values):
        return None
    beside = f", beside {listed(words, most=3)}" if words else ""
    return (
        f"The column {name!r} holds numbers as text{beside}, so their order and size were not used. "
        "If it is a measurement, convert it to numbers."
    )


def _numeric_flaw(rows: Rows, name: str) -> str | None:
    x = rows.numbers(name)
    if np.isnan(x).all():
        return _EMPTY
    if np.isinf(x).any():
        return None
    if (x == x[0]).all():
        return _CONSTANT
    if len(x) < _FEWEST_TO_JUDGE or (x != np.floor(x)).any():
        return None
    # Distinct whole numbers may well be prices or counts, so it takes the name too, or the rows' own numbering.
    if _IDENTIFIER_NAME.fullmatch(name) and len(np.unique(x)) >= _MOSTLY * len(x):
        return _IDENTIFIER
    # The numbering may skip the rows that were held out or dropped.
    return _IDENTIFIER if (x[1:] > x[:-1]).all() and x[-1] < x[0] + _SPARSEST_NUMBERING * len(x) else None
