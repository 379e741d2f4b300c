"""Solving a policy's problem again, with one limit's bound moved."""

from dataclasses import replace
from typing import Any

import numpy as np

from minrisk.assess.curve_inputs import Measured
from minrisk.assess.what_if import class_shares
from minrisk.basics.arrays import Floats
from minrisk.basics.errors import InputError
from minrisk.criteria.limit_text import parse_limit
from minrisk.criteria.stated import stated
from minrisk.criteria.to_limits import limits_of, share_limit
from minrisk.data.names import listed
from minrisk.decision.batches import incomplete, read_rows
from minrisk.decision.sequential.decider import refuse_tests
from minrisk.evidence.calibration.affine import fit_affine
from minrisk.evidence.calibration.maps import Calibration, Uncalibrated
from minrisk.evidence.known.classes import KnownClasses
from minrisk.policy.policy import Policy
from minrisk.solver.costs import best_outcome
from minrisk.solver.goal import Goal, Population
from minrisk.solver.limit import Limit, Origin
from minrisk.solver.populations.base import KnownPopulation
from minrisk.solver.populations.rows import Sample
from minrisk.solver.populations.spaces import space_of
from minrisk.summary.figures import prior_ends
from minrisk.summary.limits import correct_mask
from minrisk.summary.profile import Profile
from minrisk.theory.loss_values import LossValues

_MOST_ROWS = 4_000
_POINTS = 12


def goal_of(policy: Policy) -> Goal:
    """The least loss over all the classes, or the least worst case, within the policy's limits on rates."""
    refuse_tests(policy.decider, "Moving a limit", "Solve again with another bound.")
    summary, loss, grouping = policy.summary, policy.loss, policy.decider.grouping
    correct, actions = correct_mask(summary), np.array(loss.actions, dtype=object)
    limits = [
        share_limit(
            loss, np.isin(actions, np.array(one.actions, dtype=object)), one.limit, loss.classes.index(one.label)
        )
        for one in summary.limits
    ]
    limits += [share_limit(loss, actions == action, share) for action, share in (summary.capacity or {}).items()]
    for check in summary.limit_checks:
        if not check.is_quota:
            limits += limits_of(stated(parse_limit(check.text), loss.classes, loss.actions, correct), grouping)
    prior_range = prior_ends(summary) if summary.traits.guards_worst_case else None
    return Goal(loss, correct, np.ones(len(correct), dtype=bool), tuple(limits), prior_range, grouping=grouping)


def origin_named(goal: Goal, limit: str | int) -> Origin:
    origins = list(goal.origins)
    if not origins:
        raise InputError("This policy has no limit on a rate. Fit it with --limit, --max-error or --capacity.")
    if not isinstance(limit, str):
        found = origins[limit : limit + 1]
    elif not (found := [origin for origin in origins if origin.text == limit]):
        wanted = stated(parse_limit(limit), goal.loss.classes, goal.loss.actions, goal.correct)
        like = limits_of(wanted, None)[0] if wanted.per is None and not wanted.is_quota else None
        found = [one.origin for one in goal.limits if one.origin.text == wanted.text or (like and _is_same(one, like))]
    if not found:
        raise InputError(
            f"The policy has no limit {limit!r}. Give one of {listed(one.text for one in origins)}, or its position."
        )
    return found[0]


def _is_same(one: Limit, other: Limit) -> bool:
    return one.bound == other.bound and np.array_equal([one.counted, one.given], [other.counted, other.given])


def population_of(policy: Policy, X: Any) -> Population:
    """The rows of X, or else the summary's histogram, by posteriors that are calibrated to the measured labels."""
    decider = policy.decider
    if X is None and isinstance(known := decider.evidence, KnownClasses):
        assert decider.prior is not None
        return KnownPopulation(space_of(known, policy.classes), decider.prior, policy.loss.matrix)
    if X is not None:
        rows = read_rows(decider, X)
        rows = rows.where(~incomplete(decider, rows))
        scores = decider.calibration.apply(decider.evidence.log_scores(rows)) + decider.shift
        groups = 0 if decider.grouping is None else len(decider.grouping.names)
        sample = Sample(scores, decider.losses(rows), None, group_count=groups)
    elif decider.grouping is not None:
        raise InputError("A policy holds no rows, and a limit per group needs them for its curve. Pass X.")
    else:
        measured = Measured.of(policy, "The loss against a limit").as_decided()
        cells = measured.cells("The loss against a limit")
        weights = measured.prior @ class_shares(cells)
        scores = np.log(np.maximum(cells.posterior.T * measured.prior / cells.prior, 1e-300))
        sample = Sample(
            scores, LossValues(measured.mean_loss if cells.losses is None else cells.losses), None, weights=weights
        )
    return replace(sample, log_scores=_calibration(policy).apply(sample.log_scores)).for_costing(_MOST_ROWS)


def _calibration(policy: Policy) -> Calibration:
    """A guarantee needs no true probabilities, so a policy's own may be far off."""
    summary, prior = policy.summary, policy.decider.prior
    if summary.class_rows is None or prior is None or (cells := (summary.profile or Profile()).cells) is None:
        return Uncalibrated()
    rows = class_shares(cells) * prior[:, None] * (summary.rows or 1)
    labels, cell = np.nonzero(rows)
    scores = np.log(np.maximum(cells.posterior.T * prior / cells.prior, 1e-300))
    return fit_affine("affine", scores[cell], labels, rows[labels, cell])


def sweep(goal: Goal, origin: Origin, population: Population) -> tuple[Floats, Floats, float]:
    """Bounds from well inside the limit to where it stops binding, the least loss at each, and the limit's own bound.

    The loss is NaN where no rule meets the limits.
    """
    own = goal.origins[origin]
    bound = goal.limits[own.argmax()].bound
    free = best_outcome(replace(goal, limits=tuple(one for one in goal.limits if one.origin != origin)), population)
    level = float(np.nan_to_num(goal.values(free, population.prior)[own]).max())
    bounds = np.union1d(
        np.linspace(min(bound, level or bound) / 3, min(1.15 * max(bound, level), 0.999), _POINTS), [bound]
    )

    def least(moved: float) -> float:
        limits = tuple(replace(one, bound=moved) if one.origin == origin else one for one in goal.limits)
        outcome = best_outcome(replace(goal, limits=limits), population)
        if (goal.values(outcome, population.prior) > [one.bound + 1e-4 for one in limits]).any():
            return np.nan
        return float(goal.value(outcome.class_risk, population.prior))

    risks = np.array([least(moved) for moved in bounds.tolist()])
    return (1 - bounds[::-1], risks[::-1], 1 - bound) if origin.is_floor else (bounds, risks, bound)
