"""From accumulated rows to a summary's figures."""

from collections.abc import Callable
from typing import Any

import numpy as np

from minrisk.assess.accumulator import Accumulator
from minrisk.assess.class_section import MOST_PROBABLE, ClassSection
from minrisk.assess.drift import with_periods
from minrisk.assess.forecast_section import CONSTANT, POINT, ForecastSection
from minrisk.assess.intervals import FEWEST_GROUPS, Bootstrap, Weighting, measured_rate
from minrisk.assess.limit_checks import check_limits, in_order, limit_warnings
from minrisk.assess.posterior_bins import ordered_cells, pooled_cells
from minrisk.assess.reliability import (
    broken_promise_warning,
    changed_shares,
    is_broken_promise,
    miscalibration_loss,
    reliability,
)
from minrisk.assess.row_outcomes import ALONE, FORESEEN, LACKED, SPENT, USES
from minrisk.assess.safe_ranges import safe_ranges
from minrisk.assess.totals import AGAINST, EACH_STATE, EXPECTED, PAID, Totals
from minrisk.basics.arrays import Floats
from minrisk.basics.errors import InputError
from minrisk.basics.privacy import FEWEST_ROWS
from minrisk.data.names import Label, listed
from minrisk.stats.binomial import binomial_interval
from minrisk.summary.figures import baselines, named, prior_ends, with_figures, without_figures
from minrisk.summary.limits import Joints, correct_mask, limits_of, would_keep
from minrisk.summary.profile import DecidedLoss, Profile
from minrisk.summary.record import Comparison, Group, Interval, MeasuredOn, Summary
from minrisk.summary.sequential import with_uses
from minrisk.summary.text.phrases import number
from minrisk.theory.exploring import cost_of_exploring

_FEWEST_TO_JUDGE = 30


def summarise(
    summary: Summary,
    accumulator: Accumulator,
    measured_on: MeasuredOn,
    *,
    prior: Floats | None,
    fitted_rows: float | None = None,
) -> Summary:
    """`summary` with the figures of these rows, reweighted to `prior`, or at their own class shares.

    What deserves a warning is added to `warnings`, and left to the caller to issue.
    """
    totals, section = accumulator.totals, accumulator.section
    if not totals.rows:
        wanted = "rows with a label" if accumulator.unlabelled.rows else "rows, with a weight above 0"
        raise InputError(f"There are no rows to measure the policy on. Give {wanted}.")
    seen = totals.mass > 0
    if prior is not None and summary.prior_given and not seen.all():
        absent = listed(label for label, has_rows in zip(summary.classes, seen, strict=True) if not has_rows)
        summary = summary.replace(prior_given=False).with_warnings(
            f"No row has class {absent}, so the figures cannot be reweighted to the prior. They are for the class "
            "shares of these rows."
        )
    weighting = Weighting.of(totals, prior, summary.prior_given)
    summary = _with_means(summary.replace(rows=totals.rows), totals, weighting, measured_on)
    if isinstance(section, ForecastSection):
        summary = section.described(summary, totals)
    else:
        summary = with_profile(_with_most_probable(summary, totals, weighting), totals, section, weighting.prior)
    if summary.explore and summary.risk is not None:
        action_risks = np.nan_to_num(totals.mean_loss()) @ weighting.prior
        summary = summary.replace(explore_cost=cost_of_exploring(summary.risk, action_risks, summary.explore))
    if summary.tests:
        summary = _with_tests(summary, totals, weighting)
    checks = check_limits(summary, accumulator.measured(weighting), fitted_rows)
    summary = summary.replace(limit_checks=checks, unlabelled_rows=accumulator.unlabelled.rows or None)
    summary = summary.with_warnings(*limit_warnings(summary))
    if not section.has_labels:
        return summary
    bootstrap = Bootstrap(totals, weighting, accumulator.seed)
    summary = summary.replace(
        **_intervals(summary, totals, weighting, bootstrap),
        groups=_groups(summary, accumulator, weighting, fitted_rows),
        against=_comparison(summary, totals, weighting, bootstrap),
    )
    if bootstrap.has_too_few_groups:
        summary = summary.with_warnings(
            f"The rows measured come from fewer than {FEWEST_GROUPS} groups, so there is no saying how sure the "
            "figures are, and they have no intervals. Add rows from more groups."
        )
    if accumulator.timeline.in_order():
        summary = with_periods(summary, accumulator.timeline, bootstrap)
    if totals.rows < _FEWEST_TO_JUDGE or bootstrap.has_too_few_groups:
        return summary
    if isinstance(section, ForecastSection):
        return summary.replace(promised_risk=totals.mean(EXPECTED))
    return _with_promise(summary, totals, section, bootstrap)


def _with_means(summary: Summary, totals: Totals, weighting: Weighting, measured_on: MeasuredOn) -> Summary:
    """Those that a part of the rows has too."""
    if not summary.is_forecast:
        joints = _by_part(totals, lambda part: part.taken * weighting.of_rows(totals)[:, None])
        return with_figures(summary, totals.outcome(), weighting.prior, totals.mean_loss(), measured_on, joints)
    return summary.replace(
        measured_on=measured_on,
        risk=totals.mean(PAID),
        action_share=named(summary.actions, totals.per_stratum(totals.taken)[0]),
        **baselines(summary, totals.mean_loss()[:, 0], _by_part(totals, lambda part: part.sums[EACH_STATE].clip(0))),
    )


def _with_most_probable(summary: Summary, totals: Totals, weighting: Weighting) -> Summary:
    joints = _by_part(totals, lambda part: part.taken_by(MOST_PROBABLE) * weighting.of_rows(totals)[:, None])
    risk, is_allowed = weighting.mean(totals, MOST_PROBABLE), would_keep(limits_of(summary), joints)
    return summary.replace(most_probable_risk=risk, most_probable_is_allowed=is_allowed)


def with_profile(summary: Summary, totals: Totals, section: ClassSection, prior: Floats) -> Summary:
    """Add the aggregates for plots, and the safe ranges that are found from the same rows."""
    sample, decided_on = section.reservoir.rows(), section.as_decided if section.as_decided.rows else totals
    made_under = prior if section.prior is None else section.prior
    are_rows = summary.measured_on not in ("exact", "simulation")
    cells = fine = ranges = after = before = forecast = None
    if section.as_decided.rows and totals.mass.all():
        forecast = DecidedLoss(mean_loss=decided_on.mean_loss(), paid=decided_on.paid_by_action())
    # Under another loss or prior, other tests would be ordered; so the posteriors here say nothing of that.
    if totals.mass.all() and prior.max() < 1 and not summary.tests:
        # Posteriors are right, if at all, on rows mixed as under their own prior.
        mixed = sample.reweighted(made_under) if section.has_labels else sample
        mean_loss = decided_on.mean_loss()
        if section.histogram is not None:
            fine = ordered_cells(section.histogram, mean_loss, made_under, are_private=False)
            cells = ordered_cells(section.histogram, mean_loss, made_under, are_private=True) if are_rows else fine
        else:
            cells = pooled_cells(mixed, section.has_labels, mean_loss, made_under, FEWEST_ROWS if are_rows else 1)
        ranges = safe_ranges(summary, mixed, mean_loss, prior)
    if section.has_labels and len(sample) >= FEWEST_ROWS:
        sample = sample.reweighted(prior)
        after = reliability(sample.log_posteriors, sample)
        before = reliability(sample.raw_log_posteriors, sample) if section.is_calibrated else None
    paid = totals.paid_by_action() if totals.fixed_loss is None and totals.mass.all() else None
    profile = Profile(
        cells=cells, fine_cells=fine, paid=paid, forecast=forecast, reliability=after, raw_reliability=before
    )
    return summary.replace(profile=profile, safe_ranges=ranges)


def _with_tests(summary: Summary, totals: Totals, weighting: Weighting) -> Summary:
    tests = range(len(summary.tests))
    uses, spent = (np.array([totals.total(name.format(test)) for test in tests]).T for name in (USES, SPENT))
    alone = {name: weighting.mean(totals, ALONE.format(test)) for test, name in enumerate(summary.tests)}
    if summary.evsi is None:
        summary = summary.replace(alone_risk={name: risk for name, risk in alone.items() if np.isfinite(risk)} or None)
    # A fit gives the uses of the policy that it delivers, and these rows were decided by the folds' own.
    if summary.tests_used is None:
        summary = with_uses(summary, totals.per_stratum(uses), totals.per_stratum(spent), weighting.prior)
    if not (lacking := round(totals.total(LACKED).sum())):
        return summary
    return summary.with_warnings(
        f"On {lacking:,} of the {totals.rows:,} rows, the policy ordered a test whose result is not in the data. Each "
        "counts as paid for and as giving nothing, so the figures may be worse than the policy is. Add the results; "
        "or, where a test did give nothing, put true in a column named TEST_done."
    )


def _by_part(totals: Totals, joint: Callable[[Totals], Floats]) -> Joints:
    """Over all the rows, and by the values of each column that a limit holds per value of."""
    parts = {column: some.values() for column, some in totals.parts.items()} | {None: [totals]}
    return {column: list(map(joint, some)) for column, some in parts.items()}


def _with_promise(summary: Summary, totals: Totals, section: ClassSection, bootstrap: Bootstrap) -> Summary:
    """Add the risk that the posteriors promise; and a warning, if the policy does not deliver it."""
    weighting, prior, lost = bootstrap.weighting, bootstrap.weighting.prior, None
    promised = weighting.mean(totals, EXPECTED)
    # Recalibrating on some rows and testing on others proves nothing where the rows are not independent.
    are_independent = not totals.has_groups and summary.drift is None
    if summary.is_plain and not summary.tests and totals.mass.all() and are_independent and not section.as_decided.rows:
        lost = miscalibration_loss(section.reservoir.rows().reweighted(prior), totals.mean_loss(), bootstrap.seed)
    summary = summary.replace(promised_risk=promised, miscalibration_loss=lost)
    # With few mistakes the bootstrap sees too little spread, and with overconfident posteriors they expect too little.
    expected_variance = float(weighting.of_rows(totals) ** 2 @ totals.total(FORESEEN))
    variance = max(bootstrap.surprise_variance(), expected_variance)
    draws = totals.effective_draws.max() if totals.has_groups else totals.effective_rows.sum()
    shares = changed_shares(summary, prior, section.prior, float(draws))
    delivered = summary.risk or 0
    if not is_broken_promise(promised, delivered, variance, bootstrap.least_risk):
        is_noted = summary.is_plain and summary.measured_on != "backtest"
        return summary.with_notes(shares) if shares and is_noted else summary
    if summary.drift is not None:
        return summary
    if section.as_decided.rows:
        return summary.with_warnings(
            f"The policy expects a loss of {number(promised)} per row, but the realised loss is "
            f"{number(delivered)}. Check that the loss that it decides on is a fair forecast of the one paid."
        )
    return summary.with_warnings(broken_promise_warning(summary, promised, delivered, shares))


def _intervals(summary: Summary, totals: Totals, weighting: Weighting, bootstrap: Bootstrap) -> dict[str, Any]:
    def saving(action: Any) -> Interval | None:
        if action is None:
            return None
        if summary.choice:
            return bootstrap.saving_over(CONSTANT)
        return bootstrap.single_action_saving(summary.actions.index(action))

    found = {
        "risk_interval": bootstrap.risk(),
        "baseline_saving_interval": saving(summary.baseline_action),
        "allowed_baseline_saving_interval": saving(summary.allowed_baseline_action),
        "point_saving_interval": bootstrap.saving_over(POINT),
    }
    if summary.is_forecast:
        by_action = {action: bootstrap.single_action_risk(at) for at, action in enumerate(summary.action_risk or ())}
        return found | {"action_risk_interval": by_action or None}
    errors = zip((summary.class_error or {}).items(), _effective_rows(summary, totals, weighting), strict=False)
    return found | {
        "class_rows": dict(zip(summary.classes, totals.total("rows").round().astype(int).tolist(), strict=True)),
        "most_probable_saving_interval": bootstrap.saving_over(MOST_PROBABLE),
        "worst_case_interval": None if summary.worst_case_risk is None else bootstrap.worst_case(*prior_ends(summary)),
        "class_error_interval": {
            label: None if error is None or bootstrap.has_too_few_groups else binomial_interval(error, rows)
            for (label, error), rows in errors
        }
        or None,
    }


def _effective_rows(summary: Summary, totals: Totals, weighting: Weighting) -> list[float]:
    """How many independent rows would measure each class's error as surely as these do."""
    if not totals.has_groups or len(totals.sums["taken"]) == 1:
        return totals.effective_draws.tolist()
    wrong = ~correct_mask(summary)
    classes = (np.broadcast_to(own[:, None], wrong.shape) for own in np.eye(len(wrong), dtype=bool))
    return [(measured_rate(totals, weighting, wrong, own) or (0, 0))[1] for own in classes]


def _comparison(summary: Summary, totals: Totals, weighting: Weighting, bootstrap: Bootstrap) -> Comparison | None:
    if not totals.changes:
        return None
    actions, risk = summary.actions, weighting.mean(totals, AGAINST)
    changes: dict[Label, dict[Label, float]] = {}
    for (theirs, ours), weight in sorted(totals.changes.items()):
        shares = changes.setdefault(actions[theirs], dict.fromkeys(actions, 0.0))
        shares[actions[ours]] = float(weighting.of_rows(totals) @ weight)
    saving = risk - (summary.risk or 0)
    return Comparison(
        actions=actions, risk=risk, saving=saving, saving_interval=bootstrap.saving_over(AGAINST), changes=changes
    )


def _groups(
    summary: Summary, accumulator: Accumulator, weighting: Weighting, fitted_rows: float | None
) -> tuple[Group, ...]:
    problem, groups = without_figures(summary), []
    for name in in_order(parts := accumulator.totals.parts.get(None, {})):
        totals = parts[name]
        shares = weighting.within(accumulator.totals, totals)
        own = _with_means(problem, totals, shares, "held-out")
        own = own.replace(baseline_risk=totals.mean(CONSTANT)) if CONSTANT in totals.sums else own
        keys = "classes", "actions", "risk", "baseline_risk", "error", "class_error", "action_share"
        groups.append(
            Group(
                name=name,
                rows=totals.rows,
                risk_interval=Bootstrap(totals, shares, accumulator.seed).risk() if totals.rows > 1 else None,
                limit_checks=check_limits(problem, accumulator.measured(weighting).part(None, name), fitted_rows),
                **{key: own[key] for key in keys},
            )
        )
    return tuple(groups)
