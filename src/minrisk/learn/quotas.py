"""Rates and quotas together. A quota changes actions after the rule, so the rule is found with that in view."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from minrisk.basics.arrays import Ints
from minrisk.data.cases import positions_of
from minrisk.decision.belief import Belief
from minrisk.decision.decider import Decider
from minrisk.decision.queue import Queue
from minrisk.decision.scored import Scored
from minrisk.learn.assemble import decider_of
from minrisk.learn.inputs import Task
from minrisk.limits.limit import Limit
from minrisk.limits.overflow import refuges
from minrisk.solver.assignment import Cap, capped_by
from minrisk.solver.conflict import conflict
from minrisk.solver.constraint import constraints_of
from minrisk.solver.dispatch import find_rule
from minrisk.solver.goal import Dual, Goal, Solution
from minrisk.solver.guarantee.path import free_margin
from minrisk.theory.rule import PureRule, Rule, TableRule

_SLACK_MARGIN = 4.0
"""In standard errors. Limits that the free rule keeps by this much need have no say in where turned-away rows go."""
_MOST_TIGHTENINGS = 6


@dataclass(frozen=True, eq=False)
class UnderQuotas:
    """Where an action can take the rows that are turned away and hurt no rate, they go there, and the rates hold at
    any volume. Otherwise the rates are kept on the policy as it is enforced. Either way, the rule prices the quota.
    """

    task: Task
    belief: Belief
    goal: Goal
    overflows_safely: bool = False
    can_hurt: bool = False

    @classmethod
    def of(cls, task: Task, belief: Belief, cases: Scored) -> "UnderQuotas":
        goal, plain = task.goal, cls(task, belief, task.goal)
        rates = [limit for limit in goal.by_limit if not limit.is_capacity]
        if not (rates and goal.quotas) or goal.loss.choice is not None:
            return plain
        enforced, caps = replace(plain, can_hurt=True), plain.caps([cases])
        is_free, is_safe = ~capped_by(caps), refuges(rates, capped_by(caps))
        if is_safe[is_free].all():
            return replace(plain, overflows_safely=True)
        sample, free = belief.sample(cases, goal), TableRule.plain(*goal.correct.T.shape)
        ways = sample, replace(sample, forced=enforced.actions_on([cases])(free))
        if min(free_margin(goal, one) for one in ways) > _SLACK_MARGIN:
            return enforced
        shares = [one for pair in zip(goal.quotas, caps, strict=True) for one in constraints_of(_share(*pair), None)]
        priced = replace(goal, constraints=(*goal.constraints, *(one for one in shares if one.bound < 1)))
        has_refuge = bool(is_safe[is_free].any())
        return cls(task, belief, priced, overflows_safely=has_refuge, can_hurt=not has_refuge)

    def decider(self, solution: Solution, **more: Any) -> Decider:
        criterion = self.task.criterion
        return decider_of(self.belief, criterion, self.goal, solution, overflows_safely=self.overflows_safely, **more)

    def caps(self, blocks: Sequence[Scored]) -> list[Cap]:
        return self.task.competitors.caps(self.goal.quotas, positions_of(*blocks))

    def actions_on(self, blocks: Sequence[Scored]) -> Callable[[PureRule], Ints]:
        """What the first block's rows get under a rule, when the rows of all the blocks compete for the places."""
        caps, belief = self.caps(blocks), replace(self.belief, rule_prior=self.belief.prior)
        if self.goal.certified:
            # A quota without periods may meet an input of any size, so a guarantee must hold with no room at all.
            pairs = zip(self.goal.quotas, caps, strict=True)
            caps = [cap if quota.per else replace(cap, room=0 * cap.room) for quota, cap in pairs]

        def actions(rule: PureRule) -> Ints:
            decider = Decider(self.goal.loss, belief, Rule.pure(rule), grouping=self.goal.grouping)
            queue = Queue([(decider, block) for block in blocks], None, positions_of(*blocks))
            return queue.replay(caps)[: len(blocks[0]), 0]

        return actions

    def aimed_rule(self, cases: Scored, start: Dual | None = None, *, is_final: bool = True) -> Solution:
        """The best rule that keeps the limits on these cases, with the quotas enforced."""
        asked, sample = self.goal, self.belief.sample(cases, self.goal)
        for _ in range(_MOST_TIGHTENINGS):
            solution = find_rule(asked, sample, self.task.seed, start, is_final=is_final)
            if not self.can_hurt:
                return solution
            likeliest = solution.rule.parts[int(solution.rule.shares.argmax())]
            moved = replace(sample, forced=self.actions_on([cases])(likeliest))
            population = moved.under_posteriors() if cases.labels is None else moved.under_labels()
            values = self.goal.values(population.outcome(likeliest), population.prior)
            if not (over := np.nan_to_num(values - self.goal.value_bounds).clip(0) * asked.is_firm).any():
                return solution
            tighter = np.maximum(asked.value_bounds - 1.5 * over, asked.value_bounds / 2)
            asked = asked.with_bounds(dict(enumerate(tighter)))
        raise conflict(self.goal, values, f"That is with {self.goal.quotas[0].text} enforced. Loosen it, or the rate.")


def _share(quota: Limit, cap: Cap) -> Limit:
    """The share of the rows for which a quota has room, on average."""
    rows = np.bincount(cap.periods, minlength=len(cap.room))
    places = np.minimum(cap.room / max(cap.amounts.mean(), 1e-300), rows).sum()
    share = max(float(places / rows.sum()), 1e-9)
    return replace(quota, kind="rate", bound=share, per=None, unit=None, amount=None, promise="aimed")
