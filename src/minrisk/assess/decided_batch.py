"""Scored cases with what a policy made of them: the input of every measurement."""

from functools import cached_property

import numpy as np

from minrisk.basics.arrays import Bools, Floats, Ints
from minrisk.data.cases import Cases
from minrisk.decision.decider import Decider
from minrisk.decision.replay import Replay
from minrisk.decision.scored import Scored
from minrisk.theory.bayes import bayes_rule, largest_score
from minrisk.theory.exploring import overruled_share
from minrisk.theory.loss import Loss
from minrisk.theory.loss_values import LossValues
from minrisk.theory.posterior import posterior


class DecidedBatch:
    """One batch or fold. Folds have their own deciders, each made without that fold's labels.

    Each row is judged on where its replay ends, and pays for the tests that it used. Without labels, it belongs to
    every class in proportion to its posterior. Classes are on the first axis.
    """

    def __init__(self, decider: Decider, cases: Scored, replay: Replay | None = None) -> None:
        cases = decider.at_amounts(cases)
        self.decider, self.cases, self.replay = decider, cases, replay or decider.replay(cases)
        self.choices = list(zip(decider.rule.shares.tolist(), self.replay.actions, strict=True))
        """Each part of the rule: its probability, and its action for every row. Figures average over the parts."""
        if decider.explore:
            count = len(decider.actions)
            overruled = overruled_share(decider.explore, count)
            self.choices = [(share * (1 - overruled), chosen) for share, chosen in self.choices]
            self.choices += [(overruled / count, np.full(len(cases), action)) for action in range(count)]

    @classmethod
    def of(cls, decider: Decider, cases: Cases, realised_loss: Loss | None = None) -> "DecidedBatch":
        return cls(decider, decider.judged(cases, realised_loss))

    def take(self, index: Ints | slice) -> "DecidedBatch":
        return DecidedBatch(self.decider, self.cases.take(index), self.replay.take(index))

    @cached_property
    def scores(self) -> Floats:
        return np.ascontiguousarray(self.decider.belief.log_scores(self.replay.raw).T)

    @cached_property
    def posteriors(self) -> Floats:
        return posterior(self.scores.T).T

    @cached_property
    def most_probable(self) -> Ints:
        """Before any test: the rule that this is compared with orders none."""
        scores = self.decider.belief.log_scores(self.cases.raw) if self.decider.tests else self.scores.T
        return largest_score(scores).astype(np.intp)

    def own_losses(self, losses: LossValues) -> Floats:
        """What the rule's action and its tests would cost under each class, c × n."""
        first, *others = (share * losses.of_actions(chosen) for share, chosen in self.choices)
        return sum([*others, *self.spent], first)

    def expected_losses(self) -> Floats:
        """What the belief expects each row to lose."""
        return np.asarray(np.einsum("cn,cn->n", self.own_losses(self.cases.losses), self.posteriors) + self.cases.price)

    def ordering(self, test: int) -> Ints:
        """The rows that order this test, and hold its result."""
        assert self.cases.tested is not None
        tested = self.cases.tested
        return np.flatnonzero(self.replay.uses[test] * tested.results.counts[tested.index, test])

    def agrees(self, test: int) -> Bools:
        """Whether the likeliest class with only this test in view is the same as with the others that were ordered."""
        is_own, uses = np.arange(len(self.decider.tests)) == test, self.replay.uses.T.astype(np.intp)
        own, others = (self.cases.after(uses * shown).raw.argmax(axis=1) for shown in (is_own, ~is_own))
        return np.equal(own, others)

    def paid_with_only(self, test: int, losses: LossValues) -> Floats:
        """What each row would pay for one use of this test and the action of least risk; NaN if any lacks it."""
        cases, tested, labels = self.cases, self.cases.tested, self.cases.known_labels
        assert tested is not None
        if not tested.held[:, test].all():
            return np.full(len(cases), np.nan)
        raw = cases.after(np.eye(len(self.decider.tests), dtype=np.intp)[np.full(len(cases), test)]).raw
        actions = bayes_rule(self.decider.belief.log_scores(raw), cases.losses.regret())
        return losses.paid(actions, labels) + tested.prices.paid(np.full(len(cases), test), labels)

    @cached_property
    def spent(self) -> Floats:
        """What each test would cost under each class, tests × c × n."""
        return self.replay.prices.by_row * self.replay.uses[:, None]
