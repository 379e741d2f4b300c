"""A loss's formula has NumPy's value in a database, and where that is undefined the row gets no action."""

from itertools import product

import pytest

import minrisk as mr
from tests.deploy.compare import assert_same_actions, policy_of, score_columns

NUMBERS = [-1e300, -800.0, -3.0, -2.0, -1.0, -0.5, 0.0, 1e-320, 0.5, 1.0, 2.0, 3.0, 800.0, 1e300, None]


@pytest.mark.parametrize(
    "formula",
    [
        "x ^ y",
        "max(min(x ^ y, 5), -5)",
        "min((-x) ^ -1, 9) + (-2) ^ y + 0 ^ y + y ^ 0",
        "x ^ 2 - 2 ^ y + min(y ^ 0.5, 1)",
        "min(exp(x), 4) - max(log(y), -1)",
        "sqrt(x) - abs(y) + exp(log(x))",
        "2 * (-1 <= x < 2) * (y != 3) + (x = y) - (x / y > 1) + (log(y) >= 0)",
    ],
)
def test_functions_powers_and_comparisons_give_the_same_actions(database, formula):
    if database.dialect == "mysql":
        pytest.skip("It takes only a fixed loss.")
    # The action says in which band the formula's value lies.
    bands = {
        f"near {at}": dict.fromkeys("ab", f"abs(min(max({formula}, -9), 9) - {at})") for at in (-2.1, 0.2, 1.1, 4.3)
    }
    loss = mr.Loss(bands | {"any": dict.fromkeys("ab", f"99 + 0 * ({formula})")})
    x, y = zip(*product(NUMBERS, NUMBERS), strict=True)
    policy = policy_of(loss, score_columns("proba", "p", "q"))
    assert_same_actions(database, policy, {"p": [0.5] * len(x), "q": [0.5] * len(x), "x": list(x), "y": list(y)})
