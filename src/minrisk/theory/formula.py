"""Arithmetic over a row's columns, as in `0.6 * amount + 5`. It is parsed here and never run as code."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import Any, TypeAlias

import numpy as np

from minrisk.basics.errors import InputError
from minrisk.basics.size_limits import MAX_FORMULA_DEPTH, MAX_FORMULA_LENGTH, check_limit


@dataclass(frozen=True)
class Operation:
    """One of + - * / min max, folded over its operands from the left."""

    operator: str
    operands: tuple["Formula", ...]


Formula: TypeAlias = float | str | Operation
"""A number, a column's name, or an operation."""

_FUNCTIONS: dict[str, Any] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "min": np.minimum,
    "max": np.maximum,
}
_SPELLINGS = {"×": "*", "·": "*", "÷": "/", "−": "-", "–": "-", ";": ",", "（": "(", "）": ")"}
_PRECEDENCE = {"+": 1, "-": 1, "*": 2, "/": 2}
_NAME = r"[^\W\d][\w.]*(?: +[^\W\d][\w.]*)*"


def parse_formula(text: str, *, decimal_comma: bool = False) -> Formula:
    """With `decimal_comma`, numbers are written `0,5` and arguments are parted by `;`."""
    remedy = "Compute it in a column of the data."
    check_limit(len(text), MAX_FORMULA_LENGTH, "characters in a formula", remedy)
    parser = _Parser(text, "," if decimal_comma else r"\.")
    formula = parser.sum(0)
    if parser.tokens:
        raise parser.error(f"{parser.tokens[-1][1]!r} is not expected there")
    if _depth(formula) > MAX_FORMULA_DEPTH:
        raise parser.error(f"it is nested more than {MAX_FORMULA_DEPTH} deep")
    # A policy stores this spelling, which may be longer than the one that was typed.
    check_limit(len(formula_text(formula)), MAX_FORMULA_LENGTH, "characters in a formula, written out", remedy)
    return formula


def evaluate_formula(formula: Formula, column: Callable[[str], Any]) -> Any:
    if isinstance(formula, Operation):
        with np.errstate(all="ignore"):
            return reduce(_FUNCTIONS[formula.operator], (evaluate_formula(part, column) for part in formula.operands))
    return column(formula) if isinstance(formula, str) else formula


def formula_columns(formula: Formula) -> list[str]:
    if isinstance(formula, Operation):
        return [name for part in formula.operands for name in formula_columns(part)]
    return [formula] if isinstance(formula, str) else []


def formula_text(formula: Formula, within: int = 0) -> str:
    """Text that parses back to a formula with the same value, bit for bit."""
    if isinstance(formula, str):
        return formula if re.fullmatch(_NAME, formula) else "`" + formula.replace("`", "``") + "`"
    if not isinstance(formula, Operation):
        return repr(formula).removesuffix(".0")
    if formula.operator not in _PRECEDENCE:
        return f"{formula.operator}({', '.join(formula_text(part) for part in formula.operands)})"
    level = _PRECEDENCE[formula.operator]
    first, *rest = formula.operands
    text = f" {formula.operator} ".join([formula_text(first, level), *(formula_text(p, level + 1) for p in rest)])
    return f"({text})" if level < within else text


def _depth(formula: Formula) -> int:
    depth, level = 0, [formula]
    while level := [part for node in level if isinstance(node, Operation) for part in node.operands]:
        depth += 1
    return depth


class _Parser:
    def __init__(self, text: str, point: str) -> None:
        self.text = text
        number = rf"(?:\d+(?:{point}\d+|\.(?!\d))?|{point}\d+)(?:[eE][+-]?\d+)?(?:\s*%)?"
        pattern = rf"(?P<number>{number})|(?P<name>{_NAME})|(?P<quoted>`(?:[^`]|``)+`)|(?P<symbol>\S)"
        found = [(str(token.lastgroup), token[0]) for token in re.finditer(pattern, text)]
        self.tokens = [(kind, _SPELLINGS.get(word, word)) for kind, word in reversed(found)]

    def error(self, reason: str) -> InputError:
        return InputError(
            f"Cannot read the formula {self.text[:80]!r}: {reason}. Use numbers, column names (in `backticks` if "
            "they hold symbols), + - * /, brackets, min and max."
        )

    def accept(self, *symbols: str) -> str | None:
        if self.tokens and self.tokens[-1][0] == "symbol" and self.tokens[-1][1] in symbols:
            return self.tokens.pop()[1]
        return None

    def chain(self, operand: Callable[[int], Formula], symbols: str, depth: int) -> Formula:
        formula = operand(depth)
        while operator := self.accept(*symbols):
            same = formula.operands if isinstance(formula, Operation) and formula.operator == operator else (formula,)
            formula = Operation(operator, (*same, operand(depth)))
        return formula

    def sum(self, depth: int) -> Formula:
        return self.chain(self.product, "+-", depth)

    def product(self, depth: int) -> Formula:
        return self.chain(self.atom, "*/", depth)

    def atom(self, depth: int) -> Formula:
        if depth > MAX_FORMULA_DEPTH:
            raise self.error(f"it is nested more than {MAX_FORMULA_DEPTH} deep")
        if sign := self.accept("+", "-"):
            operand = self.atom(depth + 1)
            if sign == "+":
                return operand
            return -operand if isinstance(operand, float) else Operation("*", (-1.0, operand))
        if self.accept("("):
            return self.closed(self.sum(depth + 1))
        if not self.tokens:
            raise self.error("it ends too soon")
        kind, word = self.tokens.pop()
        if kind == "number":
            return self.number(word)
        if kind == "quoted":
            return word[1:-1].replace("``", "`")
        if kind == "symbol":
            raise self.error(f"{word!r} is not expected there")
        return self.call(word, depth) if self.accept("(") else word

    def number(self, word: str) -> float:
        digits, _, power = word.rstrip("%").strip().replace(",", ".").lower().partition("e")
        # Shifting the exponent, unlike dividing, makes 12% the same float as 0.12.
        value = float(f"{digits}e{int(power or 0) - 2 * word.endswith('%')}")
        if not np.isfinite(value):
            raise self.error(f"{word} is too large")
        return value

    def call(self, name: str, depth: int) -> Formula:
        if name.lower() not in ("min", "max"):
            raise self.error(f"there is no function {name!r}")
        operands = [self.sum(depth + 1)]
        while self.accept(","):
            operands.append(self.sum(depth + 1))
        if len(operands) < 2:
            raise self.error(f"{name} needs two values or more")
        return self.closed(Operation(name.lower(), tuple(operands)))

    def closed(self, formula: Formula) -> Formula:
        if not self.accept(")"):
            raise self.error("a bracket is not closed")
        return formula
