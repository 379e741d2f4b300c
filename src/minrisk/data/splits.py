"""Every way of splitting cases into some to learn from and some to measure on."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from minrisk.basics.arrays import Ints
from minrisk.basics.errors import InputError
from minrisk.basics.messages import option
from minrisk.basics.size_limits import check_limit
from minrisk.data.cases import Cases
from minrisk.data.periods import period_starts

_ENOUGH_TO_LEARN = 10
_MOST_PERIODS = 1_000


class Split(NamedTuple):
    """Positions of cases, ascending."""

    train: Ints
    test: Ints

    @classmethod
    def holding_out(cls, test: Ints, count: int) -> "Split":
        return cls(np.delete(np.arange(count), test), test)


class WarmUp(Split):
    """Scores the earliest cases of a backtest, so that its first period can be calibrated. It measures nothing."""


Splitter: TypeAlias = Callable[[Cases], list[Split]]
"""No case is tested twice. There may be no splits at all."""


def splitter_of(count: Any, seed: int, delay: float = 0.0) -> Splitter:
    """For the argument `folds`: so many folds or, where the cases have times, so many periods."""
    if isinstance(count, bool) or not isinstance(count, int | np.integer) or count < 0 or count == 1:
        raise InputError(f"folds is {count!r}. Give a whole number, 2 or more, or 0 to skip cross-validation.")

    def splitter(cases: Cases) -> list[Split]:
        if not count:
            return []
        return folds(cases, int(count), seed) if cases.times is None else backtest(cases, int(count), delay, seed)

    return splitter


def measuring(splits: Sequence[Split]) -> list[Split]:
    return [split for split in splits if not isinstance(split, WarmUp)]


def folds(cases: Cases, count: int, seed: int) -> list[Split]:
    """Each case is tested once, and each fold has about the same class shares."""
    if cases.groups is None:
        shuffled = np.random.default_rng(seed).permutation(len(cases))
        dealt = shuffled[np.argsort(cases.known_labels[shuffled], kind="stable")]
        tests = [np.sort(dealt[fold::count]) for fold in range(min(count, len(cases)))]
    else:
        tests = _group_folds(cases, cases.groups, count, seed)
    return [Split.holding_out(test, len(cases)) for test in tests]


def backtest(cases: Cases, count: int, delay: float, seed: int) -> list[Split]:
    """Test on each of `count` periods, after training on the cases whose labels had arrived before it began.

    The period before them all is for training only, as is any other that comes too early to learn two classes: a
    fit to a handful of cases would say nothing of the policy.
    """
    assert cases.times is not None
    check_limit(count, _MOST_PERIODS, "periods to backtest", f"Give fewer with {option('folds')}.")
    times = cases.times.values
    distinct, rows = np.unique(times, return_counts=True)
    starts = period_starts(distinct, rows.astype(float), cases.times.are_dates, count + 1)
    periods = [
        Split(np.flatnonzero(times < start - delay), np.flatnonzero((times >= start) & (times < stop)))
        for start, stop in pairwise([*starts[1:], np.inf])
    ]
    learnt = [_learnt_from(cases, split.train) for split in periods]
    fewest = _ENOUGH_TO_LEARN if max(learnt, default=0) >= _ENOUGH_TO_LEARN else 2
    splits = [split for split, draws in zip(periods, learnt, strict=True) if draws >= fewest]
    if not splits:
        why = "all the rows have one time" if len(distinct) == 1 else "no period has earlier labels of two classes"
        remedy = f"Shorten {option('delay')}, or give rows" if delay else "Give rows"
        raise InputError(f"A backtest fits on the past, and here {why}. {remedy} that cover a longer time.")
    first = splits[0].train
    one, other = (WarmUp(first[train], first[test]) for train, test in folds(cases.take(first), 2, seed))
    awaiting_labels = np.setdiff1d(np.flatnonzero(times < times[splits[0].test].min()), first)
    return [WarmUp(one.train, np.union1d(one.test, awaiting_labels)), other, *splits]


def scored_alike(cases: Cases, splits: Sequence[Split], train: Ints) -> Ints:
    """Those of `train` whose scores came from a fit that is much like one to all of `train`.

    A backtest's first fits may have seen very few cases. What would correct their scores would spoil a later fit's.
    """
    if cases.times is None or not splits:
        return train
    enough = min(0.45 * _learnt_from(cases, train), 5 * _ENOUGH_TO_LEARN)
    alike = [split.test for split in splits if _learnt_from(cases, split.train) >= enough]
    return np.intersect1d(train, np.concatenate([train[:0], *alike]))


def _learnt_from(cases: Cases, train: Ints) -> int:
    """The independent draws of the second commonest class."""
    return int(np.sort(cases.take(train).independent_draws)[-2:][0])


def holdout(cases: Cases, sizes: Ints, seed: int, *, by_class: bool = True) -> Split:
    """Test on about `sizes[j]` independent draws of each class j, at random. Smaller sizes give a subset of them.

    Without `by_class`, and always with groups, every case has the same chance of being tested, whatever its class.
    """
    units = np.arange(len(cases)) if cases.groups is None else np.unique(cases.groups, return_inverse=True)[1]
    place = np.random.default_rng([seed, 1]).permutation(units.max() + 1)[units]
    if cases.groups is not None or not by_class:
        share = float((sizes / np.maximum(cases.independent_draws, 1)).max())
        return Split.holding_out(np.flatnonzero(place < _enough(cases, place, sizes, share)), len(cases))
    shuffled = np.argsort(place)
    of_classes = (shuffled[cases.known_labels[shuffled] == j][:size] for j, size in enumerate(sizes))
    return Split.holding_out(np.sort(np.concatenate(list(of_classes))), len(cases))


def _enough(cases: Cases, place: Ints, sizes: Ints, share: float) -> float:
    """How far along the shuffled rows or groups to go. A class that needs over half has its own draws counted."""
    reach = share * (place.max() + 1)
    for j in np.flatnonzero(2 * sizes > cases.independent_draws):
        reach = max(reach, np.unique(place[cases.labels == j])[sizes[j] - 1] + 1)
    return reach


def _group_folds(cases: Cases, groups: Ints, count: int, seed: int) -> list[Ints]:
    """Groups are ranked by the rarest class that they hold, and by how much of it; then dealt out to and fro."""
    distinct, group = np.unique(groups, return_inverse=True)
    if len(distinct) < 2:
        raise InputError("The rows to cross-validate on are all in one group. Give rows of two groups or more.")
    rarity = np.argsort(np.argsort(cases.class_weight, kind="stable"))[cases.known_labels]
    rarest = np.full(len(distinct), cases.class_count)
    np.minimum.at(rarest, group, rarity)
    held = np.bincount(group, rarity == rarest[group])
    # The jitter lets the seed matter, while groups of like size still go to different folds.
    order = np.lexsort((-held * np.random.default_rng(seed).uniform(1, 1.5, len(held)), rarest))
    count = min(count, len(distinct))
    turn = np.argsort(order) % (2 * count)
    fold = np.minimum(turn, 2 * count - 1 - turn)[group]
    return [np.flatnonzero(fold == number) for number in range(count)]
