"""A decider, applied to any number of rows, one block at a time."""

from collections.abc import Callable, Iterator
from itertools import product
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from minrisk.basics.arrays import Bools, Floats
from minrisk.basics.parallel import map_blocks
from minrisk.basics.record import records_in
from minrisk.data.cases import Cases
from minrisk.data.frames import as_array, as_rows, is_unnamed
from minrisk.data.reading import MISSING_WORDS, Reading
from minrisk.data.rows import Rows
from minrisk.decision.decider import Decider
from minrisk.evidence.base import Evidence

_readings: WeakKeyDictionary[Decider, Reading] = WeakKeyDictionary()


def read_rows(decider: Decider, X: Any) -> Rows:
    """A plain array may hold all the columns that were fitted on, or only those that the decider reads."""
    names, fitted_on = decider.columns, decider.array_columns
    if isinstance(X, list | tuple) and not X:
        # A list of no records cannot name its fields.
        X = np.empty((0, len(names)))
    if fitted_on is not None and fitted_on != names and is_unnamed(X):
        X = as_array(X)
        has_only_those_read = X.ndim == 2 and X.shape[1] == len(names) != len(fitted_on)
        names = names if has_only_those_read else fitted_on
    rows = as_rows(X, names).read_as(reading_of(decider))
    rows.needed = decider.columns
    if not len(rows):
        rows.require(decider.deciding_columns)
    return rows


def reading_of(decider: Decider) -> Reading:
    """How the decider's columns are read. A word such as NA is no gap where the model holds it as a category."""
    if decider not in _readings:
        known = dict.fromkeys(_categories_in(decider.evidence))
        kept = tuple(pair for pair in known if pair[1] in MISSING_WORDS)
        _readings[decider] = decider.reading | Reading(not_missing=kept)
    return _readings[decider]


def _categories_in(evidence: Evidence) -> Iterator[tuple[str, str]]:
    """Each column and category in a model, or in the tables of known distributions."""
    for fields in map(vars, records_in(evidence)):
        if "column" in fields:
            yield from product([fields["column"]], fields.get("categories") or ())
        elif "pmf" in fields:
            yield from product(evidence.columns, fields["pmf"])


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


def by_rule(decider: Decider, rows: Rows, draws: Floats | None, fallback: int | None = None) -> np.ndarray:
    """Each row's next step or amount, whatever the quotas. Incomplete rows take `fallback`."""
    if len(rows) == 1 and fallback is None:
        return decider.choose(rows, draws)
    dtype = np.intp if decider.loss.choice is None else float
    chosen = np.empty(len(rows), dtype) if fallback is None else np.full(len(rows), fallback)

    def decide(start: int, stop: int) -> None:
        block, own = rows.block(start, stop), None if draws is None else draws[start:stop]
        if fallback is None:
            chosen[start:stop] = decider.choose(block, own)
        elif len(whole := np.flatnonzero(~incomplete(decider, block))):
            chosen[start + whole] = decider.choose(block.take(whole), None if own is None else own[whole])

    if len(chosen):
        map_blocks(decide, len(chosen), decider.block_size)
    return chosen


def posteriors(decider: Decider, rows: Rows) -> Floats:
    """P(j|x), rows × classes; or P(j|x, a), rows × actions × classes, where the action changes the class."""
    if (forecast := decider.forecast) is None:
        return per_row(decider, rows, len(decider.classes), decider.belief.posterior_of)
    if not decider.classes:
        decider.refuse_forecasts("A posterior by class", "Use risks for each action's expected loss.")
    shape = len(decider.actions), len(decider.classes)

    def of_block(block: Rows) -> Floats:
        chances = [np.broadcast_to(one.chances, (shape[1], len(block))) for one in forecast.evidence.predict(block)]
        return np.concatenate(chances).T

    return per_row(decider, rows, shape[0] * shape[1], of_block).reshape(-1, *shape)


def risks(decider: Decider, rows: Rows) -> Floats:
    """R(i|x) under the user's loss, rows × actions. A number is one action, at the amount that the rule chooses."""

    def of_block(block: Rows) -> Floats:
        if decider.forecast is not None:
            return decider.at_amounts(decider.scored(block)).losses.array[:, 0].T
        return decider.loss.values(block).conditional_risk(decider.belief.posterior_of(block))

    return per_row(decider, rows, len(decider.actions), of_block)


def risks_of(decider: Decider, rows: Rows, chosen: np.ndarray) -> Floats:
    """What each row is expected to lose by its action or amount."""
    if decider.loss.choice is not None:
        return decider.judged(Cases(rows, 1, amounts=chosen.astype(float))).losses.array[0, 0]
    return np.asarray(risks(decider, rows)[np.arange(len(rows)), chosen])
