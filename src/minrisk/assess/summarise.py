"""From judged rows to a summary's figures."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from minrisk.assess.accumulator import Tally
from minrisk.assess.class_totals import MOST_PROBABLE, PROMISED, Sums
from minrisk.assess.decided_batch import Judged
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
from minrisk.summary.figures import is_plain, prior_ends, with_figures, without_figures
from minrisk.summary.profile import Profile
from minrisk.summary.record import Group, MeasuredOn, Summary
from minrisk.summary.text.phrases import broken_warning

_FEWEST_TO_JUDGE = 30


def measure(
    summary: Summary, batches: Iterable[Judged], measured_on: MeasuredOn, *, prior: Floats | None, seed: int = 0
) -> Summary:
    """`summary` with the figures of these rows, reweighted to `prior`, or at their own class shares."""
    tally = Tally(summary, seed)
    for batch in batches:
        tally.add(batch)
    return measure_tally(summary, tally, measured_on, prior=prior)


def measure_tally(
    summary: Summary, tally: Tally, measured_on: MeasuredOn, *, prior: Floats | None, fitted_rows: int | None = None
) -> Summary:
    """What deserves a warning is added to `warnings`, and left to the caller to issue."""
    sums, warnings = tally.sums, list(summary.warnings)
    if not sums.rows:
        raise InputError("There are no rows to measure the policy on. Give rows, with a weight above 0.")
    seen = sums.mass > 0
    if prior is not None and summary.prior_given and not seen.all():
        absent = listed(label for label, has_rows in zip(summary.classes, seen, strict=True) if not has_rows)
        warnings.append(
            f"No row has class {absent}, so the figures cannot be reweighted to the prior. They are for the class "
            "shares of these rows."
        )
        prior, summary = None, summary.replace(prior_given=False)
    is_known = prior is not None and summary.prior_given
    weighting = Weighting(prior if prior is not None and seen.all() else sums.mass / sums.mass.sum(), is_known)
    summary = with_figures(summary, sums.outcome(), weighting.prior, sums.mean_loss(), measured_on)
    figures: dict[str, Any] = {
        "rows": sums.rows,
        "most_probable_risk": float(weighting.prior[seen] @ sums.class_mean(MOST_PROBABLE)[seen]),
    }
    if tally.has_labels:
        bootstrap = _bootstrap(summary, sums, weighting, tally.seed)
        checks = check_limits(summary, sums, weighting, fitted_rows)
        warnings += [broken_warning(check) for check in checks if check.verdict == "broken"]
        figures |= _intervals(summary, tally, bootstrap) | {"checks": checks}
        figures["groups"] = _groups(summary, tally, weighting, fitted_rows)
    summary = with_profile(summary.replace(**figures, warnings=tuple(warnings)), tally, weighting.prior)
    if tally.has_labels and sums.rows >= _FEWEST_TO_JUDGE:
        return _with_promise(summary, tally, weighting.prior, bootstrap)
    return summary


def with_profile(summary: Summary, tally: Tally, prior: Floats) -> Summary:
    """Add the aggregates for plots, and the safe ranges that are found from the same rows."""
    sums, kept = tally.sums, tally.reservoir.rows()
    made_under, cells, ranges = prior if tally.posterior_prior is None else tally.posterior_prior, None, None
    if sums.mass.all() and prior.max() < 1:
        # Posteriors are right, if at all, on rows mixed as under their own prior.
        mixed = kept.reweighted(made_under) if tally.has_labels else kept
        if tally.histogram is not None and sums.fixed_loss is not None:
            cells = ordered_cells(*tally.histogram.filled(), sums.fixed_loss, made_under)
        else:
            cells = pooled_cells(mixed, tally.has_labels, sums.mean_loss(), made_under)
        ranges = safe_ranges(summary, mixed, sums.fixed_loss, sums.mean_loss(), prior)
    after = before = None
    if tally.has_labels:
        kept = kept.reweighted(prior)
        after = reliability(kept.log_posteriors, kept)
        before = None if kept.raw_log_posteriors is None else reliability(kept.raw_log_posteriors, kept)
    paid = sums.paid / sums.mass[:, None] if sums.fixed_loss is None and sums.mass.all() else None
    profile = Profile(cells=cells, paid=paid, reliability=after, raw_reliability=before)
    return summary.replace(profile=profile, safe_ranges=ranges)


def _with_promise(summary: Summary, tally: Tally, prior: Floats, bootstrap: Bootstrap) -> Summary:
    """Add the risk that the posteriors promise; and a warning, if the policy does not deliver it."""
    sums, seen, lost = tally.sums, tally.sums.mass > 0, None
    promised = float(prior[seen] @ sums.class_mean(PROMISED)[seen])
    if is_plain(summary) and seen.all():
        lost = miscalibration_loss(tally.reservoir.rows().reweighted(prior), sums.fixed_loss, tally.seed)
    summary = summary.replace(promised_risk=promised, miscalibration_loss=lost)
    # With few mistakes the bootstrap sees too little spread, and with overconfident posteriors they expect too little.
    expected_variance = float((prior[seen] / sums.mass[seen]) ** 2 @ sums.promised_variance[seen])
    variance = max(bootstrap.surprise_variance(), expected_variance)
    least_possible = float(prior[seen] @ sums.mean_loss()[:, seen].min(axis=0))
    shares = changed_shares(summary, prior, tally.posterior_prior, float(sums.effective_rows.sum()))
    if is_broken_promise(promised, summary.risk or 0, variance, least_possible):
        return summary.replace(warnings=(*summary.warnings, broken_promise_warning(summary, shares)))
    return summary.replace(notes=(*summary.notes, shares)) if shares and is_plain(summary) else summary


def _bootstrap(summary: Summary, sums: Sums, weighting: Weighting, seed: int) -> Bootstrap:
    return Bootstrap(sums, weighting, summary.actions.index(summary.baseline_action), seed)


def _intervals(summary: Summary, tally: Tally, bootstrap: Bootstrap) -> dict[str, Any]:
    errors = zip((summary.class_error or {}).items(), tally.sums.effective_rows, strict=True)
    return {
        "class_rows": dict(zip(summary.classes, tally.sums.class_rows.tolist(), strict=True)),
        "risk_interval": bootstrap.risk(),
        "baseline_saving_interval": bootstrap.baseline_saving(),
        "most_probable_saving_interval": bootstrap.most_probable_saving(tally.class_action),
        "worst_case_interval": None if summary.worst_case_risk is None else bootstrap.worst_case(*prior_ends(summary)),
        "class_error_interval": {
            label: None if error is None else binomial_interval(error, rows) for (label, error), rows in errors
        },
    }


def _groups(summary: Summary, tally: Tally, weighting: Weighting, fitted_rows: int | None) -> tuple[Group, ...]:
    """A row keeps the weight that it has in the whole, so the groups' risks average to the overall risk."""
    reweighting = weighting.prior / np.where(tally.sums.mass > 0, tally.sums.mass, 1)
    names = [*map(str, sorted_labels(name for name in tally.groups if name is not None)), None]
    problem, groups = without_figures(summary), []
    for name in names:
        if (sums := tally.groups.get(name)) is None:
            continue
        shares = Weighting(reweighting * sums.mass / (reweighting @ sums.mass), is_known=False)
        own = with_figures(problem, sums.outcome(), shares.prior, sums.mean_loss(), "held-out")
        keys = "classes", "actions", "risk", "baseline_risk", "error", "class_error", "action_share"
        groups.append(
            Group(
                name=name,
                rows=sums.rows,
                risk_interval=_bootstrap(own, sums, shares, tally.seed).risk() if sums.rows > 1 else None,
                checks=check_limits(summary, sums, shares, fitted_rows),
                **{key: own[key] for key in keys},
            )
        )
    return tuple(groups)
