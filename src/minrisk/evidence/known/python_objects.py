"""Distributions that live in a caller's Python object. They solve and decide, but no file can hold them."""

import inspect
from collections.abc import Callable
from functools import cached_property
from types import SimpleNamespace
from typing import Any, ClassVar, Literal, TypeAlias

import numpy as np
from pydantic import InstanceOf

from minrisk.basics.arrays import Floats
from minrisk.basics.errors import InputError
from minrisk.evidence.known.base import AxisKind, Distribution
from minrisk.evidence.known.integrated import Integral
from minrisk.evidence.known.univariate import Univariate, in_far_tails

DENSITY_METHODS = ("logpdf", "log_density", "logpmf")
SAMPLER_METHODS = ("rvs", "sample")
_PILOT = 4096

Source: TypeAlias = SimpleNamespace
"""A caller's object `value`, and `where` it was given. No file can make one, so no file can name the kinds below.

Unlike a dataclass, it passes through pydantic's dump whole, so that the policy pickles.
"""


class ForeignUnivariate(Univariate):
    """An object with the methods of a frozen SciPy distribution, but no name in `scipy.stats`."""

    kind: Literal["python-univariate"] = "python-univariate"
    source: InstanceOf[Source]

    @property
    def frozen(self) -> Any:
        return self.source.value

    def _quantiles(self) -> Floats:
        # A histogram's density jumps at the edges of its bins.
        return np.union1d(super()._quantiles(), getattr(self.frozen.dist, "_hbins", []))


class Sampled(Distribution):
    """Any object with a log density and a sampler. Points of one axis are passed flat, others as n × d."""

    kind: Literal["python"] = "python"
    takes_gaps: ClassVar[bool] = False
    source: InstanceOf[Source]

    @property
    def axes(self) -> tuple[AxisKind, ...]:
        discrete = self._method(DENSITY_METHODS)[0] == "logpmf"
        return ("discrete" if discrete else "continuous",) * self._pilot.shape[1]

    def log_density(self, x: Floats) -> Floats:
        name, method = self._method(DENSITY_METHODS)
        with np.errstate(all="ignore"):
            logs = np.asarray(method(x[:, 0].copy() if x.shape[1] == 1 else x.copy()), dtype=float).reshape(-1)
        if len(logs) != len(x):
            raise InputError(
                f"In {self.source.where}, {name} gave {len(logs):,} values for {len(x):,} points. Give one for each."
            )
        return np.nan_to_num(logs, nan=-np.inf, posinf=1e4, neginf=-np.inf)

    def draw(self, uniforms: Floats, rng: np.random.Generator) -> Floats:
        return self._sample(len(uniforms), rng)

    def landmarks(self) -> list[Floats] | None:
        return None if self._integral is None else [self._quantiles]

    def tails(self, x: Floats) -> Floats:
        assert self._integral is not None
        return self._integral.tails(x)

    def _method(self, names: tuple[str, ...]) -> tuple[str, Callable[..., Any]]:
        return next((name, getattr(self.source.value, name)) for name in names if hasattr(self.source.value, name))

    def _sample(self, count: int, rng: np.random.Generator) -> Floats:
        name, method = self._method(SAMPLER_METHODS)
        takes = inspect.signature(method).parameters
        size = {"size": count} if "size" in takes else {}
        source = {key: rng for key in ("random_state", "rng", "seed") if key in takes}
        points = np.asarray(method(*(() if size else (count,)), **size, **source), dtype=float)
        if points.shape[:1] != (count,) or points.ndim > 2 or not np.isfinite(points).all():
            raise InputError(
                f"In {self.source.where}, {name} was asked for {count:,} points and gave an array of shape "
                f"{points.shape}. Give one finite number, or one row of them, for each point."
            )
        return points.reshape(count, -1)

    @cached_property
    def _pilot(self) -> Floats:
        return self._sample(_PILOT, np.random.default_rng(0))

    @cached_property
    def _quantiles(self) -> Floats:
        ranked = np.sort(self._pilot[:, 0])
        return np.unique(np.concatenate([ranked[:16], ranked[::32], ranked[-16:]]))

    @cached_property
    def _integral(self) -> Integral | None:
        """None unless the density integrates to 1: the simulation that then serves checks it against the sampler."""
        if self.axes != ("continuous",):
            return None
        with in_far_tails():
            integral = Integral(lambda x: self.log_density(x[:, None]), self._quantiles)
        return integral if integral.is_normalised else None
