"""Fitting logistic regression with scikit-learn, under a ridge penalty that the data choose."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.basics.privacy import blurred
from minrisk.data.splits import folds
from minrisk.evidence.base import Training
from minrisk.evidence.categories import category_positions, category_tallies, named_categories
from minrisk.evidence.features import quiet_solvers, training_matrix
from minrisk.evidence.models.logistic.model import CategoryEffect, CurveEffect, Effect, LinearEffect, Logistic
from minrisk.evidence.models.logistic.nearby import NearbyFits

_MOST_CATEGORIES = 500
_KNOT_QUANTILES = np.array([0.005, 0.05, 0.2, 0.35, 0.5, 0.65, 0.8, 0.95, 0.995])
_PENALTY_ROUNDS = 6
_PENALTY_STEP = 4.0
_GROUP_FOLDS = 4


class _Coding(NamedTuple):
    """A column as regressors, n × p, and the way back from their coefficients, c × p, to an effect and an intercept."""

    regressors: Any
    decode: Callable[[Floats], tuple[Effect, Floats]]


def fit_logistic(training: Training, curves: bool = False) -> Logistic:
    codings = coded(training, curves)
    if not codings or np.count_nonzero(training.class_weight) < 2:
        return Logistic(intercepts=np.log(training.prior), terms=())
    return decoded(codings, class_coefficients(side_by_side(codings), training))


def class_coefficients(design: Any, training: Training) -> Floats:
    """A row for each class, as `decoded` takes them. Two classes or more must have rows."""
    present, log_prior = training.class_weight > 0, np.log(training.prior)
    fitted = _solve(design, training)
    # A class without rows keeps its prior odds against the average of the others.
    table = np.tile(np.average(fitted, axis=0, weights=training.prior[present]), (len(present), 1))
    table[:, -1] += log_prior - np.average(log_prior[present], weights=training.prior[present])
    table[present] = fitted
    return table


def coded(training: Training, curves: bool) -> list[_Coding]:
    """Each feature that varies."""
    found = (
        _numbers(training, name, curves) if training.rows.is_numeric(name) else _categories(training, name)
        for name in training.features
    )
    return [coding for coding in found if coding is not None]


def decoded(codings: list[_Coding], table: Floats) -> Logistic:
    """`table` has a row for each output: the coefficients of the regressors, and then the intercept."""
    if not codings:
        return Logistic(intercepts=table[:, 0], terms=())
    *parts, intercepts = np.split(table, np.cumsum([coding.regressors.shape[1] for coding in codings]), axis=1)
    terms, shifts = zip(*(coding.decode(part) for coding, part in zip(codings, parts, strict=True)), strict=True)
    return Logistic(intercepts=intercepts[:, 0] + np.sum(shifts, axis=0), terms=terms)


def _numbers(training: Training, name: str, curves: bool) -> _Coding | None:
    """Standardised, so that the penalty ignores units. Gaps take the mean, and if enough of them an indicator."""
    x = training_matrix(training.rows, [name])[:, 0]
    seen = ~np.isnan(x)
    x, weights = x[seen], training.row_weights[seen]
    has_gaps = len(seen) - len(x) >= training.fewest_rows
    if not len(x) or (np.ptp(x) < 1e-140 and not has_gaps):
        return None
    knots = _knots(x, weights) if curves else x[:0]
    # A curve is a trend across its knots, plus a step between each two, so the penalty draws it towards the trend.
    steps = np.tri(len(knots), k=-1)[:, :-1]
    shapes = np.column_stack([steps.sum(axis=1), steps])
    basis = _ramps(x, knots) if len(knots) > 1 else x[:, None]
    shares = weights / weights.sum()
    centre = basis[0] + shares @ (basis - basis[0])
    scale = np.ones(basis.shape[1])
    spread = np.sqrt(shares @ (basis[:, 0] - centre[0]) ** 2)
    scale[0] = spread if spread > 1e-145 else 1.0
    regressors = np.zeros((len(seen), len(scale) + has_gaps))
    regressors[seen, : len(scale)] = (basis - centre) / scale
    regressors[~seen, len(scale) :] = 1.0

    def decode(coefficients: Floats) -> tuple[Effect, Floats]:
        slopes = coefficients[:, : len(scale)] / scale
        typical = slopes @ centre
        missing = typical + coefficients[:, len(scale) :].sum(axis=1)
        if len(knots) > 1:
            effects = slopes @ shapes.T
            return CurveEffect(column=name, knots=knots, effects=effects, missing=missing, typical=typical), -typical
        return LinearEffect(column=name, slopes=slopes[:, 0], missing=missing, typical=typical), -typical

    return _Coding(regressors, decode)


def _ramps(x: Floats, knots: Floats) -> Floats:
    """The trend, and then the rise from 0 to 1 between each two knots: n × knots."""
    ramps = ((x - knots[:-1, None]) / np.diff(knots)[:, None]).clip(0, 1)
    return np.vstack([ramps.sum(axis=0), ramps]).T


def _knots(x: Floats, weights: Floats) -> Floats:
    """Quantiles of the values. One that most rows share, such as 0, gets a knot and leaves the others to the rest."""
    values, group = np.unique(x, return_inverse=True)
    mass = np.bincount(group, weights)
    reached = np.cumsum(np.minimum(mass, (mass.sum() - mass.max()) / 3))
    knots = np.unique(blurred(np.sort(x), values[np.searchsorted(reached, _KNOT_QUANTILES * reached[-1])]))
    return knots[np.diff(knots, prepend=-np.inf) > 1e-140]


def _categories(training: Training, name: str) -> _Coding | None:
    from scipy import sparse

    categories, pooled = named_categories(category_tallies(training, name), training.fewest_rows, _MOST_CATEGORIES)
    column, gap = training.rows.categories(name), len(categories) + pooled
    positions = category_positions(column, categories, pooled)
    if np.count_nonzero(column.codes < 0) >= training.fewest_rows:
        positions = np.where(column.codes < 0, gap, positions)
    listed = np.flatnonzero(positions >= 0)
    if not len(listed) or np.ptp(positions[listed]) == 0:
        return None
    shape = (len(positions), gap + 1)
    regressors = sparse.csr_array((np.ones(len(listed)), (listed, positions[listed])), shape=shape)
    shares = training.row_weights @ regressors / training.row_weights[listed].sum()

    def decode(coefficients: Floats) -> tuple[Effect, Floats]:
        average = coefficients @ shares
        effects = coefficients - average[:, None]
        missing = effects[:, -1] if shares[-1] > 0 else np.zeros(len(effects))
        effect = CategoryEffect(
            column=name, categories=categories, pooled=pooled, effects=effects[:, :-1], missing=missing
        )
        return effect, average

    return _Coding(regressors, decode)


def side_by_side(codings: list[_Coding], *more: Floats) -> Any:
    from scipy import sparse

    blocks: list[Any] = [*(coding.regressors for coding in codings), *more]
    stored = sum(block.size for block in blocks)
    if stored * 8 < blocks[0].shape[0] * sum(block.shape[1] for block in blocks):
        return sparse.hstack([sparse.csr_array(block) for block in blocks], format="csr")
    return np.hstack([block if isinstance(block, np.ndarray) else block.toarray() for block in blocks])


def _solve(design: Any, training: Training) -> Floats:
    """The coefficients and then the intercept, for each class that has rows."""
    from sklearn.linear_model import LogisticRegression

    classes = np.count_nonzero(training.class_weight)
    unknowns = design.shape[1] * (1 if classes == 2 else classes)
    solver = "newton-cholesky" if unknowns <= 200 else "lbfgs"
    model = LogisticRegression(solver=solver, tol=1e-7 if unknowns <= 200 else 1e-4, max_iter=200, warm_start=True)
    likeliest = 1.0
    with quiet_solvers():
        for _ in range(_PENALTY_ROUNDS):
            penalty = likeliest
            _fit(model, design, training.labels, training.row_weights, penalty)
            likeliest = _likeliest_penalty(model, design, training.row_weights, penalty)
            if abs(np.log(likeliest / penalty)) < 0.3:
                break
        if training.is_grouped and (raised := _penalty_for_groups(model, design, training, penalty)) > penalty:
            _fit(model, design, training.labels, training.row_weights, raised)
    fitted = np.column_stack([model.coef_, model.intercept_])
    return np.vstack([np.zeros_like(fitted), fitted]) if classes == 2 else fitted


def _fit(model: Any, design: Any, labels: Ints, weights: Floats, penalty: float) -> None:
    """Lighter rows are a heavier penalty. Its own argument is `C` in some versions and `alpha` in others."""
    model.fit(design, labels, sample_weight=weights / penalty)


def _penalty_for_groups(model: Any, design: Any, training: Training, penalty: float) -> float:
    """The marginal likelihood takes each row for new evidence. Raise its penalty while held-out groups gain by that."""
    from sklearn.base import clone

    labels, weights = training.labels, training.row_weights
    splits = [split for split in folds(training, _GROUP_FOLDS, training.seed) if np.ptp(labels[split.train])]
    nearby = None if model.solver == "lbfgs" else NearbyFits(model, design, labels, weights, splits)
    # Newton's method ends at the same place from any start. L-BFGS stops early, and would remember the held-out rows.
    models = [
        deepcopy(model).set_params(tol=1e-5)
        if model.solver != "lbfgs" and np.count_nonzero(np.bincount(labels[train])) == len(model.classes_)
        else clone(model)
        for train, _ in splits
    ]

    def log_loss(penalty: float) -> float:
        if nearby is not None and (loss := nearby.held_out_loss(penalty)) is not None:
            return loss
        loss = 0.0
        for one, (train, test) in zip(models, splits, strict=True):
            _fit(one, design[train], labels[train], weights[train], penalty)
            # A class that the fold never saw has no probability under any penalty.
            row, column = np.nonzero(labels[test, None] == one.classes_)
            loss -= weights[test[row]] @ np.log(one.predict_proba(design[test])[row, column] + 1e-300)
        return loss

    least = log_loss(penalty)
    while (loss := log_loss(_PENALTY_STEP * penalty)) < least * (1 - 1e-3):
        least, penalty = loss, _PENALTY_STEP * penalty
    return penalty


def _likeliest_penalty(model: Any, design: Any, weights: Floats, penalty: float) -> float:
    """MacKay's update towards the greatest marginal likelihood: α = γ / ‖β‖², with γ = Σ λ / (λ + α).

    γ counts the well-determined coefficients. The λ are the Hessian's eigenvalues, averaged over the classes.
    """
    proba = model.predict_proba(design)
    free = proba.shape[1] - 1
    curvature = weights * (proba * (1 - proba)).sum(axis=1) / (2 if free == 1 else free)
    if design.shape[1] > 1000:
        eigenvalues = curvature @ (design * design)
    else:
        # BLAS multiplies a matrix by its own transpose in half the time.
        rooted = design * np.sqrt(curvature)[:, None]
        hessian = rooted.T @ rooted
        eigenvalues = np.linalg.eigvalsh(hessian if isinstance(hessian, np.ndarray) else hessian.toarray()).clip(0)
    determined = free * (eigenvalues / (eigenvalues + penalty)).sum()
    return float(np.clip(determined / ((model.coef_**2).sum() + 1e-12), 1e-2, 1e4))
