import numpy as np
import pandas as pd
import pytest

import minrisk as mr


@pytest.mark.parametrize(("classes", "actions", "rows"), [(2, 3, 400_000), (10, 11, 100_000), (3, 300, 500), (4, 2, 1)])
def test_bayes_action_agrees_with_the_plain_formula(classes, actions, rows):
    random = np.random.default_rng(0)
    proba, matrix = random.dirichlet(np.ones(classes), rows), random.uniform(-1, 5, (actions, classes))
    proba.flags.writeable = False
    loss = mr.Loss.from_matrix(matrix, rows="actions", actions=range(actions))
    assert np.array_equal(mr.bayes_action(proba, loss), (proba @ matrix.T).argmin(axis=1))


def test_ties_go_to_the_action_listed_first():
    random = np.random.default_rng(0)
    proba, matrix = random.multinomial(8, [1 / 3] * 3, 5000) / 8, random.integers(4, size=(6, 3))
    loss = mr.Loss.from_matrix(matrix, rows="actions", actions=range(6))
    assert np.array_equal(mr.bayes_action(proba, loss), (proba @ matrix.T).argmin(axis=1))


def test_a_table_is_matched_by_name():
    assert mr.bayes_action(pd.DataFrame({"sick": [0.9], "ok": [0.1]}), mr.Loss.zero_one(["ok", "sick"]))[0] == 1


@pytest.mark.parametrize("values", [[-0.1, -2.3], [np.nan, 0.5], [np.inf, 0], [0.3, 0.4], [1.2, -0.2]])
def test_what_is_no_probability_is_an_error_naming_the_row(values):
    proba = np.full((400_000, 2), 0.5)
    proba[150_000] = values
    with pytest.raises(mr.InputError, match="row 150001"):
        mr.bayes_action(proba, mr.Loss.zero_one("ab"))


def test_rounding_is_tolerated():
    assert list(mr.bayes_action([[1.01, 0], [0.49, 0.5]], mr.Loss.zero_one("ab"))) == [0, 1]


def test_lists_get_messages_about_proba_and_may_be_empty():
    loss = mr.Loss.zero_one("ab")
    assert mr.bayes_action([], loss).shape == (0,)
    with pytest.raises(mr.InputError, match="proba has shape"):
        mr.bayes_action([[0.2, 0.3, 0.5]], loss)
    with pytest.raises(mr.InputError, match="softmax"):
        mr.bayes_action([[-0.1, -2.3]], loss)
