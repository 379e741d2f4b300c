"""A way of choosing tests as one more population: W in, and out what that way does once it is fitted under W."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from minrisk.basics.arrays import Ints
from minrisk.basics.errors import InfeasibleError, held_warnings
from minrisk.criteria.with_tests import parted, rule_parted, with_tests
from minrisk.decision.decider import Decider
from minrisk.decision.scored import Scored
from minrisk.decision.sequential.learnt import LearntLookahead
from minrisk.learn.learnt import Learnt
from minrisk.learn.sequential.lookaheads import Prospects, looking_ahead
from minrisk.solver.dual import deliver, optimise, plain_solution
from minrisk.solver.goal import Dual, Goal, Outcome, Solution
from minrisk.solver.guarantee.certify import certify
from minrisk.solver.guarantee.confidence import Certifier
from minrisk.solver.trials import Trials
from minrisk.solver.tuning import overshoot, tune
from minrisk.theory.rule import PureRule, Rule, TableRule

LookaheadFitter = Callable[[Prospects], LearntLookahead]
Way = tuple[Solution, LearntLookahead]
_PASSES = 12
_PRECISION, _MOST_RISE = 0.02, 10.0
"""In the logs of the multipliers."""


class LearntPopulation:
    """A `Population` of the rows that have every result.

    Its steps are the actions, the tests, and one more that is taken once for each unit spent. So a budget's multiplier
    is that step's price, and falls on each row's own prices.
    """

    tolerance, is_continuous = 1e-3, False

    def __init__(self, method: LookaheadFitter, rows: Prospects, goal: Goal) -> None:
        self._method, self._rows = method, rows
        self._groups = range(0 if goal.grouping is None else len(goal.grouping.names))
        self._fitted = dict[bytes, LearntLookahead]()
        membership = (rows.labels == np.arange(rows.prices.shape[1])[:, None]) * rows.weights * rows.is_complete
        self.prior = np.maximum(membership.sum(axis=1) / membership.sum(), 1e-9)
        self.loss_range = float(rows.regrets.array.max()) or 1.0
        self._class_means = membership / membership.sum() / self.prior[:, None]
        self._risks, self._spent = rows.regrets.conditional_risk(rows.informed), rows.spent()

    def way(self, rule: PureRule) -> tuple[TableRule, LearntLookahead, Prospects]:
        """The rule on stopping, the lookahead that is fitted under it, and the rows as both see them."""
        stopping, added = rule_parted(rule, self._rows.regrets.shape[0])
        terms = {"surcharges": added[None, :-1], "markup": float(added[-1, 0])}
        untested = self._rows.in_turn(np.zeros(0, np.intp)).replace(**terms)
        rows = self._rows.under(stopping, untested)
        # Rules that differ by a fraction of the precision share a lookahead.
        tables = (one for one in vars(rule).values() if one is not None)
        key = b"".join(np.arcsinh(1e30 * np.minimum(one, 1e250)).round(2).tobytes() for one in tables)
        if key not in self._fitted:
            self._fitted[key] = self._method(rows) if rows.stopping[1][0].any() else untested
        return stopping, self._fitted[key].replace(**terms), rows

    def outcome(self, rule: TableRule) -> Outcome:
        _, lookahead, rows = self.way(rule)
        ends, each = rows.ends(lookahead), np.arange(len(rows.labels))
        actions, spent, groups = rows.stopping[0][ends, each], self._spent[ends, each], self._rows.regrets.groups
        taken = np.column_stack([np.eye(rows.regrets.shape[0])[actions], rows.members[ends], spent])
        means, by_group = self._class_means, None
        if groups is not None:
            by_group = np.array([means * (groups == group).any(axis=1) @ taken for group in self._groups])
        return Outcome(means @ taken, means @ (self._risks[each, actions] + spent), by_group)


@dataclass(frozen=True, eq=False, kw_only=True)
class WayFinder(Learnt):
    """All that is learnt from one set of rows before any way of choosing tests is."""

    asked: Goal
    tests: list[str]
    rows: Prospects

    @cached_property
    def goal(self) -> Goal:
        """With the steps of a `LearntPopulation`."""
        steps = [*self.tests, f"spent on {self.tests}"]
        costs = np.outer(np.arange(len(steps)) == len(self.tests), np.ones(len(self.asked.correct)))
        return replace(with_tests(self.asked, steps, costs), randomize=False)

    def aimed(self, method: LookaheadFitter) -> Way:
        """The method's best rule and lookahead that keep the limits on these rows."""
        goal = self.goal
        if goal.is_plain:
            return plain_solution(self.asked, np.ones(len(goal.correct))), method(self.rows)
        population = LearntPopulation(method, self.rows, goal)
        trials, start = _proposed(goal, population)
        if goal.is_firm.any() and goal.excess(trials.attempt(start).rates):
            overshoot(trials, start)
        if len(goal.constraints) > 1 or goal.is_firm.any():
            tune(trials, start, first_step=0.3, passes=_PASSES * (3 if goal.is_firm.any() else 1))
            # Tests stand in for each other, so the limits may never hold at once. Raising all prices ends that.
            last, rise = trials.seen[-1], _PRECISION
            while last.dual is not None and goal.excess(last.rates) and rise < _MOST_RISE:
                last, rise = trials.attempt(Dual(last.dual.prior, last.dual.multipliers * np.exp(rise))), 1.5 * rise
        free = trials.attempt(Dual(population.prior, np.zeros(len(goal.constraints))))
        best = trials.plainest(trials.best()) if goal.excess(free.rates) else free
        return self._way(deliver(trials, best, [(best, 1.0)], best.dual or start, None), population)

    def certified(self, certifier: Certifier, proving: Scored) -> Way:
        """Each rule is tested by replaying its whole policy on the `proving` rows."""
        population, loss = LearntPopulation(looking_ahead, self.rows, self.goal), self.asked.loss
        cases = proving.scored_by(self.belief.evidence, with_densities=False)
        belief, lacked = replace(self.belief, rule_prior=self.belief.prior), [0]

        def replayed(rule: PureRule) -> Ints:
            stopping, lookahead, _ = population.way(rule)
            replay = Decider(loss, belief, Rule.pure(stopping), lookahead, grouping=self.asked.grouping).replay(cases)
            lacked.append(int(replay.lacked.sum()))
            return np.where(replay.lacked, len(loss.actions), replay.actions[0])

        try:
            whole = certify(lambda goal: _proposed(goal, population), certifier.aiming_at(self.goal, replayed))
        except InfeasibleError as error:
            words = f" Up to {max(lacked):,} rows lacked a result that was ordered, and counted against the limits."
            raise InfeasibleError(error.message.marked + words * any(lacked)) from None
        return self._way(whole, population)

    def _way(self, whole: Solution, population: LearntPopulation) -> Way:
        solution = replace(parted(whole, len(self.asked.loss.actions))[0], determinism_cost=None)
        return solution, population.way(whole.rule.parts[0])[1]


def _proposed(goal: Goal, population: LearntPopulation) -> tuple[Trials, Dual]:
    # A learnt lookahead is not quite the best response to W, so the solver's gap says nothing.
    with held_warnings():
        optimum = optimise(goal, population, _PRECISION)
    return Trials(goal, population, is_tuning=True) if goal.is_firm.any() else optimum.trials, optimum.dual
