"""Nudging the dual values by what the rule really does. This has no certificate; the best rule seen is kept.

Each value moves in logs, by its own step, which grows while the direction holds and halves when it turns. So an
overconfident model, whose multipliers must move by dozens of orders of magnitude, takes only a few more passes.
"""

import numpy as np

from minrisk.basics.arrays import Floats
from minrisk.solver.goal import LOG_REACH, SLACK, Dual
from minrisk.solver.trials import Trial, Trials
from minrisk.theory.prior import nearest_prior

RISES: Floats = np.array([2.0**power for power in range(-1, 10)])
"""How far the logs of the multipliers are raised, in search of safer rules."""


class _Steps:
    def __init__(self, count: int, first: float) -> None:
        self._sizes, self._last = np.full(count, first), np.zeros(count)

    def along(self, direction: Floats) -> Floats:
        agreement = direction * self._last
        self._sizes = np.clip(self._sizes * np.where(agreement > 0, 1.4, np.where(agreement < 0, 0.5, 1)), 1e-4, 50)
        self._last = np.where(direction == 0, self._last, direction)
        return self._sizes * direction


class _ClassWeights:
    """The weights of the classes' risks. Under minimax, they move towards the classes whose risk is the highest."""

    def __init__(self, trials: Trials, start: Dual, first_step: float) -> None:
        self._range, self._steps = trials.goal.prior_range, _Steps(len(trials.prior), first_step)
        self.now = trials.goal.class_weights(trials.prior)
        if self._range is not None:
            # A class that the model thinks easy may have no prior at all, and could then never gain any.
            self.now = nearest_prior(np.maximum(start.prior, 1e-3 * first_step * trials.prior), *self._range)

    def follow(self, risks: Floats) -> None:
        if self._range is None:
            return
        (low, high), prior = self._range, self.now
        free = (prior > low * (1 + 1e-9)) & (prior < high * (1 - 1e-9))
        level = np.average(risks[free], weights=prior[free]) if free.sum() > 1 else (risks.max() + risks.min()) / 2
        level = min(level, risks.max() - 1e-9 * np.ptp(risks))
        self.now = nearest_prior(
            np.maximum(prior * np.exp(self._steps.along(np.sign(risks - level))), 1e-250), low, high
        )


def tune(trials: Trials, start: Dual, first_step: float, bounds: Floats | None = None, passes: int = 60) -> None:
    """Add rules near `start` to `trials`. `bounds` stand in for the goal's."""
    bounds = trials.goal.bounds if bounds is None else bounds
    _nudge(trials, start, first_step, bounds, passes)
    if len(bounds) > 1 and trials.goal.excess(trials.best(bounds).rates, bounds):
        found = _balance_limits(trials, start, bounds, passes)
        if not trials.goal.excess(trials.best(bounds).rates, bounds):
            _nudge(trials, found, 0.3, bounds, passes)


def overshoot(trials: Trials, dual: Dual, rises: Floats = RISES) -> list[Trial]:
    """Rules with ever larger multipliers on all but the capacities. Where that is free, they are the better ones."""
    logs = np.log(np.where(dual.multipliers > 0, dual.multipliers, 0.1 * trials.population.loss_range))
    raised = (np.exp(np.minimum(logs + rise, LOG_REACH)) for rise in rises)
    return [trials.attempt(Dual(dual.prior, np.where(trials.goal.is_firm, more, dual.multipliers))) for more in raised]


def _nudge(trials: Trials, start: Dual, first_step: float, bounds: Floats, passes: int) -> None:
    """Raise the multipliers of broken limits, and lower those of kept ones."""
    weights = _ClassWeights(trials, start, first_step)
    if len(bounds):
        trials.attempt(Dual(weights.now, start.multipliers))
    floor = 1e-2 * first_step * trials.population.loss_range
    logs, steps = np.log(np.where(start.multipliers > 0, start.multipliers, floor)), _Steps(len(bounds), first_step)
    for done in range(passes):
        trial = trials.attempt(Dual(weights.now, np.exp(logs)))
        broken = trials.goal.usage(trial.rates, bounds) > 1 + SLACK
        # Limits that each hover at their bound are seldom all kept at once, so later passes repair before they relax.
        relax = 0.0 if done > passes // 2 and broken.any() else -1.0
        logs = np.clip(logs + steps.along(np.where(broken, 1.0, relax)), -LOG_REACH, LOG_REACH)
        weights.follow(trial.outcome.class_risk)


def _balance_limits(trials: Trials, start: Dual, bounds: Floats, passes: int) -> Dual:
    """Seek only to keep the limits, by evening out how far each is exceeded."""
    weights, scale = trials.goal.class_weights(trials.prior), 1e3 * trials.population.loss_range
    logs, steps = np.log(np.maximum(start.multipliers, 1e-3 * start.multipliers.max() or 1.0)), _Steps(len(bounds), 0.3)
    for _ in range(passes):
        shares = np.exp(np.maximum(logs - logs.max(), -LOG_REACH))
        ratios = trials.goal.usage(trials.attempt(Dual(weights, scale * shares)).rates, bounds)
        level = min(
            np.average(ratios, weights=shares * np.where(bounds > 0, bounds, trials.goal.scales)),
            ratios.max() - 1e-9 * np.ptp(ratios),
        )
        logs = logs + steps.along(np.sign(ratios - level))
    return trials.best(bounds).dual or start
