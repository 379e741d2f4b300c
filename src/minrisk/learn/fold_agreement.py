"""Whether the policy that `fit` delivers acts like the folds' or periods' policies, which its figures describe."""

import numpy as np

from minrisk.assess.decided_batch import DecidedBatch
from minrisk.assess.totals import Outcomes, Totals
from minrisk.basics.arrays import Bools
from minrisk.basics.errors import warn
from minrisk.basics.messages import option
from minrisk.learn.procedures import FittedRule
from minrisk.stats.shares import share_gap
from minrisk.summary.text.phrases import action_words

_MOST_ROWS = 2_000
_SIZEABLE = 0.2
"""In standard errors of one row: from 50% to 65%, or from 1% to 6%."""
_STANDARD_ERRORS = 4.0


def warn_if_unlike_measured(found: FittedRule, correct: Bools) -> None:
    """Both decide the same rows, before any quota. `correct` (c × k) marks each class's correct actions.

    A model does better on its own rows than on new ones, which moves the shares too, but harms no class. So the shares
    count as different only if some class gets its correct action less often.
    """
    if found.measured_on not in ("cross-validation", "backtest"):
        return
    step = -(-sum(len(batch.cases) for batch in found.batches) // _MOST_ROWS)
    samples = [batch if step == 1 else batch.take(np.arange(0, len(batch.cases), step)) for batch in found.batches]
    measured, delivered = _totals(samples), _totals([DecidedBatch.of(found.decider, batch.cases) for batch in samples])
    rows = measured.mass.sum() ** 2 / measured.total("squared weight").sum()
    before, after = (totals.taken.sum(axis=0) / totals.mass.sum() for totals in (measured, delivered))
    moves = np.abs([share_gap(one, rows, other, rows) for one, other in zip(before, after, strict=True)])
    if moves.max() < max(_SIZEABLE * rows**0.5, _STANDARD_ERRORS):
        return
    was, now = (totals.per_stratum((totals.taken * correct).sum(axis=1)) for totals in (measured, delivered))
    sizes = measured.effective_rows
    # One standard error is enough here, since the shares have already been shown to differ.
    if all(share_gap(was[j], sizes[j], now[j], sizes[j]) < 1 for j in np.flatnonzero(sizes)):
        return
    action = int(np.argmax(moves.round(9)))
    warn(_words(found, action_words(found.decider.actions[action]), before[action], after[action]))


def _totals(batches: list[DecidedBatch]) -> Totals:
    totals = Totals(len(batches[0].decider.classes), len(batches[0].decider.actions))
    for batch in batches:
        cases = batch.cases
        outcomes = Outcomes(batch.choices, cases.row_weights, strata=cases.known_labels.astype(np.intp))
        totals.add(outcomes, np.zeros(len(cases)))
    return totals


def _words(found: FittedRule, action: str, measured: float, delivered: float) -> str:
    others, cause = "the folds' policies", "Small changes in the fit move many rows across its threshold."
    options = f"{option('model')}" if found.decider.tests else f"{option('calibrate')} or {option('model')}"
    remedy = f"Try another {options}, and run evaluate on other rows before you use it."
    if found.measured_on == "backtest":
        others, cause = "the backtest's policies", "It has learnt from later rows than they had."
        remedy = "Go by the latest periods, and see what decide does with recent rows before you use it."
    quotas = ", before any quota" if found.decider.quotas else ""
    return (
        f"The figures do not describe the policy that you get. It gives {action} to about {delivered:.0%} of the rows "
        f"measured, and {others} gave it to {measured:.0%}{quotas}. {cause} {remedy}"
    )
