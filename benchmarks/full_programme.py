"""Every criterion as one linear programme over P(action|row): the slow, plain answer that the solver must match."""

import numpy as np
from scipy import sparse
from scipy.optimize import linprog


def full_programme(membership, losses, *, class_weights=None, prior_range=None, limits=()):
    """The least weighted risk, or the least worst-case risk over `prior_range`; None if the limits conflict.

    `membership` (classes × rows) holds P(row|class); `losses` is actions × classes, perhaps × rows. A limit is
    (each row's weight, which actions count, the bound).
    """
    classes, rows = membership.shape
    actions = len(losses)
    losses = np.broadcast_to(losses if losses.ndim == 3 else losses[:, :, None], (actions, classes, rows))
    class_risk = np.einsum("cn,kcn->cnk", membership, losses).reshape(classes, -1)
    one_action = sparse.kron(sparse.eye(rows), np.ones((1, actions)))
    # A membership is about 1 / rows, which the solver would round away beside the ones.
    if prior_range is None:
        counted = [rows * np.outer(weight, chosen).ravel() for weight, chosen, _ in limits]
        result = linprog(
            rows * class_weights @ class_risk,
            A_ub=counted or None,
            b_ub=[rows * bound for _, _, bound in limits] or None,
            A_eq=one_action,
            b_eq=np.ones(rows),
        )
    else:
        worst_cases = rows * _corners(*prior_range) @ class_risk
        result = linprog(
            np.append(np.zeros(rows * actions), 1),
            A_ub=np.column_stack([worst_cases, -np.ones(len(worst_cases))]),
            b_ub=np.zeros(len(worst_cases)),
            A_eq=sparse.hstack([one_action, np.zeros((rows, 1))]),
            b_eq=np.ones(rows),
            bounds=[(0, None)] * (rows * actions) + [(None, None)],
        )
    return result.fun / rows if result.status == 0 else None


def _corners(low, high):
    """The corners of the set of priors: every class at an end of its range, but one, which takes the remainder."""
    if not low.any() and (high == 1).all():
        return np.eye(len(low))
    ends = np.where(np.arange(2 ** len(low))[:, None] >> np.arange(len(low)) & 1, high, low)
    corners = np.concatenate([ends + np.outer(1 - ends.sum(axis=1), free) for free in np.eye(len(low))])
    return np.unique(corners[((corners >= low - 1e-12) & (corners <= high + 1e-12)).all(axis=1)].round(14), axis=0)
