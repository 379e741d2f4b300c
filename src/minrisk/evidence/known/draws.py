"""Several independent draws from each class's distribution, reduced to a sufficient statistic where one is known."""

from typing import Any

import numpy as np

from minrisk.basics.errors import InputError
from minrisk.basics.size_limits import MAX_GAUSSIAN_DIMENSION, check_limit
from minrisk.data.names import category_text
from minrisk.evidence.known.classes import KnownClasses
from minrisk.evidence.known.compound import Independent, all_normals, shared_landmarks
from minrisk.evidence.known.multivariate import ScipyVector, normal_of
from minrisk.evidence.known.statistic import MOST_DRAWS, Statistic
from minrisk.evidence.known.univariate import Scipy

_MOST_COUNTED = 64

Reduction = tuple[dict[str, Any], list[Any]]
"""What the statistic is, and its distribution under each class."""


def drawn(known: KnownClasses, n: int) -> KnownClasses:
    """The evidence of `n` draws, where `known` is that of one."""
    if not known.axes:
        raise InputError("There is nothing to draw: the classes have no distributions. Leave out the observations.")
    if n == 1:
        return known
    check_limit(n, MOST_DRAWS, "observations", "Give the distributions of their sum or mean instead.")
    if (reduction := _of_normals(known, n) or _of_family(known, n) or _by_counts(known, n)) is not None:
        statistic = Statistic(draws=n, one=known.distributions, **reduction[0])
        return known.replace(distributions=tuple(reduction[1]), statistic=statistic)
    remedy = "These distributions have no sum or mean that tells all. Take fewer observations."
    check_limit(n * len(known.axes), MAX_GAUSSIAN_DIMENSION, "values in all the observations", remedy)
    return known.replace(distributions=tuple(Independent(components=(one,) * n) for one in known.distributions))


def _of_normals(known: KnownClasses, n: int) -> Reduction | None:
    if not (normals := all_normals(known.distributions)):
        return None
    means, covariances = map(np.array, zip(*normals, strict=True))
    if (covariances == covariances[0]).all():
        return {"name": "mean"}, [normal_of(mean, covariances[0] / n) for mean in means]
    if len(known.axes) > 1 or (means != means[0]).any():
        return None
    squares = [_scipy("gamma", a=n / 2, scale=2 * variance) for variance in covariances.ravel()]
    return {"name": "sum_of_squares", "centre": float(means[0, 0])}, squares


def _of_family(known: KnownClasses, n: int) -> Reduction | None:
    """One-parameter exponential families: every class must have the same family, shape and origin."""
    forms = [standard_form(one.name, one.parameters) if isinstance(one, Scipy) else None for one in known.distributions]
    if None in forms or len({form[:3] for form in forms if form}) > 1:
        return None
    sums = [summed(form, n) for form in filter(None, forms)]
    return {"name": sums[0][0]}, [_scipy(family, **parameters) for _, family, parameters in sums]


def summed(form: tuple[str, Any, Any, Any], n: int) -> tuple[str, str, dict[str, Any]]:
    """The statistic of `n` draws in a `standard_form`, and its own family and parameters."""
    family, shape, origin, value = form
    if family == "gamma":
        return "mean", family, {"a": n * shape, "loc": origin, "scale": value / n}
    if family == "poisson":
        return "sum", family, {"mu": n * value, "loc": n * origin}
    return "sum", family, {"n": n * shape, "p": value, "loc": n * origin}


def standard_form(name: str, given: dict[str, Any]) -> tuple[str, Any, Any, Any] | None:
    """The family, its shape, its origin, and the one parameter that may be unknown."""
    origin, scale, p = given.get("loc", 0.0), given.get("scale", 1.0), given.get("p")
    return {
        "bernoulli": ("binom", 1.0, origin, p),
        "binom": ("binom", given.get("n"), origin, p),
        "geom": ("nbinom", 1.0, origin + 1, p),
        "nbinom": ("nbinom", given.get("n"), origin, p),
        "poisson": ("poisson", 1.0, origin, given.get("mu")),
        "expon": ("gamma", 1.0, origin, scale),
        "erlang": ("gamma", given.get("a"), origin, scale),
        "gamma": ("gamma", given.get("a"), origin, scale),
        "chi2": ("gamma", given.get("df", 0.0) / 2, origin, 2 * scale),
    }.get(name)


def _by_counts(known: KnownClasses, n: int) -> Reduction | None:
    """Whatever the distributions of a discrete draw, the order of the draws tells nothing."""
    if known.axes != ("discrete",) or (levels := shared_landmarks(known.distributions)) is None:
        return None
    masses = np.exp(known.log_densities(levels[0][:, None])).T
    if not 2 <= len(levels[0]) <= _MOST_COUNTED or np.abs(masses.sum(axis=1) - 1).max() > 1e-12:
        return None
    values = tuple(known.words[0].get(level, category_text(level)) for level in levels[0].tolist())
    if len(values) == 2:
        return {"name": "count", "values": values[1:]}, [_scipy("binom", n=n, p=min(own[1], 1.0)) for own in masses]
    counts = [ScipyVector(name="multinomial", parameters={"p": tuple(own), "n": n}) for own in masses]
    return {"name": "count", "values": values}, counts


def _scipy(name: str, **parameters: float) -> Scipy:
    return Scipy(name=name, parameters={key: float(value) for key, value in parameters.items()})
