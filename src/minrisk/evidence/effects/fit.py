"""Learning what each action does: one model that all share, and then terms for how their differences vary by row.

The R-loss (Nie and Wager, 2021) judges a term θ by Σ (y − ŷ − [θ_taken − Σ_a e_a θ_a])², where e are the log's chances.
What the shared model gets wrong about a row is then only noise, even if the log favoured such rows.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import combinations

import numpy as np

from minrisk.basics.arrays import Floats
from minrisk.basics.parallel import block_rows, map_blocks
from minrisk.data.rows import Rows
from minrisk.data.splits import Split, folds
from minrisk.evidence.base import Training
from minrisk.evidence.effects.model import EffectTerm
from minrisk.evidence.models.logistic.fit import class_coefficients, coded, decoded, side_by_side
from minrisk.evidence.models.logistic.model import Logistic
from minrisk.evidence.models.trees.fit import boosted, fit_boosted_trees
from minrisk.evidence.models.trees.model import BoostedTrees
from minrisk.evidence.numbers.regressions import Regressor, fit_linear, fit_trees, ridge
from minrisk.evidence.numbers.shape import Errors, Shape, Support
from minrisk.theory.posterior import posterior

_FOLDS = 3
_AMPLE_ROWS = 200_000
_MOST_ACTIONS_IN_ALL_PAIRS = 4
_UNPENALISED_LOGISTIC, _UNPENALISED_RIDGE = 30.0, 3000.0
"""The scale of an action's own column, at which a penalty hardly shrinks its average effect."""
_CHOOSY_CHI_SQUARE = 9.0
_APART = {"learning_rate": 0.4, "num_iterations": 20}
_FOR_LOG_LOSS = {"min_gain_to_split": _CHOOSY_CHI_SQUARE, "lambda_l2": 5.0}
_HEAVIEST = 2.0
_BESIDE_THE_LOSS = 0.3
_FEWEST_FOR_A_SHAPE = 100


def _fit_small_trees(training: Training, values: Floats, choosy: bool) -> BoostedTrees:
    return fit_trees(training, values, **_small(training, values, choosy))


def _small(training: Training, values: Floats, choosy: bool) -> dict[str, float]:
    """Settings for few, damped trees, whose weight in the mixture does the work of stopping early.

    The `choosy` ones make only splits that stand out from the noise, and suit an effect that few columns drive.
    """
    n, spread = len(training), values.std() or 1.0
    pulls = (training.row_weights * (values - np.average(values, weights=training.weights)) / spread) ** 2
    # A rare outcome is worth only about as many rows as show it.
    root = np.sqrt(min(3 * (pulls.sum() ** 2 + 1e-100) / (pulls @ pulls + 1e-100), n))
    return {
        "num_iterations": int(np.clip(root * (0.7 if choosy else 0.5), 10, 200)),
        "learning_rate": 0.15 if choosy else 0.05,
        "max_depth": 3 if choosy else 4,
        "num_leaves": 16,
        "min_gain_to_split": _CHOOSY_CHI_SQUARE * pulls.mean() / training.row_weights.mean() ** 2 if choosy else 0.0,
        "feature_fraction_bynode": 1.0 if choosy else 0.5,
        "min_data_in_leaf": max(int(2 * n / root), training.fewest_rows),
        "lambda_l2": n / root,
        "max_bin": 63,
    }


_LINEAR: list[Regressor] = [partial(fit_linear, curves=False), fit_linear]
_TREES: list[Regressor] = [partial(_fit_small_trees, choosy=False), partial(_fit_small_trees, choosy=True)]
LEARNERS = {"auto": _LINEAR + _TREES, "logistic": _LINEAR, "linear": _LINEAR, "boosted-trees": _TREES}


@dataclass(frozen=True, eq=False, kw_only=True)
class _Residuals(Training):
    """What the shared model leaves unexplained. A number counts as one class."""

    chances: Floats
    """The log's, n × k."""
    shared: Floats
    """The shared model's predictions, n × k × c."""

    @cached_property
    def predicted(self) -> Floats:
        """Under the action that was taken, n × c."""
        return self.shared[np.arange(len(self)), self.actions_taken]

    @cached_property
    def errors(self) -> Floats:
        outcomes = np.eye(self.class_count)[self.labels] if self.values is None else self.values[:, None]
        return outcomes - self.predicted

    @property
    def slopes(self) -> Floats:
        """How fast each prediction moves with its own score."""
        return self.predicted * (1 - self.predicted) + 1e-9 if self.values is None else np.ones_like(self.predicted)


def fit_effects(
    model: str, training: Training, chances: Floats, paid: Floats | None
) -> tuple[list[EffectTerm], tuple[Shape, ...]]:
    """`chances` are the log's, k × n. `paid` is the loss, k × c × n or k × c × 1, and None for a number."""
    training, k = training.regrouped(), len(chances)
    splits = folds(training, _FOLDS, training.seed)[: 1 if training.group_count >= _AMPLE_ROWS else None]
    trials = [_trial(model, training, chances, split) for split in splits if len(split.train)]
    tested = np.concatenate([split.test for split in splits if len(split.train)])
    errors, moves = (np.concatenate(parts, axis=-2) for parts in zip(*trials, strict=True))
    paid = paid if paid is None or paid.shape[2] == 1 else paid[:, :, tested]
    gauge = partial(_gauged, paid, training.row_weights[tested])
    *weights, apart = _rival_weights(gauge(errors), np.column_stack([gauge(move) for move in moves]))
    shared = _shared(model, training, k)
    left = _residuals(shared, training, chances)
    terms = _scaled(shared, 1 - apart) + _scaled(_apart(training, k), apart)
    for learner, weight in zip(LEARNERS[model], weights, strict=True):
        terms += _scaled(_differences(learner, left), weight)
    return terms, () if training.values is None else _shapes(training.take(tested), errors[:, 0], k)


def _trial(model: str, training: Training, chances: Floats, split: Split) -> tuple[Floats, Floats]:
    """On the test rows: the shared model's errors, n × c, and how each rival would move its predictions, m × n × c."""
    k, some = len(chances), training.take(split.train).regrouped()
    shared = _shared(model, some, k)
    left = _residuals(shared, some, chances[:, split.train])
    held = _residuals(shared, training.take(split.test), chances[:, split.test])
    surprises = np.eye(k)[held.actions_taken] - held.chances
    moves = np.zeros((len(LEARNERS[model]) + 1, *held.errors.shape))
    for move, learner in zip(moves, LEARNERS[model], strict=False):
        if terms := list(_differences(learner, left)):
            move[:] = np.einsum("nk,kcn->nc", surprises, _scores(terms, held.rows))
    if training.values is None:
        # From scores to chances, by the slopes of the softmax.
        moves = held.predicted * (moves - (moves * held.predicted).sum(axis=2, keepdims=True))
    if LEARNERS[model] is not _LINEAR:
        # These would replace the shared model, so they answer for the level of the outcome too.
        moves[-1] = _residuals(list(_apart(some, k)), held, held.chances.T).predicted - held.predicted
    return held.errors, moves


def _shapes(held: Training, errors: Floats, k: int) -> tuple[Shape, ...]:
    """A rare action borrows all the others' errors."""
    assert held.values is not None
    values, support = held.values, Support.of(held.values)
    is_taken = held.actions_taken == np.arange(k)[:, None]
    chosen = (own if own.sum() >= _FEWEST_FOR_A_SHAPE else slice(None) for own in is_taken)
    return tuple(Errors((values - errors)[own], values[own], held.row_weights[own], support).shape() for own in chosen)


def _residuals(shared: list[EffectTerm], training: Training, chances: Floats) -> _Residuals:
    return training.viewed_as(_Residuals, chances=chances.T, shared=_predictions(_scores(shared, training.rows)))


def _shared(model: str, training: Training, k: int) -> list[EffectTerm]:
    """Each action only adds a constant to the scores."""
    terms = _shared_line(training if model != "boosted-trees" else replace(training, features=()), k)
    if LEARNERS[model] is _LINEAR:
        return terms
    starts = _scores(terms, training.rows)[training.actions_taken, :, np.arange(len(training))]
    return [*terms, _shared_trees(training, starts, k)]


def _scores(terms: list[EffectTerm], rows: Rows) -> Floats:
    """k × c × n."""

    def on(start: int, stop: int) -> Floats:
        block = rows.block(start, stop)
        return np.sum([term.on(block) for term in terms], axis=0)

    return np.concatenate(map_blocks(on, len(rows), block_rows(len(rows.columns))), axis=2)


def _predictions(scores: Floats) -> Floats:
    """From k × c × n scores to n × k × c chances, or means."""
    return np.stack([posterior(own.T) if len(own) > 1 else own.T for own in scores], axis=1)


def _scaled(terms: Iterable[EffectTerm], weight: float) -> list[EffectTerm]:
    return [term.replace(loadings=weight * term.loadings) for term in terms] if weight else []


def _for_all(actions: int, outputs: int) -> Floats:
    return np.tile(np.eye(outputs), (actions, 1, 1))


def _shared_line(training: Training, k: int) -> list[EffectTerm]:
    codings = coded(training, curves=True)
    scale = _UNPENALISED_LOGISTIC if training.values is None else _UNPENALISED_RIDGE
    # About their means, so that an action without rows gets the average outcome.
    own = scale * (np.eye(k) - np.bincount(training.actions_taken, minlength=k) / len(training))
    design = side_by_side(codings, own[training.actions_taken])
    if training.values is not None:
        table = ridge(design, training.values, training)[None]
    elif np.count_nonzero(training.class_weight) > 1:
        table = class_coefficients(design, training)
    else:
        table = np.column_stack([np.zeros((training.class_count, design.shape[1])), np.log(training.prior)])
    shared = decoded(codings, np.delete(table, np.s_[-1 - k : -1], axis=1))
    constants = own @ table[:, -1 - k : -1].T
    return [
        EffectTerm(function=shared, loadings=_for_all(k, len(table))),
        EffectTerm(function=Logistic(intercepts=np.ones(1), terms=()), loadings=constants[:, :, None]),
    ]


def _shared_trees(training: Training, scores: Floats, k: int) -> EffectTerm:
    """Boosted on from `scores`."""
    c = scores.shape[1]
    if training.values is not None:
        trees = fit_trees(training, training.values - scores[:, 0])
    else:
        trees = boosted(training, training.labels, np.zeros(c), scores[:, 1] - scores[:, 0] if c == 2 else scores, {})
    return EffectTerm(function=trees, loadings=_for_all(k, c))


def _apart(training: Training, k: int) -> Iterator[EffectTerm]:
    """Trees for each action that share nothing, as suits an offer that alone makes the columns matter."""
    for action in range(k):
        is_own = training.actions_taken == action
        own = training.where(is_own) if is_own.sum() >= training.fewest_rows else training
        if own.values is not None:
            trees = fit_trees(own, own.values, **_small(own, own.values, choosy=True) | _APART)
        else:
            settings = _small(own, 1.0 * (own.labels == own.class_weight.argmax()), choosy=True)
            trees = fit_boosted_trees(own, **settings | _APART | _FOR_LOG_LOSS)
        yield EffectTerm(function=trees, loadings=np.eye(k)[action, :, None, None] * np.eye(trees.class_count))


def _differences(learner: Regressor, left: _Residuals) -> Iterator[EffectTerm]:
    """For pairs of actions, the difference in each score that has the least R-loss on the rows that took either."""
    k, c, taken = left.chances.shape[1], left.errors.shape[1], left.actions_taken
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
            fitted = learner(replace(both, weights=weights / weights.mean()), steps)
            yield EffectTerm(function=fitted, loadings=np.outer(by_action, np.eye(c)[j])[:, :, None])


def _rival_weights(errors: Floats, moves: Floats) -> Floats:
    """How much of each column gives the least R-loss. The last replaces the shared model, so it has 1 at most."""
    from scipy.optimize import lsq_linear

    if not moves.any() or not errors.any():
        return np.zeros(moves.shape[1])
    most, scale = [_HEAVIEST] * (moves.shape[1] - 1) + [1.0], np.abs(errors).mean()
    weights = lsq_linear(moves / scale, errors / scale, (0, most), method="bvls").x
    return np.where(moves.any(axis=0), weights.round(2), 0.0)


def _gauged(paid: Floats | None, weights: Floats, errors: Floats) -> Floats:
    """What counts of n × c errors, as one vector: mostly what moves the loss, but limits may need the rest."""
    weighted = errors.T * np.sqrt(weights)
    if paid is None:
        return weighted[0]
    stakes = (paid - paid.mean(axis=1, keepdims=True)).mean(axis=0)
    stakes /= np.linalg.norm(stakes, axis=0) + 1e-300
    return np.append((stakes * weighted).sum(axis=0), _BESIDE_THE_LOSS * weighted)
