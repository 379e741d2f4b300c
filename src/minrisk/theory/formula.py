"""Arithmetic over a row's columns, as in `0.6 * amount + 5`. It is parsed here and never run as code."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any, TypeAlias

import numpy as np

from minrisk.basics.errors import InputError
from minrisk.basics.size_limits import MAX_FORMULA_DEPTH, MAX_FORMULA_LENGTH, check_limit


@dataclass(frozen=True)
class Operation:
    """A function of one operand, a power (^) or a comparison of two, or + - * / min max folded from the left."""

    operator: str
    operands: tuple["Formula", ...]


Formula: TypeAlias = float | str | Operation
"""A number, a column's name, or an operation."""


def _unless_missing(function: Any, left: Any, right: Any) -> Any:
    """NumPy has NaN > 0 false and NaN ^ 0 one, which would hide a missing value."""
    result = np.asarray(function(left, right), float)
    for operand in (left, right):
        if (missing := np.isnan(operand)).any():
            np.copyto(result, np.nan, where=missing)
    return result[()]


COMPARISONS = {
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "==": np.equal,
    "!=": np.not_equal,
}
_OF_ONE: dict[str, Any] = {"abs": np.abs, "exp": np.exp, "log": np.log, "sqrt": np.sqrt}
_OF_TWO: dict[str, Any] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "min": np.minimum,
    "max": np.maximum,
    "^": partial(_unless_missing, partial(np.power, dtype=float)),
    **{symbol: partial(_unless_missing, function) for symbol, function in COMPARISONS.items()},
}
_SPELLINGS = {"×": "*", "·": "*", "÷": "/", "−": "-", "–": "-", ";": ",", "（": "(", "）": ")"}
_SPELLINGS |= {"**": "^", "≤": "<=", "≥": ">=", "=": "==", "≠": "!=", "<>": "!="}
_PRECEDENCE = dict.fromkeys(COMPARISONS, 0) | {"+": 1, "-": 1, "*": 2, "/": 2, "^": 3}
_WORD = r"[^\W\d][\w.\u0300-\u036f]*"
"""An accent may be stored apart from its letter."""
_NAME = rf"{_WORD}(?: +{_WORD})*"


def parse_formula(text: str, *, decimal_comma: bool = False) -> Formula:
    """With `decimal_comma`, numbers are written `0,5` and arguments are parted by `;`."""
    _check_length(text, "characters in a formula")
    parser = _Parser(text, "," if decimal_comma else r"\.")
    formula = parser.comparison(0)
    if parser.tokens:
        raise parser.error(f"{parser.tokens[-1][1]!r} is not expected there")
    written = parser.written(formula)
    if 2 * _depth(formula) >= MAX_FORMULA_DEPTH:
        # Its signs and brackets may nest deeper than those that were typed.
        _Parser(written, r"\.").comparison(0)
    return formula


def evaluate_formula(formula: Formula, column: Callable[[str], Any]) -> Any:
    if not isinstance(formula, Operation):
        return column(formula) if isinstance(formula, str) else formula
    operands = (evaluate_formula(part, column) for part in formula.operands)
    with np.errstate(all="ignore"):
        if formula.operator in _OF_ONE:
            return _OF_ONE[formula.operator](*operands)
        return reduce(_OF_TWO[formula.operator], operands)


def formula_columns(formula: Formula) -> list[str]:
    if isinstance(formula, Operation):
        return [name for part in formula.operands for name in formula_columns(part)]
    return [formula] if isinstance(formula, str) else []


def formula_text(formula: Formula, within: int = 0) -> str:
    """Text that parses back to a formula with the same value, bit for bit."""
    if isinstance(formula, str):
        return formula if re.fullmatch(_NAME, formula) else "`" + formula.replace("`", "``") + "`"
    if not isinstance(formula, Operation):
        text = repr(formula).removesuffix(".0")
        return f"({text})" if text.startswith("-") and within > _PRECEDENCE["^"] else text
    if formula.operator not in _PRECEDENCE:
        return f"{formula.operator}({', '.join(formula_text(part) for part in formula.operands)})"
    level = _PRECEDENCE[formula.operator]
    left = level + (formula.operator == "^" or formula.operator in COMPARISONS)
    right = level + (formula.operator != "^")
    first, *rest = formula.operands
    text = f" {formula.operator} ".join([formula_text(first, left), *(formula_text(part, right) for part in rest)])
    return f"({text})" if level < within else text


def _check_length(text: str, what: str) -> None:
    check_limit(len(text), MAX_FORMULA_LENGTH, what, "Compute it in a column of the data.")


def _depth(formula: Formula) -> int:
    depth, level = 0, [formula]
    while level := [part for node in level if isinstance(node, Operation) for part in node.operands]:
        depth += 1
    return depth


class _Parser:
    def __init__(self, text: str, point: str) -> None:
        self.text = text
        number = rf"(?:\d+(?:{point}\d+|\.(?!\d))?|{point}\d+)(?:[eE][+-]?\d+)?(?:\s*%)?"
        symbol = r"\*\*|[<>=!]=|<>|\S"
        pattern = rf"(?P<number>{number})|(?P<name>{_NAME})|(?P<quoted>`(?:[^`]|``)+`)|(?P<symbol>{symbol})"
        found = [(str(token.lastgroup), token[0]) for token in re.finditer(pattern, text)]
        self.tokens = [(kind, _SPELLINGS.get(word, word)) for kind, word in reversed(found)]

    def error(self, reason: str) -> InputError:
        return InputError(
            f"Cannot read the formula {self.text[:80]!r}: {reason}. Use numbers, column names (in `backticks` if "
            "they hold symbols), + - * / ^, comparisons, brackets, min, max, abs, exp, log and sqrt."
        )

    def written(self, formula: Formula) -> str:
        """A policy stores this spelling, which may be longer than the one that was typed."""
        if _depth(formula) > MAX_FORMULA_DEPTH:
            raise self.error(f"it is nested more than {MAX_FORMULA_DEPTH} deep")
        _check_length(text := formula_text(formula), "characters in a formula, written out")
        return text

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

    def comparison(self, depth: int) -> Formula:
        """A chain such as `90 <= t <= 110` holds where each of its links does."""
        left, links = self.sum(depth), []
        while operator := self.accept(*COMPARISONS):
            links.append(Operation(operator, (left, left := self.sum(depth))))
        if len(links) < 2:
            return links[0] if links else left
        if {link.operator[0] for link in links} not in ({"<"}, {">"}):
            raise self.error("comparisons in a row must all point one way, as in 1 < x <= 2")
        chain = Operation("*", tuple(links))
        self.written(chain)  # Checked at once, as each chain within a chain doubles the length.
        return chain

    def sum(self, depth: int) -> Formula:
        return self.chain(self.product, "+-", depth)

    def product(self, depth: int) -> Formula:
        return self.chain(self.power, "*/", depth)

    def power(self, depth: int) -> Formula:
        if depth > MAX_FORMULA_DEPTH:
            raise self.error(f"it is nested more than {MAX_FORMULA_DEPTH} deep")
        if sign := self.accept("+", "-"):
            operand = self.power(depth + 1)
            if sign == "+":
                return operand
            return -operand if isinstance(operand, float) else Operation("*", (-1.0, operand))
        base = self.atom(depth)
        return Operation("^", (base, self.power(depth + 1))) if self.accept("^") else base

    def atom(self, depth: int) -> Formula:
        if self.accept("("):
            return self.closed(self.comparison(depth + 1))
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
        function = "log" if name.lower() == "ln" else name.lower()
        if function not in ("min", "max", *_OF_ONE):
            raise self.error(f"there is no function {name!r}")
        operands = [self.comparison(depth + 1)]
        while self.accept(","):
            operands.append(self.comparison(depth + 1))
        if (len(operands) == 1) != (function in _OF_ONE):
            raise self.error(f"{name} takes one value" if function in _OF_ONE else f"{name} needs two values or more")
        return self.closed(Operation(function, tuple(operands)))

    def closed(self, formula: Formula) -> Formula:
        if not self.accept(")"):
            is_odd = self.tokens and self.tokens[-1][0] == "symbol"
            raise self.error(f"{self.tokens[-1][1]!r} is not expected there" if is_odd else "a bracket is not closed")
        return formula
