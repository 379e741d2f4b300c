import numpy as np
import pandas as pd
import pytest

import minrisk as mr
from minrisk.data.frames import as_rows

BLOCKING = mr.Loss({"pass": {"ok": 0, "bad": 9}, "block": {"bad": 0, "ok": 1}})


def with_cell(cell):
    return mr.Loss({"a": {0: cell, 1: 0}, "b": {0: 0, 1: 0}})


def test_a_labelled_table_means_the_same_either_way_round():
    table = pd.DataFrame([[0, 9], [1, 0]], index=["pass", "block"], columns=["ok", "bad"])
    names = {"actions": table.index, "classes": table.columns}
    for loss in (
        mr.Loss.from_matrix(table, rows="actions"),
        mr.Loss.from_matrix(table.T, rows="classes"),
        mr.Loss.from_matrix(table.to_numpy().T, rows="classes", **names),
    ):
        assert loss == BLOCKING
        assert loss.actions[mr.bayes_action([[0.8, 0.2]], loss)[0]] == "block"


def test_a_matrix_must_say_which_way_round_it_is():
    with pytest.raises(TypeError, match="rows"):
        mr.Loss.from_matrix([[0, 9], [1, 0]])


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("0.6 * x + 5", lambda x, y: 0.6 * x + 5),
        ("x - y - 1", lambda x, y: x - y - 1),
        ("x / y / 2", lambda x, y: x / y / 2),
        ("x - (y - 1)", lambda x, y: x - (y - 1)),
        ("-(x + y) * -2", lambda x, y: (x + y) * 2),
        ("x × 3 − y ÷ 2", lambda x, y: x * 3 - y / 2),
        ("max(0, min(x, y, 1e0))", lambda x, y: np.maximum(0, np.minimum(np.minimum(x, y), 1))),
    ],
)
def test_a_formula_is_arithmetic_and_survives_being_written_out(formula, expected):
    x, y = np.random.default_rng(0).normal(size=(2, 20))
    loss = with_cell(formula)
    assert loss.values(as_rows({"x": x, "y": y})).array[0, 0] == pytest.approx(expected(x, y))
    assert mr.Loss(loss.to_dict()) == loss


@pytest.mark.parametrize(
    "cell", ["__import__('os')", "x // 2", "sin(x)", "1 +", "(x", "1 / 0", "inf", np.nan, None, "", [1]]
)
def test_a_bad_cell_is_named(cell):
    with pytest.raises(mr.InputError, match="action 'a' under class '0'"):
        with_cell(cell).values(as_rows({"x": [1.0]}))


def test_a_division_by_zero_names_its_row():
    with pytest.raises(mr.InputError, match=r"row 2.*division by zero"):
        with_cell("1 / x").values(as_rows({"x": [1, 0]}))


def test_a_missing_cell_is_named():
    with pytest.raises(mr.InputError, match="action 'block' under class 'bad' is missing"):
        mr.Loss({"pass": {"ok": 0, "bad": 9}, "block": {"ok": 1}})


def test_reject_cannot_take_a_name_that_is_in_use():
    with pytest.raises(mr.InputError, match="already named 'reject'"):
        mr.Loss.zero_one(["accept", "reject"], reject=0.1)
