"""From what is known, with no rows to learn from, to a policy."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from numbers import Integral, Real
from typing import Any, Literal

import numpy as np

from minrisk.assess.solved_profile import with_solved_profile
from minrisk.basics.arrays import Floats
from minrisk.basics.errors import InfeasibleError, InputError, held_warnings, warn
from minrisk.basics.messages import option
from minrisk.criteria.base import Criterion, checked_criterion
from minrisk.data.names import Label, as_label, listed
from minrisk.decision.belief import Belief
from minrisk.decision.decider import Decider
from minrisk.evidence.calibration.maps import Uncalibrated
from minrisk.evidence.known.classes import KnownClasses, class_distributions
from minrisk.evidence.known.draws import drawn
from minrisk.evidence.known.univariate import in_far_tails
from minrisk.exact.deterministic.search import Found, best_rule
from minrisk.exact.populations.base import KnownPopulation
from minrisk.exact.populations.spaces import space_of
from minrisk.exact.sequential.induction import TooLargeError
from minrisk.explain.exact_figures import remeasure
from minrisk.learn.assemble import decider_of, problem_summary
from minrisk.learn.measurement import Measurement
from minrisk.learn.sequential.given import Test, checked_count, for_each_class
from minrisk.learn.sequential.known import known_tests
from minrisk.learn.sequential.solve import Assembler, searches_of
from minrisk.policy.policy import Origin, Policy
from minrisk.solver.costs import limit_costs
from minrisk.solver.goal import Goal, Solution
from minrisk.solver.programme import Programme
from minrisk.solver.regret import goal_in_regrets
from minrisk.summary.limit_records import LOOSER
from minrisk.summary.limits import with_limit_figures
from minrisk.summary.record import Summary
from minrisk.theory.loss import Loss, correct_actions
from minrisk.theory.prior import prior_vector

_MOST_SOLVED_AGAIN = 3
_UNPROVED = (
    "The problem is too large to search every deterministic rule, and another might do better by up to {gap:.3g}. With "
    f"{option('randomize')} the rule is sure to be the best."
)


def solve(
    criterion: Criterion,
    distributions: Mapping[Any, Any] | Sequence[Any] | None = None,
    *,
    unknown: Any = None,
    measurement: Measurement | None = None,
    prior: Mapping[Any, float] | None = None,
    tests: Mapping[str, Test] | None = None,
    horizon: int | None = None,
    observations: int | Literal["best"] | None = None,
    seed: int = 0,
) -> Policy:
    """Find the best rule for classes whose distributions are known, or for a number that has a prior or draws.

    Parameters
    ----------
    criterion : MinError, MinRisk, Minimax or NeymanPearson
        What makes one rule better than another.
    distributions : dict or list
        `{class: distribution}`: one from `scipy.stats`, a table `{value: probability}`, a list of independent
        components, None for no observation, a dict as in a problem file, or any object with `logpdf` and `rvs`.
        A list of the classes means that nothing is seen for free.
    unknown : dict or table, optional
        In place of classes, where the loss is a formula: `{name: prior}` for one number, with the prior given as a
        class's distribution is; or a table of posterior draws, with a column for each unknown.
    measurement : Measurement, optional
        What can be observed of a number that has a prior.
    prior : dict, optional
        The class shares. They are equal by default.
    tests : dict, optional
        `{name: Test}`: evidence that can be bought, in any order, before acting.
    horizon : int, optional
        The most tests that one row may have in all.
    observations : int or "best", optional
        How many independent draws from `distributions`, or of the `measurement`, each row has. The rule is given on
        their sum, mean or counts where those tell all. "best" finds the number of least risk plus measurement's cost.
    seed : int
        The seed of the simulation that serves where no exact method does.

    Returns
    -------
    Policy

    Raises
    ------
    InputError
        If a distribution cannot be used, the classes do not match the loss's, or the tests are too many to solve.
    InfeasibleError
        If the limits conflict.

    Examples
    --------
    >>> import minrisk as mr
    >>> from scipy.stats import norm
    >>> policy = mr.solve(mr.MinError(), {"noise": norm(0, 1), "signal": norm(2, 1)})
    >>> policy.summary.boundaries
    [1.0]
    >>> stock = mr.Loss.choosing("order", "4 * max(demand - order, 0) + max(order - demand, 0)")
    >>> mr.solve(mr.MinRisk(stock), unknown={"demand": norm(100, 20)}).summary.rule
    ('order = 116.8324',)
    """
    if not isinstance(seed, Integral):
        raise InputError(f"The seed is {seed!r}. Give a whole number.")
    # Known distributions leave nothing to chance, so there is nothing to certify.
    criterion = replace(checked_criterion(criterion), confidence=None)
    if unknown is not None:
        _refuse(
            "a number as the unknown", distributions=distributions, prior=prior, tests=tests or None, horizon=horizon
        )
        return _of_number(criterion, unknown, measurement, observations, int(seed))
    _refuse("classes", measurement=measurement)
    loss, given = _loss_and_order(criterion, distributions)
    vector = np.full(len(given), 1 / len(given)) if prior is None else prior_vector(prior, loss.classes)
    known = KnownClasses(prior=vector, distributions=class_distributions(given), seed=int(seed))
    if observations is not None:
        known = drawn(known, checked_count(observations, "The number of observations"))
    sequential = known_tests(known, loss, tests, horizon)
    goal = criterion.goal(loss, correct_actions(loss, loss.matrix), tests=list(tests or ()))
    belief = Belief(sequential or known, Uncalibrated(), vector, vector)

    def assembled(goal: Goal, solution: Solution, costs: Any = None, **more: Any) -> tuple[Decider, Summary]:
        decider = decider_of(belief, criterion, goal, solution, array_columns=known.draw_columns, **more)
        return decider, problem_summary(criterion, goal, solution, decider, prior is not None, costs)

    def again(other: Criterion, offers: Any) -> Policy:
        return solve(other, given, prior=prior, tests=offers, horizon=horizon, observations=observations, seed=seed)

    searches = [partial(_at_once, goal, known)] if sequential is None else searches_of(criterion, goal, sequential)
    for search in searches:
        try:
            with held_warnings() as warnings:
                decider, summary = search(assembled)
        except TooLargeError as error:
            too_large = error
            continue
        warn(*warnings)
        origin = Origin(criterion, tests, again) if goal.limits or tests else None
        return Policy(decider, summary.with_warnings(*warnings), origin)
    raise too_large


def _refuse(what: str, **options: object) -> None:
    if given := [name for name, value in options.items() if value is not None]:
        raise InputError(f"{option(given[0])} does not go with {what}. Leave it out.")


def _of_number(criterion: Criterion, unknown: Any, measurement: Any, observations: Any, seed: int) -> Policy:
    from minrisk.learn.solve_draws import solve_draws
    from minrisk.learn.solve_prior import solve_prior

    loss = criterion.given_loss
    if loss is None or loss.classes:
        raise InputError(
            "A number as the unknown needs minimum risk, with a loss that is a formula of it: one for each action, or "
            f"with {option('choose')} if the action is a number too."
        )
    if criterion.limits or criterion.capacity:
        raise InputError(
            "Limits need rows to be kept on, and a prior or draws have none. Put a price on the event in the loss, as "
            "in '+ 50 * (demand > order)'; or simulate rows, and fit on those."
        )
    criterion.forecast_goal(loss, None)
    if hasattr(unknown, "support"):
        raise InputError("Give the prior with the name that the loss has for it, as in {'demand': norm(100, 20)}.")
    if not isinstance(unknown, Mapping) or all(map(_holds_draws, unknown.values())):
        _refuse("draws", measurement=measurement, observations=observations)
        return solve_draws(criterion, loss, unknown)
    if len(unknown) > 1:
        raise InputError(
            f"A prior is for one number, and there are {listed(unknown)}. For several, give a table of draws of them."
        )
    if measurement is None and observations is not None:
        raise InputError(f"{option('observations')} needs something to observe. Add {option('measurement', ...)}.")
    [(name, given)] = unknown.items()
    with in_far_tails():
        return solve_prior(criterion, loss, str(name), given, measurement, observations, seed)


def _holds_draws(value: Any) -> bool:
    return hasattr(value, "__len__") and not isinstance(value, Mapping | str)


def _at_once(goal: Goal, known: KnownClasses, assembled: Assembler) -> tuple[Decider, Summary]:
    space, solved = space_of(known, goal.loss.classes), goal_in_regrets(goal)
    population = KnownPopulation(space, known.prior, solved.loss.matrix)
    search = partial(best_rule, population=population, is_ordered=not all(known.words))
    found = search(solved)
    outcome, costs = found.solution.outcome, None
    if goal.constraints and outcome is not None:
        costs = limit_costs(solved, population, outcome, found.solution.dual.multipliers)
    decider, summary = assembled(goal, found.solution, costs, split=found.split)
    if not found.is_best:
        summary = summary.with_notes(_UNPROVED.format(gap=found.solution.gap))
    summary = remeasure(decider, summary, space)
    if summary.measured_on == "exact" and found.is_best and len(goal.constraints) <= _MOST_SOLVED_AGAIN:
        summary = with_limit_figures(summary, looser_gain=_looser_gains(solved, found, search, known.prior))
    # The aggregates behind the ranges are not stored: the distributions give them again.
    return decider, summary.replace(safe_ranges=with_solved_profile(summary, decider).safe_ranges)


def _looser_gains(goal: Goal, found: Found, search: Callable[[Goal], Found], prior: Floats) -> dict[str, float]:
    """By solving again. A multiplier is only a slope, and a rule on counts moves in jumps."""
    value, gains = Programme(goal, prior).value, {}
    for position, one in enumerate(goal.constraints):
        bound, binds = LOOSER * one.bound, found.solution.dual.multipliers[position] > 0
        if binds and one.limit.is_simple and one.limit.at_most and bound < 1:
            with held_warnings(), suppress(InfeasibleError):
                if (looser := search(goal.with_bounds({position: bound}))).is_best:
                    gains[one.limit.text] = max(value(found.solution) - value(looser.solution), 0.0)
    return gains


def _loss_and_order(criterion: Criterion, distributions: Any) -> tuple[Loss, dict[Label, Any]]:
    """The loss, and the distributions in the order of its classes."""
    if (stated := criterion.given_loss) is not None and not stated.classes:
        raise InputError(
            f"The loss is a formula of a number. Give that number's prior or draws with {option('unknown')}."
        )
    if isinstance(distributions, list | tuple) and all(isinstance(one, str | Real) for one in distributions):
        distributions = dict.fromkeys(distributions)
    if not isinstance(distributions, Mapping) or len(distributions) < 2:
        raise InputError(
            "Give the distributions of two classes or more by name, as in {'a': norm(0, 1), 'b': norm(2, 1)}."
        )
    loss = criterion.loss_for([as_label(label) for label in distributions])
    if loss.columns:
        raise InputError(
            f"The loss reads {listed(loss.columns)}, and known distributions have no rows to read from. "
            "Give every cell a number."
        )
    return loss, for_each_class(distributions, loss.classes, "distribution")
