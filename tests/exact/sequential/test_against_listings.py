"""Each method against an independent answer: a listing of all strategies, a plain recursion, or a formula."""

from itertools import product

import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.stats import laplace, multivariate_normal, norm, uniform

import minrisk as mr
from minrisk.decision.sequential.known import inductions_of
from minrisk.exact.sequential.methods import Recipe
from tests.sequential_problems import PAIR, loss_of, priced


class Problem:
    """Two tests with two results each, of which the second may be repeated, and at most two tests in all."""

    def __init__(self, seed, classes):
        random = np.random.default_rng(seed)
        self.prior, self.losses = random.dirichlet([4] * classes), random.uniform(-5, 30, (2 + seed % 2, classes))
        self.losses[np.arange(classes) % len(self.losses), np.arange(classes)] -= 25
        self.chances, self.costs = random.dirichlet([1, 1], (2, classes)), random.uniform(0, 1, (2, classes))
        self.classes, self.actions = list("xyz"[:classes]), list("abc"[: len(self.losses)])
        self.loss = mr.Loss.from_matrix(self.losses, rows="actions", actions=self.actions, classes=self.classes)

    def solved(self, criterion):
        tests = {
            name: priced(self.by_class(cost), self.classes, *(dict(enumerate(p)) for p in chances), repeat=repeat)
            for name, cost, chances, repeat in zip("ST", self.costs, self.chances, [1, 2], strict=True)
        }
        return mr.solve(criterion, self.classes, prior=self.by_class(self.prior), tests=tests, horizon=2)

    def by_class(self, values):
        return dict(zip(self.classes, values.tolist(), strict=True))

    def strategies(self, left=(1, 2), horizon=2):
        """For every strategy and class: each action's chance, then each test's uses."""
        steps = np.eye(len(self.actions) + 2)[:, None].repeat(len(self.classes), axis=1)
        found = list(steps[:-2])
        for t in (t for t in (0, 1) if left[t] and horizon):
            later = self.strategies(tuple(np.subtract(left, np.arange(2) == t)), horizon - 1)
            low, high = self.chances[t].T[:, :, None]
            found += [steps[t - 2] + low * first + high * second for first, second in product(later, repeat=2)]
        return np.array(found)

    def class_risks(self, rates):
        return (rates * np.vstack([self.losses, self.costs]).T).sum(axis=2)


@pytest.mark.parametrize("seed", range(8))
def test_the_least_risk_is_that_of_the_best_of_all_strategies(seed):
    problem = Problem(seed, 2 + seed // 4)
    best = (problem.class_risks(problem.strategies()) @ problem.prior).min()
    assert problem.solved(mr.MinRisk(problem.loss)).summary.risk == pytest.approx(best, abs=1e-10)


@pytest.mark.parametrize("seed", range(4))
def test_minimax_is_that_of_the_best_mixture_of_all_strategies(seed):
    problem = Problem(seed, 2 + seed // 2)
    risks = problem.class_risks(problem.strategies())
    count, classes = risks.shape
    bounds = [(0, None)] * count + [(None, None)]
    rows = np.c_[risks.T, -np.ones(classes)]
    best = linprog([0] * count + [1], rows, np.zeros(classes), [[1] * count + [0]], [1], bounds).fun
    assert problem.solved(mr.Minimax(problem.loss, randomize=True)).summary.worst_case_risk == pytest.approx(best)


@pytest.mark.parametrize("seed", range(4))
def test_limits_on_actions_and_tests_match_the_full_programme(seed):
    problem = Problem(seed, 2 + seed // 2)
    rates, prior = problem.strategies(), problem.prior
    wrong, taken = prior[1] * rates[:, 1, 0], rates[:, :, 0] @ prior
    rows = [rates[:, :, -2] @ prior - 0.2, rates[:, 0, -2] - 0.15, wrong - 0.1 * taken, rates[:, 0, 1] - 0.7]
    best = linprog(problem.class_risks(rates) @ prior, rows, np.zeros(4), [np.ones(len(rates))], [1])
    limits = ["P(S) <= 20%", "P(S | x) <= 15%", "P(y | a) <= 10%", "P(b | x) <= 70%"]
    criterion = mr.MinRisk(problem.loss, limits=limits, randomize=True)
    if not best.success:
        with pytest.raises(mr.InfeasibleError):
            problem.solved(criterion)
        return
    summary = problem.solved(criterion).summary
    assert summary.risk == pytest.approx(best.fun, abs=1e-6)
    assert all(limit.rate <= limit.limit + 1e-9 for limit in summary.test_limits)
    assert {check.verdict for check in summary.limit_checks} == {"held"}


@pytest.mark.parametrize(("seed", "classes", "name"), [(0, 2, "grid"), (2, 2, "grid"), (6, 3, "lattice")])
def test_an_approximate_method_brackets_the_exact_answer(seed, classes, name):
    problem = Problem(seed, classes)
    [exact] = inductions_of(problem.solved(mr.MinRisk(problem.loss)).decider)
    rough = Recipe(name=name, spacing=0.25).method(exact.design).solve(exact.stakes)
    best, found = exact.stakes.total(exact.rates), exact.stakes.total(rough.rates)
    assert exact.rates[:, -2:].any()
    assert found - rough.gap() - 1e-12 <= best <= found + rough.gap() + 1e-12
    assert rough.gap() < (1e-3 if name == "grid" else 0.1) * best


def test_one_continuous_test_of_three_classes_is_within_its_gap_of_the_formula():
    summary = mr.solve(mr.MinError(), [0, 1, 2], tests={"t": priced(0.01, [0, 1, 2], *map(norm, range(3)))}).summary
    assert (summary.measured_on, summary.tests_used["t"]) == ("simulation", pytest.approx(1))
    assert abs(summary.risk - (0.01 + 4 / 3 * norm.cdf(-0.5))) <= summary.gap < 1e-3
    assert summary.evsi["t"] == pytest.approx(2 / 3 - 4 / 3 * norm.cdf(-0.5))


@pytest.mark.parametrize(
    ("first", "second", "error"),
    [
        (uniform(0, 1), uniform(0.5, 1), 0.25),
        (laplace(0), laplace(1), np.exp(-0.5) / 2),
        (multivariate_normal([0, 0], 4), multivariate_normal([3, 4], 4), norm.cdf(-1.25)),
    ],
)
def test_a_continuous_result_of_any_shape_gives_the_bayes_error(first, second, error):
    summary = mr.solve(mr.MinError(), PAIR, tests={"t": priced(0.01, PAIR, first, second)}).summary
    assert (summary.measured_on, summary.risk) == ("exact", pytest.approx(error + 0.01, abs=1e-5))


def test_a_free_observation_and_mixed_tests_do_on_simulated_rows_what_is_promised():
    loss = loss_of(PAIR, first=[0, 100], refer=[12, 12], second=[60, 0])
    tests = {"dip": priced(1, PAIR, laplace(0), laplace(1), repeat="unlimited")}
    tests["lab"] = priced({"first": 2, "second": 4}, PAIR, {"no": 0.9, "yes": 0.1}, {"no": 0.1, "yes": 0.9})
    policy = mr.solve(mr.MinRisk(loss), {"first": norm(0), "second": norm(1)}, prior={"second": 0.3}, tests=tests)
    random = np.random.default_rng(0)
    y = 1 * (random.random(20_000) < 0.3)
    X = {"x": random.normal(y), "lab": np.where(random.random(len(y)) < 0.1 + 0.8 * y, "yes", "no")}
    X |= {f"dip_{use}": random.laplace(y) for use in range(1, 51)}
    measured = mr.evaluate(policy, X, np.array(PAIR)[y])
    assert measured.risk_interval[0] < policy.summary.risk < measured.risk_interval[1]
    assert measured.tests_used == pytest.approx(policy.summary.tests_used, rel=0.03)
    assert min(measured.tests_used.values()) > 0.1
    assert policy.summary.gap < 1e-4


def test_a_loss_that_forbids_a_mistake_is_still_worth_testing_for():
    loss = loss_of(PAIR, first=[0, 1e12], second=[10, 0])
    summary = mr.solve(mr.MinRisk(loss), PAIR, tests={"t": priced(0.1, PAIR, norm(0), norm(8))}).summary
    cut = 4 + np.log(1e-11) / 8
    assert summary.risk == pytest.approx(0.1 + (10 * norm.sf(cut) + 1e12 * norm.cdf(cut - 8)) / 2, rel=1e-3)


def test_a_free_test_is_ordered_in_one_band_whatever_the_rounding():
    summary = mr.solve(mr.MinError(), PAIR, tests={"t": priced(0, PAIR, norm(0), norm(1), repeat=3)}).summary
    assert summary.risk == pytest.approx(norm.cdf(-(3**0.5) / 2), abs=1e-5)
    assert summary.test_between == pytest.approx((0, 1), abs=1e-4)
