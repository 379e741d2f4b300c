"""Distributions that are built from others: mixtures, and independent components."""

from itertools import accumulate, pairwise
from typing import Annotated, Literal, TypeAlias

import numpy as np
from pydantic import Field

from minrisk.basics.arrays import Bools, Floats
from minrisk.basics.record import Vector, require
from minrisk.evidence.known.base import AxisKind, Distribution, Nothing
from minrisk.evidence.known.multivariate import MultivariateNormal, ScipyVector
from minrisk.evidence.known.python_objects import ForeignUnivariate, Sampled
from minrisk.evidence.known.table import PmfTable, pick, require_shares
from minrisk.evidence.known.univariate import Scipy
from minrisk.theory.posterior import log_sum_exp, safe_log


class _Compound(Distribution):
    components: tuple["AnyDistribution", ...] = Field(min_length=1)

    @property
    def takes_gaps(self) -> bool:
        return all(part.takes_gaps for part in self.components)

    def covers(self, x: Floats) -> Bools:
        return np.any([part.covers(x) for part in self.components], axis=0)


class Mixture(_Compound):
    """p(x) = Σ_m weights[m] p_m(x)."""

    kind: Literal["mixture"] = "mixture"
    weights: Vector

    def model_post_init(self, _: object) -> None:
        require(len(self.weights) == len(self.components), "weights must hold one number per component")
        require_shares(self.weights, "weights")
        require_alike(self.components, [f"component {m + 1}" for m in range(len(self.components))])

    @property
    def axes(self) -> tuple[AxisKind, ...]:
        return self.components[0].axes

    @property
    def draw_width(self) -> int:
        return 1 + max(part.draw_width for part in self.components)

    def log_density(self, x: Floats) -> Floats:
        logs = np.array([part.log_density(x) for part in self.components])
        return log_sum_exp(logs + safe_log(self.weights / self.weights.sum())[:, None], axis=0)

    def draw(self, uniforms: Floats, rng: np.random.Generator) -> Floats:
        points = np.empty((len(uniforms), len(self.axes)))
        chosen = pick(self.weights, uniforms[:, 0])
        for m in np.unique(chosen):
            part = self.components[m]
            points[chosen == m] = part.draw(uniforms[chosen == m, 1 : 1 + part.draw_width], rng)
        return points

    def landmarks(self) -> list[Floats] | None:
        return shared_landmarks(self.components)

    def words(self) -> list[tuple[str, ...]]:
        return shared_words(self.components)

    def tails(self, x: Floats) -> Floats:
        return np.average([part.tails(x) for part in self.components], axis=0, weights=self.weights)


class Independent(_Compound):
    """p(x) = Π_m p_m(x_m): the components' axes, side by side."""

    kind: Literal["independent"] = "independent"

    def model_post_init(self, _: object) -> None:
        are_observed = all(part.axes for part in self.components)
        require(len(self.components) > 1 and are_observed, "each component needs an observation")

    @property
    def axes(self) -> tuple[AxisKind, ...]:
        return tuple(axis for part in self.components for axis in part.axes)

    @property
    def draw_width(self) -> int:
        return sum(part.draw_width for part in self.components)

    def log_density(self, x: Floats) -> Floats:
        spans = _spans([len(part.axes) for part in self.components])
        terms = (part.log_density(x[:, span]) for part, span in zip(self.components, spans, strict=True))
        return sum(terms, np.zeros(len(x)))

    def draw(self, uniforms: Floats, rng: np.random.Generator) -> Floats:
        spans = _spans([part.draw_width for part in self.components])
        return np.hstack([part.draw(uniforms[:, span], rng) for part, span in zip(self.components, spans, strict=True)])

    def landmarks(self) -> list[Floats] | None:
        marks = [axis for part in self.components for axis in part.landmarks() or ()]
        return marks if len(marks) == len(self.axes) else None

    def words(self) -> list[tuple[str, ...]]:
        return [axis for part in self.components for axis in part.words()]

    def normal(self) -> tuple[Floats, Floats] | None:
        from scipy.linalg import block_diag

        if not (normals := all_normals(self.components)):
            return None
        return np.concatenate([mean for mean, _ in normals]), block_diag(*(cov for _, cov in normals))


AnyDistribution: TypeAlias = Annotated[
    Scipy | MultivariateNormal | ScipyVector | PmfTable | Nothing | Mixture | Independent | ForeignUnivariate | Sampled,
    Field(discriminator="kind"),
]


def require_alike(distributions: tuple[Distribution, ...], names: list[str]) -> None:
    """Densities can be compared only if they are of the same observation."""
    first = distributions[0].axes
    for name, axes in zip(names, (other.axes for other in distributions), strict=True):
        clash = f"{names[0]} has {len(first)} dimension(s) and {name} has {len(axes)}"
        require(len(axes) == len(first), f"{clash}. Give them the same number")
        for position, (one, other) in enumerate(zip(first, axes, strict=True), 1):
            where = f" in dimension {position}" if len(first) > 1 else ""
            clash = f"{names[0]} is {one} and {name} is {other}{where}"
            require(one == other, f"{clash}, so their densities cannot be compared. Make both of one sort")


def all_normals(distributions: tuple[Distribution, ...]) -> list[tuple[Floats, Floats]]:
    """Each one's mean and covariance; none, unless all are Gaussian."""
    normals = [normal for one in distributions if (normal := one.normal()) is not None]
    return normals if len(normals) == len(distributions) else []


def shared_landmarks(distributions: tuple[Distribution, ...]) -> list[Floats] | None:
    known = [marks for one in distributions if (marks := one.landmarks()) is not None]
    if len(known) < len(distributions):
        return None
    return [np.unique(np.concatenate(axis)) for axis in zip(*known, strict=True)]


def shared_words(distributions: tuple[Distribution, ...]) -> list[tuple[str, ...]]:
    by_axis = zip(*(one.words() for one in distributions), strict=True)
    return [tuple(dict.fromkeys(word for words in axis for word in words)) for axis in by_axis]


def _spans(widths: list[int]) -> list[slice]:
    return [slice(*ends) for ends in pairwise(accumulate(widths, initial=0))]
