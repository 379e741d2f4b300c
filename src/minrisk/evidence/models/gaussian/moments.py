"""The sufficient statistics of Gaussian classes. Those of separate rows merge into those of all."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Literal, TypeAlias

import numpy as np

from minrisk.basics.arrays import Bools, Floats, Ints, class_order
from minrisk.basics.parallel import block_rows, map_blocks
from minrisk.evidence.base import Training
from minrisk.evidence.features import training_matrix
from minrisk.evidence.models.gaussian.normal import Covariance, gap_groups

Form: TypeAlias = Literal["full", "shared", "diagonal"]
Normals: TypeAlias = Sequence[tuple[Floats, Covariance]]

_RUN_ROWS = 256

RIDGE = 1e-9
"""The share of a column's total variance that is added to its variance in each class."""


@dataclass(frozen=True, eq=False)
class Moments:
    """Weighted moments of d columns in c classes, about the class means."""

    form: Form
    class_weight: Floats
    seen: Floats
    """c × d: the weight of the rows that have a value."""
    means: Floats
    squares: Floats
    """c × d: Σ w (x − μ)²."""
    products: Floats
    """Σ w (x − μ)(x − μ)': c × d × d if full, 1 × d × d if shared, else empty. Meaningless while `has_gaps`."""
    rows: Floats
    """c × d: how many rows have a value."""
    has_gaps: bool = False
    fewest_in_class: int = 1

    @classmethod
    def of(cls, training: Training, form: Form, given: Normals | None = None) -> "Moments":
        """With `given`, a normal distribution per class, gaps count at their expectation: the E step of EM."""
        c, d = training.class_count, len(training.features)

        def measure(start: int, stop: int) -> Moments:
            rows, labels = training.rows.block(start, stop), training.labels[start:stop]
            weights = None if training.weights is None else training.weights[start:stop]
            if given is None:
                with np.errstate(all="ignore"):
                    moments = _of_complete(rows.matrix(training.features), labels, weights, c, form)
                if (moments.squares < 1e280).all() and (np.abs(moments.means) < 1e140).all():
                    return moments
            values = training_matrix(rows, training.features)
            weights = np.ones(len(labels)) if weights is None else weights
            if given is not None:
                return _expected(values, labels, weights, given, form)
            return _of_seen(values, labels, weights, c, form) if np.isnan(values).any() else moments

        # Blocks are long enough that their moments take far less memory than their rows.
        size = max(4 * block_rows(d), 256 * c, 8 * d * _matrices(form, c))
        moments = reduce(cls.merge, map_blocks(measure, len(training.labels), size))
        return replace(moments, fewest_in_class=training.fewest_in_class)

    def merge(self, other: "Moments") -> "Moments":
        """Chan's update: the scatter grows by δδ' · n₁n₂/(n₁ + n₂), for means that differ by δ."""
        seen, shift = self.seen + other.seen, other.means - self.means
        share = _ratio(other.seen, seen)
        between = shift * np.sqrt(self.seen * share)
        products = self.products + other.products
        if self.form == "full":
            products += between[:, :, None] * between[:, None, :]
        elif self.form == "shared":
            products += between.T @ between
        weight, gaps = self.class_weight + other.class_weight, self.has_gaps or other.has_gaps
        squares = self.squares + other.squares + between**2
        rows, fewest = self.rows + other.rows, min(self.fewest_in_class, other.fewest_in_class)
        return Moments(self.form, weight, seen, self.means + shift * share, squares, products, rows, gaps, fewest)

    def overall(self) -> tuple[Floats, Floats]:
        """Each column's mean and variance over all classes. The variance of a constant column is exactly 0."""
        total = self.seen.sum(axis=0)
        origin = np.take_along_axis(self.means, self.seen.argmax(axis=0)[None], axis=0)[0]
        mean = origin + (_ratio(self.seen, total) * (self.means - origin)).sum(axis=0)
        return mean, _ratio((self.squares + self.seen * (self.means - mean) ** 2).sum(axis=0), total)

    def varying(self) -> Ints:
        """The columns that are neither empty nor constant."""
        return np.flatnonzero(self.overall()[1] > 1e-280)

    @property
    def known(self) -> Bools:
        """c × d: where a class has enough values for a mean that gives none of them away."""
        return self.rows >= self.fewest_in_class

    def marginals(self) -> tuple[Floats, Floats]:
        """Means and variances, c × d. A class with too few values in a column gets those of all classes."""
        (mean, variance), known = self.overall(), self.known
        return np.where(known, self.means, mean), np.where(known, _ratio(self.squares, self.seen), variance)


def _ratio(top: Floats, bottom: Floats) -> Floats:
    return top / np.where(bottom > 0, bottom, 1.0)


def _matrices(form: Form, classes: int) -> int:
    return {"full": classes, "shared": 1, "diagonal": 0}[form]


def _of_complete(values: Floats, labels: Ints, weights: Floats | None, c: int, form: Form) -> Moments:
    """One pass, with each class shifted by its first row so that a large mean costs no precision."""
    values, d = np.ascontiguousarray(values), values.shape[1]
    order = class_order(labels)
    counts = np.bincount(labels, minlength=c)
    ends = np.cumsum(counts)
    mass, means, squares = np.zeros(c), np.zeros((c, d)), np.zeros((c, d))
    products = np.zeros((_matrices(form, c), d, d))
    for j in np.flatnonzero(counts):
        members = order[ends[j] - counts[j] : ends[j]]
        w = np.ones(len(members)) if weights is None else weights[members]
        part, origin = values.take(members, axis=0), values[members[0]]
        _subtract(part, origin)
        mass[j] = w.sum()
        # Unlike @, dot lets other threads run during a product with so short a result.
        offset = w.dot(part) / mass[j]
        means[j] = origin + offset
        if form == "diagonal":
            squares[j] = w.dot(np.square(part, out=part)) - mass[j] * offset**2
            continue
        if weights is not None:
            part *= np.sqrt(w)[:, None]
        scatter = part.T.dot(part) - mass[j] * np.outer(offset, offset)
        squares[j] = np.diag(scatter)
        products[j % len(products)] += scatter
    seen, rows = np.outer(mass, np.ones(d)), np.outer(counts, np.ones(d))
    return Moments(form, mass, seen, means, np.maximum(squares, 0.0), products, rows)


def _subtract(values: Floats, row: Floats) -> None:
    """`values -= row`, many rows at a time, since NumPy's loop over one short row is mostly overhead."""
    runs = len(values) // _RUN_ROWS
    together = runs * _RUN_ROWS
    values[:together].reshape(runs, _RUN_ROWS * len(row))[...] -= np.tile(row, _RUN_ROWS)
    values[together:] -= row


def _of_seen(values: Floats, labels: Ints, weights: Floats, c: int, form: Form) -> Moments:
    d = values.shape[1]
    seen, means, squares = np.zeros((3, c, d))
    for j in np.unique(labels):
        part, w = values[labels == j], weights[labels == j]
        present = ~np.isnan(part)
        origin = np.nan_to_num(part[present.argmax(axis=0), np.arange(d)])
        seen[j] = w @ present
        means[j] = origin + _ratio(w @ np.where(present, part - origin, 0.0), seen[j])
        squares[j] = w @ np.where(present, part - means[j], 0.0) ** 2
    mass, products = np.bincount(labels, weights, c).astype(float), np.zeros((_matrices(form, c), d, d))
    return Moments(form, mass, seen, means, squares, products, _rows_seen(values, labels, c), has_gaps=True)


def _expected(values: Floats, labels: Ints, weights: Floats, given: Normals, form: Form) -> Moments:
    c, d = len(given), values.shape[1]
    filled, squares, products = np.array(values), np.zeros((c, d)), np.zeros((_matrices(form, c), d, d))
    incomplete = np.isnan(values).any(axis=1)
    for j in np.unique(labels[incomplete]):
        mean, covariance = given[j]
        members = np.flatnonzero(incomplete & (labels == j))
        gaps = gap_groups(values[members])
        filled[members] = mean + covariance.filled(values[members] - mean, gaps)
        unseen = covariance.unseen_scatter(gaps, weights[members])
        squares[j] = np.diag(unseen)
        products[j % len(products)] += unseen
    moments = _of_complete(filled, labels, weights, c, form)
    rows = _rows_seen(values, labels, c)
    return replace(moments, squares=moments.squares + squares, products=moments.products + products, rows=rows)


def _rows_seen(values: Floats, labels: Ints, c: int) -> Floats:
    return np.array([np.bincount(labels, present, c) for present in ~np.isnan(values.T)], dtype=float).T
