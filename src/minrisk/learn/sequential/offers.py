"""The caller's tests, checked against the rows and the other arguments of `fit`."""

import numpy as np

from minrisk.basics.errors import InputError
from minrisk.basics.size_limits import check_limit
from minrisk.data.names import listed, matches
from minrisk.data.rows import Rows
from minrisk.evidence.base import Evidence
from minrisk.evidence.scores import AnswerColumns, Scores, column_named
from minrisk.evidence.sequential.learnt import MOST_TESTS, LearntTest
from minrisk.learn.inputs import Task
from minrisk.learn.sequential.given import Test, checked_tests, costs_by_class


def learnt_tests(task: Task) -> tuple[LearntTest, ...]:
    loss, rows = task.goal.loss, task.cases.rows
    given = checked_tests(task.tests, [*loss.actions, *loss.classes])
    check_limit(len(given), MOST_TESTS, "tests", "Join those that are always ordered together, or leave some out.")
    found = tuple(_learnt(task, name, test) for name, test in given.items())
    needed_first = [*loss.columns, *(name for test in found for name in test.price_columns)]
    rows.require(needed_first)
    for quota in task.goal.quotas:
        rows.require(quota.columns)
        if any(matches(name, test.columns) for name in quota.columns for test in found):
            raise InputError(f"The limit {quota.text} reads a test's result. Use columns known from the start.")
    for test in found:
        for name in test.columns:
            if sum(name in other.columns for other in found) > 1:
                raise InputError(f"The column {name!r} belongs to several tests. Give it to one.")
            if matches(name, needed_first):
                raise InputError(
                    f"The loss or a cost reads {name!r}, which is unknown until the test {test.name!r} is done. Use a "
                    "column that is known from the start."
                )
        for name in map(rows.resolve, [*test.columns, *test.price_columns]):
            if name not in (*task.features, *task.ignored):
                raise InputError(f"The test {test.name!r} reads {name!r}, which is the target or has another role.")
    return found


def bound_scores(task: Task, scores: Scores, rows: Rows) -> Evidence:
    """The fusion calibrates the scores, so they need no prior. One of unknown scale is centred on `rows`."""
    classes = task.goal.loss.classes
    if scores.trained_prior is not None:
        raise InputError("With tests, scores are calibrated on the labels. Leave out the trained prior.")
    evidence = scores.bind(rows, classes, np.zeros(len(classes)))
    if scores.scale != "score":
        return evidence
    values = evidence.log_scores(rows)
    return evidence.replace(offset=-values[np.isfinite(values).all(axis=1)].mean(axis=0))


def _learnt(task: Task, name: str, test: Test) -> LearntTest:
    rows, classes = task.cases.rows, task.goal.loss.classes
    if test.columns is None and test.scores is None:
        raise InputError(
            f"To learn the test {name!r} from rows, say what it reveals with columns= or scores=. For known "
            "distributions (classes=), use solve."
        )
    if test.scores is None:
        columns = tuple(dict.fromkeys(column_named(rows, column) for column in test.columns or ()))
        words = tuple(column for column in columns if not rows.is_numeric(column))
        if ignored := [column for column in columns if column in task.ignored]:
            raise InputError(
                f"The test {name!r} reveals {listed(ignored)}, which is ignored. Leave out one of the two."
            )
    else:
        # Only the rows that have a result can be read as scores, and its columns say which those are.
        layout = test.scores.bind(rows, classes, np.zeros(len(classes)))
        columns, words = layout.columns, (layout.answer,) if isinstance(layout, AnswerColumns) else ()
    learnt = LearntTest(name=name, cost=costs_by_class(name, test, classes), columns=columns, words=words)
    if not (done := learnt.is_done(rows)).any():
        raise InputError(f"No row has a result of the test {name!r}, so its worth cannot be learnt. Leave it out.")
    return learnt if test.scores is None else learnt.replace(scores=bound_scores(task, test.scores, rows.where(done)))
