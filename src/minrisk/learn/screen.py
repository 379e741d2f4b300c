"""Leaving out the columns that cannot help a model: empty ones, constant ones, identifiers, dates and free text."""

import re
from dataclasses import replace

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.basics.errors import held_warnings, warn
from minrisk.basics.messages import option
from minrisk.basics.privacy import EXERCISE_ROWS, FEWEST_ROWS
from minrisk.data.dates import fitting, readings_of
from minrisk.data.names import listed
from minrisk.data.rows import Rows, Subset
from minrisk.evidence.base import Training
from minrisk.evidence.features import read_once
from minrisk.evidence.thinning import counting_rows
from minrisk.learn.association import class_counts, glance, is_beyond_chance

_GLANCE = 256
_FEWEST_TO_JUDGE = 20
_FEWEST_KEYS = 10
_MOSTLY = 0.95
_MUCH_POOLED = 0.1
_SPARSEST_NUMBERING = 4
_IDENTIFIER_NAME = re.compile(r"(?i:(.*[\W_])?(id|uid|uuid)|id[\W_].*|index|key|row|unnamed: 0|)|.*[a-z](Id|ID)")
_KEY_NAME = re.compile(
    r"(?i:(subject|patient|customer|client|user|account|member|person|household)[\W_]?(id|no|number|key|#)?)"
)
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")

_EMPTY = "no values"
_CONSTANT = "the same value in every row"
_NEARLY_CONSTANT = f"one value, or none, in all but under {FEWEST_ROWS} rows, which a model would give away"
_IDENTIFIER = "a different value in nearly every row, like an identifier"
_KEY = f"numbers that look like keys, whose size means nothing. To use one as a category, name it in {option('text')}"
_RUNNING = "a running number, in rows that are sorted by class"
_DATES = "dates, which new rows will not repeat. To use a date, make a number of it, such as an age in days"
_FREE_TEXT = "free text. To use it, give minrisk the scores of a model that reads text"


def screened(training: Training) -> tuple[Training, list[str]]:
    """The training set as our models take it, without such columns; and a sentence for each kind that was left out."""
    rows, given = read_once(training.rows), training.rows
    training = replace(training, rows=rows, weights=counting_rows(training.weights))
    flaws = {
        name: _number_flaw(training, name) if rows.is_numeric(name) else _text_flaw(rows, name)
        for name in training.features
    }
    if all(flaws.values()):
        # With nothing else to go on, a column that counts 1, 2, 3, … is meant as the feature.
        counters = [
            name for name in flaws if flaws[name] in (_IDENTIFIER, _RUNNING) and not _IDENTIFIER_NAME.fullmatch(name)
        ]
        flaws |= {name: None for name in counters if rows.is_numeric(name)}
    notes = []
    for flaw in (_EMPTY, _CONSTANT, _NEARLY_CONSTANT, _IDENTIFIER, _RUNNING, _KEY, _DATES, _FREE_TEXT):
        if names := [name for name in flaws if flaws[name] == flaw]:
            subject = f"column {listed(names)}: it has" if len(names) == 1 else f"columns {listed(names)}: each has"
            notes.append(f"Left out the {subject} {flaw}.")
    notes += [note for name in flaws if not rows.is_numeric(name) and (note := _numbers_as_text(rows, name, given))]
    features = tuple(name for name in flaws if not flaws[name])
    if pooled := [name for name in features if not rows.is_numeric(name) and _rare_share(rows, name) > _MUCH_POOLED]:
        notes.append(
            f"In {listed(pooled)}, many rows have a category of under {FEWEST_ROWS} rows. Those count as one category, "
            "so that the policy holds none of their names."
        )
    if codes := [name for name in features if holds_codes(rows, name)]:
        notes.append(f"The numbers in {listed(codes)} look like codes, and were used as categories.")
        rows = _WithCodes(rows, codes)
    return replace(training, rows=rows, features=features), notes


def usable_columns(training: Training) -> tuple[str, ...]:
    with held_warnings():
        return screened(training)[0].features


def is_named_like_key(name: str) -> bool:
    return bool(_IDENTIFIER_NAME.fullmatch(name) or _KEY_NAME.fullmatch(name))


def is_plainly_measured(rows: Rows, name: str) -> bool:
    """Whether the first rows hold many different fractions. That clears most columns without a pass over the rest."""
    if not rows.is_numeric(name):
        return False
    first = rows.block(0, min(_GLANCE, len(rows))).numbers(name)
    first = first[np.isfinite(first)]
    return bool((first != np.floor(first)).any()) and len(np.unique(first)) > FEWEST_ROWS


def holds_codes(rows: Rows, name: str) -> bool:
    return rows.is_numeric(name) and _key_values(rows, name) > 2


def holds_dates(rows: Rows, name: str) -> bool:
    if rows.is_numeric(name) or len(values := rows.categories(name).values) < _FEWEST_TO_JUDGE:
        return False
    some = [str(value) for value in values[:: len(values) // _FEWEST_TO_JUDGE]]
    return any(dates.rank is None for dates in fitting(readings_of(some)))


class _WithCodes(Subset):
    """The same rows, in which some columns of numbers count as categories."""

    def __init__(self, rows: Rows, codes: list[str]) -> None:
        super().__init__(rows, slice(None))
        self._codes = codes

    def is_numeric(self, name: str) -> bool:
        return name not in self._codes and super().is_numeric(name)

    def take(self, index: Ints) -> Rows:
        return Subset(self, index)


def _key_values(rows: Rows, name: str) -> int:
    """How many values a column of numbers has, if it is named like a key and holds whole numbers; else 0."""
    if not is_named_like_key(name):
        return 0
    x = rows.numbers(name)
    x = x[~np.isnan(x)]
    return len(np.unique(x)) if (x == np.floor(x)).all() else 0


def _text_flaw(rows: Rows, name: str) -> str | None:
    column = rows.categories(name)
    counts = np.bincount(column.codes[column.codes >= 0])
    distinct, present = np.count_nonzero(counts), counts.sum()
    if not distinct:
        return _EMPTY
    if distinct == 1:
        return _CONSTANT if present == len(rows) else None
    if distinct >= _FEWEST_TO_JUDGE and holds_dates(rows, name):
        return _DATES
    # Names of banks or products have several words too, but most rows share theirs with many others.
    is_mostly_rare = counts[counts <= 5].sum() > present / 2
    if (
        distinct >= 100
        and is_mostly_rare
        and np.median([len(str(one).split()) for one in column.values[:_GLANCE]]) >= 3
    ):
        return _FREE_TEXT
    return _IDENTIFIER if present >= _FEWEST_TO_JUDGE and distinct >= _MOSTLY * present else None


def _rare_share(rows: Rows, name: str) -> float:
    counts = np.bincount(rows.categories(name).codes + 1)[1:]
    return float(counts[counts < FEWEST_ROWS].sum() / len(rows))


def _numbers_as_text(rows: Rows, name: str, given: Rows) -> str | None:
    """Whole numbers alone may well be codes. Fractions, or a stray word among numbers, suggest a measurement."""
    column = rows.categories(name)
    values = [str(value).strip() for value in column.values[:_GLANCE]]
    words = [value for value in values if not _NUMBER.fullmatch(value)]
    if len(values) < _FEWEST_TO_JUDGE or len(words) > 0.1 * len(values):
        return None
    if not words and all(float(value).is_integer() for value in values):
        return None
    beside = ""
    if words:
        # The note is stored, so a rare word goes by its row's number. A `place` may show a path, or the row's values.
        has_it = column.codes == values.index(words[0])
        if has_it.sum() >= FEWEST_ROWS:
            beside = f", beside {words[0]!r}"
        elif has_it.any():
            beside = f", beside a word in row {given.row_numbers()[has_it.argmax()] + 1}"
    return (
        f"The column {name!r} holds numbers as text{beside}, so their order and size were not used. "
        "If it is a measurement, convert it to numbers."
    )


def _number_flaw(training: Training, name: str) -> str | None:
    rows = training.rows
    if is_plainly_measured(rows, name):
        return None
    x = rows.numbers(name)
    if np.isnan(x).all():
        return _EMPTY
    if (x == x[0]).all() and np.isfinite(x[0]):
        return _CONSTANT
    if len(x) >= EXERCISE_ROWS and _is_nearly_constant(x):
        return _NEARLY_CONSTANT
    if len(x) < _FEWEST_TO_JUDGE:
        return None
    if (keys := _key_values(rows, name)) >= _FEWEST_KEYS:
        return _IDENTIFIER if keys >= _MOSTLY * len(x) else _KEY
    # A numbering may skip the rows that were held out or dropped.
    first = x[:_GLANCE]
    could_be_numbering = len(np.unique(first)) == len(first) and np.isfinite(x).all() and (x == np.floor(x)).all()
    if could_be_numbering and _is_running(x) and _is_sorted_by_class(training):
        return _RUNNING
    if could_be_numbering and np.ptp(x) < _SPARSEST_NUMBERING * len(x) and len(np.unique(x)) == len(x):
        return _numbering_flaw(training, name, x)
    return None


def _is_running(x: Floats) -> bool:
    return bool((np.diff(x) > 0).all() or (np.diff(x) < 0).all())


def _is_sorted_by_class(training: Training) -> bool:
    """Rows that are sorted by a real score still mix their classes."""
    return int(np.count_nonzero(np.diff(training.labels))) < training.class_count


def _is_nearly_constant(x: Floats) -> bool:
    """One value in every row that has any says something by its gaps, if they are many."""
    present = x[~np.isnan(x)]
    if np.isinf(present).any():
        return False
    if len(present) < FEWEST_ROWS:
        return True
    # A value that all but nine rows share is the median of any nineteen.
    some = np.sort(present[: 2 * FEWEST_ROWS - 1])
    others = np.count_nonzero(present != some[len(some) // 2])
    return bool(others < FEWEST_ROWS and (others or len(x) - len(present) < FEWEST_ROWS))


def _numbering_flaw(training: Training, name: str, x: Floats) -> str | None:
    """Distinct whole numbers may be the rows' numbering, or a score. What they predict tells which."""
    if training.times is not None:
        # In a backtest, no later label may decide which columns an earlier period is given.
        steps = np.diff(training.times.values[np.argsort(x)])
        return _IDENTIFIER if (steps >= 0).all() or (steps <= 0).all() else None
    if not is_beyond_chance(class_counts(glance(training), name)):
        return _IDENTIFIER
    if _is_running(x):
        warn(
            f"The column {name!r} follows the order of the rows, and predicts the class. It was used. If it only "
            f"numbers rows that were sorted, the figures are far too good: leave it out with {option('ignore')}."
        )
    return None
