"""Whether the policy that `fit` delivers acts like the folds' or periods' policies, which its figures describe."""

import numpy as np

from minrisk.assess.decided_batch import DecidedBatch
from minrisk.basics.arrays import Bools, Floats
from minrisk.basics.errors import warn
from minrisk.basics.messages import option
from minrisk.learn.procedures import FittedRule
from minrisk.summary.text.phrases import action_words

_MOST_ROWS = 2_000
_SIZEABLE = 0.3
"""In Cohen's h: from 50% to 65%, or from 1% to 6%."""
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
    measured = np.sum([_taken(batch) for batch in samples], axis=0)
    delivered = np.sum([_taken(DecidedBatch.of(found.decider, batch.cases)) for batch in samples], axis=0)
    weights = np.concatenate([batch.cases.row_weights for batch in samples])
    rows = weights.sum() ** 2 / (weights @ weights)
    before, after = measured.sum(axis=0) / weights.sum(), delivered.sum(axis=0) / weights.sum()
    moves = np.abs(_effect(before, after))
    if moves.max() < max(_SIZEABLE, _STANDARD_ERRORS * np.sqrt(2 / rows)):
        return
    mass = np.maximum(measured.sum(axis=1), 1e-300)
    harm = _effect((delivered * correct).sum(axis=1) / mass, (measured * correct).sum(axis=1) / mass)
    # One standard error is enough here, since the shares have already been shown to differ.
    if (harm * np.sqrt(rows * mass / mass.sum() / 2)).max() < 1:
        return
    action = int(np.argmax(moves.round(9)))
    warn(_words(found, action_words(found.decider.actions[action]), before[action], after[action]))


def _taken(batch: DecidedBatch) -> Floats:
    """The weight of each class and action, c × k."""
    cases, actions = batch.cases, len(batch.decider.actions)
    assert cases.labels is not None
    cells = cases.labels.astype(np.intp) * actions
    parts = [
        share * np.bincount(cells + chosen, cases.row_weights, cases.class_count * actions)
        for share, chosen in batch.choices
    ]
    return np.sum(parts, axis=0).reshape(-1, actions)


def _effect(before: Floats, after: Floats) -> Floats:
    """Cohen's h = 2 asin √after − 2 asin √before. On n rows each, its variance is 2/n whatever the shares."""
    return 2 * (np.arcsin(np.sqrt(after.clip(0, 1))) - np.arcsin(np.sqrt(before.clip(0, 1))))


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
