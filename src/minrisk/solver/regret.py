"""Minimax regret is minimax once each class's least loss is taken off. That changes no Bayes rule."""

from dataclasses import replace

import numpy as np

from minrisk.solver.goal import Goal
from minrisk.solver.sample import Sample
from minrisk.theory.loss import Loss
from minrisk.theory.loss_values import LossValues, regret
from minrisk.theory.posterior import posterior


def goal_in_regrets(goal: Goal) -> Goal:
    """A loss that depends on the row is left to `sample_in_regrets`."""
    if not goal.counts_regret or (loss := goal.loss).columns:
        return goal
    return replace(
        goal, loss=Loss.from_matrix(regret(loss.matrix), rows="actions", actions=loss.actions, classes=loss.classes)
    )


def sample_in_regrets(goal: Goal, sample: Sample) -> Sample:
    """A class's least loss is the mean loss of the best single action for it."""
    if not goal.counts_regret:
        return sample
    (actions, classes), labels = sample.losses.shape, sample.labels
    membership = posterior(sample.log_scores).T + 1e-300 if labels is None else labels == np.arange(classes)[:, None]
    least = sample.losses.class_means(membership * (1.0 if sample.weights is None else sample.weights)).min(axis=0)
    return replace(sample, losses=sample.losses + LossValues(np.tile(-least, (actions, 1))))
