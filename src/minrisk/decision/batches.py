"""A decider, applied to any number of rows, one block at a time."""

from collections.abc import Callable
from typing import Any

import numpy as np

from minrisk.basics.arrays import Bools, Floats
from minrisk.basics.parallel import map_blocks
from minrisk.data.frames import as_array, as_rows, is_unnamed
from minrisk.data.rows import Rows
from minrisk.decision.decider import Decider


def read_rows(decider: Decider, X: Any) -> Rows:
    """A plain array may hold all the columns that were fitted on, or only those that the decider reads."""
    names, fitted_on = decider.columns, decider.array_columns
    if fitted_on is not None and fitted_on != names and is_unnamed(X):
        X = as_array(X)
        has_only_those_read = X.ndim == 2 and X.shape[1] == len(names) != len(fitted_on)
        names = names if has_only_those_read else fitted_on
    rows = as_rows(X, names)
    if not len(rows):
        rows.require(decider.columns)
    return rows


def incomplete(decider: Decider, rows: Rows) -> Bools:
    """The rows that lack a score or a column of the loss."""
    return np.logical_or.reduce(np.isnan(rows.matrix(decider.evidence.required_columns + decider.loss.columns)).T)


def per_row(decider: Decider, rows: Rows, width: int, compute: Callable[[Rows], Floats]) -> Floats:
    """`compute` gives `width` numbers for each row of a block."""
    result = np.empty((len(rows), width))

    def fill(start: int, stop: int) -> None:
        result[start:stop] = compute(rows.block(start, stop))

    if len(rows):
        map_blocks(fill, len(rows), decider.block_size)
    return result


def log_likelihoods(decider: Decider, rows: Rows) -> Floats:
    """log p(x|j), rows × classes."""
    return per_row(decider, rows, len(decider.classes), decider.evidence.log_likelihood)


def posteriors(decider: Decider, rows: Rows) -> Floats:
    """P(j|x), rows × classes."""
    return per_row(decider, rows, len(decider.classes), decider.posterior_of)


def risks(decider: Decider, rows: Rows) -> Floats:
    """R(i|x) under the user's loss, rows × actions."""

    def of_block(block: Rows) -> Floats:
        posterior = decider.posterior_of(block)
        return decider.loss.values(block).conditional_risk(posterior)

    return per_row(decider, rows, len(decider.actions), of_block)
