"""The figures of a policy whose tests have known distributions."""

from functools import partial
from typing import Any

import numpy as np

from minrisk.decision.decider import Decider
from minrisk.decision.sequential.known import inductions_of, known_tests_of
from minrisk.exact.sequential.fixed_sets import LossAfter, best_fixed_set, regret_after, sample_information
from minrisk.exact.sequential.induction import Design, Stakes, TooLargeError
from minrisk.exact.sequential.wald import loss_within, wald_bounds
from minrisk.explain.exact_figures import with_standard_errors
from minrisk.explain.sequential.bands import Bands, bands_of_parts
from minrisk.explain.sequential.rule_text import rule_lines, second_posterior
from minrisk.explain.wording import NOTATION
from minrisk.solver.goal import Outcome
from minrisk.summary.figures import named, with_figures
from minrisk.summary.record import MeasuredOn, Summary
from minrisk.summary.sequential import with_uses
from minrisk.theory.loss_values import regret

_INDEPENDENT = "Results are taken as independent of each other, and of what is seen for free, given the class."
_SAMPLED = (
    "A result that is a vector is stood for by seeded quasi-random points, whose own error is in neither the gap nor "
    "any standard error. Solve with another seed to see it."
)
_TOO_MANY_SETS = "There are too many sets of tests to find the best that could be fixed beforehand."


def remeasure_tests(decider: Decider, summary: Summary, solver_gap: float | None = None) -> Summary:
    """What the policy does under `decider.prior`, its words, and what simpler ways of testing would do."""
    evidence, policies = known_tests_of(decider), inductions_of(decider)
    prior, shares = decider.class_prior, decider.rule.shares
    design, actions, losses = policies[0].design, len(decider.actions), np.vstack([decider.loss.matrix, evidence.costs])
    replicates = np.tensordot(shares, [policy.replicates for policy in policies], 1)
    rates, is_sampled = replicates.mean(axis=0), any(one.is_simulated for one in design.experiments)
    outcome = Outcome(rates[:, :actions], (rates * losses.T).sum(axis=1))
    measured_on: MeasuredOn = "simulation" if is_sampled or len(replicates) > 1 else "exact"
    summary = with_uses(summary, rates[:, actions:], rates[:, actions:] * evidence.costs.T, prior)
    summary = with_figures(summary, outcome, prior, losses[:actions], measured_on)
    if len(replicates) > 1:
        summary = with_standard_errors(summary, replicates, losses, prior)
    if solver_gap is not None or summary.is_plain:
        summary = summary.replace(gap=(solver_gap or 0.0) + float(shares @ [policy.gap() for policy in policies]))
    bands = bands_of_parts(decider, summary.is_plain)
    summary = summary.replace(rule=rule_lines(decider, bands, NOTATION))
    if len(bands) == 1 and bands[0] is not None:
        summary = summary.replace(**_testing_band(decider, bands[0]))
    stakes = Stakes(regret(losses[:actions]) * prior, evidence.costs * prior)
    with_rivals = _with_worth if stakes.regrets.any() else _with_fixed_sample
    summary = with_rivals(summary, design, stakes, least_loss=float(losses[:actions].min(axis=0) @ prior))
    summary = summary.with_notes(_INDEPENDENT)
    return summary.with_notes(_SAMPLED) if is_sampled else summary


def _testing_band(decider: Decider, bands: Bands) -> dict[str, Any]:
    """Where the first step is a test, if that is one stretch."""
    cuts, steps = bands
    if len(edges := cuts[np.diff(steps >= len(decider.actions))]) != 2:
        return {}
    figures = {"test_between": tuple(second_posterior(decider, edges).tolist())}
    has_no_limit = np.isinf(decider.sequential.first_stage).all()
    return figures | {"stop_bounds": tuple(edges.tolist())} if has_no_limit else figures


def _with_worth(summary: Summary, design: Design, stakes: Stakes, least_loss: float) -> Summary:
    """The value of information is that to the least risk at this prior, whatever the criterion."""
    evpi = regret_after(stakes, design.free.masses)
    summary = summary.replace(evpi=evpi, evsi=named(summary.tests, sample_information(design, stakes)))
    if not summary.is_plain:
        return summary
    summary = summary.replace(untested_risk=least_loss + evpi)
    return _with_fixed_set(summary, design, stakes, partial(regret_after, stakes), least_loss)


def _with_fixed_sample(summary: Summary, design: Design, stakes: Stakes, least_loss: float) -> Summary:
    """Two classes, no loss, and a limit on each one's error: the problem that Wald's test was made for."""
    stated = [(limit.label, limit.actions) for limit in summary.limits]
    pairs = list(zip(summary.classes, [(action,) for action in summary.actions[::-1]], strict=False))
    if len(summary.classes) != 2 or sorted(stated, key=str) != sorted(pairs, key=str):
        return summary
    limits = np.array([summary.limits[stated.index(pair)].limit for pair in pairs])
    summary = summary.replace(wald_bounds=wald_bounds(limits))
    if len(summary.limit_checks) > len(pairs):
        return summary
    return _with_fixed_set(summary, design, stakes, partial(loss_within, limits), least_loss)


def _with_fixed_set(summary: Summary, design: Design, stakes: Stakes, loss: LossAfter, least_loss: float) -> Summary:
    try:
        uses, total = best_fixed_set(design, stakes, loss)
    except TooLargeError:
        return summary.with_notes(_TOO_MANY_SETS)
    tests = {test: count for test, count in zip(summary.tests, uses, strict=True) if count}
    return summary.replace(fixed_tests=tests, fixed_risk=least_loss + total) if total < np.inf else summary
