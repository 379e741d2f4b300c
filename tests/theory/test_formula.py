import math

import numpy as np
import pytest

from minrisk import InputError
from minrisk.basics.size_limits import MAX_FORMULA_DEPTH
from minrisk.theory.formula import COMPARISONS, Operation, evaluate_formula, formula_text, parse_formula


def value(text, x=3.0):
    return evaluate_formula(parse_formula(text), {"x": x}.__getitem__)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("-x^2", -9),
        ("-2**2", -4),
        ("(-2)^2", 4),
        ("2^x^2", 512),
        ("2^-x * 16", 2),
        ("2 * x ** 2 + 1", 19),
        ("ABS(1 - x) + sqrt(x + 1)", 4),
        ("exp(x)", math.exp(3)),
        ("log(x) + ln(x)", math.log(9)),
        ("x + 1 > 2 * 2", 0),
        ("5 * (x ≥ 3) + (x ≤ 2)", 5),
        ("(x = 3) + (x == 3) - (x != 3) - (x <> 3)", 2),
        ("-(x < 4)", -1),
        ("max(x > 5, x < 4)", 1),
        ("4 <= x <= 110", 0),
        ("2 < x <= 3 < 4", 1),
        ("5 > x > 2", 1),
    ],
)
def test_a_formula_means_what_it_does_on_paper(text, expected):
    assert value(text) == pytest.approx(expected)


@pytest.mark.parametrize("text", ["x > 0", "x != 1", "0 < x < 1", "x ^ 0", "1 ^ x", "log(-1) < 2", "(-8) ^ 0.5"])
def test_what_is_missing_or_undefined_stays_so(text):
    assert np.isnan(value(text, np.nan))


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("1 < x > 2", "point one way"),
        ("x = 1 = 2", "point one way"),
        ("log(x, 2)", "takes one value"),
        ("x ^", "ends too soon"),
        ("x => 2", "not expected"),
        ("x^" * (MAX_FORMULA_DEPTH + 1) + "x", "nested"),
        ("(0<" * 15 + "x" + "<1)" * 15, "written out"),
    ],
)
def test_an_unclear_or_vast_formula_is_refused_with_the_reason(text, reason):
    with pytest.raises(InputError, match=reason):
        parse_formula(text)


def random_formula(random, depth):
    if not depth or random.random() < 0.2:
        return ["x", "x", -2.0, 0.1, 3.0, -0.0][random.integers(6)]
    operator = str(random.choice([*"+-*/^^^", "min", "max", "abs", "exp", "log", "sqrt", *COMPARISONS]))
    count = 1 if operator in ("abs", "exp", "log", "sqrt") else 2
    return Operation(operator, tuple(random_formula(random, depth - 1) for _ in range(count)))


def test_a_formulas_text_has_its_value_bit_for_bit():
    random = np.random.default_rng(0)
    x = np.array([-2, -0.3, 0, 0.1, 3, 7.7])
    for _ in range(500):
        formula = random_formula(random, 4)
        np.testing.assert_array_equal(value(formula_text(formula), x), evaluate_formula(formula, lambda _: x))


def test_a_name_may_have_accents_stored_apart():
    assert parse_formula("2 * de\u0301lai") == Operation("*", (2.0, "de\u0301lai"))
