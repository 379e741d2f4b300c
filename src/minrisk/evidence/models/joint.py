"""Class densities that are joint over the continuous columns, and naive over the categorical and binary ones."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from pydantic import model_validator

from minrisk.basics.arrays import Floats
from minrisk.basics.record import require
from minrisk.data.rows import Rows
from minrisk.evidence.base import Evidence, Training
from minrisk.evidence.features import Names, training_matrix
from minrisk.evidence.models.naive_bayes import NaiveBayes, NormalTerm, Tallies, naive_bayes_from
from minrisk.evidence.thinning import distinct_rows, thinned


class JointClasses(Evidence):
    """p(x|j) = p(`features`|j) · p(the other columns|j). The prior is that of `discrete`."""

    has_densities: ClassVar[bool] = True
    inputs: Names
    """All the columns, in the order of the table that it was fitted on."""
    features: Names
    discrete: NaiveBayes

    @model_validator(mode="after")
    def _check_columns(self) -> Self:
        require(sorted(self.features + self.discrete.columns) == sorted(self.inputs), "each input must have one model")
        return self

    @property
    def columns(self) -> tuple[str, ...]:
        return self.inputs

    @property
    def class_count(self) -> int:
        return self.discrete.class_count

    @abstractmethod
    def joint_log_density(self, rows: Rows) -> Floats:
        """log p(`features`|j), n × c. There is at least one feature."""

    def log_scores(self, rows: Rows) -> Floats:
        return self.log_likelihood(rows) + np.log(self.discrete.prior)

    def log_likelihood(self, rows: Rows) -> Floats:
        return self.discrete.log_likelihood(rows) + (self.joint_log_density(rows) if self.features else 0.0)


@dataclass(frozen=True, eq=False)
class Continuous:
    """The continuous columns of a training set."""

    inputs: tuple[str, ...]
    """These and the discrete columns."""
    features: tuple[str, ...]
    classes: list[tuple[Floats, Floats]]
    """Each class's distinct rows and their weights. A class without rows has one that is all gaps."""
    means: Floats
    variances: Floats
    """c × d, and positive."""


def split_columns(training: Training, most_per_class: int) -> tuple[Continuous, NaiveBayes]:
    naive = naive_bayes_from(Tallies.of(training), training.prior)
    normal = [term for term in naive.terms if isinstance(term, NormalTerm)]
    features, c = tuple(term.column for term in normal), training.class_count
    kept, weights = thinned(training.labels, training.row_weights, most_per_class, training.seed)
    values, labels = training_matrix(training.rows, features)[kept], training.labels[kept]
    classes = [
        distinct_rows(values[labels == j], weights[labels == j])
        if features and training.class_weight[j]
        else (np.full((1, len(features)), np.nan), np.ones(1))
        for j in range(c)
    ]
    means = np.array([term.means for term in normal]).reshape(-1, c).T
    variances = np.array([term.variances for term in normal]).reshape(-1, c).T
    discrete = naive.replace(terms=tuple(term for term in naive.terms if not isinstance(term, NormalTerm)))
    return Continuous(naive.columns, features, classes, means, variances), discrete
