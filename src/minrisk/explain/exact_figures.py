"""The figures of a policy whose class distributions are known."""

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.decision.decider import Decider
from minrisk.evidence.known.classes import KnownClasses
from minrisk.exact.populations.base import KnownPopulation, Space
from minrisk.exact.populations.line import Line
from minrisk.exact.populations.points import Enumeration
from minrisk.exact.populations.simulation import Simulation
from minrisk.exact.populations.spaces import space_of
from minrisk.exact.populations.two_gaussians import two_gaussians
from minrisk.explain.region_text import (
    MOST_STRETCHES,
    with_intervals,
    with_no_observation,
    with_outcomes,
    with_split_described,
    with_values,
)
from minrisk.explain.rule_text import has_dominant_action
from minrisk.solver.goal import Outcome
from minrisk.summary.figures import named, with_figures
from minrisk.summary.limits import class_actions, correct_mask, limits_of, would_keep
from minrisk.summary.record import MeasuredOn, Summary
from minrisk.theory.loss_values import regret
from minrisk.theory.rule import TableRule

_FEW_POINTS = 30
_FEW_POINTS_NOTE = (
    "Some errors are too rare for the simulation to measure, and may be far from the figures given. Their standard "
    "errors and the risk's interval allow for all that the simulated points could have missed."
)
_STANDARD_ERRORS = 2.04
"""Student's 97.5% point for the simulation's replicates."""


def remeasure(decider: Decider, summary: Summary, space: Space | None = None) -> Summary:
    """What the rule does under `decider.prior`, where it acts, and what any rule could do. Call it last."""
    known, prior, losses = decider.evidence, decider.class_prior, decider.loss.matrix
    assert isinstance(known, KnownClasses)
    assert decider.belief.rule_prior is not None
    space = space or space_of(known, summary.classes)
    population, shares = KnownPopulation(space, decider.belief.rule_prior, losses), decider.rule.shares
    tables = [population.table(part) for part in decider.rule.parts if isinstance(part, TableRule)]
    if (split := decider.split) is None:
        rate = np.tensordot(shares, [space.action_rate(table) for table in tables], 1)
    else:
        rate = space.split_rate(tables[0], split)
    measured_on: MeasuredOn = "simulation" if isinstance(space, Simulation) else "exact"
    summary = with_figures(summary, Outcome.of(rate, losses), prior, losses, measured_on)
    summary = _with_least_figures(summary, known, space, prior, losses)
    if isinstance(space, Line):
        regions = [space.regions(table) if split is None else space.split_regions(split) for table in tables]
        summary = with_intervals(summary, known.columns[0], regions, shares, space.grid)
    elif isinstance(space, Simulation | Enumeration):
        parts = [space.actions(table) if split is None else space.split_actions(table, split) for table in tables]
        if isinstance(space, Simulation):
            summary = _with_doubt(summary, space, parts, shares, prior, losses)
        elif not known.columns:
            summary = with_no_observation(summary, parts, shares)
        elif known.is_one_number:
            summary = with_values(summary, known.columns[0], space.values[:, 0], parts, shares)
        elif len(known.columns) == 1 or (split is not None and len(space.values) <= MOST_STRETCHES):
            summary = with_outcomes(summary, known, space.values, parts, shares)
    if split is not None:
        return with_split_described(summary, split, known.columns)
    # A posterior of exactly 0 or 1 lies in no band of the thresholds, and may get an action of its own.
    if has_dominant_action(decider) and np.count_nonzero(prior @ rate > 1e-12) > 1:
        summary = summary.replace(rule=summary.regions or (f"{summary.rule[0]}, except where x rules a class out",))
    return summary


def _with_least_figures(summary: Summary, known: KnownClasses, space: Space, prior: Floats, losses: Floats) -> Summary:
    """The Bayes risk and the Bayes error, ∫ min_i Σ_j λ_ij P(j) p(x|j) dx under the user's loss and under 0-1."""
    wrong = 1 - np.eye(len(prior))
    most_probable = space.action_rate(wrong * prior)
    joint = prior[:, None] * most_probable @ np.eye(len(losses))[class_actions(summary)]
    summary = summary.replace(
        bayes_risk=float(prior @ (space.action_rate(regret(losses) * prior) * losses.T).sum(axis=1)),
        bayes_error=float(prior @ (most_probable * wrong).sum(axis=1)),
        most_probable_risk=float((joint * losses.T).sum()),
        most_probable_is_allowed=would_keep(limits_of(summary), {None: [joint]}),
    )
    if (gaussians := two_gaussians(known)) is None:
        return summary
    return summary.replace(
        bhattacharyya_bound=gaussians.bhattacharyya_bound(prior), chernoff_bound=gaussians.chernoff_bound(prior)
    )


def _with_doubt(
    summary: Summary, space: Simulation, parts: list[Ints], shares: Floats, prior: Floats, losses: Floats
) -> Summary:
    """Standard errors from the spread of the replicates, plus what they may all have missed.

    Replicates agree about a region that none of them reaches. If n points of a class miss it, its probability is
    below 4/n, with 98% confidence. So a rate that rests on few points gets a standard error of at least 2/n.
    """
    actions, is_error = len(losses), ~correct_mask(summary)
    rates = np.tensordot(shares, [space.replicate_rates(chosen, actions) for chosen in parts], 1)
    points = np.tensordot(shares, [space.effective_points(chosen.astype(np.intp), actions) for chosen in parts], 1)
    is_thin = (points < _FEW_POINTS) & rates.any(axis=(0, 1))
    is_measured = (is_error & (points >= _FEW_POINTS)).any(axis=1)
    if (is_thin.any(axis=1) & ~is_measured).any():
        summary = summary.with_notes(_FEW_POINTS_NOTE)
    return with_standard_errors(summary, rates, losses, prior, is_thin * 2 / space.points_per_class)


def with_standard_errors(
    summary: Summary, rates: Floats, losses: Floats, prior: Floats, missed: Floats | float = 0.0
) -> Summary:
    """Those of a simulation, and the risk's interval. A step is an action or a test, and has a row of `losses`.

    `rates` is replicates × c × steps. `missed` is the standard error of each rate that their spread does not show.
    """

    def standard_error(values: Floats, weights: Floats) -> Floats:
        """Of Σ_j weights_j E[values_ji | j], for each column of `weights`."""
        means = (rates * values).sum(axis=2)
        at_stake = (np.abs(values - means.mean(axis=0)[:, None]) * missed).max(axis=1)
        spread = (means @ weights).std(axis=0, ddof=1) / np.sqrt(len(rates))
        return np.hypot(spread, at_stake @ weights)

    errors = np.pad(1.0 - correct_mask(summary), ((0, 0), (0, len(summary.tests))))
    of_risk, least_loss = float(standard_error(losses.T, prior)), prior @ losses[: len(summary.actions)].min(axis=0)
    risk, reach = summary.risk or 0.0, _STANDARD_ERRORS * of_risk
    return summary.replace(
        standard_error=of_risk,
        risk_interval=(max(risk - reach, min(least_loss, risk)), risk + reach),
        class_standard_error=named(summary.classes, standard_error(errors, np.eye(len(prior)))),
    )
