"""A formula as SQL that has NumPy's value. What is undefined is NULL or NaN, and never stops the query."""

from collections.abc import Mapping
from functools import partial, reduce
from math import inf, isnan

from minrisk.basics.errors import InputError
from minrisk.deploy.sql.columns import number
from minrisk.deploy.sql.expression import NULL, Operand, Value, all_of, call, case, greatest, is_number, least, ln
from minrisk.deploy.sql.steps import LOG_OVERFLOW, LOG_UNDERFLOW, Steps
from minrisk.theory.formula import COMPARISONS, Formula, Operation, evaluate_formula, formula_columns, formula_text

_ALWAYS_EVEN = 2.0**53


def formula_value(steps: Steps, formula: Formula, known: Mapping[str, Value] | None = None) -> Operand:
    """The names that are not `known` are columns."""
    if not formula_columns(formula):
        if isnan(value := float(evaluate_formula(formula, str))):
            raise InputError(f"{formula_text(formula)} is undefined, so no row can be decided. Correct the formula.")
        return value
    if not isinstance(formula, Operation):
        return (known or {}).get(str(formula)) or steps.name("input", number(steps, str(formula)))
    return _apply(steps, formula.operator, *(formula_value(steps, operand, known) for operand in formula.operands))


def _apply(steps: Steps, operator: str, *operands: Operand) -> Operand:
    if len(numbers := tuple(one for one in operands if isinstance(one, float))) == len(operands):
        return float(evaluate_formula(Operation(operator, numbers), str))
    if operator in ("+", "-", "*", "/"):
        return reduce(partial(steps.arithmetic, operator), operands)
    named = [steps.name("part", operand) for operand in operands]
    if len(named) == 1:
        return _function(operator, named[0])
    result: Value
    if operator == "^":
        result = _power(steps, *operands)
    elif operator in COMPARISONS:
        holds = call("=" if operator in ("==", "!=") else operator, *named)
        result = case((holds, float(operator != "!=")), otherwise=float(operator == "!="))
    else:
        result = (least if operator == "min" else greatest)(*named)
    # NumPy passes a NaN on, where SQL would skip it or take it for the largest number.
    return case((all_of(map(is_number, named)), result))


def _function(name: str, x: Value) -> Value:
    if name == "abs":
        return abs(x)
    if name == "sqrt":
        return case((x.between(0, inf), call("sqrt", x)))
    if name == "log":
        return case((x.equals(0), -inf), (x.between(0, inf), ln(x)))
    return case((is_number(x), _within_range(x, call("exp", x))))


def _within_range(log: Value, value: Value) -> Value:
    """The value that has this logarithm, unless it would overflow or underflow."""
    return case((log > LOG_OVERFLOW, inf), (log < LOG_UNDERFLOW, 0.0), otherwise=value)


def _power(steps: Steps, base: Operand, exponent: Operand) -> Value:
    """Engines stop at, or disagree on, a base of 0 or below, so the size and the sign are worked out apart."""
    size = _apply(steps, "abs", base)
    log = steps.name("part", _apply(steps, "*", _apply(steps, "log", size), exponent))
    # The reciprocal tells −0 from 0.
    inverse = steps.name("part", _apply(steps, "/", 1.0, base))
    a, b, size = (steps.name("part", operand) for operand in (base, exponent, size))
    unsigned = case((b.equals(0) | size.equals(1), 1.0), otherwise=_within_range(log, call("power", size, b)))
    whole = call("floor", least(abs(b), _ALWAYS_EVEN))
    sign = case(
        (((a >= 0) & (inverse >= 0)) | (abs(b) >= _ALWAYS_EVEN), 1.0),
        (abs(b) > whole, case((a.equals(0) | a.equals(-inf), 1.0), otherwise=NULL)),
        (whole > call("floor", whole * 0.5) * 2, -1.0),
        otherwise=1.0,
    )
    return unsigned * sign
