"""SciPy's objects, and callers' own, as distributions. Whatever has a name in `scipy.stats` can be saved."""

from typing import Any

import numpy as np

from minrisk.basics.errors import InputError
from minrisk.evidence.known.base import Distribution
from minrisk.evidence.known.multivariate import VECTOR_FAMILIES
from minrisk.evidence.known.python_objects import DENSITY_METHODS, SAMPLER_METHODS, ForeignUnivariate, Sampled, Source
from minrisk.evidence.known.univariate import in_far_tails, parameter_names, scipy_family

Description = dict[str, Any]
"""A distribution as a problem file gives it."""


def described(value: Any, where: str) -> Description | Distribution:
    from scipy import stats

    if isinstance(value, stats.rv_continuous | stats.rv_discrete):
        if value.shapes:
            raise InputError(f"In {where}, the distribution lacks its parameters. Call it with {value.shapes}.")
        value = value()
    if isinstance(getattr(value, "dist", None), stats.rv_continuous | stats.rv_discrete):
        return _from_frozen(value, where)
    if isinstance(value, stats.Mixture):
        return {"distribution": "mixture", "weights": value.weights, "components": list(value.components)}
    if isinstance(value, stats.gaussian_kde):
        value = _ByRow(value)
    if isinstance(value, type):
        raise InputError(f"In {where}, {value.__name__} is a class, not a distribution. Call it with its parameters.")
    if all(hasattr(value, method) for method in ("icdf", "iccdf", "ccdf", "support")):
        return _from_random_variable(value, where)
    name = type(value).__name__.removesuffix("_frozen") if type(value).__module__.startswith("scipy.") else ""
    if name == "multivariate_t" and np.isinf(value.df):
        return {"distribution": "multivariate_normal", "mean": value.loc, "cov": value.shape}
    if name == "multivariate_normal" or name in VECTOR_FAMILIES:
        keys = VECTOR_FAMILIES[name][1] if name in VECTOR_FAMILIES else ("mean", "cov")
        given = {key: getattr(value, key) for key in keys}
        return {"distribution": name} | {key: np.squeeze(x) if np.size(x) == 1 else x for key, x in given.items()}
    if all(any(hasattr(value, method) for method in methods) for methods in (DENSITY_METHODS, SAMPLER_METHODS)):
        return Sampled(source=Source(value=value, where=where))
    raise InputError(
        f"In {where}, {type(value).__name__} is not a distribution. Give one from scipy.stats, a table such as "
        "{'low': 0.3, 'high': 0.7}, a list of independent components, None for no observation, or an object with "
        "logpdf(x) and rvs(size, random_state)."
    )


def _from_frozen(frozen: Any, where: str) -> Description | Distribution:
    family = frozen.dist
    shapes, optional = parameter_names(family)
    parameters = dict(zip(shapes + optional, frozen.args, strict=False)) | frozen.kwds
    if hasattr(family, "xk"):
        values = family.xk + parameters.get("loc", 0)
        return {"distribution": "table", "pmf": dict(zip(values.tolist(), family.pk.tolist(), strict=True))}
    if type(family) is type(scipy_family(family.name)):
        return {"distribution": family.name} | parameters
    return _foreign(frozen, where)


def _foreign(frozen: Any, where: str) -> ForeignUnivariate:
    ends = np.array(frozen.support(), dtype=float)
    if ends.shape != (2,):
        raise InputError(f"In {where}, a parameter is an array. For independent components, give a list of them.")
    if np.isnan(ends).any():
        raise InputError(f"In {where}, the distribution does not allow its parameters. See its page at SciPy.")
    return ForeignUnivariate(source=Source(value=frozen, where=where))


def _from_random_variable(variable: Any, where: str) -> Description | Distribution:
    """SciPy does not publish a random variable's family, so our reading of it counts only if the quantiles agree."""
    foreign = _foreign(_AsFrozen(variable), where)
    if (found := _named(variable)) is not None:
        name, parameters = found
        with in_far_tails():
            levels = np.array([0.01, 0.3, 0.6, 0.99])
            if np.allclose(scipy_family(name)(**parameters).ppf(levels), variable.icdf(levels), rtol=1e-9, atol=0):
                return {"distribution": name} | parameters
    return foreign


def _named(variable: Any) -> tuple[str, dict[str, Any]] | None:
    """The older family and parameters that a random variable seems to stand for."""
    kind, given = type(variable).__name__, getattr(variable, "_original_parameters", {})
    if kind in ("Normal", "StandardNormal"):
        return "norm", {"loc": variable.mean(), "scale": variable.standard_deviation()}
    if kind == "Uniform":
        return "uniform", {"loc": variable.a, "scale": variable.b - variable.a}
    if kind in ("Logistic", "Binomial"):
        return {"Logistic": "logistic", "Binomial": "binom"}[kind], given
    if kind == "ShiftedScaledDistribution" and variable.scale > 0 and (inner := _named(variable._dist)) is not None:
        loc, scale = inner[1].get("loc", 0.0), inner[1].get("scale", 1.0)
        return inner[0], inner[1] | {"loc": variable.loc + variable.scale * loc, "scale": variable.scale * scale}
    for formula in ("_pdf_formula", "_pmf_formula"):
        family = getattr(getattr(variable, formula, None), "__self__", None)
        if family is not None and family is scipy_family(str(getattr(family, "name", ""))):
            return family.name, given
    return None


class _ByRow:
    """A kernel density estimate, which holds a point in each column, with a point in each row."""

    def __init__(self, kde: Any) -> None:
        self._kde = kde

    def logpdf(self, x: Any) -> Any:
        return self._kde.logpdf(x.T)

    def rvs(self, size: int, random_state: np.random.Generator) -> Any:
        return self._kde.resample(size, random_state).T


class _AsFrozen:
    """A random variable under the method names of a frozen distribution."""

    def __init__(self, variable: Any) -> None:
        self.cdf, self.sf, self.ppf, self.isf = variable.cdf, variable.ccdf, variable.icdf, variable.iccdf
        self.support, self.mean, self.dist = variable.support, variable.mean, self
        self._variable = variable
        if any(base.__name__ == "DiscreteDistribution" for base in type(variable).__mro__):
            self.logpmf = variable.logpmf
        else:
            self.logpdf = variable.logpdf

    def rvs(self, size: tuple[int, ...], random_state: np.random.Generator) -> Any:
        return self._variable.sample(size, rng=random_state)
