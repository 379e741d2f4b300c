"""Learning what each action does: one model that all share, and then terms for how their differences vary by row.

The R-loss (Nie and Wager, 2021) judges a term θ by Σ (y − ŷ − [θ_taken − Σ_a e_a θ_a])², where e are the log's chances.
What the shared model gets wrong about a row is then only noise, even if the log favoured such rows.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.basics.parallel import block_rows, map_blocks
from minrisk.data.rows import Rows
from minrisk.data.splits import folds
from minrisk.evidence.base import Training
from minrisk.evidence.effects.model import Term
from minrisk.evidence.models.logistic.fit import class_coefficients, coded, decoded, side_by_side
from minrisk.evidence.models.logistic.model import Logistic
from minrisk.evidence.models.trees.fit import boosted
from minrisk.evidence.numbers.regressions import Regression, fit_linear, fit_trees, ridge
from minrisk.evidence.numbers.shape import Errors, Shape, Support
from minrisk.theory.posterior import posterior

_FOLDS = 4
_AMPLE_ROWS = 200_000
_MOST_ACTIONS_IN_ALL_PAIRS = 4
_UNPENALISED_LOGISTIC, _UNPENALISED_RIDGE = 30.0, 3000.0
"""The scale of an action's own column, at which a penalty hardly shrinks its average effect."""
_CHOOSY_CHI_SQUARE = 9.0
_HEAVIEST = 2.0
_FEWEST_FOR_A_SHAPE = 100


def _fit_small_trees(training: Training, values: Floats, choosy: bool) -> Regression:
    """Few, damped trees, whose weight in the mixture does the work of stopping early.

    The `choosy` ones make only splits that stand out from the noise, and suit an effect that few columns drive.
    """
    n, spread = len(training), values.std() or 1.0
    pulls = (training.row_weights * (values - np.average(values, weights=training.weights)) / spread) ** 2
    # A rare outcome is worth only about as many rows as show it.
    root = np.sqrt(min(3 * (pulls.sum() ** 2 + 1e-100) / (pulls @ pulls + 1e-100), n))
    return fit_trees(
        training,
        values,
        num_iterations=int(np.clip(root * (0.7 if choosy else 0.5), 10, 200)),
        learning_rate=0.15 if choosy else 0.05,
        max_depth=3 if choosy else 4,
        num_leaves=16,
        min_gain_to_split=_CHOOSY_CHI_SQUARE * pulls.mean() if choosy else 0.0,
        feature_fraction_bynode=1.0 if choosy else 0.5,
        min_data_in_leaf=max(int(2 * n / root), training.fewest_rows),
        lambda_l2=n / root,
        max_bin=63,
    )


Learner = Callable[[Training, Floats], Regression]
_LINEAR: list[Learner] = [partial(fit_linear, curves=False), fit_linear]
_TREES: list[Learner] = [partial(_fit_small_trees, choosy=False), partial(_fit_small_trees, choosy=True)]
LEARNERS = {"auto": _LINEAR + _TREES, "logistic": _LINEAR, "boosted-trees": _TREES}


@dataclass(frozen=True, eq=False, kw_only=True)
class _Residuals(Training):
    """What the shared model leaves unexplained. A number counts as one class."""

    chances: Floats
    """The log's, n × k."""
    errors: Floats
    """n × c: the outcome less its prediction."""
    slopes: Floats
    """n × c: how fast each prediction moves with its own score."""


def fit_terms(model: str, training: Training, chances: Floats, paid: Floats | None) -> list[Term]:
    """`chances` are the log's, k × n. `paid` is the loss, k × c × n or k × c × 1, and None for a number."""
    training = training if training.is_grouped else replace(training, groups=None)
    terms = _shared_line(training if model != "boosted-trees" else replace(training, features=()), len(chances))
    if training.values is None and np.count_nonzero(training.class_weight) < 2:
        return terms
    if model != "logistic":
        terms.append(_shared_trees(training, _own_scores(terms, training), len(chances)))
    scores = _own_scores(terms, training)
    if training.values is None:
        predicted = posterior(scores)
        errors, slopes = np.eye(training.class_count)[training.labels] - predicted, predicted * (1 - predicted) + 1e-9
    else:
        predicted, errors, slopes = None, training.values[:, None] - scores, np.ones_like(scores)
    left = training.viewed_as(_Residuals, chances=chances.T, errors=errors, slopes=slopes)
    weights = _mixing_weights(LEARNERS[model], left, predicted, paid)
    for learner, weight in zip(LEARNERS[model], weights, strict=True):
        if weight > 0:
            terms += [term.replace(loadings=weight * term.loadings) for term in _differences(learner, left)]
    return terms


def fit_shapes(model: str, training: Training, chances: Floats) -> tuple[Shape, ...]:
    """For a number, from the errors of fits to the other half of the rows. A rare action borrows all the others'."""
    assert training.values is not None
    means = np.empty(len(training))
    for train, test in folds(training if training.is_grouped else replace(training, groups=None), 2, training.seed):
        means[test] = _own_scores(fit_terms(model, training.take(train), chances[:, train], None), training.take(test))[
            :, 0
        ]
    of_actions = (_taken(training) == action for action in range(len(chances)))
    chosen = (own if own.sum() >= _FEWEST_FOR_A_SHAPE else slice(None) for own in of_actions)
    support = Support.of(training.values)
    return tuple(Errors(means[own], training.values[own], training.row_weights[own], support).shape() for own in chosen)


def _taken(training: Training) -> Ints:
    assert training.taken is not None
    return training.taken


def _scores(terms: list[Term], rows: Rows) -> Floats:
    """k × c × n."""

    def on(start: int, stop: int) -> Floats:
        block = rows.block(start, stop)
        return np.sum([term.on(block) for term in terms], axis=0)

    return np.concatenate(map_blocks(on, len(rows), block_rows(len(rows.columns))), axis=2)


def _own_scores(terms: list[Term], training: Training) -> Floats:
    """Under the action that was taken, n × c."""
    return _scores(terms, training.rows)[_taken(training), :, np.arange(len(training))]


def _for_all(actions: int, outputs: int) -> Floats:
    return np.tile(np.eye(outputs), (actions, 1, 1))


def _shared_line(training: Training, k: int) -> list[Term]:
    """A regression in which each action only adds a constant."""
    codings = coded(training, curves=True)
    scale = _UNPENALISED_LOGISTIC if training.values is None else _UNPENALISED_RIDGE
    # About their means, so that an action without rows gets the average outcome.
    own = scale * (np.eye(k) - np.bincount(_taken(training), minlength=k) / len(training))
    design = side_by_side(codings, own[_taken(training)])
    if training.values is not None:
        table = ridge(design, training.values, training)[None]
    elif np.count_nonzero(training.class_weight) > 1:
        table = class_coefficients(design, training)
    else:
        table = np.column_stack([np.zeros((training.class_count, design.shape[1])), np.log(training.prior)])
    shared = decoded(codings, np.delete(table, np.s_[-1 - k : -1], axis=1))
    constants = own @ table[:, -1 - k : -1].T
    return [
        Term(function=shared, loadings=_for_all(k, len(table))),
        Term(function=Logistic(intercepts=np.ones(1), terms=()), loadings=constants[:, :, None]),
    ]


def _shared_trees(training: Training, scores: Floats, k: int) -> Term:
    """Boosted on from `scores`."""
    c = scores.shape[1]
    if training.values is not None:
        trees = fit_trees(training, training.values - scores[:, 0]).function
    else:
        trees = boosted(training, training.labels, np.zeros(c), scores[:, 1] - scores[:, 0] if c == 2 else scores, {})
    return Term(function=trees, loadings=_for_all(k, c))


def _differences(learner: Learner, left: _Residuals) -> Iterator[Term]:
    """For pairs of actions, the difference in each score that has the least R-loss on the rows that took either."""
    k, c, taken = left.chances.shape[1], left.errors.shape[1], _taken(left)
    counts = np.bincount(taken, minlength=k)
    tried = [a for a in np.argsort(-counts) if counts[a] >= 2 * left.fewest_rows]
    pairs = list(combinations(tried, 2))[: None if len(tried) <= _MOST_ACTIONS_IN_ALL_PAIRS else len(tried) - 1]
    # The scores that agree best with the pairs' differences, and leave the log's average where it was.
    spread = np.linalg.pinv(np.reshape([np.eye(k)[b] - np.eye(k)[a] for a, b in pairs], (-1, k)))
    spread -= counts @ spread / len(left)
    for (a, b), by_action in zip(pairs, spread.T, strict=True):
        both = left.where((taken == a) | (taken == b))
        surprise = (both.taken == b) - (both.chances[:, b] + 1e-9) / (both.chances[:, [a, b]].sum(axis=1) + 2e-9)
        # Where the log left no doubt, a row says nothing of the other action.
        both, surprise = both.where(np.abs(surprise) > 1e-3), surprise[np.abs(surprise) > 1e-3]
        if len(both) < 2 * left.fewest_rows:
            continue
        for j in [1] if c == 2 else range(c):
            weights = both.row_weights * both.slopes[:, j] * surprise**2
            steps = both.errors[:, j] / (both.slopes[:, j] * surprise)
            groups = both.groups if both.is_grouped else None
            fitted = learner(replace(both, weights=weights / weights.mean(), groups=groups), steps)
            yield Term(function=fitted.function, loadings=np.outer(by_action, np.eye(c)[j])[:, :, None])


def _mixing_weights(learners: list[Learner], left: _Residuals, predicted: Floats | None, paid: Floats | None) -> Floats:
    """How much of each learner's terms gives the least R-loss out of fold."""
    from scipy.optimize import lsq_linear

    splits = folds(left, _FOLDS, left.seed)[: 1 if left.group_count >= _AMPLE_ROWS else None]
    moves = np.zeros((len(learners), *left.errors.shape))
    surprises = np.eye(left.chances.shape[1])[_taken(left)] - left.chances
    for train, test in splits:
        some, rows = left.take(train), left.rows.take(test)
        for move, learner in zip(moves, learners, strict=True):
            if terms := list(_differences(learner, some)):
                move[test] = np.einsum("nk,kcn->nc", surprises[test], _scores(terms, rows))
    if predicted is not None:
        moves = predicted * (moves - (moves * predicted).sum(axis=2, keepdims=True))
    gauge = _gauge(paid, len(left)) * np.sqrt(left.row_weights)
    design = np.einsum("gcn,mnc->gnm", gauge, moves).reshape(-1, len(learners))
    target = np.einsum("gcn,nc->gn", gauge, left.errors).ravel()
    if not design.any():
        return np.zeros(len(learners))
    return lsq_linear(design / target.std(), target / target.std(), (0, _HEAVIEST), method="bvls").x


def _gauge(paid: Floats | None, n: int) -> Floats:
    """What to measure of the classes' errors, g × c × n: mostly what moves the loss, but limits may need the rest."""
    if paid is None:
        return np.ones((1, 1, n))
    stakes = (paid - paid.mean(axis=1, keepdims=True)).mean(axis=0, keepdims=True)
    stakes /= np.linalg.norm(stakes, axis=1) + 1e-300
    c = paid.shape[1]
    return np.concatenate([np.broadcast_to(stakes, (1, c, n)), np.broadcast_to(0.3 * np.eye(c)[:, :, None], (c, c, n))])
