"""The one solver: it finds W for any goal, on any population whose posteriors are true."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from minrisk.basics.arrays import Floats
from minrisk.basics.errors import warn
from minrisk.basics.messages import option
from minrisk.solver.conflict import conflict
from minrisk.solver.goal import LOG_REACH, Dual, Goal, Population, Solution
from minrisk.solver.master_lp import FEASIBLE, Master
from minrisk.solver.polish import polish
from minrisk.solver.recombine import recombine
from minrisk.solver.trials import MixedTrials, Trial, Trials
from minrisk.solver.tuning import tune
from minrisk.theory.prior import nearest_prior
from minrisk.theory.rule import Rule, TableRule

_SMOOTHING = 0.8
_NEGLIGIBLE = 1e-7
_PRECISION = 1e-9


@dataclass(frozen=True, eq=False)
class Optimum:
    """The best mixture of rules; if the limits conflict, the one nearest to keeping them."""

    trials: Trials
    mixture: MixedTrials
    dual: Dual
    gap: float


def solve_goal(goal: Goal, population: Population) -> Solution:
    if goal.is_plain:
        plain = plain_solution(goal, population.prior)
        return replace(plain, outcome=population.outcome(plain.table))
    optimum = optimise(goal, population)
    trials, scale = optimum.trials, population.loss_range
    mixed = trials.blend(optimum.mixture)
    if goal.excess(trials.rates(mixed)) > FEASIBLE:
        raise conflict(goal, goal.values(mixed, trials.prior), involved=optimum.dual.multipliers * goal.scales > 1e-6)
    if not goal.randomize and len(optimum.mixture) > 1 and _dimension(goal) > 1:
        best = trials.best()
        if goal.excess(best.rates) or best.value > trials.value(mixed) + population.tolerance * scale:
            tune(trials, optimum.dual, first_step=0.02)
            recombine(trials, optimum.dual, trials.value(mixed))
    return deliver(trials, trials.best(), optimum.mixture, optimum.dual, optimum.gap)


def plain_solution(goal: Goal, prior: Floats) -> Solution:
    """W = λ."""
    rule = TableRule.plain(*goal.correct.T.shape)
    return Solution(Rule.pure(rule), Dual(prior, np.zeros(0)), rule)


def deliver(trials: Trials, best: Trial, mixture: MixedTrials, dual: Dual, gap: float | None) -> Solution:
    """The mixture if randomising was asked for and helps; else the `best` pure rule, if it keeps every limit."""
    goal, mixed = trials.goal, trials.blend(mixture)
    feasible, table = not goal.excess(best.rates), trials.rule(dual)
    mixture_feasible = goal.excess(trials.rates(mixed)) <= FEASIBLE
    cost = best.value - trials.value(mixed)
    cost = cost if cost > _NEGLIGIBLE * min(trials.population.loss_range, abs(best.value)) else 0.0
    if goal.randomize and mixture_feasible and (cost or not feasible):
        rule = Rule(tuple(trial.rule for trial, _ in mixture), np.array([share for _, share in mixture]))
        return Solution(rule, dual, table, mixed, gap)
    if not feasible:
        remedy = f"A random rule can meet them: add {option('randomize')}." if mixture_feasible else ""
        raise conflict(goal, goal.values(best.outcome, trials.prior), remedy)
    return Solution(Rule.pure(best.rule), dual, table, best.outcome, gap, determinism_cost=cost)


def optimise(goal: Goal, population: Population, precision: float = _PRECISION) -> Optimum:
    """A lone limit's multiplier is found to within `precision` of itself."""
    trials, ends = Trials(goal, population), goal.prior_range
    if _dimension(goal) == 1:
        return _one_limit(trials, precision) if ends is None else _two_class_minimax(trials, *ends)
    optimum = _generate_columns(trials)
    is_of_one_sort = ends is None or not goal.constraints
    if population.is_continuous and is_of_one_sort and (exact := polish(trials, optimum.dual)) and exact.dual:
        return Optimum(trials, [(exact, 1.0)], exact.dual, abs(exact.value - exact.lower_bound))
    return optimum


def _first_dual(goal: Goal, prior: Floats) -> Dual:
    weights = goal.class_weights(prior) if goal.prior_range is None else nearest_prior(prior, *goal.prior_range)
    return Dual(weights, np.zeros(len(goal.constraints)))


def _dimension(goal: Goal) -> int:
    """How many dual values are free."""
    return len(goal.constraints) + (0 if goal.prior_range is None else len(goal.correct) - 1)


def _generate_columns(trials: Trials) -> Optimum:
    goal, population = trials.goal, trials.population
    start = trials.attempt(_first_dual(goal, trials.prior))
    master = Master(trials)
    if master.seeking_feasibility:
        shortfall, dual = master.solve()
        if shortfall > FEASIBLE:
            shortfall, dual, _ = _close_gap(trials, master, trials.attempt(dual), tolerance=1e-4, enough=FEASIBLE)
        if shortfall > FEASIBLE:
            return Optimum(trials, master.mixture(), dual, 0.0)
        master.optimise()
    _, dual, gap = _close_gap(trials, master, start, population.tolerance * population.loss_range)
    if gap > 1e-4 * population.loss_range:
        warn(f"The solver stopped with a gap of {gap:.3g}, so a slightly better rule may exist.")
    return Optimum(trials, master.mixture(), dual, gap)


def _close_gap(
    trials: Trials, master: Master, centre: Trial, tolerance: float, enough: float = -np.inf
) -> tuple[float, Dual, float]:
    """Add best responses until the master's value meets the best lower bound. Returns value, best dual and gap."""
    master.add(centre)
    best = centre.dual
    assert best is not None
    for _ in range(300 + 100 * _dimension(trials.goal)):
        upper, dual = master.solve()
        # The master's own duals jump about, so look near the best so far; if that finds no new column, go further.
        for smoothing in (_SMOOTHING, _SMOOTHING / 2, 0.0):
            if upper <= enough or (upper - centre.lower_bound <= tolerance and centre.lower_bound > enough):
                return upper, best, max(upper - centre.lower_bound, 0.0)
            prior = smoothing * best.prior + (1 - smoothing) * dual.prior
            near = Dual(prior, smoothing * best.multipliers + (1 - smoothing) * dual.multipliers)
            trial = trials.attempt(near)
            if trial.lower_bound > centre.lower_bound:
                centre, best = trial, near
            if trials.lagrangian(dual, trial.outcome) < upper - 1e-6 * tolerance:
                master.add(trial)
                break
        else:
            break
    upper, _ = master.solve()
    return upper, best, max(upper - centre.lower_bound, 0.0)


def _one_limit(trials: Trials, precision: float) -> Optimum:
    start, scale = _first_dual(trials.goal, trials.prior), trials.population.loss_range
    free = trials.attempt(start)
    if not trials.goal.excess(free.rates):
        return Optimum(trials, [(free, 1.0)], start, 0.0)
    return _bisect(
        trials,
        lambda log: Dual(start.prior, np.array([scale * np.exp(log)])),
        lambda trial: float(trials.goal.usage(trial.rates)[0] - 1),
        reach=(-LOG_REACH, LOG_REACH),
        precision=precision,
    )


def _two_class_minimax(trials: Trials, low: Floats, high: Floats) -> Optimum:
    ends = np.array([max(low[1], 1 - high[0]), min(high[1], 1 - low[0])])
    with np.errstate(divide="ignore"):
        reach = np.clip(np.log(ends) - np.log1p(-ends), -LOG_REACH, LOG_REACH)
    return _bisect(
        trials,
        lambda log: Dual(1 / (1 + np.exp([log, -log])), np.zeros(0)),
        lambda trial: float(np.diff(trial.outcome.class_risk)[0] / trials.population.loss_range),
        reach=tuple(reach),
    )


def _bisect(
    trials: Trials,
    dual_at: Callable[[float], Dual],
    slope: Callable[[Trial], float],
    reach: tuple[float, float],
    precision: float = _PRECISION,
) -> Optimum:
    """One dual value, in logs: find where the Lagrangian's `slope` turns from rising to falling, and mix the sides."""
    lowest, highest = reach
    left, right, at, stride = -np.inf, np.inf, min(max(0.0, lowest), highest), 1.0
    while right - left > precision:
        trial = trials.attempt(dual_at(at))
        rise = slope(trial)
        # Class risks far below the loss's range still differ, so only an exact balance ends the search early.
        if rise == 0 or (rise > 0 and at >= highest) or (rise < 0 and at <= lowest):
            return Optimum(trials, [(trial, 1.0)], dual_at(at), max(trial.value - trial.lower_bound, 0.0))
        left, right = (at, right) if rise > 0 else (left, at)
        if np.isfinite(right - left):
            at = (left + right) / 2
        else:
            at, stride = min(max(at + np.sign(rise) * stride, lowest), highest), 2 * stride
    # Stepping back from the turn keeps both rules clear of the rows that tie there.
    sides = [trials.attempt(dual_at(log)) for log in (left - 1e-9, right + 1e-9)]
    rising, falling = map(slope, sides)
    share = float(np.clip(falling / (falling - rising), 0, 1)) if rising > falling else 0.0
    mixture = [(trial, part) for trial, part in zip(sides, (share, 1 - share), strict=True) if part > 0]
    gap = trials.value(trials.blend(mixture)) - max(side.lower_bound for side in sides)
    return Optimum(trials, mixture, dual_at((left + right) / 2), max(gap, 0.0))
