"""The arguments of `fit`, checked against each other and turned into arrays."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.basics.errors import InputError
from minrisk.criteria.base import Criterion, checked_criterion, checked_mapping, checked_share
from minrisk.data.cases import Cases
from minrisk.data.frames import as_array, as_rows, is_unnamed
from minrisk.data.labels import class_index, classes_of, read_labels, read_weights
from minrisk.data.names import Label, as_label, listed, matches, name_key, position_of, sorted_labels
from minrisk.data.rows import Rows
from minrisk.decision.scored import CostedCases
from minrisk.evidence.scores import Scores
from minrisk.solver.goal import Goal
from minrisk.theory.loss import Loss, correct_actions
from minrisk.theory.prior import prior_vector


@dataclass(frozen=True, eq=False)
class Task:
    criterion: Criterion
    goal: Goal
    cases: CostedCases
    """The rows of positive weight."""
    features: tuple[str, ...]
    array_columns: tuple[str, ...] | None
    given_prior: Floats | None
    novel: tuple[int, float] | None
    """The action for novel rows, and their rate."""
    seed: int

    def on(self, index: Ints) -> "Task":
        """The same task, on some of its cases."""
        return replace(self, cases=self.cases.take(index))


def read_task(
    criterion: Any,
    X: Any,
    y: Any,
    scores: Scores | None,
    *,
    prior: Mapping[Any, float] | None = None,
    sample_weight: Any = None,
    ignore: Iterable[Any] = (),
    novel: Mapping[Any, float] | None = None,
    seed: int = 0,
) -> Task:
    """`scores` is None where a model will be fitted to the features."""
    criterion, rows = checked_criterion(criterion), as_rows(X)
    if not len(rows):
        raise InputError("X has no rows. Give at least one row of each class.")
    if isinstance(seed, bool) or not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError(f"The seed is {seed!r}. Give a whole number, 0 or more.")
    y = _column_holding(y, rows) or y
    weights = read_weights(sample_weight, rows)
    if y is None:
        loss, labels = criterion.loss_for(_unlabelled_classes(criterion, rows, scores, prior)), None
    else:
        loss, labels = _labelled(criterion, rows, y)
    apart = {rows.resolve(name) for name in (y, sample_weight) if isinstance(name, str)}
    if isinstance(y, str) and any(rows.resolve(name) == rows.resolve(y) for name in loss.columns):
        raise InputError(f"The loss reads the target {y!r}, which is unknown when deciding. Use another column.")
    inputs = tuple(name for name in rows.columns if name not in apart)
    ignored = {_ignored(name, rows) for name in ([ignore] if isinstance(ignore, str | int) else ignore)}
    features = tuple(name for name in inputs if name not in ignored)
    if scores is None and not features:
        raise InputError(f"No column of {rows.source} is left to learn from. Add features, or ignore fewer.")
    given = Cases(rows, len(loss.classes), labels, weights, positions=np.arange(len(rows)))
    if weights is not None and not weights.all():
        if not weights.any():
            raise InputError("Every weight is zero. Give some rows a positive weight.")
        given = given.take(np.flatnonzero(weights))
    cases = given.viewed_as(CostedCases, losses=loss.values(given.rows))
    _require_every_class(cases, loss.classes)
    return Task(
        criterion,
        criterion.goal(loss, correct_actions(loss, cases.mean_loss())),
        cases,
        features,
        inputs if scores is None or is_unnamed(X) else None,
        None if prior is None else prior_vector(prior, loss.classes),
        _novel(novel, loss),
        int(seed),
    )


def _column_holding(y: Any, rows: Rows) -> str | None:
    """With `fit(criterion, table, table["class"])`, the answer must not be left among the features."""
    name = getattr(y, "name", None)
    if not isinstance(name, str) or name not in rows.columns or len(as_array(y)) != len(rows):
        return None
    own, given = rows.categories(name), read_labels(y, rows)
    return name if own.values == given.values and np.array_equal(own.codes, given.codes) else None


def _labelled(criterion: Criterion, rows: Rows, y: Any) -> tuple[Loss, Ints]:
    labels = read_labels(y, rows)
    seen = classes_of(labels)
    if len(seen) < 2 and criterion.given_loss is None:
        raise _one_class(seen[0])
    loss = in_types_of(seen, criterion.loss_for(seen))
    return loss, class_index(labels, loss.classes, rows)


def in_types_of(seen: Sequence[Label], loss: Loss) -> Loss:
    """A loss file's names are text; where the labels are numbers, so are the policy's classes and actions."""
    typed = {name_key(label): label for label in seen if not isinstance(label, str)}
    if not typed or not any(isinstance(label, str) for label in loss.classes):
        return loss

    def retyped(name: Label) -> Label:
        return typed.get(name_key(name), name) if isinstance(name, str) else name

    return Loss(
        {retyped(action): {retyped(j): cell for j, cell in row.items()} for action, row in loss.to_dict().items()}
    )


def _unlabelled_classes(criterion: Criterion, rows: Rows, scores: Scores | None, prior: Any) -> Sequence[Label]:
    if scores is None:
        raise InputError(
            "Learning from features needs labels. Give --target COLUMN (y in Python), or name columns that hold "
            "another model's output with --proba CLASS=COLUMN (model=Scores(...))."
        )
    if criterion.given_loss is not None:
        return criterion.given_loss.classes
    classes = list(scores.named_columns(rows))
    for names in (prior, scores.trained_prior, getattr(criterion, "max_error", None)):
        if len(classes) == 1 and isinstance(names, Mapping):
            classes += [as_label(name) for name in names if not matches(name, classes)]
    if len(classes) < 2:
        raise InputError(
            f"Only the class {listed(classes)} is named, so the other is unknown. Give a loss, labels, or a column "
            "for each class."
        )
    return sorted_labels(classes)


def _require_every_class(cases: Cases, classes: Sequence[Label]) -> None:
    if cases.labels is None or cases.shares.all():
        return
    if np.count_nonzero(cases.shares) == 1:
        raise _one_class(classes[int(cases.shares.argmax())])
    absent = listed(label for label, share in zip(classes, cases.shares, strict=True) if not share)
    raise InputError(
        f"No row of {cases.rows.source} has the class {absent}. Add rows of every class, or take it out of the loss."
    )


def _one_class(label: Label) -> InputError:
    return InputError(
        f"The labels hold only one class, {str(label)!r}, so there is nothing to tell apart. Check the target, and "
        "give rows of at least two classes."
    )


def _ignored(name: Any, rows: Rows) -> str:
    if isinstance(name, int) and str(name) not in rows.columns and 0 <= name < len(rows.columns):
        return rows.columns[name]
    return rows.resolve(str(name))


def _novel(novel: Any, loss: Loss) -> tuple[int, float] | None:
    if novel is None:
        return None
    given = checked_mapping(novel, "novel", "{'reject': 0.01}")
    if len(given) != 1:
        raise InputError(f"Novel rows take one action, but {len(given)} are named. Give one ACTION=RATE.")
    [(action, rate)] = given.items()
    try:
        position = position_of(action, loss.actions, "action", "novel")
    except InputError as error:
        raise InputError(f"{error} Or add it to the loss; --reject COST adds 'reject'.") from None
    return position, checked_share(rate, "The rate of novel rows")
