"""From judged rows to a summary's figures."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from minrisk.assess.accumulator import Accumulator
from minrisk.assess.class_totals import MOST_PROBABLE, PROMISED, ClassTotals
from minrisk.assess.decided_batch import DecidedBatch
from minrisk.assess.intervals import Bootstrap, Weighting, binomial_interval
from minrisk.assess.limit_checks import check_limits
from minrisk.assess.posterior_bins import ordered_cells, pooled_cells
from minrisk.assess.reliability import (
    broken_promise_warning,
    changed_shares,
    is_broken_promise,
    miscalibration_loss,
    reliability,
)
from minrisk.assess.safe_ranges import safe_ranges
from minrisk.basics.arrays import Floats
from minrisk.basics.errors import InputError
from minrisk.data.names import listed, sorted_labels
from minrisk.summary.figures import prior_ends, with_figures, without_figures
from minrisk.summary.profile import Profile
from minrisk.summary.record import Group, MeasuredOn, Summary
from minrisk.summary.text.phrases import broken_warning

_FEWEST_TO_JUDGE = 30


def measure(
    summary: Summary, batches: Iterable[DecidedBatch], measured_on: MeasuredOn, *, prior: Floats | None, seed: int = 0
) -> Summary:
    """`summary` with the figures of these rows, reweighted to `prior`, or at their own class shares."""
    accumulator = Accumulator(summary, seed)
    for batch in batches:
        accumulator.add(batch)
    return summarise(summary, accumulator, measured_on, prior=prior)


def summarise(
    summary: Summary,
    accumulator: Accumulator,
    measured_on: MeasuredOn,
    *,
    prior: Floats | None,
    fitted_rows: int | None = None,
) -> Summary:
    """What deserves a warning is added to `warnings`, and left to the caller to issue."""
    totals, warnings = accumulator.totals, list(summary.warnings)
    if not totals.rows:
        raise InputError("There are no rows to measure the policy on. Give rows, with a weight above 0.")
    seen = totals.mass > 0
    if prior is not None and summary.prior_given and not seen.all():
        absent = listed(label for label, has_rows in zip(summary.classes, seen, strict=True) if not has_rows)
        warnings.append(
            f"No row has class {absent}, so the figures cannot be reweighted to the prior. They are for the class "
            "shares of these rows."
        )
        prior, summary = None, summary.replace(prior_given=False)
    is_known = prior is not None and summary.prior_given
    weighting = Weighting(prior if prior is not None and seen.all() else totals.mass / totals.mass.sum(), is_known)
    summary = with_figures(summary, totals.outcome(), weighting.prior, totals.mean_loss(), measured_on)
    figures: dict[str, Any] = {
        "rows": totals.rows,
        "most_probable_risk": float(weighting.prior[seen] @ totals.class_mean(MOST_PROBABLE)[seen]),
    }
    if accumulator.has_labels:
        bootstrap = _bootstrap(summary, totals, weighting, accumulator.seed)
        checks = check_limits(summary, totals, weighting, fitted_rows)
        warnings += [broken_warning(check) for check in checks if check.verdict == "broken"]
        figures |= _intervals(summary, accumulator, bootstrap) | {"checks": checks}
        figures["groups"] = _groups(summary, accumulator, weighting, fitted_rows)
    summary = with_profile(summary.replace(**figures, warnings=tuple(warnings)), accumulator, weighting.prior)
    if accumulator.has_labels and totals.rows >= _FEWEST_TO_JUDGE:
        return _with_promise(summary, accumulator, weighting.prior, bootstrap)
    return summary


def with_profile(summary: Summary, accumulator: Accumulator, prior: Floats) -> Summary:
    """Add the aggregates for plots, and the safe ranges that are found from the same rows."""
    totals, kept = accumulator.totals, accumulator.reservoir.rows()
    made_under, cells, ranges = (
        prior if accumulator.posterior_prior is None else accumulator.posterior_prior,
        None,
        None,
    )
    if totals.mass.all() and prior.max() < 1:
        # Posteriors are right, if at all, on rows mixed as under their own prior.
        mixed = kept.reweighted(made_under) if accumulator.has_labels else kept
        if accumulator.histogram is not None and totals.fixed_loss is not None:
            cells = ordered_cells(*accumulator.histogram.filled(), totals.fixed_loss, made_under)
        else:
            cells = pooled_cells(mixed, accumulator.has_labels, totals.mean_loss(), made_under)
        ranges = safe_ranges(summary, mixed, totals.fixed_loss, totals.mean_loss(), prior)
    after = before = None
    if accumulator.has_labels:
        kept = kept.reweighted(prior)
        after = reliability(kept.log_posteriors, kept)
        before = None if kept.raw_log_posteriors is None else reliability(kept.raw_log_posteriors, kept)
    paid = totals.paid / totals.mass[:, None] if totals.fixed_loss is None and totals.mass.all() else None
    profile = Profile(cells=cells, paid=paid, reliability=after, raw_reliability=before)
    return summary.replace(profile=profile, safe_ranges=ranges)


def _with_promise(summary: Summary, accumulator: Accumulator, prior: Floats, bootstrap: Bootstrap) -> Summary:
    """Add the risk that the posteriors promise; and a warning, if the policy does not deliver it."""
    totals, seen, lost = accumulator.totals, accumulator.totals.mass > 0, None
    promised = float(prior[seen] @ totals.class_mean(PROMISED)[seen])
    if summary.is_plain and seen.all():
        lost = miscalibration_loss(accumulator.reservoir.rows().reweighted(prior), totals.fixed_loss, accumulator.seed)
    summary = summary.replace(promised_risk=promised, miscalibration_loss=lost)
    # With few mistakes the bootstrap sees too little spread, and with overconfident posteriors they expect too little.
    expected_variance = float((prior[seen] / totals.mass[seen]) ** 2 @ totals.promised_variance[seen])
    variance = max(bootstrap.surprise_variance(), expected_variance)
    least_possible = float(prior[seen] @ totals.mean_loss()[:, seen].min(axis=0))
    shares = changed_shares(summary, prior, accumulator.posterior_prior, float(totals.effective_rows.sum()))
    if is_broken_promise(promised, summary.risk or 0, variance, least_possible):
        return summary.replace(warnings=(*summary.warnings, broken_promise_warning(summary, shares)))
    return summary.replace(notes=(*summary.notes, shares)) if shares and summary.is_plain else summary


def _bootstrap(summary: Summary, totals: ClassTotals, weighting: Weighting, seed: int) -> Bootstrap:
    return Bootstrap(totals, weighting, summary.actions.index(summary.baseline_action), seed)


def _intervals(summary: Summary, accumulator: Accumulator, bootstrap: Bootstrap) -> dict[str, Any]:
    errors = zip((summary.class_error or {}).items(), accumulator.totals.effective_rows, strict=True)
    return {
        "class_rows": dict(zip(summary.classes, accumulator.totals.class_rows.tolist(), strict=True)),
        "risk_interval": bootstrap.risk(),
        "baseline_saving_interval": bootstrap.baseline_saving(),
        "most_probable_saving_interval": bootstrap.most_probable_saving(accumulator.class_action),
        "worst_case_interval": None if summary.worst_case_risk is None else bootstrap.worst_case(*prior_ends(summary)),
        "class_error_interval": {
            label: None if error is None else binomial_interval(error, rows) for (label, error), rows in errors
        },
    }


def _groups(
    summary: Summary, accumulator: Accumulator, weighting: Weighting, fitted_rows: int | None
) -> tuple[Group, ...]:
    """A row keeps the weight that it has in the whole, so the groups' risks average to the overall risk."""
    reweighting = weighting.prior / np.where(accumulator.totals.mass > 0, accumulator.totals.mass, 1)
    names = [*map(str, sorted_labels(name for name in accumulator.groups if name is not None)), None]
    problem, groups = without_figures(summary), []
    for name in names:
        if (totals := accumulator.groups.get(name)) is None:
            continue
        shares = Weighting(reweighting * totals.mass / (reweighting @ totals.mass), is_known=False)
        own = with_figures(problem, totals.outcome(), shares.prior, totals.mean_loss(), "held-out")
        keys = "classes", "actions", "risk", "baseline_risk", "error", "class_error", "action_share"
        groups.append(
            Group(
                name=name,
                rows=totals.rows,
                risk_interval=_bootstrap(own, totals, shares, accumulator.seed).risk() if totals.rows > 1 else None,
                checks=check_limits(summary, totals, shares, fitted_rows),
                **{key: own[key] for key in keys},
            )
        )
    return tuple(groups)
