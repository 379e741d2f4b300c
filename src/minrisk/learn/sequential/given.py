"""A test that can be bought, as the caller describes it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from numbers import Integral, Real
from typing import Any, Literal

from minrisk.basics.arrays import as_float
from minrisk.basics.errors import InputError
from minrisk.criteria.base import by_position
from minrisk.data.names import Label, listed, matches
from minrisk.evidence.scores import Scores
from minrisk.theory.formula import evaluate_formula, formula_columns, parse_formula

UNLIMITED = "unlimited"


@dataclass(frozen=True)
class Test:
    """Evidence that can be bought before acting: a lab test, a survey, one more sample.

    Parameters
    ----------
    cost : float, str or dict
        The price of one use, in the units of the loss; or `{class: price}`, if it depends on the class. For `fit`, a
        price may be a formula over columns that are known before the test, such as `"0.002 * tokens"`.
    classes : dict, optional
        For `solve`: `{class: distribution}` of one result, in any form that it takes. Results are taken as
        independent of each other, and of what is seen for free, given the class.
    columns : str or list of str, optional
        For `fit`: the columns that the test reveals.
    scores : Scores, optional
        For `fit`: the columns that the test fills with another model's output.
    repeat : int or "unlimited"
        For `solve`: how often it may be ordered for one row.

    Raises
    ------
    InputError
        If a price is negative or no number, `repeat` is neither a count nor "unlimited", or more than one of
        `classes`, `columns` and `scores` is given.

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

    cost: float | str | Mapping[Any, float | str]
    _: KW_ONLY
    classes: Mapping[Any, Any] | None = None
    columns: Sequence[str | int] | None = None
    scores: Scores | None = None
    repeat: int | Literal["unlimited"] = 1

    def __post_init__(self) -> None:
        if sum(one is not None for one in (self.classes, self.columns, self.scores)) > 1:
            raise InputError("A test has one of classes, columns and scores. Keep one, or make it two tests.")
        is_learnt = self.columns is not None or self.scores is not None
        if is_learnt:
            self._check_what_it_reveals()
        for price in self.cost.values() if isinstance(self.cost, Mapping) else [self.cost]:
            if is_learnt and isinstance(price, str):
                if formula_columns(parse_formula(price)):
                    continue
                price = float(evaluate_formula(parse_formula(price), float))
            if isinstance(price, bool) or not isinstance(price, Real) or not 0 <= as_float(price) < 1e300:
                raise InputError(f"A test's cost is {price!r}. Give a number, 0 or more, or one for each class.")
        if not (isinstance(self.repeat, str) and self.repeat == UNLIMITED):
            checked_count(self.repeat, "A test's repeat", f", or {UNLIMITED!r}")
        if self.classes is not None and not isinstance(self.classes, Mapping):
            raise InputError("A test's classes give each class's distribution by name, as in {'ill': norm(2, 1), …}.")

    def _check_what_it_reveals(self) -> None:
        if self.repeat != 1:
            raise InputError("A test that is learnt from rows is done once. Give each repeat as a test of its own.")
        if self.columns is None:
            if not isinstance(self.scores, Scores):
                raise InputError("A test's scores are given as minrisk.Scores(...).")
            return
        is_many = isinstance(self.columns, Iterable) and not isinstance(self.columns, str)
        columns = tuple(self.columns) if is_many else (self.columns,)
        if not columns or not all(isinstance(column, str | Integral) for column in columns):
            raise InputError(f"A test's columns are {self.columns!r}. Give one name or more, as in ['TSH'].")
        object.__setattr__(self, "columns", columns)


def checked_count(value: Any, what: str, otherwise: str = "") -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not 1 <= int(value) <= 10**9:
        raise InputError(f"{what} is {value!r}. Give a whole number from 1 to a billion{otherwise}.")
    return int(value)


def costs_by_class(name: str, test: Test, classes: Sequence[Label]) -> tuple[float | str, ...]:
    given = test.cost if isinstance(test.cost, Mapping) else dict.fromkeys(classes, test.cost)
    costs = for_each_class(given, classes, "cost", f" for the test {name!r}").values()
    return tuple(cost if isinstance(cost, str) else float(cost) for cost in costs)


def for_each_class(values: Mapping[Any, Any], classes: Sequence[Label], noun: str, of: str = "") -> dict[Label, Any]:
    """The `values` in the order of the loss's classes. `noun` and `of` say what each is: a cost, for some test."""
    found = by_position(values, classes, "class", f"the {noun}s{of} (the loss has no such class)")
    if absent := [label for j, label in enumerate(classes) if j not in found]:
        raise InputError(f"The loss has the class {listed(absent)}, which has no {noun}{of}. Give it one.")
    return {label: found[j] for j, label in enumerate(classes)}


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
