"""A policy over a scikit-learn classifier's output: each row is scored by a fit that has not seen it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import TimeSeriesSplit
from sklearn.utils.parallel import Parallel, delayed

from minrisk.basics.arrays import Floats, Ints
from minrisk.basics.errors import InputError, held_warnings, warn
from minrisk.criteria.base import Criterion
from minrisk.data.cases import Cases, positions_of
from minrisk.data.frames import as_rows
from minrisk.data.labels import read_ids
from minrisk.data.names import listed, matches
from minrisk.data.splits import Split
from minrisk.estimator.common_scale import gauge_rows, rescaled, runs_backwards
from minrisk.estimator.cv import cv_splits, rule_splits
from minrisk.estimator.metadata import refuses_weights
from minrisk.estimator.model_output import Output, Trained, held_out_output, model_classes, model_name, settings, train
from minrisk.learn.fit import fit_task
from minrisk.learn.guarantee import learn, smaller_share
from minrisk.learn.holdout import HALF, certifying_split
from minrisk.learn.inputs import Task, read_task
from minrisk.policy.policy import Policy


@dataclass(frozen=True, eq=False)
class Request:
    """The arguments of the classifier's `fit`, then its parameters."""

    output: Output
    X: Any
    y: np.ndarray | None
    sample_weight: Any
    groups: Any
    model_params: Mapping[str, Any]
    splitter_params: Mapping[str, Any]
    criterion: Criterion
    model: Any
    cv: Any
    calibrate: str
    prior: Mapping[Any, float] | None
    trained_prior: Mapping[Any, float] | None
    n_jobs: int | None
    seed: int

    @property
    def model_lacks_weights(self) -> bool:
        return self.sample_weight is not None and not any(key.endswith("sample_weight") for key in self.model_params)

    def weights_of(self, rows: Ints) -> Floats | None:
        return None if self.sample_weight is None else np.asarray(self.sample_weight, float).ravel()[rows]

    def table(self, values: Floats) -> dict[str, np.ndarray]:
        return self.output.table(
            values, self.X, self.criterion.loss_for(self.output.classes).columns, self.criterion.columns
        )

    def splits(self, cases: Cases) -> list[Split]:
        return cv_splits(self.cv, cases, self.seed, self.X, self.y, self.splitter_params)

    def task(self, values: Floats) -> Task:
        task = read_task(
            self.criterion,
            self.table(values),
            self.y,
            self.output.scores(self.trained_prior),
            calibrate=_calibration(self),
            prior=self.prior,
            sample_weight=self.sample_weight,
            # The folds are dealt before the scores exist, so no row may be dropped or regrouped.
            groups=False if self.groups is None else self.groups,
            seed=self.seed,
        )
        if len(task.goal.loss.classes) != len(self.output.classes):
            raise InputError(
                f"The model's classes are {listed(self.output.classes)}, but the problem's are "
                f"{listed(task.goal.loss.classes)}. Give rows of every class, and spell each class one way."
            )
        if task.goal.confidence is not None and isinstance(self.cv, TimeSeriesSplit):
            raise _no_guarantee("rows in time order are not", "Give a number of folds if their order does not matter")
        return task


def fit_policy(request: Request) -> tuple[Trained, Policy]:
    fit = _fit_around_frozen if isinstance(request.model, FrozenEstimator) else _fit_with_model
    with held_warnings() as warnings:
        try:
            trained, policy, notes = fit(request)
        except (TypeError, ValueError) as error:
            if request.sample_weight is None or not refuses_weights(error):
                raise
            others = {key: value for key, value in request.model_params.items() if value is not request.sample_weight}
            trained, policy, notes = fit(replace(request, model_params=others))
    name, output = model_name(request.model), request.output
    if any(isinstance(part, FrozenEstimator) for part in (request.model, *settings(request.model).values())):
        notes.append("The figures hold only if the frozen model was not trained on these rows.")
    notes.append(f"The columns {listed(output.names.values(), most=4)} hold the {name}'s own {output.method}.")
    if trained.is_backwards:
        notes[-1] += " Its sign is reversed, since it ran backwards on its training rows. Try scaling the features."
    summary = policy.summary.replace(model=name, warnings=tuple(warnings), notes=(*policy.summary.notes, *notes))
    warn(*warnings)
    return trained, replace(policy, summary=summary)


def _fit_around_frozen(request: Request) -> tuple[Trained, Policy, list[str]]:
    """Its output is like any outside scores. `cv` serves only to measure the calibration and the rule."""
    trained = Trained(request.model, model_classes(request.model, request.y))
    if request.y is not None and not any(matches(label, request.output.classes) for label in set(request.y)):
        raise InputError(
            f"The frozen model's classes are {listed(request.output.classes)}, and y holds none of them. Give y, and "
            "any loss, the codes that the model was trained on."
        )
    task = request.task(request.output.of(trained, request.X))

    def folds(cases: Cases) -> list[Split]:
        cases = _for_splitting(request, cases)
        splits = request.splits(cases)
        if splits and sum(len(split.test) for split in splits) < len(cases):
            raise InputError(
                "A frozen model needs no rows to learn from, so cv must hold out every row. Give a number of folds, "
                "or a splitter such as KFold or GroupKFold."
            )
        return rule_splits(splits, cases, request.seed)

    return trained, fit_task(replace(task, splitter=folds)), []


def _fit_with_model(request: Request, share: float = HALF) -> tuple[Trained, Policy, list[str]]:
    assert request.y is not None
    output, notes = request.output, []
    values = np.zeros((len(request.y), len(output.names)))
    task = request.task(values)
    rows, cases = positions_of(task.cases), _for_splitting(request, task.cases)
    certifying = None if task.goal.confidence is None else certifying_split(task, share)
    learners = cases if certifying is None else cases.take(certifying.train)
    splits, learning = request.splits(learners), positions_of(learners)
    scored = np.sort(np.concatenate([split.test for split in splits])) if splits else learning
    folds = rule_splits(splits, cases.take(np.searchsorted(rows, scored)), request.seed)
    if len(scored) < len(learning):
        notes.append(_check_partial(task, np.searchsorted(rows, scored)))
    if request.model_lacks_weights:
        warn(
            f"The {model_name(request.model)} was fitted without the sample weights, which reached only the "
            "calibration, the rule and the figures. Use a model that takes sample_weight; one that wraps another may "
            "need sklearn.set_config(enable_metadata_routing=True)."
        )
    trained = _train_and_score(request, learning, splits, values)
    if not splits or certifying is not None:
        rest = rows[certifying.test] if splits and certifying else rows
        values[rest] = output.on_rows(trained, request.X, rest)
    if not splits and task.calibrate == "auto":
        # On its own training rows a model looks better than it is.
        task = replace(task, calibrate="none")
    elif not splits and task.calibrate != "none":
        notes.append("With cv=0 the calibration was fitted on the model's training rows, so it may be overconfident.")
    scores = output.scores(_trained_prior(request, task, learning))
    with_output = replace(task.cases, rows=as_rows(request.table(values)).take(rows))
    task = replace(task, cases=with_output, model=scores, splitter=lambda _: folds)
    if len(scored) < len(learning):
        task = task.on(np.searchsorted(rows, scored))
    if certifying is not None and splits:
        with held_warnings():
            smaller = smaller_share(task, learn(task, certifying), certifying, share)
        if smaller is not None:
            return _fit_with_model(request, smaller)
    return trained, fit_task(task, certifying), notes


def _train_and_score(request: Request, learning: Ints, splits: list[Split], values: Floats) -> Trained:
    """Fill in the held-out rows of `values`, and return the model of all the `learning` rows."""
    shared = request.model, request.X, request.y, request.model_params
    jobs = [delayed(train)(*shared, learning), *(delayed(held_out_output)(*shared, request.output, s) for s in splits)]
    trained, *outputs = Parallel(request.n_jobs)(jobs)
    if len(request.output.names) == 1:
        # Gradient descent on unscaled features can end with the wrong sign.
        rows = gauge_rows(learning)
        is_second = np.asarray(request.y)[rows] == request.output.classes[-1]
        scores = request.output.on_rows(trained, request.X, rows)[:, 0]
        trained = replace(trained, is_backwards=runs_backwards(scores, is_second, request.weights_of(rows)))
    for split, (held_out, gauge) in zip(splits, outputs, strict=True):
        if gauge is not None:
            rows = gauge_rows(split.train)
            final = request.output.on_rows(trained, request.X, rows)
            held_out = rescaled(held_out, gauge, final, request.weights_of(rows))
        values[split.test] = held_out
    return trained


def _check_partial(task: Task, scored: Ints) -> str:
    """Where `cv` never holds out some rows, as in a time series, the rest must do. Returns a note that says so."""
    if task.goal.confidence is not None:
        raise _no_guarantee("this cv sets some apart, never to be held out", "Give a number of folds")
    shares = task.cases.take(scored).shares
    if not shares.all():
        absent = listed(label for label, share in zip(task.goal.loss.classes, shares, strict=True) if not share)
        raise InputError(f"cv never holds out a row of class {absent}. Use a stratified splitter, or larger test sets.")
    return (
        f"cv held out {len(scored):,} of the {len(task.cases):,} rows. The calibration, the rule and the figures rest "
        "on those; the model was then fitted to all."
    )


def _no_guarantee(cause: str, remedy: str) -> InputError:
    return InputError(
        f"A guarantee counts the rows as independent draws from one distribution, and {cause}. {remedy}, or give up "
        "the guarantee with confidence=None."
    )


def _trained_prior(request: Request, task: Task, learning: Ints) -> Mapping[Any, float] | None:
    """The class shares that the model saw. None lets its output stand as it is."""
    unweighted = request.model_lacks_weights
    if request.trained_prior is not None or not (unweighted or request.prior or len(learning) < len(task.cases)):
        return request.trained_prior
    seen = task.cases.take(np.searchsorted(positions_of(task.cases), learning))
    shares = (replace(seen, weights=None) if unweighted else seen).shares
    return dict(zip(task.goal.loss.classes, shares.tolist(), strict=True))


def _calibration(request: Request) -> str:
    if request.output.is_probability:
        return request.calibrate
    if request.calibrate == "none" or request.y is None:
        raise InputError(
            f"{model_name(request.model)} has no predict_proba, and its decision function is no probability until it "
            "is calibrated. Give labels, and leave out calibrate='none'."
        )
    return "affine" if request.calibrate == "auto" else request.calibrate


def _for_splitting(request: Request, cases: Cases) -> Cases:
    """The cases with their groups, and with their classes in scikit-learn's order, which the loss's may not be."""
    assert request.y is not None
    rows, labels = positions_of(cases), np.unique(request.y, return_inverse=True)[1]
    groups = None if request.groups is None else read_ids("groups", as_rows({"groups": request.groups})).codes[rows]
    return replace(cases, labels=labels[rows], groups=groups)
