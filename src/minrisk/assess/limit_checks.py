"""Whether each limit held on the measured rows, allowing for sampling error."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from minrisk.assess.forecast_section import BLIND, are_scores
from minrisk.assess.intervals import Weighting, measured_rate, rate_of_states
from minrisk.assess.row_outcomes import SPENDING, USES
from minrisk.assess.totals import JOINT, SQUARED, Totals
from minrisk.basics.arrays import Floats
from minrisk.basics.messages import option
from minrisk.data.names import listed, sorted_labels
from minrisk.limits.limit import Limit, rate_among, with_unknown
from minrisk.limits.verdict import FALSE_ALARM, Rate
from minrisk.summary.limit_records import LimitCheck
from minrisk.summary.limits import Rates, checked
from minrisk.summary.record import Summary
from minrisk.summary.text.limit_words import limit_name, rate_words

UNSEEN = "(other)"
"""The name of the rows whose group the policy has never seen."""
_NEGLIGIBLE = 0.02
JUST_FITTED = ("backtest", "cross-validation", "training")
"""The ways of measuring that use the rows which the policy was fitted on."""


@dataclass(frozen=True)
class MeasuredRows:
    """The totals of the rows that have a label and, where some may have none, of all the rows."""

    labelled: Totals | None
    every_row: Totals | None = None
    weighting: Weighting | None = None
    """If the labelled rows are not to count as they are mixed."""
    at_random: bool = False
    """Whether the user has said that labels are missing by pure chance."""

    def values_of(self, column: str) -> list[str | None]:
        return in_order({name for one in (self.labelled, self.every_row) if one for name in one.parts.get(column, {})})

    def part(self, column: str | None, value: str | None) -> "MeasuredRows":
        labelled, every_row = (one and one.parts.get(column, {}).get(value) for one in (self.labelled, self.every_row))
        weighting = None
        if self.weighting and self.labelled and labelled:
            weighting = self.weighting.within(self.labelled, labelled)
        return MeasuredRows(labelled, every_row, weighting, self.at_random)

    def rate(self, limit: Limit) -> Rate | None:
        """None if no row meets the limit's condition."""
        labelled, every_row = self.labelled if self.labelled and self.labelled.rows else None, self.every_row
        found = _rate(labelled, self.weighting, limit)
        if every_row is None or every_row.rows <= (labelled.rows if labelled else 0):
            return found
        if not limit.reads_classes:
            return _rate(every_row, None, limit)
        if self.at_random and labelled:
            return found
        taken = labelled.taken if labelled else np.zeros(limit.given.shape)
        if labelled and limit.states is not None:
            taken = labelled.sums[JOINT].sum(axis=0).clip(0)
        least, most = _range_of(limit, taken, (every_row.taken[0] - taken.sum(axis=0)).round(9).clip(0))
        if not most > least:
            return found
        if found is None or (self.weighting and self.weighting.is_known and limit.label is None):
            return Rate(0.0, 1.0, unsure=1.0)
        return Rate(least, found.effective_rows, unsure=most - least)


def _rate(totals: Totals | None, weighting: Weighting | None, limit: Limit) -> Rate | None:
    if totals is None:
        return None
    if limit.states is not None and limit.reads_classes:
        return _rate_of_states(totals, limit)
    weighting, strata = weighting or Weighting.of(totals), len(totals.mass)
    found = measured_rate(totals, weighting, limit.counted[:strata], limit.given[:strata])
    if found is None or limit.test is None:
        return found and Rate(*found)
    name = SPENDING if limit.kind == "mean" else USES.format(limit.test)
    return mean_of(totals, name, weighting.of_rows(totals) * limit.classes[:strata], found[1])


def _rate_of_states(totals: Totals, limit: Limit) -> Rate | None:
    """Where the log hardly tried the rule's action, the outcome could be any."""
    if (found := rate_of_states(totals, limit.counted, limit.given, are_scores(totals))) is None:
        return None
    blind = totals.total(BLIND).sum() / (totals.sums[JOINT] * limit.given).sum() if are_scores(totals) else 0.0
    if blind < _NEGLIGIBLE * min(limit.bound, 1 - limit.bound):
        return Rate(*found)
    least = max(found[0] - blind, 0.0)
    return Rate(least, found[1], unsure=min(found[0] + blind, 1.0) - least)


def mean_of(totals: Totals, moment: str, weights: Floats, rows: float) -> Rate:
    """The mean use or cost of tests, with each stratum's rows counting for its `weights`."""
    total, squares = (float(weights @ totals.total(name)) for name in (moment, SQUARED.format(moment)))
    return Rate(total / float(weights @ totals.mass), rows, unit=squares / total if total else 1.0)


def _range_of(limit: Limit, taken: Floats, unlabelled: Floats) -> tuple[float, float]:
    """The least and the most that a rate can be. `taken` is by class and action, and `unlabelled` by action."""
    if not unlabelled @ limit.given.any(axis=0):
        return 0.0, 0.0
    joint, sides = np.vstack([taken, unlabelled]), (limit.given & ~limit.counted, limit.counted)
    passed, counted = np.nan_to_num([rate_among(joint, *with_unknown(side, limit.given)) for side in sides]).tolist()
    return 1 - passed, counted


def check_limits(
    summary: Summary,
    rows: MeasuredRows,
    fitted_rows: float | None = None,
    alpha: float = FALSE_ALARM,
) -> tuple[LimitCheck, ...]:
    """A rate that holds per a column that the totals are not broken down by is measured on all the rows together."""
    # A fit gives the uses of the policy that it delivers, though its rows were decided by the folds' own.
    uses = {check.text: check.rate for check in summary.limit_checks if summary.measured_on in JUST_FITTED}

    def measure(limit: Limit) -> Rates | None:
        if limit.per is not None and (groups := rows.values_of(limit.per)):
            return {UNSEEN if name is None else name: rows.part(limit.per, name).rate(limit) for name in groups}
        if limit.kind not in ("rate", "mean"):
            return None
        rate, delivered = rows.rate(limit), None if limit.test is None else uses.get(limit.text)
        return {None: rate if rate is None or delivered is None else rate._replace(value=delivered)}

    return checked(summary, measure, fitted_rows, alpha)


def in_order(groups: Collection[str | None]) -> list[str | None]:
    """The names of groups, sorted, with that of the rows in no group last."""
    names = sorted_labels(name for name in groups if name is not None)
    return [*map(str, names), *([None] if None in groups else [])]


def limit_warnings(summary: Summary) -> list[str]:
    # Of a rule that gives every row one action, `fit` has said just that.
    warnings, is_constant = [], max((summary.action_share or {}).values(), default=0) > 1 - 1e-9
    for check in summary.limit_checks:
        if check.is_quota or check.verdict in (None, "unknown"):
            continue
        empty = [name for name, rate in (check.rates or {}).items() if rate is None and not summary.unlabelled_rows]
        if check.verdict == "broken":
            warnings.append(
                f"The limit {limit_name(summary, check)} is broken: it is {rate_words(check)}, which is more than "
                f"sampling error explains. {_remedy(summary, check)}"
            )
        elif (check.rate is None or empty) and not (check.actions or is_constant):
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
