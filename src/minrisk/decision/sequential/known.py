"""Foresight from known distributions: backward induction, which is run again when a saved policy is first used."""

from typing import TYPE_CHECKING, Literal

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.decision.sequential.lookahead import Lookahead, Planner, Standing
from minrisk.evidence.sequential.base import SequentialEvidence
from minrisk.evidence.sequential.known import KnownTests
from minrisk.exact.sequential.induction import Induction, Stakes
from minrisk.exact.sequential.methods import Recipe
from minrisk.exact.sequential.results import design_of
from minrisk.theory.rule import TableRule

if TYPE_CHECKING:
    from minrisk.decision.decider import Decider


class KnownPlanner:
    def __init__(self, induction: Induction, source_prior: Floats, rule_prior: Floats) -> None:
        self.induction, self._log_prior, self._rule_prior = induction, np.log(source_prior), rule_prior

    def regrets_of_tests(self, standing: Standing) -> Floats:
        # The induction's beliefs are likelihoods that sum to 1, and its tables hold the priors.
        scale = (standing.posteriors / self._rule_prior).sum(axis=1, keepdims=True)
        return scale * self.induction.regrets_of_tests(standing.stages, standing.raw - self._log_prior)

    def ordered(self, standing: Standing) -> Ints:
        return self.induction.ordered(standing.stages, standing.raw - self._log_prior)


class KnownLookahead(Lookahead):
    kind: Literal["known"] = "known"
    recipe: Recipe

    def suits(self, evidence: SequentialEvidence) -> bool:
        return isinstance(evidence, KnownTests) and self.recipe.suits(evidence.class_count)

    def planners(self, decider: "Decider") -> list[Planner]:
        evidence, prior = known_tests_of(decider), decider.belief.rule_prior
        assert prior is not None
        design, planners = design_of(evidence), list[Planner]()
        for rule, surcharges in zip(decider.rule.parts, self.surcharges, strict=True):
            assert isinstance(rule, TableRule)
            regrets, prices = rule.regrets(decider.loss.fixed_values).array, rule.weight * evidence.costs + surcharges
            stakes = Stakes(regrets * prior, prices * prior)
            planners.append(KnownPlanner(self.recipe.method(design).solve(stakes), evidence.free.prior, prior))
        return planners


def known_tests_of(decider: "Decider") -> KnownTests:
    """The evidence, where the policy was solved for tests of known distributions."""
    assert isinstance(decider.evidence, KnownTests)
    return decider.evidence


def inductions_of(decider: "Decider") -> list[Induction]:
    """Each part's; none if the policy was learnt from rows."""
    return [planner.induction for planner in decider.planners if isinstance(planner, KnownPlanner)]
