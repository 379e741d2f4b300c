"""An action that is itself a number, such as how much to order."""

from dataclasses import dataclass
from math import isfinite
from numbers import Real

from minrisk.basics.errors import InputError


@dataclass(frozen=True)
class Choice:
    """Any number from `low` to `high`. With a `step`, only `low` (or else 0) and whole steps from it."""

    name: str
    low: float | None = None
    high: float | None = None
    step: float | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name.strip():
            raise InputError(f"The number to choose needs a name, such as 'order'; not {self.name!r}.")
        for what in ("low", "high", "step"):
            value = getattr(self, what)
            if value is not None and (isinstance(value, bool) or not isinstance(value, Real) or not isfinite(value)):
                raise InputError(f"The {what} of {self.name} is {value!r}. Give a finite number, or leave it out.")
            object.__setattr__(self, what, None if value is None else float(value))
        if self.low is not None and self.high is not None and self.low >= self.high:
            raise InputError(f"{self.name} is to lie from {self.low:g} to {self.high:g}. Give a low below the high.")
        if self.step is not None and self.step <= 0:
            raise InputError(f"The step of {self.name} is {self.step:g}. Give a number above 0.")
