"""What can be observed of an unknown number, and at what cost."""

from math import isfinite
from numbers import Real
from typing import Any

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.basics.errors import InputError, prefixed
from minrisk.data.names import listed
from minrisk.evidence.known.read import check_keys
from minrisk.evidence.known.univariate import scipy_family
from minrisk.theory.formula import evaluate_formula, formula_columns, formula_text, parse_formula


class Measurement:
    """How an observation x depends on an unknown number, for `solve`.

    Parameters
    ----------
    distribution : str
        The name of a distribution of one variable in `scipy.stats`.
    cost : float or str
        What measuring costs in all: a number, or a formula of `observations`. Not measuring is free.
    **parameters : float or str
        The distribution's parameters, by SciPy's names. Each is a number, or a formula of the unknown.

    Raises
    ------
    InputError
        If the distribution or a parameter is unknown, or a formula cannot be read.

    Examples
    --------
    >>> import minrisk as mr
    >>> mr.Measurement("binom", n=10, p="rate", cost="5 * observations")
    Measurement('binom', n=10.0, p='rate', cost='5 * observations')
    """

    def __init__(self, distribution: str, *, cost: float | str = 0, **parameters: float | str) -> None:
        if not isinstance(distribution, str):
            raise InputError("A measurement names its distribution, as in Measurement('norm', loc='ohms', scale=0.04).")
        check_keys(distribution, parameters, "the measurement")
        if scipy_family(distribution) is None or distribution in ("vonmises", "poisson_binom"):
            raise InputError(f"A measurement cannot be {distribution!r}. Name a distribution of one number on a line.")
        self.distribution = distribution
        self.parameters = {key: _number_or_formula(value, key) for key, value in parameters.items()}
        self.cost = _number_or_formula(cost, "cost")
        if others := set(formula_columns(parse_formula(str(self.cost)))) - {"observations"}:
            raise InputError(f"The measurement's cost reads {listed(sorted(others))}. It may read only 'observations'.")

    def costs(self, counts: Ints) -> Floats:
        """Give what each number of observations costs.

        Parameters
        ----------
        counts : numpy.ndarray
            Numbers of observations.

        Returns
        -------
        numpy.ndarray

        Raises
        ------
        InputError
            If a cost is negative, or is no number.

        Examples
        --------
        >>> import minrisk as mr, numpy as np
        >>> mr.Measurement("poisson", mu="rate", cost="100 + 10 * observations").costs(np.arange(3)).tolist()
        [0.0, 110.0, 120.0]
        """
        costs = np.where(counts > 0, evaluate_formula(parse_formula(str(self.cost)), lambda _: counts * 1.0), 0.0)
        if (is_bad := ~(costs >= 0)).any():
            count, cost = counts[is_bad][0], costs[is_bad][0]
            raise InputError(f"The measurement's cost is {cost:g} at observations = {count:,}. Make it 0 or more.")
        return costs

    def __repr__(self) -> str:
        given = (f"{key}={value!r}" for key, value in {**self.parameters, "cost": self.cost}.items())
        return f"Measurement({self.distribution!r}, {', '.join(given)})"


def _number_or_formula(given: Any, key: str) -> float | str:
    value = given
    if isinstance(given, str):
        with prefixed(f"In the measurement's {key}: "):
            formula = parse_formula(given)
        if formula_columns(formula):
            return formula_text(formula)
        value = evaluate_formula(formula, str)
    if isinstance(value, bool) or not isinstance(value, Real) or not isfinite(value):
        raise InputError(f"The measurement's {key} is {given!r}. Give a finite number, or a formula in quotes.")
    return float(value)
