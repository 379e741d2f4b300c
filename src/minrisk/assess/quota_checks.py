"""Measuring a policy with its quotas enforced, as `decide` would enforce them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from minrisk.assess.accumulator import Accumulator
from minrisk.assess.decided_batch import DecidedBatch
from minrisk.basics.arrays import Floats, Ints
from minrisk.data.cases import Cases, positions_of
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
_Enforced: TypeAlias = tuple[list[DecidedBatch], list[Floats], list[float]]
"""Batches under some caps; and for each cap, its use in each period and the expected loss without it."""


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


@dataclass(frozen=True, eq=False)
class Competitors:
    """The rows of a fit, as they compete for the quotas' places."""

    rows: Rows
    sampled: float = 1.0
    """The share that they are of a larger table."""
    copies: Ints | None = None
    """The positions of those that only repeat another, and so use up no quota."""

    def caps(self, quotas: Sequence[Limit], positions: Ints) -> list[Cap]:
        """The rows at these `positions` get their share of each period's room."""
        caps = []
        for quota in quotas:
            whole = cap_of(quota, self.rows)
            part, periods = whole.take(positions), len(whole.room)
            share = np.bincount(part.periods, minlength=periods) / _competing(whole, self.copies)
            room = whole.room * share * self.sampled
            # What rounding takes from one period goes to the next.
            places = np.diff(np.cumsum(room).round(), prepend=0)
            caps.append(replace(part, room=places if quota.amount is None else room))
        return caps

    def rationed(self, decider: Decider, cases: Cases) -> Cases:
        """The fitted cases, as the delivered policy decides them with their share of each period's room."""
        if not decider.quotas:
            return cases
        caps, whole = (
            self.caps(decider.quotas, positions_of(cases)),
            [cap_of(quota, self.rows) for quota in decider.quotas],
        )
        volumes = _volumes(whole, self.copies)[cases.positions] / self.sampled
        if decider.loss.choice is not None:
            return replace(cases, amounts=shared_out([(decider, cases.rows)], caps), volumes=volumes)
        decided = Queue.of(decider, cases.rows, draws_of(decider, cases.rows, None, 0)).replay(caps)
        return replace(cases, decided=decided, volumes=volumes)


class PooledFolds:
    """A period's rows are spread over the folds, so the folds' risks are pooled before its places are given out."""

    def __init__(self, batches: list[DecidedBatch], competitors: Competitors, seed: int, realised: Loss | None) -> None:
        self._decider, positions = batches[0].decider, positions_of(*(batch.cases for batch in batches))
        self._caps = competitors.caps(self._decider.quotas, positions)
        if self._decider.loss.choice is None:
            self.batches, self._used, self._risks_without = _queued(batches, self._caps, positions, seed)
        else:
            self.batches, self._used, self._risks_without = _with_amounts(batches, self._caps[0], realised)

    def described(self, summary: Summary) -> Summary:
        """With each quota's peak and its cost: the rise in expected loss, with the rule and the other quotas kept."""
        quotas, risk = self._decider.quotas, _expected_loss(self.batches)
        costs = {quota.text: risk - without for quota, without in zip(quotas, self._risks_without, strict=True)}
        # A quota that is priced into the rule has a cost there too, of which filling its spare places wins some back.
        checks = [
            one.replace(cost=max(costs[one.text] + (one.cost or 0), 0)) if one.is_quota else one
            for one in summary.limit_checks
        ]
        if self._decider.only_action is not None:
            # Such a rule would be the same with any number of places.
            checks = [one.replace(cost=None) if one.is_quota else one for one in checks]
        elif summary.overflow is not None:
            # A rate also decides where the turned-away rows go, so its cost cannot be told from the quota's.
            checks = [one if one.is_quota else one.replace(cost=None) for one in checks]
        return with_peaks(summary.replace(limit_checks=checks), list(map(_peak, quotas, self._caps, self._used)))


def _peak(quota: Limit, cap: Cap, used: Floats) -> float:
    """These rows had only their share of each period's room, so their use is scaled up to the whole."""
    peak = quota.bound * (used / np.maximum(cap.room, 1e-300)).max()
    return float(peak if quota.amount is not None else round(peak))


def _queued(batches: list[DecidedBatch], caps: list[Cap], positions: Ints, seed: int) -> _Enforced:
    def folds(decided: Ints, crowded: Floats) -> list[DecidedBatch]:
        parts = _parts(batches, decided, crowded)
        return [DecidedBatch(one.decider, replace(one.cases, decided=own, crowding=more)) for one, own, more in parts]

    draws, uncrowded = draws_by_number(0, len(positions), seed), np.zeros(len(positions))
    queue = Queue([(batch.decider, batch.cases) for batch in batches], draws, positions)
    decided, crowded = queue.replay(caps), uncrowded
    if not batches[0].decider.tests:
        # The rule's risks give out the places, but they include other limits' penalties, which nobody pays.
        expected = np.concatenate([one.cases.losses.conditional_risk(one.posteriors.T) for one in batches])
        crowded = crowding(caps, expected, queue.replay([])[:, 0], decided[:, 0])
    without_each = (queue.replay([other for other in caps if other is not cap]) for cap in caps)
    risks = [_expected_loss(folds(without, uncrowded)) for without in without_each]
    return folds(decided, crowded), [_used(cap, decided) for cap in caps], risks


def _with_amounts(batches: list[DecidedBatch], cap: Cap, realised: Loss | None) -> _Enforced:
    """An action that is a number has one quota."""
    blocks = [(batch.decider, batch.cases.rows) for batch in batches]
    amounts = shared_out(blocks, [cap])
    folds = [
        DecidedBatch.of(one.decider, replace(one.cases, amounts=own, crowding=more), realised)
        for one, own, more in _parts(batches, amounts, crowding_of_amounts(blocks, cap, amounts))
    ]
    return folds, [cap.used_by(amounts)], [_expected_loss(batches)]


def _parts(
    batches: list[DecidedBatch], given: np.ndarray, crowded: Floats
) -> Iterable[tuple[DecidedBatch, Any, Floats]]:
    ends = np.cumsum([len(batch.cases) for batch in batches])[:-1]
    return zip(batches, np.split(given, ends), np.split(crowded, ends), strict=True)


def _expected_loss(batches: Sequence[DecidedBatch]) -> float:
    total = sum(one.expected_losses() @ one.cases.row_weights for one in batches)
    return float(total / sum(one.cases.row_weights.sum() for one in batches))
