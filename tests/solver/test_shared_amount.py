import itertools
import math

import numpy as np
import pytest
from scipy.optimize import linprog

import minrisk as mr
from minrisk import InfeasibleError, InputError
from minrisk.solver.assignment import Cap
from minrisk.solver.shared_amount import share_out
from minrisk.theory.amounts import AmountProblem, best_amounts, expected_at
from minrisk.theory.choice import Choice
from minrisk.theory.formula import parse_formula
from minrisk.theory.predictive import Predictive

STOCK = "p * max(t - a, 0) + max(a - t, 0)"


def problem(text, choice, rows, seed=0):
    random = np.random.default_rng(seed)
    predictive = Predictive(np.sort(random.gamma(4, 1.5, (9, rows)), axis=0), random.dirichlet(np.ones(9), rows).T)
    return AmountProblem(parse_formula(text), choice, "t", predictive, {"p": random.uniform(2, 6, rows)})


def shared(given, periods, room, sizes=1.0):
    return share_out(given, Cap(np.ones(1, bool), periods, sizes * np.ones(len(periods)), np.array(room, float)))


def total_loss(given, amounts):
    return expected_at(given, amounts[None]).sum()


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("text", "grace"), [(STOCK, 0), ("p * max(t - a, 0) + max(a - t - 1, 0)", 1)])
def test_a_convex_loss_reaches_the_linear_programmes_optimum(text, grace, seed):
    given = problem(text, Choice("a", 0.5, 9), 12, seed)
    predictive, columns = given.predictive, given.columns
    periods, room = np.arange(12) % 3, np.array([7.3, 20, 500])
    sizes = np.random.default_rng(seed).uniform(0.5, 2, 12) * (np.arange(12) != 4)
    amounts = shared(given, periods, room, sizes)

    # The variables are the amounts, then the shortfall and the excess at each value.
    values, each, unit = predictive.values.ravel(), np.tile(np.eye(12), (9, 1)), np.eye(108)
    takes = (periods == np.arange(3)[:, None]) * sizes
    optimum = linprog(
        np.r_[np.zeros(12), (predictive.chances * columns["p"]).ravel(), predictive.chances.ravel()],
        np.block([[-each, -unit, 0 * unit], [each, 0 * unit, -unit], [takes, np.zeros((3, 216))]]),
        np.r_[-values, values + grace, room],
        bounds=[(0.5, 9)] * 12 + [(0, None)] * 216,
    )
    assert total_loss(given, amounts) == pytest.approx(optimum.fun, rel=1e-8)
    for terms, most in zip(takes * amounts, room, strict=True):
        assert max(math.fsum(terms), terms.sum(), terms[::-1].cumsum()[-1]) <= most
    assert amounts[periods == 2].tolist() == best_amounts(given)[periods == 2].tolist()


def test_a_squared_loss_takes_the_shortfall_in_inverse_proportion_to_the_weights():
    given = problem("p * (a - t)^2", Choice("a", 0), 5)
    means, weights = best_amounts(given), given.columns["p"]
    amounts = shared(given, np.zeros(5, int), [means.sum() - 3])
    assert amounts == pytest.approx(means - 3 / weights / (1 / weights).sum(), rel=1e-6)


def test_a_loss_that_is_infinite_at_the_low_is_shared_in_proportion():
    given = problem("a / 100 - p * log(a) + 0 * t", Choice("a", 0), 4)
    weights = given.columns["p"]
    assert shared(given, np.zeros(4, int), [2.0]) == pytest.approx(2 * weights / weights.sum(), rel=1e-5)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    ("text", "sizes", "within"),
    [(STOCK, 1, 1e-9), ("(a - t)^2", 2, 1e-9), (STOCK, [1, 2, 3, 1.5], 0.05), ("9 * p * (t > a) + a", 1, 0.1)],
)
def test_whole_steps_come_near_the_best_of_all_combinations(text, sizes, within, seed):
    given = problem(text, Choice("a", 0, 9, 1), 4, seed)
    every = np.array(list(itertools.product(range(10), repeat=4)), float)
    least = expected_at(given, every[(every * sizes).sum(axis=1) <= 17]).sum(axis=1).min()
    amounts = shared(given, np.zeros(4, int), [17], np.array(sizes, float))
    assert (amounts * sizes).sum() <= 17
    assert (amounts % 1 == 0).all()
    assert total_loss(given, amounts) <= least * (1 + within)


def test_like_rows_with_an_all_or_nothing_loss_are_not_all_left_short():
    certain = Predictive(np.array([[10.0]]), np.array([[1.0]]))
    given = AmountProblem(parse_formula("100 * (t > a) + a"), Choice("a", 0), "t", certain, {})
    amounts = shared(given, np.zeros(3, int), [25])
    assert amounts.tolist() == [10, 10, 0]


def test_a_capacity_that_cannot_be_shared_is_refused():
    periods = np.zeros(3, int)
    assert shared(problem(STOCK, Choice("a", 2), 3), periods, [6]).tolist() == [2, 2, 2]
    with pytest.raises(InfeasibleError, match="take 6, but there is room for 5"):
        shared(problem(STOCK, Choice("a", 2), 3), periods, [5])
    with pytest.raises(InputError, match="low=0"):
        shared(problem(STOCK, Choice("a"), 3), periods, [5])


def stock_policy():
    loss = mr.Loss.choosing("order", "4 * max(demand - order, 0) + max(order - demand, 0)", low=0, high=1, step=1)
    random = np.random.default_rng(0)
    rows = {"x": random.random(200), "demand": random.uniform(5, 9, 200)}
    return mr.fit(mr.MinRisk(loss), rows, "demand", folds=2)


def test_a_unit_cannot_take_less_than_no_room():
    with pytest.raises(InputError, match=r"is -1.*0 or more"):
        stock_policy().decide({"x": [0.5] * 3, "size": [1, -1, 1]}, limits=["sum(order * size) <= 5"])


@pytest.mark.parametrize("rows", [3, 10])
@pytest.mark.parametrize(("size", "room", "places"), [(0.1, 0.3, 3), (0.1, 0.299, 2), (1 / 3, 1, 3), (0.07, 0.21, 3)])
def test_whole_steps_use_the_last_place_of_a_capacity_in_fractions(size, room, places, rows):
    table = {"x": np.linspace(0, 1, rows), "size": np.full(rows, size)}
    assert stock_policy().decide(table, limits=[f"sum(order * size) <= {room}"]).sum() == places
