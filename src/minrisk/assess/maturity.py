"""The latest periods, whose labels are still arriving. Those that come first are no fair sample of them."""

import numpy as np

from minrisk.assess.roles import Roles
from minrisk.assess.timeline import Stretch, Timeline
from minrisk.assess.totals import Totals
from minrisk.data.cases import Cases
from minrisk.data.times import shown_time
from minrisk.summary.record import ImmaturePeriod, Summary
from minrisk.summary.text.phrases import percent

_MATURE = 0.9
"""A mature period has this much of the labelled share of the earliest quarter of the rows."""
_STANDARD_ERRORS = 3.0
_MOST_SHOWN = 4


class Immature:
    """The stretches from `start` on. There are none if the labels do not thin out, or simply stop."""

    def __init__(self, timeline: Timeline) -> None:
        self._are_dates, self._stretches = timeline.are_dates, _thinning_out(timeline.in_order())
        self.start = self._stretches[0].first if self._stretches else None

    @classmethod
    def among(cls, labelled: Cases, skipped: Cases, roles: Roles) -> "Immature":
        timeline = Timeline(lambda: Stretch(Totals(1, 1), Totals(1, 1)), None)
        if labelled.times is not None and len(skipped) and roles.unlabelled == "skip":
            timeline.add_unlabelled(skipped)
            for period, rows in timeline.split(labelled.times):
                timeline.stretches[period].totals.rows += labelled.take(rows).case_count
        return cls(timeline)

    def described(self, summary: Summary) -> Summary:
        if not self._stretches:
            return summary
        parts = np.array_split(np.array(self._stretches), min(len(self._stretches), _MOST_SHOWN))
        whole, periods = self._period(self._stretches), [self._period(list(part)) for part in parts]
        return summary.replace(
            immature_periods=tuple(periods),
            unlabelled_rows=(summary.unlabelled_rows or 0) + sum(one.unlabelled for one in self._stretches),
        ).with_notes(
            f"From {whole.start} on, only {percent(whole.labelled_share)} of the rows have a label yet. Outcomes that "
            f"come early are unlike the rest, so those {whole.rows:,} labelled rows were left out too."
        )

    def _period(self, stretches: list[Stretch]) -> ImmaturePeriod:
        rows, unlabelled = sum(one.totals.rows for one in stretches), sum(one.unlabelled for one in stretches)
        start, end = (shown_time(time, self._are_dates) for time in (stretches[0].first, stretches[-1].last))
        return ImmaturePeriod(start=start, end=end, rows=rows, labelled_share=rows / (rows + unlabelled))


def _thinning_out(stretches: list[Stretch]) -> list[Stretch]:
    labelled = np.array([one.totals.rows for one in stretches])
    rows = labelled + np.array([one.unlabelled for one in stretches])
    if not labelled.any():
        return []
    end = np.flatnonzero(labelled)[-1] + 1
    early = int(np.searchsorted(np.cumsum(rows), rows[:end].sum() / 4)) + 1
    if early >= end:
        return []
    usual = labelled[:early].sum() / rows[:early].sum()
    # How many labels are lacking from each stretch on, and how many rows that is among.
    lacking, among = (np.cumsum(one[early:end][::-1])[::-1] for one in (_MATURE * usual * rows - labelled, rows))
    first = int(lacking.argmax())
    variance = _MATURE * usual * (1 - _MATURE * usual) * among[first] * (1 + among[first] / rows[:early].sum())
    return stretches[early + first :] if lacking[first] > _STANDARD_ERRORS * np.sqrt(variance) else []
