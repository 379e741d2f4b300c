"""The exact operating point of any criterion on a two-class score."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from minrisk.basics.arrays import Bools, Floats
from minrisk.basics.errors import InputError
from minrisk.criteria.base import Criterion, checked_criterion
from minrisk.data.frames import as_array, as_rows
from minrisk.data.labels import class_index, classes_of, read_labels, read_weights
from minrisk.data.names import Label, as_label, listed, position_of
from minrisk.data.rows import Rows
from minrisk.learn.inputs import in_types_of
from minrisk.solver.dispatch import warn_if_indiscriminate
from minrisk.solver.goal import Goal, Outcome
from minrisk.solver.guarantee.binomial_test import binomial_tests
from minrisk.solver.guarantee.certify import refuse_unequal_weights
from minrisk.solver.order_statistic import is_textbook, order_statistic_rule
from minrisk.solver.regret import goal_in_regrets
from minrisk.solver.roc import is_fenced, threshold_solution
from minrisk.solver.sample import Sample
from minrisk.summary.figures import named
from minrisk.theory.loss import Loss, correct_actions
from minrisk.theory.posterior import two_class_scores
from minrisk.theory.prior import prior_vector
from minrisk.theory.roc import least_risk_cuts
from minrisk.theory.roc_pruning import contending_ladder
from minrisk.theory.rule import Rule, ThresholdRule


@dataclass(frozen=True)
class OperatingPoint:
    """Bands of the score. A row takes `actions[b]`, where b counts the `thresholds` that its score exceeds.

    The figures are those of the rows that chose the thresholds.
    """

    thresholds: tuple[float, ...]
    actions: tuple[Label, ...]
    probabilities: tuple[dict[Label, float], ...]
    """Each band's chance of each action. Only a random rule has several; `actions` then names the likeliest."""
    risk: float
    class_risk: dict[Label, float]
    class_error: dict[Label, float]


def best_thresholds(
    criterion: Criterion,
    score: Any,
    y: Any,
    positive: Any = None,
    *,
    prior: Mapping[Any, float] | None = None,
    sample_weight: Any = None,
    seed: int = 0,
) -> OperatingPoint:
    """Find the best thresholds on a two-class score of any scale.

    Parameters
    ----------
    criterion : MinError, MinRisk, Minimax or NeymanPearson
        What makes one rule better than another.
    score : array
        One number for each row, higher for the class `positive`.
    y : array
        Each row's class.
    positive : class, optional
        It may be left out where the labels are 0 and 1, −1 and 1, or False and True.
    prior : dict, optional
        The class shares in deployment, if they differ from the labels'.
    sample_weight : array, optional
        How much each row counts.
    seed : int
        The seed with which a random rule breaks ties.

    Returns
    -------
    OperatingPoint
        Its `thresholds`, `actions` and `probabilities`, and its `risk`, `class_risk` and `class_error` on these rows.

    Raises
    ------
    InputError
        If a score is missing, or there are not exactly two classes.
    InfeasibleError
        If the limits cannot be met, or cannot be guaranteed on so few rows.

    Examples
    --------
    >>> import minrisk as mr
    >>> mr.best_thresholds(mr.MinError(), [1, 2, 4, 5], [0, 0, 1, 1]).thresholds
    (3.0,)
    """
    criterion = checked_criterion(criterion)
    rows, scores = _read_scores(score)
    loss, is_positive = _read_classes(criterion, rows, y, positive)
    weights = read_weights(sample_weight, rows)
    if weights is not None:
        scores, is_positive, weights = scores[weights > 0], is_positive[weights > 0], weights[weights > 0]
    totals = _mass(np.True_, is_positive, weights)
    if not totals.all():
        raise InputError(f"No row has the class {str(loss.classes[totals.argmin()])!r}. Give rows of both classes.")
    goal = criterion.goal(loss, correct_actions(loss, loss.matrix))
    if others := [limit.text for limit in goal.limits if not limit.is_simple]:
        raise InputError(
            f"best_thresholds limits only how often an action is taken, on one class or on all, and not {others[0]}. "
            "Use fit(criterion, X, y, model=Scores(score=...))."
        )
    shares = totals / totals.sum() if prior is None else prior_vector(prior, loss.classes)
    rule = _best_rule(goal, scores, is_positive, weights, totals, shares, seed)

    thresholds = np.unique(np.concatenate([part.thresholds for part in _parts(rule)]))
    chances = np.zeros((len(thresholds) + 1, len(loss.actions)))
    for part, share in zip(_parts(rule), rule.shares, strict=True):
        chances[np.arange(len(chances)), part.choose(np.append(thresholds, np.inf))] += share
    above = [totals, *(_mass(scores > threshold, is_positive, weights) for threshold in thresholds), np.zeros(2)]
    outcome = Outcome.of((-np.diff(above, axis=0) / totals).T @ chances, loss.matrix)
    warn_if_indiscriminate(goal, outcome)
    return OperatingPoint(
        tuple(thresholds.tolist()),
        tuple(loss.actions[i] for i in chances.argmax(axis=1)),
        tuple({loss.actions[i]: float(band[i]) for i in np.flatnonzero(band)} for band in chances),
        float(shares @ outcome.class_risk),
        named(loss.classes, outcome.class_risk),
        named(loss.classes, (outcome.action_rate * ~goal.correct).sum(axis=1)),
    )


def _best_rule(
    goal: Goal, scores: Floats, is_positive: Bools, weights: Floats | None, totals: Floats, prior: Floats, seed: int
) -> Rule:
    if goal.is_plain and weights is None:
        table = goal.loss.matrix * (prior / totals)
        ladder = contending_ladder(scores, is_positive, table)
        return Rule.pure(ladder.rule(*least_risk_cuts(table, ladder.below, totals)))
    if goal.confidence is not None:
        refuse_unequal_weights(goal, is_positive, weights)
        if not is_fenced(goal):
            raise InputError(
                "A limit spans the classes, or counts actions on both sides of another, so thresholds chosen on these "
                "rows cannot also be certified on them. Use fit with Scores(score=...), which holds rows out, or "
                "confidence=None."
            )
        if is_textbook(goal):
            [test] = binomial_tests(goal, is_positive).values()
            limited = scores.compress(is_positive if goal.constraints[0].limit.label else ~is_positive)
            return order_statistic_rule(goal, limited, test.allowed, 0.0, seed)
    labels, losses = is_positive.astype(np.intp), goal.loss.fixed_values
    sample = Sample(two_class_scores(scores), losses, prior, labels, weights, odds=scores, ranks_only=True)
    return threshold_solution(goal_in_regrets(goal), sample, seed).rule


def _parts(rule: Rule) -> list[ThresholdRule]:
    return [part for part in rule.parts if isinstance(part, ThresholdRule)]


def _mass(chosen: Bools | np.bool_, is_positive: Bools, weights: Floats | None) -> Floats:
    """Each class's weight among the `chosen` rows."""
    if weights is not None:
        return np.bincount(is_positive, weights * chosen, 2).astype(float)
    positives = np.count_nonzero(is_positive & chosen if chosen.ndim else is_positive)
    return np.array([(np.count_nonzero(chosen) if chosen.ndim else len(is_positive)) - positives, positives], float)


def _read_scores(score: Any) -> tuple[Rows, Floats]:
    values = as_array(score)
    if not values.size or values.shape not in ((values.size,), (values.size, 1)):
        raise InputError(f"score must hold one number for each row, but its shape is {values.shape}.")
    rows = as_rows({"score": values.reshape(-1)})
    scores = rows.numbers("score")
    if np.isnan(scores.min()):
        rows.refuse(np.isnan(scores), "score", "is missing. Fill it in, or remove the row.")
    return rows, scores


def _read_classes(criterion: Criterion, rows: Rows, y: Any, positive: Any) -> tuple[Loss, Bools]:
    """The loss with the positive class second, and which rows are positive."""
    if criterion.given_loss is not None:
        criterion.given_loss.require_classes("A threshold on a score")
    seen, is_last = _two_labels(as_array(y), rows)
    loss = in_types_of(seen, criterion.loss_for(seen))
    if len(loss.classes) != 2:
        raise InputError(f"Thresholds need two classes, but the loss has {listed(loss.classes)}. Use fit for more.")
    if positive is None and set(seen) not in ({0, 1}, {-1, 1}):
        raise InputError(f"Say which class has the higher scores: positive= one of {listed(loss.classes)}.")
    second = position_of(seen[1] if positive is None else positive, loss.classes, "class", "positive")
    positions = [position_of(label, loss.classes, "class", "y") for label in seen]
    classes = loss.classes[1 - second], loss.classes[second]
    loss = criterion.loss_for(classes) if criterion.given_loss is None else loss.reordered(None, classes)
    return loss, is_last if positions[1] == second else ~is_last


def _two_labels(y: np.ndarray, rows: Rows) -> tuple[tuple[Label, ...], Bools]:
    """The two classes, sorted, and which rows have the last."""
    if y.shape == (len(rows),) and y.dtype.kind in "biuf":
        low, high = y.min(), y.max()
        is_last = y == high
        adjacent = y.dtype.kind != "f" and int(high) - int(low) == 1
        if adjacent or (low < high and (is_last | (y == low)).all()):
            return (as_label(low), as_label(high)), is_last
    labels = read_labels(y, rows)
    seen = classes_of(labels)
    if len(seen) != 2:
        raise InputError(f"Thresholds need rows of exactly two classes, but y holds {listed(seen)}.")
    return seen, class_index(labels, seen, rows) == 1
