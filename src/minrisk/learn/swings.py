"""How far the fitted periods strayed from all the fitted rows, by the rows' times or by columns of the calendar."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from minrisk.assess.decided_batch import DecidedBatch
from minrisk.assess.forecast_section import below_quantiles
from minrisk.basics.arrays import Floats, Ints
from minrisk.basics.privacy import FEWEST_ROWS
from minrisk.data.cases import Cases
from minrisk.data.dates import DAY, MONTH
from minrisk.data.draws import some_of
from minrisk.data.periods import calendar_periods
from minrisk.decision.decider import Decider
from minrisk.decision.forecast_belief import Forecasted
from minrisk.decision.reference import Column, Reference, Swing

_MOST_ROWS, _MOST_VALUES = 20_000, 1_000_000
_ALPHA, _STANDARD_DEVIATIONS = 0.001, 3
_HOURS = DAY / 6
_CALENDAR = [
    (r"hour", "", 24, _HOURS),
    (r"weekday|weekend|dow|dayofweek|day of (the )?week|day name", "mon|tue|wed|thu|fri|sat|sun", 7, DAY),
    (r"day|holiday|day of month", "", 31, 4 * DAY),
    (r"month|month name|quarter|season|week", "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec", 53, 2 * MONTH),
]
"""How a column's name ends, or how all its values start; the most values; and for how long its rows may be alike."""


def with_swings(reference: Reference, decider: Decider, cases: Cases, seed: int) -> Reference:
    size = min(_MOST_ROWS, _MOST_VALUES // max(len(reference.columns), 1))
    cases = cases.take(some_of(len(cases), size, [seed % 2**64, 3]))
    cases = cases.where(cases.row_weights > 0)
    if not (cuts := [*_by_time(cases), *_by_calendar(cases, reference)]):
        return reference
    columns = {column.name: column for column in reference.columns}
    bins = {name: column.bins(cases.rows) + 1 for name, column in columns.items()}
    outcomes, swings = _outcomes(decider.without_quotas, cases), []
    for span, are_dates, keys in cuts:
        periods = _Periods(keys, cases.row_weights)
        moved = {name: reach for name in bins if (reach := periods.reach(bins[name]))}
        figures = {name: reach for name in outcomes if (reach := periods.reach(outcomes[name]))}
        columns |= {name: _widened(columns[name], periods.shares(bins[name])) for name in moved}
        if moved or figures:
            swings.append(Swing(span=span, are_dates=are_dates, columns=moved, figures=figures))
    return reference.replace(columns=tuple(columns.values()), swings=tuple(swings))


def _by_time(cases: Cases) -> Iterator[tuple[float, bool, np.ndarray]]:
    """Ways to cut the rows: a period's length, whether that is in seconds, and each row's period."""
    if cases.times is None or len(distinct := np.unique(times := cases.times.local)) < 2:
        return
    if cases.times.are_dates:
        for span in (_HOURS, DAY, 7 * DAY, MONTH, 3 * MONTH, 12 * MONTH):
            yield span, True, calendar_periods(times, span)
        # All the Saturdays together show a pattern that is too faint in any one of them.
        yield DAY, True, times // DAY % 7
        yield _HOURS, True, times // 3_600 % 24
    else:
        step = float(max(np.diff(distinct).min(), np.ptp(distinct) / 1_000))
        steps = np.round((times - distinct[0]) / step)
        yield from ((length * step, False, steps // length) for length in (1, 3, 7, 30, 90))
        yield from ((step, False, steps % cycle) for cycle in (7, 12, 24))


def _by_calendar(cases: Cases, reference: Reference) -> Iterator[tuple[float, bool, np.ndarray]]:
    for column in reference.columns:
        words = " ".join(re.findall(r"[A-Z]?[a-z]+|[A-Z]+", column.name)).lower()
        values = column.categories if column.kind == "categories" else ()
        for ending, starts, most, span in _CALENDAR:
            is_named = re.search(rf"(?<!per )(?<!last )\b({ending})( of (day|year))?$", words)
            if is_named or (starts and len(values) > 2 and all(re.match(starts, one.lower()) for one in values)):
                if len(np.unique(codes := cases.rows.categories(column.name).codes)) <= most + 1:
                    yield span, True, codes
                break


def _outcomes(decider: Decider, cases: Cases) -> dict[str, np.ndarray]:
    if cases.taken is not None and cases.propensity is None:
        # The scores need only one of their two models to be right, so each action's plain share will do.
        cases = replace(cases, propensity=np.bincount(cases.taken)[cases.taken] / len(cases))
    # Monitoring knows no realised loss, so that is left behind.
    batch = DecidedBatch.of(decider, cases.viewed_as(Cases))
    judged, expected = batch.cases, batch.expected_losses()
    actions = batch.choices[0][1].astype(np.intp) if judged.losses.amounts is None else judged.losses.amounts[0]
    outcomes = {"actions": actions, "expected_loss": expected}
    if decider.tests:
        outcomes["tests"] = batch.replay.uses.sum(axis=0)
    if judged.labels is not None:
        paid = batch.own_losses(judged.paid)[judged.labels, np.arange(len(judged))]
        outcomes |= {"loss": paid, "calibration": paid - expected}
    if isinstance(judged, Forecasted) and judged.ranks is not None:
        outcomes["bias"] = below_quantiles(judged.ranks).mean(axis=0)
    return outcomes


class _Periods:
    """Those of under ten rows are left out."""

    def __init__(self, keys: np.ndarray, weights: Floats) -> None:
        _, self._codes, rows = np.unique(keys, return_inverse=True, return_counts=True)
        self._weights, self._kept = weights / weights.sum(), rows >= FEWEST_ROWS
        self._mass = np.bincount(self._codes, self._weights)
        self._rows = (self._mass**2 / np.bincount(self._codes, self._weights**2))[self._kept]

    def shares(self, bins: Ints) -> Floats:
        """Periods × bins."""
        count = bins.max() + 1
        table = np.bincount(self._codes * count + bins, self._weights, len(self._mass) * count).reshape(-1, count)
        return np.asarray(table / self._mass[:, None])[self._kept]

    def reach(self, values: np.ndarray) -> float:
        """How far a period's mean, or its shares of some bins, may stray beyond chance, in a row's deviations."""
        from scipy.special import chdtrc

        if len(self._rows) < 2 or not np.ptp(values):
            return 0.0
        if values.dtype.kind == "f":
            scores = (values - self._weights @ values) / np.ptp(values)
            scores /= np.sqrt(self._weights @ scores**2)
            distances = (np.bincount(self._codes, self._weights * scores) / self._mass)[self._kept] ** 2
            own, freedom = scores**2, 1
        else:
            usual = np.bincount(values, self._weights)
            distances = (self.shares(values) - usual)[:, usual > 0] ** 2 @ (1 / usual[usual > 0])
            own, freedom = 1 / usual[values] - 1, int(np.count_nonzero(usual)) - 1
        statistic, mean = distances @ self._rows, freedom * len(self._rows)
        # Satterthwaite's chi-squared, since rare bins and rare losses give the statistic a long tail.
        scale = 1 + max(self._weights @ (own - freedom) ** 2 - 2 * freedom, 0) * (1 / self._rows).sum() / (2 * mean)
        if chdtrc(mean / scale, statistic / scale) > _ALPHA:
            return 0.0
        usual_reach = _STANDARD_DEVIATIONS**2 * statistic / self._rows.sum()
        return round(float(max(usual_reach, distances.max()) * (1 - mean / statistic)) ** 0.5, 3)


def _widened(column: Column, shares: Floats) -> Column:
    """What a fitted period had is no sign of a fault. The first of its `shares` is the missing one."""
    seen = {"most_missing": shares[:, :1]}
    if column.kind == "numbers":
        seen["most_lowest"] = shares[:, 1:3]
    else:
        seen["most_strange"] = shares[:, len(column.shares) :]
    most = {key: round(float(part.sum(axis=1).max()), 3) for key, part in seen.items()}
    return column.replace(**{key: max(share, getattr(column, key)) for key, share in most.items()})
