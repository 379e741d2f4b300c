"""Which rows are kept back to certify a guarantee: no more than the proof needs."""

from math import ceil
from statistics import NormalDist

import numpy as np

from minrisk.basics.arrays import Ints
from minrisk.basics.errors import InputError
from minrisk.basics.messages import option
from minrisk.data.cases import Cases
from minrisk.data.splits import Split, holdout
from minrisk.evidence.scores import Scores
from minrisk.learn.inputs import Task
from minrisk.learn.unlabelled import is_too_recent, unexplained
from minrisk.solver.constraint import ALL_ROWS
from minrisk.solver.dispatch import takes_thresholds
from minrisk.solver.guarantee.binomial_test import draws_to_prove, fence_alpha, require_draws

HALF = 0.5
_FEWEST_TO_LEARN_FROM = 10
_OF_OTHER_CLASSES = 0.6
"""The classes that no limit names are held out only to measure on, and so less."""
# With so few groups expected to err, the guarantee's margin costs far more than a rougher model does.
_FEW_ERRORS, _SHARE_OF_FEW_GROUPS = 30, 0.75
# With this many errors expected, the guarantee's margin is about 5% of the limit; more rows serve the model better.
_AMPLE_ERRORS = 1_000
_SHARE_OF_LATEST = 2 / 3
"""The other third of the latest rows teaches the model what has changed."""
_LEAST_SHARE = 0.05
# Outside scores need only a calibration, and a few rows of each class show whether they need that.
_ROWS_TO_CHECK, _ROWS_TO_CHECK_A_CLASS, _ROWS_THAT_CAN_SPARE_HALF = 200, 30, 20_000
SHARE_BESIDE_CALIBRATION = 0.7
FEWEST_EXPECTED = 10
"""Rows that are drawn whatever their class must still include the rarest."""


def first_share(task: Task) -> float:
    """The share of the rows to hold out until the others have shown how many the proof needs."""
    cases = task.cases
    if cases.times is not None:
        # Groups that are times themselves have no earlier rows to lose.
        return _SHARE_OF_LATEST if cases.groups is None or task.roles.groups is None else HALF
    # A short rule is learnt from the rows, even where the scores are not.
    if task.tests is not None or task.leaves is not None or not isinstance(task.model, Scores):
        return HALF
    if len(task.goal.certified) > 1 or len(cases) > _ROWS_THAT_CAN_SPARE_HALF:
        return HALF
    draws = cases.independent_draws
    # A rare class has little say in an error over all the classes.
    typical = draws.mean() if task.goal.certifies_errors else draws.min()
    to_check = _ROWS_TO_CHECK / draws.sum(), _ROWS_TO_CHECK_A_CLASS / typical, FEWEST_EXPECTED / draws.min()
    return max(1 - max(to_check), HALF)


def share_needed(task: Task, held: Split, margin: float) -> float:
    """The share that all but surely proves a rule that keeps the limits by `margin` standard errors on `held.train`."""
    assert task.goal.confidence is not None
    # The margin may owe two standard errors to luck, and the certifying rows may be three the other way.
    wanted = NormalDist().inv_cdf(task.goal.confidence) + 3
    share = len(held.train) / len(_eligible(task)) * (wanted / max(margin - 2, 1e-9)) ** 2
    return max(share, _LEAST_SHARE)


def certifying_split(task: Task, share: float) -> Split:
    """The test cases are those that no model may see. A smaller `share` gives a subset of them.

    With times, it is a share of the latest rows; and with groups too, those groups' earlier rows serve nothing.
    """
    cases, eligible = task.cases, _eligible(task)
    some = cases.take(eligible)
    test = eligible[holdout(some, _sizes(task, some, share), task.seed, by_class=is_by_class(task)).test]
    split = Split.holding_out(test, len(cases))
    if cases.groups is not None:
        split = Split(np.flatnonzero(~np.isin(cases.groups, cases.groups[test])), test)
    for side in split if task.goal.loss.classes else ():
        if not (own := cases.take(side).independent_draws).all():
            rare = int(own.argmin())
            draws, unit = int(cases.independent_draws[rare]), "row" if cases.groups is None else "group"
            count = f"one {unit}" if draws == 1 else f"only {draws} {unit}s"
            raise InputError(
                f"Class {str(task.goal.loss.classes[rare])!r} has {count}, and a guarantee needs some of each class "
                f"to learn from and some to hold out. Add rows, or use {option('confidence', None)}."
            )
    return split


def is_by_class(task: Task) -> bool:
    """Whether so many rows of each class are held out. A rate over several classes needs rows drawn regardless."""
    cases = task.cases
    is_a_plain_sample = cases.groups is None and cases.times is None and not len(unexplained(task))
    return is_a_plain_sample and not task.goal.mixes_classes


def _eligible(task: Task) -> Ints:
    """The cases that may certify: with times, the latest half of those whose labels have all had time to arrive."""
    cases = task.cases
    if cases.times is None:
        return np.arange(len(cases))
    times, is_settled = cases.times.values, ~is_too_recent(task, cases)
    start = np.quantile(times[is_settled], 0.5, method="higher") if is_settled.any() else np.inf
    for j, needed in enumerate(_needed(task)):
        # A class that has grown rare needs a longer stretch.
        own, draws = np.sort(times[is_settled & (cases.labels == j)]), needed / _SHARE_OF_LATEST + _FEWEST_TO_LEARN_FROM
        start = min([start, *own[-ceil(draws * len(own) / cases.independent_draws[j]) :][:1]])
    return np.flatnonzero(is_settled & (times >= start))


def _needed(task: Task) -> Ints:
    """For each class, the fewest independent draws that can prove its own limits."""
    goal = task.goal
    assert goal.confidence is not None
    is_fenced = task.cases.groups is None and takes_thresholds(goal, False)
    alpha, needed = fence_alpha(goal) if is_fenced else 1 - goal.confidence, np.zeros(task.cases.class_count, np.intp)
    for one in goal.certified.values():
        if (label := one.limit.label) is not None and one.group == ALL_ROWS:
            needed[label] = max(needed[label], draws_to_prove(one, alpha))
    return needed


def _sizes(task: Task, cases: Cases, share: float) -> Ints:
    """How many independent draws of each class to hold out. Only the counts decide."""
    goal, counts, needed, in_groups = task.goal, cases.independent_draws, _needed(task), cases.groups is not None
    held = np.ceil(share * counts * (_OF_OTHER_CLASSES if share <= HALF else 1.0))
    for one in goal.certified.values():
        if (label := one.limit.label) is None or one.group != ALL_ROWS:
            held = np.maximum(held, share * counts)
            continue
        draws, fewest = int(counts[label]), int(needed[label]) + _FEWEST_TO_LEARN_FROM
        why = f" ({needed[label]:,} to certify the rule, and {_FEWEST_TO_LEARN_FROM} others to learn it from)"
        require_draws(goal, one, draws, fewest, why, in_groups)
        has_few = in_groups and share == HALF and draws * one.bound < _FEW_ERRORS
        wanted = min((_SHARE_OF_FEW_GROUPS if has_few else share) * draws, _AMPLE_ERRORS / one.bound)
        held[label] = max(held[label], needed[label], wanted)
    return np.minimum(held, counts - 1).clip(0).astype(np.intp)
