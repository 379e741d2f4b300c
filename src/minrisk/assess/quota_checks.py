"""Measuring a policy with its quotas enforced, as `decide` would enforce them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias, TypeVar

import numpy as np

from minrisk.assess.accumulator import Accumulator
from minrisk.assess.decided_batch import DecidedBatch
from minrisk.basics.arrays import Floats, Ints
from minrisk.data.cases import Cases, positions_of
from minrisk.data.draws import draws_by_number
from minrisk.data.rows import Rows
from minrisk.decision.actions import draws_of
from minrisk.decision.amounts import shared_out
from minrisk.decision.batches import risks_of
from minrisk.decision.decider import Decider
from minrisk.decision.queue import Queue, used_by_tests
from minrisk.decision.quota import cap_of
from minrisk.decision.scored import Scored
from minrisk.limits.limit import Limit
from minrisk.solver.assignment import Cap
from minrisk.summary.limits import with_limit_figures
from minrisk.summary.record import Summary
from minrisk.theory.choice import Choice
from minrisk.theory.loss import Loss

C = TypeVar("C", bound=Cases)
_A_LITTLE = 0.01
"""Of the mean amount."""
_Blocks: TypeAlias = Sequence[tuple[Decider, Rows]]
"""Consecutive blocks of rows, each with its decider, as the folds of a fit have."""
_Places: TypeAlias = dict[str, np.ndarray]
"""By name, the fields of `Cases` that say what the rows get under their quotas, and what that costs the others."""


def _places(blocks: _Blocks, queue: Queue, caps: Sequence[Cap]) -> tuple[_Places, list[Floats]]:
    """With each cap's use in each period. The `queue` holds the same rows; a number is shared out without it."""
    decider = blocks[0][0]
    if decider.loss.choice is not None:
        [cap], amounts = caps, shared_out(blocks, caps)
        crowding = _crowding_of_amounts(blocks, decider.loss.choice, cap, amounts)
        return {"amounts": amounts, "crowding": crowding}, [cap.used_by(amounts)]
    places = {"decided": queue.replay(caps)} if decider.tests else _scored_once(decider, queue, caps)
    chosen, uses = places["decided"][:, 0], places["decided"][:, 1:]
    return places, [cap.used(chosen) + used_by_tests(cap, uses) for cap in caps]


def _scored_once(decider: Decider, queue: Queue, caps: Sequence[Cap]) -> _Places:
    rows = len(caps[0].periods)
    raw, expected = np.empty((rows, decider.evidence.class_count), order="F"), np.empty((rows, len(decider.actions)))
    wanted = np.empty(rows, dtype=np.intp)

    def keep(asked: Decider, index: Ints | slice, cases: Scored, own: Ints) -> None:
        raw[index], wanted[index] = cases.raw, own
        # The rule's risks give out the places, but they include other limits' penalties, which nobody pays.
        expected[index] = cases.losses.conditional_risk(asked.belief.posterior(cases.raw))

    queue.on_asking = keep
    decided = queue.replay(caps)
    queue.on_asking = None
    return {"decided": decided, "crowding": _crowding(caps, expected, wanted, decided[:, 0]), "known_scores": raw}


def _placed(cases: C, places: _Places, index: Ints) -> C:
    """Scores stay in column-major order."""
    return replace(cases, **{name: own.T.take(index, axis=-1).T for name, own in places.items()})  # type: ignore[arg-type]


def _crowding(caps: Iterable[Cap], expected: Floats, wanted: Ints, chosen: Ints) -> Floats:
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


def _crowding_of_amounts(blocks: _Blocks, choice: Choice, cap: Cap, amounts: Floats) -> Floats:
    """The same for a number. A unit of room is worth what a little more would gain the rows that have some."""
    step = choice.step or _A_LITTLE * float(np.abs(amounts).mean()) or 1.0
    can_grow = amounts + step <= (np.inf if choice.high is None else choice.high)
    ends = np.cumsum([len(rows) for _, rows in blocks])[:-1]
    now, raised = (
        np.concatenate([risks_of(*block, part) for block, part in zip(blocks, np.split(own, ends), strict=True)])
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
    places, used = _places([(decider, rows)], Queue.of(decider, rows, draws), caps)
    peaks = [by_period.max() / cap.scale for cap, by_period in zip(caps, used, strict=True)]
    accumulator.quota_peaks = np.maximum(accumulator.quota_peaks, peaks)
    places["volumes"] = _volumes(caps, None)
    return [_placed(cases, places, own[cases.positions]) for cases in parts]


def _volumes(caps: Iterable[Cap], copies: Ints | None) -> Floats:
    return np.column_stack([_competing(cap, copies)[cap.periods] for cap in caps])


def _competing(cap: Cap, copies: Ints | None) -> Floats:
    """How many rows each period has, and at least 1."""
    periods = cap.periods if copies is None else np.delete(cap.periods, copies)
    return np.maximum(np.bincount(periods, minlength=len(cap.room)), 1.0)


def with_peaks(summary: Summary, peaks: Sequence[float] | Floats) -> Summary:
    """`peaks` are in the order of the summary's quotas."""
    quotas = [check.text for check in summary.limit_checks if check.is_quota]
    rates = dict(zip(quotas, map(float, peaks), strict=True))
    return with_limit_figures(summary, rate=rates, verdict=dict.fromkeys(quotas, "held")) if quotas else summary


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
        caps = self.caps(decider.quotas, positions_of(cases))
        whole = [cap_of(quota, self.rows) for quota in decider.quotas]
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
        self._given, self._realised, draws = batches, realised, draws_by_number(0, len(positions), seed)
        self._queue = Queue([(batch.decider, batch.cases) for batch in batches], draws, positions)
        places, self._used = _places([(batch.decider, batch.cases.rows) for batch in batches], self._queue, self._caps)
        self.batches = self._folds(places)

    def described(self, summary: Summary) -> Summary:
        """With each quota's peak and its cost: the rise in expected loss, with the rule and the other quotas kept."""
        quotas, risk = self._decider.quotas, _expected_loss(self.batches)
        # A quota that is priced into the rule has a cost there too, of which filling its spare places wins some back.
        in_rule, costs = {check.text: check.cost or 0 for check in summary.limit_checks}, dict[str, float | None]()
        for quota, cap in zip(quotas, self._caps, strict=True):
            costs[quota.text] = max(risk - self._risk_without(cap) + in_rule[quota.text], 0)
        if self._decider.only_action is not None:
            # Such a rule would be the same with any number of places.
            costs = dict.fromkeys(costs)
        elif summary.overflow is not None:
            # A rate also decides where the turned-away rows go, so its cost cannot be told from the quota's.
            costs = dict.fromkeys(in_rule) | costs
        return with_peaks(with_limit_figures(summary, cost=costs), list(map(_peak, quotas, self._caps, self._used)))

    def _risk_without(self, cap: Cap) -> float:
        if self._decider.loss.choice is not None:
            return _expected_loss(self._given)
        decided = self._queue.replay([other for other in self._caps if other is not cap])
        return _expected_loss(self._folds({"decided": decided}))

    def _folds(self, places: _Places) -> list[DecidedBatch]:
        folds, start = [], 0
        for batch in self._given:
            cases = _placed(batch.cases, places, start + np.arange(len(batch.cases)))
            if "amounts" in places:
                # The cases hold the losses of the amounts that they had before.
                cases = batch.decider.judged(cases, self._realised)
            folds.append(DecidedBatch(batch.decider, cases))
            start += len(cases)
        return folds


def _peak(quota: Limit, cap: Cap, used: Floats) -> float:
    """These rows had only their share of each period's room, so their use is scaled up to the whole."""
    peak = quota.bound * (used / np.maximum(cap.room, 1e-300)).max()
    return float(peak if quota.amount is not None else round(peak))


def _expected_loss(batches: Sequence[DecidedBatch]) -> float:
    total = sum(one.expected_losses() @ one.cases.row_weights for one in batches)
    return float(total / sum(one.cases.row_weights.sum() for one in batches))
