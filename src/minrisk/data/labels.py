"""The caller's labels and weights, checked and turned into arrays."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.basics.errors import InputError
from minrisk.basics.size_limits import MAX_CLASSES, check_limit
from minrisk.data.frames import as_array, as_rows, categories_of
from minrisk.data.names import Label, name_key, position_of, sorted_labels
from minrisk.data.rows import Categories, Rows


def read_labels(y: Any, rows: Rows) -> Categories:
    """`y` holds one label per row, or names the column that does."""
    return _complete(y, rows, "y", "class")


def read_ids(ids: Any, rows: Rows) -> Categories:
    """`ids` holds one key per row, or names the column that does."""
    return _complete(ids, rows, "id", "id")


def _complete(given: Any, rows: Rows, argument: str, what: str) -> Categories:
    values = rows.labels(given) if isinstance(given, str) else categories_of(_one_per_row(given, rows, argument))
    if len(rows) and values.codes.min() < 0:
        where = f"column {given!r}" if isinstance(given, str) else argument
        row = int(values.codes.argmin())
        raise InputError(f"In {rows.place(row)}, the {what} ({where}) is missing. Fill it in, or remove the row.")
    return values


def classes_of(labels: Categories) -> tuple[Label, ...]:
    """The classes that occur, sorted. Of several spellings of one name, the commonest stands for all."""
    counts = np.bincount(labels.codes, minlength=len(labels.values))
    check_limit(int(np.count_nonzero(counts)), MAX_CLASSES, "classes", "Check that the target is the column of labels.")
    spellings: dict[str, Label] = {}
    for code in np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]:
        spellings.setdefault(name_key(labels.values[code]), labels.values[code])
    return sorted_labels(spellings.values())


def class_index(labels: Categories, classes: Sequence[Label], rows: Rows) -> Ints:
    """Each row's position in `classes`."""
    lookup = np.arange(len(labels.values))
    for code in np.flatnonzero(np.bincount(labels.codes)):
        try:
            lookup[code] = position_of(labels.values[code], classes, "class", "the labels")
        except InputError:
            place = rows.place(int((labels.codes == code).argmax()))
            position_of(labels.values[code], classes, "class", place)
            raise
    return labels.codes if (lookup == np.arange(len(lookup))).all() else lookup[labels.codes]


def read_weights(sample_weight: Any, rows: Rows) -> Floats | None:
    """`sample_weight` holds one weight per row, or names the column that does."""
    if sample_weight is None:
        return None
    if isinstance(sample_weight, str):
        name, weights = sample_weight, rows.numbers(sample_weight)
    else:
        name = "sample_weight"
        weights = as_rows({name: _one_per_row(sample_weight, rows, name)}).numbers(name)
    rows.refuse(~np.isfinite(weights) | (weights < 0), name, "is not a weight. Give a finite number, 0 or more.")
    return weights


def _one_per_row(values: Any, rows: Rows, name: str) -> np.ndarray:
    array = as_array(values)
    if array.shape not in ((len(rows),), (len(rows), 1)):
        raise InputError(
            f"{name} must hold one value for each of the {len(rows):,} rows, but its shape is {array.shape}."
        )
    return array.reshape(-1)
