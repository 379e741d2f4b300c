"""What backward induction is asked, and what every method of it answers.

Beliefs are likelihoods scaled to sum to 1: the priors are in the tables. So they do not change with the loss or prior.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from minrisk.basics.arrays import Bools, Floats, Ints
from minrisk.basics.errors import InputError
from minrisk.basics.messages import option
from minrisk.exact.sequential.experiment import Experiment
from minrisk.theory.bayes import bayes_rule
from minrisk.theory.loss_values import LossValues
from minrisk.theory.next_step import STOP, ordered_test
from minrisk.theory.posterior import posterior


class TooLargeError(InputError):
    @classmethod
    def of(cls, size: int, limit: int, what: str) -> "TooLargeError":
        """A method would need `size` of `what`, which is over its `limit`."""
        return cls(
            f"This problem is too large to solve: it has {size:,} {what} or more, and the limit is {limit:,}. Offer "
            f"fewer tests or repeats, or allow fewer in all with {option('horizon', ...)}."
        )


@dataclass(frozen=True, eq=False)
class Design:
    """What is seen for free, what each test would show, and the `first` stage."""

    free: Experiment
    tests: tuple[Experiment, ...]
    first: Floats
    seed: int = 0

    @property
    def class_count(self) -> int:
        return self.free.masses.shape[1]

    @property
    def experiments(self) -> tuple[Experiment, ...]:
        return self.free, *self.tests


@dataclass(frozen=True, eq=False)
class Stakes:
    """Each action's regret (k × c) and each test's price (tests × c), times the priors. None is negative."""

    regrets: Floats
    prices: Floats

    def stop_regret(self, beliefs: Floats) -> Floats:
        """The least regret of acting now."""
        return (self.regrets @ beliefs.T).min(axis=0)

    def prices_at(self, stages: Floats, beliefs: Floats) -> Floats:
        """Each test's expected price, n × tests; ∞ where it has no use left."""
        return np.where(stages[:, :-1] > 0, beliefs @ self.prices.T, np.inf)

    def actions(self, logs: Floats) -> Ints:
        return bayes_rule(logs, LossValues(self.regrets)).astype(np.intp)

    def may_test(self, stages: Floats, beliefs: Floats) -> Bools:
        """False where even the truth itself would not be worth the price of any test that is left."""
        return ordered_test(self.stop_regret(beliefs), self.prices_at(stages, beliefs)) != STOP

    def total(self, rates: Floats) -> float:
        """What a policy with these `Induction.rates` loses."""
        return float((rates.T * np.vstack([self.regrets, self.prices])).sum())


class Induction(ABC):
    """The best policy for some stakes. `logs` are log-likelihoods, n × c; `stages` has a row for each."""

    def __init__(self, design: Design, stakes: Stakes) -> None:
        self.design, self.stakes = design, stakes

    @abstractmethod
    def regrets_of_tests(self, stages: Floats, logs: Floats) -> Floats:
        """Each test's price, plus the regret of the best policy after it, n × tests; ∞ where it has no use left."""

    @abstractmethod
    def follow(self) -> Floats:
        """`rates` in each replicate: one, unless the policy is followed by simulation."""

    @abstractmethod
    def gap(self) -> float:
        """No policy at all loses less than `rates` do, by more than this."""

    @cached_property
    def replicates(self) -> Floats:
        return self.follow()

    @property
    def rates(self) -> Floats:
        """For each class, the probability of each action and then the mean uses of each test: c × (k + tests)."""
        return self.replicates.mean(axis=0)

    def may_test(self, stages: Floats, logs: Floats) -> Bools:
        return self.stakes.may_test(stages, posterior(logs))

    def ordered(self, stages: Floats, logs: Floats) -> Ints:
        """The test to order next, or STOP."""
        chosen = np.full(len(logs), STOP)
        if len(open := np.flatnonzero(self.may_test(stages, logs))):
            stop = self.stakes.stop_regret(posterior(logs[open]))
            chosen[open] = ordered_test(stop, self.regrets_of_tests(stages[open], logs[open]))
        return chosen

    def steps(self, stages: Floats, logs: Floats) -> Ints:
        """The next step, as a position among the actions and then the tests. One stage may stand for every row."""
        tests = self.ordered(np.broadcast_to(stages, (len(logs), stages.shape[-1])), logs)
        return np.where(tests == STOP, self.stakes.actions(logs), len(self.stakes.regrets) + tests)
