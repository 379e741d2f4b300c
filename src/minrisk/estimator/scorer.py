"""A scorer for grid search and cross-validation: minus the mean loss of the decisions."""

from dataclasses import replace
from typing import Any, NoReturn

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_consistent_length, column_or_1d
from sklearn.utils.metadata_routing import UNUSED

from minrisk.basics.arrays import Floats
from minrisk.basics.errors import InputError, held_warnings
from minrisk.criteria.base import Criterion
from minrisk.criteria.min_error import MinError
from minrisk.criteria.min_risk import MinRisk
from minrisk.data.frames import as_rows
from minrisk.data.labels import class_index, read_labels, read_weights
from minrisk.data.names import as_label
from minrisk.data.rows import Rows
from minrisk.estimator.model_output import Output, Trained, model_classes, model_name
from minrisk.evidence.scores import Scores
from minrisk.learn.fit import fit_task
from minrisk.learn.inputs import read_task
from minrisk.theory.bayes import bayes_rule
from minrisk.theory.loss import Loss


def risk_scorer(criterion: Criterion | Loss) -> "RiskScorer":
    """A `scoring=` for scikit-learn that decides from a classifier's `predict_proba`, and gives minus the risk.

    A loss stands for `MinRisk(loss)`; the columns that it names are read from X. Minimax, error limits and capacities
    have their rule set on the rows being scored, so their score ranks models but does not forecast the risk.

    Parameters
    ----------
    criterion : MinError, MinRisk, Minimax, NeymanPearson or Loss
        What the decisions are judged by.

    Returns
    -------
    callable
        `scorer(estimator, X, y, sample_weight=None)`. Higher is better.

    Raises
    ------
    InputError
        When the scorer is called on an estimator without `predict_proba`.

    Examples
    --------
    >>> import minrisk as mr
    >>> from sklearn.linear_model import LogisticRegression
    >>> X, y = [[x] for x in range(20)], ["low"] * 10 + ["high"] * 10
    >>> scorer = mr.risk_scorer(mr.MinError(reject=0.2))
    >>> round(scorer(LogisticRegression().fit(X, y), X, y), 2)
    -0.02
    """
    criterion = criterion if isinstance(criterion, Criterion) else MinRisk(criterion)
    if criterion.given_loss is not None:
        criterion.given_loss.require_classes("A classifier's scorer")
    return RiskScorer(criterion)


class _NoMetric(InputError, AttributeError):
    """An `AttributeError` too, for the parts of scikit-learn that only ask whether there is one."""


class RiskScorer(BaseEstimator):  # type: ignore[misc]
    """`BaseEstimator` supplies its repr and its part in metadata routing."""

    __metadata_request__score = {"estimator": UNUSED, "sample_weight": True}  # noqa: RUF012

    def __init__(self, criterion: Criterion) -> None:
        self.criterion = criterion

    def score(self, estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
        if not hasattr(estimator, "predict_proba"):
            raise InputError(
                f"{model_name(estimator)} has no predict_proba to decide from. Wrap it in DecisionClassifier, which "
                "calibrates its decision function."
            )
        check_consistent_length(X, y := column_or_1d(y))
        classes = model_classes(estimator, y)
        known = tuple(map(as_label, classes))
        labels = read_labels("y", as_rows({"y": y}))
        loss = self.criterion.loss_for(list(dict.fromkeys(known + labels.values)))
        output = Output(loss.classes, is_probability=True)
        rows = as_rows(output.table(output.of(Trained(estimator, classes), X), X, loss.columns, self.criterion.columns))
        weights = read_weights(sample_weight, rows)
        if weights is not None and not weights.any():
            raise InputError("Every weight is zero. Give some rows a positive weight.")
        index = class_index(labels, loss.classes, rows)
        if isinstance(self.criterion, MinRisk | MinError) and not (self.criterion.capacity or self.criterion.limits):
            # The Bayes rule needs no row of every class, which a small fold may lack.
            log_scores = output.scores().bind(rows, loss.classes, np.zeros(len(loss.classes))).log_scores(rows)
            losses = loss.values(rows)
            return -float(np.average(losses.paid(bayes_rule(log_scores, losses.regret()), index), weights=weights))
        return -_best_value(self.criterion, rows, y, weights, output.scores())

    __call__ = score

    @property
    def _score_func(self) -> NoReturn:
        """What `TunedThresholdClassifierCV` asks of a scorer: a function of the predicted classes."""
        raise _NoMetric(
            "risk_scorer finds its own threshold from the probabilities, so TunedThresholdClassifierCV has none to "
            "tune. Use DecisionClassifier(criterion, model) in its place."
        )

    def _accept_sample_weight(self) -> bool:
        """What a search with several scorers asks of each, when routing is off."""
        return True


def _best_value(criterion: Criterion, rows: Rows, y: np.ndarray, weights: Floats | None, scores: Scores) -> float:
    """What the criterion minimises, under the best rule for these rows. A guarantee's margin is left out."""
    aimed = replace(criterion, confidence=None)
    task = read_task(aimed, rows, y, scores, calibrate="none", sample_weight=weights, groups=False)
    with held_warnings():
        class_risk = fit_task(task).summary.class_risk or {}
    return float(task.goal.value(np.array([class_risk[label] for label in task.goal.loss.classes]), task.cases.shares))
