"""The minimum-risk rule under other losses or priors, from a summary's aggregates. The report's script mirrors this."""

import numpy as np

from minrisk.basics.arrays import Floats
from minrisk.solver.goal import Outcome
from minrisk.summary.profile import Cells
from minrisk.theory.bayes import least_regret
from minrisk.theory.loss_values import LossValues


def shifted_posteriors(cells: Cells, prior: Floats) -> Floats:
    """P(j|cell) under `prior`, c × cells. A class with prior 0 still counts where nothing else is possible."""
    joint = cells.posterior * (np.maximum(prior, 1e-30) / cells.prior)[:, None]
    return joint / joint.sum(axis=0)


def cell_losses(cells: Cells, mean_loss: Floats) -> Floats:
    """λ in each cell, k × c × cells."""
    shape = (*mean_loss.shape, cells.mass.shape[1])
    return np.broadcast_to(mean_loss[:, :, None], shape) if cells.losses is None else cells.losses


def bayes_outcome(cells: Cells, losses: Floats, prior: Floats) -> Outcome:
    """What the Bayes rule does, for `losses` of k × c × cells."""
    chosen = least_regret(LossValues(losses).regret().conditional_risk(shifted_posteriors(cells, prior).T).T)
    shares, paid = cells.class_shares, losses[chosen, :, np.arange(len(chosen))].T
    return Outcome(shares @ (chosen[:, None] == np.arange(len(losses))), (shares * paid).sum(axis=1))


def pooled_by_rank(cells: Cells) -> Cells:
    """Two classes: the cells, pooled until their class shares rise with the posterior, which then become it.

    This one isotonic fit gives the ROC's convex hull, and the best threshold for every loss and prior.
    """
    from scipy.optimize import isotonic_regression

    posteriors = shifted_posteriors(cells, cells.prior)
    rank = np.unique(np.stack([posteriors[1], -posteriors[0]]), axis=1, return_inverse=True)[1].ravel()
    shares = np.array([np.bincount(rank, row) for row in cells.class_shares])
    shares = shares[:, shares.any(axis=0)]
    starts = isotonic_regression(shares[1] / shares.sum(axis=0), weights=shares.sum(axis=0)).blocks[:-1]
    pooled = np.add.reduceat(shares, starts, axis=1)
    return Cells(prior=np.full(2, 0.5), posterior=pooled / pooled.sum(axis=0), mass=pooled)
