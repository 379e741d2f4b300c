"""What some independent observations say of an unknown number."""

from functools import cached_property
from typing import Any

import numpy as np
from pydantic import Field

from minrisk.basics.arrays import Floats
from minrisk.basics.record import Record, require
from minrisk.data.frames import default_names
from minrisk.evidence.known.draws import standard_form, summed
from minrisk.evidence.known.statistic import MOST_DRAWS, Statistic
from minrisk.evidence.known.univariate import Scipy, require_family, scipy_family
from minrisk.theory.formula import Formula, evaluate_formula, formula_columns, parse_formula

MOST_UNSUMMED = 500
"""Observations that have no one-number summary."""


class Likelihood(Record):
    """Each observation is `scipy.stats.<name>(**parameters)`. A parameter in text is a formula of the unknown."""

    name: str
    parameters: dict[str, float | str]
    observations: int = Field(default=1, ge=1, le=MOST_DRAWS)

    def model_post_init(self, _: object) -> None:
        require_family(self.name, self.parameters)
        require(len(self.columns) <= MOST_UNSUMMED, f"at most {MOST_UNSUMMED} observations can do without a summary")

    @cached_property
    def names(self) -> set[str]:
        """What the formulas read."""
        return {name for formula in self._formulas.values() for name in formula_columns(formula)}

    @property
    def columns(self) -> tuple[str, ...]:
        return default_names(self.observations) if self.statistic is None else self.statistic.columns

    @cached_property
    def statistic(self) -> Statistic | None:
        """What stands for several observations, if one number tells all."""
        given = self._parameters_at(np.full(2, 0.5))
        name = self._reduced(given)[0]
        if name is None:
            return None
        # It checks each draw against the support, which is the same whatever the unknown.
        typical = Scipy(name=self.name, parameters={key: 0.5 if np.ndim(x) else x for key, x in given.items()})
        centre = given.get("loc", 0.0) if name == "sum_of_squares" else 0.0
        return Statistic(name=name, draws=self.observations, one=(typical,), centre=centre)

    @cached_property
    def family(self) -> Any:
        """That of each of the `columns`."""
        return scipy_family(self._reduced(self._parameters_at(np.zeros(2)))[1])

    @property
    def is_discrete(self) -> bool:
        return hasattr(self.family, "logpmf")

    def at(self, values: Floats, method: str, *arguments: Any) -> Any:
        """One of the `family`'s methods, where the unknown has these values. NaN where it does not allow them."""
        return getattr(self.family, method)(*arguments, **self._reduced(self._parameters_at(values))[2])

    def log_density(self, x: Floats, values: Floats) -> Floats:
        """log p(x | value), where the `columns` lie along the first axis of x."""
        logs = sum(self.at(values, "logpmf" if self.is_discrete else "logpdf", one) for one in x)
        return np.nan_to_num(logs, nan=-np.inf, neginf=-np.inf, posinf=700.0)

    @cached_property
    def _formulas(self) -> dict[str, Formula]:
        return {key: parse_formula(one) if isinstance(one, str) else one for key, one in self.parameters.items()}

    def _parameters_at(self, values: Floats) -> dict[str, Any]:
        return {key: evaluate_formula(formula, lambda _: values) for key, formula in self._formulas.items()}

    def _reduced(self, given: dict[str, Any]) -> tuple[Any, str, dict[str, Any]]:
        """The statistic's name, or None; and the family and parameters of a column. Arrays depend on the unknown."""
        n, loc, scale = self.observations, given.get("loc", 0.0), given.get("scale", 1.0)
        if n > 1 and self.name == "norm" and not np.ndim(scale):
            return "mean", "norm", {"loc": loc, "scale": scale / n**0.5}
        if n > 1 and self.name == "norm" and not np.ndim(loc):
            return "sum_of_squares", "gamma", {"a": n / 2, "scale": 2 * scale * abs(scale)}
        if n > 1 and (form := standard_form(self.name, given)) and not (np.ndim(form[1]) or np.ndim(form[2])):
            return summed(form, n)
        return None, self.name, given
