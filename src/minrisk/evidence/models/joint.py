"""Class densities that are joint over the continuous columns, and naive over the categorical and binary ones."""

from abc import abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.basics.record import require
from minrisk.data.rows import Rows
from minrisk.evidence.base import Training
from minrisk.evidence.contributions import Contributions
from minrisk.evidence.features import Composite, Names, training_matrix
from minrisk.evidence.models.naive_bayes import NaiveBayes, NormalTerm, fit_naive_bayes
from minrisk.evidence.thinning import capped_by_class, distinct_rows


class JointClasses(Composite):
    """p(x|j) = p(`features`|j) · p(the other columns|j). The prior is that of `discrete`."""

    has_densities: ClassVar[bool] = True
    origin: ClassVar[str] = "the prior"
    features: Names
    discrete: NaiveBayes

    def model_post_init(self, _: object) -> None:
        require(sorted(self.features + self.discrete.columns) == sorted(self.inputs), "each input must have one model")

    @property
    def class_count(self) -> int:
        return self.discrete.class_count

    @abstractmethod
    def joint_log_density(self, rows: Rows) -> Floats:
        """log p(`features`|j), n × c. There is at least one feature."""

    @abstractmethod
    def joint_parts(self, rows: Rows) -> Floats:
        """`joint_log_density` as a sum over the features, d × c × n."""

    def contributions(self, rows: Rows) -> Contributions:
        parts = np.empty((len(self.inputs), self.class_count, len(rows)))
        parts[self.positions_of(self.discrete.columns)] = self.discrete.log_likelihood_parts(rows)
        if self.features:
            parts[self.positions_of(self.features)] = self.joint_parts(rows)
        return Contributions(np.log(self.discrete.prior), parts)

    def log_scores(self, rows: Rows) -> Floats:
        return self.log_likelihood(rows) + np.log(self.discrete.prior)

    def log_likelihood(self, rows: Rows) -> Floats:
        return self.discrete.log_likelihood(rows) + (self.joint_log_density(rows) if self.features else 0.0)


class ClassRows(NamedTuple):
    """One class's distinct rows. A class without rows has one that is all gaps."""

    values: Floats
    weights: Floats
    groups: Ints
    """Where the rows are independent, each is a group of its own."""


class Continuous(NamedTuple):
    """The continuous columns of a training set."""

    inputs: tuple[str, ...]
    """These and the discrete columns."""
    features: tuple[str, ...]
    classes: list[ClassRows]
    means: Floats
    variances: Floats
    """c × d, and positive."""


def split_columns(training: Training, most_per_class: int) -> tuple[Continuous, NaiveBayes]:
    naive = fit_naive_bayes(training)
    normal = [term for term in naive.terms if isinstance(term, NormalTerm)]
    features = tuple(term.column for term in normal)
    if not features:
        return Continuous(naive.columns, (), [], np.zeros((0, 0)), np.zeros((0, 0))), naive
    kept, weights = capped_by_class(training.labels, training.row_weights, most_per_class, training.seed)
    values, labels = training_matrix(training.rows, features)[kept], training.labels[kept]
    groups = training.groups[kept] if training.groups is not None and training.is_grouped else kept
    classes = [ClassRows(np.full((1, len(features)), np.nan), np.ones(1), np.array([-1]))] * training.class_count
    for j in np.unique(labels):
        own = values[labels == j]
        own[:, np.count_nonzero(~np.isnan(own), axis=0) < training.fewest_in_class] = np.nan
        distinct, totals, first = distinct_rows(own, weights[labels == j])
        classes[j] = ClassRows(distinct, totals, groups[labels == j][first])
    means = np.array([term.means for term in normal]).T
    variances = np.array([term.variances for term in normal]).T
    discrete = naive.replace(terms=tuple(term for term in naive.terms if not isinstance(term, NormalTerm)))
    return Continuous(naive.columns, features, classes, means, variances), discrete
