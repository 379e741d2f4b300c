"""The short trees that come closest to a full policy's expected losses.

To the solver and the certifier, a table W still stands for a rule: the tree, among those grown, of least expected W.
"""

from dataclasses import replace
from functools import lru_cache
from math import ceil, log2

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.basics.errors import held_warnings
from minrisk.decision.belief import Belief
from minrisk.decision.decider import Decider
from minrisk.decision.scored import Scored
from minrisk.evidence.calibration.maps import Uncalibrated
from minrisk.evidence.features import read_once
from minrisk.evidence.forecaster import Forecaster
from minrisk.evidence.models.forks import Fork, leaves_of, merged, paths
from minrisk.evidence.models.short_rule import ShortForecast, ShortRule
from minrisk.learn.conditions import Conditions
from minrisk.solver.dual import optimise
from minrisk.solver.goal import Dual, Goal
from minrisk.solver.guarantee.certify import without_counted_actions
from minrisk.solver.regret import goal_in_regrets, sample_in_regrets
from minrisk.solver.sample import Sample
from minrisk.theory.loss_values import LossValues, regret
from minrisk.theory.predictive import Predictive
from minrisk.theory.rule import PureRule, TableRule

_MOST_ROWS, _MOST_COLUMNS, _CUTS = 5_000, 60, 24
_ROWS_A_LEAF_MUST_GAIN = 10
"""A leaf that gains less than the regret of so many average rows is mostly fitted to their luck."""
_BEAMS = (3, 2)
_ROUNDS = 3
_SLICES, _BARRED = 100, 1e3
_STRICTNESS = (0.0, 0.5, 0.75, 1.3, 1.7, 2.5, 5.0)
"""Multiples of the limits' prices. The labels, or a proof, may ask for a stricter tree than the posteriors do."""


class ShortRules:
    """Trees of up to `leaves` leaves, on the columns that `full` reads, grown on `cases` as it scored them."""

    def __init__(self, full: Decider, goal: Goal, cases: Scored, leaves: int, seed: int) -> None:
        self._full, self._goal, self._leaves = full, goal, leaves
        self._cases, self._weights = _telling_rows(full, goal, cases, seed)
        self._posteriors = full.belief.posterior(self._cases.raw)
        self._grown: dict[int, list[tuple[Fork | None, Floats]]] = {size: [] for size in range(1, leaves + 1)}
        """By the most leaves: each tree, with which of its leaves holds each row, leaves × rows."""
        names = list(dict.fromkeys(full.evidence.columns + full.table_columns))
        rows, costs = read_once(self._cases.rows), self._costs(full.rule.parts[0])
        if len(names) > _MOST_COLUMNS:
            worth = {name: Conditions(full, rows, [name], costs, _CUTS // 3).contrast(costs) for name in names}
            names = sorted(names, key=lambda name: -worth[name])[:_MOST_COLUMNS]
        self._conditions = Conditions(full, rows, names, costs, _CUTS)
        if goal.is_plain:
            self._grow(TableRule.plain(*goal.correct.T.shape))
        else:
            self._grow_towards_limits()

    def sample(self, size: int, cases: Scored) -> Sample:
        """The cases as the solver sees them, if a rule may have `size` leaves."""
        values, leaves = self._conditions.read(cases.rows), dict[int, Ints]()

        @lru_cache(maxsize=1)
        def actions(rule: PureRule) -> Ints:
            root, chosen = self._best(size, rule)
            if id(root) not in leaves:
                leaves[id(root)] = leaves_of(root, values, len(cases)).astype(np.uint8)
            return chosen[leaves[id(root)]]

        return replace(self._full.belief.sample(cases, self._goal), ranks_only=False, restricted=actions)

    def belief(self, size: int, rule: PureRule) -> Belief:
        """The tree that `rule` stands for, with its leaves that agree merged."""
        root, chosen = self._best(size, rule)
        root, actions = merged(root, chosen.tolist())
        joint, tables = self._conditions.members(root)[:, None] * (self._posteriors.T * self._weights), None
        masses = joint.sum(axis=2).clip(1e-12)
        if self._full.table_columns and self._full.forecast is None:
            tables = np.einsum("kcn,lcn->lkc", self._table(rule).by_row, joint, optimize=True) / masses[:, None]
        read = {fork.column for path in paths(root) for fork, _ in path}
        features = tuple(feature for feature in self._conditions.features if feature.column in read)
        evidence = ShortRule(features=features, root=root, actions=np.array(actions), masses=masses, tables=tables)
        if (forecast := self._full.forecast) is not None:
            return replace(forecast, evidence=self._with_forecasts(evidence, forecast.evidence, joint[:, 0]))
        return Belief(evidence, Uncalibrated(), self._full.prior, self._full.prior)

    def _with_forecasts(self, tree: ShortRule, full: Forecaster, members: Floats) -> ShortForecast:
        def of_leaves(own: Predictive) -> Predictive:
            if self._full.classes:
                return Predictive(own.values, own.chances @ members.T / members.sum(axis=1))
            return Predictive.joined([own.take(np.flatnonzero(one)).pooled(one[one > 0], _SLICES) for one in members])

        pairs = [np.broadcast_arrays(one.values, one.chances) for one in map(of_leaves, full.predict(self._cases.rows))]
        values, chances = np.array(pairs).swapaxes(0, 1)
        return ShortForecast(tree=tree, values=values, chances=chances)

    def _grow_towards_limits(self) -> None:
        """From the full policy's prices. Each round grows a tree for the prices that the trees so far call for."""
        goal, cases = goal_in_regrets(self._goal), replace(self._cases, labels=None, weights=self._weights)
        free = self._full.belief.sample(cases, self._goal)
        for sample in (free, *[self.sample(self._leaves, cases)] * _ROUNDS):
            with held_warnings():
                optimum = optimise(goal, sample_in_regrets(goal, sample).under_posteriors(), precision=0.02)
            self._grow(optimum.trials.rule(optimum.dual))
        if goal.constraints:
            # A limit that the posteriors find slack may still bind on the labels.
            prices = np.where(optimum.dual.multipliers.any(), optimum.dual.multipliers, _spread(self._cases) / 10)
            for strictness in _STRICTNESS:
                self._grow(optimum.trials.rule(Dual(optimum.dual.prior, strictness * prices)))
        if goal.certified:
            # If nothing can be proved, the other actions need conditions of their own.
            for trial in without_counted_actions(optimum.trials, optimum.dual):
                self._grow(trial.rule)

    def _grow(self, rule: PureRule) -> None:
        beams = _BEAMS + (1,) * (ceil(log2(self._leaves)) - 3)
        trees = self._conditions.best_trees(
            self._costs(rule), self._leaves, beams, _ROWS_A_LEAF_MUST_GAIN / len(self._cases)
        )
        for size, root in enumerate(trees, 1):
            if all(root != other for other, _ in self._grown[size]):
                self._grown[size].append((root, self._conditions.members(root)))

    def _best(self, size: int, rule: PureRule) -> tuple[Fork | None, Ints]:
        costs = self._costs(rule)
        by_leaf = [(root, members @ costs) for root, members in self._grown[size]]
        root, own = min(by_leaf, key=lambda tree: tree[1].min(axis=1).sum())
        return root, own.argmin(axis=1)

    def _table(self, rule: PureRule) -> LossValues:
        return self._full.belief.table(rule, self._cases.losses).regret()

    def _costs(self, rule: PureRule) -> Floats:
        return _finite(self._table(rule).conditional_risk(self._posteriors)) * self._weights[:, None]


def _finite(regrets: Floats) -> Floats:
    """An action that the log hardly tried on a row costs more there than a tree can gain on many other rows."""
    is_barred = np.isinf(regrets)
    return np.where(is_barred, _BARRED * (regrets[~is_barred].max() or 1.0), regrets) if is_barred.any() else regrets


def _spread(cases: Scored) -> float:
    return float(np.ptp(cases.losses.by_row.mean(axis=2)))


def _telling_rows(full: Decider, goal: Goal, cases: Scored, seed: int) -> tuple[Scored, Floats]:
    """Some rows, and weights that make them stand for all. Half go by how much a rule can gain on them."""
    weights = np.ones(len(cases)) * full.belief.sample(cases, goal).reweighted()
    weights /= weights.sum()
    if len(cases) <= _MOST_ROWS:
        return cases, weights
    regrets = regret(_finite(full.step_risks(0, cases)).T) * weights
    gains = regrets[regrets.sum(axis=1).argmin()]
    chances = (_MOST_ROWS / 2 * (weights + gains / (gains.sum() or 1))).clip(max=1)
    kept = np.flatnonzero(np.random.default_rng([seed, 4]).random(len(cases)) < chances)
    return cases.take(kept), weights[kept] / chances[kept]
