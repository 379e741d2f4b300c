"""Bayes' theorem, in logs. Arrays are rows × classes."""

import numpy as np

from minrisk.basics.arrays import Floats

ROUNDING = 0.01
"""How far published probabilities may stray from summing to 1."""


def safe_log(values: Floats) -> Floats:
    """The logarithm, with log 0 = −∞ and no warning."""
    with np.errstate(divide="ignore"):
        return np.log(values)


def log_sum_exp(values: Floats, axis: int = -1) -> Floats:
    """log Σ exp(values), without overflow; −∞ where all are −∞."""
    top = values.max(axis=axis, keepdims=True)
    top = np.where(np.isfinite(top), top, 0.0)
    return safe_log(np.exp(values - top).sum(axis=axis)) + top.squeeze(axis)


def log_posterior(log_scores: Floats) -> Floats:
    """log P(j|x) = s_j − log Σ_l exp(s_l), for scores s_j = log p(x|j) + log P(j) up to a constant per row."""
    shifted = log_scores - log_scores.max(axis=1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))


def posterior(log_scores: Floats) -> Floats:
    """P(j|x) = p(x|j) P(j) / Σ_l p(x|l) P(l)."""
    odds = np.exp(log_scores - log_scores.max(axis=1, keepdims=True))
    odds /= odds.sum(axis=1, keepdims=True)
    return odds


def log_odds(log_scores: Floats) -> Floats:
    """log P(second|x) − log P(first|x), for two classes."""
    return log_scores[:, 1] - log_scores[:, 0]


def two_class_scores(odds: Floats) -> Floats:
    """Log scores with exactly these log-odds, ±∞ included."""
    return np.stack([np.minimum(-odds, 0.0), np.minimum(odds, 0.0)]).T


def probability_problem(proba: Floats, takes_scales: bool = True) -> tuple[int, str] | None:
    """The first row that is not a probability for each class, and what is wrong with it.

    `takes_scales` says that the caller could have been given logits or scores instead.
    """
    with np.errstate(invalid="ignore", over="ignore"):
        totals = proba.sum(axis=1)
    good = (proba >= 0).all(axis=1) & (np.abs(totals - 1) <= ROUNDING + 1e-12)
    if good.all():
        return None
    row = int(good.argmin())
    values = proba[row]
    if np.isnan(values).any():
        return row, "a probability is missing (NaN). Fill it in"
    if (values < 0).any():
        remedy = "give them as logit" if takes_scales else "turn them into probabilities with a softmax"
        return row, f"a probability is {values.min():g}. If these are logits or log probabilities, {remedy}"
    if values.max() > 1 + ROUNDING:
        remedy = "Give values from 0 to 1" + (", or give other scales as logit or score" if takes_scales else "")
        return row, f"a probability is {values.max():g}. {remedy}"
    return row, f"the probabilities sum to {totals[row]:g}, not 1. Check that every class has its column"
