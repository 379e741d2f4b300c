"""Nudging the dual values by what the rule really does. This has no certificate; the best rule seen is kept.

Each value moves in logs, by its own step, which grows while the direction holds and halves when it turns. So an
overconfident model, whose multipliers must move by dozens of orders of magnitude, takes only a few more passes.
"""

import numpy as np

from minrisk.basics.arrays import Floats
from minrisk.solver.goal import LOG_REACH, SLACK, Dual
from minrisk.solver.trials import Trial, Trials
from minrisk.theory.prior import nearest_prior


class _Steps:
    def __init__(self, count: int, first: float) -> None:
        self._sizes, self._last = np.full(count, first), np.zeros(count)

    def along(self, direction: Floats) -> Floats:
        agreement = direction * self._last
        self._sizes = np.clip(self._sizes * np.where(agreement > 0, 1.4, np.where(agreement < 0, 0.5, 1)), 1e-4, 50)
        self._last = np.where(direction == 0, self._last, direction)
        return self._sizes * direction


def tune(trials: Trials, start: Dual, first_step: float, bounds: Floats | None = None, passes: int = 60) -> None:
    """Add rules near `start` to `trials`. `bounds` stand in for the goal's."""
    if trials.goal.prior_range is not None:
        _balance_classes(trials, start, first_step, passes)
        return
    bounds = trials.goal.bounds if bounds is None else bounds
    _keep_limits(trials, start, first_step, bounds, passes)
    if len(bounds) > 1 and trials.goal.excess(trials.best(bounds).rates, bounds):
        found = _balance_limits(trials, start, bounds, passes)
        if not trials.goal.excess(trials.best(bounds).rates, bounds):
            _keep_limits(trials, found, 0.3, bounds, passes)


def overshoot(trials: Trials, dual: Dual) -> list[Trial]:
    """Rules with ever larger multipliers on the error limits. Where that costs nothing, they are the better ones."""
    limited = np.isin(np.arange(len(dual.multipliers)), list(trials.goal.error_limits))
    logs = np.log(np.where(dual.multipliers > 0, dual.multipliers, 0.1 * trials.population.loss_range))
    raised = (np.exp(np.minimum(logs + 2.0**power, LOG_REACH)) for power in range(-1, 10))
    return [trials.attempt(Dual(dual.prior, np.where(limited, more, dual.multipliers))) for more in raised]


def _balance_classes(trials: Trials, start: Dual, first_step: float, passes: int) -> None:
    """Give more prior to the classes whose risk is above the others'."""
    assert trials.goal.prior_range is not None
    low, high = trials.goal.prior_range
    # A class that the model thinks easy may have no prior at all, and could then never gain any.
    prior = nearest_prior(np.maximum(start.prior, 1e-3 * first_step * trials.prior), low, high)
    steps = _Steps(len(prior), first_step)
    for _ in range(passes):
        risks = trials.attempt(Dual(prior, start.multipliers)).outcome.class_risk
        free = (prior > low * (1 + 1e-9)) & (prior < high * (1 - 1e-9))
        level = np.average(risks[free], weights=prior[free]) if free.sum() > 1 else (risks.max() + risks.min()) / 2
        level = min(level, risks.max() - 1e-9 * np.ptp(risks))
        prior = nearest_prior(np.maximum(prior * np.exp(steps.along(np.sign(risks - level))), 1e-250), low, high)


def _keep_limits(trials: Trials, start: Dual, first_step: float, bounds: Floats, passes: int) -> None:
    """Raise the multipliers of broken limits, and lower those of kept ones."""
    weights = trials.goal.class_weights(trials.prior)
    trials.attempt(Dual(weights, start.multipliers))
    floor = 1e-2 * first_step * trials.population.loss_range
    logs, steps = np.log(np.where(start.multipliers > 0, start.multipliers, floor)), _Steps(len(bounds), first_step)
    for done in range(passes):
        broken = trials.goal.usage(trials.attempt(Dual(weights, np.exp(logs))).rates, bounds) > 1 + SLACK
        # Limits that each hover at their bound are seldom all kept at once, so later passes repair before they relax.
        relax = 0.0 if done > passes // 2 and broken.any() else -1.0
        logs = np.clip(logs + steps.along(np.where(broken, 1.0, relax)), -LOG_REACH, LOG_REACH)


def _balance_limits(trials: Trials, start: Dual, bounds: Floats, passes: int) -> Dual:
    """Seek only to keep the limits, by evening out how far each is exceeded."""
    weights, scale = trials.goal.class_weights(trials.prior), 1e3 * trials.population.loss_range
    logs, steps = np.log(np.maximum(start.multipliers, 1e-3 * start.multipliers.max() or 1.0)), _Steps(len(bounds), 0.3)
    for _ in range(passes):
        shares = np.exp(np.maximum(logs - logs.max(), -LOG_REACH))
        ratios = trials.goal.usage(trials.attempt(Dual(weights, scale * shares)).rates, bounds)
        level = min(np.average(ratios, weights=shares * bounds), ratios.max() - 1e-9 * np.ptp(ratios))
        logs = logs + steps.along(np.sign(ratios - level))
    return trials.best(bounds).dual or start
