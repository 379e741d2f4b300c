"""From scored rows to a rule: which method serves which goal."""

from dataclasses import replace

import numpy as np

from minrisk.basics.errors import warn
from minrisk.basics.messages import option
from minrisk.solver.dual import deliver, optimise, plain_solution, solve_goal
from minrisk.solver.goal import Dual, Goal, Outcome, Solution, action_for_nearly_all
from minrisk.solver.guarantee.binomial_test import binomial_tests
from minrisk.solver.guarantee.certify import certify
from minrisk.solver.guarantee.confidence import Certifier
from minrisk.solver.master_lp import best_mixture
from minrisk.solver.recombine import recombine
from minrisk.solver.regret import goal_in_regrets, sample_in_regrets
from minrisk.solver.roc import is_fenced, threshold_solution
from minrisk.solver.sample import Sample
from minrisk.solver.trials import Trials
from minrisk.solver.tuning import overshoot, tune
from minrisk.theory.rule import TableRule

_MOST_ROWS_SEARCHED = 20_000
"""Limits may be many, and take thousands of passes. So the search for them runs on rows that stand for all."""


def takes_thresholds(goal: Goal, ranks_only: bool) -> bool:
    """Whether, given independent rows that all have labels, the rule is a set of thresholds on the score."""
    if len(goal.weighed) != 2 or goal.loss.columns or not all(limit.is_simple for limit in goal.by_limit):
        return False
    if goal.explore and not goal.is_plain:
        # An order statistic counts the rule's own errors alone.
        return False
    return is_fenced(goal) if goal.confidence is not None else ranks_only or _needs_labels(goal)


def find_rule(
    goal: Goal, sample: Sample, seed: int = 0, start: Dual | None = None, *, is_final: bool = True
) -> Solution:
    """The best rule on these rows.

    `start` saves solving under the posteriors again, where like rows have been solved already. A rule that is not
    final, but only measures a fold, may miss its limits on many rows by a hair.
    """
    goal, sample = goal_in_regrets(goal), sample_in_regrets(goal, sample)
    if goal.is_firm.any() and (free := _free_rule_if_it_keeps(goal, sample)) is not None:
        return free
    is_plain_sample = sample.labels is not None and not sample.lacks_labels and sample.restricted is None
    if is_plain_sample and takes_thresholds(goal, sample.ranks_only):
        return threshold_solution(goal, sample, seed)
    if goal.is_plain:
        return plain_solution(goal, np.ones(len(goal.weighed)))
    searched = _searched(goal, sample)
    on_labels = sample.labels is not None and _needs_labels(goal)
    solution = _tuned_on_labels(goal, searched, start) if on_labels else solve_goal(goal, searched.under_posteriors())
    if searched is sample or not is_final:
        return solution
    trials = Trials(goal, sample.under_labels() if on_labels else sample.under_posteriors(), is_tuning=True)
    tune(trials, solution.dual, first_step=0.004, passes=24)
    if goal.excess(trials.best().rates):
        tune(trials, solution.dual, first_step=0.05, passes=40)
    recombine(trials, solution.dual)
    best = trials.best()
    if best.dual is not None:
        # Tuning gives every limit a trace of a multiplier, which would make it seem to bind.
        binds = (solution.dual.multipliers > 0) | (goal.usage(best.rates) > 0.99)
        solution = replace(solution, dual=Dual(best.dual.prior, best.dual.multipliers * binds))
    return replace(deliver(trials, best, best_mixture(trials), solution.dual, solution.gap), start=solution.start)


def _free_rule_if_it_keeps(goal: Goal, sample: Sample) -> Solution | None:
    """A limit that does not bind must change nothing, though some rule would be luckier on these labels."""
    if not goal.has_free_rule or sample.ranks_only or sample.labels is None:
        return None
    plain, population = plain_solution(goal, np.ones(len(goal.weighed))), sample.under_labels()
    outcome = population.outcome(plain.table)
    if (goal.values(outcome, population.prior) > goal.value_bounds).any():
        return None
    return replace(plain, dual=Dual(population.prior, np.zeros(len(goal.constraints))), outcome=outcome)


def find_certified_rule(tuning: Sample, certifier: Certifier, seed: int) -> Solution:
    """`tuning` proposes the rules, by its labels or else by its posteriors, and the certifier's rows prove one."""
    goal, certifying = certifier.goal, certifier.sample
    is_plain_sample = certifying.clusters is None and not certifying.lacks_labels and certifier.under_quotas is None
    if is_plain_sample and tuning.restricted is None and takes_thresholds(goal, tuning.ranks_only):
        # Every threshold with few enough errors is proved, so these rows may choose among them too.
        goal, certifying = goal_in_regrets(goal), sample_in_regrets(goal, certifying)
        solution, tests = threshold_solution(goal, certifying, seed), binomial_tests(goal, certifier.labels)
        free = _free_rule_if_it_keeps(goal.with_bounds({at: test.most for at, test in tests.items()}), certifying)
        return solution if free is None else replace(free, error_bounds=solution.error_bounds)
    goal, tuning = goal_in_regrets(goal), sample_in_regrets(goal, tuning)
    # Rows that differ in one score alone lose next to nothing by being thinned further.
    is_on_a_line = len(goal.correct) == 2 and tuning.losses.is_fixed
    enough = max(len(tuning.log_scores) // 4, 1_000 * (2 + tuning.group_count))
    searched = _searched(goal, tuning, enough if is_on_a_line else _MOST_ROWS_SEARCHED)
    gaps = []

    def propose(asked: Goal) -> tuple[Trials, Dual]:
        population = searched.under_posteriors()
        optimum = optimise(asked, population)
        gaps.append(optimum.gap)
        if tuning.labels is not None:
            likeliest = max(optimum.mixture, key=lambda part: part[1])[0].rule
            population = searched.under_labels(_trust_in_labels(searched, likeliest, len(tuning.log_scores)))
        return Trials(asked, population, is_tuning=True), optimum.dual

    return replace(certify(propose, certifier.aiming_at(goal)), gap=gaps[0])


def _trust_in_labels(sample: Sample, rule: TableRule, rows: int) -> float:
    """Few labels fall in a limit's tail, and the rule that they call safest is often just the luckiest.

    So they are shrunk towards the posteriors, the less so the more clearly the two disagree about what `rule` does.
    """
    populations = sample.under_labels(), sample.under_posteriors()
    seen, expected = (rows * one.outcome(rule).joint(one.prior) for one in populations)
    surprise = float(((seen - expected) ** 2 / (expected + 1)).max())
    return max(1 - 2 / max(surprise, 1.0), 0.3)


def _searched(goal: Goal, sample: Sample, enough: int = _MOST_ROWS_SEARCHED) -> Sample:
    return sample.thinned(min(enough, _MOST_ROWS_SEARCHED)) if goal.constraints else sample


def _tuned_on_labels(goal: Goal, sample: Sample, start: Dual | None) -> Solution:
    trials, gap = Trials(goal, sample.under_labels(), is_tuning=True), None
    if start is None:
        optimum = optimise(goal, sample.under_posteriors())
        start, gap = optimum.dual, optimum.gap
        # Where the posteriors are right, these rules mix to the optimum on the labels too.
        for trial, _ in optimum.mixture:
            trials.add(trial.rule, trial.dual)
    trials.attempt(start)
    tune(trials, start, first_step=0.3, passes=100)
    tune(trials, trials.best().dual or start, first_step=0.05, passes=40)
    if goal.is_firm.any():
        overshoot(trials, trials.best().dual or start)
    recombine(trials, start)
    best = trials.plainest(trials.best())
    return replace(deliver(trials, best, best_mixture(trials), best.dual or start, gap), start=start)


def is_constant(outcome: Outcome | None) -> bool:
    return outcome is not None and bool(outcome.action_rate.min(axis=0).max() > 1 - 1e-9)


def warn_if_indiscriminate(goal: Goal, outcome: Outcome | None, are_free: bool = False) -> None:
    """Limits can always be kept by flagging everyone, which is seldom what was hoped for.

    `are_free` says that they cost nothing, so that the rule would be the same without them.
    """
    if loose := [one.bound for one in goal.limits if one.is_error_limit and one.at_most and one.bound >= 0.75]:
        warn(
            f"A limit of {loose[0]:g} lets most of a class's rows go wrong. For a sensitivity or specificity of "
            f"{loose[0]:g}, limit the error to {1 - loose[0]:.6g}."
        )
    action = None if outcome is None else action_for_nearly_all(goal, outcome)
    if action is None or are_free or not goal.is_firm.any():
        return
    advice = "Loosen a limit, add rows, or use evidence that parts the classes better."
    if goal.certified:
        advice += f" To see what the proof costs, fit with {option('confidence', None)}."
    warn(
        f"To keep the limits, this rule gives {str(goal.loss.actions[action])!r} to "
        f"{'everyone' if is_constant(outcome) else 'nearly everyone'}, whatever their class. {advice}"
    )


def _needs_labels(goal: Goal) -> bool:
    """A capacity counts rows, whatever their class; minimax and most other limits depend on the classes."""
    return goal.prior_range is not None or any(limit.reads_classes for limit in goal.by_limit)
