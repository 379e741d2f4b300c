"""What would make a fit's figures flatter it: leaks, rare classes, dates and counts that are not named as such."""

import re

import numpy as np

from minrisk.assess.copies import same_rows
from minrisk.assess.experiment import differs_by
from minrisk.basics.arrays import Floats
from minrisk.basics.errors import InputError, warn
from minrisk.basics.messages import option
from minrisk.data.cases import Cases, group_size
from minrisk.data.names import listed
from minrisk.data.rows import Rows
from minrisk.evidence.base import Training
from minrisk.evidence.scores import Scores
from minrisk.learn.association import GIVES_AWAY, class_counts, error_removed, gives_away_the_action, glance
from minrisk.learn.inputs import Task
from minrisk.learn.screen import holds_dates
from minrisk.summary.text.phrases import percent

_FEWEST_OF_A_CLASS = 10
_SURE, _MOST_ROWS_BALANCED = 0.95, 50_000
_BIRTH_NAME = re.compile(r"birth|born|\bdob\b", re.IGNORECASE)


def check_leaks(task: Task) -> list[str]:
    """Notes on the task. What deserves a warning gets one."""
    cases, sample, notes = task.cases, glance(task.training), []
    features = () if isinstance(task.model, Scores) else task.features
    if task.hindsight and features:
        notes.append(f"Only the realised loss reads {listed(task.hindsight)}, so the model was not given it.")
    if cases.counts is not None:
        notes.append(
            f"The counts add up to {round(cases.counts.sum()):,} cases. A random {len(cases):,} stand for them, so the "
            "intervals are wider than all of them would give."
        )
    _warn_of_leaks(task, sample, features)
    if cases.taken is not None and cases.propensity is not None:
        _check_balance(cases, cases.propensity, features)
    if task.goal.loss.classes:
        _warn_of_rare_classes(task)
    if cases.times is None:
        notes += _hints_of_time(task, features)
    if task.lines.counts is None and cases.weights is not None:
        _warn_if_weights_are_counts(task.training, features or task.score_columns)
    return notes


def _warn_of_leaks(task: Task, sample: Training, features: tuple[str, ...]) -> None:
    of_loss = [sample.rows.resolve(name) for name in task.goal.loss.columns]
    for name in dict.fromkeys([*of_loss, *features]):
        if sample.values is not None and _is_the_number(sample.rows, name, sample.values):
            warn(
                f"The column {name!r} all but gives away the target. If it is a copy or a part of it, or is known only "
                f"afterwards, the figures are far too good: leave it out with {option('ignore')}."
            )
        if sample.values is not None or error_removed(class_counts(sample, name)) < GIVES_AWAY:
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


def _check_balance(cases: Cases, propensity: Floats, features: tuple[str, ...]) -> None:
    """Weighted by the logged chances, the rows of each action are alike in all that was known before it."""
    index = np.flatnonzero(propensity < _SURE)[:: 1 + len(cases) // _MOST_ROWS_BALANCED]
    some = cases.take(index)
    if len(some) < 0.9 * min(len(cases), _MOST_ROWS_BALANCED / 2) or not np.ptp(some.actions_taken):
        return
    weights, unlike = 1 / propensity[index], []
    weights *= weights.sum() / (weights @ weights) / group_size(some.groups)
    for name in features:
        if gives_away_the_action(some, name):
            raise InputError(
                f"The column {name!r} gives away the action taken, though the logged chances say that a lot chose it. "
                f"So it was filled in afterwards, and would hide what the action does. Leave it out with "
                f"{option('ignore')}."
            )
        if differs_by(some.actions_taken, some.rows, name, weights):
            unlike.append(name)
    if unlike:
        warn(
            f"The actions' rows differ in {listed(unlike)} by far more than the logged chances explain. Either those "
            "chances are wrong, or such a column was filled in after the action, which spoils the figures: leave it "
            f"out with {option('ignore')}."
        )


def _is_the_number(rows: Rows, name: str, values: Floats) -> bool:
    """Whether the column equals it in most rows, as sales do demand, or ranks the rows almost just as it does."""
    if not rows.is_numeric(name) or len(rows) < 3 * _FEWEST_OF_A_CLASS:
        return False
    own = np.nan_to_num(rows.numbers(name), nan=-np.inf)
    ranks = [np.unique(one, return_inverse=True)[1] for one in (own, values)]
    is_unusual = values != np.median(values)
    is_equal = is_unusual.any() and np.mean((own == values)[is_unusual]) > 0.7
    return bool(is_equal or (ranks[0].any() and ranks[1].any() and abs(np.asarray(np.corrcoef(ranks))[0, 1]) > 0.999))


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


def _hints_of_time(task: Task, features: tuple[str, ...]) -> list[str]:
    """A column that was offered as a feature gets a warning; one that the user has set aside, a note."""
    notes, rows = [], task.lines.rows
    first = rows.block(0, min(len(rows), 20_000))
    for name in (*task.features, *task.ignored):
        if _BIRTH_NAME.search(name) or not holds_dates(rows if name in features else first, name):
            continue
        hint = (
            f"The column {name!r} holds dates. If they say when the rows happened, the figures mix the future with "
            f"the past: give {option('time', name)} to measure each period by a fit to the ones before."
        )
        if name in features:
            warn(hint)
        else:
            notes.append(hint)
    return notes


def _warn_if_weights_are_counts(cases: Training, columns: tuple[str, ...]) -> None:
    """A table of counts has one line for each set of values and class, and so most sets of values on several lines."""
    weights = cases.row_weights
    if (weights != np.floor(weights)).any() or weights.mean() < 2 or (same := same_rows(cases, columns, 0.2)) is None:
        return
    if len(np.unique(same * cases.class_count + cases.labels)) == len(cases):
        warn(
            "The weights look like counts of cases. A weight leaves each line one case, which falls whole into one "
            f"fold, so the policy and its figures may be far out. Give them with {option('counts')} instead."
        )
