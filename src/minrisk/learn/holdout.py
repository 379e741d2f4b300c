"""Which rows are kept back to certify a guarantee."""

import numpy as np

from minrisk.basics.errors import InputError
from minrisk.basics.messages import option
from minrisk.data.splits import Split, holdout
from minrisk.learn.inputs import Task
from minrisk.solver.constraint import ALL_ROWS
from minrisk.solver.dispatch import takes_thresholds
from minrisk.solver.guarantee.binomial_test import draws_to_prove, too_few_rows
from minrisk.solver.roc import fence_alpha

_FEWEST_TO_LEARN_FROM = 10
_LIMITED_SHARE = 0.5
_OTHER_SHARE = 0.3
# With so few groups expected to err, the guarantee's margin costs far more than a rougher model does.
_FEW_ERRORS, _SHARE_OF_FEW_GROUPS = 30, 0.75
# With this many errors expected, the guarantee's margin is about 5% of the limit; more rows serve the model better.
_AMPLE_ERRORS = 1_000


def certifying_split(task: Task) -> Split:
    """The test cases are those that no model may see, if they are to certify the task's guarantee.

    They are about half of each limited class, and some of the others to measure on. Only the counts decide how many.
    """
    goal, cases = task.goal, task.cases
    assert goal.confidence is not None
    in_clusters, counts = cases.groups is not None, cases.independent_draws
    alpha = fence_alpha(goal) if takes_thresholds(goal, False, in_clusters) else 1 - goal.confidence
    held = np.minimum(np.ceil(_OTHER_SHARE * counts), counts - 1)
    for one in goal.certified.values():
        if (label := one.limit.label) is None or one.group != ALL_ROWS or not one.bound:
            held = np.maximum(held, _LIMITED_SHARE * counts)
            continue
        draws, needed = int(counts[label]), draws_to_prove(one, alpha, in_clusters)
        if draws < needed + _FEWEST_TO_LEARN_FROM:
            why = f" ({needed:,} to certify the rule, and {_FEWEST_TO_LEARN_FROM} others to learn it from)"
            raise too_few_rows(goal, one, draws, needed + _FEWEST_TO_LEARN_FROM, why, in_clusters)
        share = _SHARE_OF_FEW_GROUPS if in_clusters and draws * one.bound < _FEW_ERRORS else _LIMITED_SHARE
        held[label] = max(held[label], needed, min(share * draws, _AMPLE_ERRORS / one.bound))
    split = holdout(cases, held.astype(np.intp), task.seed, by_class=is_by_class(task))
    for side in split:
        if not (own := cases.take(side).independent_draws).all():
            rare = int(own.argmin())
            raise InputError(
                f"Class {str(goal.loss.classes[rare])!r} has {_too_few(task, int(counts[rare]))}, and a guarantee "
                "needs some of each class to learn from and some to hold out. Add rows, or use "
                f"{option('confidence', None)}."
            )
    return split


def is_by_class(task: Task) -> bool:
    """Whether so many rows of each class are held out. A rate over several classes needs rows drawn regardless."""
    is_independent = task.cases.groups is None and task.cases.times is None
    return is_independent and all(one.limit.label is not None for one in task.goal.certified.values())


def _too_few(task: Task, draws: int) -> str:
    if task.cases.times is not None:
        return "no rows among the earlier ones, or none among the latest"
    unit = "row" if task.cases.groups is None else "group"
    return f"one {unit}" if draws == 1 else f"only {draws} {unit}s"
