"""The caller's labels and weights, checked and turned into arrays."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from minrisk.basics.arrays import Bools, Floats, Ints
from minrisk.basics.errors import InputError
from minrisk.basics.size_limits import MAX_CLASSES, check_limit
from minrisk.data.containers import is_series
from minrisk.data.frames import MappingRows, as_array
from minrisk.data.names import Label, matches, name_key, sorted_labels, unmatched
from minrisk.data.rows import Categories, Rows


def column_of(given: Any, rows: Rows, argument: str) -> tuple[Rows, str]:
    """A table and the name of its column. `given` holds one value per row, or names the column of `rows` that does."""
    if isinstance(given, str):
        return rows, given
    values = as_array(given)
    if values.shape not in ((len(rows),), (len(rows), 1)):
        raise InputError(
            f"{argument} must name a column, or hold one value for each of the {len(rows):,} rows; its shape is "
            f"{values.shape}."
        )
    column = given if is_series(given) else np.asarray(values).reshape(-1)
    return MappingRows({argument: column}, len(rows)), argument


def labels_of(given: Any, rows: Rows, argument: str, what: str | None = None) -> Categories:
    """The same column as classes or keys. With `what`, every row needs one, and that is the message's word for it."""
    table, name = column_of(given, rows, argument)
    values = table.labels(name)
    if what is not None:
        problem = f"is missing, and every row needs its {what}. Fill it in, or remove the row."
        rows.refuse(values.codes < 0, name, problem)
    return values


def numbers_of(given: Any, rows: Rows, argument: str, is_usable: Callable[[Floats], Bools], problem: str) -> Floats:
    """The same column as numbers. `problem` is said of the first that is not usable."""
    table, name = column_of(given, rows, argument)
    values = table.numbers(name)
    rows.refuse(~is_usable(values), name, problem)
    return values


def read_labels(y: Any, rows: Rows) -> Categories:
    return labels_of(y, rows, "y", "class")


def read_ids(ids: Any, rows: Rows) -> Categories:
    return labels_of(ids, rows, "id", "id")


def classes_of(labels: Categories) -> tuple[Label, ...]:
    """The classes that occur, sorted. Of several spellings of one name, the commonest stands for all."""
    counts = np.bincount(labels.codes, minlength=len(labels.values))
    check_limit(int(np.count_nonzero(counts)), MAX_CLASSES, "classes", "Check that the target is the column of labels.")
    spellings: dict[str, Label] = {}
    for code in np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]:
        spellings.setdefault(name_key(labels.values[code]), labels.values[code])
    return sorted_labels(spellings.values())


def index_among(labels: Categories, names: Sequence[Label], rows: Rows, what: str, where: str = "") -> Ints:
    """Each row's position among the `names` of classes or actions (`what`). In a message, `where` follows the row."""
    lookup = np.arange(len(labels.values))
    for code in np.flatnonzero(np.bincount(labels.codes)):
        found = matches(labels.values[code], names)
        if len(found) != 1:
            place = rows.place(int((labels.codes == code).argmax()))
            raise unmatched(labels.values[code], names, what, place + where)
        lookup[code] = found[0]
    return labels.codes if (lookup == np.arange(len(lookup))).all() else lookup[labels.codes]


def class_index(labels: Categories, classes: Sequence[Label], rows: Rows) -> Ints:
    return index_among(labels, classes, rows, "class")


def read_weights(sample_weight: Any, rows: Rows) -> Floats | None:
    """`sample_weight` holds one weight per row, or names the column that does."""
    if sample_weight is None:
        return None
    problem = "is not a weight. Give a finite number, 0 or more."
    return numbers_of(sample_weight, rows, "sample_weight", lambda own: np.isfinite(own) & (own >= 0), problem)
