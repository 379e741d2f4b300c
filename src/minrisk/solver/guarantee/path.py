"""The rules that a guarantee tests, from the safest to the loosest. No certifying label has a say in them."""

from itertools import compress

import numpy as np

from minrisk.basics.arrays import Floats
from minrisk.data.cases import group_size
from minrisk.solver.constraint import Constraint
from minrisk.solver.goal import SLACK, Dual, Goal
from minrisk.solver.guarantee.confidence import Certifier
from minrisk.solver.sample import Sample
from minrisk.solver.trials import Trial, Trials
from minrisk.solver.tuning import RISES, overshoot, tune

_TIGHTER = np.concatenate([np.arange(0, 3.5, 0.2), [4, 5, 6.5, 8, 11, 16]])
_LOOSER = -np.arange(0.5, 3.1, 0.5)
"""Margins, in standard errors of the certifying rows."""
_FINE_RISES: Floats = np.concatenate([np.arange(0.25, 14, 0.25), RISES[5:]])
_MOST_RULES = 100
_SLACK_MARGIN = 2.0
_ABOUT_AS_SAFE = 0.1
"""Within this share of the widest margin."""
_STRICTER = np.exp(-0.2 * np.arange(1, 25) ** 1.3)
_SURE_MARGIN, _MARGIN_OF_HALF_THE_ROWS = 7.0, 0.7


def safest_first(trials: Trials, start: Dual, certifier: Certifier) -> list[Trial]:
    goal = trials.goal
    draws = {
        position: [certifier.effective_draws(constraint, group) for group in constraint.groups]
        for position, constraint in goal.certified.items()
    }
    least = _LOOSER[-1] if certifier.sample.clusters is None else 0.0
    free = trials.attempt(Dual(start.prior, start.multipliers * ~goal.is_firm))
    passes = 12 if len(goal.constraints) == 1 else 24
    safest = _follow(trials, start, draws, _TIGHTER, passes)
    # Outside probabilities may be far too sure, and the rule that can be proved then lies among these.
    firmer = overshoot(trials, safest, _FINE_RISES if len(goal.certified) == 1 else RISES)
    firmest = firmer[-1].dual or safest
    # However large its multiplier, a rate among chosen rows takes each row whose chance is under the bound.
    moving = {position: one.bound for position, one in goal.certified.items() if one.limit.condition_moves}
    is_in_doubt = bool(moving) and len(goal.certified) == 1
    for share in _STRICTER if is_in_doubt else ():
        trials.attempt_for(goal.with_bounds({position: share * bound for position, bound in moving.items()}), firmest)
    if least < 0:
        # The certifying rows may prove a rule that the tuning rows, by their own luck, found just too loose.
        _follow(trials, trials.best().dual or start, draws, _LOOSER, passes)
    usable = [one for one in trials.seen if one.dual and not (goal.usage(one.rates)[~goal.is_firm] > 1 + SLACK).any()]
    if not usable:
        return []
    margins = _margins(trials, usable, draws)
    if goal.has_free_rule and free in usable and (own := margins[usable.index(free)]) > _SLACK_MARGIN:
        # The limits leave it alone, so a rule that seems to beat it on the tuning rows is only luckier.
        is_safer = (margins > own) & np.array([one.value > free.value for one in usable])
        return [*_by_margin(list(compress(usable, is_safer)), margins[is_safer], own), free]
    path = _by_margin(usable, margins, least)
    if not path:
        return []
    if is_in_doubt:
        # A rule that takes few rows may seem safest, and yet fail by a single error, which would end the testing.
        safety = _margins(trials, path, draws, more_errors=1)
        first = safety.round(1).argmax()
        if goal.certifies_errors:
            # The surest few answers are seldom as sure as they claim, so of rules about as safe, the loosest is first.
            first = np.flatnonzero(safety >= safety.max() - _ABOUT_AS_SAFE * abs(safety.max()))[-1]
        path = path[int(first) :]
        return [*_stricter_than(path[0], usable, margins), *path]
    if len(goal.constraints) == 1:
        # These rules are nested. The tuning rows cannot tell apart those without an error, and the certifying rows may.
        return [*(one for one in reversed(firmer) if one.rates[0] <= path[0].rates[0]), *path]
    return path


def _stricter_than(first: Trial, trials: list[Trial], margins: Floats) -> list[Trial]:
    """The widest margin rests on the probabilities. Where there is room to spare, these go first."""
    is_sure = margins >= max(_SURE_MARGIN, _MARGIN_OF_HALF_THE_ROWS * margins.max())
    stricter = {one.value: one for one in compress(trials, is_sure) if one.value > first.value}
    return [stricter[value] for value in sorted(stricter, reverse=True)]


def free_margin(goal: Goal, sample: Sample) -> float:
    """By how many standard errors of these rows the rule W = λ keeps its limits, capacities aside."""
    if not goal.has_free_rule:
        return -np.inf
    population = sample.under_posteriors() if sample.labels is None else sample.under_labels()
    trials, count = Trials(goal, population), len(sample.log_scores)
    free = trials.attempt(Dual(population.prior, np.zeros(len(goal.constraints))))
    mass = free.outcome.joint(population.prior).sum(axis=2) * count / group_size(sample.clusters)
    draws = {
        position: [max(int(mass[group] @ one.limit.classes), 1) for group in one.groups]
        for position, one in enumerate(goal.constraints)
        if goal.is_firm[position]
    }
    return float(_margins(trials, [free], draws)[0])


def _by_margin(trials: list[Trial], margins: Floats, least: float) -> list[Trial]:
    """From the rule with the widest margin, each next rule is the one of widest margin among those that are better.

    A precision is not safest where the threshold is highest: there, too few rows are left to prove it.
    """
    path: list[Trial] = []
    for position in np.lexsort((np.array([trial.value for trial in trials]), -margins.round(1))):
        if margins[position] >= least and (not path or trials[position].value < path[-1].value):
            path.append(trials[position])
    # Far from the boundary, every rule passes; a few steps there are enough.
    return path if len(path) <= _MOST_RULES else [*path[:-_MOST_RULES:10], *path[-_MOST_RULES:]]


def _follow(trials: Trials, start: Dual, draws: dict[int, list[int]], margins: Floats, passes: int) -> Dual:
    """Tune for each margin in turn, while that can be met. Returns the dual values of the last that was."""
    near = trials.attempt(start)
    for step, margin in enumerate(margins):
        bounds = _tightened(trials, near, draws, margin)
        tune(trials, start, 0.1 if step else 0.3, bounds, passes=passes if step else 60)
        if step and len(bounds) > 1 and trials.best(bounds).dual is None:
            # Limits that pull against each other must move together, which takes a longer search.
            tune(trials, start, 0.5, bounds, passes=100)
        best = trials.best(bounds)
        if trials.goal.excess(best.rates, bounds):
            break
        if best.dual is not None:
            start, near = best.dual, best
    return start


def _tightened(trials: Trials, near: Trial, draws: dict[int, list[int]], margin: float) -> Floats:
    """Bounds on the tables' means that leave `margin` standard errors, for rules like `near`."""
    goal, joint = trials.goal, near.outcome.joint(trials.prior)
    bounds = goal.bounds.copy()
    for position, constraint in goal.certified.items():
        rows, meeting = draws[position][0], float(_meeting(constraint, joint[None])[0])
        if constraint.rival is not None:
            bounds[position] -= margin * _pair_error(constraint, joint[None], draws[position])[0]
            continue
        # On the arcsine scale, a rate's standard error is 1 / (2 √n) whatever the rate.
        angle = np.arcsin(np.sqrt(constraint.bound)) - margin / (2 * np.sqrt(max(rows * meeting, 1)))
        rate = max(np.sin(np.clip(angle, 0.0, np.pi / 2)) ** 2, 0.1 / rows)
        bounds[position] = (rate - constraint.bound) * meeting if constraint.limit.condition_moves else rate
    return bounds


def _margins(trials: Trials, some: list[Trial], draws: dict[int, list[int]], more_errors: int = 0) -> Floats:
    """For each rule, the fewest standard errors by which it keeps a limit."""
    joints, least = np.array([trial.outcome.joint(trials.prior) for trial in some]), np.full(len(some), np.inf)
    for position in draws:
        if (constraint := trials.goal.constraints[position]).rival is None:
            rows = draws[position][0] * _meeting(constraint, joints).clip(0)
            rates = np.minimum(_rates(constraint, joints, constraint.group) + more_errors / np.maximum(rows, 1), 1)
            margin = 2 * np.sqrt(rows) * (np.arcsin(np.sqrt(constraint.bound)) - np.arcsin(np.sqrt(rates)))
        else:
            slack = constraint.mean_bound - np.array([trial.rates[position] for trial in some])
            margin = slack / _pair_error(constraint, joints, draws[position])
        least = np.minimum(least, margin)
    return least


def _rates(constraint: Constraint, joints: Floats, group: int) -> Floats:
    return np.nan_to_num(constraint.rate(joints, group)).clip(0, 1)


def _meeting(constraint: Constraint, joints: Floats) -> Floats:
    """The share of the rows that could meet the condition which do, under each rule."""
    if not constraint.limit.condition_moves:
        return np.ones(len(joints))
    own = joints[:, constraint.group]
    return own[:, constraint.given].sum(axis=1) / np.maximum(own[:, constraint.limit.classes].sum(axis=(1, 2)), 1e-300)


def _pair_error(constraint: Constraint, joints: Floats, draws: list[int]) -> Floats:
    """The two rates' standard errors, added up as their separate bounds will be."""
    rates = [
        (_rates(constraint, joints, group) * rows + 1) / (rows + 2)
        for group, rows in zip(constraint.groups, draws, strict=True)
    ]
    own, rival = (np.sqrt(rate * (1 - rate) / rows) for rate, rows in zip(rates, draws, strict=True))
    return (1 - constraint.bound if constraint.limit.kind == "ratio" else 1.0) * own + rival
