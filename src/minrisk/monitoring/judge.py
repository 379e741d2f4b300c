"""From a finished accumulator to the findings."""

from collections.abc import Iterator

import numpy as np

from minrisk.assess.accumulator import Accumulator
from minrisk.assess.evaluate import evaluate_accumulated
from minrisk.assess.intervals import Weighting
from minrisk.assess.row_outcomes import AMOUNT, SPENDING, USES
from minrisk.assess.timeline import Stretch, Timeline
from minrisk.assess.totals import PAID
from minrisk.assess.watch import InputSample
from minrisk.basics.errors import InputError, held_warnings
from minrisk.basics.messages import option
from minrisk.data.times import shown_time
from minrisk.monitoring.causes import causes
from minrisk.monitoring.forecasts import amount_findings, fitted_campaign, fitted_gain, forecast_notes, shown_gain
from minrisk.monitoring.history import Judged, history
from minrisk.monitoring.limits import checked_limits
from minrisk.monitoring.mending import has_mended
from minrisk.monitoring.outcomes import action_findings, loss_findings
from minrisk.monitoring.record import Finding, LimitState, Monitoring, Span
from minrisk.monitoring.sequential import findings_of_tests
from minrisk.monitoring.window import (
    SIZEABLE_SHARE,
    Window,
    fitted_action_mean,
    fitted_action_shares,
    fitted_expected_loss,
)
from minrisk.policy.policy import Policy
from minrisk.summary.figures import named
from minrisk.summary.record import ByClass, Summary, Time
from minrisk.summary.text.forecasts import premise_words

_ALPHA = 0.004
"""Each kind of check's chance of a false alarm, over all the periods. Five kinds and the columns' four make 3.6%.

A limit on all the rows together is judged as `evaluate` judges it.
"""
_ALPHA_TO_LAST = 0.05
"""Trouble that was proven needs less proof that it goes on."""
_FEW_ROWS = 100
_SETTLED = 0.9
_ALARMING_SHARE = 0.05

_Times = tuple[Time | None, Time | None]


def judge(
    policy: Policy,
    accumulator: Accumulator,
    ignore: tuple[str, ...] = (),
    title: str | None = None,
    unit: str | None = None,
) -> Monitoring:
    if not accumulator.whole.every_row.rows:
        raise InputError("There are no rows to monitor the policy on. Give at least one.")
    timeline, watch = accumulator.timeline, accumulator.watch
    assert watch is not None
    stretches = timeline.in_order()
    alpha = _ALPHA / 2 if len(stretches) > 1 else _ALPHA

    def window_of(rows: Stretch, sample: InputSample, alpha: float, is_period: bool = False) -> Window:
        settled = None if is_period else _settled(timeline, rows)
        terms = max(rows.last - rows.first, 0), timeline.are_dates, ignore, unit, is_period, settled
        return Window(policy, rows.every_row, rows.totals, sample, alpha, accumulator.at_random, *terms)

    def times_of(rows: Stretch) -> _Times:
        return shown_time(rows.first, timeline.are_dates), shown_time(rows.last, timeline.are_dates)

    def latest(place: int) -> Judged:
        rows = timeline.joined(stretches[place:])
        return _judged(window_of(rows, watch.sample_from(place), _ALPHA_TO_LAST), times_of(rows), None)

    def mended(finding: Finding, first: int, start: int) -> bool:
        parts = stretches[:start], stretches[first:start], stretches[start:]
        *earlier, later = (window_of(timeline.joined(part), whole.sample, alpha) for part in parts)
        return has_mended(finding, earlier, later)

    if stretches:
        accumulator.whole.cover(stretches[0].first, stretches[-1].last)
    whole, periods = window_of(accumulator.whole, watch.sample(), alpha), []
    with held_warnings():
        evaluation = evaluate_accumulated(policy, accumulator, None) if whole.labelled.rows else None
        overall, found = _judged(whole, times_of(accumulator.whole) if stretches else (None, None), evaluation)
        if len(stretches) > 1:
            for one, sample in zip(stretches, watch.samples_by_period(), strict=True):
                window = window_of(one, sample, alpha / len(stretches), is_period=True)
                periods.append(_judged(window, times_of(one), None))
        lead = history((overall, found), periods, latest, mended, policy.summary.risk)
    findings = lead["findings"]
    quotas = zip(policy.decider.quotas, accumulator.quota_peaks.tolist(), strict=True)
    kept = tuple(LimitState(text=quota.text, rate=peak, verdict="held", is_quota=True) for quota, peak in quotas)
    return Monitoring(
        classes=policy.classes,
        actions=policy.actions,
        **lead,
        title=title,
        unit=unit,
        overall=overall.replace(
            limits=overall.limits + kept, cost=lead["total_cost"] or 0, estimated_prior=_class_shares(whole, findings)
        ),
        fitted_action_share=fitted_action_shares(policy),
        fitted_expected_loss=fitted_expected_loss(policy),
        fitted_action_mean=fitted_action_mean(policy),
        fitted_risk=policy.summary.risk,
        fitted_gain=fitted_gain(policy),
        untreated=None if (campaign := fitted_campaign(policy)) is None else policy.actions[campaign.untreated],
        fitted_tests_used=policy.summary.tests_used,
        fitted_test_cost=policy.summary.test_cost,
        fitted_prior=None if policy.decider.prior is None else named(policy.classes, policy.decider.prior),
        notes=(
            *(premise_words(evaluation) if evaluation and overall.gain is not None else ()),
            *_notes(whole, overall),
            *filter(None, [timeline.passed_over]),
        ),
        evaluation=evaluation,
    )


def _settled(timeline: Timeline, rows: Stretch) -> Stretch | None:
    """Up to the last period that has its usual share of labels. None if that is all of them."""
    stretches = [one for one in timeline.in_order() if rows.first <= one.first <= rows.last]
    shares = np.array([one.totals.rows / max(one.every_row.rows, 1) for one in stretches])
    if not shares.any():
        return None
    end = np.flatnonzero(shares >= _SETTLED * np.median(shares[shares > 0]))[-1] + 1
    return timeline.joined(stretches[:end]) if end < len(stretches) else None


def _judged(window: Window, times: _Times, evaluation: Summary | None) -> Judged:
    policy = window.policy
    checked, of_actions = list(checked_limits(window)), [*action_findings(window), *amount_findings(window)]
    findings = [*causes(window, bool(of_actions)), *findings_of_tests(window)]
    if any(one.helps for one in findings) and not any(one.matters for one in findings):
        of_actions = [one.replace(matters=one.matters and one.decisions >= SIZEABLE_SHARE) for one in of_actions]
    findings += [*of_actions, *loss_findings(window, evaluation)]
    findings += [finding for _, finding in checked if finding is not None]
    ok = not any(finding.matters for finding in findings)
    span = Span(
        classes=policy.classes,
        actions=policy.actions,
        start=times[0],
        end=times[1],
        rows=window.every_row.rows,
        labelled_rows=window.labelled.rows,
        ok=ok,
        verdict="not ok" if not ok else "ok" if window.effective_rows >= _FEW_ROWS else "unknown",
        action_share=named(policy.actions, window.action_shares),
        action_mean=None if policy.loss.choice is None else window.every_row.mean(AMOUNT),
        gain=shown_gain(window),
        tests_used={name: window.every_row.mean(USES.format(test)) for test, name in enumerate(policy.tests)} or None,
        test_cost=window.every_row.mean(SPENDING) if policy.tests else None,
        expected_loss=window.expected_loss,
        estimated_prior=None if window.decider.prior is None else named(policy.classes, window.estimated_prior),
        risk=window.labelled.mean(PAID) if window.labelled.rows else None,
        limits=tuple(state for state, _ in checked),
        moved_columns={one.column: None if one.cost is None else one.decisions for one in findings if one.column},
    )
    return span, findings


def _class_shares(window: Window, findings: tuple[Finding, ...]) -> ByClass[float] | None:
    """The labels' own, if all are in. Otherwise the estimate, unless it is far off and the columns do not back it."""
    if window.labelled.rows == window.every_row.rows and window.decider.forecast is None:
        return named(window.policy.classes, Weighting.of(window.labelled).prior)
    if window.decider.prior is None:
        return None
    estimate, prior = window.estimated_prior, window.decider.prior
    is_spoilt = any(one.kind == "column" and one.matters for one in findings)
    is_backed = any(one.kind == "prior" for one in findings) and not is_spoilt
    is_shown = is_backed or np.abs(estimate - prior).max() < _ALARMING_SHARE
    return named(window.policy.classes, estimate) if is_shown else None


def _notes(whole: Window, overall: Span) -> Iterator[str]:
    policy, rows, labelled = whole.policy, whole.every_row.rows, whole.labelled.rows
    yield from forecast_notes(whole)
    if not labelled and policy.summary.is_forecast:
        yield (
            "Without outcomes, the real loss cannot be seen, nor whether the forecast still holds. The expected loss "
            f"takes it on trust. Give {option('y', ...)} once some outcomes are in."
        )
    elif not labelled:
        yield (
            "Without labels, the real loss and the calibration cannot be seen, nor any change in what the same values "
            f"mean. The expected loss and the class shares take the probabilities on trust. Give {option('y', ...)} "
            "once some labels are in."
        )
    elif whole.has_selected_labels:
        yield (
            f"The {labelled:,} labelled rows took other actions than the rest, so their loss stands for them alone, "
            "and is not compared with the fitted one. Label a random sample to see it all."
        )
    elif labelled < rows:
        early = "some outcomes are known" if policy.summary.is_forecast else "one class is labelled"
        yield f"The real loss is that of the {labelled:,} labelled rows. It is biased if {early} sooner."
    if unchecked := sum(limit.verdict == "unknown" for limit in overall.limits):
        remedy = f" If labels are missing by pure chance, give {option('at_random')}."
        yield (
            f"{unchecked} of the limits cannot be judged on these rows, for want of labels or of rows."
            + (remedy if 0 < labelled < rows and not whole.at_random else "")
        )
    if policy.decider.reference is None:
        yield "The policy has no record of the rows that it was made for, so its columns are not checked one by one."
    if policy.summary.risk is None:
        yield "The policy has no figures of its own, as after a new prior, so actions and loss are compared with none."
    if whole.sample.groups is None and whole.reference.group_size > 1:
        yield (
            "The policy was fitted on rows that came in groups. If these do too, name them with "
            f"{option('groups', ...)}, or chance may be taken for a change."
        )
    if whole.effective_rows < _FEW_ROWS:
        yield "So few rows can show only a very large change."
