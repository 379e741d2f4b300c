"""Cases with their losses, and then with their scores: what a rule is found on, and what it is judged on."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.data.cases import Cases
from minrisk.data.grouping import Grouping
from minrisk.data.rows import Rows
from minrisk.evidence.base import Evidence
from minrisk.evidence.sequential.base import Results, SequentialEvidence
from minrisk.theory.loss_values import LossValues
from minrisk.theory.next_step import stages_of


@dataclass(frozen=True, eq=False, kw_only=True)
class CostedCases(Cases):
    losses: LossValues
    """λ, as it is known when deciding."""
    realised: LossValues | None = None
    """What each action really cost, where that is known only afterwards."""

    @property
    def paid(self) -> LossValues:
        """The loss that the figures come from."""
        return self.realised or self.losses

    def mean_loss(self) -> Floats:
        """E[λ_ij | j], k × c; without labels, the mean over all the rows."""
        if self.losses.is_fixed:
            return self.losses.array
        members = True if self.labels is None else self.labels == np.arange(self.class_count)[:, None]
        return self.losses.class_means(self.row_weights * members)

    def scored_by(self, evidence: Evidence, with_densities: bool) -> "Scored":
        if isinstance(evidence, SequentialEvidence):
            tested = Tested.of(evidence, self.rows, np.zeros((len(self), len(evidence.tests)), dtype=np.intp))
            return self.viewed_as(Scored, raw=tested.log_scores(), tested=tested)
        densities = evidence.in_blocks(evidence.log_likelihood, self.rows) if with_densities else None
        return self.viewed_as(Scored, raw=evidence.in_blocks(evidence.log_scores, self.rows), log_likelihood=densities)


@dataclass(frozen=True, eq=False)
class Tested:
    """How far the rows `index` of `results` have got with their tests."""

    results: Results
    index: Ints
    prices: LossValues
    held: Ints
    """The uses that the rows hold a result of, or word that it gave none."""
    uses: Ints
    """n × tests. A use beyond a row's results gave nothing, and −1 stands for a refusal. Either closes the test."""

    @classmethod
    def of(cls, evidence: SequentialEvidence, rows: Rows, uses: Ints | None) -> "Tested":
        results = evidence.results(rows)
        held = results.counts + evidence.closed(rows)
        return cls(results, np.arange(len(rows)), evidence.prices(rows), held, held if uses is None else uses)

    def take(self, index: Ints | slice) -> "Tested":
        return Tested(self.results, self.index[index], self.prices.take(index), self.held[index], self.uses[index])

    @cached_property
    def seen(self) -> Ints:
        """How many results of each test are in view."""
        return self.uses.clip(0, self.results.counts[self.index])

    def log_scores(self) -> Floats:
        return self.results.log_scores(self.index, self.seen)

    def stages(self, first: Floats) -> Floats:
        used = self.uses.clip(0, first[:-1])
        return stages_of(np.where(self.uses == self.seen, first[:-1] - used, 0.0), first[-1] - used.sum(axis=1))


@dataclass(frozen=True, eq=False, kw_only=True)
class Scored(CostedCases):
    raw: Floats
    """The evidence's own log scores, n × c."""
    log_likelihood: Floats | None = None
    tested: Tested | None = None

    def after(self, uses: Ints) -> "Scored":
        """With the results of just these `uses` in view."""
        if self.tested is None or np.array_equal(uses, self.tested.uses):
            return self
        tested = replace(self.tested, uses=uses)
        return replace(self, raw=tested.log_scores(), tested=tested)


def with_groups(values: LossValues, grouping: Grouping | None, rows: Rows) -> LossValues:
    return values if grouping is None else replace(values, groups=grouping.groups(rows))
