"""The figures of a policy whose class distributions are known."""

import numpy as np

from minrisk.basics.arrays import Floats
from minrisk.decision.decider import Decider
from minrisk.evidence.known.classes import KnownClasses
from minrisk.explain.region_text import with_intervals, with_no_observation, with_values
from minrisk.solver.goal import Outcome
from minrisk.solver.populations.base import KnownPopulation, Space
from minrisk.solver.populations.line import Line
from minrisk.solver.populations.points import Enumeration
from minrisk.solver.populations.simulation import Simulation
from minrisk.solver.populations.spaces import space_of
from minrisk.solver.populations.two_gaussians import two_gaussians
from minrisk.summary.figures import correct_mask, named, with_figures
from minrisk.summary.record import Summary
from minrisk.theory.loss_values import regret
from minrisk.theory.rule import TableRule

_FEW_POINTS = 1e-4
_FEW_POINTS_NOTE = "An error rate below 0.0001 may rest on few simulated points, and so may its standard error."
_STANDARD_ERRORS = 2.04
"""Student's 97.5% point for the simulation's replicates."""


def remeasure(decider: Decider, summary: Summary, space: Space | None = None) -> Summary:
    """What the rule does under `decider.prior`, where it acts, and what any rule could do. Call it last."""
    known, prior, losses = decider.evidence, decider.prior, decider.loss.matrix
    assert isinstance(known, KnownClasses)
    assert prior is not None
    assert decider.rule_prior is not None
    space = space or space_of(known, summary.classes)
    population, shares = KnownPopulation(space, decider.rule_prior, losses), decider.rule.shares
    tables = [population.table(part) for part in decider.rule.parts if isinstance(part, TableRule)]
    rate = np.tensordot(shares, [space.action_rate(table) for table in tables], 1)
    outcome, simulated = Outcome.of(rate, losses), isinstance(space, Simulation)
    summary = with_figures(summary, outcome, prior, losses, "simulation" if simulated else "exact")
    summary = _with_least_figures(summary, known, space, prior, losses)
    if isinstance(space, Simulation):
        return _with_doubt(summary, np.tensordot(shares, [*map(space.replicate_rates, tables)], 1), prior, losses)
    if isinstance(space, Line):
        return with_intervals(summary, known.columns[0], [*map(space.regions, tables)], shares, space.grid)
    if isinstance(space, Enumeration) and len(known.columns) < 2:
        parts = [space.actions(table) for table in tables]
        if not known.columns:
            return with_no_observation(summary, parts, shares)
        return with_values(summary, known.columns[0], space.values[:, 0], known.words[0], parts, shares)
    return summary


def _with_least_figures(summary: Summary, known: KnownClasses, space: Space, prior: Floats, losses: Floats) -> Summary:
    """The Bayes risk and the Bayes error, ∫ min_i Σ_j λ_ij P(j) p(x|j) dx under the user's loss and under 0-1."""
    wrong = 1 - np.eye(len(prior))
    most_probable = space.action_rate(wrong * prior)
    summary = summary.replace(
        bayes_risk=float(prior @ (space.action_rate(regret(losses) * prior) * losses.T).sum(axis=1)),
        bayes_error=float(prior @ (most_probable * wrong).sum(axis=1)),
        most_probable_risk=float(prior @ (most_probable * losses[correct_mask(summary).argmax(axis=1)].T).sum(axis=1)),
    )
    if (gaussians := two_gaussians(known)) is None:
        return summary
    return summary.replace(
        bhattacharyya_bound=gaussians.bhattacharyya_bound(prior), chernoff_bound=gaussians.chernoff_bound(prior)
    )


def _with_doubt(summary: Summary, rates: Floats, prior: Floats, losses: Floats) -> Summary:
    """`rates` is P(action|class) in each replicate of the simulation."""

    def standard_error(values: Floats) -> Floats:
        return values.std(axis=0, ddof=1) / np.sqrt(len(values))

    doubt = float(standard_error((rates * losses.T).sum(axis=2) @ prior))
    errors = (rates * ~correct_mask(summary)).sum(axis=2)
    if (errors.mean(axis=0) < _FEW_POINTS).any() and _FEW_POINTS_NOTE not in summary.notes:
        summary = summary.replace(notes=(*summary.notes, _FEW_POINTS_NOTE))
    assert summary.risk is not None
    return summary.replace(
        standard_error=doubt,
        risk_interval=(summary.risk - _STANDARD_ERRORS * doubt, summary.risk + _STANDARD_ERRORS * doubt),
        class_standard_error=named(summary.classes, standard_error(errors)),
    )
