"""Measuring a policy with its quotas enforced, as `decide` would enforce them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from minrisk.assess.accumulator import Accumulator
from minrisk.assess.decided_batch import DecidedBatch
from minrisk.basics.arrays import Floats, Ints
from minrisk.basics.errors import held_warnings
from minrisk.data.cases import Cases
from minrisk.data.draws import draws_by_number
from minrisk.data.rows import Rows
from minrisk.decision.actions import action_index
from minrisk.decision.batches import risks
from minrisk.decision.decider import Decider
from minrisk.decision.enforcement import adjusted_risks, within_caps
from minrisk.decision.quota import cap_of
from minrisk.decision.rationing import queue_of
from minrisk.limits.limit import Limit
from minrisk.solver.assignment import Cap
from minrisk.summary.record import Summary


def peaks_of(quotas: Sequence[Limit], rows: Rows, chosen: Ints) -> list[float]:
    """The most of each quota that any period uses."""
    return [float(cap_of(quota, rows).used(chosen).max(initial=0)) for quota in quotas]


def crowding(caps: Iterable[Cap], expected: Floats, wanted: Ints, chosen: Ints) -> Floats:
    """`Cases.crowding`, from the n × k `expected` losses and the actions before and after the caps.

    A unit of room is worth what the first row to be turned away would have gained by it.
    """
    rows, total = np.arange(len(chosen)), np.zeros(len(chosen))
    forgone = expected[rows, chosen] - expected[rows, wanted]
    for cap in caps:
        refused = np.flatnonzero(cap.actions[wanted] & ~cap.actions[chosen] & (cap.amounts > 0))
        worth = np.zeros(len(cap.room))
        np.maximum.at(worth, cap.periods[refused], forgone[refused] / cap.amounts[refused])
        usual = cap.used(chosen) / np.maximum(np.bincount(cap.periods, minlength=len(cap.room)), 1)
        total += worth[cap.periods] * (cap.amounts * cap.actions[chosen] - usual[cap.periods])
    return total


def with_quotas_enforced(accumulator: Accumulator, decider: Decider, rows: Rows, parts: Iterable[Cases]) -> list[Cases]:
    """Rows with no label yet took up places too, so all the `rows` are decided before their `parts` are measured."""
    if decider.tests:
        chosen = (queue := queue_of(decider, rows)).replayed()
        peaks, crowded = queue.peaks(chosen), np.zeros(len(rows))
    else:
        with held_warnings():
            chosen, wanted = action_index(decider, rows), action_index(decider.without_quotas, rows)
        peaks = peaks_of(decider.quotas, rows, chosen)
        crowded = crowding([cap_of(quota, rows) for quota in decider.quotas], risks(decider, rows), wanted, chosen)
    accumulator.quota_peaks = np.maximum(accumulator.quota_peaks, peaks)
    return [replace(cases, decided=chosen[cases.positions], crowding=crowded[cases.positions]) for cases in parts]


def with_peaks(summary: Summary, peaks: Sequence[float] | Floats) -> Summary:
    """`peaks` are in the order of the summary's quotas."""
    if not len(peaks):
        return summary
    left = iter(peaks)
    checks = (
        check.replace(rate=float(next(left)), verdict="held") if check.is_quota else check
        for check in summary.limit_checks
    )
    return summary.replace(limit_checks=tuple(checks))


class PooledFolds:
    """A period's rows are spread over the folds, so the folds' risks are pooled before its places are given out.

    `rows` are the caller's whole table. Where only a part of it is measured, that part gets its share of the room.
    """

    def __init__(self, batches: Sequence[DecidedBatch], rows: Rows, share: float, seed: int) -> None:
        self._batches, self._quotas = batches, batches[0].decider.quotas
        positions = np.concatenate([batch.cases.positions for batch in batches if batch.cases.positions is not None])
        self._rows, self._order = rows.take(positions), positions
        self._caps = {quota.text: cap_of(quota, self._rows, share) for quota in self._quotas}
        fixed, adjusted = zip(*(_fixed_and_risks(batch, seed) for batch in batches), strict=True)
        self._fixed, self._risks = np.concatenate(fixed), np.concatenate(adjusted)
        # The rule's risks give out the places, but they include other limits' penalties, which nobody pays.
        self._expected = np.concatenate([one.cases.losses.conditional_risk(one.posteriors.T) for one in batches])
        self._chosen = self._within(self._caps)

    def batches(self) -> list[DecidedBatch]:
        ends = np.cumsum([len(batch.cases) for batch in self._batches])
        wanted = np.where(self._fixed < 0, self._risks.argmin(axis=1), self._fixed)
        crowded = crowding(self._caps.values(), self._expected, wanted, self._chosen)
        parts = zip(self._batches, np.split(self._chosen, ends[:-1]), np.split(crowded, ends[:-1]), strict=True)
        return [
            DecidedBatch(batch.decider, replace(batch.cases, decided=chosen, crowding=own))
            for batch, chosen, own in parts
        ]

    def described(self, summary: Summary) -> Summary:
        """With each quota's peak and its cost: the rise in expected loss, with the rule and the other quotas kept."""
        weights = np.concatenate([batch.cases.row_weights for batch in self._batches])
        costs, rows = {}, np.arange(len(self._chosen))
        for text in self._caps:
            without = self._within({other: cap for other, cap in self._caps.items() if other != text})
            rise = self._expected[rows, self._chosen] - self._expected[rows, without]
            costs[text] = max(float(np.average(rise, weights=weights)), 0)
        summary = with_peaks(summary, peaks_of(self._quotas, self._rows, self._chosen))
        return summary.replace(
            limit_checks=[one.replace(cost=costs.get(one.text, one.cost)) for one in summary.limit_checks]
        )

    def _within(self, caps: Mapping[str, Cap]) -> Ints:
        return within_caps(self._fixed, self._risks[self._fixed < 0], caps, self._order)


def _fixed_and_risks(batch: DecidedBatch, seed: int) -> tuple[Ints, Floats]:
    decider, cases = batch.decider, batch.cases
    drawn = decider.rule.part_for(draws_by_number(0, len(cases), seed))
    own = np.array([chosen for _, chosen in batch.choices])[drawn, np.arange(len(cases))]
    forced = decider.belief.forced(cases)
    rule = decider.rule.parts[int(decider.rule.shares.argmax())]
    fixed = np.full(len(cases), -1) if forced is None else forced
    return fixed, adjusted_risks(decider, rule, cases.raw, cases.losses, own)
