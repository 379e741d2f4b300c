"""The rules that a guarantee tests, from the safest to the loosest. No certifying label has a say in them."""

import numpy as np

from minrisk.basics.arrays import Floats
from minrisk.solver.goal import SLACK, Dual
from minrisk.solver.guarantee.confidence import Certifier
from minrisk.solver.limit import Limit
from minrisk.solver.trials import Trial, Trials
from minrisk.solver.tuning import RISES, overshoot, tune

_FOR_ERROR_LIMITS = np.linspace(0, 4.5, 19)
_TIGHTER = np.concatenate([np.arange(0, 3.5, 0.2), [4, 5, 6.5, 8, 11, 16]])
_LOOSER = -np.arange(0.5, 3.1, 0.5)
"""Margins, in standard errors of the certifying rows."""
_FINE_RISES: Floats = np.concatenate([np.arange(0.25, 14, 0.25), RISES[5:]])
_MOST_RULES = 100


def safest_first(trials: Trials, start: Dual, certifier: Certifier) -> list[Trial]:
    goal = trials.goal
    draws = {
        position: [certifier.draws(limit, group) for group in limit.groups]
        for position, limit in goal.certified.items()
    }
    if not goal.has_stated_limits and certifier.sample.clusters is None:
        return _by_tightened_bounds(trials, start, draws)
    passes = 12 if len(goal.limits) == 1 else 24
    _, safest = _follow(trials, start, draws, _TIGHTER, passes)
    # Outside probabilities may be far too sure, and the rule that can be proved then lies among these.
    overshoot(trials, safest, _FINE_RISES if len(goal.certified) == 1 else RISES)
    if certifier.sample.clusters is None:
        # The certifying rows may prove a rule that the tuning rows, by their own luck, found just too loose.
        _follow(trials, trials.best().dual or start, draws, _LOOSER, passes)
    return _by_margin(trials, draws, least=_LOOSER[-1] if certifier.sample.clusters is None else 0.0)


def _by_tightened_bounds(trials: Trials, start: Dual, draws: dict[int, list[int]]) -> list[Trial]:
    """The best rule at each of a path of tightened error limits, after some that are safer still.

    Where the classes are well apart, the tightest rule only just clears the tuning rows, and would often fail alone.
    """
    tightest, safest = _follow(trials, start, draws, _FOR_ERROR_LIMITS, passes=24)
    safer = [trial for trial in overshoot(trials, safest) if not trials.goal.excess(trial.rates, tightest)]
    path = [_tightened(trials, trials.seen[0], draws, margin) for margin in _FOR_ERROR_LIMITS[::-1]]
    bests = [best for bounds in path if not trials.goal.excess((best := trials.best(bounds)).rates, bounds)]
    return [*reversed(safer), *map(trials.plainest, dict.fromkeys(bests))]


def _by_margin(trials: Trials, draws: dict[int, list[int]], least: float) -> list[Trial]:
    """From the rule with the widest margin, each next rule is the one of widest margin among those that are better.

    A precision is not safest where the threshold is highest: there, too few rows are left to prove it.
    """
    goal, uncertified = trials.goal, np.ones(len(trials.goal.limits), dtype=bool)
    uncertified[list(goal.certified)] = False
    usable = [one for one in trials.seen if one.dual and not (goal.usage(one.rates)[uncertified] > 1 + SLACK).any()]
    if not usable:
        return []
    margins = _margins(trials, usable, draws)
    path: list[Trial] = []
    for position in np.lexsort((np.array([trial.value for trial in usable]), -margins.round(1))):
        if margins[position] >= least and (not path or usable[position].value < path[-1].value):
            path.append(usable[position])
    # Far from the boundary, every rule passes; a few steps there are enough.
    return path if len(path) <= _MOST_RULES else [*path[:-_MOST_RULES:10], *path[-_MOST_RULES:]]


def _follow(
    trials: Trials, start: Dual, draws: dict[int, list[int]], margins: Floats, passes: int
) -> tuple[Floats, Dual]:
    """Tune for each margin in turn, while that can be met. Returns the last bounds that were, and their dual values."""
    best = trials.attempt(start) if trials.goal.has_stated_limits else trials.seen[0]
    reached = _tightened(trials, best, draws, margins[0])
    for step, margin in enumerate(margins):
        bounds = _tightened(trials, best, draws, margin)
        tune(trials, start, 0.1 if step else 0.3, bounds, passes=passes if step else 60)
        best = trials.best(bounds)
        if trials.goal.excess(best.rates, bounds):
            break
        start, reached = best.dual or start, bounds
    return reached, start


def _tightened(trials: Trials, near: Trial, draws: dict[int, list[int]], margin: float) -> Floats:
    """Bounds on the tables' means that leave `margin` standard errors, for rules like `near`."""
    goal, joint = trials.goal, near.outcome.joint(trials.prior)
    bounds = goal.bounds.copy()
    for position, limit in goal.certified.items():
        rows, meeting = draws[position][0], float(_meeting(limit, joint[None])[0])
        if limit.rival is not None:
            bounds[position] -= margin * _pair_error(limit, joint[None], draws[position])[0]
            continue
        # On the arcsine scale, a rate's standard error is 1 / (2 √n) whatever the rate.
        angle = np.arcsin(np.sqrt(limit.bound)) - margin / (2 * np.sqrt(max(rows * meeting, 1)))
        rate = max(np.sin(np.clip(angle, 0.0, np.pi / 2)) ** 2, 0.1 / rows)
        bounds[position] = (rate - limit.bound) * meeting if limit.condition_moves else rate
    return bounds


def _margins(trials: Trials, some: list[Trial], draws: dict[int, list[int]]) -> Floats:
    """For each rule, the fewest standard errors by which it keeps a limit."""
    joints, least = np.array([trial.outcome.joint(trials.prior) for trial in some]), np.full(len(some), np.inf)
    for position, limit in trials.goal.certified.items():
        if limit.rival is None:
            slack = np.arcsin(np.sqrt(limit.bound)) - np.arcsin(np.sqrt(_rates(limit, joints, limit.group)))
            margin = 2 * np.sqrt(draws[position][0] * _meeting(limit, joints)) * slack
        else:
            slack = limit.mean_bound - np.array([trial.rates[position] for trial in some])
            margin = slack / _pair_error(limit, joints, draws[position])
        least = np.minimum(least, margin)
    return least


def _rates(limit: Limit, joints: Floats, group: int) -> Floats:
    own = joints[:, group]
    return np.minimum(own[:, limit.counted].sum(axis=1) / np.maximum(own[:, limit.given].sum(axis=1), 1e-300), 1)


def _meeting(limit: Limit, joints: Floats) -> Floats:
    """The share of the rows that could meet the condition which do, under each rule."""
    if not limit.condition_moves:
        return np.ones(len(joints))
    own = joints[:, limit.group]
    return own[:, limit.given].sum(axis=1) / np.maximum(own[:, limit.classes].sum(axis=(1, 2)), 1e-300)


def _pair_error(limit: Limit, joints: Floats, draws: list[int]) -> Floats:
    """The two rates' standard errors, added up as their separate bounds will be."""
    rates = [
        (_rates(limit, joints, group) * rows + 1) / (rows + 2) for group, rows in zip(limit.groups, draws, strict=True)
    ]
    own, rival = (np.sqrt(rate * (1 - rate) / rows) for rate, rows in zip(rates, draws, strict=True))
    return (1 - limit.bound if limit.origin.kind == "ratio" else 1.0) * own + rival
