"""SciPy's distributions of one variable."""

import warnings
from abc import abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Annotated, Any, Literal, TypeGuard

import numpy as np
from pydantic import Field, PlainSerializer

from minrisk.basics.arrays import Bools, Floats
from minrisk.basics.errors import InputError
from minrisk.basics.record import require
from minrisk.evidence.known.base import AxisKind, Distribution
from minrisk.evidence.known.integrated import Integral
from minrisk.evidence.known.table import pick

MOST_LEVELS = 2**18
LARGEST_COUNT = 9e15
"""Beyond it, floats skip some whole numbers."""
_TAIL_LEVELS = np.concatenate([10.0 ** -np.arange(14, 1, -2), [1e-3, 1e-2], np.arange(1, 16) / 32])
_Parameter = Annotated[float, Field(allow_inf_nan=True)] | tuple[float, ...]
_WITH_INFINITY_AS_TEXT = PlainSerializer(lambda value: str(value) if value in (np.inf, -np.inf) else value)
"""JSON has no infinity, so a file holds "inf" or "-inf"."""


@contextmanager
def in_far_tails() -> Iterator[None]:
    """We probe distributions far beyond their usual range, where SciPy warns, and we check what comes back."""
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        yield


class Univariate(Distribution):
    """Anything with the methods of a frozen SciPy distribution."""

    @property
    @abstractmethod
    def frozen(self) -> Any: ...

    @property
    def axes(self) -> tuple[AxisKind, ...]:
        return ("discrete",) if hasattr(self.frozen.dist, "logpmf") else ("continuous",)

    def log_density(self, x: Floats) -> Floats:
        x = x[:, 0]
        with np.errstate(all="ignore"):
            logs = self._log_density(x)
            if (logs < np.inf).all():
                return logs
            # Two infinite densities have a ratio only in the limit, so take the nearest point that has one.
            poles = np.flatnonzero(logs == np.inf)
            step = np.maximum(4 * np.spacing(np.abs(x[poles])), 1e-300)
            logs[poles] = np.fmax(self._log_density(x[poles] - step), self._log_density(x[poles] + step))
        return np.where(np.isnan(x), 0.0, np.nan_to_num(logs, nan=-np.inf, posinf=1e4, neginf=-np.inf))

    def draw(self, uniforms: Floats, rng: np.random.Generator) -> Floats:
        if self.axes == ("discrete",) and len(self._landmarks) < MOST_LEVELS:
            return self._landmarks[pick(np.exp(self._log_density(self._landmarks)), uniforms)]
        # A widely spread count's quantile is found by a search, which takes minutes for all the points.
        if self._inverts_quickly and self.axes != ("discrete",):
            return self.frozen.ppf(uniforms)
        if self._integral is not None:
            return self._integral.quantiles(uniforms)
        return self.frozen.rvs(size=uniforms.shape, random_state=rng)

    def landmarks(self) -> list[Floats]:
        return [self._landmarks]

    def tails(self, x: Floats) -> Floats:
        with in_far_tails():
            if self._integral is not None:
                return self._integral.tails(x)
            tails = np.array([self.frozen.cdf(x), self.frozen.sf(x)])
            if np.isnan(tails).any():
                # Some formulas fail in one tail at an edge of the support, or in both where the density is nil.
                tails = np.where(np.isnan(tails), 1 - tails[::-1], tails)
                lost = np.isnan(tails).any(axis=0) & ~(self._log_density(x) > -700)
                beyond = x[lost] > np.median(self._landmarks)
                tails[:, lost] = beyond, ~beyond
        return tails

    def covers(self, x: Floats) -> Bools:
        return (self._support[0] < x) & (x < self._support[1])

    def _log_density(self, x: Floats) -> Floats:
        return self.frozen.logpmf(x) if self.axes == ("discrete",) else self.frozen.logpdf(x)

    @property
    def _inverts_quickly(self) -> bool:
        return has_own(self.frozen.dist, "_ppf")

    @cached_property
    def _support(self) -> Floats:
        return np.array(self.frozen.support(), dtype=float)

    @cached_property
    def _landmarks(self) -> Floats:
        with in_far_tails():
            return self._levels() if self.axes == ("discrete",) else self._quantiles()

    @cached_property
    def _integral(self) -> Integral | None:
        """For a density without a distribution function. SciPy's own quadrature can miss its peak, and say nothing."""
        if self.axes == ("discrete",) or has_own(self.frozen.dist, "_cdf"):
            return None
        probes = np.append(np.sinh(np.linspace(-20, 20, 8001)), self._support).clip(*self._support)
        with in_far_tails():
            integral = Integral(lambda x: self.log_density(x[:, None]), np.unique(probes[np.isfinite(probes)]))
        if not integral.is_normalised:
            raise InputError(
                f"The density of {type(self.frozen.dist).__name__} integrates to {integral.masses.sum():.7g}, not 1. "
                "Normalise it; if it is a narrow peak, give its support (a and b) or a _cdf."
            )
        return integral

    def _quantiles(self) -> Floats:
        if self._integral is not None:
            points = np.append(self._integral.quantiles(np.r_[_TAIL_LEVELS, 0.5, 1 - _TAIL_LEVELS]), self._support)
            return np.unique(points[np.isfinite(points)])
        # A search for a far quantile may fail, or take minutes where the distribution function is an integral.
        levels = _TAIL_LEVELS if self._inverts_quickly else np.array([1e-3, 0.02, 0.1, 0.3])
        points = np.concatenate([self.frozen.ppf(np.append(levels, 0.5)), self.frozen.isf(levels), self._support])
        return np.unique(points[np.abs(points) < 1e300])

    def _levels(self) -> Floats:
        """The values around the mean that hold all the probability, or the `MOST_LEVELS` nearest to it."""
        low, high = self._support
        origin = low if np.isfinite(low) else high if np.isfinite(high) else float(self.frozen.ppf(0.5))
        mean = float(self.frozen.mean())
        centre = np.round(mean - origin) if np.isfinite(mean) else 0.0
        reach = 32
        while abs(origin + centre) < LARGEST_COUNT:
            values = origin + np.arange(max(centre - reach, low - origin), min(centre + reach, high - origin) + 1)
            masses = np.exp(self._log_density(values))
            open_ends = np.where(values[[0, -1]] == self._support, 0.0, masses[[0, -1]])
            if reach >= MOST_LEVELS or (masses.sum() > 1 - 1e-6 and open_ends.max() < 1e-20):
                if (masses > 1e-22).any():
                    return values[masses > 1e-22]
                break
            reach *= 2
        raise InputError(
            f"The counts of {self.frozen.dist.name} are too large, or too widely spread, to compute with. Check its "
            "parameters, or use a continuous distribution."
        )


class Scipy(Univariate):
    """`scipy.stats.<name>(**parameters)`."""

    kind: Literal["scipy"] = "scipy"
    name: str
    parameters: dict[str, Annotated[_Parameter, _WITH_INFINITY_AS_TEXT]]

    def model_post_init(self, _: object) -> None:
        require(self.name != "vonmises", "vonmises repeats along the whole line. Use vonmises_line")
        require_family(self.name, self.parameters)
        for name, value in self.parameters.items():
            if self.name == "poisson_binom" and name == "p":
                require(isinstance(value, tuple), "p must be a list of probabilities")
            else:
                require(isinstance(value, float), f"{name} must be one number. For several, use independent components")
        require(np.all(np.greater(self.parameters.get("scale", 1.0), 0)), "scale must be above 0")
        shapes, _optional = parameter_names(scipy_family(self.name))
        given = ", ".join(f"{name} = {np.array(self.parameters[name]).tolist()}" for name in shapes)
        with in_far_tails():
            require(self._is_proper(), f"{self.name} does not allow {given}. See its page at SciPy")

    def _is_proper(self) -> bool:
        """SciPy lets infinite parameters through even where they leave no distribution, as in `gamma(inf)`."""
        if np.isnan(self._support).any() or not np.isfinite(self._location).all():
            return False
        if all(np.isfinite(value).all() for value in self.parameters.values()):
            return True
        if self.axes == ("discrete",):
            return False
        try:
            quartiles = self.frozen.ppf([0.25, 0.5, 0.75])
        except (ValueError, RuntimeError, OverflowError):
            return False
        return bool((np.diff(quartiles) > 0).all() and np.isfinite(self.frozen.logpdf(quartiles)).all())

    @cached_property
    def frozen(self) -> Any:
        family = scipy_family(self.name)
        # Some discrete families compute with their parameters as integers.
        whole = {name: int(value) for name, value in self.parameters.items() if _is_count(value, family)}
        return family(**(self.parameters | whole))

    def normal(self) -> tuple[Floats, Floats] | None:
        if self.name != "norm" or not 1e-140 < self._location[1] < 1e140:
            return None
        return self._location[:1], self._location[1:, None] ** 2

    def _log_density(self, x: Floats) -> Floats:
        if self.name == "laplace":
            # SciPy takes the log of the density, which underflows.
            return -np.abs(x - self._location[0]) / self._location[1] - np.log(2 * self._location[1])
        return super()._log_density(x)

    @cached_property
    def _location(self) -> Floats:
        return np.array([self.parameters.get("loc", 0.0), self.parameters.get("scale", 1.0)])


def scipy_family(name: str) -> Any:
    """The distribution of one variable that SciPy knows by this name, or None. Nothing else there can be named."""
    from scipy import stats

    family = vars(stats).get(name)
    return family if isinstance(family, stats.rv_continuous | stats.rv_discrete) else None


def parameter_names(family: Any) -> tuple[list[str], list[str]]:
    """The required parameters and the optional ones, in SciPy's order."""
    return (family.shapes or "").replace(",", " ").split(), ["loc"] if hasattr(family, "logpmf") else ["loc", "scale"]


def require_family(name: str, parameters: Iterable[str]) -> None:
    """For validators: SciPy must know the distribution by this name, and with these parameters."""
    require(scipy_family(name) is not None, f"{name!r} is no distribution of one variable in scipy.stats")
    shapes, optional = parameter_names(scipy_family(name))
    require(set(shapes) <= set(parameters) <= {*shapes, *optional}, f"{name} has other parameters")


def has_own(family: Any, method: str) -> bool:
    """Whether a family has a formula for this, in place of SciPy's slow generic method."""
    owner = getattr(type(family), method, type(family)).__qualname__
    return not owner.startswith(("rv_generic.", "rv_continuous.", "rv_discrete."))


def _is_count(value: Any, family: Any) -> TypeGuard[float]:
    return hasattr(family, "logpmf") and isinstance(value, float) and value.is_integer() and abs(value) < 2**53
