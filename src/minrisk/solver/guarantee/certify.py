"""Limits that hold on new data with a stated confidence, however wrong the model is."""

from collections.abc import Callable
from dataclasses import replace
from itertools import compress

import numpy as np

from minrisk.basics.arrays import Bools, Floats, Ints
from minrisk.basics.errors import InfeasibleError, InputError, held_warnings, warn
from minrisk.basics.messages import option
from minrisk.solver.conflict import conflict, rounded_up
from minrisk.solver.constraint import Constraint
from minrisk.solver.goal import Dual, Goal, Solution, action_for_nearly_all
from minrisk.solver.guarantee.binomial_test import BinomialTest, draws_to_prove, require_draws
from minrisk.solver.guarantee.confidence import Certifier
from minrisk.solver.guarantee.path import safest_first
from minrisk.solver.trials import Trial, Trials
from minrisk.solver.tuning import tune
from minrisk.theory.rule import Rule

_MOST_LOOSENINGS, _NARROWINGS = 6, 4


def refuse_unequal_weights(goal: Goal, labels: Ints | Bools, weights: Floats | None) -> None:
    if weights is None:
        return
    parts = {"": weights}
    if goal.states is None:
        limited = np.flatnonzero(np.any([one.limit.classes for one in goal.certified.values()], axis=0))
        parts = {f" of class {str(goal.loss.classes[j])!r}": weights[labels == j] for j in limited}
    for whose, own in parts.items():
        if np.ptp(own) > 0:
            raise InputError(
                f"The rows{whose} have unequal weights, and a guarantee counts each "
                f"row as one independent draw. If the weights count cases, give them with {option('counts')}. "
                f"Otherwise leave them out, or use {option('confidence', None)}."
            )


def certify(propose: Callable[[Goal], tuple[Trials, Dual]], certifier: Certifier) -> Solution:
    """The best rule that passes on the certifier's rows; else an error that names limits which did pass.

    `propose` gives the rules that were tried for a goal, and the dual values to set out from.
    """
    goal, in_clusters = certifier.goal, certifier.sample.clusters is not None
    for one in goal.certified.values():
        draws, needed = certifier.draws(one, one.group), draws_to_prove(one, certifier.alpha)
        require_draws(goal, one, draws, needed, " among those that certify the rule", in_clusters)
    found = _test_path(*propose(goal), certifier)
    if isinstance(found, Solution):
        return found
    asked, reachable = goal.value_bounds, found
    for _ in range(_MOST_LOOSENINGS):
        # Looser limits give another path, whose first rule may fail in turn, so the advice is tried as it is given.
        reachable = np.where(reachable > asked, rounded_up(np.clip(1.05 * reachable, 1e-300, 0.999)), asked)
        # A limit per group is stated with one bound for all the groups.
        for own in goal.by_limit.values():
            reachable[own] = reachable[own].max()
        looser = goal.with_bounds(dict(enumerate(reachable)))
        with held_warnings():
            found = _test_path(*propose(looser), certifier.aiming_at(looser))
        if isinstance(found, Solution):
            break
        reachable = np.maximum(reachable, found)
    # Betting bounds are rough far from the limit that their stakes suit, so the advice is narrowed down.
    for _ in range(_NARROWINGS if isinstance(found, Solution) and certifier.sample.least_chance else 0):
        middle = rounded_up((asked + reachable) / 2)
        looser = goal.with_bounds(dict(enumerate(middle)))
        with held_warnings():
            is_proved = isinstance(_test_path(*propose(looser), certifier.aiming_at(looser)), Solution)
        asked, reachable = (asked, middle) if is_proved else (middle, reachable)
    raise unprovable(goal, reachable)


def _test_path(trials: Trials, start: Dual, certifier: Certifier) -> Solution | Floats:
    """Test ever looser rules on fresh rows, up to the first failure. If the safest fails, give its upper bounds.

    The order is fixed before the fresh rows are seen, and a rule must pass every limit's test. So a rule that breaks
    any limit is passed with probability at most 1 − confidence, with no division among rules or limits.
    """
    goal, candidates = trials.goal, safest_first(trials, start, certifier)
    passed = None
    for trial in candidates:
        if (certifier.upper_bounds(trial.rule) > goal.value_bounds).any():
            break
        passed = trial
    choices = [] if passed is None else [passed]
    # Elsewhere a row may be given an action that the rule never names.
    is_obeyed = certifier.sample.forced is None and not certifier.sample.least_chance and not goal.explore
    if is_obeyed and goal.loss.choice is None:
        is_capped = False if certifier.under_quotas is None else np.any([one.actions for one in goal.quotas], axis=0)
        untested = [trial for trial in trials.seen if trial.dual is None and _needs_no_test(goal, trial, is_capped)]
        choices += [*untested, *without_counted_actions(trials, start, is_capped)]
    if not choices:
        nearest = candidates[0] if candidates else trials.best()
        return np.fmax(np.nan_to_num(goal.values(nearest.outcome, trials.prior)), certifier.upper_bounds(nearest.rule))
    chosen = min(choices, key=lambda trial: trial.value)
    if action_for_nearly_all(goal, chosen.outcome) is None:
        _warn_if_dear(trials, chosen)
    dual = chosen.dual or start
    bounds = {position: _proved(certifier, one) for position, one in goal.certified.items()}
    return Solution(Rule.pure(chosen.rule), dual, trials.rule(dual), chosen.outcome, error_bounds=bounds)


def without_counted_actions(trials: Trials, start: Dual, is_capped: Bools | bool = False) -> list[Trial]:
    """A rule that never blocks keeps any precision of its blocks, and may still choose well among its other actions.

    One of those must be free to take the rows that a quota turns away.
    """
    goal = trials.goal
    is_barred = np.logical_or.reduce([one.actions for one in goal.certified.values()])
    is_left = ~is_barred[: len(goal.limits[0].actions)]
    if np.count_nonzero(is_left) < 2 or not (is_left & np.logical_not(is_capped)).any():
        return []
    # More rows now ask for the other actions, so their capacities need new prices.
    capacities = replace(goal, constraints=tuple(compress(goal.constraints, ~goal.is_firm)))
    barring = Trials(capacities, trials.population, is_tuning=True, barred=is_barred)
    prices = Dual(start.prior, start.multipliers[~goal.is_firm])
    best = barring.attempt(prices)
    if capacities.constraints:
        tune(barring, prices, first_step=0.3)
        best = barring.best()
    if best.dual is None:
        return []
    multipliers = np.zeros(len(goal.constraints))
    multipliers[~goal.is_firm] = best.dual.multipliers
    trial = trials.add(best.rule, Dual(best.dual.prior, multipliers))
    return [] if goal.excess(trial.rates) else [trial]


def _warn_if_dear(trials: Trials, chosen: Trial) -> None:
    """Where the proof, and not the limits, takes most of what the evidence is worth."""
    constants = [trial for trial in trials.seen if trial.dual is None]
    allowed = [trial.value for trial in constants if not trials.goal.excess(trial.rates)]
    unproved, blind = trials.best(), min(allowed, default=max(trial.value for trial in constants))
    extra = chosen.value - unproved.value
    if (
        not trials.goal.excess(unproved.rates)
        and extra > max(blind - unproved.value, 0.02 * trials.population.loss_range) / 2
    ):
        warn(
            "These rows could prove only a cautious rule. Add rows, loosen a limit, or compare it with the rule that "
            f"only aims at the limits: {option('confidence', None)}."
        )


def _needs_no_test(goal: Goal, constant: Trial, is_capped: Bools | bool) -> bool:
    """Whether one action for every row keeps the limits on any rows at all. A quota would turn some of them away."""
    taken = constant.outcome.action_rate.sum(axis=0)

    def is_kept(one: Constraint) -> bool:
        counted, given = one.counted[:, taken.argmax()], one.given[:, taken.argmax()]
        return not counted.any() or (one.rival is not None and bool((counted == given).all()))

    return not (taken * is_capped).any() and all(map(is_kept, goal.constraints))


def _proved(certifier: Certifier, constraint: Constraint) -> float:
    if not constraint.limit.is_error_limit or certifier.sample.clusters is not None or certifier.sample.lacks_labels:
        return constraint.bound
    return BinomialTest(certifier.draws(constraint, constraint.group), constraint.bound, certifier.alpha).proved


def unprovable(goal: Goal, reachable: Floats) -> InfeasibleError:
    advice = f"Loosen a limit, add rows, or use {option('confidence', None)}."
    remedy = f"These allow for the confidence of {goal.confidence:g}. {advice}"
    return conflict(goal, reachable, remedy, found="could be proved to meet")
