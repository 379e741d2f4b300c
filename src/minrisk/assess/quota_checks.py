"""Measuring a policy with its quotas enforced, as `decide` would enforce them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from minrisk.assess.accumulator import Accumulator
from minrisk.assess.decided_batch import DecidedBatch
from minrisk.basics.arrays import Floats, Ints
from minrisk.data.cases import Cases
from minrisk.data.draws import draws_by_number
from minrisk.data.rows import Rows
from minrisk.decision.actions import draws_of
from minrisk.decision.amounts import risks_at, shared_out
from minrisk.decision.decider import Decider
from minrisk.decision.queue import Queue, used_by_tests
from minrisk.decision.quota import cap_of
from minrisk.decision.scored import Scored
from minrisk.limits.limit import Limit
from minrisk.solver.assignment import Cap
from minrisk.summary.record import Summary
from minrisk.theory.loss import Loss

_A_LITTLE = 0.01
"""Of the mean amount."""


def peaks_of(caps: Iterable[Cap], decided: Ints) -> list[float]:
    """The most of each cap that any period uses."""
    return [float(_used(cap, decided).max() / cap.scale) for cap in caps]


def _used(cap: Cap, decided: Ints) -> Floats:
    return cap.used(decided[:, 0]) + used_by_tests(cap, decided[:, 1:])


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


def crowding_of_amounts(blocks: Sequence[tuple[Decider, Rows]], cap: Cap, amounts: Floats) -> Floats:
    """The same for a number. A unit of room is worth what a little more would gain the rows that have some."""
    choice = blocks[0][0].loss.choice
    assert choice is not None
    step = choice.step or _A_LITTLE * float(np.abs(amounts).mean()) or 1.0
    can_grow = amounts + step <= (np.inf if choice.high is None else choice.high)
    ends = np.cumsum([len(rows) for _, rows in blocks])[:-1]
    now, raised = (
        np.concatenate([risks_at(*block, part)[:, 0] for block, part in zip(blocks, np.split(own, ends), strict=True)])
        for own in (amounts, amounts + step * can_grow)
    )
    gains = np.bincount(cap.periods, amounts * (now - raised) / step * (cap.amounts > 0), len(cap.room))
    worth = (gains / np.maximum(cap.used_by(amounts * can_grow), 1e-300)).clip(0)
    usual = cap.used_by(amounts) / _competing(cap, None)
    return np.asarray(worth[cap.periods] * (cap.amounts * amounts - usual[cap.periods]))


def with_quotas_enforced(
    accumulator: Accumulator, decider: Decider, rows: Rows, parts: Iterable[Cases], originals: Ints | None
) -> list[Cases]:
    """Rows with no label yet took up places too, so all the `rows` are decided before their `parts` are measured.

    Rows that have the same one of the `originals` share its place.
    """
    own = np.arange(len(rows))
    if originals is not None:
        distinct, own = np.unique(originals, return_inverse=True)
        rows = rows.take(distinct)
    caps, draws = [cap_of(quota, rows) for quota in decider.quotas], draws_of(decider, rows, None, 0)
    volumes = _volumes(caps, None)
    if decider.loss.choice is not None:
        amounts = shared_out([(decider, rows)], caps)
        accumulator.quota_peaks = np.maximum(accumulator.quota_peaks, caps[0].used_by(amounts).max())
        crowded = crowding_of_amounts([(decider, rows)], caps[0], amounts)
        places = [(one, own[one.positions]) for one in parts]
        return [replace(one, amounts=amounts[at], crowding=crowded[at], volumes=volumes[at]) for one, at in places]
    queue = Queue.of(decider, rows, draws)
    if decider.tests:
        decided, crowded, raw = queue.replay(caps), np.zeros(len(rows)), None
    else:
        decided, crowded, raw = _scored_once(decider, queue, caps, len(rows))
    accumulator.quota_peaks = np.maximum(accumulator.quota_peaks, peaks_of(caps, decided))

    def with_places(cases: Cases) -> Cases:
        at = own[cases.positions]
        known = None if raw is None else raw.T.take(at, axis=1).T
        return replace(cases, decided=decided[at], crowding=crowded[at], volumes=volumes[at], known_scores=known)

    return list(map(with_places, parts))


def _scored_once(decider: Decider, queue: Queue, caps: Sequence[Cap], rows: int) -> tuple[Ints, Floats, Floats]:
    """`Cases.decided`, `crowding` and `known_scores`."""
    raw, expected = np.empty((rows, decider.evidence.class_count), order="F"), np.empty((rows, len(decider.actions)))
    wanted = np.empty(rows, dtype=np.intp)

    def keep(index: Ints | slice, cases: Scored, own: Ints) -> None:
        raw[index], wanted[index] = cases.raw, own
        expected[index] = cases.losses.conditional_risk(decider.belief.posterior(cases.raw))

    queue.on_asking = keep
    decided = queue.replay(caps)
    return decided, crowding(caps, expected, wanted, decided[:, 0]), raw


def rationed(decider: Decider, cases: Cases, rows: Rows, sampled: float, copies: Ints | None) -> Cases:
    """The fitted cases, as the delivered policy decides them with their share of each period's room."""
    if not decider.quotas:
        return cases
    assert cases.positions is not None
    caps = caps_on_part(decider.quotas, rows, cases.positions, sampled, copies)
    volumes = _volumes([cap_of(quota, rows) for quota in decider.quotas], copies)[cases.positions] / sampled
    if decider.loss.choice is not None:
        return replace(cases, amounts=shared_out([(decider, cases.rows)], caps), volumes=volumes)
    decided = Queue.of(decider, cases.rows, draws_of(decider, cases.rows, None, 0)).replay(caps)
    return replace(cases, decided=decided, volumes=volumes)


def _volumes(caps: Iterable[Cap], copies: Ints | None) -> Floats:
    return np.column_stack([_competing(cap, copies)[cap.periods] for cap in caps])


def _competing(cap: Cap, copies: Ints | None) -> Floats:
    """How many rows each period has, and at least 1."""
    periods = cap.periods if copies is None else np.delete(cap.periods, copies)
    return np.maximum(np.bincount(periods, minlength=len(cap.room)), 1.0)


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


def caps_on_part(
    quotas: Sequence[Limit], rows: Rows, positions: Ints, sampled: float, copies: Ints | None
) -> list[Cap]:
    """Those of `rows` at `positions` get their share of each period's room, and those at `copies` have none.

    `rows` are a `sampled` share of all.
    """
    caps = []
    for quota in quotas:
        whole = cap_of(quota, rows)
        part, periods = whole.take(positions), len(whole.room)
        share = np.bincount(part.periods, minlength=periods) / _competing(whole, copies)
        room = whole.room * share * sampled
        # What rounding takes from one period goes to the next.
        caps.append(replace(part, room=np.diff(np.cumsum(room).round(), prepend=0) if quota.amount is None else room))
    return caps


class PooledFolds:
    """A period's rows are spread over the folds, so the folds' risks are pooled before its places are given out."""

    def __init__(
        self, batches: Sequence[DecidedBatch], rows: Rows, sampled: float, copies: Ints | None, seed: int
    ) -> None:
        self._batches, self._quotas = batches, batches[0].decider.quotas
        positions = np.concatenate([batch.cases.positions for batch in batches if batch.cases.positions is not None])
        self._caps = caps_on_part(self._quotas, rows, positions, sampled, copies)
        draws = draws_by_number(0, len(positions), seed)
        self._queue = Queue([(batch.decider, batch.cases) for batch in batches], draws, positions)
        self._decided = self._queue.replay(self._caps)
        crowded = np.zeros(len(positions))
        if not batches[0].decider.tests:
            # The rule's risks give out the places, but they include other limits' penalties, which nobody pays.
            expected = np.concatenate([one.cases.losses.conditional_risk(one.posteriors.T) for one in batches])
            crowded = crowding(self._caps, expected, self._queue.replay([])[:, 0], self._decided[:, 0])
        self.batches = self._folds(self._decided, crowded)

    def described(self, summary: Summary) -> Summary:
        """With each quota's peak and its cost: the rise in expected loss, with the rule and the other quotas kept."""
        costs, risk = {}, _expected_loss(self.batches)
        for quota, cap in zip(self._quotas, self._caps, strict=True):
            without = self._queue.replay([other for other in self._caps if other is not cap])
            costs[quota.text] = risk - _expected_loss(self._folds(without, np.zeros(len(without))))
        # A quota that is priced into the rule has a cost there too, of which filling its spare places wins some back.
        checks = [
            one.replace(cost=max(costs[one.text] + (one.cost or 0), 0)) if one.is_quota else one
            for one in summary.limit_checks
        ]
        if self._batches[0].decider.only_action is not None:
            # Such a rule would be the same with any number of places.
            checks = [one.replace(cost=None) if one.is_quota else one for one in checks]
        elif summary.overflow is not None:
            # A rate also decides where the turned-away rows go, so its cost cannot be told from the quota's.
            checks = [one if one.is_quota else one.replace(cost=None) for one in checks]
        return with_peaks(summary.replace(limit_checks=checks), list(map(self._peak, self._quotas, self._caps)))

    def _peak(self, quota: Limit, cap: Cap) -> float:
        """These rows had only their share of each period's room, so their use is scaled up to the whole."""
        peak = quota.bound * (_used(cap, self._decided) / np.maximum(cap.room, 1e-300)).max()
        return float(peak if quota.amount is not None else round(peak))

    def _folds(self, decided: Ints, crowded: Floats) -> list[DecidedBatch]:
        ends = np.cumsum([len(batch.cases) for batch in self._batches])[:-1]
        parts = zip(self._batches, np.split(decided, ends), np.split(crowded, ends), strict=True)
        return [DecidedBatch(one.decider, replace(one.cases, decided=own, crowding=more)) for one, own, more in parts]


class PooledAmounts:
    """The same, where the action is a number."""

    def __init__(
        self, batches: Sequence[DecidedBatch], rows: Rows, sampled: float, copies: Ints | None, realised: Loss | None
    ) -> None:
        [quota] = batches[0].decider.quotas
        positions = np.concatenate([batch.cases.positions for batch in batches if batch.cases.positions is not None])
        [cap] = caps_on_part([quota], rows, positions, sampled, copies)
        blocks = [(batch.decider, batch.cases.rows) for batch in batches]
        amounts, ends = shared_out(blocks, [cap]), np.cumsum([len(batch.cases) for batch in batches])[:-1]
        crowded = crowding_of_amounts(blocks, cap, amounts)
        self.batches = [
            DecidedBatch.of(one.decider, replace(one.cases, amounts=own, crowding=more), realised)
            for one, own, more in zip(batches, np.split(amounts, ends), np.split(crowded, ends), strict=True)
        ]
        self._peak = quota.bound * float((cap.used_by(amounts) / np.maximum(cap.room, 1e-300)).max())
        self._cost = max(_expected_loss(self.batches) - _expected_loss(batches), 0)

    def described(self, summary: Summary) -> Summary:
        checks = [one.replace(cost=self._cost) if one.is_quota else one for one in summary.limit_checks]
        return with_peaks(summary.replace(limit_checks=checks), [self._peak])


def _expected_loss(batches: Sequence[DecidedBatch]) -> float:
    total = sum(
        (one.own_losses(one.cases.losses) * one.posteriors).sum(axis=0) @ one.cases.row_weights for one in batches
    )
    return float(total / sum(one.cases.row_weights.sum() for one in batches))
