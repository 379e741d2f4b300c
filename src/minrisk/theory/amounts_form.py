"""Losses whose best amount is a quantile or the mean of the unknown, however they are spelt.

The formula is multiplied out three times: with the amount some gap below the unknown, at it, and some gap above it.
"""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache, reduce
from typing import TypeAlias

from minrisk.theory.choice import Choice
from minrisk.theory.formula import COMPARISONS, Formula, Operation, evaluate_formula, formula_columns, formula_text

_Terms: TypeAlias = dict[tuple[Formula, ...], Fraction]
"""A polynomial: each product of factors, with its multiple."""
_GAP = ""
"""|amount − unknown|, under a name that no column has."""
_MOST_TERMS = 200
_MOST_BITS = 1_000


@dataclass(frozen=True)
class ClosedForm:
    """A loss of `under` for each unit that the amount is below the unknown, and `over` for each unit above it.

    It may add anything that ignores the amount. All three formulas read only a row's other columns.
    """

    under: Formula
    over: Formula
    level: Formula | None
    """under / (under + over): where both are above 0, the best amount is this quantile.

    None if the units are squared. Then `under` and `over` are equal, and where they are above 0 the mean is best.
    """


class _NoClosedFormError(Exception):
    pass


@lru_cache(maxsize=64)
def closed_form(formula: Formula, choice: Choice, unknown: str) -> ClosedForm | None:
    """None also if the loss is concave on every row. With steps, the best is one of the two next to that amount."""
    with suppress(_NoClosedFormError):
        below, at, above = _sides(formula, choice.name, unknown)
        sides = _by_gap(_less(below, at)), _by_gap(_less(above, at))
        powers, (under, over) = {power for power, terms in sides if terms}, (terms for _, terms in sides)
        if powers != {1} and not (powers == {2} and under == over):
            return None
        short, excess, both = map(_as_formula, (under, over, _sum([under, over])))
        if unknown in formula_columns(short) + formula_columns(excess) or (isinstance(both, float) and both <= 0):
            return None
        return ClosedForm(short, excess, _folded("/", short, both) if powers == {1} else None)
    return None


@lru_cache(maxsize=64)
def steps_of(formula: Formula, choice: Choice, unknown: str) -> tuple[float, ...] | None:
    """Its values with the amount below, at and above the unknown, if nothing else matters, as in `demand > order`."""
    with suppress(_NoClosedFormError):
        sides = _sides(formula, choice.name, unknown)
        if not any(factors for terms in sides for factors in terms):
            return tuple(float(terms.get((), 0)) for terms in sides)
    return None


def _sides(formula: Formula, name: str, unknown: str) -> list[_Terms]:
    amounts = (_sum([{(unknown,): Fraction(1)}, {(_GAP,): Fraction(side)}]) for side in (-1, 0, 1))
    return [_expand(formula, name, amount) for amount in amounts]


def _expand(formula: Formula, name: str, amount: _Terms) -> _Terms:
    if not isinstance(formula, Operation) or not formula_columns(formula):
        return amount if formula == name else _factor(formula)
    operator, parts = formula.operator, [_expand(part, name, amount) for part in formula.operands]
    first, *rest = parts
    if operator in ("+", "-"):
        return _sum(parts) if operator == "+" else _less(first, _sum(rest))
    if operator == "*":
        return reduce(_times, parts)
    if operator == "/":
        return reduce(_times, map(_reciprocal, rest), first)
    if operator == "^" and formula.operands[1] in (1.0, 2.0):
        return first if formula.operands[1] == 1 else _times(first, first)
    if operator == "abs":
        return _extreme("max", first, _less({}, first))
    if operator in ("min", "max"):
        return reduce(lambda left, right: _extreme(operator, left, right), parts)
    if operator in COMPARISONS:
        return _factor(_folded(operator, _as_formula(_by_gap(_less(*parts))[1]), 0.0))
    return _factor(_folded(operator, *map(_as_formula, parts)))


def _extreme(operator: str, left: _Terms, right: _Terms) -> _Terms:
    """max(left, right) = right + gapᵖ × max(k, 0), where left − right = gapᵖ × k; and so for min."""
    power, lead = _by_gap(_less(left, right))
    if not power and lead:
        return _factor(_folded(operator, _as_formula(left), _as_formula(right)))
    return _sum([right, _times({(_GAP,) * power: Fraction(1)}, _factor(_folded(operator, _as_formula(lead), 0.0)))])


def _by_gap(terms: _Terms) -> tuple[int, _Terms]:
    """The power of the gap that all the terms have, and the terms without it."""
    powers = {factors.count(_GAP) for factors in terms} or {0}
    if len(powers) > 1:
        raise _NoClosedFormError
    return powers.pop(), {tuple(one for one in factors if one != _GAP): times for factors, times in terms.items()}


def _factor(formula: Formula) -> _Terms:
    if formula_columns(formula):
        return {(formula,): Fraction(1)}
    try:
        # As it was written, so that 0.1 + 0.2 − 0.3 cancels.
        return _sum([{(): Fraction(repr(float(evaluate_formula(formula, str))))}])
    except ValueError:
        raise _NoClosedFormError from None


def _reciprocal(terms: _Terms) -> _Terms:
    return {(): 1 / terms[()]} if set(terms) == {()} else _factor(_folded("/", 1.0, _as_formula(terms)))


def _sum(parts: Iterable[_Terms]) -> _Terms:
    total: _Terms = defaultdict(Fraction)
    for terms in parts:
        for factors, times in terms.items():
            total[factors] += times
            if len(total) > _MOST_TERMS or max(map(int.bit_length, times.as_integer_ratio())) > _MOST_BITS:
                raise _NoClosedFormError
    return {factors: times for factors, times in total.items() if times}


def _less(left: _Terms, right: _Terms) -> _Terms:
    return _sum([left, {factors: -times for factors, times in right.items()}])


def _times(left: _Terms, right: _Terms) -> _Terms:
    if max(map(len, left), default=0) + max(map(len, right), default=0) > _MOST_TERMS:
        raise _NoClosedFormError
    return _sum({tuple(sorted(a + b, key=formula_text)): left[a] * right[b]} for a in left for b in right)


def _as_formula(terms: _Terms) -> Formula:
    """It must be free of the gap. Terms that add come first, as in `price - cost`."""
    total: Formula | None = None
    for factors, times in sorted(terms.items(), key=lambda term: (term[1] < 0, list(map(formula_text, term[0])))):
        if _GAP in factors:
            raise _NoClosedFormError
        multiple = float(times if total is None else abs(times))
        parts = factors if multiple == 1 and factors else (multiple, *factors)
        product = parts[0] if len(parts) == 1 else Operation("*", parts)
        total = product if total is None else Operation("+" if times > 0 else "-", (total, product))
    return 0.0 if total is None else total


def _folded(operator: str, *operands: Formula) -> Formula:
    formula = Operation(operator, operands)
    if len(names := formula_columns(formula)) > _MOST_TERMS:
        raise _NoClosedFormError
    return formula if names else float(evaluate_formula(formula, str))
