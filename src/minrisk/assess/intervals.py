"""How sure the figures are: 95% intervals."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from minrisk.assess.totals import (
    ABOVE,
    BELOW,
    CROWDING,
    EACH_ACTION,
    EXPECTED,
    JOINT,
    MASS,
    PAID,
    Totals,
    effective_groups,
)
from minrisk.basics.arrays import Bools, Floats
from minrisk.summary.record import Interval
from minrisk.theory.prior import worst_prior

TAIL = 0.025
FEWEST_GROUPS = 5
"""With fewer, the groups say too little about each other for any interval."""
_REPLICATES, _MOST_BUCKETS_KEPT = 1_999, 512


@dataclass(frozen=True, eq=False)
class Weighting:
    """How strata are averaged. With `is_known`, by `prior` itself; else each replicate has its own shares."""

    prior: Floats
    is_known: bool = False

    @classmethod
    def of(cls, totals: Totals, prior: Floats | None = None, is_known: bool = True) -> "Weighting":
        """As the rows are mixed, unless there is a `prior` and every stratum has rows."""
        if prior is None or not totals.mass.all():
            return cls(totals.mass / totals.mass.sum())
        return cls(prior, is_known)

    def mean(self, totals: Totals, series: str) -> float:
        return float(self.of_rows(totals) @ totals.total(series))

    def of_rows(self, totals: Totals) -> Floats:
        """What one unit of each stratum's weight counts for."""
        return self.prior / np.where(totals.mass > 0, totals.mass, np.inf)

    def within(self, whole: Totals, part: Totals) -> "Weighting":
        """A row keeps the weight that it has in the whole, so the parts' risks average to the overall risk."""
        mass = self.of_rows(whole) * part.mass
        return Weighting(mass / mass.sum())


def measured_rate(totals: Totals, weighting: Weighting, counted: Bools, given: Bools) -> tuple[float, float] | None:
    """P(counted | given), for two strata × k masks; and how many independent rows would measure it as surely.

    None if no row meets the condition.
    """
    seen = totals.mass > 0
    prior, rows, rates = weighting.prior[seen], totals.effective_rows[seen], totals.per_stratum(totals.taken)[seen]
    meeting = (rates * given[seen]).sum(axis=1)
    if not (share := float(prior @ meeting)) > 0:
        return None
    rate = min(float(prior @ (rates * (counted & given)[seen]).sum(axis=1)) / share, 1.0)
    # Each row's pull on the rate, by its stratum and action. Where the prior is known, the strata's means are no luck.
    pulls = (counted - rate) * given
    if weighting.is_known:
        pulls[seen] -= (rates * pulls[seen]).sum(axis=1, keepdims=True)
    variance = float(prior**2 @ ((rates * pulls[seen] ** 2).sum(axis=1) / rows)) / share**2
    spread = rate * (1 - rate)
    size = spread / variance if min(spread, variance) > 1e-14 else share**2 / float(prior**2 @ (meeting / rows))
    if not totals.has_groups:
        return rate, size
    if len(totals.sums["taken"]) == 1:
        return rate, min(size, float(totals.effective_draws[given.any(axis=1)].max()))
    # Korn and Graubard's effective size: by the spread between groups, with Student's allowance for few of them.
    taken = totals.sums["taken"] * weighting.of_rows(totals)[:, None]
    groups = float(effective_groups((taken * given).sum(axis=(1, 2))))
    squares = ((taken * pulls).sum(axis=(1, 2)) / share) ** 2
    by_groups = groups
    if min(spread, variance := float(squares.sum())) > 1e-14:
        # Where a few groups make most of the spread, it is as unsure as if there were only those.
        by_groups = spread / variance / _widening(min(groups, float(effective_groups(squares)))) ** 2
    return rate, min(size, max(by_groups, min(groups, 1.0)))


def rate_of_states(totals: Totals, counted: Bools, given: Bools, are_scores: bool) -> tuple[float, float] | None:
    """The same for two states × k masks. Doubly robust scores are no counts, so their spread is measured."""
    hits, meeting = ((totals.sums[JOINT] * mask).sum(axis=(1, 2)) for mask in (counted, given))
    if not meeting.sum() > 1e-9 * totals.mass.sum():
        return None
    rate = float(np.clip(hits.sum() / meeting.sum(), 0, 1))
    size = float(totals.effective_rows.sum() * meeting.sum() / totals.mass.sum())
    squares = ((hits - rate * meeting) / meeting.sum()) ** 2
    if (are_scores or totals.has_groups) and (variance := float(squares.sum())) > 1e-14:
        spread = max(rate * (1 - rate), 1 / max(size, 1))
        widening = _widening(float(effective_groups(totals.sums[MASS][:, 0]))) if totals.has_groups else 1.0
        size = min(size, spread / variance / widening**2)
    return rate, size


def _widening(groups: float) -> float:
    """What a spread that was estimated from so few groups must be multiplied by."""
    from scipy.special import ndtri, stdtrit

    freedom = max(groups - 1, 1.0)
    return float(stdtrit(freedom, 1 - TAIL) / ndtri(1 - TAIL) * np.sqrt(1 + 2 / freedom))


def _drawn(buckets: int, seed: int) -> tuple[Floats, Floats]:
    """Each replicate's weight for each bucket, and for half a draw more."""
    random = np.random.default_rng(seed)
    return random.standard_exponential((_REPLICATES, buckets)), random.standard_gamma(0.5, _REPLICATES)


_drawn_again = lru_cache(maxsize=1)(_drawn)
"""Periods and groups mostly need the same weights, and drawing them is most of their work."""


class Bootstrap:
    """Rubin's Bayesian bootstrap of rows or whole groups, paired across rules.

    A plain bootstrap cannot imagine a mistake that it has not seen, and gives [0, 0] for no mistakes on 20 rows. So
    each end adds half a draw of the outcome that would move it most, as Jeffreys' interval does for a proportion.
    """

    def __init__(self, totals: Totals, weighting: Weighting, seed: int) -> None:
        self.weighting, self.seed, seen = weighting, seed, totals.mass > 0
        self._totals, self._seen, self._is_filled = totals, seen, totals.sums[MASS].any(axis=1)
        buckets = int(self._is_filled.sum())
        self._draws, self._extra = (_drawn_again if buckets <= _MOST_BUCKETS_KEPT else _drawn)(buckets, seed)
        self._losses, self._mass = totals.mean_loss()[:, seen], totals.mass[seen]
        self._draw_weight = self._mass / totals.effective_draws[seen]
        self._prior, self._is_known = weighting.prior[seen], weighting.is_known
        self._taken = self._losses[totals.taken.any(axis=0)]
        self.least_risk = float(self._prior @ self._losses.min(axis=0))
        """That of a rule that knew each row's stratum."""
        self._masses, self._paid = self._replicated(totals.sums[MASS]), self._replicated(totals.sums[PAID])
        if CROWDING in totals.sums:
            # Under a quota, one more copy of a row that has a place would take some other row's.
            self._paid += self._replicated(totals.sums[CROWDING]) - totals.total(CROWDING)[seen]
        self.has_too_few_groups = totals.has_groups and self._draws.shape[1] < FEWEST_GROUPS
        self._widening = 1.0
        if totals.has_groups:
            self._widening = _widening(float(effective_groups(totals.sums[MASS] @ weighting.of_rows(totals))))

    def risk(self) -> Interval | None:
        paid, blind = self._totals.sums[PAID], self._blind(PAID)
        interval = self._interval(self._paid, self._outcomes(paid, self._taken), blind)
        # Widening for groups or for a quota must not suggest a gain where no action has one.
        has_gains = min(self._losses.min(), paid.min(), blind[0]) < 0
        return interval if interval is None or has_gains else (max(interval[0], 0.0), interval[1])

    def single_action_risk(self, action: int) -> Interval | None:
        own = self._totals.sums[EACH_ACTION][action]
        return self._interval(self._replicated(own), self._outcomes(own, self._losses[[action]]), self._blind(action))

    def risk_variance(self) -> float:
        return float(self._average(self._paid, self._masses).var()) * self._widening**2

    def single_action_saving(self, action: int) -> Interval | None:
        sums, fixed = self._totals.sums, self._totals.fixed_loss
        theirs = sums[EACH_ACTION][action] if fixed is None else sums[MASS] * fixed[action]
        return self._saving(theirs, self._losses[action] - self._taken, action)

    def saving_over(self, rival: str) -> Interval | None:
        if rival not in self._totals.sums:
            return None
        theirs, own = np.nonzero(self._totals.sums[rival, "met"])
        return self._saving(self._totals.sums[rival], self._losses[theirs] - self._losses[own], rival)

    def _saving(self, theirs: Floats, outcomes: Floats, rival: str | int) -> Interval | None:
        outcomes = self._outcomes(theirs - self._totals.sums[PAID], outcomes)
        blind = self._blind(rival) - self._blind(PAID)[::-1]
        return self._interval(self._replicated(theirs) - self._paid, outcomes, blind)

    def _blind(self, rule: str | int) -> Floats:
        """What to add to each end of a loss's interval, where a log hardly tried the action."""
        return np.array([self._totals.blind(BELOW, rule), self._totals.blind(ABOVE, rule)])

    def _outcomes(self, by_bucket: Floats, by_table: Floats) -> Floats:
        """What one more draw could bring. Under a forecast no table says so, and the wildest so far stands in."""
        if JOINT not in self._totals.sums:
            return by_table
        sums, is_taken = self._totals.sums, self._totals.taken[0] > 0
        every = np.array([by_bucket, *sums[EACH_ACTION][is_taken]])
        means = every.sum(axis=1) / self._mass
        wildest = np.abs(every - means[:, None] * sums[MASS]).max(axis=1) / self._draw_weight
        # An action's rare disaster may have struck only rows that the rule gave another action.
        varies = wildest[0] > 1e-9 * wildest.max()
        return means[0] + np.array([[-1], [1]]) * (wildest.max() if varies else 0.0)

    def worst_case(self, low: Floats, high: Floats) -> Interval | None:
        """The largest of several noisy risks is biased upwards, so the lower end rests on bounds that hold together."""
        if self.has_too_few_groups:
            return None
        measured = self._totals.total(PAID)[self._seen] / self._mass
        floors = np.minimum(np.quantile(self._paid / self._masses, TAIL / len(low), axis=0), measured)
        extra = np.outer(self._extra, self._draw_weight)
        risks = (self._paid + extra * self._taken.max(axis=0)) / (self._masses + extra)
        floors, risks = (measured + (one - measured) * self._widening for one in (floors, risks))
        worst = (worst_prior(risks, low, high) * risks).sum(axis=1)
        return float(worst_prior(floors, low, high) @ floors), float(np.quantile(worst, 1 - TAIL))

    def surprise_variance(self) -> float:
        """The variance of the risk delivered less the risk promised."""
        surprise = self._paid - self._replicated(self._totals.sums[EXPECTED])
        return float(self._average(surprise, self._masses).var()) * self._widening**2

    def _replicated(self, by_bucket: Floats) -> Floats:
        sums = by_bucket[self._is_filled][:, self._seen]
        # BLAS takes twice as long over two columns together as over one after the other.
        return np.column_stack([self._draws @ own for own in sums.T]) if sums.shape[1] == 2 else self._draws @ sums

    def _interval(self, totals: Floats, outcomes: Floats, blind: Floats) -> Interval | None:
        """`outcomes` holds the values that a row of each stratum could have had, one stratum to a column."""
        if self.has_too_few_groups:
            return None
        means = totals.mean(axis=0) / self._mass
        centre = means if self._is_known else self._prior @ means
        leverage = self._prior * self._draw_weight / self._mass
        ends = []
        for sign, extremes in ((-1, outcomes.min(axis=0)), (1, outcomes.max(axis=0))):
            pull = sign * (extremes - centre) * leverage
            extra = np.outer(self._extra, self._draw_weight * (np.arange(len(pull)) == pull.argmax()))
            replicates = self._average(totals + extra * extremes, self._masses + extra)
            ends.append(float(np.quantile(replicates, 0.5 + sign * (0.5 - TAIL))))
        if self._widening > 1:
            middle = float(self._average(totals, self._masses).mean())
            # Widening must not carry an end beyond what any rows could give.
            least, most = min(outcomes.min(), *ends), max(outcomes.max(), *ends)
            reach = (least, most) if self._totals.fixed_loss is not None else (-np.inf, np.inf)
            ends = np.clip(middle + (np.array(ends) - middle) * self._widening, *reach).tolist()
        return float(min(ends) + blind[0]), float(max(ends) + blind[1])

    def _average(self, totals: Floats, mass: Floats) -> Floats:
        if self._is_known:
            return (totals / mass) @ self._prior
        return (totals @ (self._prior / self._mass)) / (mass @ (self._prior / self._mass))
