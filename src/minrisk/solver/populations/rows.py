"""Rows as a population for the solver."""

from dataclasses import dataclass, replace

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.basics.parallel import block_rows, map_blocks
from minrisk.solver.goal import Outcome
from minrisk.theory.bayes import bayes_rule_on
from minrisk.theory.loss_values import LossValues
from minrisk.theory.posterior import log_posterior
from minrisk.theory.rule import TableRule


@dataclass(frozen=True, eq=False)
class Sample:
    """Scored rows, as a criterion sees them."""

    log_scores: Floats
    """Calibrated log posteriors under `prior`, up to a constant per row."""
    losses: LossValues
    prior: Floats | None
    """None without labels: then it is the mean posterior."""
    labels: Ints | None = None
    weights: Floats | None = None
    forced: Ints | None = None
    """The action of each novel row, whatever the rule; −1 for the others."""
    odds: Floats | None = None
    """Two classes: the evidence's own log-odds, on which thresholds are set."""
    ranks_only: bool = False
    """Whether `odds` is a score of arbitrary scale, read as it stands in the data."""

    def under_posteriors(self) -> "RowPopulation":
        """Each row belongs to each class in proportion to its posterior."""
        weights = self.weights
        if self.labels is not None and self.prior is not None:
            reweighting = (self.prior / np.bincount(self.labels, weights, len(self.prior)))[self.labels]
            weights = reweighting if weights is None else reweighting * weights
        # The floor keeps a class that the model rules out everywhere from dividing by zero.
        membership = np.exp(np.maximum(log_posterior(self.log_scores), -100)).T
        return RowPopulation(replace(self, prior=None), membership if weights is None else membership * weights)

    def under_labels(self) -> "RowPopulation":
        assert self.labels is not None
        membership = np.zeros(self.log_scores.T.shape)
        membership[self.labels, np.arange(len(self.labels))] = 1.0 if self.weights is None else self.weights
        return RowPopulation(self, membership)


class RowPopulation:
    """`membership`, c × n, says how much of each row belongs to each class."""

    is_continuous = False

    def __init__(self, sample: Sample, membership: Floats) -> None:
        mass = membership.sum(axis=1)
        self.prior = mass / mass.sum() if sample.prior is None else sample.prior
        # Small problems are cheap to finish; on large ones the last digits are far below the sampling error.
        self.tolerance = 1e-7 if membership.size <= 20_000 and len(mass) <= 20 else 9e-5
        self._losses, self._forced = sample.losses, sample.forced
        self._membership = np.ascontiguousarray(membership / mass[:, None])
        self._logs = np.ascontiguousarray(log_posterior(sample.log_scores).T)
        self._posteriors = np.exp(self._logs)
        mean_loss = self._losses.class_means(self._membership)
        self.loss_range = float(np.ptp(mean_loss)) or 1.0

    def outcome(self, rule: TableRule) -> Outcome:
        actions, classes = self._losses.shape
        fixed = rule.regrets(self._losses) if self._losses.is_fixed else None

        def tally(start: int, stop: int) -> Outcome:
            span = slice(start, stop)
            losses = self._losses.take(span)
            regrets = rule.regrets(losses) if fixed is None else fixed
            chosen = bayes_rule_on(self._posteriors[:, span], self._logs[:, span], regrets)
            if self._forced is not None:
                chosen = np.where(self._forced[span] < 0, chosen, self._forced[span])
            taken = (chosen == np.arange(actions, dtype=chosen.dtype)[:, None]).astype(float)
            membership = self._membership[:, span]
            rate = membership @ taken.T
            if losses.is_fixed:
                return Outcome.of(rate, losses.array)
            return Outcome(rate, np.einsum("kcn,kn,cn->c", losses.array, taken, membership))

        width = actions + classes if fixed is not None else actions * classes
        blocks = map_blocks(tally, self._logs.shape[1], block_rows(width))
        return Outcome(np.sum([b.action_rate for b in blocks], axis=0), np.sum([b.class_risk for b in blocks], axis=0))
