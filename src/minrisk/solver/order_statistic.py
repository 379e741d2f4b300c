"""The textbook Neyman-Pearson test from rows: two actions, one limit, and the threshold at an order statistic."""

import numpy as np

from minrisk.basics.arrays import Floats
from minrisk.solver.goal import Goal
from minrisk.theory.roc import LOWEST, margin
from minrisk.theory.rule import Rule, ThresholdRule


def is_textbook(goal: Goal) -> bool:
    """One class's error is limited, and the other's is all that is minimised."""
    if len(goal.constraints) != 1 or goal.weighed.all() or (label := goal.constraints[0].limit.label) is None:
        return False
    return bool((goal.constraints[0].actions == ~goal.correct[label]).all())


def order_statistic_rule(goal: Goal, odds: Floats, allowed: int, resolution: float, seed: int) -> Rule:
    """The most powerful threshold that errs on at most `allowed` of the limited class's rows, whose `odds` these are.

    Rows that tie with the order statistic get the limited class's action, which keeps the guarantee true with ties.
    To randomise is to break ties by a uniform draw, after which the same argument holds with no ties at all.
    """
    label = goal.constraints[0].limit.label
    towards_error = odds if label == 0 else -odds
    rank = len(odds) - 1 - allowed
    cut = np.partition(towards_error, rank)[rank]
    reach = float(margin(cut, resolution))
    safe = _errs_above(cut + reach, label == 0)
    if not goal.randomize:
        return Rule.pure(safe)
    spare = allowed - np.count_nonzero(towards_error > cut + reach)
    tied = np.count_nonzero((towards_error >= cut - reach) & (towards_error <= cut + reach))
    if tied == 1:
        return Rule.pure(safe)
    draws = np.sort(np.random.default_rng(seed).random(tied))
    bold = _errs_above(np.nextafter(cut - reach, -np.inf), label == 0) if cut > -np.inf else _constant(int(label == 0))
    return Rule((safe, bold), np.array([1 - draws[spare], draws[spare]]))


def _errs_above(cut: float, first_is_limited: bool) -> ThresholdRule:
    if cut == np.inf:
        return _constant(0 if first_is_limited else 1)
    # Bands are open below, so the mirrored threshold steps down to leave the tied rows on the safe side.
    threshold = cut if first_is_limited else np.nextafter(-cut, -np.inf)
    return ThresholdRule(np.array([max(threshold, LOWEST)]), np.arange(2))


def _constant(action: int) -> ThresholdRule:
    return ThresholdRule(np.zeros(0), np.array([action]))
