"""A test that can be bought, as the caller describes it."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from numbers import Integral, Real
from typing import Any, Literal

from minrisk.basics.errors import InputError
from minrisk.data.names import Label, matches

UNLIMITED = "unlimited"


@dataclass(frozen=True)
class Test:
    """Evidence that can be bought before acting: a lab test, a survey, one more sample.

    Parameters
    ----------
    cost : float or dict
        The price of one use, in the units of the loss; or `{class: price}`, if it depends on the class.
    classes : dict
        `{class: distribution}` of one result, in any form that `solve` takes. Results are taken as independent of
        each other, and of what is seen for free, given the class.
    repeat : int or "unlimited"
        How often it may be ordered for one row.

    Raises
    ------
    InputError
        If a price is negative or no number, or `repeat` is neither a count nor "unlimited".

    Examples
    --------
    >>> import minrisk as mr
    >>> from scipy.stats import bernoulli
    >>> loss = mr.Loss({"accept": {"good": 0, "bad": 100}, "scrap": {"good": 40, "bad": 0}})
    >>> sample = mr.Test(0.5, classes={"good": bernoulli(0.1), "bad": bernoulli(0.3)}, repeat=10)
    >>> policy = mr.solve(mr.MinRisk(loss), ["good", "bad"], prior={"bad": 0.3}, tests={"sample": sample})
    >>> policy.decide({"sample_1": [None, 0]}).tolist()
    ['sample', 'sample']
    """

    __test__ = False  # pytest would collect a class of this name.

    cost: float | Mapping[Any, float]
    _: KW_ONLY
    classes: Mapping[Any, Any] | None = None
    repeat: int | Literal["unlimited"] = 1

    def __post_init__(self) -> None:
        for price in self.cost.values() if isinstance(self.cost, Mapping) else [self.cost]:
            if isinstance(price, bool) or not isinstance(price, Real) or not 0 <= float(price) < 1e300:
                raise InputError(f"A test's cost is {price!r}. Give a number, 0 or more, or one for each class.")
        if not (isinstance(self.repeat, str) and self.repeat == UNLIMITED):
            checked_count(self.repeat, "A test's repeat", f", or {UNLIMITED!r}")
        if self.classes is not None and not isinstance(self.classes, Mapping):
            raise InputError("A test's classes give each class's distribution by name, as in {'ill': norm(2, 1), …}.")

    @property
    def most_uses(self) -> int | None:
        return None if isinstance(self.repeat, str) else int(self.repeat)


def checked_count(value: Any, what: str, otherwise: str = "") -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not 1 <= int(value) <= 10**9:
        raise InputError(f"{what} is {value!r}. Give a whole number from 1 to a billion{otherwise}.")
    return int(value)


def checked_tests(tests: Any, taken: Sequence[Label]) -> dict[str, Test]:
    """`taken` are the actions and the classes. `decide` and limits could not tell a test from one of the same name."""
    if not isinstance(tests, Mapping) or not all(isinstance(test, Test) for test in tests.values()):
        raise InputError("Give the tests by name, as in tests={'lab': minrisk.Test(20, …)}.")
    for position, name in enumerate(tests):
        if not isinstance(name, str) or not name.strip():
            raise InputError(f"A test is named {name!r}. Give it a name in words.")
        if matches(name, [*taken, *list(tests)[:position]]):
            raise InputError(f"The test {name!r} has the name of an action, a class or another test. Rename it.")
    return dict(tests)
