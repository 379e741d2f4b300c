"""Rows as a population for the solver."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from minrisk.basics.arrays import Bools, Floats, Ints
from minrisk.basics.parallel import block_rows, map_blocks
from minrisk.solver.goal import Outcome
from minrisk.solver.trials import blended
from minrisk.stats.thinning import thinned
from minrisk.theory.bayes import bayes_rule_on
from minrisk.theory.exploring import overruled_share
from minrisk.theory.loss_values import LossValues
from minrisk.theory.posterior import log_posterior
from minrisk.theory.rule import PureRule, ThresholdRule


@dataclass(frozen=True, eq=False)
class Sample:
    """Scored rows, as a criterion sees them."""

    log_scores: Floats
    """Calibrated log posteriors under `prior`, up to a constant per row."""
    losses: LossValues
    prior: Floats | None
    """None without labels: then it is the mean posterior."""
    labels: Ints | None = None
    """−1 where a row has none, and nobody knows why."""
    weights: Floats | None = None
    forced: Ints | None = None
    """The action of each novel row, whatever the rule; −1 for the others."""
    odds: Floats | None = None
    """Two classes: the evidence's own log-odds, on which thresholds are set."""
    ranks_only: bool = False
    """Whether `odds` is a score of arbitrary scale, read as it stands in the data."""
    clusters: Ints | None = None
    """A code that rows share if they are not independent of each other."""
    group_count: int = 0
    """How many groups the limits hold in. The rows' own are in `losses`."""
    restricted: Callable[[PureRule], Ints] | None = None
    """Where only some rules are allowed, such as short trees: the rows' actions under the best of those for a W."""
    realised: Floats | None = None
    """Under a forecast: `losses.chances` in hindsight. They are 0 or 1, or else doubly robust scores."""
    least_chance: float | None = None
    """Where they are such scores: the least chance that the log gave to an action taken."""
    untried: Bools | None = None
    """There, n × k: the actions of which the scores are only the model's word."""
    explore: float = 0.0
    """The share of the rows that get another action than the rule's."""

    @property
    def lacks_labels(self) -> bool:
        """Whether some rows have a label, and some none."""
        return self.labels is not None and bool(self.labels.min(initial=0) < 0)

    def thinned(self, most: int) -> "Sample":
        """About `most` rows that stand for all: evenly spaced by weight, in the order of class, group and score."""
        n, classes = self.log_scores.shape
        if n <= most:
            return self
        labels = np.zeros(n, np.intp) if self.labels is None else self.labels % (classes + 1)
        stratum = labels if self.losses.groups is None else labels * self.group_count + self.losses.groups[:, 0]
        logs = log_posterior(self.log_scores)
        rank = np.tanh(np.nan_to_num(logs[:, 1] - logs[:, 0]) / 20) if classes == 2 else np.exp(logs.max(axis=1))
        order, weights = np.argsort(3 * stratum + rank), np.ones(n) if self.weights is None else self.weights
        kept, weights = thinned(stratum, weights, order, most)

        def some(values: np.ndarray | None) -> Any:
            return None if values is None else values[kept]

        whole = self.restricted
        return replace(
            self,
            restricted=None if whole is None else lambda rule: whole(rule)[kept],
            log_scores=self.log_scores[kept],
            losses=self.losses.take(kept),
            weights=weights,
            realised=None if self.realised is None else self.realised[..., kept],
            **{name: some(getattr(self, name)) for name in ("labels", "forced", "odds", "clusters", "untried")},
        )

    def under_posteriors(self) -> "RowPopulation":
        """Each row belongs to each class in proportion to its posterior."""
        # The floor keeps a class that the model rules out everywhere from dividing by zero.
        membership = np.exp(np.maximum(log_posterior(self.log_scores), -100)).T
        return RowPopulation(replace(self, prior=None), membership * self.reweighted(), self.losses.chances)

    def for_costing(self, most: int) -> "RowPopulation":
        """At most so many rows under their posteriors, solved just finely enough to say what a limit costs."""
        population = self.thinned(most).under_posteriors()
        population.tolerance = max(population.tolerance, 1e-5)
        return population

    def under_labels(self, trust: float = 1.0) -> "RowPopulation":
        """With a `trust` below 1, the rest of each row's weight goes by its posteriors, as all of a row
        without a label does.
        """
        assert self.labels is not None
        membership = np.zeros(self.log_scores.T.shape)
        membership[self.labels, np.arange(len(self.labels))] = 1.0 if self.weights is None else self.weights
        if self.lacks_labels:
            unknown = self.labels < 0
            membership[:, unknown] = np.exp(log_posterior(self.log_scores[unknown])).T * membership[-1, unknown]
        if trust < 1:
            labelled = membership.sum(axis=1, keepdims=True)
            expected = np.exp(log_posterior(self.log_scores)).T * self.reweighted()
            total = expected.sum(axis=1, keepdims=True) + 1e-300
            membership = trust * membership + (1 - trust) * expected * labelled / total
        chances = self.losses.chances
        if chances is not None and self.realised is not None:
            chances = self.realised if trust == 1 else trust * self.realised + (1 - trust) * chances
        return RowPopulation(self, membership, chances)

    def reweighted(self) -> Floats | float:
        """The rows' weights, with the classes mixed as under `prior`."""
        weights = 1.0 if self.weights is None else self.weights
        if self.labels is None or self.prior is None or self.lacks_labels:
            return weights
        return weights * (self.prior / np.bincount(self.labels, self.weights, len(self.prior)))[self.labels]


class RowPopulation:
    """`membership`, c × n, says how much of each row belongs to each class. A forecast has `chances` too."""

    is_continuous = False

    def __init__(self, sample: Sample, membership: Floats, chances: Floats | None = None) -> None:
        mass = membership.sum(axis=1)
        self.prior = mass / mass.sum() if sample.prior is None else sample.prior
        # Small problems are cheap to finish; on large ones the last digits are far below the sampling error.
        self.tolerance = 1e-7 if membership.size <= 20_000 and len(mass) <= 20 else 9e-5
        self._sample, self._losses, self._chances = sample, sample.losses, chances
        self._membership = np.ascontiguousarray(membership / mass[:, None])
        self._logs = np.ascontiguousarray(log_posterior(sample.log_scores).T)
        self._posteriors = np.exp(self._logs)
        mean_loss = self._losses.class_means(self._membership)
        self.loss_range = float(np.ptp(mean_loss)) or 1.0

    def choose(self, rule: PureRule, span: slice = slice(None)) -> Ints:
        """The action of each of these rows."""
        if self._sample.restricted is not None:
            chosen = self._sample.restricted(rule)[span]
        elif isinstance(rule, ThresholdRule):
            assert self._sample.odds is not None
            chosen = rule.choose(self._sample.odds[span])
        else:
            regrets = rule.regrets(self._losses.take(span))
            chosen = bayes_rule_on(self._posteriors[:, span], self._logs[:, span], regrets)
        forced = self._sample.forced
        return chosen if forced is None else np.where(forced[span] < 0, chosen, forced[span])

    def outcome(self, rule: PureRule) -> Outcome:
        own = self._outcome_of(partial(self.choose, rule))
        if not self._sample.explore:
            return own
        overruled = overruled_share(self._sample.explore, self._losses.shape[0])
        return blended([own, self._at_random], np.array([1 - overruled, overruled]))

    @cached_property
    def _at_random(self) -> Outcome:
        """That of drawing each row's action from them all."""
        actions, rows = self._losses.shape[0], self._logs.shape[1]
        each = [self._outcome_of(np.full(rows, action).__getitem__) for action in range(actions)]
        return blended(each, np.full(actions, 1 / actions))

    def _outcome_of(self, choose: Callable[[slice], Ints]) -> Outcome:
        (actions, classes), groups = self._losses.shape, self._sample.group_count

        def of_block(start: int, stop: int) -> Outcome:
            span = slice(start, stop)
            losses, chosen, membership = self._losses.take(span), choose(span), self._membership[:, span]
            in_states, count = membership, actions
            if self._chances is not None:
                risk = membership @ losses.of_actions(chosen)[0]
                in_states = membership * LossValues(self._chances[..., span]).of_actions(chosen)
                if losses.amounts is not None:
                    chosen, count = np.zeros_like(chosen), 1
            taken = (chosen == np.arange(count, dtype=chosen.dtype)[:, None]).astype(float)
            rate, by_group = in_states @ taken.T, None
            if losses.groups is not None:
                cells = losses.groups.T * count + chosen
                by_class = [sum(np.bincount(cell, own, groups * count) for cell in cells) for own in in_states]
                by_group = np.array(by_class).reshape(-1, groups, count).swapaxes(0, 1)
            if losses.is_fixed:
                risk = (rate * losses.array.T).sum(axis=1)
            elif self._chances is None:
                risk = np.einsum("kcn,kn,cn->c", losses.array, taken, membership)
            return Outcome(rate, risk, by_group)

        width = actions + classes if self._losses.is_fixed and not groups else actions * classes
        blocks = map_blocks(of_block, self._logs.shape[1], block_rows(width))
        return blocks[0] if len(blocks) == 1 else blended(blocks, np.ones(len(blocks)))
