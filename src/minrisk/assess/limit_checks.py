"""Whether each limit held on the measured rows, allowing for sampling error."""

from collections.abc import Collection, Mapping

import numpy as np

from minrisk.assess.class_totals import ClassTotals
from minrisk.assess.intervals import Weighting, measured_rate
from minrisk.criteria.stated import Stated
from minrisk.data.names import listed, sorted_labels
from minrisk.solver.goal import SLACK
from minrisk.stats.binomial import binomial_interval
from minrisk.summary.limits import is_kept, overall, share_limits, stated_limits
from minrisk.summary.record import Check, Interval, LimitCheck, Summary, Verdict
from minrisk.summary.text.phrases import stated_rate_words

UNSEEN = "(other)"
"""The name of the rows whose group the policy has never seen."""
FALSE_ALARM = 0.05
"""The chance of calling any limit broken when all hold exactly."""
JUST_FITTED = ("backtest", "cross-validation", "training")
"""The ways of measuring that use the rows which the policy was fitted on."""


def check_limits(
    summary: Summary, totals: ClassTotals, weighting: Weighting, fitted_rows: float | None
) -> tuple[Check, ...]:
    """A capacity's price was set on `fitted_rows`, whose luck is sampling error too."""
    limits, checks = list(share_limits(summary)), []
    for limit in limits:
        if (measured := measured_rate(totals, weighting, limit.counted, limit.given)) is None:
            continue
        rate, rows = measured
        if limit.label is None:
            rows = 1 / (1 / rows + 1 / (fitted_rows or np.inf))
        verdict = _verdict(rate, binomial_interval(rate, rows, FALSE_ALARM / len(limits))[0], limit.bound)
        checks.append(Check(label=limit.label, actions=limit.actions, limit=limit.bound, rate=rate, verdict=verdict))
    return tuple(checks)


def check_stated(
    summary: Summary,
    totals: ClassTotals,
    weighting: Weighting,
    by_column: Mapping[str, Mapping[str | None, ClassTotals]],
) -> tuple[LimitCheck, ...]:
    """The stated rates. One that holds per a column that `by_column` lacks is measured on all these rows together."""
    limits, checks = stated_limits(summary), []
    for check, limit in zip(summary.limit_checks, limits, strict=True):
        parts = by_column.get(limit.per or "")
        if limit.is_quota or (parts is None and limit.kind != "rate"):
            checks.append(check)
            continue
        if parts is None:
            measured = {"": measured_rate(totals, weighting, limit.counted, limit.given)}
        else:
            measured = {
                UNSEEN if name is None else name: measured_rate(
                    parts[name], weighting.within(totals, parts[name]), limit.counted, limit.given
                )
                for name in in_order(parts)
            }
        found = [one for one in measured.values() if one is not None]
        value, verdict = judged(limit, found, FALSE_ALARM / len(limits))
        rates = None if parts is None else {name: one and one[0] for name, one in measured.items()}
        checks.append(check.replace(rate=value, verdict=verdict, rates=rates))
    return tuple(checks)


def in_order(groups: Collection[str | None]) -> list[str | None]:
    """The names of groups, sorted, with that of the rows in no group last."""
    names = sorted_labels(name for name in groups if name is not None)
    return [*map(str, names), *([None] if None in groups else [])]


def broken_remedy(summary: Summary) -> str:
    """Fitting again helps only where the rows measured are not those just fitted on."""
    if summary.measured_on == "backtest":
        return "Fits to the past did not keep it in the periods that followed. Tighten it to leave a margin."
    if summary.measured_on in JUST_FITTED:
        return "Tighten it to leave a margin."
    return "Fit again on rows like these."


def stated_warnings(summary: Summary) -> list[str]:
    warnings = []
    for check in summary.limit_checks:
        if check.is_quota or check.verdict is None:
            continue
        empty = [name for name, rate in (check.rates or {}).items() if rate is None]
        if check.verdict == "broken":
            warnings.append(
                f"The limit {check.text} is broken: it is {stated_rate_words(check)}, which is more than sampling "
                f"error explains. {broken_remedy(summary)}"
            )
        elif check.rate is None or empty:
            where = "" if check.rate is None else f" where {check.per} is {listed(empty)}"
            warnings.append(
                f"The limit {check.text} is met{where} only because no row meets its condition. Loosen it, add rows, "
                "or use evidence that parts the classes better."
            )
    return warnings


def judged(limit: Stated, measured: list[tuple[float, float]], doubt: float) -> tuple[float | None, Verdict]:
    """The limit's value, from each group's rate and rows. One that holds is called broken with chance `doubt`."""
    value = overall(limit, [rate for rate, _ in measured])
    if is_kept(limit, value):
        return value, "held"
    intervals = [binomial_interval(rate, rows, doubt / len(measured)) for rate, rows in measured]
    return value, "unclear" if is_kept(limit, _kindest(limit, intervals)) else "broken"


def _kindest(limit: Stated, intervals: list[Interval]) -> float:
    """The value most in the limit's favour that sampling error allows."""
    highest_low, lowest_high = max(low for low, _ in intervals), min(high for _, high in intervals)
    if limit.kind == "rate":
        return highest_low if limit.at_most else lowest_high
    return overall(limit, [min(lowest_high, highest_low), highest_low]) or 0.0


def _verdict(value: float, least_plausible: float, bound: float) -> Verdict:
    if value <= bound * (1 + SLACK):
        return "held"
    return "broken" if least_plausible > bound else "unclear"
