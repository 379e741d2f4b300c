"""Naive Bayes: p(x|j) = Π p(x_i|j), over the columns that a row has."""

from dataclasses import dataclass, replace
from typing import Annotated, ClassVar, Literal, TypeVar

import numpy as np
from pydantic import Field

from minrisk.basics.arrays import Floats, Ints
from minrisk.basics.record import Matrix, Record, Vector, require
from minrisk.data.rows import Rows
from minrisk.evidence.base import ClassDensities, Training
from minrisk.evidence.categories import WEIGHT, category_positions, category_tallies, named_categories
from minrisk.evidence.features import Names, drawn_in, finite_matrix
from minrisk.evidence.models.gaussian.moments import RIDGE, Moments
from minrisk.evidence.models.gaussian.normal import normal_log_density, require_near

Key = TypeVar("Key")


class NormalTerm(Record):
    """A numeric column: p(x|j) = N(x; means[j], variances[j])."""

    kind: Literal["normal"] = "normal"
    column: str
    means: Vector
    variances: Vector

    def model_post_init(self, _: object) -> None:
        require(len(self.means) == len(self.variances) > 0, "means and variances must have one entry per class")
        require_near(self.means[:, None], self.variances[:, None])

    @property
    def class_count(self) -> int:
        return len(self.means)

    def log_likelihood(self, rows: Rows) -> Floats:
        x = drawn_in(finite_matrix(rows, [self.column]), self.means[:1], np.sqrt(self.variances.min(keepdims=True)))
        return normal_log_density(x.T, self.means[:, None], self.variances[:, None]).T


class _Tabled(Record):
    column: str
    probabilities: Matrix
    """c × values: P(value|j)."""

    @property
    def class_count(self) -> int:
        return len(self.probabilities)

    def _require_width(self, width: int) -> None:
        require(self.probabilities.shape[1] == width, f"probabilities must have {width} entries per class")
        table = self.probabilities
        require(((table > 0) & (table <= 1)).all(), "probabilities must be above 0, and at most 1")
        require(np.allclose(table.sum(axis=1), 1), "each class's probabilities must sum to 1")

    def _looked_up(self, positions: Ints) -> Floats:
        return np.where(positions >= 0, np.log(self.probabilities[:, positions]), 0.0).T


class CategoryTerm(_Tabled):
    """A column of categories, spelt as `category_text` spells them.

    One that is not listed has the last probabilities if the rare ones were `pooled`, and else counts as a gap.
    """

    kind: Literal["category"] = "category"
    categories: Names
    pooled: bool = False

    def model_post_init(self, _: object) -> None:
        self._require_width(len(self.categories) + self.pooled)

    def log_likelihood(self, rows: Rows) -> Floats:
        return self._looked_up(category_positions(rows.categories(self.column), self.categories, self.pooled))


class BinaryTerm(_Tabled):
    """A numeric column that takes two `values`, such as 0 and 1. Any other counts as a gap."""

    kind: Literal["binary"] = "binary"
    values: tuple[float, float]

    def model_post_init(self, _: object) -> None:
        self._require_width(2)
        require(self.values[0] != self.values[1], "the two values must differ")

    def log_likelihood(self, rows: Rows) -> Floats:
        x = finite_matrix(rows, [self.column])[:, 0]
        return self._looked_up(np.where(x == self.values[0], 0, np.where(x == self.values[1], 1, -1)))


Term = Annotated[NormalTerm | CategoryTerm | BinaryTerm, Field(discriminator="kind")]


class NaiveBayes(ClassDensities):
    """log_scores_j = log prior[j] + Σ_terms log p(x_term|j). A gap adds 0."""

    kind: Literal["naive-bayes"] = "naive-bayes"
    title: ClassVar[str] = "naive Bayes"
    terms: tuple[Term, ...]

    def model_post_init(self, _: object) -> None:
        require(all(term.class_count == len(self.prior) for term in self.terms), "each term must cover every class")
        require(len(set(self.columns)) == len(self.terms), "a column must have one term only")

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(term.column for term in self.terms)

    def log_likelihood(self, rows: Rows) -> Floats:
        total = np.zeros((self.class_count, len(rows))).T
        for term in self.terms:
            total += term.log_likelihood(rows)
        return total

    def log_likelihood_parts(self, rows: Rows) -> Floats:
        parts = [term.log_likelihood(rows).T for term in self.terms]
        return np.reshape(parts, (len(parts), self.class_count, len(rows)))


@dataclass(frozen=True, eq=False)
class Tallies:
    """The sufficient statistics of naive Bayes. Those of separate rows merge, if they agree on what is numeric."""

    features: tuple[str, ...]
    numeric: tuple[str, ...]
    moments: Moments
    categories: dict[str, dict[str, Floats]]
    """Column → category → each class's weight and rows."""
    binary: dict[str, dict[float, Floats]]
    """The weights alone, for the numeric columns that hold nothing but two whole numbers."""
    fewest_rows: int

    @classmethod
    def of(cls, training: Training) -> "Tallies":
        numeric = tuple(name for name in training.features if training.rows.is_numeric(name))
        moments = Moments.of(replace(training, features=numeric), "diagonal")
        categories = {name: category_tallies(training, name) for name in training.features if name not in numeric}
        binary = {name: counts for name in numeric if (counts := _binary_counts(training, name)) is not None}
        return cls(training.features, numeric, moments, categories, binary, training.fewest_rows)

    def merge(self, other: "Tallies") -> "Tallies":
        categories = {name: _added(counts, other.categories[name]) for name, counts in self.categories.items()}
        both = {name: _added(self.binary[name], other.binary[name]) for name in self.binary.keys() & other.binary}
        binary = {name: counts for name, counts in both.items() if len(counts) <= 2}
        fewest = min(self.fewest_rows, other.fewest_rows)
        return Tallies(self.features, self.numeric, self.moments.merge(other.moments), categories, binary, fewest)


def fit_naive_bayes(training: Training) -> NaiveBayes:
    return naive_bayes_from(Tallies.of(training), training.prior)


def naive_bayes_from(tallies: Tallies, prior: Floats) -> NaiveBayes:
    """Columns that are constant or empty say nothing, and are left out."""
    terms: dict[str, Term] = {}
    means, variances = tallies.moments.marginals()
    total = tallies.moments.overall()[1]
    # A class with one value would be a spike that overrules every other column, so it gets one row of typical spread.
    variances = np.where(variances > RIDGE * total, variances, total / (tallies.moments.seen + 1)) + RIDGE * total
    for i in tallies.moments.varying():
        name = tallies.numeric[i]
        if name in tallies.binary:
            low, high = sorted(tallies.binary[name])
            table = laplace_estimate(np.array([tallies.binary[name][low], tallies.binary[name][high]]).T)
            terms[name] = BinaryTerm(column=name, values=(low, high), probabilities=table)
        else:
            terms[name] = NormalTerm(column=name, means=means[:, i], variances=variances[:, i])
    for name, counts in tallies.categories.items():
        named, pooled = named_categories(counts, tallies.fewest_rows)
        weights = [counts[category][WEIGHT] for category in named]
        if pooled:
            weights.append(np.sum([counts[category][WEIGHT] for category in sorted(counts.keys() - named)], axis=0))
        if len(weights) > 1:
            table = laplace_estimate(np.array(weights).T)
            terms[name] = CategoryTerm(column=name, categories=named, pooled=pooled, probabilities=table)
    return NaiveBayes(prior=prior, terms=tuple(terms[name] for name in tallies.features if name in terms))


def laplace_estimate(counts: Floats) -> Floats:
    """P(v|j) = (n_jv + 1) / (n_j + the number of values)."""
    return (counts + 1) / (counts + 1).sum(axis=1, keepdims=True)


def _binary_counts(training: Training, name: str) -> dict[float, Floats] | None:
    x = training.rows.numbers(name)
    low, high = np.fmin.reduce(x, initial=np.inf), np.fmax.reduce(x, initial=-np.inf)
    if low > high:
        return {}
    if low % 1 or high % 1 or ((x > low) & (x < high)).any():
        return None
    weights = {float(value): np.where(x == value, training.row_weights, 0.0) for value in (low, high)}
    return {value: np.bincount(training.labels, w, training.class_count).astype(float) for value, w in weights.items()}


def _added(first: dict[Key, Floats], second: dict[Key, Floats]) -> dict[Key, Floats]:
    return first | {key: first.get(key, 0.0) + counts for key, counts in second.items()}
