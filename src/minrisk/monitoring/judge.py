"""From a finished accumulator to the findings."""

from collections.abc import Iterator

import numpy as np

from minrisk.assess.accumulator import Accumulator
from minrisk.assess.evaluate import evaluate_accumulated
from minrisk.assess.timeline import Stretch
from minrisk.assess.totals import PAID
from minrisk.basics.errors import InputError, held_warnings
from minrisk.basics.messages import Message, option
from minrisk.data.times import shown_time
from minrisk.monitoring.causes import causes
from minrisk.monitoring.limits import checked_limits
from minrisk.monitoring.outcomes import action_findings, loss_findings
from minrisk.monitoring.record import Finding, LimitState, Monitoring, Span, Time
from minrisk.monitoring.text import span_words
from minrisk.monitoring.window import Window, fitted_action_shares, fitted_expected_loss
from minrisk.policy.policy import Policy
from minrisk.summary.figures import named
from minrisk.summary.record import Summary

_ALPHA = 0.004
"""Each kind of check's chance of a false alarm, over all the periods. Five kinds and the columns' four make 3.6%."""
_FEW_ROWS = 100
_ALARMING_SHARE = 0.05
_CAUSES = ("column", "prior")

_Times = tuple[Time | None, Time | None]
_Judged = tuple[Span, list[Finding]]


def judge(policy: Policy, accumulator: Accumulator) -> Monitoring:
    if not accumulator.whole.every_row.rows:
        raise InputError("There are no rows to monitor the policy on. Give at least one.")
    assert accumulator.watch is not None
    timeline, at_random = accumulator.timeline, accumulator.at_random
    stretches = timeline.in_order()
    alpha = _ALPHA / 2 if len(stretches) > 1 else _ALPHA
    whole = Window(
        policy, accumulator.whole.every_row, accumulator.totals, accumulator.watch.sample(), alpha, at_random
    )

    def span_of(first: Stretch, last: Stretch) -> _Times:
        return shown_time(first.first, timeline.are_dates), shown_time(last.last, timeline.are_dates)

    periods = []
    with held_warnings():
        evaluation = evaluate_accumulated(policy, accumulator, None) if whole.labelled.rows else None
        times = span_of(stretches[0], stretches[-1]) if stretches else (None, None)
        overall, found = _judged(whole, times, evaluation)
        if len(stretches) > 1:
            for one, sample in zip(stretches, accumulator.watch.samples_by_period(), strict=True):
                window = Window(policy, one.every_row, one.totals, sample, alpha / len(stretches), at_random)
                periods.append(_judged(window, span_of(one, one), None))
    findings = _ranked(found, periods)
    quotas = zip(policy.decider.quotas, accumulator.quota_peaks.tolist(), strict=True)
    kept = tuple(LimitState(text=quota.text, rate=peak, verdict="held", is_quota=True) for quota, peak in quotas)
    only = (overall,) if stretches else ()
    return Monitoring(
        classes=policy.classes,
        actions=policy.actions,
        ok=not any(finding.matters for finding in findings),
        findings=findings,
        overall=overall.replace(limits=overall.limits + kept),
        periods=tuple(span for span, _ in periods) or only,
        fitted_action_share=fitted_action_shares(policy),
        fitted_expected_loss=fitted_expected_loss(policy),
        fitted_risk=policy.summary.risk,
        fitted_prior=None if policy.decider.prior is None else named(policy.classes, policy.decider.prior),
        notes=(
            *_estimate_notes(whole, findings),
            *_notes(whole, overall, findings),
            *filter(None, [timeline.passed_over]),
        ),
        evaluation=evaluation,
    )


def _judged(window: Window, times: _Times, evaluation: Summary | None) -> _Judged:
    policy, estimate = window.policy, window.estimated_prior
    checked, of_actions = list(checked_limits(window)), list(action_findings(window))
    findings = [*causes(window, bool(of_actions)), *of_actions, *loss_findings(window, evaluation)]
    findings += [finding for _, finding in checked if finding is not None]
    span = Span(
        classes=policy.classes,
        actions=policy.actions,
        start=times[0],
        end=times[1],
        rows=window.every_row.rows,
        labelled_rows=window.labelled.rows,
        ok=not any(finding.matters for finding in findings),
        action_share=named(policy.actions, window.action_shares),
        expected_loss=window.expected_loss,
        estimated_prior=None if estimate is None else named(policy.classes, estimate),
        risk=window.labelled.mean(PAID) if window.labelled.rows else None,
        limits=tuple(state for state, _ in checked),
        moved_columns={one.column: None if one.cost is None else one.decisions for one in findings if one.column},
    )
    return span, findings


def _estimate_notes(window: Window, findings: tuple[Finding, ...]) -> Iterator[str]:
    """Where the estimated class shares look alarming, and no finding speaks of them."""
    estimate, prior = window.estimated_prior, window.decider.prior
    if estimate is None or prior is None or any(finding.kind == "prior" for finding in findings):
        return
    if np.abs(estimate - prior).max() < _ALARMING_SHARE:
        return
    if any(finding.kind == "column" and finding.matters for finding in findings):
        yield "A column that has moved spoils the estimated class shares, so do not go by them."
    else:
        yield (
            "The estimated class shares differ from the policy's, but the columns do not prove it: where the classes "
            "overlap much, that estimate is very unsure. A few hundred labels would settle it."
        )


def _ranked(overall: list[Finding], periods: list[_Judged]) -> tuple[Finding, ...]:
    """One finding for each subject. Those that matter come first, causes before their symptoms, each by its effect."""
    subjects: dict[object, list[tuple[Span | None, Finding]]] = {}
    for span, findings in [(None, overall), *periods]:
        for finding in findings:
            subjects.setdefault((finding.kind, finding.column, finding.limit), []).append((span, finding))
    findings = [_worst(seen) for seen in subjects.values()]
    return tuple(sorted(findings, key=lambda one: (not one.matters, one.kind not in _CAUSES, -one.effect)))


def _worst(seen: list[tuple[Span | None, Finding]]) -> Finding:
    seen = [pair for pair in seen if pair[1].matters] or seen
    if not (in_periods := [(span, finding) for span, finding in seen if span is not None]):
        return seen[0][1]
    span, worst = max(in_periods, key=lambda pair: pair[1].effect)
    when = f"In {span_words(span)}"
    if len(in_periods) > 1:
        when += f", the worst of {len(in_periods)} periods that show it"
    finding = Message(worst.message).marked
    message = f"{when}, {finding[0].lower()}{finding[1:]}"
    return worst.replace(message=message, periods=tuple(span.start for span, _ in in_periods))


def _notes(whole: Window, overall: Span, findings: tuple[Finding, ...]) -> Iterator[str]:
    policy, rows, labelled = whole.policy, whole.every_row.rows, whole.labelled.rows
    if not labelled:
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
        yield f"The real loss is that of the {labelled:,} labelled rows. It is biased if one class is labelled sooner."
    if unchecked := sum(limit.verdict == "unknown" for limit in overall.limits):
        yield f"{unchecked} of the limits cannot be judged on these rows, for want of labels or of rows."
    for limit in overall.limits:
        if limit.verdict == "broken" and not any(finding.limit == limit.text for finding in findings):
            yield f'The limit "{limit.text}" is broken, but too narrowly for an alarm among so many checks. Watch it.'
    if policy.decider.reference is None:
        yield "The policy has no record of the rows that it was made for, so its columns are not checked one by one."
    if fitted_action_shares(policy) is None:
        yield "The policy has no figures of its own, as after a new prior, so actions and loss are compared with none."
    if whole.sample.groups is None and policy.decider.reference and policy.decider.reference.group_size > 1:
        yield (
            "The policy was fitted on rows that came in groups. If these do too, name them with "
            f"{option('groups', ...)}, or chance may be taken for a change."
        )
    if whole.effective_rows < _FEW_ROWS:
        yield "So few rows can show only a very large change."
