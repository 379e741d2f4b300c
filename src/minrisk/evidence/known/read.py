"""Whatever a caller or a problem file gives for a class, as a distribution. Messages name the key."""

from collections.abc import Mapping, Sequence
from math import inf
from numbers import Real
from typing import Any

import numpy as np
from pydantic import ValidationError

from minrisk.basics.arrays import as_float
from minrisk.basics.errors import InputError
from minrisk.basics.record import first_problem
from minrisk.data.names import category_text, listed, suggestion
from minrisk.evidence.known.base import Distribution, Nothing
from minrisk.evidence.known.compound import Independent, Mixture
from minrisk.evidence.known.from_objects import described
from minrisk.evidence.known.multivariate import VECTOR_FAMILIES, ScipyVector, normal_of
from minrisk.evidence.known.table import PmfTable
from minrisk.evidence.known.univariate import Scipy, parameter_names, scipy_family

_OUR_KEYS: dict[str, tuple[list[str], list[str]]] = {
    "table": (["pmf"], []),
    "mixture": (["components"], ["weights"]),
    "independent": (["components"], []),
    "multivariate_normal": (["mean"], ["cov"]),
    "none": ([], []),
}
_EVERYDAY_NAMES = {
    "normal": "norm",
    "gaussian": "norm",
    "exponential": "expon",
    "binomial": "binom",
    "geometric": "geom",
    "lognormal": "lognorm",
    "weibull": "weibull_min",
    "categorical": "table",
    "student": "t",
}
_DEEPEST = 10


def distribution_of(given: Any, where: str, depth: int = 0) -> Distribution:
    """`where` continues "In …", and is extended by the key of each component."""
    if depth > _DEEPEST:
        raise InputError(f"In {where}, distributions are nested more than {_DEEPEST} deep. Flatten them.")
    if given is None:
        return Nothing()
    if isinstance(given, list | tuple):
        given = {"distribution": "independent", "components": given}
    elif isinstance(given, Mapping) and not isinstance(given.get("distribution"), str):
        if {"loc", "scale", "cov", "pmf", "components"} & set(given):
            raise InputError(f'In {where}, the distribution is not named. Add a key such as distribution = "norm".')
        given = {"distribution": "table", "pmf": given}
    elif not isinstance(given, Mapping | Distribution):
        given = described(given, where)
    if isinstance(given, Distribution):
        return given
    values = dict(given)
    name = values.pop("distribution")
    check_keys(name, values, where)
    try:
        return _built(name, values, where, depth)
    except ValidationError as error:
        raise InputError(f"In {where}, {first_problem(error).rstrip('.')}.") from None


def check_keys(name: str, values: Mapping[str, Any], where: str) -> None:
    if name in _OUR_KEYS:
        required, optional = _OUR_KEYS[name]
    elif name in VECTOR_FAMILIES:
        required, optional = list(VECTOR_FAMILIES[name][1]), []
    elif (family := scipy_family(name)) is not None:
        required, optional = parameter_names(family)
    else:
        raise InputError(f"In {where}, the distribution {name!r} is unknown. {_name_hint(name)}")
    for key in values:
        if key not in required + optional:
            hint = suggestion(key, required + optional) if required + optional else "It takes none."
            if name == "norm":
                hint += " Its mean is loc, and its standard deviation is scale."
            raise InputError(f"In {where}, {name} has no parameter {str(key)!r}. {hint}")
    if absent := [key for key in required if key not in values]:
        raise InputError(f"In {where}, {name} needs {listed(absent)}. Add it.")


def _name_hint(name: str) -> str:
    import difflib

    from scipy import stats

    names = [*_OUR_KEYS, *VECTOR_FAMILIES, *filter(scipy_family, vars(stats)), *_EVERYDAY_NAMES]
    close = [_EVERYDAY_NAMES.get(match, match) for match in difflib.get_close_matches(name.lower(), names, n=1)]
    guess = f"Did you mean {close[0]!r}? " if close else ""
    return f"{guess}Use a name from scipy.stats, or one of {listed(_OUR_KEYS)}."


def _built(name: str, values: dict[str, Any], where: str, depth: int) -> Distribution:
    if name == "none":
        return Nothing()
    if name == "table":
        return _table(values["pmf"], where)
    if name in ("mixture", "independent"):
        return _compound(name, values, where, depth)
    numbers = {
        key: value if _is_infinite_shape(name, key, value) else _numbers(value, key, where)
        for key, value in values.items()
    }
    if name == "multivariate_normal":
        return _normal(np.atleast_1d(numbers["mean"]), np.array(numbers.get("cov", 1.0)))
    if name in VECTOR_FAMILIES:
        return ScipyVector(name=name, parameters=numbers)
    for key, value in numbers.items():
        if np.ndim(value) > 1:
            raise InputError(f"In {where}, {key} must be one number, not a matrix.")
    return Scipy(name=name, parameters=numbers)


def _is_infinite_shape(name: str, key: str, value: Any) -> bool:
    """Such as an open end of `truncnorm`. Whether the family allows it is checked later."""
    is_shape = scipy_family(name) is not None and key not in ("loc", "scale")
    return is_shape and isinstance(value, Real) and value in (-inf, inf)


def _numbers(value: Any, key: str, where: str) -> Any:
    """A finite number, or nested lists of them."""
    cells = np.array(value, dtype=object)
    if cells.ndim > 2:
        raise InputError(f"In {where}, {key} has {cells.ndim} dimensions. Give a number, a list or a matrix.")
    for cell in cells.flat:
        if isinstance(cell, Sequence | np.ndarray) and not isinstance(cell, str):
            raise InputError(f"In {where}, the rows of {key} differ in length. Give each the same number of entries.")
        if isinstance(cell, bool) or not isinstance(cell, Real) or not abs(as_float(cell)) < 1e300:
            raise InputError(f"In {where}, {key} holds {cell!r}. Give a finite number, without quotes.")
    return cells.astype(float).tolist()


def _normal(mean: np.ndarray, cov: np.ndarray) -> Distribution:
    """As in SciPy, `cov` may be one variance for all, or a list of variances."""
    matrix = cov * np.eye(len(mean)) if cov.ndim == 0 else np.diag(cov) if cov.ndim == 1 else cov
    return normal_of(mean, matrix)


def _table(pmf: Any, where: str) -> PmfTable:
    nested = (Mapping, list, tuple)
    if not isinstance(pmf, Mapping) or any(isinstance(share, nested) or np.ndim(share) for share in pmf.values()):
        raise InputError(
            f"In {where}, a table gives each value one probability, as in {{ low = 0.3, high = 0.7 }}. "
            "Put quotes around a value that has a dot."
        )
    table = {category_text(value): _numbers(share, f"the entry {str(value)!r}", where) for value, share in pmf.items()}
    if len(table) < len(pmf):
        raise InputError(f"In {where}, pmf must not name a value twice.")
    return PmfTable(pmf=table)


def _compound(name: str, values: dict[str, Any], where: str, depth: int) -> Distribution:
    given, weights = values["components"], values.get("weights")
    if not isinstance(given, list | tuple) or not given:
        raise InputError(f"In {where}, components must be a list of distributions, and hold at least one.")
    if name == "mixture" and weights is None:
        if not all(isinstance(part, Mapping) and "weight" in part for part in given):
            raise InputError(f"In {where}, a mixture needs weights. Give each component a weight.")
        weights = [part["weight"] for part in given]
        given = [{key: value for key, value in part.items() if key != "weight"} for part in given]
    parts: Any = [distribution_of(part, f"component {m} of {where}", depth + 1) for m, part in enumerate(given, 1)]
    if name == "mixture":
        return Mixture(weights=_numbers(weights, "weights", where), components=parts)
    return Independent(components=parts) if len(parts) > 1 else parts[0]
