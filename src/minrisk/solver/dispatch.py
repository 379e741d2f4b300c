"""From scored rows to a rule: which method serves which goal."""

from dataclasses import replace

import numpy as np

from minrisk.basics.errors import warn
from minrisk.solver.dual import deliver, optimise, plain_solution, solve_goal
from minrisk.solver.goal import Dual, Goal, Outcome, Solution
from minrisk.solver.guarantee.certify import certify
from minrisk.solver.master_lp import best_mixture
from minrisk.solver.populations.rows import Sample
from minrisk.solver.roc import is_fenced, threshold_solution
from minrisk.solver.trials import Trials
from minrisk.solver.tuning import overshoot, tune


def takes_thresholds(goal: Goal, ranks_only: bool) -> bool:
    """Whether, given labels, the rule is a set of thresholds on the score."""
    if len(goal.correct) != 2 or goal.loss.columns:
        return False
    return is_fenced(goal) if goal.confidence is not None else ranks_only or _needs_labels(goal)


def find_rule(
    goal: Goal, sample: Sample, certifying: Sample | None = None, seed: int = 0, start: Dual | None = None
) -> Solution:
    """A guarantee is certified on `certifying`; thresholds on scores that never saw `sample` need no other rows.

    `start` saves solving under the posteriors again, where like rows have been solved already.
    """
    if sample.labels is not None and takes_thresholds(goal, sample.ranks_only):
        return threshold_solution(goal, certifying or sample, seed)
    if goal.is_plain:
        return plain_solution(goal, np.ones(len(goal.correct)))
    if sample.labels is None or not _needs_labels(goal):
        return solve_goal(goal, sample.under_posteriors())
    gap = None
    if start is None:
        optimum = optimise(goal, sample.under_posteriors())
        start, gap = optimum.dual, optimum.gap
    trials = Trials(goal, sample.under_labels())
    if certifying is not None:
        return replace(certify(trials, start, certifying), gap=gap)
    trials.attempt(start)
    tune(trials, start, first_step=0.3, passes=100)
    tune(trials, trials.best().dual or start, first_step=0.05, passes=40)
    if goal.error_limits:
        overshoot(trials, trials.best().dual or start)
    best = trials.plainest(trials.best())
    return replace(deliver(trials, best, best_mixture(trials), best.dual or start, gap), start=start)


def warn_if_indiscriminate(goal: Goal, outcome: Outcome | None) -> None:
    """Limits can always be kept by flagging everyone, which is seldom what was hoped for."""
    if loose := [limit.bound for limit in goal.error_limits.values() if limit.bound >= 0.75]:
        warn(
            f"A limit of {loose[0]:g} lets most of a class's rows go wrong. For a sensitivity or specificity of "
            f"{loose[0]:g}, limit the error to {1 - loose[0]:.6g}."
        )
    if goal.error_limits and outcome is not None and (rates := outcome.action_rate.min(axis=0)).max() >= 0.99:
        warn(
            f"To keep the limits, this rule gives {str(goal.loss.actions[int(rates.argmax())])!r} to "
            f"{'everyone' if rates.max() > 1 - 1e-9 else 'nearly everyone'}, whatever their class. Loosen a limit, "
            "add rows, or use evidence that parts the classes better."
        )


def _needs_labels(goal: Goal) -> bool:
    """A capacity counts rows, whatever their class; minimax and error limits depend on the classes."""
    return goal.prior_range is not None or bool(goal.error_limits)
