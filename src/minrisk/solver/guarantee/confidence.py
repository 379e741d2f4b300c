"""Upper confidence bounds on a rule's limits, from rows that had no say in the rule."""

from collections.abc import Callable
from functools import cache
from typing import TypeAlias

import numpy as np

from minrisk.basics.arrays import Bools, Floats
from minrisk.limits.limit import Limit
from minrisk.solver.constraint import ALL_ROWS, Constraint
from minrisk.solver.goal import Goal
from minrisk.solver.populations.rows import Sample
from minrisk.stats.betting import mean_upper_bound
from minrisk.stats.binomial import upper_bound
from minrisk.theory.rule import PureRule, TableRule

Counter: TypeAlias = Callable[[Bools, int], Floats]
"""From a c × k mask and a group, how many such rows there are: in each cluster or, without clusters, in all."""


class Certifier:
    """With `known_prior`, the rows' class shares say nothing, so a rate over several classes is bounded by parts."""

    def __init__(self, goal: Goal, sample: Sample, known_prior: Floats | None) -> None:
        assert sample.labels is not None
        assert goal.confidence is not None
        self.goal, self.sample, self.alpha = goal, sample, 1 - goal.confidence
        self._labels, self._prior, self._population = sample.labels, known_prior, sample.under_labels()
        self._class_rows, self._clusters = np.bincount(self._labels, minlength=len(goal.correct)).astype(float), None
        if sample.clusters is not None:
            codes = np.unique(sample.clusters, return_inverse=True)[1]
            self._clusters = np.random.default_rng(0).permutation(codes.max() + 1)[codes]
        self._any_rule = self._counter(TableRule.constant(0, *goal.correct.T.shape))

    def draws(self, constraint: Constraint, group: int) -> int:
        """How many independent rows or clusters of a group could meet the limit's condition."""
        counts = self._any_rule(np.broadcast_to(constraint.limit.classes[:, None], constraint.given.shape), group)
        return int(counts.sum() if self._clusters is None else np.count_nonzero(counts))

    def upper_bounds(self, rule: PureRule) -> dict[int, float]:
        """For each certified limit, by position, a value that the rule's true one exceeds with a chance of `alpha`."""
        count = self._counter(rule)

        @cache
        def most(limit: Limit, group: int, is_complement: bool) -> float:
            one = firsts[limit]
            counted = one.given & ~one.counted if is_complement else one.counted
            return self._most(count, counted, one.given, group, self.alpha / (1 if one.rival is None else 2))

        bounds, firsts = {}, {one.limit: one for one in self.goal.certified.values()}
        for position, one in self.goal.certified.items():
            rival = None if one.rival is None else 1 - most(one.limit, one.rival, True)
            bounds[position] = one.combined(most(one.limit, one.group, False), rival)
        return bounds

    def _most(self, count: Counter, counted: Bools, given: Bools, group: int, alpha: float) -> float:
        """An upper bound on P(counted | given, group)."""
        classes = np.flatnonzero(given.any(axis=1))
        if self._prior is None or len(classes) == 1:
            return self._share_at_most(count(counted, group), count(given, group), alpha)
        # The rate is A / (A + B). Each class's part of A is bounded from above, and its part of B from below.
        parts = [(j, mask) for mask in (counted, given & ~counted) for j in classes if mask[j].any()]
        above = below = 0.0
        for j, mask in parts:
            own = np.zeros_like(given)
            own[j] = True
            hits, rows = count(mask & own, group), count(own, ALL_ROWS)
            if mask is counted:
                above += self._prior[j] * self._share_at_most(hits, rows, alpha / len(parts))
            else:
                below += self._prior[j] * (1 - self._share_at_most(rows - hits, rows, alpha / len(parts)))
        return above / (above + below)

    def _share_at_most(self, hits: Floats, rows: Floats, alpha: float) -> float:
        if self._clusters is None:
            return upper_bound(hits[0], rows[0], alpha)
        return mean_upper_bound(hits[rows > 0] / rows[rows > 0], alpha)

    def _counter(self, rule: PureRule) -> Counter:
        if self._clusters is None:
            counts = self._population.outcome(rule).joint(self._class_rows).round()
            return lambda mask, group: counts[group][mask].sum(keepdims=True)
        clusters, groups, chosen = self._clusters, self.sample.losses.groups, self._population.choose(rule)

        def by_cluster(mask: Bools, group: int) -> Floats:
            inside = True if groups is None or group == ALL_ROWS else (groups == group).any(axis=1)
            return np.bincount(clusters, mask[self._labels, chosen] & inside).astype(float)

        return by_cluster
