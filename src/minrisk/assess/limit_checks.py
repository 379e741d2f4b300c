"""Whether each limit held on the measured rows, allowing for sampling error."""

from collections.abc import Collection, Mapping

from minrisk.assess.intervals import Weighting, measured_rate
from minrisk.assess.totals import Totals
from minrisk.basics.messages import option
from minrisk.data.names import listed, sorted_labels
from minrisk.limits.limit import Limit
from minrisk.limits.verdict import Rate
from minrisk.summary.limit_records import LimitCheck
from minrisk.summary.limits import Rates, checked
from minrisk.summary.record import Summary
from minrisk.summary.text.limit_words import limit_name, rate_words

UNSEEN = "(other)"
"""The name of the rows whose group the policy has never seen."""
JUST_FITTED = ("backtest", "cross-validation", "training")
"""The ways of measuring that use the rows which the policy was fitted on."""


def check_limits(
    summary: Summary,
    totals: Totals,
    weighting: Weighting,
    by_column: Mapping[str, Mapping[str | None, Totals]],
    fitted_rows: float | None,
) -> tuple[LimitCheck, ...]:
    """A rate that holds per a column that `by_column` lacks is measured on all these rows together."""

    # `with_uses` has measured how often each test is ordered.
    uses = {check.text: check.rate for check in summary.limit_checks}

    def rate_in(part: Totals, limit: Limit) -> Rate | None:
        own = weighting if part is totals else weighting.within(totals, part)
        if (measured := measured_rate(part, own, limit.counted, limit.given)) is None:
            return None
        return Rate(*measured) if limit.test is None else Rate(uses[limit.text] or 0.0, measured[1])

    def measure(limit: Limit) -> Rates | None:
        if (parts := by_column.get(limit.per or "")) is not None:
            return {UNSEEN if name is None else name: rate_in(parts[name], limit) for name in in_order(parts)}
        is_shown = limit.kind == "rate" and (limit.test is None or uses[limit.text] is not None)
        return {None: rate_in(totals, limit)} if is_shown else None

    return checked(summary, measure, fitted_rows)


def in_order(groups: Collection[str | None]) -> list[str | None]:
    """The names of groups, sorted, with that of the rows in no group last."""
    names = sorted_labels(name for name in groups if name is not None)
    return [*map(str, names), *([None] if None in groups else [])]


def limit_warnings(summary: Summary) -> list[str]:
    warnings = []
    for check in summary.limit_checks:
        if check.is_quota or check.verdict is None:
            continue
        empty = [name for name, rate in (check.rates or {}).items() if rate is None]
        if check.verdict == "broken":
            warnings.append(
                f"The limit {limit_name(summary, check)} is broken: it is {rate_words(check)}, which is more than "
                f"sampling error explains. {_remedy(summary, check)}"
            )
        elif (check.rate is None or empty) and not check.actions:
            where = "" if check.rate is None else f" where {check.per} is {listed(empty)}"
            warnings.append(
                f"The limit {check.text} is met{where} only because no row meets its condition. Loosen it, add rows, "
                "or use evidence that parts the classes better."
            )
    return warnings


def _remedy(summary: Summary, check: LimitCheck) -> str:
    """Fitting again helps only where the rows measured are not those just fitted on."""
    remedy = "Tighten it to leave a margin" if summary.measured_on in JUST_FITTED else "Fit again on rows like these"
    if check.actions and not check.classes and not summary.tests:
        remedy += f", or decide with {option('hard_capacity')}"
    if summary.measured_on == "backtest":
        return f"Fits to the past did not keep it in the periods that followed. {remedy}."
    return f"{remedy}."
