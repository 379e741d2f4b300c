"""Distributions of a vector: the normal, and SciPy's others."""

from functools import cached_property
from typing import Any, ClassVar, Literal

import numpy as np

from minrisk.basics.arrays import Floats
from minrisk.basics.record import Matrix, Vector, require
from minrisk.basics.size_limits import MAX_GAUSSIAN_DIMENSION
from minrisk.evidence.known.base import AxisKind, Distribution
from minrisk.evidence.known.table import require_shares
from minrisk.evidence.known.univariate import LARGEST_COUNT, MOST_LEVELS, Scipy
from minrisk.evidence.models.gaussian.normal import Covariance, gap_groups

VECTOR_FAMILIES: dict[str, tuple[AxisKind, tuple[str, ...]]] = {
    "dirichlet": ("on a simplex", ("alpha",)),
    "dirichlet_multinomial": ("discrete", ("alpha", "n")),
    "multinomial": ("discrete", ("p", "n")),
    "multivariate_hypergeom": ("discrete", ("m", "n")),
    "multivariate_t": ("continuous", ("loc", "shape", "df")),
    "vonmises_fisher": ("on a sphere", ("mu", "kappa")),
}
"""Each family's axes and parameters. The first parameter has one entry per axis."""

_ROUNDING = 1e-3


class MultivariateNormal(Distribution):
    """N(mean, cov)."""

    kind: Literal["normal"] = "normal"
    mean: Vector
    cov: Matrix

    def model_post_init(self, _: object) -> None:
        d = len(self.mean)
        require(0 < d <= MAX_GAUSSIAN_DIMENSION, f"mean must hold from 1 to {MAX_GAUSSIAN_DIMENSION:,} numbers")
        _require_covariance(self.cov, d, "cov")

    @property
    def axes(self) -> tuple[AxisKind, ...]:
        return tuple("continuous" for _ in self.mean)

    def log_density(self, x: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return self._covariance.log_density(x - self.mean, gap_groups(x))

    def draw(self, uniforms: Floats, rng: np.random.Generator) -> Floats:
        from scipy.special import ndtri

        return self.mean + ndtri(uniforms) @ np.linalg.cholesky(self.cov).T

    def normal(self) -> tuple[Floats, Floats]:
        return self.mean, self.cov

    @cached_property
    def _covariance(self) -> Covariance:
        return Covariance(self.cov)


def normal_of(mean: Floats, cov: Floats) -> MultivariateNormal | Scipy:
    """N(mean, cov). Of one variable it is SciPy's, which has a distribution function."""
    normal = MultivariateNormal(mean=mean, cov=cov)
    return normal if len(mean) > 1 else Scipy(name="norm", parameters={"loc": mean[0], "scale": cov[0, 0] ** 0.5})


class ScipyVector(Distribution):
    """`scipy.stats.<name>(**parameters)`, for one of `VECTOR_FAMILIES`."""

    kind: Literal["scipy-vector"] = "scipy-vector"
    takes_gaps: ClassVar[bool] = False
    name: str
    parameters: dict[str, float | tuple[float, ...] | tuple[tuple[float, ...], ...]]

    def model_post_init(self, _: object) -> None:
        require(self.name in VECTOR_FAMILIES, f"{self.name!r} is no distribution of a vector in scipy.stats")
        first, *others = names = VECTOR_FAMILIES[self.name][1]
        require(set(self.parameters) == set(names), f"{self.name} has other parameters")
        values = self._arrays
        require(values[first].ndim == 1 and len(values[first]) > 1, f"{first} must be a list of two numbers or more")
        for name in others:
            if name == "shape":
                _require_covariance(values[name], len(values[first]), name)
            else:
                require(values[name].ndim == 0 and values[name] > 0, f"{name} must be one number above 0")
        for name in {"m", "n"} & set(names):
            require(not (values[name] % 1).any() and (values[name] >= 0).all(), f"{name} must count in whole numbers")
            require(values[name].sum() < LARGEST_COUNT, f"{name} must be below {LARGEST_COUNT:.0e}")
        if first == "p":
            require_shares(values[first], first)
        require(first != "m" or values["n"] <= values["m"].sum(), "n must not exceed the sum of m")
        require(self._frozen is not None, "SciPy refuses these parameters")

    @property
    def axes(self) -> tuple[AxisKind, ...]:
        axis, (first, *_) = VECTOR_FAMILIES[self.name]
        return (axis,) * len(self._arrays[first])

    def log_density(self, x: Floats) -> Floats:
        logs = np.full(len(x), -np.inf)
        possible, x = self._on_support(x)
        if len(x):
            with np.errstate(all="ignore"):
                if self.axes[0] == "discrete":
                    logs[possible] = self._frozen.logpmf(x.astype(np.int64))
                else:
                    logs[possible] = self._frozen.logpdf(x.T if self.name == "dirichlet" else x)
        return np.where(np.isnan(logs), -np.inf, logs)

    def draw(self, uniforms: Floats, rng: np.random.Generator) -> Floats:
        if self.name == "dirichlet_multinomial":
            shares = rng.dirichlet(self._arrays["alpha"], len(uniforms))
            return rng.multinomial(int(self._arrays["n"]), shares).astype(float)
        return self._frozen.rvs(size=len(uniforms), random_state=rng).astype(float)

    def landmarks(self) -> list[Floats] | None:
        if self.axes[0] != "discrete" or self._arrays["n"] > MOST_LEVELS:
            return None
        return [np.arange(float(self._arrays["n"]) + 1)] * len(self.axes)

    def _on_support(self, x: Floats) -> tuple[np.ndarray, Floats]:
        """Which points it can produce, and those points with their rounding undone. SciPy raises for the others."""
        if self.axes[0] == "continuous":
            return np.ones(len(x), dtype=bool), x
        if self.axes[0] == "discrete":
            possible = ((x >= 0) & (x % 1 == 0)).all(axis=1) & (x.sum(axis=1) == self._arrays["n"])
            return possible, x[possible]
        simplex = self.name == "dirichlet"
        size = np.where((x >= 0).all(axis=1), x.sum(axis=1), 0.0) if simplex else np.linalg.norm(x, axis=1)
        possible = np.abs(size - 1) <= _ROUNDING * x.shape[1]
        points = x[possible] / size[possible, None]
        return possible, np.maximum(points, 1e-300) if simplex else points

    @cached_property
    def _arrays(self) -> dict[str, Floats]:
        return {name: np.array(value, dtype=float) for name, value in self.parameters.items()}

    @cached_property
    def _frozen(self) -> Any:
        from scipy import stats

        values: dict[str, Any] = {name: array[()] for name, array in self._arrays.items()}
        values |= {name: values[name].astype(np.int64) for name in {"m", "n"} & set(values)}
        if "p" in values:
            values["p"] = values["p"] / values["p"].sum()
        return getattr(stats, self.name)(**values)


def _require_covariance(matrix: Floats, d: int, key: str) -> None:
    require(matrix.shape == (d, d), f"{key} must be {d} × {d}, one row and column per entry of the centre")
    try:
        Covariance(matrix)
    except ValueError:
        fault = "positive definite" if np.allclose(matrix, matrix.T, rtol=1e-12, atol=0) else "symmetric"
        raise ValueError(f"{key} must be {fault}. Check its entries: the diagonal holds the variances") from None
