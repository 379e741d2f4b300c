"""Rows that are not independent, though no groups were named: copies count once, and a key groups its rows."""

from dataclasses import replace

import numpy as np

from minrisk.assess.chances import with_chances
from minrisk.assess.copies import INDEPENDENT, copies_of, firsts_of, originals_of, same_rows
from minrisk.assess.decided_batch import DecidedBatch
from minrisk.assess.roles import group_codes
from minrisk.basics.arrays import Floats
from minrisk.basics.errors import held_warnings, warn
from minrisk.basics.messages import option
from minrisk.data.splits import folds
from minrisk.decision.decider import Decider
from minrisk.evidence.base import Training
from minrisk.learn.inputs import Task
from minrisk.learn.keys import repeated_key
from minrisk.learn.procedures import FittedRule, across_splits
from minrisk.learn.screen import usable_columns
from minrisk.learn.unlabelled import batches_of
from minrisk.summary.text.phrases import number

_MANY_COPIES = 0.15
_INNER_FOLDS = 3


def with_dependence_found(task: Task) -> tuple[Task, list[str]]:
    """The task without its copies and with a key's groups, and notes that say so."""
    if task.roles.groups is not None or task.lines.counts is not None:
        return task, []
    scores = task.score_columns
    once, notes = _without_copies(task, scores), []
    if extra := len(task.cases) - len(once.cases):
        words = f"{extra:,} of the {len(task.cases):,} rows are copies of others. Each row was used once."
        if task.goal.quotas:
            read = dict.fromkeys(name for quota in task.goal.quotas for name in quota.columns)
            alike = f" with the same {' and '.join(map(repr, read))}" if read else ""
            words += f" Copies{alike} use up no quota."
        if extra < _MANY_COPIES * len(task.cases):
            notes.append(words)
        else:
            warn(f"{words} If they are separate cases, give {INDEPENDENT}.")
    columns = (*task.features, *task.ignored)
    in_use = {*scores, *map(task.rows.resolve, task.goal.columns)}
    candidates = [name for name in columns if name not in in_use and task.features != (name,)]
    if task.cases.groups is not None:
        notes.append(f"Rows of one time count as one group. If they are independent, give {INDEPENDENT}.")
        return once, notes
    if (key := repeated_key(once.training, candidates, columns)) is None:
        return once, notes
    codes = group_codes(task.rows.labels(key))
    cases = replace(once.cases, groups=codes[once.cases.positions])
    skipped = replace(once.skipped, groups=codes[once.skipped.positions])
    figures = ", and the figures are for new ones" if cases.times is None else " in the intervals"
    notes.append(
        f"Rows that share a value of {key!r} are alike, so they count as one group{figures}. If the rows are "
        f"independent, give {INDEPENDENT}."
    )
    return replace(once, cases=cases, skipped=skipped, roles=replace(task.roles, groups=key), key=key), notes


def _without_copies(task: Task, scores: tuple[str, ...]) -> Task:
    """Copies may differ in a column that no model is given, such as a row's number."""
    columns = tuple(name for name in task.features if name not in scores)
    # A join may add columns in which the copies differ, so scores are first compared alone.
    copies = copies_of(task.cases, (), scores)
    if copies is not None:
        columns = ()
    elif columns:
        glance = task.cases.take(slice(0, 20_000))
        columns = usable_columns(glance.viewed_as(Training, features=columns))
        copies = copies_of(task.cases, columns, scores) if columns else None
    if copies is None:
        return task
    skipped = task.skipped
    if len(skipped) > 1 and (same := same_rows(skipped, (*scores, *columns), 0)) is not None:
        skipped = skipped.take(firsts_of(same))
    once = replace(task.on(firsts_of(copies)), skipped=skipped)
    if not task.goal.quotas:
        return once
    # A case that comes again in another period, or for another amount, does compete for a place.
    compared = [*scores, *columns, *(name for quota in task.goal.quotas for name in quota.columns)]
    originals = originals_of(task.rows, compared, [once.cases, skipped])
    repeats = np.flatnonzero(originals != np.arange(len(originals)))
    return replace(once, competitors=replace(task.competitors, copies=repeats))


def guessed_groups(task: Task) -> str:
    """What to add to a guarantee's failure, which may be for want of groups that the user never named."""
    if task.key is None and (task.cases.groups is None or task.roles.groups is not None):
        return ""
    shared = "a time" if task.key is None else f"a value of {task.key!r}"
    return f" Rows that share {shared} count as one group. If the rows are independent, give {INDEPENDENT}."


def for_new_keys(task: Task) -> Task:
    """Without the key among the features, unless the times will show how often it recurs."""
    if task.cases.times is not None:
        return task
    return replace(task, features=tuple(name for name in task.features if name != task.key))


def across_keys(task: Task, key: str) -> FittedRule:
    """Values cannot tell whether keys will recur. So the fit may learn from the key, and is measured on new ones."""
    codes = group_codes(task.rows.labels(key))

    def fitted(some: Task) -> FittedRule:
        return across_splits(some, task.splitter(some.cases))

    def refitted(some: Task) -> Decider:
        return across_splits(some, folds(some.cases, _INNER_FOLDS, task.seed)).decider

    def grouped(batch: DecidedBatch) -> DecidedBatch:
        return DecidedBatch(batch.decider, replace(batch.cases, groups=codes[batch.cases.positions]), batch.replay)

    loose = replace(task, cases=replace(task.cases, groups=None))
    with held_warnings() as warnings:
        found = fitted(loose)
    if task.cases.times is not None or found.measured_on != "cross-validation":
        found = replace(found, batches=list(map(grouped, found.batches)))
    else:
        with held_warnings() as other_warnings:
            without_key = fitted(for_new_keys(task))
        on_known = _paid(task, found)
        gains = _paid(task, without_key) - on_known
        if gains.mean() <= gains.std() / np.sqrt(len(gains)):
            found, warnings = without_key, other_warnings
        else:
            cases, batches = with_chances(task.cases, for_new_keys(task).features, task.goal.loss.actions), []
            with held_warnings():
                for train, test in task.splitter(task.cases):
                    batches += batches_of(task, cases.take(test), refitted(loose.on(train)))
            found = replace(found, batches=batches)
            note = (
                f"The loss per row is {number(_paid(task, found).mean())} on new values of {key!r}, and "
                f"{number(on_known.mean())} on those that the policy has learnt from. If only new ones will come, "
                f"{option('groups', key)} fits for them, and gives {number((gains + on_known).mean())}."
            )
            found = replace(found, notes=[note, *found.notes], figures={"known_key_risk": float(on_known.mean())})
    warn(*warnings)
    return found


def _paid(task: Task, found: FittedRule) -> Floats:
    """Each row's loss, weighted so that the mean is the risk."""
    cases, paid = task.cases, np.zeros(len(task.rows))
    for batch in found.batches:
        own = batch.cases
        paid[own.positions] = batch.own_losses(own.paid)[own.labels, np.arange(len(own))]
    weights = cases.row_weights
    if task.given_prior is not None:
        weights = weights * (task.given_prior / cases.shares)[cases.labels]
    return paid[cases.positions] * weights / weights.mean()
