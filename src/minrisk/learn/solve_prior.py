"""From a prior on one number, and a measurement of it, to a policy."""

from typing import Any

import numpy as np

from minrisk.basics.errors import InputError
from minrisk.basics.size_limits import check_limit
from minrisk.criteria.base import Criterion
from minrisk.data.names import listed, suggestion
from minrisk.evidence.known.read import distribution_of
from minrisk.evidence.known.statistic import MOST_DRAWS
from minrisk.evidence.numbers.cells import NEGLIGIBLE, Quadrature
from minrisk.evidence.numbers.expected import with_losses
from minrisk.evidence.numbers.likelihood import MOST_UNSUMMED, Likelihood
from minrisk.evidence.numbers.posterior import Posterior
from minrisk.exact.numbers.preposterior import MeasuredRisk, Preposterior
from minrisk.exact.numbers.sample_size import best_size
from minrisk.explain.number_text import with_regions, with_rule_in_words
from minrisk.learn.assemble import plain_forecast
from minrisk.learn.measurement import Measurement
from minrisk.learn.sequential.given import checked_count
from minrisk.policy.policy import Policy
from minrisk.summary.figures import named
from minrisk.theory.loss import Loss

_INFINITE = (
    "The expected loss is infinite, or rests on values of {name} too extreme to compute with. Use a loss that grows "
    "more slowly or is capped with min(), or a prior with lighter tails; and check for a division by zero."
)


def solve_prior(
    criterion: Criterion, loss: Loss, name: str, prior: Any, measurement: Any, observations: Any, seed: int
) -> Policy:
    """Call it `in_far_tails`."""
    before = Preposterior(_unmeasured(loss, name, prior), loss := loss.about([name]))
    cells, amounts = with_losses(before.prior, loss)
    _check_defined(cells, loss, measurement)
    risks = cells.means[:, 0] if before.posterior.is_settled(cells)[0] else np.full(len(loss.actions), np.inf)
    best, perfect = int((risks <= risks.min() + 1e-12 * abs(risks.min())).argmax()), before.perfect_risk()
    baseline = MeasuredRisk(float(risks[best]), np.eye(len(risks))[best])

    def after(n: int, **precision: float) -> tuple[Preposterior, MeasuredRisk]:
        if not n:
            return before, baseline
        problem = Preposterior(before.posterior.replace(likelihood=_likelihood(measurement, n)), loss, **precision)
        return problem, problem.measured(seed)

    if measurement is None:
        count = 0
    elif isinstance(observations, str) and observations == "best":
        count = _best_count(measurement, lambda n: after(n, tolerance=1e-5)[1].risk, perfect)
    else:
        count = checked_count(1 if observations is None else observations, "The number of observations", ", or 'best'")
    problem, measured = after(count)
    if not np.isfinite(measured.risk):
        raise InputError(_INFINITE.format(name=name))

    constant = float(amounts[0]) if amounts is not None and np.isfinite(baseline.risk) else None
    decider, summary = plain_forecast(criterion, loss, problem.posterior, constant, problem.posterior.draw_columns)
    cost = None if measurement is None else float(measurement.costs(np.array([count]))[0])
    summary = summary.replace(
        measured_on="exact" if measured.standard_error is None else "simulation",
        risk=measured.risk + (cost or 0),
        standard_error=measured.standard_error,
        test_cost=cost,
        observations=None if measurement is None else count,
    )
    if np.isfinite(baseline.risk):
        summary = summary.replace(
            baseline_risk=baseline.risk,
            baseline_action=loss.actions[best] if constant is None else constant,
            action_risk=None if loss.choice else named(loss.actions, risks),
            evpi=max(baseline.risk - perfect, 0.0) if np.isfinite(perfect) else None,
            evsi={"measurement": max(baseline.risk - measured.risk, 0.0)} if count else None,
        )
    else:
        summary = summary.with_notes(
            "Under the prior alone an expected loss is infinite, so there is no baseline and no EVPI."
        )
    summary = with_rule_in_words(summary, problem.posterior.columns)
    if loss.choice is None and count and measured.standard_error is None:
        summary = with_regions(summary, problem)
    elif loss.choice is None:
        summary = summary.replace(action_share=named(loss.actions, measured.shares))
    return Policy(decider, summary)


def _unmeasured(loss: Loss, name: str, given: Any) -> Posterior:
    if others := [column for column in loss.columns if column != name]:
        raise InputError(
            f"The loss reads {listed(others)}, but the unknown is {name!r}, and a prior has no rows to read from. "
            "Check the spelling, or put a number in its place."
        )
    if name not in loss.columns:
        raise InputError(f"The loss does not read the unknown, {name!r}. Write it as a formula of that.")
    prior: Any = distribution_of(given, f"the prior of {name!r}")
    if prior.axes not in (("continuous",), ("discrete",)) or any(prior.words()) or not prior.landmarks():
        raise InputError(
            f"The prior of {name!r} must be on one number: a distribution of one variable from scipy.stats, a table "
            f"of numbers, or a mixture of those. For anything else, give a table of draws from it."
        )
    return Posterior(unknown=name, prior=prior)


def _check_defined(cells: Quadrature, loss: Loss, measurement: Any) -> None:
    """The loss and the measurement must make sense wherever the prior may put the unknown."""
    [name] = loss.unknowns
    if abs(cells.log_totals[0]) > 1e-5:
        raise InputError(
            f"The prior of {name!r} cannot be integrated: its chances add up to {np.exp(cells.log_totals[0]):.6g}. Use "
            "one with lighter tails and, for counts, a whole loc; or give draws from it."
        )
    is_possible = cells.chances > NEGLIGIBLE
    values, chances = cells.points[is_possible], cells.chances[is_possible]

    def refuse(is_bad: np.ndarray, problem: str) -> None:
        if is_bad.any():
            raise InputError(
                f"{problem} where {name} is {values[np.argmax(chances * is_bad)]:.6g}, which the prior allows. Change "
                "the formula, or use a prior that keeps away from there."
            )

    for action, losses in zip(loss.actions, cells.found[1:, is_possible], strict=True):
        refuse(np.isnan(losses), f"The loss of {str(action)!r} is no number")
    if measurement is None:
        return
    if not isinstance(measurement, Measurement):
        raise InputError("The measurement must be one such as Measurement('norm', loc='ohms', scale=0.04).")
    one = _likelihood(measurement, 1)
    if others := sorted(one.names - {name}):
        raise InputError(
            f"The measurement reads {others[0]!r}, which is not the unknown. {suggestion(others[0], [name])}"
        )
    if not one.names:
        raise InputError(f"The measurement does not depend on {name!r}. Make one of its parameters a formula of that.")
    given = ", ".join(f"{key} = {value}" for key, value in one.parameters.items())
    refuse(np.isnan(one.at(values, "support")[0]), f"In the measurement, {one.name} does not allow {given}")


def _likelihood(measurement: Measurement, count: int) -> Likelihood:
    remedy = "Take fewer, or make the measurement that of their mean."
    check_limit(count, _most(measurement) if count > 2 else count, "observations of this measurement", remedy)
    return Likelihood(name=measurement.distribution, parameters=measurement.parameters, observations=count)


def _most(measurement: Measurement) -> int:
    return MOST_UNSUMMED if _likelihood(measurement, 2).statistic is None else MOST_DRAWS


def _best_count(measurement: Measurement, risk_of: Any, perfect: float) -> int:
    costs = measurement.costs(np.arange(_most(measurement) + 1))
    if not costs[-1] > costs[1]:
        raise InputError(
            "No number of observations is best, as more of them cost no more. Give the measurement a cost such as "
            "'100 + 10 * observations'."
        )
    if not np.isfinite(perfect):
        raise InputError("No number of observations is sure to be best, as their worth has no bound. Give a number.")
    # Counts make the total jagged, and are quick to sum over.
    is_jagged = (two := _likelihood(measurement, 2)).is_discrete and two.statistic is not None
    count = best_size(risk_of, costs, perfect, slack=1e-3 if is_jagged else 0.03)
    if count == len(costs) - 1:
        raise InputError(
            f"The best number of observations is {count:,} or more, the most that can be solved. Check the cost."
        )
    return count
