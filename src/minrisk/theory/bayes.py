"""The Bayes rule: conditional risks, and the action of least risk.

Kernels put classes and actions on the first axis, where NumPy reduces fastest.
"""

from typing import Any

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.basics.errors import InputError
from minrisk.basics.parallel import block_rows, map_blocks
from minrisk.compiled import kernels, switch
from minrisk.data.frames import as_array, as_rows, is_unnamed
from minrisk.data.names import listed
from minrisk.theory.loss import Loss
from minrisk.theory.loss_values import LossValues, regret
from minrisk.theory.posterior import ROUNDING, log_sum_exp, probability_problem, safe_log

TIE = 1e-12
"""Regrets this close, relatively, are tied. So rounding, which differs between batches and engines, decides nothing."""

_UNDERFLOW = 1e-250
_LARGEST_COMPILED = 17
"""With more classes or actions the matrix product is most of the work, and BLAS does that best."""


def first_true(mask: np.ndarray) -> Ints:
    """For each column, the first row that is true. Much faster than `argmax` down a short axis."""
    count = len(mask)
    if mask.shape[1] < 128:
        return mask.argmax(axis=0)
    ranks: np.ndarray = np.arange(count, 0, -1, dtype=np.uint8 if count < 256 else np.uint16)[:, None]
    return count - (mask.view(np.uint8) * ranks).max(axis=0)


def least_regret(regrets: Floats) -> Ints:
    """For each column of k × n conditional regrets, the first action that ties with the least."""
    least = regrets.min(axis=0)
    least *= 1 + TIE
    return first_true(regrets <= least)


def bayes_rule(log_scores: Floats, regrets: LossValues) -> Ints:
    """α(x) = argmin_i Σ_j regret_ij exp(s_j), for log posteriors s up to a constant per row."""
    scores = np.ascontiguousarray(log_scores.T)
    shifted = scores - scores.max(axis=0)
    return bayes_rule_on(np.exp(shifted), shifted, regrets)


def bayes_rule_on(posteriors: Floats, shifted: Floats | None, regrets: LossValues) -> Ints:
    """The same, for a caller that holds the posteriors, and their logs if they came from logs; both c × n."""
    risks = regrets.conditional_risk(posteriors.T).T
    least = risks.min(axis=0)
    chosen = first_true(risks <= least * (1 + TIE))
    if len(posteriors) > 1 and len(least) and least.min() < _UNDERFLOW:
        # Where two actions both seem free, the posteriors that would part them have underflowed: use logs.
        rows = np.flatnonzero((risks < _UNDERFLOW).sum(axis=0) > 1)
        logs = safe_log(regrets.take(rows).by_row)
        scores = safe_log(posteriors[:, rows]) if shifted is None else shifted[:, rows]
        log_risks = np.stack([log_sum_exp(action + scores, axis=0) for action in logs])
        chosen[rows] = first_true(log_risks <= log_risks.min(axis=0) + TIE)
    return chosen


def largest_score(log_scores: Floats) -> Ints:
    """The first class that ties with the largest posterior."""
    if len(log_scores) == 1:
        # On one row, NumPy's calls cost more than the work.
        row = log_scores[0].tolist()
        least = max(row) - TIE
        return np.array([[score >= least for score in row].index(True)])
    scores = np.ascontiguousarray(log_scores.T)
    return first_true(scores >= scores.max(axis=0) - TIE)


def bayes_action(proba: Any, loss: Loss) -> Ints:
    """Give each row the action of least conditional risk: argmin_i Σ_j λ_ij P(j|x).

    Parameters
    ----------
    proba : array or table
        Rows × classes in the order of `loss.classes`, or a table with a column named after each class.
    loss : Loss
        A fixed loss.

    Returns
    -------
    numpy.ndarray
        For each row, a position in `loss.actions`.

    Raises
    ------
    InputError
        If a row is not a probability for each class, or the loss reads a column.

    Examples
    --------
    >>> import minrisk as mr
    >>> loss = mr.Loss({"pass": {"ok": 0, "bad": 9}, "block": {"ok": 1, "bad": 0}})
    >>> mr.bayes_action([[0.95, 0.05], [0.8, 0.2]], loss).tolist()
    [0, 1]
    """
    if not isinstance(loss, Loss):
        raise InputError("loss must be a Loss. Build one with Loss.from_matrix(matrix, rows='actions').")
    loss.require_classes("bayes_action")
    names = tuple(map(str, loss.classes))
    if isinstance(proba, list | tuple) and is_unnamed(proba):
        proba = as_array(proba) if proba else np.empty((0, len(names)))
    if isinstance(proba, np.ndarray) and proba.ndim in (1, 2) and proba.shape[-1] != len(names):
        raise InputError(f"proba has shape {proba.shape}. Give it one column for each of the classes {listed(names)}.")
    rows = as_rows(proba, names)
    # The row of ones makes the same product yield the row sums.
    table = np.vstack([regret(loss.matrix), np.ones(len(names))])
    chosen = np.empty(len(rows), dtype=np.intp)
    # The saving is what NumPy takes beyond the kernel.
    is_compiled = max(table.shape) <= _LARGEST_COMPILED and switch.is_on(saving=2e-9 * len(rows) * sum(table.shape))
    by_class = tuple(map(tuple, table[:-1].T.tolist())) if is_compiled else None

    def decide(start: int, stop: int) -> None:
        block = rows.block(start, stop).matrix(names)
        if is_compiled:
            fill = kernels("bayes").fill_least_regret
            # A block that it rejects goes on to NumPy, which names the row.
            if fill(chosen[start:stop], np.ascontiguousarray(block), by_class, TIE, ROUNDING):
                return
        with np.errstate(invalid="ignore", over="ignore"):
            product = table @ block.T
        sums = product[-1]
        plausible = block.min() >= 0 and sums.min() >= 1 - ROUNDING and sums.max() <= 1 + ROUNDING
        if not plausible and (problem := probability_problem(block, takes_scales=False)):
            raise InputError(f"In {rows.place(start + problem[0])}, {problem[1]}.")
        chosen[start:stop] = least_regret(product[:-1])

    if len(rows):
        # The work on a row is so light that, on blocks of the usual size, threads queue for the interpreter.
        map_blocks(decide, len(rows), 2 * block_rows(max(table.shape)))
    return chosen
