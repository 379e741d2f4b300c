"""From the best random rule to the best deterministic one."""

from dataclasses import dataclass, replace

import numpy as np

from minrisk.basics.arrays import Ints
from minrisk.basics.errors import InfeasibleError
from minrisk.evidence.known.split import SplitByX
from minrisk.exact.deterministic.listing import best_listing
from minrisk.exact.deterministic.stretches import best_stretches
from minrisk.exact.deterministic.ties import best_cut
from minrisk.exact.populations.base import KnownPopulation
from minrisk.exact.populations.points import Enumeration
from minrisk.solver.dual import solve_goal
from minrisk.solver.goal import Goal, Outcome, Solution
from minrisk.solver.programme import Programme
from minrisk.theory.rule import Rule, TableRule

_GOLDEN = (5**0.5 - 1) / 2
_FAINT = 1e-5
_NEGLIGIBLE = 1e-7


@dataclass(frozen=True, eq=False)
class Found:
    solution: Solution
    split: SplitByX | None = None
    """What overrides the solution's rule."""
    is_best: bool = True
    """Whether it is proved that no rule of the kind asked for does better."""


def best_rule(goal: Goal, population: KnownPopulation, is_ordered: bool) -> Found:
    """A rule on the posteriors alone, unless one that also looks at x does better. `gap` is among rules of its kind.

    The outcomes of an x that `is_ordered` are listed only where no threshold keeps the limits.
    """
    random = solve_goal(replace(goal, randomize=True), population)
    if goal.randomize or not random.rule.is_random:
        return Found(random)
    search, conflict, found = _Search(goal, population, random), None, []
    try:
        found.append(Found(solve_goal(goal, population)))
    except InfeasibleError as error:
        conflict = error
    plain_value = search.programme.value(found[0].solution) if found else np.inf
    # A simulation's points are discrete, so its rule always seems to lose a little by drawing no lots.
    worthwhile = population.space.least_gain * population.loss_range
    lowest = search.least_value - (random.gap or 0.0)
    keeps_threshold = is_ordered and bool(found) and isinstance(population.space, Enumeration)
    if plain_value > search.least_value + worthwhile:
        by_x, bound = search.by_x(plain_value, keeps_threshold)
        lowest = max(lowest, bound)
        if by_x is not None and search.programme.value(by_x.solution) < plain_value - worthwhile:
            found.append(by_x)
    if not found:
        assert conflict is not None
        raise conflict
    value = search.programme.value(found[-1].solution)
    cost = value - search.least_value
    gap = (random.gap or 0.0) if keeps_threshold else max(value - lowest, 0.0)
    cost = cost if cost > _NEGLIGIBLE * min(population.loss_range, abs(value)) else 0.0
    is_best = gap <= 10 * worthwhile + (random.gap or 0.0)
    return Found(replace(found[-1].solution, gap=gap, determinism_cost=cost), found[-1].split, is_best)


class _Search:
    def __init__(self, goal: Goal, population: KnownPopulation, random: Solution) -> None:
        self.population, self.random, self.programme = population, random, Programme(goal, population.prior)
        self.parts = [part for part in random.rule.parts if isinstance(part, TableRule)]
        self.least_value = self.programme.value(random)

    def by_x(self, plain_value: float, keeps_threshold: bool) -> tuple[Found | None, float]:
        """A rule with a split, if one keeps the limits; and a value that no deterministic rule beats."""
        population, programme, space = self.population, self.programme, self.population.space
        # The safest part decides whatever the split leaves open, such as a row whose x is missing.
        main = min(self.parts, key=lambda part: programme.excess_and_value(population.outcome(part).action_rate))
        split: SplitByX | None = None
        bound = -np.inf
        if not isinstance(space, Enumeration):
            split = self._stretches()
        elif len(space.values) == 1:
            bound = plain_value  # Each action is then a whole rule, and all of those have been tried.
        elif not keeps_threshold:
            own = space.actions(population.table(main)).astype(np.intp)
            split, bound = best_listing(programme, space, own, self._even_draw(space), self.random.dual, plain_value)
        elif space.values.shape[1] == 1:
            split = best_cut(programme, space, [population.table(part) for part in self.parts])
        if split is None:
            return None, bound
        rate = space.split_rate(population.table(main), split)
        excess, _ = programme.excess_and_value(rate)
        solution = replace(self.random, rule=Rule.pure(main), outcome=Outcome.of(rate, population.losses))
        return None if excess else Found(solution, split), bound

    def _even_draw(self, space: Enumeration) -> Ints:
        """Each outcome's action under one part. Multiples of the golden ratio keep close to the parts' shares."""
        options = np.array([space.actions(self.population.table(part)) for part in self.parts], dtype=np.intp)
        turns = np.cumsum((options != options[0]).any(axis=0))
        return options[self.random.rule.part_for(turns * _GOLDEN % 1), np.arange(len(turns))]

    def _stretches(self) -> SplitByX | None:
        shares, tables = self.random.rule.shares, np.array([self.population.table(part) for part in self.parts])
        # Beyond two, a part with next to no share is a leftover of the search, and may differ from the rest anywhere.
        kept = (shares > _FAINT) | (len(shares) == 2)
        if (lots := self.population.space.lots(tables[kept], shares[kept] / shares[kept].sum())) is None:
            return None
        good_enough = self.least_value + self.population.space.least_gain * self.population.loss_range
        return best_stretches(self.programme, *lots, good_enough)
