"""Which rows are kept back to certify a guarantee."""

import numpy as np

from minrisk.basics.errors import InputError
from minrisk.data.splits import Split, holdout
from minrisk.learn.inputs import Task
from minrisk.solver.dispatch import takes_thresholds
from minrisk.solver.guarantee.binomial import rows_needed
from minrisk.solver.guarantee.certify import too_few_rows
from minrisk.solver.roc import fence_doubt

_FEWEST_TO_LEARN_FROM = 10
_LIMITED_SHARE = 0.5
_OTHER_SHARE = 0.3
# With this many errors expected, the guarantee's margin is about 5% of the limit; more rows serve the model better.
_AMPLE_ERRORS = 1_000


def certifying_split(task: Task) -> Split:
    """The test cases are those that no model may see, if they are to certify the task's guarantee.

    They are about half of each limited class, and some of the others to measure on. Only the counts decide how many.
    """
    goal, labels = task.goal, task.cases.labels
    assert labels is not None
    assert goal.confidence is not None
    doubt = fence_doubt(goal) if takes_thresholds(goal, ranks_only=False) else 1 - goal.confidence
    counts = np.bincount(labels)
    held = np.minimum(np.ceil(_OTHER_SHARE * counts), counts - 1)
    for position, limit in goal.error_limits.items():
        rows, needed = int(counts[limit.label]), rows_needed(limit.bound, doubt)
        if rows < needed + _FEWEST_TO_LEARN_FROM:
            why = f" ({needed:,} to certify the rule, and {_FEWEST_TO_LEARN_FROM} others to learn it from)"
            raise too_few_rows(goal, position, rows, needed + _FEWEST_TO_LEARN_FROM, why)
        held[limit.label] = max(held[limit.label], needed, min(_LIMITED_SHARE * rows, _AMPLE_ERRORS / limit.bound))
    if not held.all():
        raise InputError(
            f"Class {str(goal.loss.classes[int(held.argmin())])!r} has one row, and a guarantee needs some of each "
            "class to learn from and some to hold out. Add rows, or use --confidence none."
        )
    return holdout(task.cases, held.astype(np.intp), task.seed)
