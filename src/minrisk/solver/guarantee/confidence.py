"""Upper confidence bounds on a rule's limits, from rows that had no say in the rule."""

from collections.abc import Callable
from functools import cache, cached_property
from typing import TypeAlias

import numpy as np

from minrisk.basics.arrays import Bools, Floats, Ints
from minrisk.limits.limit import Limit, with_unknown
from minrisk.solver.constraint import ALL_ROWS, Constraint
from minrisk.solver.goal import Goal
from minrisk.solver.sample import Sample
from minrisk.stats.betting import betting_upper_bound
from minrisk.stats.binomial import clustered_upper_bound, normal_upper_bound
from minrisk.stats.binomial import upper_bound as binomial_upper_bound
from minrisk.theory.exploring import overruled_share
from minrisk.theory.loss_values import LossValues
from minrisk.theory.rule import PureRule

_EXPLORING_SEED = 0x6578706C6F7265
"""No seed that a user would have drawn the rows with."""

Counter: TypeAlias = Callable[[Bools, int], Floats]
"""How many rows of a group are in some cells: in each cluster or, without clusters, in all.

The cells are (c + 1) × k. The last row is for the rows that have no label, or whose log never tried their action.
"""


class Certifier:
    """With `known_prior`, the rows' class shares say nothing, so a rate over several classes is bounded by parts.

    `under_quotas` gives the rows' actions once a rule's quotas are enforced, where that could raise a rate. A rule must
    then pass both ways, since a quota does not bind in every period.

    `replayed` gives them where tests come first. A row that lacks a result which is ordered stops at some test.
    """

    def __init__(
        self,
        goal: Goal,
        sample: Sample,
        known_prior: Floats | None,
        under_quotas: Callable[[PureRule], Ints] | None = None,
        replayed: Callable[[PureRule], Ints] | None = None,
    ) -> None:
        assert sample.labels is not None
        assert goal.confidence is not None
        self.goal, self.sample, self.alpha, self.under_quotas = goal, sample, 1 - goal.confidence, under_quotas
        self._prior, self._choose = known_prior, replayed or sample.under_labels().choose
        self.labels = sample.labels % (len(goal.correct) + 1)
        self._clusters = None if sample.clusters is None else np.unique(sample.clusters, return_inverse=True)[1]
        if sample.least_chance is not None and self._clusters is None:
            self._clusters = np.random.default_rng(0).permutation(len(self.labels))
        self._any_rule = self._counter(np.zeros(len(self.labels), np.intp))

    def aiming_at(self, goal: Goal, replayed: Callable[[PureRule], Ints] | None = None) -> "Certifier":
        return Certifier(goal, self.sample, self._prior, self.under_quotas, replayed or self._choose)

    def draws(self, constraint: Constraint, group: int) -> int:
        """How many independent rows or clusters of a group could meet the limit's condition."""
        classes = np.append(constraint.limit.classes, constraint.limit.classes.all())
        counts = self._any_rule(np.outer(classes, np.ones(constraint.given.shape[1], bool)), group)
        return round(counts.sum()) if self._clusters is None else int(np.count_nonzero(counts))

    def effective_draws(self, constraint: Constraint, group: int) -> int:
        """Where only the action taken shows its outcome, about one row in k tells what a rule would bring."""
        is_weighted = self.sample.least_chance is not None and constraint.limit.reads_classes
        return max(self.draws(constraint, group) // (constraint.given.shape[1] if is_weighted else 1), 1)

    def upper_bounds(self, rule: PureRule) -> Floats:
        """For each constraint, a value that the rule's true one exceeds with a chance of `alpha`; −∞ if uncertified."""
        chosen = self._choose(rule)
        if self.goal.explore:
            chosen = np.where(self._overruled < 0, chosen, self._overruled)
        bounds = self._bounds(self._counter(chosen))
        if self.under_quotas is None:
            return bounds
        return np.fmax(bounds, self._bounds(self._counter(self.under_quotas(rule))))

    @cached_property
    def _overruled(self) -> Ints:
        """The action that exploring forces on a row, or −1. Drawn as in service, so the counts stay binomial."""
        actions, random = len(self.goal.loss.actions), np.random.default_rng(_EXPLORING_SEED)
        is_overruled = random.random(len(self.labels)) < overruled_share(self.goal.explore, actions)
        return np.where(is_overruled, random.integers(actions, size=len(self.labels)), -1)

    def _bounds(self, count: Counter) -> Floats:
        @cache
        def most(limit: Limit, group: int, is_complement: bool) -> float:
            one = firsts[limit]
            counted = one.given & ~one.counted if is_complement else one.counted
            # A row that stops at a test counts as whichever action would be worst for the limit.
            is_test, may_count = np.arange(counted.shape[1]) >= len(limit.actions), counted.any(axis=1, keepdims=True)
            must_meet = limit.given.all(axis=1, keepdims=True)
            counted, given = counted | (is_test & may_count), one.given | (is_test & (may_count | must_meet))
            alpha = self.alpha / (1 if one.rival is None else 2)
            if self.sample.least_chance is None or not limit.reads_classes:
                return self._most(count, counted, given, group, alpha)
            hits, rows = (count(mask, group) for mask in with_unknown(counted, given))
            if self.sample.clusters is not None:
                return normal_upper_bound(hits, rows, alpha)
            near = one.bound if one.rival is None else 0.5
            return betting_upper_bound(hits, rows, 1 / self.sample.least_chance, alpha, near)

        firsts = {one.limit: one for one in self.goal.certified.values()}
        bounds = np.full(len(self.goal.constraints), -np.inf)
        for position, one in self.goal.certified.items():
            rival = None if one.rival is None else 1 - most(one.limit, one.rival, True)
            bounds[position] = one.combined(most(one.limit, one.group, False), rival)
        return bounds

    def _most(self, count: Counter, counted: Bools, given: Bools, group: int, alpha: float) -> float:
        """An upper bound on P(counted | given, group)."""
        classes = np.flatnonzero(given.any(axis=1))
        if self._prior is None or len(classes) == 1:
            counted, given = with_unknown(counted, given)
            return self._share_at_most(count(counted, group), count(given, group), alpha)
        # The rate is A / (A + B). Each class's part of A is bounded from above, and its part of B from below.
        parts = [(j, mask) for mask in (counted, given & ~counted) for j in classes if mask[j].any()]
        above = below = 0.0
        for j, mask in parts:
            own = np.zeros((len(given) + 1, given.shape[1]), dtype=bool)
            own[j] = True
            hits, rows = count(own & mask[j], group), count(own, ALL_ROWS)
            if mask is counted:
                above += self._prior[j] * self._share_at_most(hits, rows, alpha / len(parts))
            else:
                below += self._prior[j] * (1 - self._share_at_most(rows - hits, rows, alpha / len(parts)))
        return above / (above + below)

    def _share_at_most(self, hits: Floats, rows: Floats, alpha: float) -> float:
        if self.sample.clusters is None:
            return binomial_upper_bound(hits.sum().round(6), rows.sum().round(6), alpha)
        return clustered_upper_bound(hits, rows, alpha)

    def _counter(self, chosen: Ints) -> Counter:
        (classes, actions), groups, clusters = self.goal.correct.shape, self.sample.losses.groups, self._clusters
        cells, in_states = self.labels * actions + chosen, None
        if (realised := self.sample.realised) is not None:
            untried = self.sample.untried
            is_unknown = np.zeros(len(chosen), bool) if untried is None else untried[np.arange(len(chosen)), chosen]
            in_states = np.vstack([LossValues(realised).of_actions(chosen) * ~is_unknown, is_unknown])
            cells = chosen if self.sample.losses.amounts is None else np.zeros_like(chosen)

        @cache
        def inside(group: int) -> Bools | slice:
            return slice(None) if groups is None or group == ALL_ROWS else (groups == group).any(axis=1)

        @cache
        def by_cell(group: int) -> Floats:
            return np.bincount(cells[inside(group)], minlength=(classes + 1) * actions).astype(float)

        def count(mask: Bools, group: int) -> Floats:
            if clusters is None and in_states is None:
                return by_cell(group)[mask.ravel()].sum(keepdims=True)
            rows = inside(group)
            hits = mask.ravel()[cells] if in_states is None else (mask[:, cells] * in_states).sum(axis=0).round(9)
            if clusters is None:
                return np.array([hits[rows].sum()])
            return np.bincount(clusters[rows], hits[rows], clusters.max() + 1).astype(float)

        return count
