"""The amounts at which a formula jumps, bends or turns, found by solving its parts for the amount."""

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations, islice
from typing import Any

import numpy as np

from minrisk.basics.arrays import Floats
from minrisk.theory.formula import COMPARISONS, Formula, Operation, evaluate_formula, formula_columns

_MOST_MARKS = 32
_COMPARING = ("min", "max", *COMPARISONS)
_SHARP = ("abs", *_COMPARING)
_NUDGE = 1e-12


def landmarks(formula: Formula, name: str, column: Callable[[str], Any]) -> list[Floats]:
    """Amounts worth trying, for each value of the unknowns, which run along the first axis of what `column` gives.

    `abs(a - 1000 * t) < 2` has 1000 t − 2, 1000 t and 1000 t + 2. Some may be NaN, or of no use.
    """
    marks: list[Floats] = []
    with np.errstate(all="ignore"):
        solved = ((node, root) for node, part in _turns(formula, name) for root in _solve(part, 0.0, name, column))
        for node, root in islice(solved, _MOST_MARKS):
            mark = np.atleast_1d(root)
            if node.operator in COMPARISONS:
                mark = _lower_side(formula, name, column, mark)
            if not any(np.array_equal(mark, other) for other in marks):
                marks.append(mark)
    return marks


def is_smooth(formula: Formula, name: str) -> bool:
    return not any(node.operator in _SHARP for node, _ in _turns(formula, name))


def divisors(formula: Formula, name: str) -> Iterator[Formula]:
    """What it divides by, or raises to a power that may be negative."""
    for node, part in _turns(formula, name):
        is_positive = isinstance(node.operands[-1], float) and node.operands[-1] >= 0
        if node.operator == "/" or (node.operator == "^" and not is_positive):
            yield part


def switches(formula: Formula, name: str) -> list[Formula]:
    """What changes sign where the formula is not smooth, inner parts first."""
    turns = list(_turns(formula, name))[::-1]
    # A power may turn back, and so cross the level that it is compared with on both sides of its base's zero.
    is_compared = any(node.operator in _COMPARING for node, _ in turns)
    return [part for node, part in turns if node.operator in _SHARP or (node.operator == "^" and is_compared)]


def _turns(formula: Formula, name: str) -> Iterator[tuple[Operation, Formula]]:
    """Each operation that is no sum or product of what reads `name`, with what is 0 where it turns."""
    if not isinstance(formula, Operation) or name not in formula_columns(formula):
        return
    if formula.operator in _COMPARING:
        parts: Sequence[Formula] = [Operation("-", pair) for pair in combinations(formula.operands, 2)]
    elif formula.operator == "/":
        parts = formula.operands[1:]
    else:
        parts = () if formula.operator in ("+", "-", "*") else formula.operands
    yield from ((formula, part) for part in parts if name in formula_columns(part))
    for operand in formula.operands:
        yield from _turns(operand, name)


def _solve(formula: Formula, target: Any, name: str, column: Callable[[str], Any]) -> Iterator[Any]:
    """Amounts at which the formula may equal the target."""
    if not isinstance(formula, Operation):
        yield target
        return
    places = [at for at, part in enumerate(formula.operands) if name in formula_columns(part)]
    if len(places) > 1 and formula.operator not in ("min", "max"):
        # Right if it is a straight line, as in `price * a - cost * a`.
        at_0, at_1 = (_at(formula, name, column, amount) for amount in (0.0, 1.0))
        yield np.divide(target - at_0, at_1 - at_0)
        return
    for place in places:
        for inner in _undo(formula, place, target, column):
            yield from _solve(formula.operands[place], inner, name, column)


def _undo(formula: Operation, place: int, target: Any, column: Callable[[str], Any]) -> list[Any]:
    """The values of one operand that give the target."""
    operator, operands = formula.operator, formula.operands
    if operator in ("+", "-", "*", "/"):
        neutral, inverse = (0.0, np.subtract) if operator in "+-" else (1.0, np.divide)
        rest = evaluate_formula(Operation(operator, (*operands[:place], neutral, *operands[place + 1 :])), column)
        return [inverse(rest, target) if place and operator in "-/" else inverse(target, rest)]
    if operator == "^":
        other = evaluate_formula(operands[1 - place], column)
        if place:
            return [np.log(target) / np.log(other)]
        root = np.sign(target) * np.abs(target) ** np.divide(1, other)
        return [root, -root]
    if operator in ("exp", "log", "sqrt"):
        return [{"exp": np.log, "log": np.exp, "sqrt": np.square}[operator](target)]
    return [target, -target] if operator == "abs" else [target]


def _lower_side(formula: Formula, name: str, column: Callable[[str], Any], jumps: Floats) -> Floats:
    """Each jump itself, or an amount just beside it if only that has the lower value, as with `demand >= order`."""
    size = np.where(np.isfinite(jumps), np.abs(jumps), 0.0).max(axis=0)
    nudge = _NUDGE * np.where(size > 0, size, 1.0)
    below, at, above = (_at(formula, name, column, jumps + side * nudge) for side in (-1, 0, 1))
    is_on_top = at - np.minimum(below, above) > 0.75 * np.abs(above - below)
    return np.where(is_on_top, np.where(below <= above, jumps - nudge, jumps + nudge), jumps)


def _at(formula: Formula, name: str, column: Callable[[str], Any], amounts: Any) -> Any:
    return evaluate_formula(formula, lambda other: amounts if other == name else column(other))
