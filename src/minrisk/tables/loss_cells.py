"""The cells of a loss file: numbers and formulas, with decimal points or commas."""

import math
import re
from collections.abc import Iterable
from contextlib import suppress

from minrisk.basics.errors import InputError, prefixed
from minrisk.basics.messages import option
from minrisk.data.numerals import Notation, read_number, readings, why_no_number
from minrisk.tables.numbers import Decimals
from minrisk.theory.formula import Formula, evaluate_formula, formula_columns, formula_text, parse_formula

_DIGITS = re.compile(r"(?<![\w.])\d+(?:[.,]\d+)+")
_COLUMN = re.compile(r"`[^`]*`")


def loss_notation(cells: Iterable[str], decimals: Decimals) -> Notation:
    """One decimal mark for the whole table. A comma that may part the arguments of min or max is no evidence."""
    telling = [cell for cell in cells if ";" in cell or not re.search(r"(?i)(min|max)\s*\(", cell)]
    sample = [[digits] for cell in telling for digits in _numbers_in(cell)]
    return Decimals(decimals.stated, decimals.separator, sample).notation(0)


def read_cell(text: str, notation: Notation) -> float | str:
    """A finite number, or a formula written with decimal points. An error continues "… the loss of …"."""
    value = read_number(text, notation)
    if value is None and readings(text):
        raise InputError(f"is {text!r}, {why_no_number(text, notation)}")
    if value is not None and math.isnan(value):
        raise InputError("is missing. Give every cell a value; write 0 for no loss.")
    if value is None:
        _refuse_false_arithmetic(text)
        formula = _read_formula(text, notation)
        if formula_columns(formula):
            return formula_text(formula)
        value = float(evaluate_formula(formula, str))
    if not math.isfinite(value):
        raise InputError(f"is {text!r}, which is not finite. A large number forbids an action.")
    return value


def _refuse_false_arithmetic(text: str) -> None:
    """An accountant's (20) and the range 5-10 would both parse, to values that were not meant."""
    if text.startswith("(") and text.endswith(")") and readings(inner := text[1:-1].strip()):
        raise InputError(f"is {text!r}, which could be a gain in accounting format. Write -{inner} or {inner}.")
    if re.fullmatch(r"\d[\d.,]*%?(?:[-–]\d[\d.,]*%?)+", text):
        raise InputError(f"is {text!r}, which could be a range or a date. Give one number, or put spaces around '-'.")


def _read_formula(text: str, notation: Notation) -> Formula:
    numbers = _numbers_in(text)
    has_comma = any("," in digits for digits in numbers)
    if notation.stated:
        comma = notation.mark == ","
    else:
        comma = has_comma and (";" in text or not _parses(text, decimal_comma=False))
    with prefixed("is not usable. "):
        formula = parse_formula(text, decimal_comma=comma)
    for digits in numbers:
        settled = notation.mark is not None and notation.mark in digits and (comma or "." in digits)
        if len(readings(digits)) == 2 and not settled:
            raise InputError(
                f"holds {digits}, which could have a decimal mark or a thousands separator. Write formulas without "
                f"thousands separators and with a space after a comma between values, and give {option('decimal')} if "
                "needed."
            )
    if has_comma and not comma and notation.mark != "." and _parses(text, decimal_comma=True):
        raise InputError(
            f"is {text!r}, in which a comma could be a decimal mark or part two values. Part values with ';', or give "
            f"{option('decimal')}."
        )
    return formula


def _parses(text: str, *, decimal_comma: bool) -> bool:
    with suppress(InputError):
        parse_formula(text, decimal_comma=decimal_comma)
        return True
    return False


def _numbers_in(text: str) -> list[str]:
    return _DIGITS.findall(_COLUMN.sub(" ", text))
