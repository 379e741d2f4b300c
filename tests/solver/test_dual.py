"""Each criterion, on unlabelled probabilities, against the full linear programme."""

import re

import numpy as np
import pytest

import minrisk as mr
from benchmarks.full_programme import full_programme

pytestmark = pytest.mark.filterwarnings("ignore:(The actions? .* can never be best|To keep the limits)")
SEEDS = range(25)


class Problem:
    """2 to 10 classes, up to two extra actions, and in every other problem heavy ties."""

    def __init__(self, seed, per_row=False):
        self.random = random = np.random.default_rng(seed)
        self.classes, rows = 2 + seed % 9, 150
        self.actions = self.classes + int(random.integers(3))
        distinct = random.dirichlet(np.full(self.classes, 0.4), 3 * self.classes if seed % 2 else rows)
        self.proba = distinct[random.integers(len(distinct), size=rows)]
        self.prior = self.proba.mean(axis=0)
        self.membership = (self.proba / self.proba.sum(axis=0)).T
        matrix = random.uniform(1, 5, (self.actions, self.classes)) * (1 - np.eye(self.actions, self.classes))
        matrix[self.classes :] /= 3
        self.X = {f"p{j}": self.proba[:, j] for j in range(self.classes)} | {"amount": random.uniform(0.5, 2, rows)}
        self.losses = matrix[:, :, None] * self.X["amount"] if per_row else matrix
        cells = [[f"{cell!r} * amount" for cell in row] for row in matrix.tolist()] if per_row else matrix
        self.loss = mr.Loss.from_matrix(cells, rows="actions", actions=range(self.actions))

    def fit(self, criterion):
        return mr.fit(criterion, self.X, model=mr.Scores(proba={j: f"p{j}" for j in range(self.classes)}))

    def error_limit(self, label, bound, actions=None):
        return self.membership[label], np.arange(actions or self.actions) != label, bound

    def capacity(self, action, share):
        return self.prior @ self.membership, np.arange(self.actions) == action, share


@pytest.mark.parametrize("per_row", [False, True])
@pytest.mark.parametrize("seed", SEEDS)
def test_minimax_equals_the_full_programme(seed, per_row):
    problem = Problem(seed, per_row)
    everywhere = np.zeros(problem.classes), np.ones(problem.classes)
    best = full_programme(problem.membership, problem.losses, prior_range=everywhere)
    summary = problem.fit(mr.Minimax(problem.loss, randomize=True)).summary
    assert summary.worst_case_risk == pytest.approx(best, abs=1e-5)
    assert summary.gap <= 1e-4
    assert summary.measured_on == "model"
    # The least favourable prior is the one whose Bayes risk reaches the minimax risk.
    least_favorable = np.array(list(summary.least_favorable_prior.values()))
    assert full_programme(problem.membership, problem.losses, class_weights=least_favorable) == pytest.approx(
        best, abs=1e-4
    )


@pytest.mark.parametrize("seed", SEEDS)
def test_minimax_within_a_prior_range_equals_the_full_programme(seed):
    problem = Problem(seed)
    low, high = np.zeros(problem.classes), np.ones(problem.classes)
    low[0], high[0], high[1] = 0.1, 0.4, 0.8 if problem.classes == 2 else 0.05
    ranges = {j: (low[j], high[j]) for j in (0, 1)}
    summary = problem.fit(mr.Minimax(problem.loss, prior_range=ranges, randomize=True)).summary
    best = full_programme(problem.membership, problem.losses, prior_range=(low, high))
    assert summary.worst_case_risk == pytest.approx(best, abs=1e-5)


@pytest.mark.parametrize("seed", SEEDS)
def test_textbook_neyman_pearson_equals_the_full_programme(seed):
    problem = Problem(seed)
    zero_one, bounds = 1 - np.eye(problem.classes), {0: 0.1} if problem.classes < 4 else {0: 0.4, 2: 0.45}
    others = np.where(np.isin(np.arange(problem.classes), list(bounds)), 0, problem.prior)
    limits = [problem.error_limit(j, bound, problem.classes) for j, bound in bounds.items()]
    best = full_programme(problem.membership, zero_one, class_weights=others / others.sum(), limits=limits)
    errors = problem.fit(mr.NeymanPearson(bounds, confidence=None, randomize=True)).summary.class_error
    assert others @ list(errors.values()) / others.sum() == pytest.approx(best, abs=1e-5)
    assert all(errors[j] <= bound + 1e-8 for j, bound in bounds.items())


@pytest.mark.parametrize("per_row", [False, True])
@pytest.mark.parametrize("seed", SEEDS)
def test_limits_with_a_capacity_equal_the_full_programme_or_conflict_with_it(seed, per_row):
    problem = Problem(seed, per_row)
    bounds, last = {0: problem.random.uniform(0.05, 0.4), 1: problem.random.uniform(0.1, 0.5)}, problem.actions - 1
    share = 0.1 if last > 1 else 0.6
    limits = [*(problem.error_limit(j, bound) for j, bound in bounds.items()), problem.capacity(last, share)]
    best = full_programme(problem.membership, problem.losses, class_weights=problem.prior, limits=limits)
    criterion = mr.NeymanPearson(bounds, loss=problem.loss, confidence=None, capacity={last: share}, randomize=True)
    if best is None:
        with pytest.raises(mr.InfeasibleError, match="nearest that can be met"):
            problem.fit(criterion)
    else:
        assert problem.fit(criterion).summary.risk == pytest.approx(best, abs=1e-5)


@pytest.mark.parametrize("per_row", [False, True])
@pytest.mark.parametrize("seed", SEEDS)
def test_a_capacity_equals_the_full_programme_and_its_price_is_the_slope(seed, per_row):
    problem = Problem(seed, per_row)

    def best(share):
        limits = [problem.capacity(0, share)]
        return full_programme(problem.membership, problem.losses, class_weights=problem.prior, limits=limits)

    summary = problem.fit(mr.MinRisk(problem.loss, capacity={0: 0.031}, randomize=True)).summary
    assert summary.risk == pytest.approx(best(0.031), abs=1e-6)
    assert summary.price[0] == pytest.approx((best(0.031) - best(0.0311)) / 1e-4, abs=1e-3)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_deterministic_rule_keeps_its_limits_and_says_what_it_costs(seed):
    problem = Problem(seed)
    options = {"loss": problem.loss, "confidence": None, "capacity": {1: 0.05}}
    policy = problem.fit(mr.NeymanPearson({0: 0.2}, **options))
    chosen = policy.action_index(problem.X)
    assert problem.membership[0] @ (chosen != 0) <= 0.2 + 1e-9
    assert np.mean(chosen == 1) <= 0.05 + 1e-9
    assert policy.summary.risk == pytest.approx((problem.proba * problem.losses[chosen]).sum(axis=1).mean())
    optimum = problem.fit(mr.NeymanPearson({0: 0.2}, randomize=True, **options)).summary.risk
    assert policy.summary.determinism_cost == pytest.approx(policy.summary.risk - optimum, abs=1e-5)


def test_the_nearest_limits_that_a_conflict_names_can_be_met():
    problem = Problem(1)
    with pytest.raises(mr.InfeasibleError) as conflict:
        problem.fit(mr.NeymanPearson({0: 0.01, 1: 0.02}, confidence=None, randomize=True))
    nearest = [float(share) / 100 for share in re.findall(r"([\d.]+)% for P", str(conflict.value))]
    errors = problem.fit(
        mr.NeymanPearson(dict(enumerate(nearest)), confidence=None, randomize=True)
    ).summary.class_error
    assert errors[0] <= nearest[0] + 1e-8
    assert errors[1] <= nearest[1] + 1e-8
