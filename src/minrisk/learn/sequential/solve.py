"""The search for a policy whose tests have known distributions."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

import numpy as np

from minrisk.basics.errors import InputError
from minrisk.basics.messages import option
from minrisk.criteria.base import Criterion
from minrisk.criteria.neyman_pearson import NeymanPearson
from minrisk.criteria.with_tests import parted, with_tests
from minrisk.decision.decider import Decider
from minrisk.decision.sequential.known import KnownLookahead
from minrisk.evidence.sequential.known import KnownTests
from minrisk.exact.sequential.induction import Stakes
from minrisk.exact.sequential.methods import Recipe, recipes
from minrisk.exact.sequential.population import solve_sequence
from minrisk.exact.sequential.results import design_of
from minrisk.explain.sequential.exact_figures import remeasure_tests
from minrisk.limits.text import mistake
from minrisk.solver.dual import plain_solution
from minrisk.solver.goal import Goal
from minrisk.summary.record import Summary
from minrisk.theory.loss import Loss
from minrisk.theory.loss_values import regret

_UNPROVED = (
    "With tests, only rules that minimise some adjusted loss are searched, and another deterministic rule might do "
    f"better by up to {{cost:.3g}}. With {option('randomize')} the rule is sure to be the best."
)
Assembler = Callable[..., tuple[Decider, Summary]]
"""From a goal, its solution and other fields of a decider, to that decider and the summary of its problem."""


def searches_of(
    criterion: Criterion, goal: Goal, evidence: KnownTests
) -> Iterable[Callable[[Assembler], tuple[Decider, Summary]]]:
    """The searches to try in turn, until one does not find the problem too large."""
    _check_limits(goal, evidence)
    if isinstance(criterion, NeymanPearson) and criterion.loss is None:
        goal = replace(goal, loss=_prices_alone(goal))
    design, prior, matrix = design_of(evidence), evidence.free.prior, goal.loss.matrix
    wide = with_tests(goal, [offer.name for offer in evidence.tests], evidence.costs)
    losses = np.vstack([regret(matrix) if criterion.counts_regret else matrix, evidence.costs])

    def search(recipe: Recipe, assembled: Assembler) -> tuple[Decider, Summary]:
        whole = (
            plain_solution(wide, prior) if wide.is_plain else solve_sequence(recipe.method(design), wide, prior, losses)
        )
        solution, surcharges = parted(whole, len(matrix))
        lookahead = KnownLookahead(surcharges=surcharges, recipe=recipe)
        decider, summary = assembled(replace(goal, constraints=wide.constraints), solution, lookahead=lookahead)
        if whole.determinism_cost:
            summary = summary.with_notes(_UNPROVED.format(cost=whole.determinism_cost))
        return decider, remeasure_tests(decider, summary, solver_gap=whole.gap or 0.0)

    return (partial(search, recipe) for recipe in recipes(design, _typical_stakes(goal.loss, evidence)))


def _check_limits(goal: Goal, evidence: KnownTests) -> None:
    for limit in goal.limits:
        if limit.is_quota:
            remedy = "Limit a share, as in P(review) <= 5%, or give a test's quota when deciding."
            raise mistake(limit.text, None, f"a quota does not go with tests here. {remedy}")
        if limit.kind == "rate" and limit.test is not None and (offer := evidence.tests[limit.test]).repeat != 1:
            raise InputError(
                f"The test {offer.name!r} can be repeated, so a share of the rows does not bound its use. Let it be "
                f"done once, limit mean(test_cost), or give {option('horizon', ...)}."
            )


def _prices_alone(goal: Goal) -> Loss:
    """Error limits without a loss ask for the cheapest way to keep them, so no action loses anything."""
    if not goal.weighed.all():
        raise InputError(
            "With tests and no loss, the policy is the cheapest that keeps the error limits, so every class needs one. "
            f"Give {option('max_error')} for each class, or give a loss."
        )
    return Loss({action: dict.fromkeys(goal.loss.classes, 0.0) for action in goal.loss.actions})


def _typical_stakes(loss: Loss, evidence: KnownTests) -> Stakes:
    """For judging how large a problem is, before its dual values are known."""
    regrets = regret(loss.matrix)
    if not regrets.any():
        regrets = 100 * evidence.costs.max() * (1 - np.eye(*regrets.shape))
    return Stakes(regrets * evidence.free.prior, evidence.costs * evidence.free.prior)
