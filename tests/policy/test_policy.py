from itertools import product

import numpy as np
import pytest

import minrisk as mr

REVIEW = {"pass": {0: 0, 1: "amount"}, "review": {0: 0.1, 1: 0.1}, "flag": {0: 1, 1: 0}}
P = mr.Scores(proba={1: "p"})


def cases(rows, seed=0):
    random = np.random.default_rng(seed)
    return {"p": random.random(rows), "amount": random.uniform(0.5, 3, rows), "id": random.permutation(rows)}


def part(X, index):
    return {name: values[index] for name, values in X.items()}


@pytest.fixture(scope="module")
def random_policy():
    X = {"p": np.repeat([0.2, 0.8], 50)}
    return mr.fit(mr.NeymanPearson({0: 0.1}, confidence=None, randomize=True), X, model=P)


def test_a_row_takes_the_same_action_alone_or_in_any_batch():
    X = cases(150_000)
    policy = mr.fit(mr.MinRisk(REVIEW), part(X, slice(100)), model=P)
    whole = policy.decide(X)
    for index in (slice(7, 8), slice(70_000, 70_100), slice(None, None, 997)):
        assert np.array_equal(policy.decide(part(X, index)), whole[index])


def test_a_random_rule_draws_at_its_stated_rate_and_repeats_by_key(random_policy):
    X = cases(100_000) | {"p": np.full(100_000, 0.8)}
    by_id = random_policy.decide(X, id="id")
    assert by_id.mean() == pytest.approx(0.5, abs=0.01)
    assert np.array_equal(random_policy.decide(part(X, slice(None, None, -3)), id="id"), by_id[::-3])
    assert not np.array_equal(random_policy.decide(X, id="id", seed=1), by_id)
    later = random_policy.action_index(part(X, slice(70_000, None)), first_row=70_000)
    assert np.array_equal(later, random_policy.action_index(X)[70_000:])


@pytest.mark.parametrize("capacity", [{"review": 0.3}, {"review": 0.3, "flag": 0.15}])
@pytest.mark.parametrize("seed", range(8))
def test_a_hard_capacity_is_optimal_for_its_input(seed, capacity):
    policy, X = mr.fit(mr.MinRisk(REVIEW, capacity=capacity), cases(200), model=P), cases(7, seed + 1)
    risks, most = policy.risks(X), [int(7 * capacity.get(action, 1)) for action in policy.actions]
    allowed = [rule for rule in product(range(3), repeat=7) if (np.bincount(rule, minlength=3) <= most).all()]
    chosen = policy.action_index(X, hard_capacity=True)
    assert tuple(chosen) in allowed
    assert risks[range(7), chosen].sum() == pytest.approx(risks[range(7), allowed].sum(axis=1).min())


def test_a_hard_capacity_needs_a_capacity():
    with pytest.raises(mr.InputError, match="capacity="):
        mr.fit(mr.MinRisk(REVIEW), cases(9), model=P).decide(cases(9), hard_capacity=True)


@pytest.mark.parametrize("column", ["p", "amount"])
def test_a_missing_score_or_amount_is_an_error_or_takes_the_named_action(column):
    X = cases(9)
    policy = mr.fit(mr.MinRisk(REVIEW), X, model=P)
    expected = policy.decide(X)
    X[column][4], expected[4] = np.nan, "flag"
    with pytest.raises(mr.InputError, match=r"row 5.*on_missing="):
        policy.decide(X)
    assert np.array_equal(policy.decide(X, on_missing="flag"), expected)


def test_no_rows_give_no_actions():
    policy = mr.fit(mr.MinRisk(REVIEW), cases(9), model=P)
    assert (policy.decide(cases(0)).shape, policy.posterior(cases(0)).shape) == ((0,), (0, 2))


@pytest.mark.parametrize("matrix", [[[0, 9, 9], [1, 0, 1], [1, 1, 0], [0.5, 0.5, 0.5]], [[0, 2, 0], [0, 0, 1e-30]]])
def test_probabilities_decide_as_their_logs_do(matrix):
    random = np.random.default_rng(0)
    tenths = random.multinomial(10, [1 / 3] * 3, 500) / 10
    tiny = np.column_stack([np.ones(500), 10.0 ** random.integers(-330, -240, (500, 2))])
    proba = np.vstack([tenths, tiny])
    loss = mr.MinRisk(mr.Loss.from_matrix(matrix, rows="actions", actions=range(len(matrix))))
    with np.errstate(divide="ignore"):
        logs = np.log(proba)
    columns = {j: j for j in range(3)}
    direct = mr.fit(loss, proba, model=mr.Scores(proba=columns)).action_index(proba)
    through_logs = mr.fit(loss, logs, model=mr.Scores(logit=columns)).action_index(logs)
    assert np.array_equal(direct, through_logs)
    assert set(direct) == set(range(len(matrix)))
