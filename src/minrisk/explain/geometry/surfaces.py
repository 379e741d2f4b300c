"""The decision surfaces g_i(x) = g_j(x) of a rule as it is deployed, where they are quadrics."""

from dataclasses import replace
from itertools import combinations, pairwise

import numpy as np

from minrisk.basics.arrays import Floats
from minrisk.decision.decider import Decider
from minrisk.evidence.calibration.maps import Affine, Uncalibrated
from minrisk.explain.band_text import as_thresholds
from minrisk.explain.geometry.quadratic_scores import MOST_COEFFICIENTS, Quadratics, quadratic_scores
from minrisk.explain.geometry.quadric import Surface, quadric_kind

_ROUNDING = 1e-12

Contest = tuple[tuple[int, int], tuple[int, int], float]
"""Two actions, two classes and an offset: the first action wins where s_first − s_second + offset > 0."""


def surfaces(decider: Decider) -> tuple[Surface, ...]:
    """Empty where there is no formula; `trace_surfaces` then finds them numerically.

    With more than two classes there is one for each pair, though a third class may hide part or all of it.
    """
    if decider.loss.columns or decider.split or (scores := quadratic_scores(decider.evidence)) is None:
        return ()
    found: list[Surface] = []
    for part, share in enumerate(decider.rule.shares.tolist()):
        contests = _band_edges(decider, part) if len(decider.classes) == 2 else _class_pairs(decider, part)
        if contests is None or len(contests) * len(scores.terms) ** 2 > MOST_COEFFICIENTS:
            return ()
        found += [replace(one, share=share) for contest in contests if (one := _surface(decider, scores, contest))]
    return tuple(found)


def _band_edges(decider: Decider, part: int) -> list[Contest]:
    """Two classes: every rule is a set of thresholds on the evidence's log-odds, whatever the loss and calibration."""
    bands = as_thresholds(decider, decider.rule.parts[part])
    edges = zip(pairwise(bands.actions.tolist()), bands.thresholds.tolist(), strict=True)
    return [(actions, (0, 1), threshold) for actions, threshold in edges if abs(threshold) < 1e300]


def _class_pairs(decider: Decider, part: int) -> list[Contest] | None:
    """If W is class-weighted 0-1, the rule takes the largest w_j P(j|x), and each action stands for one class."""
    calibration, scale, shift = decider.belief.calibration, 1.0, decider.belief.rule_shift
    if isinstance(calibration, Affine) and not calibration.floor:
        scale, shift = calibration.scale, calibration.bias + shift
    elif not isinstance(calibration, Uncalibrated):
        return None  # Any other calibration bends the scores out of being quadratic.
    regrets = decider.rule.table_rule(part).regrets(decider.loss.fixed_values).array
    weights, own = regrets.max(axis=0), regrets.argmin(axis=0)
    weighed = np.flatnonzero(weights > 0)
    zero_one = weights * (np.arange(len(regrets))[:, None] != own)
    if not np.allclose(regrets, zero_one, rtol=_ROUNDING, atol=0) or len(set(own[weighed])) < len(weighed):
        return None
    bias = np.zeros(len(weights))
    bias[weighed] = (np.log(weights[weighed]) + shift[weighed]) / scale
    return [((int(own[j]), int(own[m])), (j, m), bias[j] - bias[m]) for j, m in combinations(weighed.tolist(), 2)]


def _surface(decider: Decider, scores: Quadratics, contest: Contest) -> Surface | None:
    (winner, loser), (first, second), offset = contest
    unit = np.sqrt(np.abs(np.diag(scores.squares[first] + scores.squares[second])))
    A = _cleared(scores.squares[first] - scores.squares[second], np.outer(unit, unit))
    b = _cleared(scores.slopes[first] - scores.slopes[second], np.abs(scores.slopes[[first, second]]).sum(axis=0))
    c = scores.constants[first] - scores.constants[second] + offset
    # The kind must not depend on the columns' units. A column that is in no square takes its unit from its slope.
    unit = np.where(unit > 0, unit, np.where(b != 0, np.abs(b), 1.0))
    if (kind := quadric_kind(A / np.outer(unit, unit), b / unit, c)) is None:
        return None
    centre, pull = scores.centre, A @ scores.centre
    size = np.abs(scores.constants[[first, second]]).sum() + np.abs(centre) @ (np.abs(b) + np.abs(pull))
    constant = float(_cleared(np.array(c + centre @ (pull - b)), 1e-2 * size))
    linear = _cleared(b - 2 * pull, 1e-2 * np.abs(b))
    return Surface((decider.actions[winner], decider.actions[loser]), kind, scores.terms, A, linear, constant)


def _cleared(differences: Floats, sizes: Floats) -> Floats:
    """A difference that is only the rounding of terms of these sizes, as 0."""
    return np.where(np.abs(differences) <= _ROUNDING * sizes, 0.0, differences)
