"""Reading feature columns for a model: numbers with gaps, and categories by their text."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Annotated

import numpy as np
from pydantic import AfterValidator

from minrisk.basics.arrays import Floats
from minrisk.basics.errors import InputError
from minrisk.basics.record import require
from minrisk.data.frames import ArrayRows
from minrisk.data.rows import Rows, Subset
from minrisk.evidence.base import Evidence, Training

FARTHEST = 1e100
"""How many standard deviations from the centre a row can lie before it is drawn in, so that squares stay finite."""
_LARGEST_IN_TRAINING, _LEAST_RANGE = 1e140, 1e-130


def _distinct(names: tuple[str, ...]) -> tuple[str, ...]:
    require(len(set(names)) == len(names), "must not repeat a name")
    return names


Names = Annotated[tuple[str, ...], AfterValidator(_distinct)]


class Composite(Evidence):
    """Made of other evidence, each part of which reads some of the columns."""

    inputs: Names
    """All the parts' columns, in the order of the table that it was fitted on."""

    @property
    def columns(self) -> tuple[str, ...]:
        return self.inputs

    def positions_of(self, names: Iterable[str]) -> list[int]:
        return [self.inputs.index(name) for name in names]


def finite_matrix(rows: Rows, names: Sequence[str]) -> Floats:
    """Numeric columns, NaN where missing. An infinite value is an error."""
    values = rows.matrix(names)
    refuse_cells(np.isinf(values), rows, names, "is infinite. Give a finite number, or leave it empty.")
    return values


def training_matrix(rows: Rows, names: Sequence[str]) -> Floats:
    """`finite_matrix`, for values whose variance will be taken."""
    values = finite_matrix(rows, names)
    problem = f"is beyond ±{_LARGEST_IN_TRAINING:g}, too large to fit a model to. Rescale it, or leave it empty."
    refuse_cells(np.abs(values) > _LARGEST_IN_TRAINING, rows, names, problem)
    return values


def refuse_cells(bad: np.ndarray, rows: Rows, names: Sequence[str], problem: str) -> None:
    """`Rows.refuse`, for the first cell of n × `names` where `bad` holds."""
    # On one row, this takes a fifth of the time of `any`.
    if np.count_nonzero(bad):
        column = int(bad[bad.any(axis=1).argmax()].argmax())
        rows.refuse(bad[:, column], names[column], problem)


def require_numeric(training: Training, model: str) -> None:
    """Refuse a column that cannot be read as numbers. True and false can."""
    for name in training.features:
        try:
            if not training.rows.is_numeric(name):
                training.rows.numbers(name)
        except InputError as error:
            raise InputError(
                f"The model {model!r} takes numeric columns only, and {name!r} is not one. Ignore that column, or use "
                f"a model that takes categories, such as 'naive-bayes' or 'auto'. {error}"
            ) from None


def refuse_if_too_small(rows: Rows, name: str) -> None:
    """For a column that a model left out. Squares of such values are 0, so it may have been taken for a constant."""
    x = rows.numbers(name)
    if 0 < np.fmax.reduce(x, initial=-np.inf) / 2 - np.fmin.reduce(x, initial=np.inf) / 2 < _LEAST_RANGE / 2:
        raise InputError(
            f"The values in column {name!r} differ by under {_LEAST_RANGE:g}, too little to fit this model to. "
            "Rescale them, or take their logarithms."
        )


def drawn_in(values: Floats, centre: Floats, scale: Floats) -> Floats:
    """The rows, with those beyond `FARTHEST` moved towards the centre along their own direction."""
    with np.errstate(divide="ignore", over="ignore"):
        log_distance = np.log(np.abs(values - centre)) - np.log(scale)
    excess = np.fmax.reduce(log_distance, axis=1, initial=-np.inf) - np.log(FARTHEST)
    if not (excess > 0).any():
        return values
    return np.where(excess[:, None] > 0, centre + (values - centre) * np.exp(-excess.clip(0))[:, None], values)


def in_order(names: Iterable[str], order: Sequence[str]) -> tuple[str, ...]:
    """`names` in the table's own order, which is what a plain array of the same columns has."""
    wanted = set(names)
    return tuple(name for name in order if name in wanted)


def read_once(rows: Rows) -> Rows:
    """The same rows, with each column converted once however many folds and models ask for it."""
    is_matrix = isinstance(rows, ArrayRows) and rows.columns and rows.column(rows.columns[0]).dtype.kind in "iuf"
    return rows if is_matrix else _Remembered(rows)


class _Remembered(Subset):
    """All of a table's rows. Its parts read through it, not from the table, so they share what it has converted."""

    block = Rows.block
    take = Rows.take

    def __init__(self, rows: Rows) -> None:
        super().__init__(rows, slice(0, len(rows)))
        for method in ("is_numeric", "numbers", "categories"):
            setattr(self, method, cache(getattr(rows, method)))


@contextmanager
def quiet_solvers() -> Iterator[None]:
    """Silence scikit-learn's remarks on convergence: the out-of-fold figures say how good a fit is."""
    with warnings.catch_warnings():
        # Not the categories of deprecation, which the tests must see.
        for category in (UserWarning, RuntimeWarning):
            warnings.filterwarnings("ignore", category=category, module=r"(sklearn|scipy)\.")
        yield
