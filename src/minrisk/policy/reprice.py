"""A capacity's price under a new prior. The old one kept the share only under the old class shares."""

from dataclasses import replace

import numpy as np

from minrisk.basics.arrays import Floats
from minrisk.basics.errors import InputError
from minrisk.basics.messages import option
from minrisk.basics.privacy import FEWEST_ROWS
from minrisk.data.rows import Rows
from minrisk.decision.decider import Decider
from minrisk.evidence.known.classes import KnownClasses
from minrisk.exact.deterministic.search import Found, best_rule
from minrisk.exact.populations.base import KnownPopulation
from minrisk.exact.populations.spaces import space_of
from minrisk.solver.dispatch import find_rule
from minrisk.solver.goal import Goal, Solution
from minrisk.solver.sample import Sample
from minrisk.summary.limits import correct_mask
from minrisk.summary.record import Summary
from minrisk.theory.rule import Rule, TableRule

_LEAST_COVERED = 0.98
"""The part of the new population that reweighted rows must stand for."""
_RISES = np.geomspace(1e-6, 1, 80)


def repriced(decider: Decider, summary: Summary, rows: Rows | None, mix: Floats | None) -> Decider:
    """`decider` has the new prior already, and `mix` holds the class shares of `rows`."""
    goal = Goal.of(decider.loss, correct_mask(summary), decider.shares)
    goal = replace(goal, randomize=decider.rule.is_random, explore=decider.explore)
    if isinstance(known := decider.evidence, KnownClasses):
        population = KnownPopulation(space_of(known, decider.classes), decider.class_prior, goal.loss.matrix)
        found = best_rule(goal, population, is_ordered=not all(known.words))
    elif decider.short_rule is not None:
        raise InputError(
            f"A short rule's leaves were chosen to keep {decider.shares[0].text} under the old class shares. Fit again "
            f"with {option('prior')}."
        )
    elif rows is not None and mix is not None:
        found = Found(find_rule(goal, _reweighted(decider, goal, rows, mix)))
    elif summary.aggregates.cells is not None and decider.belief.novelty is None:
        found = Found(_on_cells(goal, summary.aggregates.cells.as_sample(decider.class_prior, decider.loss)))
    else:
        raise InputError(
            f"The capacity {decider.shares[0].text} needs a new price under a new prior, and here that takes rows. "
            f"Fit again with {option('prior')}, or give a batch, as in {option('with_prior', 'estimate')}."
        )
    solution = found.solution
    prices = dict(zip(decider.shares, solution.dual.multipliers.tolist(), strict=True))
    return replace(
        decider,
        rule=solution.rule,
        split=found.split,
        unpriced=replace(solution.table, price=np.zeros(len(decider.actions))),
        limits=tuple(replace(limit, price=prices.get(limit, limit.price)) for limit in decider.limits),
    )


def _on_cells(goal: Goal, cells: Sample) -> Solution:
    """A cell pools rows on both sides of its mean, so the price lies half way between two cells."""
    solution = find_rule(goal, cells)
    if solution.rule.is_random or not isinstance(rule := solution.rule.parts[0], TableRule):
        return solution
    chosen = rule.choose(cells.log_scores, cells.losses)
    dearer = {rise: replace(rule, price=rule.price * (1 + rise)) for rise in _RISES}
    same = [rise for rise, other in dearer.items() if (other.choose(cells.log_scores, cells.losses) == chosen).all()]
    return replace(solution, rule=Rule.pure(replace(rule, price=rule.price * (1 + max(same, default=0) / 2))))


def _reweighted(decider: Decider, goal: Goal, rows: Rows, mix: Floats) -> Sample:
    """A row weighs p_new(x) / p_rows(x) = 1 / Σ_j P_new(j|x) mix_j / prior_j."""
    cases = decider.scored(rows)
    ratios = np.maximum(mix, 1e-12) / np.maximum(decider.class_prior, 1e-12)
    weights = 1 / (decider.belief.posterior(cases.raw) @ ratios)
    expected_rows = mix * len(rows)
    if decider.class_prior[(expected_rows >= FEWEST_ROWS) | (ratios > 0.5)].sum() < _LEAST_COVERED:
        scarce = decider.classes[int(ratios.argmin())]
        raise InputError(
            f"These rows seem to hold too few of the class {str(scarce)!r} to price {decider.shares[0].text} under "
            f"the new prior. Give rows that hold every class, or fit again with {option('prior')}."
        )
    return replace(decider.belief.sample(cases, goal), weights=weights)
