"""Priors: reading them, moving posteriors between them, and estimating them from unlabelled rows."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from minrisk.basics.arrays import Floats, as_float
from minrisk.basics.errors import InputError, held_warnings, warn
from minrisk.data.names import Label, listed, position_of

_LEAST = 1e-300
"""Below it, a class's posterior underflows to 0."""


def prior_vector(prior: Mapping[Any, float], classes: Sequence[Label], where: str = "the prior") -> Floats:
    """`{class: P(class)}` in class order. One class may be left out: it takes the remainder."""
    if not hasattr(prior, "items"):
        raise InputError(f"Give {where} by name, as {{class: probability}}; the classes are {listed(classes)}.")
    vector = np.full(len(classes), np.nan)
    for label, value in prior.items():
        position = position_of(label, classes, "class", where)
        if not np.isnan(vector[position]):
            raise InputError(f"Class {str(label)!r} is named twice in {where}. Keep one.")
        if not isinstance(value, Real) or not 0 < as_float(value) < 1:
            raise InputError(f"In {where}, class {str(label)!r} has {value!r}. Give a number above 0 and below 1.")
        if float(value) < _LEAST:
            raise InputError(f"In {where}, class {str(label)!r} is too rare to compute with. Give {_LEAST} or more.")
        vector[position] = value
    absent, total = np.isnan(vector), np.nansum(vector)
    if absent.sum() > 1:
        names = listed(label for label, left_out in zip(classes, absent, strict=True) if left_out)
        raise InputError(f"In {where}, {names} are left out. Give every class, or all but one.")
    if absent.any() and total < 1 - 1e-12:
        vector[absent] = 1 - total
    elif absent.any() or abs(total - 1) > 1.001e-3:
        raise InputError(f"In {where}, the probabilities sum to {total:g}. All the classes together must sum to 1.")
    return vector / vector.sum()


def prior_shift(old: Floats, new: Floats) -> Floats:
    """What to add to log posteriors: P_new(j|x) ∝ P_old(j|x) P_new(j) / P_old(j)."""
    return np.log(new) - np.log(old)


def estimate_prior(posteriors: Floats, prior: Floats, weights: Floats | None = None) -> Floats:
    """The priors under which these rows are most likely, by EM (Saerens, Latinne and Decaestecker, 2002).

    `posteriors` were made under `prior`. Each step sets P(j) to the mean posterior under the last P.
    """
    likelihoods = posteriors / prior
    mass = np.full(len(posteriors), 1 / len(posteriors)) if weights is None else weights / weights.sum()

    def step(current: Floats) -> Floats:
        return current * ((mass / (likelihoods @ current)) @ likelihoods)

    def fit(current: Floats) -> float:
        return float(mass @ np.log(likelihoods @ current))

    estimate = prior
    for _ in range(2_000):
        once = step(estimate)
        twice = step(once)
        move, bend = once - estimate, twice - 2 * once + estimate
        if np.abs(move).max() < 1e-10:
            break
        # Plain EM crawls when the classes overlap; extrapolating two steps (SQUAREM) keeps its fixed point.
        stride = max(1.0, float(np.linalg.norm(move) / max(float(np.linalg.norm(bend)), 1e-16)))
        leap = estimate + 2 * stride * move + stride**2 * bend
        while leap.min() <= 0 and stride > 1.01:
            stride = (stride + 1) / 2
            leap = estimate + 2 * stride * move + stride**2 * bend
        estimate = step(leap) if leap.min() > 0 and fit(leap / leap.sum()) >= fit(twice) else twice
    else:
        warn("The estimate of the priors did not settle: these rows say little about them.")
    # A prior of exactly 0 would override every loss, and n rows cannot tell 0 from half a row.
    estimate = np.maximum(estimate, np.minimum(prior, 0.5 / len(posteriors)))
    return estimate / estimate.sum()


def weights_for_prior(posteriors: Floats, made_under: Floats, wanted: Floats, weights: Floats | None) -> Floats:
    """Weights that make unlabelled rows, whatever their own class shares, stand for a population with `wanted`."""
    with held_warnings():
        own = estimate_prior(posteriors, made_under, weights)
    ratio = (posteriors @ (wanted / made_under)) / (posteriors @ (own / made_under))
    return ratio if weights is None else ratio * weights


def worst_prior(class_risk: Floats, low: Floats, high: Floats) -> Floats:
    """The prior within [low, high] that maximises Σ_j P(j) R_j, along the last axis."""
    order = np.argsort(-class_risk, axis=-1, kind="stable")
    room = (high - low)[order]
    extra = np.clip(1 - low.sum() - (np.cumsum(room, axis=-1) - room), 0, room)
    prior = np.empty_like(extra)
    np.put_along_axis(prior, order, low[order] + extra, axis=-1)
    return prior


def nearest_prior(weights: Floats, low: Floats, high: Floats) -> Floats:
    """The prior within [low, high] nearest to the positive `weights`: clip(t · weights), for the t that fits."""
    prior = weights / weights.sum()
    if ((prior >= low) & (prior <= high)).all():
        return prior
    # The clipped sum is piecewise linear in t, with a corner wherever a class meets an end.
    corners = np.unique(np.concatenate([low, high]) / np.tile(prior, 2))
    totals = np.clip(corners[:, None] * prior, low, high).sum(axis=1)
    return np.clip(np.interp(1.0, totals, corners) * prior, low, high)
