"""The arguments of `fit`, checked against each other and turned into arrays."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from hashlib import sha256
from typing import Any, TypeVar, cast

import numpy as np

from minrisk.assess.quota_checks import Competitors
from minrisk.assess.roles import Roles
from minrisk.basics.arrays import Floats, Ints
from minrisk.basics.errors import InputError, amended
from minrisk.basics.messages import option
from minrisk.criteria.base import Criterion, checked_criterion, checked_mapping, checked_share
from minrisk.data.cases import Cases
from minrisk.data.counts import drawn_out
from minrisk.data.frames import as_rows, is_unnamed
from minrisk.data.labels import classes_of
from minrisk.data.names import Label, as_label, listed, matches, name_key, position_of, sorted_labels
from minrisk.data.quota_periods import names_periods
from minrisk.data.reading import Reading
from minrisk.data.rows import Categories, Rows
from minrisk.data.splits import Split, Splitter, splitter_of
from minrisk.data.times import duration
from minrisk.decision.scored import CostedCases, with_groups
from minrisk.evidence.base import Training
from minrisk.evidence.calibration.select import check_method
from minrisk.evidence.models.gaussian.model import Gaussian
from minrisk.evidence.models.trees.tree import MOST_LEAVES
from minrisk.evidence.numbers.given import Forecast
from minrisk.evidence.scores import Scores
from minrisk.evidence.sequential.base import done_column
from minrisk.learn.exploring import exploring
from minrisk.learn.forecast_inputs import about_target, check_not_a_quantity, refuse_class_options, require_variety
from minrisk.solver.goal import Goal
from minrisk.theory.loss import Loss, correct_actions
from minrisk.theory.loss_values import LossValues
from minrisk.theory.prior import prior_vector

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Task:
    criterion: Criterion
    goal: Goal
    cases: CostedCases
    """The rows of positive weight."""
    model: Any
    """As `fit` takes it; or any function from a `Training` to an `Evidence`."""
    calibrate: str
    splitter: Splitter
    features: tuple[str, ...]
    array_columns: tuple[str, ...] | None
    given_prior: Floats | None
    novel: tuple[int, float] | None
    """The action for novel rows, and their rate."""
    seed: int
    delay: float
    """How long a label takes to arrive, in the unit of the times."""
    lines: Cases
    """The cases as the caller gave them, before counts were drawn out and rows of weight 0 dropped."""
    skipped: Cases
    """The rows that have no label yet."""
    rows: Rows
    """The caller's whole table."""
    competitors: Competitors
    ignored: tuple[str, ...]
    hindsight: tuple[str, ...]
    """The columns that only the realised loss reads."""
    tests: Any
    """As the caller gave them; None if there are none."""
    roles: Roles
    """As the caller gave them, but for `groups` once a `key` is found."""
    target: str | None = None
    """The column of the labels, if it was named."""
    fits: dict[tuple[object, ...], Any] | None = None
    """Where models are kept, if the task may be done again with another bound or price."""
    key: str | None = None
    """The column that was found to group the rows."""
    leaves: int | None = None
    """The most that the policy may have, if it is to be a short rule."""
    periods: tuple[str, ...] = ()
    """The columns that were added to `ignored`, since they number a quota's periods."""

    def fitted_once(self, splits: Sequence[Split], fit: Callable[[], T], *key: object) -> T:
        """`fit` may depend on the cases, the splits and the `key`, but on no bound or price."""
        if self.fits is None:
            return fit()
        positions = [self.cases.rows.row_numbers(), *(side for split in splits for side in split)]
        key = (*key, *(sha256(np.ascontiguousarray(one).data).digest() for one in positions))
        if key not in self.fits:
            self.fits[key] = fit()
        return cast(T, self.fits[key])

    def prior_or(self, shares: Floats) -> Floats:
        """The class shares to decide under."""
        return shares if self.given_prior is None else self.given_prior

    @property
    def score_columns(self) -> tuple[str, ...]:
        """Those that another model has filled."""
        return tuple(self.model.named_columns(self.rows).values()) if isinstance(self.model, Scores) else ()

    @property
    def training(self) -> Training:
        return self.cases.viewed_as(Training, features=self.features, seed=self.seed)

    def on(self, index: Ints) -> "Task":
        """The same task, on some of its cases."""
        return replace(self, cases=self.cases.take(index))


def read_task(
    criterion: Any,
    X: Any,
    y: Any,
    model: Any,
    *,
    calibrate: str = "auto",
    folds: Any = 0,
    prior: Mapping[Any, float] | None = None,
    ignore: Iterable[Any] = (),
    novel: Mapping[Any, float] | None = None,
    seed: int = 0,
    reading: Reading | None = None,
    tests: Any = None,
    leaves: Any = None,
    explore: Any = 0.0,
    **other_roles: Any,
) -> Task:
    scores, criterion, rows = scores_of(model), checked_criterion(criterion), as_rows(X)
    check_method(calibrate)
    if reading is not None:
        rows.require(column for column, _ in reading.named_columns())
        rows = rows.read_as(reading)
    if not len(rows):
        raise InputError("X has no rows. Give at least one row of each class.")
    if isinstance(seed, bool) or not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError(f"The seed is {seed!r}. Give a whole number, 0 or more.")
    roles = Roles(y=y, **other_roles).by_name(rows)
    is_number = criterion.given_loss is not None and not criterion.given_loss.classes
    if criterion.given_loss is not None and is_number:
        loss, labels = about_target(criterion.given_loss, roles, rows, criterion.columns), None
    elif roles.y is None:
        loss, labels = criterion.loss_for(_unlabelled_classes(criterion, rows, scores, prior)), None
    else:
        labels = roles.labels(rows)
        loss = _loss_for(criterion, labels, scores is not None)
    target = rows.resolve(roles.y) if isinstance(roles.y, str) else None
    if target is not None and target in map(rows.resolve, loss.columns):
        raise InputError(f"The loss reads the target {roles.y!r}, which is unknown when deciding. Use another column.")
    realised = roles.realised_for(loss)
    hindsight = {*map(rows.resolve, realised.columns)} - {*map(rows.resolve, loss.columns)} if realised else set()
    apart = {*map(rows.resolve, [*roles.named, *roles.optional_in(rows.columns)]), *hindsight}
    apart |= {name for name in rows.columns if loss.choice and matches(name, loss.actions)}
    inputs = tuple(name for name in rows.columns if name not in apart)
    ignored = {_ignored(name, rows) for name in ([ignore] if isinstance(ignore, str | int) else ignore)}
    test_names = list(map(str, tests)) if isinstance(tests, Mapping) else []
    marks = list(map(done_column, test_names))
    features = tuple(name for name in inputs if name not in ignored and not (marks and matches(name, marks)))
    if scores is None and not features and not is_number:
        raise InputError(f"No column of {rows.source} is left to learn from. Add features, or ignore fewer.")

    lines, skipped = roles.read(rows, loss, labels)
    given = lines if lines.counts is None else drawn_out(lines, int(seed))
    if given.weights is not None:
        given = given.where(given.weights > 0)
    if not len(given):
        raise InputError("Every weight is zero. Give some rows a positive weight or count.")
    if is_number or roles.taken is not None:
        refuse_class_options(loss, roles, prior=prior, novel=novel, tests=tests or None)
        require_variety(given, loss)
        # What each action is expected to lose comes from the forecast, later.
        cases = given.viewed_as(CostedCases, losses=LossValues(np.zeros((len(loss.actions), 1))))
    else:
        paid = None if realised is None else realised.values(given.rows, given.labels)
        cases = given.viewed_as(CostedCases, losses=loss.values(given.rows), realised=paid)
    if loss.classes:
        _require_every_class(cases, loss.classes)
    goal = goal_of(criterion, loss, cases, test_names, explore)
    roles.refuse_counts_under(bool(goal.quotas))
    if target is not None and target in map(rows.resolve, goal.columns):
        raise InputError(
            f"A limit reads the target {roles.y!r}, which is unknown when deciding. Write P(ACTION | CLASS)."
        )
    delay = duration(roles.delay, cases.times, "The delay") if cases.times and roles.delay is not None else 0.0
    periods = _numbered_periods(goal, rows, features) if isinstance(model, str | Gaussian) else ()
    features, ignored = tuple(name for name in features if name not in periods), {*ignored, *periods}
    return Task(
        criterion,
        goal,
        replace(cases, losses=with_groups(cases.losses, goal.grouping, cases.rows)),
        model,
        calibrate,
        splitter_of(folds, int(seed), delay),
        features,
        inputs if scores is None or is_unnamed(X) else None,
        None if prior is None else prior_vector(prior, loss.classes),
        _novel(novel, loss),
        int(seed),
        delay,
        lines,
        skipped,
        rows,
        Competitors(rows),
        tuple(name for name in inputs if name in ignored),
        tuple(name for name in rows.columns if name in hindsight - ignored),
        None if tests == {} else tests,
        roles,
        target,
        leaves=None if leaves is None else _leaves(leaves, goal, bool(tests), novel is not None),
        periods=periods,
    )


def _numbered_periods(goal: Goal, rows: Rows, features: Sequence[str]) -> tuple[str, ...]:
    """New rows will have later numbers. With nothing else to go on, the period is meant as the feature."""
    named = {rows.resolve(one.per) for one in goal.quotas if one.per and (one.unit or names_periods(one.per))}
    periods = tuple(name for name in features if name in named and rows.is_numeric(name))
    return periods if len(periods) < len(features) else ()


def scores_of(model: object) -> Scores | None:
    """`model` if it names columns of scores; None if it is to be fitted."""
    if not isinstance(model, str | Scores | Gaussian | Forecast | Mapping):
        raise InputError(
            f"model must be a name such as 'gaussian', or Scores(...), not {type(model).__name__}. For a scikit-learn "
            "classifier, use DecisionClassifier(criterion, model=...)."
        )
    return model if isinstance(model, Scores) else None


def goal_of(criterion: Criterion, loss: Loss, cases: CostedCases, tests: Sequence[str], explore: Any) -> Goal:
    if loss.classes and cases.taken is None:
        goal = criterion.goal(loss, correct_actions(loss, cases.mean_loss()), cases.rows, tests)
    else:
        goal = criterion.forecast_goal(loss, cases.rows)
    return exploring(goal, explore, bool(tests))


def _leaves(leaves: Any, goal: Goal, has_tests: bool, has_novel: bool) -> int:
    if isinstance(leaves, bool) or not isinstance(leaves, int | np.integer) or not 2 <= leaves <= MOST_LEAVES:
        raise InputError(f"{option('leaves', leaves)} is not usable. Give a whole number from 2 to {MOST_LEAVES}.")
    conflicts = {
        "a quota: the rows of a leaf are alike, so it cannot say which get the places. Limit a share instead, with "
        f"{option('capacity', ...)}": bool(goal.quotas),
        "tests: it gives each row its action at once. Drop one of the two; a policy with tests prints its own "
        "protocol": has_tests,
        f"{option('novel')}: novelty is judged by the full model, and not by plain conditions. Drop one": has_novel,
        "an action that is a number: a leaf names its action. Name a few amounts as actions": bool(goal.loss.choice),
        f"{option('randomize')}: it gives all the rows of a leaf one action. Drop one": goal.randomize,
    }
    for words, is_asked in conflicts.items():
        if is_asked:
            raise InputError(f"A short rule ({option('leaves', leaves)}) does not go with {words}.")
    return int(leaves)


def _loss_for(criterion: Criterion, labels: Categories, has_scores: bool) -> Loss:
    seen = classes_of(labels.take(np.flatnonzero(labels.codes >= 0)) if labels.codes.min() < 0 else labels)
    if not seen:
        raise InputError("No row has a label. Check the target.")
    check_not_a_quantity(labels, seen, criterion.given_loss, has_scores)
    if len(seen) < 2 and criterion.given_loss is None:
        raise _one_class(seen[0])
    return in_types_of(seen, criterion.loss_for(seen))


def in_types_of(seen: Sequence[Label], loss: Loss) -> Loss:
    """A loss file's names are text; where the labels are numbers, so are the policy's classes and actions."""
    typed = {name_key(label): label for label in seen if not isinstance(label, str)}
    if not typed or not any(isinstance(label, str) for label in loss.classes):
        return loss

    def retyped(name: Label) -> Label:
        return typed.get(name_key(name), name) if isinstance(name, str) else name

    return Loss(
        {retyped(action): {retyped(j): cell for j, cell in row.items()} for action, row in loss.to_dict().items()},
        correct={retyped(action): map(retyped, labels) for action, labels in loss.correct.items()},
    )


def _unlabelled_classes(criterion: Criterion, rows: Rows, scores: Scores | None, prior: Any) -> Sequence[Label]:
    if scores is None:
        raise InputError(
            f"Learning from features needs labels. Give {option('y', ...)}, or name columns that hold another model's "
            f"output with {option('proba', ...)}."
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
    with amended(InputError, after=f" Or add it to the loss; {option('reject', ...)} adds 'reject'."):
        position = position_of(action, loss.actions, "action", "novel")
    return position, checked_share(rate, "The rate of novel rows")
