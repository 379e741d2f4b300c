"""Tests that are all chosen beforehand: what they are worth, and the best set of them."""

import heapq
from collections.abc import Callable

import numpy as np

from minrisk.basics.arrays import Floats
from minrisk.exact.sequential.chain import Work
from minrisk.exact.sequential.experiment import NEGLIGIBLE, joint, keys_of, merged, relative_logs, totals_by
from minrisk.exact.sequential.induction import Design, Stakes
from minrisk.exact.sequential.kernel import binned, ratios_of

_MOST_PAIRS = 2**17
_FEW = 2**8
_BINS = 2**14
_FARTHEST = 60.0
_SET_WORK, _MOST_WORK = 1_000, 6_000_000

LossAfter = Callable[[Floats], float]
"""From P(all that is seen | j), results × c, to what acting on it loses."""


def regret_after(stakes: Stakes, masses: Floats) -> float:
    """The mean regret of the best action for each result. With nothing bought, that is the EVPI."""
    return float(stakes.stop_regret(masses).sum())


def sample_information(design: Design, stakes: Stakes) -> Floats:
    """EVSI: by how much one use of each test lowers the risk, before its price."""
    before = regret_after(stakes, design.free.masses)
    gains = np.array([before - regret_after(stakes, together(design.free.masses, one.masses)) for one in design.tests])
    return np.where(gains > 1e-12 * before, gains, 0.0)


def best_fixed_set(design: Design, stakes: Stakes, loss_after: LossAfter) -> tuple[tuple[int, ...], float]:
    """The uses of each test, and their mean price plus the loss after them. It may raise `TooLargeError`.

    That total has local minima, so every set is tried that costs less, cheapest first.
    """
    prices, work = stakes.prices.sum(axis=1).tolist(), Work(_MOST_WORK)
    tests = [test.masses for test in design.tests]
    pooled = tests if design.class_count == 2 else [_pooled(test, _FEW) for test in tests]
    best, least = (0,) * len(prices), np.inf
    waiting = [(0.0, 0, best, -1, design.free.masses)]
    while waiting and waiting[0][0] < least * (1 - 1e-10):
        price, count, uses, last, masses = heapq.heappop(waiting)
        if last >= 0:
            test = (tests if len(masses) == 1 else pooled)[last]
            work.spend(_SET_WORK + min(len(masses) * len(test), _MOST_PAIRS if design.class_count > 2 else _BINS))
            masses = together(masses, test)
        if (total := price + loss_after(masses)) < least * (1 - 1e-10):
            best, least = uses, total
        # Adding only the last test or a later one makes each set once.
        for t in range(max(last, 0), len(prices)):
            if uses[t] < design.first[t] and count < design.first[-1]:
                more = (*uses[:t], uses[t] + 1, *uses[t + 1 :])
                heapq.heappush(waiting, (price + prices[t], count + 1, more, t, masses))
    return best, least


def together(first: Floats, second: Floats) -> Floats:
    """Two independent observations as one. If they have too many pairs of results, nearly equal ones are pooled."""
    if min(len(first), len(second)) == 1:
        return joint(first, second)
    if first.shape[1] == 2 and len(first) * len(second) > 4 * _BINS:
        return _convolved(first, second)
    few, many = sorted((first, second), key=len)
    few = _pooled(few, _FEW)
    masses = merged(joint(few, _pooled(many, _MOST_PAIRS // len(few))))
    return masses[masses.max(axis=1) > NEGLIGIBLE**2]


def _pooled(masses: Floats, most: int) -> Floats:
    """At most so many results: those whose beliefs are nearest, by the roots of their shares, become one."""
    if len(masses) <= most:
        return masses
    roots, cells = np.exp(relative_logs(masses) / 2), most / 2
    while True:
        keys, groups = np.unique(keys_of(np.rint(roots * cells)), return_inverse=True)
        if len(keys) <= most:
            return totals_by(groups, masses)
        cells *= min((most / len(keys)) ** 0.5, 0.8)


def _convolved(first: Floats, second: Floats) -> Floats:
    """Two classes: log likelihood ratios add. Results that rule a class out are kept apart."""
    sure, spreads, ends = np.zeros((2, 2)), [], []
    for masses in (first, second):
        ratios = ratios_of(masses)
        is_sure = np.abs(ratios) > _FARTHEST
        sure += (1 - sure.sum(axis=0)) * totals_by((ratios[is_sure] > 0).astype(np.intp), masses[is_sure], 2)
        spreads.append(masses[~is_sure])
        ends.append((ratios[~is_sure].min(initial=0), ratios[~is_sure].max(initial=0)))
    spacing = max(float(np.diff(ends).sum()), 1e-9) / (_BINS - 8)
    counts = [int((high - low) / spacing) + 3 for low, high in ends]
    spectra = [
        np.fft.rfft(binned(masses, spacing, int(np.floor(low / spacing)), count), _BINS)
        for masses, (low, _), count in zip(spreads, ends, counts, strict=True)
    ]
    sums = np.fft.irfft(spectra[0] * spectra[1]).T
    # Far in a tail, one class's mass is lost in the transform's rounding.
    masses = np.vstack([sure, np.where(sums > NEGLIGIBLE / 100, sums, 0.0)])
    return masses[masses.any(axis=1)]
