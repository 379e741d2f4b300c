"""What would make a fit's figures flatter it: leaks, copies, rare classes, and rows that are not independent."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from minrisk.basics.arrays import Ints
from minrisk.basics.errors import warn
from minrisk.basics.messages import option
from minrisk.data.cases import Cases
from minrisk.data.names import listed
from minrisk.evidence.base import Training
from minrisk.evidence.scores import Scores
from minrisk.learn.association import class_counts, error_removed, glance
from minrisk.learn.copies import copies_of, same_rows
from minrisk.learn.inputs import Task
from minrisk.learn.screen import holds_dates, is_repeated_key, usable_columns
from minrisk.summary.text.phrases import percent

_GIVES_AWAY = 0.95
"""The share of a blind guess's errors that a column must avoid, alone, to be suspect."""
_FEWEST_OF_A_CLASS = 10
_MANY_COPIES = 0.15
_BIRTH_NAME = re.compile(r"birth|born|\bdob\b", re.IGNORECASE)


def check_leaks(task: Task, model: Any) -> tuple[Task, list[str]]:
    """The task, with copies held together as groups, and notes. What deserves a warning gets one."""
    cases, sample, notes = task.cases, glance(task.cases), []
    features = () if isinstance(model, Scores) else task.features
    if task.hindsight and features:
        notes.append(f"Only the realised loss reads {listed(task.hindsight)}, so the model was not given it.")
    if cases.counts is not None:
        notes.append(
            f"The counts add up to {round(cases.counts.sum()):,} cases. A random {len(cases):,} stand for them, so the "
            "intervals are wider than all of them would give."
        )
    _warn_of_leaks(task, sample, features)
    _warn_of_rare_classes(task)
    notes += _hints_of_dependence(task, features)
    if task.lines.counts is not None:
        return task, notes
    if cases.weights is not None:
        _warn_if_weights_are_counts(cases, features or tuple(model.named_columns(cases.rows).values()))
    assert cases.labels is not None
    if features and cases.groups is None and cases.times is None and (copies := _copies(task)) is not None:
        extra = len(cases) - len(np.unique(copies))
        # A copy is no further draw, and an exact test on the distinct rows proves more than one on groups would.
        is_certified = task.goal.confidence is not None
        done = "Each row was used once" if is_certified else "Each row was kept in one fold with its copies"
        words = f"{extra:,} of the {len(cases):,} rows are copies of others. {done}"
        if extra < _MANY_COPIES * len(cases):
            notes.append(f"{words}.")
        else:
            warn(
                f"{words}, or the figures would flatter the policy. If a join or an upsampling made them, remove them. "
                f"If they are separate cases, give each line's number of cases with {option('counts')}."
            )
        firsts = np.sort(np.unique(copies * cases.class_count + cases.labels, return_index=True)[1])
        task = task.on(firsts) if is_certified else replace(task, cases=replace(cases, groups=copies))
    return task, notes


def _copies(task: Task) -> Ints | None:
    """Copies may differ in a column that no model is given, such as a row's number."""
    columns = usable_columns(task.cases.viewed_as(Training, features=task.features))
    return copies_of(task.cases, columns) if columns else None


def _warn_of_leaks(task: Task, sample: Cases, features: tuple[str, ...]) -> None:
    of_loss = [sample.rows.resolve(name) for name in task.goal.loss.columns]
    for name in dict.fromkeys([*of_loss, *features]):
        counts = class_counts(sample, name)
        if error_removed(counts) < _GIVES_AWAY:
            continue
        if name in of_loss:
            warn(
                f"The loss reads {name!r}, which all but gives away the class. If it is known only afterwards, the "
                "figures are far too good: decide on a loss that forecasts it, and measure what was paid with "
                f"{option('realised_loss')}."
            )
        # A good measurement may part the classes too, but it does not sit on one value for a whole class.
        elif not sample.rows.is_numeric(name) or _has_a_class_on_one_value(sample, name):
            warn(
                f"The column {name!r} all but gives away the class. If it is a copy of the target, or is known only "
                f"afterwards, the figures are far too good: leave it out with {option('ignore')}."
            )


def _has_a_class_on_one_value(sample: Cases, name: str) -> bool:
    values = sample.rows.numbers(name)
    of_classes = (values[sample.labels == j] for j in np.flatnonzero(sample.independent_draws >= _FEWEST_OF_A_CLASS))
    return any(np.unique(own, return_counts=True)[1].max() >= 0.9 * len(own) for own in of_classes)


def _warn_of_rare_classes(task: Task) -> None:
    cases = task.cases
    draws, unit = cases.independent_draws, "row" if cases.groups is None else "group"
    rare = np.flatnonzero((draws < _FEWEST_OF_A_CLASS) & (10 * draws <= draws.max()))
    if not len(rare):
        return
    names = listed(task.goal.loss.classes[j] for j in rare)
    size = f"{draws[rare[0]]} {unit}{'' if draws[rare[0]] == 1 else 's'}, {percent(cases.shares[rare[0]])} of all"
    subject = (
        f"Class {names} ({size}) is" if len(rare) == 1 else f"The classes {names}, with under 10 {unit}s each, are"
    )
    warn(
        f"{subject} too rare to learn or to measure, so the figures may be far from what new rows deliver. Add "
        f"{unit}s of it, or merge it with another class."
    )


def _hints_of_dependence(task: Task, features: tuple[str, ...]) -> list[str]:
    """A column that was offered as a feature gets a warning; one that the user has set aside, a note."""
    cases, notes = task.cases, []
    rows = task.lines.rows
    first = rows.block(0, min(len(rows), 20_000))
    for name in (*task.features, *task.ignored):
        hint = None
        if cases.groups is None and is_repeated_key(rows, name):
            hint = (
                f"The column {name!r} looks like a key that repeats. If rows that share it belong together, the "
                f"figures flatter the policy: give {option('groups', name)}."
            )
        elif (
            cases.times is None
            and not _BIRTH_NAME.search(name)
            and holds_dates(rows if name in features else first, name)
        ):
            hint = (
                f"The column {name!r} holds dates. If they say when the rows happened, the figures mix the future with "
                f"the past: give {option('time', name)} to measure each period by a fit to the ones before."
            )
        if hint and name in features:
            warn(hint)
        elif hint:
            notes.append(hint)
    return notes


def _warn_if_weights_are_counts(cases: Cases, columns: tuple[str, ...]) -> None:
    """A table of counts has one line for each set of values and class, and so most sets of values on several lines."""
    assert cases.labels is not None
    weights = cases.row_weights
    if (weights != np.floor(weights)).any() or weights.mean() < 2 or (same := same_rows(cases, columns, 0.2)) is None:
        return
    if len(np.unique(same * cases.class_count + cases.labels)) == len(cases):
        warn(
            "The weights look like counts of cases. A weight leaves each line one case, which falls whole into one "
            f"fold, so the policy and its figures may be far out. Give them with {option('counts')} instead."
        )
