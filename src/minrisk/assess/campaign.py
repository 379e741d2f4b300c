"""What the pictures of a campaign are drawn from: sums by expected gain, and by the chance of each action."""

import numpy as np

from minrisk.assess.totals import EACH_ACTION, PAID, Totals
from minrisk.basics.arrays import Floats
from minrisk.basics.privacy import FEWEST_ROWS, pools_of_enough
from minrisk.decision.forecast_belief import Forecasted
from minrisk.summary.profile import Campaign, GainCurve, Overlap

_EDGES = np.array([0, 0.02, *np.arange(1, 21) / 20])
_STEPS_PER_DOUBLING, _POINTS = 256, 25
_Z = 1.96


class CampaignSums:
    def __init__(self, actions: int) -> None:
        self._rankings = [_Ranking() for _ in range(actions)]
        self._by_chance = np.zeros((2, actions, len(_EDGES) - 1))
        """Rows, and their weight."""
        self._outlays = np.zeros(actions)

    def add(self, cases: Forecasted) -> None:
        assert cases.action_chances is not None
        assert cases.outlays is not None
        self._outlays += cases.row_weights @ cases.outlays
        for action, chances in enumerate(cases.action_chances.T):
            self._rankings[action].add(*_treated_instead(cases, action))
            bins = np.searchsorted(_EDGES[1:-1], chances + 1e-9)
            for sums, weights in zip(self._by_chance[:, action], (cases.counts, cases.row_weights), strict=True):
                sums += np.bincount(bins, weights, len(sums))

    def merge(self, other: "CampaignSums") -> None:
        self._by_chance += other._by_chance
        self._outlays += other._outlays
        for own, theirs in zip(self._rankings, other._rankings, strict=True):
            own.add(theirs.keys, theirs.sums)

    def campaign(self, totals: Totals) -> Campaign:
        is_cheapest = np.isclose(self._outlays, self._outlays.min(), rtol=1e-9, atol=0)
        untreated = int(np.where(is_cheapest, totals.mean_loss()[:, 0], -np.inf).argmax())
        shares = [_without_few(rows, weights) for rows, weights in zip(*self._by_chance, strict=True)]
        widenings = (_widening(totals, action, one) for action, one in enumerate(self._rankings))
        return Campaign(
            untreated=untreated,
            gains=tuple(map(_Ranking.curve, self._rankings, widenings)),
            gain_error=gain_over(totals, untreated)[1] ** 0.5,
            overlap=Overlap(edges=_EDGES, share=np.array(shares)),
        )


def gain_over(totals: Totals, action: int) -> tuple[float, float]:
    """What the rule gains per row over giving `action` to all, and the variance of that between rows or groups."""
    gains = totals.sums[EACH_ACTION][action] - totals.sums[PAID]
    return float(gains.sum() / totals.mass.sum()), totals.variance(gains)


class _Ranking:
    """Rows whose expected gains agree to about three digits share a bin, so the bins are few and any batches merge."""

    def __init__(self) -> None:
        self.keys, self.sums = np.zeros(0), np.zeros((8, 0))

    def add(self, keys: Floats, sums: Floats) -> None:
        self.keys, bins = np.unique(np.append(self.keys, keys), return_inverse=True)
        self.sums = np.array([np.bincount(bins, own) for own in np.hstack([self.sums, sums])])

    def curve(self, widening: float) -> GainCurve:
        descending = self.sums[:, ::-1]
        rows, mass = descending[:2]
        points = ((np.cumsum(mass) - mass / 2) / mass.sum() * _POINTS).astype(np.intp)
        pools = pools_of_enough(np.bincount(points, rows).round().astype(np.intp))[points]
        running = np.array([np.append(0, np.bincount(pools, own).cumsum()) for own in descending])
        _, mass, gain, below, above, *_ = running / running[1, -1]
        reach = _Z * widening * np.sqrt(_variance(running, running[:, -1]))
        return GainCurve(share=mass, gain=gain, low=gain - reach + below, high=gain + reach + above)


def _treated_instead(cases: Forecasted, action: int) -> tuple[Floats, Floats]:
    """Each row's rounded expected gain from its best other action, and what it adds to a ranking's sums."""
    assert cases.blind is not None
    expected, scores, rows = cases.losses.array[:, 0], cases.paid.array[:, 0], np.arange(len(cases))
    others = np.where(False if cases.losses.barred is None else cases.losses.barred, np.inf, expected)
    others[action] = np.inf
    # A row that can get no other action keeps this one, and comes last.
    best = np.where(np.isinf(least := others.min(axis=0)), action, others.argmin(axis=0))
    fractions, exponents = np.frexp(expected[action] - least)
    keys = np.ldexp(np.round(fractions * 2 * _STEPS_PER_DOUBLING), exponents)
    weights, gains = cases.row_weights, scores[action] - scores[best, rows]
    blind = (cases.blind[:, :, action] - cases.blind[rows, ::-1, best]).T * (best != action)
    squared = [weights**2 * gains**power for power in range(3)]
    return keys, np.array([cases.row_counts, weights, weights * gains, *(weights * blind), *squared])


def _variance(sums: Floats, whole: Floats) -> Floats:
    """Of a mean over the `whole` of independent rows, in which those that are not in the `sums` count as 0."""
    mean, (*_, first, second) = sums[2] / whole[1], sums
    return np.asarray(np.maximum(second - 2 * mean * first + mean**2 * whole[5], 0) / whole[1] ** 2)


def _widening(totals: Totals, action: int, ranking: _Ranking) -> float:
    """For rows that come in groups: as much as those widen the doubt in the gain of treating everyone."""
    whole = ranking.sums.sum(axis=1)
    if not totals.has_groups or not (alone := float(_variance(whole, whole))):
        return 1.0
    by_action = totals.sums[EACH_ACTION]
    return float(max(max(map(totals.variance, by_action[action] - by_action)) / alone, 1) ** 0.5)


def _without_few(rows: Floats, weights: Floats) -> Floats:
    """Each bin's share. One with very few rows gives them to the nearest that has enough."""
    full = np.flatnonzero(rows >= min(FEWEST_ROWS, rows.max()))
    nearest = full[abs(np.arange(len(rows))[:, None] - full).argmin(axis=1)]
    return np.asarray(np.bincount(nearest, weights, len(rows)) / weights.sum())
