"""The solver needs no classes: a belief that gives each row's expected losses is a sample with one stratum."""

import numpy as np
import pytest
from scipy.optimize import linprog

from minrisk.limits.read import read_limit
from minrisk.limits.text import parse_limit
from minrisk.solver.constraint import constraints_of
from minrisk.solver.dispatch import find_rule
from minrisk.solver.goal import Goal
from minrisk.solver.sample import Sample
from minrisk.theory.loss_values import LossValues


def test_shares_on_plain_expected_losses_reach_the_optimum_of_the_full_programme():
    actions, rows = ("none", "email", "call"), 300
    expected = np.random.default_rng(0).normal([0, -0.5, -1], 1, (rows, 3))
    correct = np.ones((1, 3), dtype=bool)
    texts = "P(call) <= 12.5%", "P(email or call) <= 45%"
    limits = tuple(read_limit(parse_limit(text), ["every row"], actions, correct) for text in texts)
    constraints = tuple(one for limit in limits for one in constraints_of(limit, None))
    goal = Goal(None, correct, np.ones(1, dtype=bool), limits, constraints, randomize=True)
    found = find_rule(goal, Sample(np.zeros((rows, 1)), LossValues(expected.T[:, None, :]), None))
    full = linprog(
        expected.ravel() / rows,
        A_ub=np.tile([[0, 0, 1], [0, 1, 1]], rows) / rows,
        b_ub=[0.125, 0.45],
        A_eq=np.kron(np.eye(rows), np.ones(3)),
        b_eq=np.ones(rows),
    )
    assert found.outcome.class_risk[0] == pytest.approx(full.fun, abs=1e-6)
