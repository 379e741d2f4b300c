"""The figures of each period, and whether the loss is moving by more than chance."""

import numpy as np

from minrisk.assess.intervals import Bootstrap, Weighting
from minrisk.assess.timeline import Timeline
from minrisk.assess.totals import AGAINST, PAID
from minrisk.basics.arrays import Floats
from minrisk.data.times import shown_time
from minrisk.summary.figures import named
from minrisk.summary.record import Drift, Period, Summary
from minrisk.summary.text.phrases import number, period_words

_FALSE_ALARM = 0.01
_SIZEABLE = 0.1
"""A move matters if it is this share of the loss that a perfect rule would avoid."""


def with_periods(summary: Summary, timeline: Timeline, whole: Bootstrap) -> Summary:
    """`whole` is of all the rows. Under drift, the overall intervals are taken away."""
    periods, variances, class_risks, priors = [], [], [], []
    for stretch in timeline.in_order() if summary.measured_on == "backtest" else timeline.few():
        if not (totals := stretch.totals).rows:
            continue
        # A period is weighted on its own, so that no other period's labels touch its figures.
        weighting = Weighting.of(totals, whole.weighting.prior if whole.weighting.is_known else None)
        prior, bootstrap = weighting.prior, Bootstrap(totals, weighting, whole.seed)
        periods.append(
            Period(
                classes=summary.classes,
                actions=summary.actions,
                start=shown_time(stretch.first, timeline.are_dates),
                end=shown_time(stretch.last, timeline.are_dates),
                rows=totals.rows,
                risk=weighting.mean(totals, PAID),
                risk_interval=bootstrap.risk() if totals.rows > 1 else None,
                prior={} if summary.is_forecast else named(summary.classes, prior),
                action_share=named(summary.actions, weighting.of_rows(totals) @ totals.taken),
                against_risk=weighting.mean(totals, AGAINST) if totals.changes else None,
                labelled_share=totals.rows / (totals.rows + stretch.unlabelled),
            )
        )
        variances.append(bootstrap.risk_variance())
        class_risks.append(totals.outcome().class_risk)
        priors.append(prior)
    summary = summary.replace(periods=tuple(periods))
    if not _is_moving(summary, np.array(variances), whole):
        return summary
    return _with_drift(summary, np.array(class_risks), np.array(priors))


def _is_moving(summary: Summary, own: Floats, whole: Bootstrap) -> bool:
    """Cochran's Q, and a move large enough to matter. `own` holds each period's variance."""
    from scipy.special import chdtrc

    risks = np.array([period.risk for period in summary.periods])
    best, worst = (summary.periods[int(one)].risk_interval for one in (risks.argmin(), risks.argmax()))
    # A period that happened to see no costly mistake would look far surer than it is. Its interval allows for that.
    are_apart = best is not None and worst is not None and best[1] < worst[0]
    typical = whole.risk_variance() * (summary.rows or 0) / np.array([period.rows for period in summary.periods])
    variances = np.maximum(own, typical / 10 if are_apart else typical)
    if len(risks) < 2 or not variances.min() > 0:
        return False
    spread = float((risks - np.average(risks, weights=1 / variances)) ** 2 @ (1 / variances))
    least = 0 if summary.is_forecast else whole.least_risk
    return chdtrc(len(risks) - 1, spread) < _FALSE_ALARM and np.ptp(risks) > _SIZEABLE * ((summary.risk or 0) - least)


def _with_drift(summary: Summary, class_risks: Floats, priors: Floats) -> Summary:
    """Between the best period and the worst, ΔR = Σ_j ΔP(j) R̄_j + Σ_j P̄(j) ΔR_j. The first sum is the shares' part."""
    periods, risks = summary.periods, [period.risk for period in summary.periods]
    first, second = pair = sorted([int(np.argmin(risks)), int(np.argmax(risks))])
    known = ~np.isnan(class_risks[pair])
    mean_risk = np.nan_to_num(class_risks[pair]).sum(axis=0) / np.maximum(known.sum(axis=0), 1)
    drift = Drift(change=risks[second] - risks[first], from_class_shares=(priors[second] - priors[first]) @ mean_risk)
    part = drift.from_class_shares / drift.change
    if summary.is_forecast:
        cause = ""
    elif part >= 1:
        cause = " A change in the class shares explains all of that."
    elif part <= 0:
        cause = " The class shares explain none of that."
    else:
        cause = f" A change in the class shares explains about {part:.0%} of that."
    moves = (f"{number(one.risk)} ({period_words(one.start, one.end)})" for one in (periods[first], periods[second]))
    warning = (
        f"The loss per row is moving by more than chance, from {' to '.join(moves)}.{cause} The average says little "
        "about the next period, so it is given no interval. Go by the latest periods, and refit often."
    )
    return without_intervals(summary).replace(drift=drift).with_warnings(warning)


def without_intervals(summary: Summary) -> Summary:
    """Then no saving counts as proven."""
    intervals = [key for key in Summary.model_fields if key.endswith("_interval")]
    against = summary.against and summary.against.replace(saving_interval=None)
    return summary.replace(**dict.fromkeys(intervals), against=against)
