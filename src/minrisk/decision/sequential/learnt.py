"""Foresight that was learnt from rows: a regression of what each test gains, or a cascade of thresholds."""

from typing import TYPE_CHECKING, Literal

import numpy as np

from minrisk.basics.arrays import Bools, Floats, Ints
from minrisk.basics.record import IntVector, Record, Tensor, Vector, require
from minrisk.decision.sequential.lookahead import Lookahead, Planner, Standing
from minrisk.evidence.sequential.base import SequentialEvidence
from minrisk.evidence.sequential.learnt import LearntTests, set_of
from minrisk.theory.bayes import first_true
from minrisk.theory.loss_values import LossValues
from minrisk.theory.next_step import STOP, ordered_test

if TYPE_CHECKING:
    from minrisk.decision.decider import Decider

ALWAYS = -1.0
"""A threshold that every regret is above."""
_CLOSENESS = np.array([0.0, 0.003, 0.01, 0.03, 0.1, 0.3, 0.6])


def regressor_count(classes: int) -> int:
    return len(_CLOSENESS) + classes + 3


def regressors(posteriors: Floats, regrets: LossValues, prices: Floats, unseen: Bools) -> Floats:
    """What a test's gain is predicted from, all in the units of the loss. The first is the regret of acting now.

    The others are that regret times ramps in how close the second-best action is, its part from each class, and
    how much of it the tests to come could cost.
    """
    risks = regrets.conditional_risk(posteriors).T
    least = risks.min(axis=0)
    best = first_true(risks == least)
    second = np.where(np.arange(len(risks))[:, None] == best, np.inf, risks).min(axis=0)
    closeness = np.divide(least, second, out=np.ones(len(least)), where=second > 0)
    ramps = ((closeness - _CLOSENESS[:, None]) / np.diff(_CLOSENESS, append=1.0)[:, None]).clip(0, 1)
    by_class = regrets.of_actions(best) * posteriors.T
    dearest, total = (prices * unseen).max(axis=1), (prices * unseen).sum(axis=1)
    return np.vstack([least, least * ramps, by_class, np.minimum(least, dearest), np.minimum(least, total)]).T


def regrets_after(design: Floats, gains: Floats) -> Floats:
    """A test cannot gain more than acting now would regret, and one that misleads can be ignored."""
    return (design[:, :1] - gains).clip(0, design[:, :1])


class Cascade(Record):
    """Take the `tests` in turn, and stop before the first whose threshold the regret of acting now is not above."""

    tests: IntVector
    thresholds: Vector

    def model_post_init(self, _: object) -> None:
        require(len(set(self.tests)) == len(self.tests) == len(self.thresholds), "each test must have one threshold")

    def ordered(self, regret: Floats, left: Bools) -> Ints:
        chosen = np.full(len(regret), STOP)
        for test, threshold in zip(self.tests[::-1], self.thresholds[::-1], strict=True):
            chosen = np.where(left[:, test], np.where(regret > threshold, test, STOP), chosen)
        return chosen


class LearntLookahead(Lookahead):
    kind: Literal["learnt"] = "learnt"
    gains: Tensor
    """Sets of tests in view × tests × regressors: what going on with a test gains, before its own price."""
    cascade: Cascade | None = None
    """If there is one, it decides, and the gains only explain."""

    def suits(self, evidence: SequentialEvidence) -> bool:
        count = len(evidence.tests)
        return (
            isinstance(evidence, LearntTests)
            and len(self.surcharges) == 1
            and self.gains.shape == (2**count, count, regressor_count(evidence.class_count))
            and (self.cascade is None or set(self.cascade.tests) <= set(range(count)))
        )

    def planners(self, decider: "Decider") -> list[Planner]:
        return [self]

    def regrets_of_tests(self, standing: Standing) -> Floats:
        prices = standing.prices.conditional_risk(standing.posteriors)
        design = regressors(standing.posteriors, standing.regrets, prices, standing.seen == 0)
        after = regrets_after(design, np.einsum("ntf,nf->nt", self.gains[set_of(standing.seen)], design))
        return np.where(standing.stages[:, :-1] > 0, prices + after, np.inf)

    def ordered(self, standing: Standing) -> Ints:
        regret = standing.regrets.conditional_risk(standing.posteriors).min(axis=1)
        if self.cascade is None:
            return ordered_test(regret, self.regrets_of_tests(standing))
        return self.cascade.ordered(regret, standing.stages[:, :-1] > 0)
