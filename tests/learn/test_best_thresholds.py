from itertools import combinations_with_replacement, permutations

import numpy as np
import pytest

import minrisk as mr
from benchmarks.full_programme import full_programme

pytestmark = pytest.mark.filterwarnings("ignore:To keep the limits")


def loss(false_alarm, miss, review=None):
    table = {"pass": {0: 0, 1: miss}, "flag": {0: false_alarm, 1: 0}}
    return mr.Loss(table | ({} if review is None else {"review": {0: review, 1: review}}))


def actions_at(point, scores):
    return np.array(point.actions, dtype=object)[np.searchsorted(point.thresholds, scores)]


def scored(seed, rows=60):
    random = np.random.default_rng(seed)
    y = np.append([0, 1], random.random(rows - 2) < 0.4).astype(int)
    return random.normal(1.2 * y).round(seed % 3), y


def test_the_best_threshold_needs_no_grid():
    point = mr.best_thresholds(mr.MinError(), [0.001, 0.002, 0.003, 0.004, 0.9], [0, 0, 1, 1, 1])
    assert (point.risk, point.actions, point.thresholds) == (0, (0, 1), (pytest.approx(0.0025),))


def test_flagging_nobody_is_an_answer():
    point = mr.best_thresholds(mr.MinRisk(loss(100, 1)), [0.1, 0.5, 0.9], [0, 1, 0])
    assert (point.actions, point.thresholds) == (("pass",), ())
    assert 3 * point.risk == pytest.approx(1)


@pytest.mark.parametrize("seed", range(20))
def test_minimum_risk_with_three_actions_equals_brute_force(seed):
    scores, y = scored(seed, 25)
    table = loss(2, 5, review=0.8)
    distinct = np.append(-np.inf, np.unique(scores))
    best = min(
        table.matrix[np.array([0, 2, 1])[np.searchsorted(cuts, scores)], y].mean()
        for cuts in combinations_with_replacement(distinct, 2)
    )
    point = mr.best_thresholds(mr.MinRisk(table), scores, y)
    delivered = [table.to_dict()[action][label] for action, label in zip(actions_at(point, scores), y, strict=True)]
    assert point.risk == pytest.approx(best) == np.mean(delivered)


SHAPES = {
    "plain": lambda z: z,
    "tied": lambda z: z.round(1),
    "crowded near 0": lambda z: np.exp(8 * z - 40),
    "crowded near 1": lambda z: 1 - np.exp(-3 * z - 15),
    "far from 0": lambda z: 1e9 + z,
    "beyond float32": lambda z: z * 1e200,
    "below float32": lambda z: z * 1e-200,
    "infinite": lambda z: np.where(np.abs(z) > 1, z * np.inf, z),
    "signed zeros": lambda z: np.trunc(z),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("prevalence", [0.002, 0.3])
def test_pruning_by_a_histogram_gives_what_sorting_everything_gives(shape, prevalence):
    random = np.random.default_rng(0)
    y = random.random(30_000) < prevalence
    scores = SHAPES[shape](random.normal(2.0 * y))
    for table in (loss(1, 1), loss(1, 300), loss(2, 10, review=0.5), loss(1e6, 1)):
        pruned = mr.best_thresholds(mr.MinRisk(table), scores, y.astype(int))
        sorted_out = mr.best_thresholds(mr.MinRisk(table), scores, y.astype(int), sample_weight=np.ones(len(y)))
        assert (pruned.thresholds, pruned.actions) == (sorted_out.thresholds, sorted_out.actions)


@pytest.mark.parametrize("seed", range(20))
def test_deterministic_minimax_and_limits_equal_brute_force(seed):
    scores, y = scored(seed)
    flagged = scores > np.append(-np.inf, np.unique(scores))[:, None]
    false_alarms, misses = flagged[:, y == 0].mean(axis=1), 1 - flagged[:, y == 1].mean(axis=1)
    minimax = mr.best_thresholds(mr.Minimax(loss(1, 3)), scores, y)
    assert max(minimax.class_risk.values()) == pytest.approx(np.maximum(false_alarms, 3 * misses).min())
    few_alarms = mr.best_thresholds(mr.NeymanPearson({0: 0.21}, confidence=None), scores, y)
    assert few_alarms.class_error[1] == pytest.approx(misses[false_alarms <= 0.21].min())
    few_misses = mr.best_thresholds(mr.NeymanPearson({1: 0.21}, confidence=None), scores, y)
    assert few_misses.class_error[0] == pytest.approx(false_alarms[misses <= 0.21].min())


@pytest.mark.parametrize("seed", range(10))
def test_a_random_rule_reaches_the_full_programme_where_the_score_ranks_truly(seed):
    counts = np.random.default_rng(seed).integers(1, 20, (6, 2))
    counts = counts[np.argsort(counts[:, 1] / counts[:, 0])]
    scores, y = np.repeat(np.arange(12) // 2, counts.ravel()), np.repeat(np.arange(12) % 2, counts.ravel())
    membership, table = (counts / counts.sum(axis=0)).T, loss(2, 5, review=1.2)
    minimax = mr.best_thresholds(mr.Minimax(table, randomize=True), scores, y)
    best = full_programme(membership, table.matrix, prior_range=(np.zeros(2), np.ones(2)))
    assert max(minimax.class_risk.values()) == pytest.approx(best, abs=1e-6)
    criterion = mr.NeymanPearson(
        {1: {"pass": 0.03}}, loss=table, confidence=None, capacity={"review": 0.2}, randomize=True
    )
    prior = counts.sum(axis=0) / counts.sum()
    limits = [(membership[1], [1, 0, 0], 0.03), (prior @ membership, [0, 0, 1], 0.2)]
    best = full_programme(membership, table.matrix, class_weights=prior, limits=limits)
    point = mr.best_thresholds(criterion, scores, y)
    assert point.risk == pytest.approx(best, abs=1e-6)
    assert all(sum(band.values()) == pytest.approx(1) for band in point.probabilities)


@pytest.mark.parametrize(("rows", "rank"), [(59, 59), (100, 99), (500, 484), (1000, 962)])
def test_the_guaranteed_threshold_is_the_published_order_statistic(rows, rank):
    scores, y = np.append(np.arange(1, rows + 1), 2 * rows), np.append(np.zeros(rows, int), 1)
    assert mr.best_thresholds(mr.NeymanPearson({0: 0.05}), scores, y).thresholds == (rank,)
    mirrored = mr.best_thresholds(mr.NeymanPearson({1: 0.05}), -scores, 1 - y)
    assert list(actions_at(mirrored, [-rank, -rank - 1e-9])) == [1, 0]


@pytest.mark.parametrize(("limit", "fewest"), [(0.1, 29), (0.05, 59), (0.01, 299)])
def test_too_few_rows_are_told_how_many_are_needed(limit, fewest):
    def attempt(rows):
        return mr.best_thresholds(mr.NeymanPearson({0: limit}), np.arange(rows + 1), np.arange(rows + 1) // rows)

    assert attempt(fewest).class_error == {0: 0, 1: 0}
    with pytest.raises(mr.InfeasibleError, match=f"{fewest} are needed"):
        attempt(fewest - 1)


def test_names_and_their_order_do_not_matter():
    scores, y = scored(1)
    expected = mr.best_thresholds(mr.MinRisk(loss(1, 3)), scores, y)
    for order in permutations(["bad", "good"]):
        costs = {"pass": {"good": 0, "bad": 3}, "flag": {"good": 1, "bad": 0}}
        table = mr.Loss({action: {label: row[label] for label in order} for action, row in costs.items()})
        point = mr.best_thresholds(mr.MinRisk(table), scores, np.where(y, "bad", "good"), positive="bad")
        assert (point.thresholds, point.actions, point.risk) == (expected.thresholds, expected.actions, expected.risk)


def test_a_prior_or_a_weight_counts_as_repeated_rows():
    scores, y = scored(2)
    repeated = mr.best_thresholds(mr.MinError(), np.repeat(scores, 1 + 2 * y), np.repeat(y, 1 + 2 * y))
    weighted = mr.best_thresholds(mr.MinError(), scores, y, sample_weight=1 + 2 * y)
    shifted = mr.best_thresholds(mr.MinError(), scores, y, prior={1: 3 * y.sum() / (len(y) + 2 * y.sum())})
    assert repeated.thresholds == weighted.thresholds == shifted.thresholds
    assert weighted.risk == pytest.approx(repeated.risk) == shifted.risk


@pytest.mark.parametrize(
    ("score", "y", "positive", "message"),
    [
        ([1, np.nan], [0, 1], None, "row 2.*missing"),
        ([1, 2], [0, np.nan], None, "row 2.*missing"),
        ([1, 2], [1, 1], None, "exactly two classes"),
        ([1, 2, 3], [0, 1, 2], 2, "exactly two classes"),
        ([1, 2], ["a", "b"], None, "positive="),
        ([1, 2], ["a", "b"], "c", "Unknown class 'c'"),
        ([[1, 2], [3, 4]], [0, 1], None, "one number for each row"),
        ([1, 2, 3], [0, 1], None, "one value for each"),
    ],
)
def test_bad_input_is_named(score, y, positive, message):
    with pytest.raises(mr.InputError, match=message):
        mr.best_thresholds(mr.MinError(), score, y, positive)
