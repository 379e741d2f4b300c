"""SQL expressions, written like arithmetic. They are plain values, so equal ones can be computed once."""

import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import reduce
from math import inf
from typing import Any, TypeAlias

LARGEST = sys.float_info.max
_MOST_OPERANDS = 64
"""SQLite takes 127 arguments to a function, and engines limit how deep an expression may be."""


def _infix(operator: str) -> Callable[["Value", "Operand"], "Value"]:
    return lambda left, right: call(operator, left, right)


@dataclass(frozen=True)
class Value:
    """An operator or a function of other values, or a leaf: a number, a label, a column or a helper column."""

    __array_ufunc__ = None  # A NumPy number on the left defers to the methods below.
    operator: str
    operands: tuple[Any, ...] = ()

    __truediv__ = _infix("/")
    __lt__ = _infix("<")
    __le__ = _infix("<=")
    __gt__ = _infix(">")
    __ge__ = _infix(">=")
    __and__ = _infix("and")
    __or__ = _infix("or")
    equals = _infix("=")

    def __add__(self, other: "Operand") -> "Value":
        return self if other == 0 else call("+", self, other)

    def __radd__(self, other: float) -> "Value":
        return self + other

    def __sub__(self, other: "Operand") -> "Value":
        return self if other == 0 else call("-", self, other)

    def __rsub__(self, other: float) -> "Value":
        return call("-", other, self)

    def __mul__(self, other: "Operand") -> "Value":
        return self if other == 1 else call("*", self, other)

    def __rmul__(self, other: float) -> "Value":
        return self if other == 1 else call("*", other, self)

    def __neg__(self) -> "Value":
        return call("negate", self)

    def __abs__(self) -> "Value":
        return call("abs", self)

    def __invert__(self) -> "Value":
        return call("not", self)

    def between(self, low: float, high: float) -> "Value":
        """False for NaN, whether an engine sorts it last or leaves it unordered."""
        return call("between", self, low, high)

    def is_null(self) -> "Value":
        return call("is", self, NULL)

    def depth(self) -> int:
        return 1 + max((operand.depth() for operand in self.operands if isinstance(operand, Value)), default=0)

    def parts(self) -> Iterator["Value"]:
        """Itself, and every value within it."""
        yield self
        for operand in self.operands:
            if isinstance(operand, Value):
                yield from operand.parts()

    def helpers(self) -> list[str]:
        """The names of the helper columns that it reads."""
        return [part.operands[0] for part in self.parts() if part.operator == "helper"]


Operand: TypeAlias = Value | float
NULL = Value("null")
_ZERO = Value("number", (0.0,))


def as_value(operand: Operand) -> Value:
    return operand if isinstance(operand, Value) else Value("number", (float(operand),))


def label(name: str | int) -> Value:
    """Text, a whole number, true or false."""
    return Value("label", (name, type(name)))


def idiom(sql: str, x: Value = NULL) -> Value:
    """A piece of one engine's own SQL, with a value in place of the name x. It never holds a user's text."""
    return Value("idiom", (sql, x))


def call(operator: str, *operands: Operand) -> Value:
    return Value(operator, tuple(map(as_value, operands)))


def case(*branches: tuple[Value, Operand], otherwise: Operand = NULL) -> Value:
    """The value beside the first condition that is true. A NULL condition counts as false."""
    parts = [part for branch in branches for part in branch]
    return call("case", *parts, otherwise) if parts else as_value(otherwise)


def one_of(value: Value, choices: Iterable[str | float]) -> Value:
    listed = [label(choice) if isinstance(choice, str) else choice for choice in choices]
    return value.equals(listed[0]) if len(listed) == 1 else call("in", value, *listed)


def total(terms: Iterable[Operand]) -> Value:
    nonzero = [term for term in map(as_value, terms) if term != _ZERO]
    return _grouped(lambda some: reduce(Value.__add__, some), nonzero or [_ZERO])


def all_of(conditions: Iterable[Value]) -> Value:
    return _grouped(lambda some: reduce(Value.__and__, some), dict.fromkeys(conditions))


def greatest(*operands: Operand) -> Value:
    """Engines disagree on what a NULL operand does, so no result that counts may depend on one."""
    return _grouped(lambda some: call("greatest", *some), dict.fromkeys(operands))


def least(*operands: Operand) -> Value:
    return _grouped(lambda some: call("least", *some), dict.fromkeys(operands))


def square(value: Value) -> Value:
    return call("power", value, 2.0)


def ln(value: Value) -> Value:
    return call("ln", value)


def safe_log(value: Value) -> Value:
    """The logarithm, with log 0 = −∞."""
    return case((value > 0, ln(value)), otherwise=-inf)


def bounded_exp(value: Value, lowest: float = -700.0) -> Value:
    """exp of a value that is at most 0, stopping short of an underflow."""
    return call("exp", greatest(value, lowest))


def is_finite(value: Value) -> Value:
    return value.between(-LARGEST, LARGEST)


def is_number(value: Value) -> Value:
    """Neither NULL nor NaN."""
    return value.between(-inf, inf)


def _grouped(combine: Callable[[list[Value]], Value], operands: Iterable[Operand]) -> Value:
    """`combine` of all the operands, applied to at most `_MOST_OPERANDS` at a time."""
    values = [as_value(operand) for operand in operands]
    while len(values) > 1:
        groups = [values[start : start + _MOST_OPERANDS] for start in range(0, len(values), _MOST_OPERANDS)]
        values = [combine(group) if len(group) > 1 else group[0] for group in groups]
    return values[0]
