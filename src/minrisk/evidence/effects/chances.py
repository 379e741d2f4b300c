"""How a log chose its actions: the chance of each on each row, and where each was tried often enough to be judged."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.data.cases import group_size
from minrisk.data.names import Label
from minrisk.data.splits import Split, folds
from minrisk.evidence.base import Training
from minrisk.evidence.effects.model import Region
from minrisk.evidence.models.logistic.fit import fit_logistic
from minrisk.evidence.models.logistic.model import Logistic
from minrisk.evidence.models.trees.fit import fit_boosted_trees
from minrisk.evidence.models.trees.model import BoostedTrees
from minrisk.evidence.models.trees.tree import MOST_LEAVES, Feature
from minrisk.evidence.numbers.learnt import Predictor
from minrisk.evidence.numbers.regressions import fit_trees
from minrisk.evidence.thinning import capped_by_class
from minrisk.theory.posterior import posterior

LEAST_SUPPORT = 0.02
"""An action with a smaller chance in the log is not chosen."""

_FOLDS = 4
_FEW_CHANCES, _NEAR = 12, 4.0
_MOST_ROWS_OF_AN_ACTION = 30_000
_NEVER = 1e-4
_STRAY = 0.003
"""A rule that is sure of all but this share of the held-out rows is the one that the log followed."""
_SPLIT_CHI_SQUARE = 20.0
_LUCK = 3.0
"""The log-likelihood, on held-out rows, by which a model must beat a simpler one."""


def estimated_chances(training: Training, actions: int) -> Floats:
    """P(a | x), k × n, by models that did not see the row. If no column tells the action, they are its plain share."""
    return _cross_fitted(_of_labels(training, training.actions_taken, actions))[1]


def log_chances(training: Training, actions: Sequence[Label]) -> Floats:
    """The same, but with the logged chance for the action taken. The others share the rest as estimated."""
    is_taken = training.actions_taken == np.arange(len(actions))[:, None]
    if training.propensity is None:
        chances = estimated_chances(training, len(actions))
        # A row that surprises the estimate must not outweigh all the others.
        return np.maximum(chances, is_taken * LEAST_SUPPORT / 2)
    others = 1.0 if len(actions) == 2 else estimated_chances(training, len(actions))
    shares = np.where(is_taken, 0.0, np.maximum(others, _NEVER))
    chances = np.where(is_taken, training.propensity, (1 - training.propensity) * shares / shares.sum(axis=0))
    for own, logged in zip(chances, is_taken, strict=True):
        # Where an action was only ever given at a few chances, an estimate near one of them is that one.
        if len(actions) > 2 and 0 < len(levels := np.unique(own[logged])) <= _FEW_CHANCES:
            nearest = levels[np.abs(np.log(np.maximum(own, _NEVER)[:, None] / levels)).argmin(axis=1)]
            np.copyto(own, nearest, where=(own < _NEAR * nearest) & (nearest < _NEAR * own))
    return chances


def where_tried(training: Training, chances: Floats) -> tuple[Region, ...]:
    """For each action, a rule that tells the rows on which its chance was high enough."""
    if training.propensity is None and np.ptp(chances, axis=1).any():
        # Estimates out of fold blur the edge of a hard rule. Its own rows show just where that lies.
        rule = _fit_rule(_thinned(_of_labels(training, training.actions_taken, len(chances))))
        chances = np.minimum(chances, posterior(rule.in_blocks(rule.log_scores, training.rows)).T)
    regions: list[Region] = []
    for action, own in enumerate(chances):
        enough = own >= LEAST_SUPPORT * (1 - 1e-9)
        if np.count_nonzero(enough & (training.actions_taken == action)) < training.fewest_rows:
            regions.append(False)
        elif np.count_nonzero(~enough) < training.fewest_rows:
            regions.append(True)
        else:
            labelled = _of_labels(training, enough.astype(np.intp), 2)
            region = _cross_fitted(labelled)[0](_thinned(labelled))
            regions.append(region if region.columns else bool(region.intercepts.argmax()))
    return tuple(regions)


def _of_labels(training: Training, labels: Ints, count: int) -> Training:
    """The log chose for each row, whatever its weight."""
    return replace(training.regrouped(), labels=labels, class_count=count, weights=None)


def _cross_fitted(log: Training) -> tuple[Callable[[Training], Predictor], Floats]:
    """The simplest way to model the labels that no other beats beyond luck, and its chances out of fold."""
    best: Callable[[Training], Predictor] = _fit_shares
    chances = np.repeat(log.prior[:, None], len(log), axis=1)
    if not log.features or np.sort(log.independent_draws)[-2] < _FOLDS:
        return best, chances
    first, *others = folds(log, _FOLDS, log.seed)
    luck, truth = _LUCK * group_size(log.groups), (log.labels, np.arange(len(log)))
    for fit in (_fit_rule, fit_logistic, fit_boosted_trees):
        if np.mean(chances[truth] < 0.99) < _STRAY and best is _fit_rule:
            break
        rival = chances.copy()
        for split in (first, *others):
            rival[:, split.test] = _held_out(fit, log, split)
            gain = np.log((rival[truth] + _NEVER) / (chances[truth] + _NEVER)).sum()
            if gain < -luck:
                break
        if gain > luck:
            best, chances = fit, rival
    return best, chances


def _held_out(fit: Callable[[Training], Predictor], log: Training, split: Split) -> Floats:
    model = fit(_thinned(log.take(split.train)))
    return posterior(model.in_blocks(model.log_scores, log.rows.take(split.test))).T


def _thinned(log: Training) -> Training:
    kept, weights = capped_by_class(log.labels, None, _MOST_ROWS_OF_AN_ACTION, log.seed)
    return replace(log.take(kept), weights=weights / weights.mean())


def _fit_shares(log: Training) -> Logistic:
    return Logistic(intercepts=np.log(log.prior), terms=())


def _fit_rule(log: Training) -> BoostedTrees:
    """One tree for each label, which may cut between any two rows, as a rule made by hand does."""
    settings = {"num_iterations": 1, "learning_rate": 1.0, "lambda_l2": 0.0, "num_leaves": MOST_LEAVES}
    settings |= {"bagging_fraction": 1.0, "feature_fraction": 1.0, "feature_fraction_bynode": 1.0}
    settings |= {"max_bin": 20_000, "min_data_in_bin": 1, "min_gain_to_split": _SPLIT_CHI_SQUARE}
    fits = [fit_trees(log, (log.labels == j).astype(float), **settings) for j in range(log.class_count)]
    intercepts, trees = np.zeros(len(fits)), []
    features: tuple[Feature, ...] = ()
    for j, fit in enumerate(fits):
        if fit.trees:
            features, (tree,) = fit.features, fit.trees
            trees.append(tree.replace(output=j, leaves=np.log(np.maximum(fit.intercepts + tree.leaves, _NEVER))))
        else:
            intercepts[j] = np.log(max(fit.intercepts[0], _NEVER))
    return BoostedTrees(features=features, intercepts=intercepts, trees=tuple(trees))
