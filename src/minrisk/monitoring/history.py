"""Following each finding through the periods: when it showed, whether it lasts, and what it has cost."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from minrisk.basics.messages import Message
from minrisk.basics.privacy import FEWEST_ROWS
from minrisk.monitoring.mending import NEED_PROOF, OF_OUTCOMES
from minrisk.monitoring.record import Finding, Span
from minrisk.monitoring.window import FEWEST_JUDGED
from minrisk.summary.text.phrases import period_words

Judged = tuple[Span, list[Finding]]
_Mended = Callable[[Finding, int, int], bool]
"""Whether the periods from the second position on prove better than those from the first up to it."""
_CAUSES = ("column", "prior", "volume", "results", "bias", "gain")
_REFIT = "Refit on newer rows."
_ENOUGH_TO_CLEAR, _FEWEST_OF_A_HALF = 200, 1_000


@dataclass(frozen=True)
class _Course:
    finding: Finding
    troubled: dict[int, Finding]
    """By the position of each period in which it matters."""
    unsure_from: int | None = None
    """The first of the last periods, if they can neither show it nor clear it."""


def history(
    whole: Judged, periods: list[Judged], latest: Callable[[int], Judged], mended: _Mended, fitted_risk: float | None
) -> dict[str, Any]:
    """The fields of `Monitoring` that lead it. `latest` judges the periods from some position on, together."""
    periods, latest = periods or [whole], cache(latest)
    subjects = dict.fromkeys(_subject(one) for _, findings in [whole, *periods] for one in findings)
    courses = [_course(subject, whole, periods, latest, mended) for subject in subjects]
    is_real = any(course.finding.kind == "loss" and course.troubled for course in courses)
    spans = [_period(place, span, courses, fitted_risk if is_real else None) for place, (span, _) in enumerate(periods)]
    findings = sorted(
        (_told(course, spans) for course in courses),
        key=lambda one: (not one.matters, not one.current, one.kind not in _CAUSES, -one.effect),
    )
    main = next((one for one in findings if one.matters and one.current), None)
    troubled = {place for course in courses for place in course.troubled}
    since = max(troubled) + 1 if troubled and main is None else None
    if main is not None:
        last_calm = max((place for place in range(max(troubled)) if spans[place].verdict == "ok"), default=-1)
        since = min(place for place in troubled if place > last_calm)
    return {
        "ok": main is None,
        "since": None if since is None else spans[since].start,
        "cause": main and main.message,
        "total_cost": sum(span.cost for span in spans) or None,
        "next_step": main and (main.advice or _REFIT),
        "findings": tuple(one.replace(message=_joined(one.message, one.advice)) for one in findings),
        "periods": tuple(span for span in spans if span.start is not None),
    }


def _subject(finding: Finding) -> object:
    return finding.kind, finding.column, finding.limit, finding.test


def _course(
    subject: object, whole: Judged, periods: list[Judged], latest: Callable[[int], Judged], mended: _Mended
) -> _Course:
    def found_in(judged: Judged) -> Finding | None:
        return next((one for one in judged[1] if _subject(one) == subject), None)

    overall, seen = found_in(whole), {place: one for place, judged in enumerate(periods) if (one := found_in(judged))}
    troubled = {place: one for place, one in seen.items() if one.matters}
    last = max(troubled, default=-1)
    if len(periods) == 1 or not (troubled or (overall and overall.matters)):
        return _Course(overall or _dated(seen[max(seen)], periods[max(seen)][0]), troubled)
    before = _dated(troubled[last], periods[last][0]) if troubled else overall
    assert before is not None
    if last == len(periods) - 1:
        return _Course(before, troubled)
    # It has ended only if as many of the latest rows as showed it no longer do.
    rows = np.array([span.labelled_rows if before.kind in OF_OUTCOMES else span.rows for span, _ in periods])
    needed, trailing = rows[last] if troubled else max(rows.sum() / 2, _FEWEST_OF_A_HALF), np.cumsum(rows[::-1])[::-1]
    start = max(int((trailing >= max(needed, _ENOUGH_TO_CLEAR)).sum()) - 1, last + 1)
    if start == 0:
        return _Course(before, dict.fromkeys(range(len(periods)), before))
    calm = max((place + 1 for place, (span, _) in enumerate(periods) if not span.ok), default=0)
    if start < calm < len(periods) and trailing[calm] >= FEWEST_JUDGED:
        start = calm
    first = min(troubled, default=0)
    # What recalibrating would save is known only for the whole input, so it ends with the trouble behind it.
    is_echo = before.kind == "calibration" and not troubled and 0 < calm < len(periods)
    is_mended = is_echo or before.kind not in NEED_PROOF or mended(before, first, start)
    if before.kind == "volume":
        # The last period may only be unfinished.
        is_mended = start < len(periods) - 1
    if before.kind in NEED_PROOF and 0 < last + 1 < start:
        if not is_mended:
            # The latest rows do not settle it, so all those since it last showed are asked.
            start, is_mended = last + 1, mended(before, first, last + 1)
        elif (since := found_in(latest(last + 1))) and since.matters:
            troubled |= dict.fromkeys(range(last + 1, start), since)
    span, now = latest(start)[0], found_in(latest(start))
    if not (is_mended or troubled or (now and now.matters)):
        began = next((place for place, (one, _) in enumerate(periods) if not one.ok), 0)
        return _Course(before, dict.fromkeys(range(began, len(periods)), before))
    if now and now.matters:
        lasted = range(last + 1 if troubled else start, len(periods))
        return _Course(_dated(now, span), troubled | dict.fromkeys(lasted, now))
    troubled = troubled or dict.fromkeys(range(start), before)
    # A change to a share d of the decisions is three standard errors in about 2 / d² rows.
    effect = max(one.effect for one in (periods[last] if last >= 0 else whole)[1])
    enough = np.clip(min(needed / 2, 2 / max(effect, 0.01) ** 2), FEWEST_JUDGED, _ENOUGH_TO_CLEAR)
    if not is_mended or trailing[start] < enough:
        if not is_mended:
            before = before.replace(
                advice=_joined("The rows since do not prove that it is over.", before.advice or _REFIT)
            )
        elif trailing[start] >= FEWEST_JUDGED:
            before = before.replace(advice="Check again with more rows: the latest do not show it, but are too few.")
        return _Course(before, troubled, start)
    if last >= 0:
        worst = max(seen.keys() & troubled.keys(), key=lambda place: troubled[place].effect * rows[place])
        before = _dated(troubled[worst], periods[worst][0])
    return _Course(before.replace(current=False, advice=None), troubled)


def _period(place: int, span: Span, courses: list[_Course], fitted_risk: float | None) -> Span:
    """With `fitted_risk`, the cost of trouble is the rise in the real loss."""
    findings, verdict = [course.troubled[place] for course in courses if place in course.troubled], span.verdict
    if findings and verdict == "ok":
        verdict = "not ok"
    elif verdict == "ok" and any(one.unsure_from is not None and place >= one.unsure_from for one in courses):
        verdict = "unknown"
    # The findings describe one trouble, so their costs do not add up. A cause's is nearer the mark than a symptom's.
    costs = [one.cost for one in findings if one.cost is not None and one.kind in _CAUSES]
    costs = costs or [one.cost or 0 for one in findings]
    if findings and fitted_risk is not None and span.risk is not None and span.labelled_rows >= FEWEST_ROWS:
        costs = [span.risk - fitted_risk]
    moved = span.moved_columns | {one.column: one.decisions for one in findings if one.column}
    return span.replace(ok=verdict != "not ok", verdict=verdict, cost=max([0, *costs]) * span.rows, moved_columns=moved)


def _told(course: _Course, spans: list[Span]) -> Finding:
    starts = (spans[place].start for place in course.troubled if not spans[place].ok)
    return course.finding.replace(periods=tuple(start for start in starts if start is not None))


def _dated(finding: Finding, span: Span) -> Finding:
    text = Message(finding.message).marked
    return finding.replace(message=f"In {period_words(span.start, span.end)}, {text[0].lower()}{text[1:]}")


def _joined(*messages: str | None) -> str:
    return " ".join(Message(message).marked for message in messages if message)
