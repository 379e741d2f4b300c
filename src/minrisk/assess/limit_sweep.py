"""Solving a policy's problem again, with one limit's bound moved."""

from dataclasses import replace
from typing import Any

import numpy as np

from minrisk.assess.curve_inputs import CurveInputs
from minrisk.basics.arrays import Floats
from minrisk.basics.errors import InputError
from minrisk.basics.messages import option
from minrisk.data.names import listed
from minrisk.decision.batches import incomplete, read_rows
from minrisk.evidence.calibration.affine import fit_affine
from minrisk.evidence.calibration.maps import Calibration, Uncalibrated
from minrisk.evidence.known.classes import KnownClasses
from minrisk.exact.populations.base import KnownPopulation
from minrisk.exact.populations.spaces import space_of
from minrisk.limits.limit import Limit
from minrisk.limits.read import read_limit
from minrisk.limits.text import parse_limit
from minrisk.policy.policy import Policy
from minrisk.solver.costs import best_outcome
from minrisk.solver.goal import Goal, Population
from minrisk.solver.sample import Sample
from minrisk.summary.figures import prior_ends
from minrisk.summary.limits import correct_mask, limits_of

_MOST_ROWS = 4_000
_POINTS = 12


def goal_of(policy: Policy) -> Goal:
    """The least loss over all the classes, or the least worst case, within the policy's limits on rates."""
    policy.decider.refuse_tests("Moving a limit", "Solve again with another bound.")
    summary, loss, grouping = policy.summary, policy.loss, policy.decider.grouping
    correct, limits = correct_mask(summary), tuple(limit for limit in limits_of(summary) if not limit.is_quota)
    prior_range = prior_ends(summary) if summary.traits.guards_worst_case else None
    return Goal.of(loss, correct, limits, prior_range=prior_range, grouping=grouping)


def limit_named(goal: Goal, name: str | int) -> Limit:
    if not goal.limits:
        raise InputError(
            f"This policy has no limit on a rate. Fit it with {option('limits')}, {option('max_error')} or "
            f"{option('capacity')}."
        )
    if not isinstance(name, str):
        found = goal.limits[name : name + 1]
    else:
        wanted = read_limit(parse_limit(name), goal.loss.classes, goal.loss.actions, goal.correct)
        found = tuple(limit for limit in goal.limits if _terms(limit) == _terms(wanted))
    if not found:
        texts = listed(limit.text for limit in goal.limits)
        raise InputError(f"The policy has no limit {name!r}. Give one of {texts}, or its position.")
    return found[0]


def _terms(limit: Limit) -> tuple[object, ...]:
    return limit.kind, limit.counted.tobytes(), limit.given.tobytes(), limit.at_most, limit.bound, limit.per


def population_of(policy: Policy, X: Any) -> Population:
    """The rows of X, or else the summary's histogram, by posteriors that are calibrated to the measured labels."""
    decider = policy.decider
    if X is None and isinstance(known := decider.evidence, KnownClasses):
        return KnownPopulation(space_of(known, policy.classes), decider.class_prior, policy.loss.matrix)
    if X is not None:
        rows = read_rows(decider, X)
        rows = rows.where(~incomplete(decider, rows))
        scores = decider.belief.log_scores(decider.evidence.log_scores(rows))
        groups = 0 if decider.grouping is None else len(decider.grouping.names)
        sample = Sample(scores, decider.losses(rows), None, group_count=groups)
    elif decider.grouping is not None:
        raise InputError("A policy holds no rows, and a limit per group needs them for its curve. Pass X.")
    else:
        measured = CurveInputs.of(policy, "The loss against a limit")
        sample = measured.cells("The loss against a limit").as_sample(measured.prior, policy.loss)
    scores = _calibration(policy).apply(sample.log_scores)
    return replace(sample, log_scores=scores, explore=decider.explore).for_costing(_MOST_ROWS)


def _calibration(policy: Policy) -> Calibration:
    """A guarantee needs no true probabilities, so a policy's own may be far off."""
    summary, prior = policy.summary, policy.decider.prior
    if summary.class_rows is None or prior is None or (cells := summary.aggregates.cells) is None:
        return Uncalibrated()
    rows = cells.class_shares * prior[:, None] * (summary.rows or 1)
    labels, cell = np.nonzero(rows)
    return fit_affine("affine", cells.as_sample(prior, policy.loss).log_scores[cell], labels, rows[labels, cell])


def sweep(goal: Goal, limit: Limit, population: Population) -> tuple[Floats, Floats, float]:
    """Bounds from well inside the limit to where it stops binding, the least loss at each, and the limit's own bound.

    The loss is NaN where no rule meets the limits.
    """
    own = goal.by_limit[limit]
    bound = goal.constraints[own.argmax()].bound
    free = best_outcome(goal.without(limit), population)
    level = float(np.nan_to_num(goal.values(free, population.prior)[own]).max())
    bounds = np.union1d(
        np.linspace(min(bound, level or bound) / 3, min(1.15 * max(bound, level), 0.999), _POINTS), [bound]
    )

    def least(moved: float) -> float:
        asked = goal.with_bounds(dict.fromkeys(np.flatnonzero(own).tolist(), moved))
        outcome = best_outcome(asked, population)
        if (goal.values(outcome, population.prior) > asked.value_bounds + 1e-4).any():
            return np.nan
        return float(goal.value(outcome.class_risk, population.prior))

    risks = np.array([least(moved) for moved in bounds.tolist()])
    return (bounds, risks, bound) if limit.at_most else (1 - bounds[::-1], risks[::-1], 1 - bound)
